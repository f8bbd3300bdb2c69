"""Describes a commitment for output: its evidence, the scheduler's reasons, and the next step."""

import time
from collections.abc import Iterator

from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.model import commitment_fold, rules, schedule
from vibegit.model.commitment import Commitment, Episode
from vibegit.model.names import RESULTS
from vibegit.model.schedule import Hold, Standing
from vibegit.model.text import headline, timestamp
from vibegit.operations.commitments import runs
from vibegit.operations.commitments.brief import wording
from vibegit.operations.commitments.next_step import next_step
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace


def standing_of(space: Workspace, state: Commitment, now: float | None = None) -> Standing:
    """The commitment's score and hold. An episode whose supervisor was killed reads as ended, though unrecorded."""
    ledger = space.ledger
    if not state.closure:
        for run in runs.abandoned(ledger, state):
            state = commitment_fold.episode_ended(state, rules.episode_end(run))
    me = space.runner.id if state.untrusted else None  # loading the key would slow every other query
    found = schedule.standing(state, now or time.time(), me)._replace(agent=runs.agent_for(space, state))
    if found.hold or not state.episodes:
        return found
    if reason := state.waits_for_a_person(state.commit, runs.proven(ledger, state, state.commit)):
        return found._replace(hold=Hold("person", reason))
    return found


def ranked(space: Workspace, *, closed_too: bool = False) -> list[Standing]:
    now = time.time()
    states = space.ledger.select(Selection("commitment", status=None if closed_too else "open"))
    return schedule.rank(standing_of(space, state, now) for state in states)


def best(space: Workspace) -> Standing | None:
    """The first of `ranked` that can run. It looks no further than that one for holds and agents."""
    now = time.time()
    for state in schedule.by_score(space.ledger.select(Selection("commitment", "open")), now):
        standing = standing_of(space, state, now)
        if not standing.hold:
            return standing
    return None


def of(ledger: Ledger, standing: Standing) -> View:
    state = standing.commitment
    spec = state.spec
    commit = state.commit
    if state.closure and state.closure.commit:
        commit = state.closure.commit
    holder = runs.holder(ledger, state)
    step = next_step(ledger, standing)
    return {
        "id": state.id,
        "title": headline(spec.objective),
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
        "attention": _attention(ledger, standing),
        "next": step.command,
        "why": step.why,
    }


def _attention(ledger: Ledger, standing: Standing) -> str | None:
    """Whether work on it is `running`, or it `needs_you`. One that can run, or waits for a tick, has neither."""
    state = standing.commitment
    if state.closed:
        return None
    has_live_stage = any(baton.live for baton in rules.batons_of(state, ledger.state, state.lifecycles_before))
    if (state.running or has_live_stage) and not state.doubt:
        return "running"
    if state.has_its_evidence or state.blocked or (state.wake and state.wake.kind == "question"):
        return "needs_you"
    if standing.held_as in ("suspended", "expired"):
        return None
    if not standing.hold and not runs.awaiting_acceptance(ledger, state):
        return None
    return "needs_you"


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
