"""Words the one fact that decided a run's bucket."""

from vibegit.model.events import Ended
from vibegit.model.run import Run
from vibegit.model.settlement import settle

_DOUBTS = {
    "untrusted_signer": "it was signed by a key that is not enrolled, or was revoked",
    "contested": "two clones recorded different outcomes",
    "unsupported": "a newer git-vibe wrote part of its record",
}
_ENDINGS = {
    "running": "the worker is running",
    "interrupted": "the worker was stopped",
    "timed_out": "the worker ran past its deadline",
    "lost": "the supervisor died without recording an end",
    "launch_failed": "the worker never started",
}


def fact(run: Run) -> str:
    """The one fact that decided the bucket."""
    reason = settle(run).reason or ""
    if reason in _DOUBTS:
        return _DOUBTS[reason]
    if run.end is None:
        return _ENDINGS["running"]
    return _about_the_ending(run.end, reason) or _about_the_claim(run, reason) or _about_the_proof(run, reason)


def _about_the_ending(end: Ended, reason: str) -> str | None:
    if end.execution == "external":
        return None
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
