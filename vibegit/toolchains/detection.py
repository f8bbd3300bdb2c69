"""Works out a project's whole gate: every stack's part, and its makefile's if that does more."""

import posixpath
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from vibegit.toolchains import registry
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected
from vibegit.toolchains.scripts import Scripts
from vibegit.toolchains.scripts.expansion import UNKNOWN, resolve
from vibegit.toolchains.scripts.recipes import Makefile
from vibegit.toolchains.scripts.shell import Command

_TARGETS = ("test", "tests", "check")
# Programs that need the network, a daemon or a person.
_NEEDS_MORE = (
    "docker", "docker-compose", "podman", "tox", "nox", "hatch", "sudo", "curl", "wget", "pre-commit", "open",
)  # fmt: skip
_INSTALLS = {"install", "sync", "venv", "virtualenv", "download", "tidy", "develop"}
_REWRITES = {"--fix", "--write", "--in-place", "--watch", "--pdb", "--snapshot-update", "-update"}
_FORMATTERS = {"black", "isort", "format", "fmt", "gofmt", "goimports", "autopep8"}
_ONLY_LOOKS = {"--check", "--check-only", "--diff", "-l", "-d"}
_COMPILERS = ("cc", "gcc", "g++", "clang", "c++")
_BUILT_IN = (":", ".", "source", "exit", "command", "trap", "export", "eval", "exec", "read", "wait", "shift", "return")
_COSMETIC = re.compile(r"-[vqsx]+|-r\w+|--?(?:verbose|quiet|tb|colou?r|cov\w*|race|count|durations)\b.*|tests?/?|\.")
_STARTERS = {"python", "python3", "-m", "uv", "poetry", "run", UNKNOWN}
_SAME_TESTS = {"unittest": "pytest"}  # two runners that run the same tests count as one


def detect(project: Project) -> Detected | None:
    """The project's gate, or None if nothing says how it is tested. Its command is None if none of it can run here."""
    parts = [part for runner in registry.runners() for part in runner.detect(project)]
    parts = _with_makefile(_package_alone(project), parts)
    if not parts:
        return None
    return Detected(
        command=_joined(part.command for part in parts),
        link=tuple(dict.fromkeys(link for part in parts for link in part.link)),
        left_out=tuple(dict.fromkeys(reason for part in parts for reason in part.left_out)),
    )


def _package_alone(project: Project) -> Project:
    """The package that is sought, as if it were the whole project."""
    if not project.package:
        return project
    prefix = f"{project.package}/"
    return Project(
        paths={path.removeprefix(prefix) for path in project.paths if path.startswith(prefix)},
        read=lambda path: project.read(prefix + path),
        checkout=project.checkout / project.package,
    )


def _joined(given: Iterable[str | None]) -> str | None:
    """One command that fails if any of these does."""
    commands = list(dict.fromkeys(filter(None, given)))
    if len(commands) > 1:
        commands = [f"({each})" if re.search(r"\|\||[;\n]", each) else each for each in commands]
    return " && ".join(commands) or None


def _with_makefile(project: Project, parts: list[Detected]) -> list[Detected]:
    """Puts `make test` in the place of the parts that it runs, unless it cannot be used or adds nothing to them."""
    target = _test_target(project)
    if target is None:
        return parts
    command = f"make {target}"
    make = Scripts(command, project.read, project.paths)
    direct = {part: Scripts(part.command, project.read, project.paths) for part in parts if part.command}
    if target == "check" and direct and not make.starts_runner:
        return parts  # it is only a linter
    if any(_adds_nothing(make, scripts) for scripts in direct.values()):
        return parts
    if obstacle := _obstacle(project, make, parts):
        return [*parts, Detected(None, left_out=(f"`{command}`, since {obstacle}",))]
    return _replace(parts, direct, command, make)


def _replace(parts: list[Detected], direct: dict[Detected, Scripts], command: str, make: Scripts) -> list[Detected]:
    """Puts the command in the place of the parts that it runs whole, unless some tests would then run twice."""
    replaced = [part for part, scripts in direct.items() if _runs_all_of(make, scripts)]
    if any(_starts(make) & _starts(direct[part]) for part in direct if part not in replaced):
        return parts
    return [Detected(command), *(part._replace(command=None) if part in replaced else part for part in parts)]


def _test_target(project: Project) -> str | None:
    makefile = Makefile(project.text, folder="", given={})
    for name in Makefile.names:
        makefile.load(name)
    return next((target for target in _TARGETS if target in makefile.rules and makefile.texts([target])), None)


def _starts(scripts: Scripts) -> set[tuple[str, str]]:
    """Each runner that it starts, with the folder."""
    return {
        (_SAME_TESTS.get(runner.name, runner.name), step.folder)
        for step in scripts.steps
        for runner in registry.runners_started_by(step.words)
    }


def _adds_nothing(make: Scripts, direct: Scripts) -> bool:
    """Whether the target only starts what the direct command does, with no other settings that matter."""
    steps = [step for step in make.steps if step.words[0] not in ("make", "echo")]
    if not steps or any(step.variables for step in steps):
        return False
    known = {posixpath.basename(word) for words in direct.commands for word in words} | _STARTERS
    return all(_says_nothing_new(word, known) for step in steps for word in step.words)


def _says_nothing_new(word: str, known: set[str]) -> bool:
    return posixpath.basename(word) in known or bool(_COSMETIC.fullmatch(word))


def _runs_all_of(make: Scripts, direct: Scripts) -> bool:
    """Whether the target does all that a direct command does: its tests, its scripts or its type check."""
    if all(words in make.commands for words in direct.commands):
        return True
    if direct.starts_runner:
        is_only_tests = all(map(registry.runners_started_by, direct.commands))
        return is_only_tests and _starts(direct) <= _starts(make)
    if direct.named:
        return all(map(make.runs, direct.named))
    return all(any("mypy" in words for words in scripts.commands) for scripts in (make, direct))


def _obstacle(project: Project, make: Scripts, parts: list[Detected]) -> str | None:
    """Why the target is no gate to run on another's work, if it is not."""
    linked = [project.checkout / link / name for part in parts for link in part.link for name in ("bin", ".bin")]
    builds = any(step.words[0] in _COMPILERS or "build" in step.words for step in make.steps)
    for step in make.steps:
        if reason := _why_unfit(step):
            return reason
        if not _can_start(step, project, linked, builds=builds):
            return f"{step.words[0]} is not installed"
    return None


def _can_start(step: Command, project: Project, linked: list[Path], *, builds: bool) -> bool:
    """Whether the step's program is there, or may be. `builds` says that another step may make it."""
    program = step.words[0]
    if UNKNOWN in program or program in _BUILT_IN or step.is_function:
        return True
    if "/" in program:
        path = resolve(step.folder, program)
        return builds or path in project.paths or (project.checkout / path).exists()
    return shutil.which(program) is not None or any((folder / program).exists() for folder in linked)


def _why_unfit(step: Command) -> str | None:
    """Why a gate must not have this step, if it must not. Its first words may be a wrapper's."""
    if step.words[0] in ("echo", "printf"):
        return None
    names = [posixpath.basename(word) for word in step.words]
    for name in names[:4]:
        if name in _NEEDS_MORE:
            return f"it needs {name}"
    if _INSTALLS.intersection(names[:5]) or names[:2] == ["npm", "ci"]:
        return "it installs"
    formats = _FORMATTERS.intersection(names) and _ONLY_LOOKS.isdisjoint(names)
    if formats or _REWRITES.intersection(names):
        return "it rewrites files or waits for a person"
    return None
