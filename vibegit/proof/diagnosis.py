"""Works out what a failing suite may lack: things that the user's checkout has, and a cell does not.

It goes by what the failure names, so it is asked only about a suite that fails without the work too.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from vibegit import files
from vibegit.git import snapshot
from vibegit.jobs.job import Workplace
from vibegit.proof.observations import Lack
from vibegit.proof.trial import Outcome
from vibegit.toolchains import dependencies, registry

# The names and texts that the C library gives these errors, which every language passes on.
_NO_NETWORK = re.compile(
    r"ENETUNREACH|ECONNREFUSED|EAI_AGAIN|ENOTFOUND|network is unreachable|connection refused|failure in name resolution"
    r"|name or service not known|could not resolve host|no such host|UnknownHostException|nodename nor servname",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"(?m)^\s*(?:export\s+)?([A-Za-z_]\w{2,})\s*=")
NETWORK = Lack("the network", "--network", "sandbox: {network: true}")
_MOST = 5


def ignored_files(workplace: Workplace) -> list[str]:
    """The ignored files and folders of the user's checkout that a cell is not given, without caches."""
    repository = workplace.repository
    if repository.top is None:
        return []
    found = (path.rstrip("/") for path in snapshot.ignored(repository.git))
    return [path for path in found if not dependencies.is_cache(path) and path not in workplace.links]


def lacks(outcome: Outcome, workplace: Workplace, ignored: Collection[str], *, has_setup: bool) -> list[Lack]:
    """What the failure points at, each with the way to supply it."""
    said = _errors(outcome)
    words = set(re.findall(r"\w+", said))
    is_built = has_setup or _is_built_by_the_runner(outcome)
    found = [*_files(said, words, workplace, ignored, is_built), *_variables(words, workplace)]
    if _NO_NETWORK.search(said) and outcome.sandbox != "none" and not workplace.permissions.network:
        found.append(NETWORK)
    return found[:_MOST]


def _is_built_by_the_runner(outcome: Outcome) -> bool:
    started = {step.runner for step in outcome.report.steps} if outcome.report else set()
    return any(runner.builds_to_list for runner in registry.runners() if runner.name in started)


def _errors(outcome: Outcome) -> str:
    """The errors of the failing tests, or else the output."""
    messages = [outcome.report.cases[test].message for test in outcome.red] if outcome.report else []
    return "\n".join(messages) if any(messages) else outcome.output


def _files(
    said: str, words: set[str], workplace: Workplace, ignored: Collection[str], is_built: bool
) -> Iterator[Lack]:
    for path in ignored:
        name = PurePosixPath(path)
        is_named = re.search(rf"(?<![\w.]){re.escape(name.name)}(?!\w)", said) or name.stem in words
        if not is_named and words.isdisjoint(_variables_set_by(workplace.repository.checkout / path)):
            continue
        if not dependencies.is_build_output(path):
            yield Lack(f"{path}, which git ignores", f"--link {shlex.quote(path)}", f"proof: {{link: [{path}]}}", path)
        elif not is_built:
            yield Lack(
                f"a build: {path} is in your checkout, but not in a clean one", "", "proof: {setup: BUILD COMMAND}"
            )


def _variables_set_by(file: Path) -> list[str]:
    if "env" not in file.name.split(".") or not file.is_file():
        return []
    return _ASSIGNMENT.findall(files.head(file, 1 << 16).decode("utf-8-sig", errors="replace"))


def _variables(words: set[str], workplace: Workplace) -> Iterator[Lack]:
    for name in sorted(words & os.environ.keys() - workplace.environment().keys()):
        if not name.startswith(("VIBE_", "GIT_")):
            yield Lack(f"the variable {name}", f"--pass-env {name}", f"pass_env: [{name}]")
