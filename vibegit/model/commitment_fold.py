"""Applies one event to a commitment's state.

The closure invariant: no state is `fulfilled` unless it has a required criterion, every required one passes
at the commit being closed, and the weakest of them reaches the declared strength.
"""

import zlib
from collections.abc import Callable
from typing import Any

from msgspec import json
from msgspec.structs import replace

from vibegit.model import events as ev
from vibegit.model.commitment import Advancement, Commitment, Episode, Evidence
from vibegit.model.entry import Entry
from vibegit.model.errors import Refusal
from vibegit.model.plans import STRENGTHS, Criterion, Spec, Strength, Wake, is_at_least

# Events that show that an operator has looked at the commitment.
_REVIEWS = (ev.Amended, ev.Asserted, ev.Attested, ev.Suspended, ev.Resumed)
_LIMITS = ("budget_usd", "budget_episodes", "stall_limit")
_SETTINGS = [key for key in Spec.__struct_fields__ if key not in ("objective", "criteria", "evidence")]


def apply(state: Commitment, entry: Entry, seen: Commitment) -> Commitment:
    """The state after one more event, whose author had the state `seen`. Raises a Refusal if the rules forbid it."""
    event = entry.event
    match event:
        case ev.Opened():
            raise state.already_open()
        case ev.Amended():
            after = _amended(state, event, seen.spec)
        case ev.Evaluated():
            after = _evaluated(state, event, seen, recorded_in=entry.commit)
        case ev.Asserted() | ev.Attested():
            after = _stated(state, event, recorded_in=entry.commit)
        case ev.Resumed():
            after = _resumed(state, event, seen.wake)
            if entry.format > 1 and after.closure == seen.closure:  # `rules` admits that only for a contested expiry
                after = replace(after, closure=None, expiry=None)
        case _:
            after = _STEPS[type(event)](state, event)
    after = replace(after, active_at=max(state.active_at, entry.at))
    if isinstance(event, _REVIEWS):
        after = replace(after, reviewed_at=entry.at)
    if _has_lost_its_ground(after):
        return replace(after, closure=None, expiry=None)
    return after


def _has_lost_its_ground(state: Commitment) -> bool:
    """Whether the other side of a fork has taken away what a fulfilment or an expiry rests on."""
    if state.expiry:
        return not _may_expire(state, state.expiry)
    closure = state.closure
    return closure is not None and closure.verdict == "fulfilled" and bool(state.outstanding(closure.commit))


def _unblocked(state: Commitment) -> Commitment:
    return replace(state, stalls=0, lessons=0, blocked=False)


# The spec


def _amended(state: Commitment, event: ev.Amended, seen: Spec) -> Commitment:
    """Applies the keys that its author changed, so that both sides of a fork keep their changes.

    Criteria only grow and the evidence only rises. Outside a fork, `rules` refuses a weaker spec outright.
    """
    if event.pinned is not None:
        state = replace(state, pinned=event.pinned)
    if event.spec is None:
        return state
    for criterion in event.spec.criteria:
        state = _with_criterion(state, criterion)
    changes = {key: _merged(key, seen, state.spec, event.spec) for key in _SETTINGS}
    evidence = max(state.spec.evidence, event.spec.evidence, key=STRENGTHS.index)
    return replace(_unblocked(state), spec=replace(state.spec, evidence=evidence, **changes))


def _merged(key: str, seen: Spec, current: Spec, amended: Spec) -> object:
    """One key after an amendment. If two clones changed it, the lower limit holds, or else the later value."""
    was, theirs, ours = (getattr(spec, key) for spec in (seen, current, amended))
    if ours == was:
        return theirs
    if theirs != was and key in _LIMITS and None not in (theirs, ours):
        return min(theirs, ours)
    return ours


def _with_criterion(state: Commitment, new: Criterion) -> Commitment:
    """Adds a criterion. If its id has another meaning too, both stay, under new ids and without their evidence."""
    criteria = state.spec.criteria
    if new in criteria:
        return state
    if new.id not in state.disputed and all(each.id != new.id for each in criteria):
        return replace(state, spec=replace(state.spec, criteria=(*criteria, new)))
    by_id = {}
    for criterion in (*criteria, new):
        if criterion.id == new.id:
            criterion = replace(criterion, id=f"{criterion.id}-{zlib.crc32(json.encode(criterion)):08x}")
        by_id[criterion.id] = criterion
    return replace(
        state,
        spec=replace(state.spec, criteria=tuple(by_id.values())),
        evidence=tuple(each for each in state.evidence if each.criterion != new.id),
        disputed=tuple(sorted({*state.disputed, new.id})),
    )


