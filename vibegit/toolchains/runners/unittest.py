"""Python's unittest, and Django's `test` command, which is built on it."""

import posixpath
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from vibegit.toolchains.mixed import Mixed
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import python

_DJANGO = ("manage.py", "django-admin", "django-admin.py", "django")


class Unittest:
    name = "unittest"
    test_files = ("test_*.py", "test.py", "tests.py")
    configuration = ("runtests.py",)
    builds_to_list = False
    build_folders = ("__pycache__/",)
    mixed_files: Mapping[str, Mixed] = {}

    def is_started_by(self, words: list[str]) -> bool:
        pairs = [(posixpath.basename(first), second) for first, second in pairwise(words)]
        is_django = any(first in _DJANGO and second == "test" for first, second in pairs)
        return is_django or ("-m", "unittest") in pairs or "-munittest" in words

    def collected(self, project: Project, command: str) -> Collected:
        return Collected()

    def detect(self, project: Project) -> list[Detected]:
        return []

    def attach(self, env: dict[str, str], folder: Path) -> None:
        python.attach_hooks(env, folder)


RUNNER = Unittest()
