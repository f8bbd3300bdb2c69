"""pytest."""

import posixpath
import re
from collections.abc import Mapping
from itertools import pairwise, takewhile
from pathlib import Path

from vibegit.toolchains.mixed import KeyedToml, Mixed, Sections
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import pytest_settings, python
lazy from vibegit.toolchains.runners import python_gate
lazy from vibegit.toolchains.scripts import Scripts

_TAKE_NAMES = ("pip", "pip3", "install", "add", "make", "just", "tox", "nox")  # of packages or targets, after them
_NAME_A_PACKAGE = ("--with", "--group", "--extra")
_NESTED_SETTINGS = re.compile(r"^[^/]+(?:/[^/]+)?/(?:\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg)$")


class Pytest:
    name = "pytest"
    test_files = ("test_*.py", "*_test.py")
    configuration = (
        "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml",
        "noxfile.py", ".coveragerc",
    )  # fmt: skip
    builds_to_list = False
    build_folders = ("__pycache__/",)
    mixed_files: Mapping[str, Mixed] = {
        "pyproject.toml": KeyedToml("tool.pytest", "tool.tox", "tool.coverage"),
        "setup.cfg": Sections(rb"tool:pytest\]|pytest\]|tox:|testenv|coverage:"),
    }

    def is_started_by(self, words: list[str]) -> bool:
        if "--version" in words or "--help" in words:
            return False
        leading = takewhile(lambda word: word not in _TAKE_NAMES, words)
        programs = (
            word for before, word in pairwise(["", *leading]) if before not in _NAME_A_PACKAGE and " " not in word
        )
        return any(posixpath.basename(word) in ("pytest", "py.test", "-mpytest") for word in programs)

    def collected(self, project: Project, command: str) -> Collected:
        commands = Scripts(command, project.read, project.paths).commands
        options = [word for words in commands if self.is_started_by(words) for word in words]
        found = [pytest_settings.collected(project.read, options, folder) for folder in _with_settings(project)]
        runs_doctest = any(map(_runs_doctest, commands))
        return Collected(
            patterns=tuple(pattern for each in found for pattern in each.patterns),
            doctests=runs_doctest or any(each.doctests for each in found),
        )

    def detect(self, project: Project) -> list[Detected]:
        """The gate of each Python project, with pytest or with unittest. Choosing between them is one decision."""
        return python_gate.detect(project)

    def attach(self, env: dict[str, str], folder: Path) -> None:
        python.attach_hooks(env, folder)


def _with_settings(project: Project) -> list[str]:
    """The top, and the folders that may hold settings of their own, each with its slash."""
    return sorted({""} | {path.rpartition("/")[0] + "/" for path in project.paths if _NESTED_SETTINGS.search(path)})


def _runs_doctest(words: list[str]) -> bool:
    return "doctest" in words and any(word.endswith(".py") for word in words)


RUNNER = Pytest()
