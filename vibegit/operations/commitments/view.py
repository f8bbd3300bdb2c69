"""Describes a commitment for output: its evidence, the scheduler's reasons, and the next step."""

import time
from collections.abc import Iterator

from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.model import commitment_fold, rules, schedule
from vibegit.model.commitment import Commitment, Episode
from vibegit.model.names import RESULTS, short
from vibegit.model.run import Run
from vibegit.model.schedule import Hold, HoldKind, Standing
from vibegit.model.text import timestamp
from vibegit.operations.commitments import runs
from vibegit.operations.commitments.brief import wording
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace


def standing_of(space: Workspace, state: Commitment, now: float | None = None) -> Standing:
    """The commitment's score and hold. An episode whose supervisor was killed reads as ended, though unrecorded."""
    ledger = space.ledger
    if not state.closure:
        for run in runs.abandoned(ledger, state):
            state = commitment_fold.episode_ended(state, rules.episode_end(run))
    me = space.runner.id if state.untrusted else None  # loading the key would slow every other query
    found = schedule.standing(state, now or time.time(), me)
    if found.hold or not state.episodes:
        return found
    if reason := state.waits_for_a_person(state.commit, runs.proven(ledger, state, state.commit)):
        return found._replace(hold=Hold("person", reason))
    return found


def ranked(space: Workspace, *, closed_too: bool = False) -> list[Standing]:
    now = time.time()
    states = space.ledger.select(Selection("commitment", status=None if closed_too else "open"))
    return schedule.rank(standing_of(space, state, now) for state in states)


def of(ledger: Ledger, standing: Standing) -> View:
    state = standing.commitment
    spec = state.spec
    commit = state.commit
    if state.closure and state.closure.commit:
        commit = state.closure.commit
    holder = runs.holder(ledger, state)
    return {
        "id": state.id,
        "objective": spec.objective,
        "owner": spec.owner,
        "phase": _phase(state),
        "verdict": state.verdict,
        "strength": state.strength(commit),
        "evidence": spec.evidence,
        "stakes": spec.stakes,
        "pinned": state.pinned,
        "score": round(standing.score, 3),
        "components": {name: round(value, 3) for name, value in standing.components.items()},
        "withheld": standing.withheld,
        "commit": commit,
        "criteria": list(_criteria(state, commit)),
        "outstanding": [] if state.closed else state.outstanding(commit),
        "episodes": [_episode(episode) for episode in state.episodes],
        "budget": {"usd": spec.budget_usd, "episodes": spec.budget_episodes},
        "spent_usd": state.spent,
        "expires_at": timestamp(spec.expires_at) if spec.expires_at is not None else None,
        "review_due": bool(standing.components["review_due"]),
        "wake": _wake(state),
        "lifecycles": state.lifecycles,
        "ref": RESULTS + holder.id if holder else None,
        **_closure(state),
        "doubt": state.doubt,
        "next": _after_closing(ledger, state, holder) if state.closed else _next_step(ledger, standing),
    }


def _phase(state: Commitment) -> str:
    if state.closed:
        return "closed"
    if state.wake:
        return "suspended"
    if state.blocked:
        return "blocked"
    return "active"


def _criteria(state: Commitment, commit: str | None) -> Iterator[View]:
    found = state.at(commit)
    for criterion in state.spec.criteria:
        shown: View = {
            "id": criterion.id,
            "kind": criterion.kind,
            "subject": criterion.subject,
            "wording": wording(criterion),
            "needs": state.needs(criterion),
            "required": criterion.required,
        }
        if evidence := found.get(criterion.id):
            yield shown | {"result": evidence.outcome, "strength": evidence.strength, "detail": evidence.detail}
        else:
            yield shown | {"result": "pending", "strength": None, "detail": ""}


def _episode(episode: Episode) -> View:
    return {
        "run_id": episode.run,
        "advancement": episode.advancement,
        "reason": episode.reason,
        "learned": episode.learned,
        "cost_usd": episode.cost_usd,
    }


def _wake(state: Commitment) -> View | None:
    if not state.wake or state.closed:
        return None
    due = timestamp(state.wake.due) if state.wake.kind in ("until", "cron") else None
    return {"kind": state.wake.kind, "subject": state.wake.subject, "due": due}


def _closure(state: Commitment) -> View:
    closure = state.closure
    if closure is None:
        return {"superseded_by": None, "note": None, "rests_on": ()}
    return {"superseded_by": closure.by, "note": closure.note or None, "rests_on": closure.rests_on}


def _after_closing(ledger: Ledger, state: Commitment, holder: Run | None) -> str | None:
    """The command that stops an episode that is still running, or else lands the work that fulfilled it."""
    for run_id in state.running:
        run = rules.find(ledger.state, Run, run_id)
        if run and run.live:
            return f"git vibe stop {short(run.id)}"
    if state.verdict == "fulfilled" and holder and holder.result == state.commit and not holder.delivered:
        return f"git merge {RESULTS}{holder.id}"
    return None


def _next_step(ledger: Ledger, standing: Standing) -> str:
    """The command to type next for an open commitment."""
    state = standing.commitment
    hold = standing.hold.kind if standing.hold else None
    if urgent := _urgent_step(state, hold):
        return urgent
    if state.commit and not state.outstanding(state.commit):
        return f"{state.command('close')} --verdict fulfilled"
    if state.wake and state.wake.kind == "signal":
        return f"git vibe commitments signal {state.wake.subject} && git vibe commitments tick"
    if state.wake or hold == "expired":
        return "git vibe commitments tick"
    return _step_towards_evidence(state, hold, runs.proven(ledger, state, state.commit))


def _urgent_step(state: Commitment, hold: HoldKind | None) -> str | None:
    """What comes first even if all the evidence is there."""
    if state.closure:  # and contested
        return f"{state.command('close')} --verdict VERDICT"
    if hold == "untrusted":
        return "git vibe trust add --role runner KEY"
    if hold == "unsupported":
        return "upgrade git-vibe"
    if state.running:
        return f"git vibe await {short(state.running[0])}"
    if state.blocked or state.contested or (state.wake and state.wake.kind == "question"):
        return f"{state.command('resume')} --note '…'"
    return None


def _step_towards_evidence(state: Commitment, hold: HoldKind | None, proven: str | None) -> str:
    if state.waits_for_a_person(state.commit, proven):
        return state.remedy(state.commit, proven) or f"{state.command('amend')} -f FILE"
    if hold == "stalled":
        return f"{state.command('resume')} --note 'what to try instead'"
    if hold:
        return f"{state.command('amend')} -f FILE  (with a larger budget)"
    return state.command("work")
