"""pytest."""

import posixpath
import shlex
from collections.abc import Mapping
from pathlib import Path

from vibegit.toolchains.mixed import KeyedToml, Mixed, Sections
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import python

_TO_THE_ROOT = "/.." * 64


class Pytest:
    name = "pytest"
    test_files = ("test_*.py", "*_test.py")
    configuration = (
        "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "tox.toml",
        "noxfile.py", ".coveragerc",
    )  # fmt: skip
    build_folders = ()
    mixed_files: Mapping[str, Mixed] = {
        "pyproject.toml": KeyedToml("tool.pytest", "tool.tox", "tool.coverage"),
        "setup.cfg": Sections(rb"tool:pytest\]|pytest\]|tox:|testenv|coverage:"),
    }

    def is_started_by(self, words: list[str]) -> bool:
        if {"install", "add", "--version", "--help"}.intersection(words):
            return False
        return any(posixpath.basename(word) in ("pytest", "py.test", "-mpytest") for word in words)

    def collected(self, project: Project, command: str) -> Collected:
        return Collected()

    def detect(self, project: Project) -> list[Detected]:
        return []

    def attach(self, env: dict[str, str], folder: Path) -> None:
        hooks = python.attach_hooks(env, folder)
        # For a pytest that does not get our PYTHONPATH: see the hooks' conftest.py. A path that starts with a dash
        # has no say in pytest's rootdir, and one with a space is not read as an option.
        path = shlex.quote(f"- {_TO_THE_ROOT}{hooks}/vibe_hooks")
        env["PYTEST_ADDOPTS"] = f"--vibe-hook {path} {env.get('PYTEST_ADDOPTS', '')}"


RUNNER = Pytest()
