"""The type check of a Python project. It joins the gate only as the project itself runs it."""

import posixpath
import re
from collections.abc import Iterator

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


def _text(project: Project, path: str) -> str:
    return (project.read(path) or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _settings(project: Project, folder: str, checker: str) -> str | None:
    for name in _SETTINGS[checker]:
        text = _text(project, posixpath.join(folder, name))
        section = re.search(rf"(?ms)^\[(?:tool\.)?{checker}\](.*?)(?=^\[|\Z)", text)
        if section or (text and checker in name):
            return section[1] if section else text
    return None


def _mypy_arguments(project: Project, folder: str, settings: str) -> str | None:
    """Those of the first command for mypy that can be repeated as it stands."""
    files = [posixpath.join(folder, name) for name in _AUTOMATION]
    if not folder:
        files += sorted(path for path in project.paths if path.startswith(".github/workflows/"))
    texts = [_text(project, file) for file in files]
    texts += re.findall(r"(?ms)^\[tool\.tox.*?(?=^\[|\Z)", _text(project, posixpath.join(folder, "pyproject.toml")))
    for arguments in (found for text in texts for found in _MYPY_COMMAND.findall(text)):
        words = arguments.split()
        previous_words = ["", *words]
        given = [(word, previous) for word, previous in zip(words, previous_words, strict=False) if word[0] != "-"]
        are_there = all(previous in _TAKES_A_NAME or _exists(project, folder, word) for word, previous in given)
        if are_there and (given or _NAMES_ITS_FILES.search(settings)):
            return "".join(f" {word}" for word in words)
    return None


def _exists(project: Project, folder: str, word: str) -> bool:
    path = posixpath.normpath(posixpath.join(folder, word))
    return path == "." or path in project.paths or any(each.startswith(f"{path}/") for each in project.paths)
