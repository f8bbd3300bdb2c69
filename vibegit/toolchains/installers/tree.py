"""The tracked files of one tree, indexed so that a repository with hundreds of packages is quick to ask about."""

from bisect import bisect_left
from collections import defaultdict
from functools import cache, cached_property

from vibegit.toolchains.installers.manifests import Table, parse
from vibegit.toolchains.project import Project, as_text


class Tree:
    def __init__(self, project: Project) -> None:
        self.paths = frozenset(project.paths)
        self.checkout = project.checkout
        self._read = cache(project.read)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths)

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        """The folders that hold a file, by its name."""
        folders = defaultdict(list)
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            folders[name].append(folder)
        return folders

    def read(self, path: str) -> bytes | None:
        return self._read(path) if path in self.paths else None

    def text(self, path: str) -> str:
        """A file's text, with plain line ends. It is empty if there is no such file."""
        return as_text(self.read(path))

    def load(self, path: str) -> Table:
        """A JSON or TOML file."""
        return parse(self.text(path), is_json=path.endswith(".json"))

    def folders_with(self, *names: str) -> list[str]:
        """The folders that hold a file of one of these names, outermost first. The top is ""."""
        return sorted({folder for name in names for folder in self._folders.get(name, ())})

    def under(self, folder: str) -> list[str]:
        """The files in a folder, at any depth."""
        if not folder:
            return self._sorted
        start = bisect_left(self._sorted, f"{folder}/")
        end = bisect_left(self._sorted, f"{folder}0")  # "0" is the character after "/"
        return self._sorted[start:end]
