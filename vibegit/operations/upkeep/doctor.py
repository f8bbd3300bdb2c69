"""Looks at everything that a run depends on, and gives the fix for what is amiss.

A check fails where commands would be refused or the record is in doubt. What only limits the tool is a warning.
"""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from vibegit.git.repository import Git
from vibegit.jobs import sandbox
from vibegit.model.errors import Refusal
from vibegit.model.events import Key
from vibegit.model.names import CONFIG
from vibegit.model.text import abbreviate, count, one_line
from vibegit.operations.hooks import git_hooks
from vibegit.operations.runs import agents, run_files
from vibegit.operations.upkeep import signing_trial
from vibegit.operations.upkeep.first_try import try_verifier
from vibegit.operations.workspace import Workspace
from vibegit.signing.person_key import SET_UP, signing_key_name

OLDEST_GIT = (2, 39)
_GET_BUBBLEWRAP = (
    "install bubblewrap, and let it make namespaces: Ubuntu 24.04 needs an AppArmor profile for it, and a container "
    "needs privileges"
)
_GET_OVERLAYS = "overlays need bubblewrap 0.11 and Linux 5.11, with $TMPDIR and ~/.local/state on ext4, XFS or btrfs"

Status = Literal["ok", "warn", "fail", "skipped"]
_BY_TRIAL: dict[bool | None, Status] = {True: "ok", False: "warn", None: "skipped"}


class Diagnosis(NamedTuple):
    status: Status
    message: str
    fix: str | None = None


def examine(open_space: Callable[[], Workspace], *, trial: bool) -> Iterator[tuple[str, Diagnosis]]:
    """Yields each check with its name, as soon as it is known. One that rests on a failed check is skipped."""
    # Each check, with the name of the one that it rests on.
    checks: dict[str, tuple[Callable[[], Diagnosis], str | None]] = {
        "git": (_git, None),
        "repository": (lambda: _repository(open_space()), "git"),
        "config": (lambda: _config(open_space()), "repository"),
        "ledger": (lambda: _ledger(open_space()), "repository"),
        "hooks": (lambda: _hooks(open_space()), "repository"),
        "runner_key": (lambda: _runner_key(open_space()), "repository"),
        "ship_key": (lambda: _ship_key(open_space()), "repository"),
        "sandbox": (lambda: _sandbox(open_space()), "repository"),
        "agents": (lambda: _agents(open_space()), "config"),
        "verifier": (lambda: _verifier(open_space(), trial), "config"),
    }
    blocked: dict[str | None, str] = {}
    for name, (check, rests_on) in checks.items():
        if cause := blocked.get(rests_on):
            blocked[name] = cause
            yield name, Diagnosis("skipped", f"the {cause} check must pass first")
            continue
        found = _attempted(check)
        if found.status == "fail":
            blocked[name] = name
        yield name, found


def _attempted(check: Callable[[], Diagnosis]) -> Diagnosis:
    try:
        return check()
    except Refusal as refusal:
        return Diagnosis("fail", refusal.message, refusal.hint)
    except OSError as error:
        return Diagnosis("fail", str(error), "check that it exists, and that you may use it")


