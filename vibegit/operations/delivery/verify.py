"""Checks the whole record from raw objects: every signature, rule, tree, file and seal. Sealing does this first."""

from collections.abc import Iterator
from contextlib import suppress

from vibegit.git.objects import Objects, Unreadable
from vibegit.git.trees import Tree
from vibegit.ledger.index import Index
from vibegit.ledger.reader import Ledger
from vibegit.model.entry import Problem
from vibegit.model.errors import Refusal
from vibegit.model.names import LEDGER, REMOTES, SEEN, ledger_path
from vibegit.operations.delivery import tags


def verify(ledger: Ledger) -> list[Problem]:
    """Returns all that is wrong with the record. Give it a ledger that replays from scratch."""
    repository = ledger.repository
    tip = repository.ref(LEDGER)
    seen = repository.ref(SEEN)
    if seen and not tip:
        cause = f"{LEDGER} has been deleted, and {SEEN} recalls this commit"
        return [Problem(code="rewound", commit=seen, message=cause)]
    try:
        problems = ledger.problems([SEEN, *repository.git.refs(f"{REMOTES}*/ledger")])
        # The replay has checked what the trees must be. Now read them, and their files, as a reviewer's git would.
        problems += ledger.read(lambda index: [*_damaged_files(ledger, index), *_damaged_trees(ledger.objects, index)])
        return problems + tags.problems(ledger)
    except Unreadable as error:
        return [Problem(code=error.code, commit=error.id, message=error.message)]
    except Refusal as refusal:
        if tip and refusal.code == "ledger_rerooted":
            return [Problem(code="rerooted", commit=ledger.root_of(tip), message=refusal.message)]
        raise


def _damaged_files(ledger: Ledger, index: Index) -> Iterator[Problem]:
    objects = ledger.objects
    blobs = (blob for entry in index.all_entries() for blob in entry.files.values())
    unread = {blob for blob, data in objects.read_many(blobs) if data is None}
    if unread and ledger.repository.is_partial:  # which may lack them
        unread = set(filter(objects.has, unread))
    if not unread:
        return
    for entry in index.all_entries():
        for name, blob in entry.files.items():
            if blob in unread:
                cause = f"{ledger_path(entry.stream, name)}: git object {blob} is missing or damaged"
                yield Problem(code="bad_file", commit=entry.commit, message=cause)


def _damaged_trees(objects: Objects, index: Index) -> Iterator[Problem]:
    """Reads the tip's trees, level by level."""
    tip = index.head().tip or ""
    node = index.node(tip)
    level = set(node.trees) if node else set()
    while level:
        below: set[str] = set()
        for tree, data in objects.read_many(sorted(level)):
            if data is None:
                yield Problem(code="bad_tree", commit=tip, message=f"git object {tree} is missing or damaged")
                continue
            with suppress(ValueError):  # a later format's tree, which is not judged
                below.update(item.id for _, item in Tree.parse(data, objects.hash) if item.is_folder)
        level = below
