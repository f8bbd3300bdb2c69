"""The Pythons that a project's tests could run in, and which tools each of them has."""

import posixpath
import re
import shlex
import shutil
import subprocess
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vibegit.toolchains.project import Project

_VENVS = (".venv", "venv")
_LOCK_FILES = {"uv.lock": "uv", "poetry.lock": "poetry"}
_MODULES = ("pytest", "pytest_django", "django", "mypy", "pyright")
_QUESTION = (
    "import sys; sys.path[:] = filter(None, sys.path); from importlib.util import find_spec; "
    "print(*filter(find_spec, sys.argv[1:]))"
)


class Interpreter(NamedTuple):
    command: str  # from the project's folder
    modules: frozenset[str]
    link: tuple[str, ...] = ()
    manager: str = ""  # that starts it
    is_bare: bool = False  # it is on PATH, and may not have the project installed

    def start(self, module: str) -> str:
        return f"{self.manager} run {module}" if self.manager == "uv" else f"{self.command} -m {module}"


def has_own_environment(project: Project, folder: str) -> bool:
    is_locked = any(posixpath.join(folder, name) in project.paths for name in _LOCK_FILES)
    return is_locked or any((project.checkout / folder / name / "bin/python").exists() for name in _VENVS)


def interpreters(project: Project, folder: str) -> list[Interpreter]:
    """The project's Pythons, likeliest first. The one on PATH serves only if it has no environment of its own."""
    for home in (PurePosixPath(folder), *PurePosixPath(folder).parents):
        found = [*_virtual(project, home, folder), *_locked(project, home)]
        if found:
            return found
    for name in ("python", "python3"):
        modules = _ask(name, project.checkout)
        if modules is not None:
            return [Interpreter(command=name, modules=modules, is_bare=True)]
    return []


def _virtual(project: Project, home: PurePosixPath, folder: str) -> list[Interpreter]:
    found = []
    for venv in (str(home / name) for name in _VENVS):
        modules = _ask(str(project.checkout / venv / "bin/python"), project.checkout)
        if modules is not None:
            command = shlex.quote(posixpath.relpath(f"/{venv}/bin/python", f"/{folder}"))
            found.append(Interpreter(command=command, modules=modules, link=(venv,)))
    return found


def _locked(project: Project, home: PurePosixPath) -> list[Interpreter]:
    """The Python of each lock file. What that holds counts as installed, since a proof installs it."""
    found = []
    for name, manager in _LOCK_FILES.items():
        lock = project.read(str(home / name))
        if lock is not None and shutil.which(manager):
            locked = re.findall(r'(?m)^name = "([^"]+)"', lock.decode(errors="replace"))
            modules = frozenset(package.lower().replace("-", "_") for package in locked)
            found.append(Interpreter(command=f"{manager} run python", modules=modules, manager=manager))
    return found


def _ask(python: str, checkout: Path) -> frozenset[str] | None:
    """The tools that it can import. None if it does not run."""
    try:
        answer = subprocess.run(
            [python, "-c", _QUESTION, *_MODULES],
            cwd=checkout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            check=True,
        )
    except OSError, subprocess.SubprocessError:
        return None
    return frozenset(answer.stdout.decode(errors="replace").split())
