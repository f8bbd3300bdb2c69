"""Works out what a ledger commit's tree must be.

A commit's tree is its parent's plus the files that its event names, and a merge's is the union of both sides.
Replay hashes that tree and compares ids, so its cost does not grow with the tree. For speed, entries stay as git
stores them: the mode, a space, the name, a NUL and the binary id.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

from vibegit.git.objects import EMPTY_TREE, Objects
from vibegit.model.seal import object_id

_ID_SIZE = 20
_ENTRY = re.compile(rb"\d+ [^\0]+\0.{20}", re.DOTALL)
_FOLDER_MODE = b"40000 "
_FILE_MODE = b"100644 "
_REMEMBERED = 512  # trees


class Trees:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._recent: dict[str, list[bytes]] = {}
        self._older: dict[str, list[bytes]] = {}
        self._writing = False

    def grow(
        self, trees: Iterable[str], folder: Sequence[str], files: Mapping[str, str], *, write: bool = False
    ) -> str:
        """The union of these trees, with the files added in one folder. A path that is taken keeps its file."""
        self._writing = write
        union = EMPTY_TREE
        for tree in trees:
            union = self._union(union, tree)
        if not files:
            return union
        return self._add_files(union, folder, files)

    def _add_files(self, tree: str, folder: Sequence[str], files: Mapping[str, str]) -> str:
        entries = self._entries(tree).copy()
        if folder:
            name = folder[0].encode()
            subtree = _pop(entries, name + b"/")
            if subtree is None:
                _pop(entries, name)  # a later format may have put a file where the folder belongs
            grown = self._add_files(subtree or EMPTY_TREE, folder[1:], files)
            entries.insert(_position(entries, name + b"/"), _entry(_FOLDER_MODE, name, grown))
            return self._store(entries)
        taken = {_name(entry) for entry in entries}
        for file_name, blob in files.items():
            name = file_name.encode()
            if name not in taken:
                entries.insert(_position(entries, name), _entry(_FILE_MODE, name, blob))
        return self._store(entries)

    def _union(self, left: str, right: str) -> str:
        if left in (right, EMPTY_TREE):
            return right
        ours = self._entries(left)
        merged = {_name(entry): entry for entry in ours}
        for entry in set(self._entries(right)).difference(ours):
            name = _name(entry)
            merged[name] = self._join(merged[name], entry) if name in merged else entry
        return self._store(sorted(merged.values(), key=_sort_key))

    def _join(self, ours: bytes, theirs: bytes) -> bytes:
        """One entry for two of the same name. Folders are united, a folder beats a file, and the lower file wins."""
        if _is_folder(ours) and _is_folder(theirs):
            return _entry(_FOLDER_MODE, _name(ours), self._union(_id(ours), _id(theirs)))
        return min(ours, theirs, key=lambda entry: (not _is_folder(entry), entry))

    def _entries(self, tree: str) -> list[bytes]:
        if tree == EMPTY_TREE:
            return []
        return self._recent.get(tree) or self._older.get(tree) or _ENTRY.findall(self._objects.read(tree))

    def _store(self, entries: list[bytes]) -> str:
        data = b"".join(entries)
        tree = self._objects.write("tree", data) if self._writing else object_id("tree", data)
        if len(self._recent) > _REMEMBERED:
            self._older = self._recent
            self._recent = {}
        self._recent[tree] = entries
        return tree


def subtrees(objects: Objects, tree: str) -> list[str]:
    return [_id(entry) for entry in _ENTRY.findall(objects.read(tree)) if _is_folder(entry)]


def _entry(mode: bytes, name: bytes, id_: str) -> bytes:
    return b"%s%s\0%s" % (mode, name, bytes.fromhex(id_))


def _is_folder(entry: bytes) -> bool:
    return entry.startswith(_FOLDER_MODE)


def _name(entry: bytes) -> bytes:
    return entry[entry.index(b" ") + 1 : -_ID_SIZE - 1]


def _id(entry: bytes) -> str:
    return entry[-_ID_SIZE:].hex()


def _sort_key(entry: bytes) -> bytes:
    """git sorts a tree by name, as if each folder's ended in a slash."""
    if entry.startswith(_FOLDER_MODE):
        return entry[len(_FOLDER_MODE) : -_ID_SIZE - 1] + b"/"
    return _name(entry)


def _position(entries: list[bytes], sort_key: bytes) -> int:
    """Where an entry is, or belongs. Names hold dates, so that is mostly at the end."""
    if not entries:
        return 0
    last = _sort_key(entries[-1])
    if last < sort_key:
        return len(entries)
    if last == sort_key:
        return len(entries) - 1
    return bisect_left(entries, sort_key, key=_sort_key)


def _pop(entries: list[bytes], sort_key: bytes) -> str | None:
    """Removes an entry if it is there, and returns its id."""
    position = _position(entries, sort_key)
    if position < len(entries) and _sort_key(entries[position]) == sort_key:
        return _id(entries.pop(position))
    return None
