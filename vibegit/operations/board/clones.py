"""Says when a command needs the clone that launched a run, since a board is often read somewhere else."""

from vibegit.ledger.reader import Ledger
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations.commitments.runs import open_work

QUEUED = "the queue is there"

_NEED_THE_WORKER = {"await", "stop", "interrupt"}
_NEED_HELD_OUT_TESTS = {"prove", "retry", "approve"}
_NEED_THE_RESULT = {"diff", "prove", "retry", "land", "approve", "work", "evaluate", "close"}


def needed(ledger: Ledger, command: str | None, run: Run | None) -> str | None:
    """Why the command needs the clone that launched the run, or None if any clone will do after a `sync`."""
    words = set((command or "").split())
    if words & _NEED_THE_WORKER:
        return "the worker runs there"
    if run is None:
        return None
    if words & _NEED_HELD_OUT_TESTS and run.terms.holdout:
        return "the held-out tests are there"
    if not words & _NEED_THE_RESULT or not run.end:
        return None
    if run.end.leak:
        return "sync holds back a result that has a secret"
    has_work = run.result is not None or run.execution == "lost"
    if has_work and not _is_carried(ledger, run):
        return "sync does not carry this unproven work"
    return None


def _is_carried(ledger: Ledger, run: Run) -> bool:
    """Whether the result is proven, or is the latest work of an open lifecycle or commitment."""
    if settle(run).bucket == "f":
        return True
    stream = run.launch.lifecycle or run.launch.commitment
    if not stream or not run.result:
        return False
    return run.result == open_work(ledger, stream)
