"""The run view: the verdict, the fact behind it, and the next step."""

from typing import Any

from vibegit.model.baton import report_path
from vibegit.model.events import Ended
from vibegit.model.names import short
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.text import timestamp
from vibegit.operations.proving import view as proof_view
from vibegit.operations.runs.next_step import next_step

View = dict[str, Any]

_DOUBTS = {
    "untrusted_signer": "it was signed by a key that is not enrolled, or was revoked",
    "contested": "two clones recorded different outcomes",
    "unsupported": "a newer git-vibe wrote part of its record",
}
_NOT_ENDED = Ended("lost")  # has none of the facts
_ENDINGS = {
    "running": "the worker is running",
    "interrupted": "the worker was stopped",
    "timed_out": "the worker ran past its deadline",
    "lost": "the supervisor died without recording an end",
    "launch_failed": "the worker never started",
}


def of(run: Run) -> View:
    launch, claim, step = run.launch, run.claim, next_step(run)
    end = run.end or _NOT_ENDED
    bucket, reason = settle(run)
    can_be_proven = run.claims_success and not run.doubt
    prove = f"git vibe prove {short(run.id)}" if can_be_proven else None
    return {
        "run_id": run.id,
        "bucket": bucket,
        "reason": reason,
        "cause": _cause(run, reason),
        "execution": run.execution,
        "exit_code": end.exit_code,
        "proof": run.status,
        "delivery": run.delivery,
        "claim": claim.word if claim else None,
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
        "report_path": report_path(run) if run.report else None,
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


def _cause(run: Run, reason: str | None) -> str | None:
    """The first finding, where the proof decided the bucket."""
    if run.claims_success and not run.doubt and run.proof.blocking:
        return run.proof.blocking[0].code
    return reason


def fact(run: Run) -> str:
    """The one fact that decided the bucket."""
    reason = settle(run).reason or ""
    if reason in _DOUBTS:
        return _DOUBTS[reason]
    if run.end is None:
        return _ENDINGS["running"]
    return _about_the_ending(run.end, reason) or _about_the_claim(run, reason) or _about_the_proof(run, reason)


def _about_the_ending(end: Ended, reason: str) -> str | None:
    if end.execution != "exited":
        return _with_detail(_ENDINGS[end.execution], end.detail)
    if reason in ("claim_contradicts_exit", "execution_failed"):
        code = end.exit_code or 0
        if code > 0:
            return _with_detail(f"the worker exited {code}", end.agent_error)
        return _with_detail(f"the worker was killed by signal {-code}", end.agent_error)
    if reason.startswith("report_"):
        if end.report_error:
            return f"line {end.report_error.line}: {end.report_error.message}"
        return _with_detail("the worker wrote no report", end.agent_error)
    if reason == "claim_contradicts_transcript":
        return _with_detail("the agent's own output ends in an error", end.agent_error)
    return None


def _about_the_claim(run: Run, reason: str) -> str | None:
    claim = run.claim
    if claim and reason == "claim_inconsistent":
        return f"`status` says {claim.status}, and `claim_status` says {claim.claim_status}"
    if claim is None or claim.meaning == "completed":
        return None
    if run.status == "passed":
        return f"the worker says '{claim.word}', yet the proof passed"
    return f"the worker says '{claim.word}'"


def _about_the_proof(run: Run, reason: str) -> str:
    if run.proof.blocking:
        return run.proof.blocking[0].message.partition("\n")[0]
    if reason == "proof_undeclared":
        if run.terms.expect == "none":
            return "read-only work has nothing to prove"
        return "no verifier was declared"
    facts = {
        "delivery_invalidated": f"the change is no longer on {run.target}",
        "proven": "the verifier passed, and was shown able to fail",
        "": "the proof is running",
    }
    return facts.get(reason, reason)


def _with_detail(text: str, detail: str | None) -> str:
    return f"{text}: {detail}" if detail else text
