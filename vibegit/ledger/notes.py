"""Shows each run's bucket in `git log --notes=vibe`. Notes are written from the ledger and never read."""

from vibegit.git.objects import Item
from vibegit.ledger.index import Index, Selection
from vibegit.ledger.reader import Ledger
from vibegit.model.entry import VectorClock
from vibegit.model.names import NOTES, TRUST
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.trust import Trust


def update_since(ledger: Ledger, clock: VectorClock | None, onto: str | None = None) -> None:
    """Writes the notes of the runs that have changed since a commit, by their own events or by a change of trust."""
    if not onto and not ledger.repository.ref(NOTES):
        clock = None  # the notes were lost, so all are due
    update(ledger, ledger.read(lambda index: _changed_streams(index, clock)), onto)


def update(ledger: Ledger, streams: set[str], onto: str | None = None) -> None:
    """Writes the notes of these streams' runs, on top of `onto` or of the notes as they stand."""
    objects = ledger.objects
    edits: dict[str, Item | None] = {}
    for state in map(ledger.state, streams):
        if isinstance(state, Run) and not state.live:
            edits.update(_write_notes(ledger, state))
    tip = onto
    if edits:
        tip = _commit(ledger, onto or ledger.repository.ref(NOTES), edits)
    if tip:
        objects.set_ref(NOTES, tip)


def _changed_streams(index: Index, clock: VectorClock | None) -> set[str]:
    streams = {stream for stream in index.streams_after(clock) if stream}
    if clock and TRUST in streams:
        entries = index.entries(TRUST)
        before = Trust(entry for entry in entries if clock.follows(entry.clock))
        streams |= index.streams_affected(before, Trust(entries))
    return streams


def _write_notes(ledger: Ledger, run: Run) -> dict[str, Item]:
    """Stores the notes of the run's result and of its delivered commit. Returns them by their paths."""
    runs_at = {}
    if run.result:
        runs_at[run.result] = [run]
    if run.delivered:
        runs_at[run.delivered] = ledger.select(Selection(delivered=run.delivered))
    notes = {}
    for commit, runs in runs_at.items():
        text = "".join(map(_line, runs))
        notes[f"{commit[:2]}/{commit[2:]}"] = ledger.objects.write_file(text.encode())
    return notes


def _commit(ledger: Ledger, tip: str | None, edits: dict[str, Item | None]) -> str | None:
    """Commits the edits on top of the tip, unless they change nothing. Returns the new tip."""
    objects = ledger.objects
    before = objects.commit(tip).tree if tip else objects.empty_tree
    after = objects.edit(before, edits)
    if after == before:
        return tip
    parents = [tip] if tip else []
    return objects.write_commit(after, parents, ledger.repository.identity, "Note verdicts\n")


def _line(run: Run) -> str:
    bucket, reason = settle(run)
    return f"{bucket} {run.id} {reason} (proof {run.status}, delivery {run.delivery})\n"