# Evidence


def _evaluated(state: Commitment, event: ev.Evaluated, seen: Commitment, recorded_in: str) -> Commitment:
    known, current = seen.at(event.commit), state.at(event.commit)
    state = replace(state, commit=event.commit, chosen=event.commit if event.chosen else None)
    for observation in event.observations:
        for name in _criteria_meant(state, observation):
            if not state.criterion(name).checkable:
                raise Refusal("not_checkable", f"the runtime cannot observe '{name}'", state.command("attest"))
            evidence = Evidence(
                criterion=name,
                commit=event.commit,
                outcome=observation.outcome,
                strength="observed" if observation.outcome == "passed" else None,
                detail=observation.detail,
                events=(recorded_in,),
            )
            state = _with_evidence(state, _keeping_unseen_failures(evidence, current.get(name), known.get(name)))
    return state


def _keeping_unseen_failures(new: Evidence, current: Evidence | None, seen: Evidence | None) -> Evidence:
    """The evidence after an observation. Each failure stands until someone who has seen it evaluates again."""
    if current is None or current.outcome != "failed":
        return new
    unseen = tuple(each for each in current.events if seen is None or each not in seen.events)
    if new.outcome == "failed":
        return replace(new, events=(*unseen, *new.events))
    return replace(current, events=unseen) if unseen else new


def _criteria_meant(state: Commitment, observation: ev.Observation) -> list[str]:
    """The ids that an observation counts for. Under a disputed id, a pass counts for none, and the rest for all."""
    if observation.criterion not in state.disputed:
        return [observation.criterion]
    if observation.outcome == "passed":
        return []
    checkable = [each.id for each in state.spec.criteria if each.checkable]
    return [name for name in checkable if name.rpartition("-")[0] == observation.criterion]


def _stated(state: Commitment, event: ev.Asserted | ev.Attested, recorded_in: str) -> Commitment:
    strength = _strength_of(event)
    events = [recorded_in]
    if state.criterion(event.criterion).checkable:
        observed = state.at(event.commit).get(event.criterion)
        if strength != "attested" or not observed or not observed.strength:
            raise Refusal(
                "machine_checkable",
                f"only the runtime can pass '{event.criterion}'; an attestation then raises that pass",
                state.command("evaluate"),
            )
        events += observed.events
    evidence = Evidence(
        criterion=event.criterion,
        commit=event.commit,
        outcome="passed",
        strength=strength,
        detail=event.note,
        events=tuple(events),
    )
    return _with_evidence(state, evidence)


def _strength_of(statement: ev.Asserted | ev.Attested) -> Strength:
    if isinstance(statement, ev.Attested):
        return "attested"
    return "cited" if statement.cited_blob else "asserted"


def _with_evidence(state: Commitment, new: Evidence) -> Commitment:
    """Records evidence. A pass never weakens an earlier pass, and a failure replaces whatever stood."""
    state = replace(state, commit=new.commit)
    old = state.at(new.commit).get(new.criterion)
    if old and old.strength and new.strength and is_at_least(old.strength, new.strength):
        return state
    if new.strength:
        state = replace(state, ever_passed=tuple(sorted({*state.ever_passed, new.criterion})))
    others = [each for each in state.evidence if each is not old]
    return replace(state, evidence=(*others, new))


# Episodes and lifecycles


def _episode_started(state: Commitment, event: ev.EpisodeStarted) -> Commitment:
    episode = Episode(run=event.run, known=state.ever_passed)
    return replace(state, episodes=(*state.episodes, episode), lifecycles_before=len(state.lifecycles))


def episode_ended(state: Commitment, event: ev.EpisodeEnded) -> Commitment:
    """Says what the episode achieved, and counts it towards a stall if that is nothing new."""
    episode = next((each for each in state.episodes if each.run == event.run), None)
    is_lost = event.ending == "execution_lost"
    if episode is None or (episode.advancement and (is_lost or not episode.lost)):
        raise Refusal("no_episode", f"{event.run} is not a running episode of {state.id}", state.command("show"))
    advancement, reason = _advancement(event, _first_passes(state, episode, event.result))
    ended = Episode(
        run=event.run,
        advancement=advancement,
        reason=reason,
        learned=event.learned,
        cost_usd=event.cost_usd,
        result=event.result,
        known=episode.known if is_lost else (),
        lost=is_lost,
    )
    episodes = tuple(ended if each is episode else each for each in state.episodes)
    return replace(_counting(state, advancement), episodes=episodes, chosen=None)


