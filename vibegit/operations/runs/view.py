"""The run view: the verdict, the fact behind it, and the next step."""

from typing import Any

from msgspec.structs import asdict

from vibegit.ledger.reader import Ledger
from vibegit.model.events import Ended
from vibegit.model.names import short
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.text import timestamp
from vibegit.operations.proving import view as proof_view
from vibegit.operations.runs.facts import fact
from vibegit.operations.runs.next_step import next_step

View = dict[str, Any]

_NOT_ENDED = Ended("lost")  # has none of the facts


def of(ledger: Ledger, run: Run) -> View:
    successor = superseded_by(ledger, run)
    launch, step = run.launch, next_step(run, successor)
    end = run.end or _NOT_ENDED
    bucket, reason = settle(run)
    can_be_proven = run.claims_success and not (run.doubt or run.discarded)
    prove = f"git vibe prove {short(run.id)}" if can_be_proven else None
    return {
        "run_id": run.id,
        "title": run.title,
        "bucket": bucket,
        "reason": reason,
        "cause": _cause(run, reason),
        "execution": run.execution,
        "exit_code": end.exit_code,
        "proof": run.status,
        "delivery": run.delivery,
        "claim": _claim(run),
        "fact": fact(run),
        "next": step.command,
        "why": step.why,
        **proof_view.of(run.proof, run.terms, prove, takes_reason=True),
        "worker_sandbox": end.sandbox,
        "agent": launch.agent,
        "skill": launch.skill,
        "at": timestamp(run.origin.at),
        "base": launch.base,
        "result": run.result,
        "parent_run_id": launch.parent,
        "attempt": launch.attempt,
        "superseded_by": successor,
        "race": launch.race,
        "discarded": run.discarded,
        "size": asdict(end.size) if end.size else None,
        "lifecycle": launch.lifecycle,
        "stage": launch.stage,
        "commitment": launch.commitment,
        "verify": run.terms.verify,
        "expect": run.terms.expect,
        "changed_terms": run.changes,
        "target": str(run.target) if run.target else None,
        "delivered_commit": run.delivered,
        "delivery_detail": run.checked.detail if run.checked else None,
        "seal": f"seal/{run.id}" if run.seals else None,
        "cost_usd": end.cost_usd,
        "tokens": end.tokens,
        "agent_error": end.agent_error,
        "detail": end.detail,
        "reviewed": run.reviewed,
        "signer": run.origin.signer,
        "report_path": run.report_path if run.report else None,
        "history": [
            {
                "event": entry.event,
                "at": timestamp(entry.at),
                "commit": entry.commit,
                "actor": entry.actor,
                "note": entry.note,
            }
            for entry in run.history
        ],
    }


def _claim(run: Run) -> str | None:
    if run.execution == "external":
        return "its commit messages"
    return run.claim.word if run.claim else None


def _cause(run: Run, reason: str | None) -> str | None:
    """The first finding, where the proof decided the bucket."""
    if run.claims_success and not run.doubt and run.proof.blocking:
        return run.proof.blocking[0].code
    return run.obstacle or reason


def superseded_by(ledger: Ledger, run: Run) -> str | None:
    """The newest run that has taken this one's place. A lifecycle's next stage takes nobody's."""
    if run.launch.lifecycle:
        return None
    return next(iter(ledger.read(lambda index: index.successors(run))), None)
