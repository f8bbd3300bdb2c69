"""Checks the whole record from raw objects: every signature, rule, tree, file and seal."""

from vibegit.git.objects import Unreadable
from vibegit.ledger.index import Index
from vibegit.ledger.reader import Ledger
from vibegit.ledger.trees import folders
from vibegit.model.entry import Problem
from vibegit.model.errors import Refusal
from vibegit.model.names import LEDGER, REMOTES, SEEN, ledger_path
from vibegit.operations.delivery import tags


def verify(ledger: Ledger) -> list[Problem]:
    """`ledger` is one that replays from scratch."""
    repository = ledger.repository
    tip, seen = repository.ref(LEDGER), repository.ref(SEEN)
    if seen and not tip:
        return [Problem("rewound", seen, f"{LEDGER} has been deleted, and {SEEN} recalls this commit")]
    try:
        problems = ledger.problems([SEEN, *repository.git.refs(f"{REMOTES}*/ledger")])
        return problems + ledger.read(lambda index: _damage(ledger, index)) + tags.problems(ledger)
    except Unreadable as error:
        return [Problem(error.code, error.id, error.message)]
    except Refusal as refusal:
        if tip and refusal.code == "ledger_rerooted":
            return [Problem("rerooted", ledger.root_of(tip), refusal.message)]
        raise


def _damage(ledger: Ledger, index: Index) -> list[Problem]:
    """Replay has checked what the trees must be. This reads them, and their files, as a reviewer's git would."""
    objects, problems = ledger.objects, []
    for entry in index.all_entries():
        for name, blob in entry.files.items():
            try:
                objects.read(blob)
            except Unreadable as error:
                if objects.has(blob) or not ledger.repository.is_partial:
                    problems.append(Problem("bad_file", entry.commit, f"{ledger_path(entry.stream, name)}: {error}"))
    tip = index.head().tip or ""
    node = index.node(tip)
    waiting = list(node.trees) if node else []
    while waiting:
        try:
            waiting += folders(objects, waiting.pop())
        except Unreadable as error:
            problems.append(Problem("bad_tree", tip, error.message))
    return problems
