"""The words of a command, and of the scripts, make targets and package scripts that it leads to.

They tell which package managers a verifier may need. A wrong guess costs an install or fails the verifier. It cannot
pass a proof, since dependencies that the work has changed are installed whatever is mentioned.
"""

import posixpath
from collections.abc import Iterable
from itertools import pairwise

from vibegit.toolchains.project import Project
from vibegit.toolchains.scripts import Scripts, expansion


class Mentions:
    """The programs, folders and options that a command names. `words` are in order, so values follow their options."""

    def __init__(self, project: Project, command: str) -> None:
        scripts = Scripts(command, project.read, project.paths)
        written = (word.removeprefix(f"{expansion.TOP}/") for words in scripts.commands for word in words)
        self.words = [part for word in written for part in _split_option(word)]
        self._programs = {posixpath.basename(word) for word in self.words}
        self._paths = {*self.words, *scripts.folders}

    def any_program(self, names: Iterable[str]) -> bool:
        return not self._programs.isdisjoint(names)

    def folder(self, path: str) -> bool:
        """Whether a command runs in the folder, or names it or something in it."""
        return any(f"/{path}/" in f"/{mentioned}/" for mentioned in self._paths)

    def values(self, option: str) -> list[str]:
        return [value for word, value in pairwise(self.words) if word == option]


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]
