"""Says what a run or a lifecycle waits for, which is its section of `status`."""

from typing import Literal

from vibegit.model.run import Run
from vibegit.model.settlement import settle
lazy from vibegit.model.baton import Baton

Section = Literal["running", "needs_you", "ready", "to_seal"]


def of_run(run: Run) -> Section | None:
    """The section of a run that nothing has superseded. A lifecycle or a commitment speaks for its own runs."""
    if run.launch.lifecycle:
        return None
    if run.launch.commitment and settle(run).bucket != "f":
        return None
    return _of_work(run)


def of_lifecycle(baton: Baton) -> Section | None:
    write, last = baton.last_write, baton.run
    if baton.live:
        return "running"
    if last is None:
        return "needs_you"
    if last.discarded or (write and (write.discarded or write.delivery == "sealed")):
        return None
    if baton.phase != "completed":
        return "needs_you"
    if write is None:
        return "needs_you" if baton.objections and not last.reviewed else None
    return "needs_you" if baton.gaps() else _of_work(write)


def _of_work(run: Run) -> Section | None:
    bucket = settle(run).bucket
    if bucket is None:
        return "running"
    if run.discarded:
        return None
    if bucket != "f":
        return None if run.reviewed else "needs_you"
    if run.delivery == "unverified":
        is_held_up = run.obstacle or (run.checked and run.checked.found == "unproven")
        return "needs_you" if is_held_up else "ready"
    return "to_seal" if run.delivery == "delivered" else None
