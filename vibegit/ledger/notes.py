"""Shows verdicts in `git log --notes=vibe`. Notes are written from the ledger and never read."""

from vibegit.git.objects import EMPTY_TREE, Item
from vibegit.ledger.index import Index, Selection
from vibegit.ledger.reader import Ledger
from vibegit.model.entry import VectorClock
from vibegit.model.names import NOTES, TRUST
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.trust import Trust


def update_since(ledger: Ledger, place: VectorClock | None, onto: str | None = None) -> None:
    """Writes the notes of the runs that have changed since a place, by their own events or by a change of trust."""
    if not (onto or ledger.repository.ref(NOTES)):
        place = None  # they were lost, so all are due

    def changed(index: Index) -> set[str]:
        streams = {stream for stream in index.beyond(place) if stream}
        if place and TRUST in streams:
            entries = index.entries(TRUST)
            streams |= index.retrusted(Trust(each for each in entries if place.follows(each.place)), Trust(entries))
        return streams

    update(ledger, ledger.read(changed), onto)


def update(ledger: Ledger, streams: set[str], onto: str | None = None) -> None:
    """Writes the notes of these streams' runs, on top of `onto` or of the notes as they stand."""
    objects, repository = ledger.objects, ledger.repository
    edits: dict[str, Item | None] = {}
    for run in map(ledger.state, streams):
        if not isinstance(run, Run):
            continue
        noted = {run.result: [run]}
        if run.delivered:
            noted[run.delivered] = ledger.select(Selection(delivered=run.delivered))
        for commit, runs in noted.items():
            if commit and not run.live:
                note = objects.write("blob", "".join(map(_line, runs)).encode())
                edits[f"{commit[:2]}/{commit[2:]}"] = Item(note)
    tip = (onto or repository.ref(NOTES)) if edits else onto
    before = objects.commit(tip).tree if tip else EMPTY_TREE
    if (tree := objects.edit(before, edits)) != before:
        tip = objects.write_commit(tree, [tip] if tip else [], repository.identity, "Note verdicts\n")
    if tip:
        objects.set_ref(NOTES, tip)


def _line(run: Run) -> str:
    bucket, reason = settle(run)
    return f"{bucket} {run.id} {reason} (proof {run.status}, delivery {run.delivery})\n"
