"""Reads and edits the content of one tree.

For speed, entries stay as git stores them: the mode, a space, the name, a NUL and the binary id.
"""

import re
import stat
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from vibegit.model.hashes import Hash

FILE, EXECUTABLE, LINK, FOLDER, SUBMODULE = 0o100644, 0o100755, 0o120000, 0o40000, 0o160000

_FOLDER_MODES = (b"40000 ", b"040000 ")  # some old programs wrote the second


class Item(NamedTuple):
    """What a tree holds at one path."""

    id: str
    mode: int = FILE

    @property
    def is_file(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)

    @property
    def is_folder(self) -> bool:
        return self.mode == FOLDER

    @property
    def is_link(self) -> bool:
        return self.mode == LINK

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE


class Tree:
    """The entries of one folder, in git's order: by name, as if each folder's ended in a slash."""

    __slots__ = ("_entries", "_id_size", "_latest", "_latest_position")

    def __init__(self, entries: list[bytes], id_size: int) -> None:
        self._entries = entries
        self._id_size = id_size
        self._latest: bytes | None = None  # the folder that `with_subtree` set, which a ledger mostly sets again
        self._latest_position = 0

    @classmethod
    def parse(cls, data: bytes, hash_: Hash) -> Tree:
        """Raises ValueError if the data is not a tree's."""
        entries = _entry_pattern(hash_.size).findall(data)
        if sum(map(len, entries)) != len(data):
            raise ValueError("it is not a well-formed tree")
        return cls(entries, hash_.size)

    def __bytes__(self) -> bytes:
        return b"".join(self._entries)

    def __iter__(self) -> Iterator[tuple[bytes, Item]]:
        return map(self._split, self._entries)

    def copy(self) -> Tree:
        return Tree(self._entries.copy(), self._id_size)

    def without(self, other: Tree) -> Tree:
        """The entries that the other tree does not hold just so."""
        shared = set(other._entries)
        return Tree([entry for entry in self._entries if entry not in shared], self._id_size)

    def get(self, name: bytes) -> Item | None:
        position = self._find(name)
        if position is None:
            return None
        return self._split(self._entries[position])[1]

    def put(self, name: bytes, item: Item | None) -> None:
        """Replaces whatever has this name. None removes it."""
        self._latest = None
        position = self._find(name)
        if position is not None:
            del self._entries[position]
        if item:
            self._insert(_entry(name, item.id, item.mode))

    def subtree(self, name: bytes) -> str | None:
        """The id of the folder of this name, if there is one."""
        position = self._latest_position if name == self._latest else self._position_of(name + b"/")
        if position is None:
            return None
        return self._entries[position][-self._id_size :].hex()

    def with_subtree(self, name: bytes, id_: str) -> Tree:
        """A copy in which this name is that of a folder with this id."""
        changed = self.copy()
        entry = _entry(name, id_, FOLDER)
        if name == self._latest:
            changed._entries[self._latest_position] = entry
            changed._latest_position = self._latest_position
        else:
            changed.put(name, None)
            changed._latest_position = changed._insert(entry)
        changed._latest = name
        return changed

    def _insert(self, entry: bytes) -> int:
        """Adds an entry at its place in the order, and returns that."""
        position = bisect_left(self._entries, self._sort_key(entry), key=self._sort_key)
        self._entries.insert(position, entry)
        return position

    def _find(self, name: bytes) -> int | None:
        """Where the entry of this name is, be it a folder's or not."""
        position = self._position_of(name + b"/")
        if position is None:
            return self._position_of(name)
        return position

    def _position_of(self, sort_key: bytes) -> int | None:
        position = bisect_left(self._entries, sort_key, key=self._sort_key)
        if position < len(self._entries) and self._sort_key(self._entries[position]) == sort_key:
            return position
        return None

    def _sort_key(self, entry: bytes) -> bytes:
        name = entry[entry.index(b" ") + 1 : -self._id_size - 1]
        return name + b"/" if entry.startswith(_FOLDER_MODES) else name

    def _split(self, entry: bytes) -> tuple[bytes, Item]:
        mode, _, name = entry[: -self._id_size - 1].partition(b" ")
        return name, Item(entry[-self._id_size :].hex(), _mode(mode))


def _entry(name: bytes, id_: str, mode: int) -> bytes:
    return b"%o %s\0%s" % (mode, name, bytes.fromhex(id_))


@cache
def _entry_pattern(id_size: int) -> re.Pattern[bytes]:
    return re.compile(rb"[0-7]{1,7} [^\0]++\0.{%d}" % id_size, re.DOTALL)


@cache
def _mode(octal: bytes) -> int:
    """A mode as git reads it, which is one of five."""
    mode = int(octal, 8)
    if stat.S_ISREG(mode & 0o170000):
        return EXECUTABLE if mode & stat.S_IXUSR else FILE
    if (kind := mode & 0o170000) in (LINK, FOLDER):
        return kind
    return SUBMODULE