def _git() -> Diagnosis:
    install = "install git {}.{} or later".format(*OLDEST_GIT)
    if not shutil.which("git"):
        return Diagnosis("fail", "git is not on PATH", install)
    version = Git(Path(os.sep)).text("version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        return Diagnosis("fail", f"{version} is too old", install)
    return Diagnosis("ok", version)


def _repository(space: Workspace) -> Diagnosis:
    repository = space.repository
    if not os.access(space.objects.path / "objects", os.W_OK):
        return Diagnosis("warn", "it is read-only, so only queries work", f"get write access to {repository.common}")
    facts = [f"{repository.hash.title} objects", f"refs in {repository.ref_format}"]
    if repository.top is None:
        facts.append("bare")
    if repository.is_shallow:
        facts.append("shallow")
    if repository.is_partial:
        facts.append("partial")
    return Diagnosis("ok", ", ".join(facts))


def _config(space: Workspace) -> Diagnosis:
    repository = space.repository
    if space.config_data() is None:
        return Diagnosis("ok", f"there is no {CONFIG}, so the defaults apply")
    pinned = space.config.ledger
    if not pinned and space.ledger.exists:
        return Diagnosis("warn", f"{CONFIG} does not pin the ledger", "git vibe init")
    if repository.git.maybe("cat-file", "-e", f"HEAD:{CONFIG}") is None:
        commit = f"git add {CONFIG} && git commit -m 'Set up git vibe'"
        return Diagnosis("warn", f"{CONFIG} is not committed, so other clones and `check` lack it", commit)
    return Diagnosis("ok", f"{CONFIG} is valid")


def _ledger(space: Workspace) -> Diagnosis:
    ledger = space.ledger
    if problems := ledger.problems():
        return Diagnosis("fail", f"{count(len(problems), 'problem')}: {problems[0].message}", "git vibe verify")
    if lost := run_files.orphans(ledger):
        return Diagnosis("warn", f"{count(len(lost), 'run')} lost: {abbreviate(run.id for run in lost)}", "git vibe gc")
    return Diagnosis("ok", f"{count(ledger.size(), 'commit')}, up to {ledger.tip()[:12]}")


def _hooks(space: Workspace) -> Diagnosis:
    repository = space.repository
    names: tuple[str, ...] = git_hooks.CLIENT
    fix = "git vibe hooks install"
    if repository.top is None:
        names, fix = git_hooks.SERVER, f"{fix} --server"
    if idle := [name for name in names if not git_hooks.is_called(repository, name)]:
        if git_hooks.elsewhere(repository):
            fix += ", which prints the lines to add"
        return Diagnosis("warn", f"git does not run our {' or '.join(idle)}", fix)
    return Diagnosis("ok", ", ".join(names))


def _runner_key(space: Workspace) -> Diagnosis:
    key = space.runner.id
    if not space.ledger.exists:
        return Diagnosis("ok", key)
    trust = space.ledger.trust()
    if key in trust.active("runner"):
        return Diagnosis("ok", key)
    if key in trust.members:
        fix = "make another with `ssh-keygen -t ed25519 -N '' -f FILE`, name it in VIBE_KEY, and have it enrolled"
        return Diagnosis("fail", f"{key} is revoked, or is not a runner key", fix)
    return Diagnosis(
        "warn",
        f"{key} is not enrolled, so your runs read `n untrusted_signer`",
        "give the output of `git vibe trust key` to the holder of a ship key, for `git vibe trust add --role runner`",
    )


def _ship_key(space: Workspace) -> Diagnosis:
    ships = space.ledger.trust().active("ship") if space.ledger.exists else None
    name = signing_key_name(space.repository)
    if not name:
        if ships:
            return Diagnosis("ok", f"none here; {count(len(ships), 'enrolled key')} can seal")
        return Diagnosis("warn", "there is none, so nothing can be sealed", SET_UP)
    try:
        key = space.person.key
    except Refusal as refusal:
        return Diagnosis("warn", f"user.signingkey: {refusal.message}", refusal.hint)
    if ships is not None and key.id not in ships:
        if ships:
            return Diagnosis("ok", f"yours is not one; {count(len(ships), 'enrolled key')} can seal")
        enrol = f"git vibe trust add --role ship {shlex.quote(name)}"
        return Diagnosis("warn", f"{key.id} is not enrolled, so nothing can be sealed", enrol)
    found = _signing(space, key)
    if not key.is_ssh:
        return found._replace(message=f"{found.message}\nit is a GPG key, so every clone needs gpg to read the ledger")
    return found


def _signing(space: Workspace, key: Key) -> Diagnosis:
    tried = signing_trial.attempt(space.repository, key)
    if tried.outcome == "failed":
        kind = "ssh" if key.is_ssh else "openpgp"
        fix = "see that `git tag -s` works"
        if space.repository.settings.get("gpg.format", "openpgp") != kind:
            fix = f"git config gpg.format {kind}"
        return Diagnosis("warn", f"git cannot sign with {key.id}: {one_line(tried.output)}", fix)
    if tried.outcome == "signed":
        fix = "give it a passphrase (`ssh-keygen -p`) and load it only with `ssh-add -c`, or use a security key"
        if not key.is_ssh:
            fix = f"give it a passphrase (`gpg --passwd {key.id}`), and set `ignore-cache-for-signing` for gpg-agent"
        return Diagnosis("warn", f"{key.id} signs without a prompt, so an unconfined agent could seal with it", fix)
    return Diagnosis("ok", f"{key.id} asks before it signs")


def _sandbox(space: Workspace) -> Diagnosis:
    """Names what is in force. Each further line is a part of the policy that it cannot give."""
    repository = space.repository
    if repository.top is None:
        return Diagnosis("skipped", "there is no working tree")
    mechanism = sandbox.require(repository, recorded=True)
    undo = "unset VIBE_SANDBOX" if os.environ.get("VIBE_SANDBOX") else "git config vibe.sandbox auto"
    if mechanism is None:
        return Diagnosis("warn", "it is off, so jobs can do all that you can", undo)
    title: str = mechanism.name
    if mechanism.overlays:
        title += ", with overlays"
    message = "\n".join([title, *mechanism.gaps()])
    fault = sandbox.choose(repository).faults.get("bubblewrap")
    if mechanism.name == "landlock" and not fault:
        return Diagnosis("ok", message, f"for bubblewrap, which gives more: {undo}")
    if fault:
        return Diagnosis("ok", f"{message}\nbubblewrap would give more, but: {fault}", _GET_BUBBLEWRAP)
    if mechanism.name == "bubblewrap" and not mechanism.overlays:
        return Diagnosis("ok", message, _GET_OVERLAYS)
    return Diagnosis("ok", message)


def _agents(space: Workspace) -> Diagnosis:
    if space.repository.top is None:
        return Diagnosis("skipped", "there is no working tree")
    config = space.config
    found, missing = [], []
    for agent in agents.installed(config, space.repository.top):
        if agent.path:
            found.append(agent.name)
        else:
            missing.append(agent)
    if configured := [agent for agent in missing if agent.name in (config.agent, *config.agents)]:
        return _not_on_path(configured)
    if not found:
        return _not_on_path(missing)
    message = ", ".join(found)
    if missing:
        message += f"; not installed: {', '.join(agent.name for agent in missing)}"
    return Diagnosis("ok", message)


def _not_on_path(missing: list[agents.Installed]) -> Diagnosis:
    programs = ", ".join(agent.program for agent in missing)
    return Diagnosis("warn", f"not on PATH: {programs}", "\n".join(agent.fix for agent in missing))


def _verifier(space: Workspace, trial: bool) -> Diagnosis:
    """Tries the verifier. A failure is only a warning: making it pass may be the very work that is to be done."""
    terms = space.config.terms
    if space.repository.top is None:
        return Diagnosis("skipped", "there is no working tree")
    if terms.verify and not trial:
        return Diagnosis("skipped", f"{terms.verify}\nit was not tried")
    tried = try_verifier(space, terms)
    message = "\n".join(filter(None, (terms.verify, tried.message)))
    return Diagnosis(_BY_TRIAL[tried.ok], message, tried.fix or None)
