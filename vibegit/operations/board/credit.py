"""Weighs an agent's word against the evidence, for the board's table of agents."""

from typing import Literal

from vibegit.model.run import Run
from vibegit.model.settlement import settle

Credit = Literal["upheld", "unproven", "contradicted"]

_CONTRADICTIONS = ("claim_contradicts_exit", "claim_contradicts_transcript", "claim_contradicts_proof")


def credit(run: Run) -> Credit | None:
    """What the evidence made of a claim that a change was completed. Read-only work has none to weigh."""
    reason = settle(run).reason
    claims_completion = run.claim is not None and run.claim.meaning == "completed"
    if not reason or run.doubt or not claims_completion or run.terms.expect == "none":
        return None
    if reason in _CONTRADICTIONS or run.status == "failed":
        return "contradicted"
    return "upheld" if run.claims_success and run.status == "passed" else "unproven"
