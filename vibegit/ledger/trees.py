"""Works out what a ledger commit's tree must be.

A commit's tree is its parent's plus the files that its event names, and a merge's is the union of both sides.
Replay hashes that tree and compares ids, so its cost does not grow with the tree.
"""

from collections.abc import Iterable, Mapping, Sequence

from vibegit.git.objects import Objects
from vibegit.git.trees import FOLDER, Item, Tree

_REMEMBERED = 512  # trees


class Trees:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._recent: dict[str, Tree] = {}
        self._older: dict[str, Tree] = {}
        self._writing = False

    def grow(
        self, trees: Iterable[str], folder: Sequence[str], files: Mapping[str, str], *, write: bool = False
    ) -> str:
        """The union of these trees, with the files added in one folder. A path that is taken keeps its file."""
        self._writing = write
        union = self._objects.empty_tree
        for tree in trees:
            union = self._union(union, tree)
        if not files:
            return union
        return self._add_files(union, folder, files)

    def _add_files(self, tree: str, folder: Sequence[str], files: Mapping[str, str]) -> str:
        entries = self._entries(tree)
        if folder:
            name = folder[0].encode()
            subtree = entries.subtree(name) or self._objects.empty_tree
            return self._store(entries.with_subtree(name, self._add_files(subtree, folder[1:], files)))
        entries = entries.copy()
        for file_name, blob in files.items():
            if entries.get(name := file_name.encode()) is None:
                entries.put(name, Item(blob))
        return self._store(entries)

    def _union(self, left: str, right: str) -> str:
        if left in (right, self._objects.empty_tree):
            return right
        merged = self._entries(left).copy()
        for name, theirs in self._entries(right).without(merged):
            ours = merged.get(name)
            merged.put(name, self._join(ours, theirs) if ours else theirs)
        return self._store(merged)

    def _join(self, ours: Item, theirs: Item) -> Item:
        """One item for two of the same name. Folders are united, a folder beats a file, and the lower file wins."""
        if ours.is_folder and theirs.is_folder:
            return Item(self._union(ours.id, theirs.id), FOLDER)
        return min(ours, theirs, key=lambda item: (not item.is_folder, item.mode, item.id))

    def _entries(self, tree: str) -> Tree:
        return self._recent.get(tree) or self._older.get(tree) or self._objects.tree(tree)

    def _store(self, entries: Tree) -> str:
        if self._writing:
            tree = self._objects.write("tree", bytes(entries))
        else:
            tree = self._objects.hash.id_of("tree", bytes(entries))
        if len(self._recent) > _REMEMBERED:
            self._older = self._recent
            self._recent = {}
        self._recent[tree] = entries
        return tree
