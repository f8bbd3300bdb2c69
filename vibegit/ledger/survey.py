"""Reads the ledger's trees and files, as a reviewer's git would. A replay only works out what they must be.

For a long ledger a helper process does that while the replay runs. It runs this module, and prints the files it read.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from vibegit.git.objects import Objects
from vibegit.git.trees import Tree
from vibegit.ledger import helpers
from vibegit.model.entry import Problem
from vibegit.model.names import LEDGER, ledger_path
lazy from vibegit.ledger.index import Index
lazy from vibegit.ledger.reader import Ledger

_LONG = 1500  # commits


class Survey:
    def __init__(self, ledger: Ledger, stack: ExitStack) -> None:
        """Starts the helper, if one is worth it. It ends with the stack."""
        self._ledger = ledger
        self._objects = ledger.objects
        self._tree: str | None = None  # the one that the helper reads
        tip = ledger.repository.ref(LEDGER)
        if tip and ledger.repository.git.commit(f"{tip}~{_LONG}"):
            with suppress(OSError):
                tree = self._objects.commit(tip).tree
                self._answer = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
                self._helper = helpers.start(stack, __name__, str(self._objects.path), tree, stdout=self._answer)
                self._tree = tree

    def problems(self, index: Index) -> list[Problem]:
        """The files of events, and the trees that are believed at the tip, that cannot be read."""
        tip = index.head().tip or ""
        node = index.node(tip)
        trees = set(node.trees if node else ())
        blobs = set(index.all_files())
        if self._tree and self._helper.wait() == 0:
            trees.discard(self._tree)
            self._answer.seek(0)
            blobs.difference_update(map(str.rstrip, self._answer))
        damaged = [tree for tree, files in _trees_under(self._objects, trees) if files is None]
        return [
            *self._damaged_files(index, blobs),
            *(Problem(code="bad_tree", commit=tip, message=_unreadable(tree)) for tree in damaged),
        ]

    def _damaged_files(self, index: Index, blobs: set[str]) -> Iterator[Problem]:
        unread = {blob for blob, data in self._objects.read_many(blobs) if data is None}
        if unread and self._ledger.repository.is_partial:  # which may lack them
            unread = set(filter(self._objects.has, unread))
        if not unread:
            return
        for entry in index.all_entries():
            for name, blob in entry.files.items():
                if blob in unread:
                    cause = f"{ledger_path(entry.stream, name)}: {_unreadable(blob)}"
                    yield Problem(code="bad_file", commit=entry.commit, message=cause)


def _unreadable(id_: str) -> str:
    return f"git object {id_} is missing or damaged"


def _trees_under(objects: Objects, tops: Iterable[str]) -> Iterator[tuple[str, list[str] | None]]:
    """Each tree at or beneath these, with the ids of its files, or with None if it cannot be read."""
    level = sorted(tops)
    while level:
        below: dict[str, None] = {}
        for tree, data in objects.read_many(level):
            if data is None:
                yield tree, None
                continue
            with suppress(ValueError):  # a later format's tree, which is not judged
                items = [item for _, item in Tree.parse(data, objects.hash)]
                below.update((item.id, None) for item in items if item.is_folder)
                yield tree, [item.id for item in items if item.is_file]
        level = list(below)


def _print_readable_files(objects: Objects, top: str) -> None:
    """Exits with 1 at a tree that cannot be read."""
    blobs = []
    for _, files in _trees_under(objects, [top]):
        if files is None:
            sys.exit(1)
        blobs += files
    sys.stdout.writelines(f"{blob}\n" for blob, data in objects.read_many(blobs) if data is not None)


if __name__ == "__main__":
    _print_readable_files(Objects(Path(sys.argv[1])), sys.argv[2])
