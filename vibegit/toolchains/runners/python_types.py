"""The type check of a Python project. It joins the gate only as the project itself runs it."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected
from vibegit.toolchains.runners.python_interpreters import Interpreter

_SETTINGS = {
    "mypy": ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"),
    "pyright": ("pyrightconfig.json", "pyproject.toml"),
}
_AUTOMATION = ("Makefile", "justfile", "tox.ini", "tox.toml", ".gitlab-ci.yml")
_MYPY_COMMAND = re.compile(r"""(?m)^(?!.*(?:install|#.*mypy|name:))(?:.*[\s/@"'])?mypy((?: +[\w./=-]+)*)["'\], ]*$""")
_NAMES_ITS_FILES = re.compile(r"(?m)^(?:files|packages|modules) *=")
_TAKES_A_NAME = ("-p", "--package", "-m", "--module", "--python-version", "--platform")


def type_check(project: Project, folder: str, python: Interpreter) -> Iterator[Detected]:
    where = f" in {folder}" if folder else ""
    for checker in _SETTINGS:
        settings = _settings(project, folder, checker)
        if settings is None:
            continue
        if checker not in python.modules:
            reason = "it is not installed"
        elif checker == "pyright":
            reason = "it may need the network"
        elif (arguments := _mypy_arguments(project, folder, settings)) is None:
            reason = "no makefile, tox or CI file shows how to run it"
        else:
            yield Detected(python.start("mypy") + arguments)
            continue
        yield Detected(None, left_out=(f"{checker}{where}, since {reason}",))


def _settings(project: Project, folder: str, checker: str) -> str | None:
    for name in _SETTINGS[checker]:
        text = project.text(posixpath.join(folder, name))
        section = re.search(rf"(?ms)^\[(?:tool\.)?{checker}\](.*?)(?=^\[|\Z)", text)
        if section:
            return section[1]
        if text and checker in name:  # a file of its own
            return text
    return None


def _mypy_arguments(project: Project, folder: str, settings: str) -> str | None:
    """Those of the first command for mypy that can be repeated as it stands."""
    for text in _automation(project, folder):
        for arguments in _MYPY_COMMAND.findall(text):
            if _can_repeat(arguments.split(), project, folder, settings):
                return "".join(f" {word}" for word in arguments.split())
    return None


def _automation(project: Project, folder: str) -> list[str]:
    """The texts that may show how the project runs its tools."""
    files = [posixpath.join(folder, name) for name in _AUTOMATION]
    if not folder:
        files += sorted(path for path in project.paths if path.startswith(".github/workflows/"))
    tox = re.findall(r"(?ms)^\[tool\.tox.*?(?=^\[|\Z)", project.text(posixpath.join(folder, "pyproject.toml")))
    return [project.text(file) for file in files] + tox


def _can_repeat(words: list[str], project: Project, folder: str, settings: str) -> bool:
    """Whether these arguments, or else the settings, name something to check, and all that they name is there."""
    given = [(previous, word) for previous, word in pairwise(["", *words]) if not word.startswith("-")]
    if not given:
        return bool(_NAMES_ITS_FILES.search(settings))
    return all(previous in _TAKES_A_NAME or _exists(project, folder, word) for previous, word in given)


def _exists(project: Project, folder: str, word: str) -> bool:
    path = posixpath.normpath(posixpath.join(folder, word))
    return path == "." or path in project.paths or any(each.startswith(f"{path}/") for each in project.paths)
