"""Questions about runs. None of them writes to the ledger."""

from typing import NamedTuple

from vibegit.files import digest
from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.model.errors import Refusal
from vibegit.model.run import Run
from vibegit.operations.runs.run_files import RunFiles, orphans


class Tally(NamedTuple):
    counts: dict[str, int]
    running: int
    open: int  # the n runs that still need attention


def _lost(ledger: Ledger) -> list[Run]:
    return [run.orphaned() for run in orphans(ledger)]


def tally(ledger: Ledger) -> Tally:
    lost = _lost(ledger)
    counts = {status: ledger.count(Selection(status=status), lost) for status in ("f", "x", "n", "live")}
    return Tally(counts, running=counts.pop("live"), open=ledger.count(Selection(inbox=True), lost))


def listing(ledger: Ledger, selection: Selection, limit: int | None) -> tuple[int, list[Run]]:
    """How many runs match, and the newest of them."""
    lost = _lost(ledger)
    runs = ledger.select(selection, limit, lost)
    if limit is None or len(runs) < limit:
        return len(runs), runs
    return ledger.count(selection, lost), runs


def revalidatable(ledger: Ledger) -> list[Run]:
    """The runs whose report and transcript are here and intact, newest first. All were launched here."""
    repository = ledger.repository
    ledger.require()
    states = (ledger.state(folder.name) for folder in (repository.local / "runs").glob("*"))
    runs = [run for run in states if isinstance(run, Run) and _is_intact(ledger, run)]
    return sorted(runs, key=lambda run: (run.origin.rank, run.id), reverse=True)


def _is_intact(ledger: Ledger, run: Run) -> bool:
    if not (run.end and run.end.transcript and run.report):
        return False
    if run.end.transcript != digest(RunFiles(ledger.repository, run.id).transcript):
        return False
    try:
        ledger.objects.read(run.report.blob)
    except Refusal:
        return False
    return True
