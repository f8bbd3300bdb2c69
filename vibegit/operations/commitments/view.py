"""The commitment view, with the scheduler's reasons."""

import time
from typing import NamedTuple

from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.model import commitment_fold, rules, schedule
from vibegit.model.commitment import Commitment
from vibegit.model.names import RESULTS, short
from vibegit.model.run import Run
from vibegit.model.schedule import Standing
from vibegit.model.text import timestamp
from vibegit.operations.commitments import runs
from vibegit.operations.commitments.brief import wording
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace


class Placed(NamedTuple):
    """A commitment's standing, and the ledger that can tell the rest of it."""

    standing: Standing
    ledger: Ledger


def _standing(space: Workspace, state: Commitment, now: float) -> Standing:
    """An episode whose supervisor was killed reads as ended at once, before anything has recorded that."""
    ledger = space.ledger
    for run in runs.abandoned(ledger, state) if state.episodes and not state.closure else ():
        state = commitment_fold.episode_ended(state, rules.episode_end(run))
    found = schedule.standing(state, now, space.runner.id if state.untrusted else None)
    if found.withheld or not state.episodes:
        return found
    return found._replace(withheld=state.waits_for_a_person(state.commit, runs.proven(ledger, state, state.commit)))


def placed(space: Workspace, state: Commitment) -> Placed:
    return Placed(_standing(space, state, time.time()), space.ledger)


def ranked(space: Workspace, *, closed_too: bool = False) -> list[Placed]:
    now = time.time()
    states = space.ledger.select(Selection("commitment", None if closed_too else "open"))
    return [Placed(each, space.ledger) for each in schedule.rank(_standing(space, state, now) for state in states)]


def of(place: Placed) -> View:
    each, ledger = place
    state, spec, closure = each.commitment, each.commitment.spec, each.commitment.closure
    commit = (closure.commit if closure else None) or state.commit
    found, holder = state.at(commit), runs.holder(ledger, state)
    phase = "closed" if state.closed else "suspended" if state.wake else "blocked" if state.blocked else "active"
    return {
        "id": state.id,
        "objective": spec.objective,
        "owner": spec.owner,
        "phase": phase,
        "verdict": state.verdict,
        "strength": state.strength(commit),
        "evidence": spec.evidence,
        "stakes": spec.stakes,
        "pinned": state.pinned,
        "score": round(each.score, 3),
        "components": {name: round(value, 3) for name, value in each.components.items()},
        "withheld": each.withheld,
        "commit": commit,
        "criteria": [
            {
                "id": criterion.id,
                "kind": criterion.kind,
                "subject": criterion.subject,
                "wording": wording(criterion),
                "needs": state.needs(criterion),
                "required": criterion.required,
                "result": seen.outcome if (seen := found.get(criterion.id)) else "pending",
                "strength": seen.strength if seen else None,
                "detail": seen.detail if seen else "",
            }
            for criterion in spec.criteria
        ],
        "outstanding": [] if state.closed else state.outstanding(commit),
        "episodes": [
            {
                "run_id": episode.run,
                "advancement": episode.advancement,
                "reason": episode.reason,
                "learned": episode.learned,
                "cost_usd": episode.cost_usd,
            }
            for episode in state.episodes
        ],
        "budget": {"usd": spec.budget_usd, "episodes": spec.budget_episodes},
        "spent_usd": state.spent,
        "expires_at": timestamp(spec.expires_at) if spec.expires_at is not None else None,
        "review_due": bool(each.components["review_due"]),
        "wake": _wake(state),
        "lifecycles": state.lifecycles,
        "ref": RESULTS + holder.id if holder else None,
        "superseded_by": closure.by if closure else None,
        "note": closure.note or None if closure else None,
        "rests_on": closure.rests_on if closure else (),
        "doubt": state.doubt,
        "next": _next_step(place, holder),
    }


def _wake(state: Commitment) -> View | None:
    if not state.wake or state.closed:
        return None
    timed = state.wake.kind in ("until", "cron")
    return {"kind": state.wake.kind, "subject": state.wake.subject, "due": timestamp(state.wake.due) if timed else None}


def _next_step(place: Placed, holder: Run | None) -> str | None:
    each, ledger = place
    state, hold, wake = each.commitment, (each.withheld or "").partition(":")[0], each.commitment.wake
    at_its_work = holder if holder and holder.result == state.commit else None
    if state.closed:
        for run in filter(None, (rules.find(ledger.state, Run, each) for each in state.running)):
            if run.live:
                return f"git vibe stop {short(run.id)}"
        unlanded = state.verdict == "fulfilled" and at_its_work and not at_its_work.delivered
        return f"git merge {RESULTS}{at_its_work.id}" if at_its_work and unlanded else None
    if state.closure:
        return f"{state.command('close')} --verdict VERDICT"
    if hold in ("untrusted", "unsupported"):
        return "git vibe trust add --role runner KEY" if hold == "untrusted" else "upgrade git-vibe"
    if state.running:
        return f"git vibe await {short(state.running[0])}"
    if state.blocked or state.contested or (wake and wake.kind == "question"):
        return f"{state.command('resume')} --note '…'"
    if state.commit and not state.outstanding(state.commit):
        return f"{state.command('close')} --verdict fulfilled"
    if wake or hold.startswith("expired"):
        signal = f"git vibe commitments signal {wake.subject} && " if wake and wake.kind == "signal" else ""
        return f"{signal}git vibe commitments tick"
    proven = runs.proven(ledger, state, state.commit)
    if state.waits_for_a_person(state.commit, proven):
        return state.remedy(state.commit, proven) or f"{state.command('amend')} -f FILE"
    if hold == "stalled":
        return f"{state.command('resume')} --note 'what to try instead'"
    return f"{state.command('amend')} -f FILE  (with a larger budget)" if hold else state.command("work")
