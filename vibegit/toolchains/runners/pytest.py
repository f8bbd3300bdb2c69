"""pytest."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from vibegit.toolchains.mixed import KeyedToml, Mixed, Sections
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import pytest_settings, python

_TO_THE_ROOT = "/.." * 64
_NESTED_SETTINGS = re.compile(r"^[^/]+(?:/[^/]+)?/(?:\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg)$")


class Pytest:
    name = "pytest"
    test_files = ("test_*.py", "*_test.py")
    configuration = (
        "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml",
        "noxfile.py", ".coveragerc",
    )  # fmt: skip
    build_folders = ("__pycache__/",)
    mixed_files: Mapping[str, Mixed] = {
        "pyproject.toml": KeyedToml("tool.pytest", "tool.tox", "tool.coverage"),
        "setup.cfg": Sections(rb"tool:pytest\]|pytest\]|tox:|testenv|coverage:"),
    }

    def is_started_by(self, words: list[str]) -> bool:
        if {"install", "add", "--version", "--help"}.intersection(words):
            return False
        return any(posixpath.basename(word) in ("pytest", "py.test", "-mpytest") for word in words)

    def collected(self, project: Project, command: str) -> Collected:
        from vibegit.toolchains.scripts import Scripts

        commands = Scripts(command, project.read, project.paths).commands
        options = [word for words in commands if self.is_started_by(words) for word in words]
        folders = {""} | {path.rpartition("/")[0] + "/" for path in project.paths if _NESTED_SETTINGS.search(path)}
        found = [pytest_settings.collected(project.read, options, folder) for folder in sorted(folders)]
        runs_doctest = any("doctest" in words and any(word.endswith(".py") for word in words) for words in commands)
        return Collected(
            patterns=tuple(pattern for each in found for pattern in each.patterns),
            doctests=runs_doctest or any(each.doctests for each in found),
        )

    def detect(self, project: Project) -> list[Detected]:
        """Speaks for unittest too, since which of the two runs a project's tests is one decision."""
        from vibegit.toolchains.runners import python_gate

        return python_gate.detect(project)

    def attach(self, env: dict[str, str], folder: Path) -> None:
        hooks = python.attach_hooks(env, folder)
        # For a pytest that does not get our PYTHONPATH: see the hooks' conftest.py. A path that starts with a dash
        # has no say in pytest's rootdir, and one with a space is not read as an option.
        path = shlex.quote(f"- {_TO_THE_ROOT}{hooks}/vibe_hooks")
        env["PYTEST_ADDOPTS"] = f"--vibe-hook {path} {env.get('PYTEST_ADDOPTS', '')}"


RUNNER = Pytest()
