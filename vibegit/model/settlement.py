"""The settlement table: puts a run in the bucket f, x or n, and gives the reason."""

from typing import Literal, NamedTuple

from vibegit.model.claim import Claim
from vibegit.model.events import Ended
from vibegit.model.run import Run

Bucket = Literal["f", "x", "n"]


class Settlement(NamedTuple):
    bucket: Bucket | None
    reason: str | None


def settle(run: Run) -> Settlement:
    """A run's bucket, or none while it is live. Doubt about who wrote the record comes before what it says."""
    if run.live:
        return Settlement(None, None)
    if run.doubt:
        return Settlement("n", run.doubt)
    return on_the_facts(run)


def on_the_facts(run: Run) -> Settlement:
    """Settles a run by its events alone. The first row that applies decides. Success is a row, never the default."""
    end = run.end
    if end is None or run.live:
        return Settlement(None, None)
    if end.execution == "external":  # nobody here watched it, so it has no exit code and no report
        return _by_proof(run)
    return _by_execution(end, run.claim) or _by_report(run, end) or _by_proof(run)


def _by_execution(end: Ended, claim: Claim | None) -> Settlement | None:
    if end.execution == "launch_failed":
        return Settlement("x", "launch_failed")
    if end.execution != "exited":
        return Settlement("n", f"execution_{end.execution}")
    if end.exit_code != 0:
        if claim and claim.meaning == "completed":
            return Settlement("n", "claim_contradicts_exit")
        return Settlement("x", "execution_failed")
    return None


def _by_report(run: Run, end: Ended) -> Settlement | None:
    claim = run.claim
    if run.report is None:
        return Settlement("n", "report_missing")
    if end.report_error:
        return Settlement("n", end.report_error.code)
    if claim is None:
        return Settlement("n", "unsettled")
    if not claim.consistent:
        return Settlement("n", "claim_inconsistent")
    if claim.meaning == "failed":
        if run.status == "passed":
            return Settlement("n", "claim_contradicts_proof")
        return Settlement("x", "claim_failed")
    if claim.meaning != "completed":
        return Settlement("n", f"claim_{claim.meaning}")
    if end.agent_error:
        return Settlement("n", "claim_contradicts_transcript")
    return None


def _by_proof(run: Run) -> Settlement:
    status = run.status
    if status == "failed":
        return Settlement("n", "claim_contradicts_proof")
    if status in ("undeclared", "invalid", "stale"):
        return Settlement("n", f"proof_{status}")
    if run.delivery == "invalidated":
        return Settlement("n", "delivery_invalidated")
    if run.claims_success and status == "passed":
        return Settlement("f", "proven")
    return Settlement("n", "unsettled")


def ended_cleanly(run: Run) -> bool:
    """Whether a lifecycle's stage went well: a write is f, and a read claims completion and changed nothing."""
    if run.launch.terms.expect == "none":
        return settle(run).reason == "proof_undeclared" and run.terms.expect == "none"
    return settle(run).bucket == "f"


def in_inbox(run: Run) -> bool:
    """Whether the run, taken alone, waits for someone to look at it."""
    if settle(run).bucket != "n" or run.reviewed or run.discarded:
        return False
    return not (run.launch.lifecycle and ended_cleanly(run))
