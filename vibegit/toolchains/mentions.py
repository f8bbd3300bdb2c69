"""The words of a command, and of the scripts, make targets and package scripts that it leads to.

They tell which package managers a verifier may need. A wrong guess costs an install or fails the verifier. It cannot
pass a proof, since dependencies that the work has changed are installed whatever is mentioned.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from vibegit.toolchains.installers.manifests import load, table, text_of
from vibegit.toolchains.project import Project

_WORD = re.compile(r"[\w.@/+][\w.@/+:-]*|--[\w-]+")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_RECIPE = re.compile(r"(?m)^@?(\w[^:=\n]*)[:=](.*(?:\n[ \t].*|\n(?=\n))*)")
_RECIPE_FILES = {"make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile")}
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn")


class Mentions:
    """`words` keeps their order, so that an option is followed by its value."""

    def __init__(self, project: Project, command: str) -> None:
        self._project = project
        self.words: list[str] = []
        self._names: set[str] = set()
        self._followed: set[str] = set()
        pending = [command]
        while pending:
            for text in pending:
                self.words += _WORD.findall(_COMMENT.sub("", text))
            self._names = {posixpath.basename(word) for word in self.words}
            pending = [text for text in self._leads() if text not in self._followed]
            self._followed.update(pending)

    def any_program(self, names: Iterable[str]) -> bool:
        return not self._names.isdisjoint(names)

    def folder(self, path: str) -> bool:
        """Whether a word names the folder, or something in it."""
        return any(f"/{path}/" in f"/{word}/" for word in self.words)

    def values(self, option: str) -> list[str]:
        return [value for word, value in zip(self.words, self.words[1:], strict=False) if word == option]

    def _leads(self) -> list[str]:
        """The text of everything that the words so far would start."""
        texts = [self._script(word) for word in dict.fromkeys(self.words)]
        for program, files in _RECIPE_FILES.items():
            if program in self._names:
                texts += self._chosen(self._recipes(files))
        if self.any_program(_SCRIPT_RUNNERS):
            scripts = table(load(self._project, "package.json"), "scripts")
            texts += [str(text) for name, text in scripts.items() if name.removeprefix("pre") in self.words]
        return texts

    def _script(self, word: str) -> str:
        path = posixpath.normpath(word)
        if path in self._project.paths and posixpath.splitext(path)[1] in ("", ".sh", ".bash"):
            return text_of(self._project, path)
        return ""

    def _recipes(self, files: Iterable[str]) -> dict[str, str]:
        """The text of each target and variable, by its name."""
        recipes: dict[str, str] = defaultdict(str)
        for file in files:
            for names, body in _RECIPE.findall(text_of(self._project, file)):
                for name in names.split():
                    recipes[name] += body.replace("@", " ") + "\n"
        return recipes

    def _chosen(self, recipes: Mapping[str, str]) -> list[str]:
        """The recipes that are named, or all of them if none is."""
        return [text for name, text in recipes.items() if name in self.words] or list(recipes.values())
