"""Sends work back: says whether a worker can mend it, and tells the next worker what was found."""

lazy from textwrap import indent

from vibegit.git.repository import Repository
from vibegit.ledger import originals
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations.proving import view as proof_view
from vibegit.operations.runs.facts import fact
lazy from vibegit.git.objects import Objects
lazy from vibegit.model.patterns import is_report

_NOT_THE_WORKERS_DOING = (
    "launch_failed",
    "execution_interrupted",
    "execution_lost",
    "claim_blocked",
    "proof_undeclared",
    "delivery_invalidated",
)


def can_be_mended(run: Run) -> bool:
    """Whether another attempt could help with a settled run that is not f, with nothing from a person first."""
    if run.doubt or settle(run).reason in _NOT_THE_WORKERS_DOING or (run.end and run.end.agent_error):
        return False
    if run.claims_success:
        return proof_view.is_for_the_worker(run.proof)
    return True


def changed_something(objects: Objects, run: Run) -> bool:
    """Whether the worker left more than reports, compared with what it started from."""
    if not run.result:
        return False
    changes = objects.changes(run.launch.start or run.launch.base, run.result)
    return any(not is_report(path, run.terms.reports) for path, _, _ in changes)


def findings(repository: Repository, run: Run) -> str:
    """What the runtime found in a run, in Markdown, for the worker who takes over."""
    run = originals.restored(repository, run)
    bucket, reason = settle(run)
    parts = [f"The verdict on {run.id} was `{bucket}` ({reason}): {fact(run)}."]
    for finding in run.proof.findings:
        parts.append(f"Finding `{finding.code}`:\n\n{indent(finding.message, '    ')}")
    if run.proof.blocking:
        parts.append(f"To mend it: {proof_view.remedy(run.proof)}.")
    if run.obstacle and run.checked:
        parts.append(f"It could not be landed on {run.checked.target}:\n\n{indent(run.checked.detail, '    ')}")
    return "\n\n".join(parts)