def _first_passes(state: Commitment, episode: Episode, result: str | None) -> list[str]:
    """The checkable criteria that pass on the episode's result, and had never passed before it."""
    passed = [name for name, evidence in state.at(result).items() if evidence.strength]
    return [name for name in passed if name not in episode.known and state.criterion(name).checkable]


def _advancement(event: ev.EpisodeEnded, first_passes: list[str]) -> tuple[Advancement, str]:
    if first_passes:
        return "advanced", f"first pass of {', '.join(first_passes)}"
    if event.ending == "claim_blocked":
        return "blocked", event.learned or "the worker says that it is blocked"
    if event.learned:
        return "learned", event.learned
    return "stalled", f"no criterion passed for the first time ({event.ending})"


def _counting(state: Commitment, advancement: Advancement) -> Commitment:
    match advancement:
        case "advanced":
            return _unblocked(state)
        case "blocked":
            return replace(state, blocked=True)
        case "learned":
            return replace(state, lessons=state.lessons + 1)
        case "stalled":
            return replace(state, stalls=state.stalls + 1)


def _lifecycle_linked(state: Commitment, event: ev.LifecycleLinked) -> Commitment:
    return replace(state, lifecycles=(*state.lifecycles, event.lifecycle))


# Waiting and closing


def _suspended(state: Commitment, event: ev.Suspended) -> Commitment:
    if event.wake.kind == "criterion":
        state.criterion(event.wake.subject)  # refuses one that does not exist
    return replace(state, wake=event.wake)


def _resumed(state: Commitment, event: ev.Resumed, seen: Wake | None) -> Commitment:
    """Ends the suspension that its author saw, and no other."""
    note = event.note
    if seen and seen.kind == "question":
        note = f"{seen.subject} {note}"
    wake = None if state.wake == seen else state.wake
    return replace(_unblocked(state), wake=wake, notes=(*state.notes, note))


def _woken(state: Commitment, event: ev.Woken) -> Commitment:
    if event.wake != state.wake:
        return state
    return replace(state, wake=None)


def _closed(state: Commitment, event: ev.Closed) -> Commitment:
    if event.verdict != "fulfilled":
        return replace(state, closure=event, expiry=None)
    if state.outstanding(event.commit):
        raise _not_fulfilled(state, event.commit)
    return replace(state, closure=event, expiry=None, commit=event.commit)


def _expired(state: Commitment, event: ev.Expired) -> Commitment:
    if state.closure or not _may_expire(state, event):
        raise Refusal("not_due", f"{state.id} is closed, running, or has another deadline", state.command("show"))
    return replace(state, closure=ev.Closed(verdict="expired", note="its deadline passed"), expiry=event)


def _may_expire(state: Commitment, event: ev.Expired) -> bool:
    return state.spec.expires_at == event.deadline and not state.running  # a running episode may yet fulfil it


def _not_fulfilled(state: Commitment, commit: str | None) -> Refusal:
    cause = f"{state.id} takes {state.spec.evidence} evidence, and lacks it at {(commit or 'any commit')[:12]}"
    if state.commit and state.commit != commit and not state.outstanding(state.commit):
        cause += f" (the evidence is for {state.commit[:12]})"
    lines = [f"{cause}:", *state.outstanding(commit)]
    return Refusal("not_fulfilled", "\n".join(lines), _remedy(state, commit))


def _remedy(state: Commitment, commit: str | None) -> str:
    """What would establish the outstanding criteria, the runtime's before a person's."""
    lacking = state.short_of(commit)
    if not lacking:
        return f"add a required criterion with `{state.command('amend')} -f`"
    if any(state.awaits_a_check(criterion, commit) for criterion in lacking):
        return state.command("evaluate")
    return f"if it holds, say so with `{state.command_to_state(lacking[0])}`"


_STEPS: dict[type, Callable[[Commitment, Any], Commitment]] = {
    ev.EpisodeStarted: _episode_started,
    ev.EpisodeEnded: episode_ended,
    ev.LifecycleLinked: _lifecycle_linked,
    ev.Suspended: _suspended,
    ev.Woken: _woken,
    ev.Closed: _closed,
    ev.Expired: _expired,
}
