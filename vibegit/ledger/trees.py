"""The ledger's tree, worked out rather than read.

A commit's tree is its parent's plus the files that its event names, and a merge's is the union of both sides.
Replay hashes what the tree must be and compares ids, so its cost does not grow with the tree.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from vibegit.git.objects import EMPTY_TREE, Objects
from vibegit.model.seal import object_id

_ENTRY = re.compile(rb"\d+ [^\0]+\0.{20}", re.DOTALL)
_FOLDER, _FILE = b"40000 %s\0", b"100644 %s\0"
_REMEMBERED = 512


class Trees:
    """A folder holds only folders or only files, and no folder's name is a prefix of another's.

    So sorting the raw entries gives git's order.
    """

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._recent: dict[str, list[bytes]] = {}
        self._older: dict[str, list[bytes]] = {}

    def grow(
        self, trees: Iterable[str], folder: Sequence[str], files: Mapping[str, str], *, write: bool = False
    ) -> str:
        """The union of these trees, with the files added in one folder. A path that is taken keeps its file."""
        self._write = write
        tree = reduce(self._union, trees, EMPTY_TREE)
        return self._graft(tree, folder, files) if files else tree

    def _graft(self, tree: str, folder: Sequence[str], files: Mapping[str, str]) -> str:
        entries = self._entries(tree).copy()
        if folder:
            key = _FOLDER % folder[0].encode()
            at, held = _find(entries, key)
            entries[at : at + bool(held)] = [key + bytes.fromhex(self._graft(held or EMPTY_TREE, folder[1:], files))]
            return self._store(entries)
        for name, blob in files.items():
            key = _FILE % name.encode()
            at, held = _find(entries, key)
            if not held:
                entries.insert(at, key + bytes.fromhex(blob))
        return self._store(entries)

    def _union(self, left: str, right: str) -> str:
        if left in (right, EMPTY_TREE):
            return right
        merged = {entry[:-20]: entry[-20:] for entry in self._entries(left)}
        for entry in self._entries(right):
            key, theirs = entry[:-20], entry[-20:]
            ours = merged.setdefault(key, theirs)
            if ours != theirs:
                is_folder = key.startswith(b"4")
                merged[key] = bytes.fromhex(self._union(ours.hex(), theirs.hex())) if is_folder else min(ours, theirs)
        return self._store(sorted(key + id_ for key, id_ in merged.items()))

    def _entries(self, tree: str) -> list[bytes]:
        if tree == EMPTY_TREE:
            return []
        return self._recent.get(tree) or self._older.get(tree) or _ENTRY.findall(self._objects.read(tree))

    def _store(self, entries: list[bytes]) -> str:
        data = b"".join(entries)
        tree = self._objects.write("tree", data) if self._write else object_id("tree", data)
        if len(self._recent) > _REMEMBERED:
            self._older, self._recent = self._recent, {}
        self._recent[tree] = entries
        return tree


def _find(entries: list[bytes], key: bytes) -> tuple[int, str | None]:
    at = bisect_left(entries, key)
    return at, entries[at][-20:].hex() if at < len(entries) and entries[at].startswith(key) else None


def folders(objects: Objects, tree: str) -> list[str]:
    return [entry[-20:].hex() for entry in _ENTRY.findall(objects.read(tree)) if entry.startswith(b"4")]
