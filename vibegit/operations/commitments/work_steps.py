"""What to do next about the work of a lifecycle or a commitment. `retry` does not take such work."""

from vibegit.model.names import RESULTS, short
from vibegit.model.run import Run
from vibegit.operations.proving.view import NextStep
from vibegit.operations.runs.feedback import can_be_mended
from vibegit.operations.runs.next_step import towards_a_seal


def towards_landing(run: Run) -> NextStep:
    """The next step for proven work."""
    if not run.obstacle or run.delivery in ("delivered", "sealed"):
        return towards_a_seal(run)
    trouble = "conflicts" if run.obstacle == "merge_conflicts" else "fails the verifier"
    by_hand = f"merge {RESULTS}{run.id} by hand, mend that, and run `git vibe deliver {short(run.id)}`"
    return NextStep(None, f"its merge {trouble}: {by_hand}")


def awaits_acceptance(run: Run) -> bool:
    """Whether the work changes what tests expect, and a worker has nothing else to mend."""
    return run.claims_success and run.proof.has("tests_changed") and not can_be_mended(run) and not run.discarded


def towards_acceptance(run: Run, send_back: str) -> NextStep:
    """Shows the changed expectations. `send_back` is the command to use if they are wrong."""
    accept = f"git vibe prove {short(run.id)} --accept-test-changes --reason TEXT"
    why = f"read the changed expectations; if they are right, run `{accept}`, and otherwise `{send_back}`"
    return NextStep(f"git vibe diff {short(run.id)}", why)
