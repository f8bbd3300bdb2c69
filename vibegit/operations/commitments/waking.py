"""Suspends commitments, and wakes or expires those that are due."""

import re
import time
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

lazy from cronsim import CronSim, CronSimError

from vibegit.config import dates
from vibegit.ledger import originals
from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.ledger.writer import Draft
from vibegit.model import events as ev
from vibegit.model import rules, schedule
from vibegit.model.commitment import Commitment, Signal
from vibegit.model.errors import Refusal
from vibegit.model.names import WORD
from vibegit.model.plans import Wake
from vibegit.model.text import timestamp
from vibegit.operations.authorization import is_authorized
from vibegit.operations.commitments import record
from vibegit.operations.workspace import Workspace
lazy from vibegit.operations.commitments import episodes

_SCHEDULES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Ticked(NamedTuple):
    """The commitments that a tick changed."""

    woken: list[str]
    expired: list[str]


def suspend(space: Workspace, state: Commitment, wake: Wake) -> Commitment:
    """Holds a commitment until a condition is met. `wake.subject` is as the operator typed it."""
    kind = wake.kind
    subject = wake.subject.strip()
    due = 0
    if not subject:
        raise Refusal("bad_condition", f"--{kind} is empty", "say what it waits for")
    match kind:
        case "until":
            due = dates.read(subject, time.time(), future=True)
            subject = timestamp(due)
        case "cron":
            due = _next_occurrence(subject)
        case "after":
            subject = space.ledger.get(Commitment, subject).id
        case "signal":
            due = _times_sent(space.ledger, subject)
        case "question":
            subject = space.secrets.mask(subject)
            originals.keep(space.repository, state.id, subject, wake.subject.strip())
    return record.record(space, state, ev.Suspended(Wake(kind=kind, subject=subject, due=due)))


def _next_occurrence(expression: str) -> int:
    try:
        return int(next(CronSim(_SCHEDULES.get(expression.lower(), expression), datetime.now())).timestamp())
    except (CronSimError, StopIteration) as error:
        cause = str(error) or "it never comes round"
        raise Refusal(
            "bad_condition", f"'{expression}' is not a cron schedule: {cause}", "write it like '0 9 * * mon'"
        ) from None


def _stream(signal: str) -> str:
    if not re.fullmatch(WORD, signal):
        raise Refusal("bad_signal", f"'{signal}' is not a signal's name", "use letters, digits, '.', '_' and '-'")
    return f"signal-{signal.lower()}"


def _times_sent(ledger: Ledger, signal: str) -> int:
    state = rules.find(ledger.state, Signal, _stream(signal))
    return state.sent if state else 0


def send(space: Workspace, signal: str) -> None:
    space.writer.record(_stream(signal), ev.Signalled())


def tick(space: Workspace) -> Ticked:
    """Wakes and expires what is due. Each change is decided again under the ledger's lock, so ticks may overlap."""
    space.require_operator()
    ticked = Ticked(woken=[], expired=[])
    episodes.conclude_abandoned(space)
    now = time.time()
    states: list[Commitment] = space.ledger.select(Selection("commitment", "open"))
    states.sort(key=lambda state: not schedule.expired(state, now))  # an expiry may wake another
    for state in states:
        due = state.wake or schedule.expired(state, now)
        if due and not state.contested and not state.unsupported and is_authorized(space, state):
            try:
                _advance(space, state, ticked)
            except Refusal as refusal:  # one commitment's trouble holds up no other
                space.console.warn(f"{state.id}: {refusal.message}")
    return ticked


def _advance(space: Workspace, state: Commitment, ticked: Ticked) -> None:
    if not schedule.expired(state, time.time()):
        if _record_unless_changed(space, state, _waking_events(space, state)):
            ticked.woken.append(state.id)
    elif not state.running:  # a running episode may yet fulfil it
        expiry = ev.Expired(deadline=state.spec.expires_at or 0)
        if _record_unless_changed(space, state, [expiry]):
            ticked.expired.append(state.id)


def _record_unless_changed(space: Workspace, state: Commitment, events: list[ev.Event]) -> bool:
    """Records the events if the commitment is still in this state. Returns whether any were recorded."""
    drafts = [Draft(state.id, event) for event in events]

    def decide() -> Iterable[Draft]:
        if space.ledger.state(state.id) != state:
            drafts.clear()
        return drafts

    if drafts:
        space.writer.append(decide)
    return bool(drafts)


def _waking_events(space: Workspace, state: Commitment) -> list[ev.Event]:
    """The events that end the suspension, or none if its condition is not met."""
    wake = state.wake
    if wake is None:
        return []
    woken = ev.Woken(detail=schedule.awaited(wake), wake=wake)
    if wake.kind == "criterion" and state.criterion(wake.subject).checkable:
        return _on_criterion(space, state, wake.subject, woken)
    return [woken] if _is_met(space.ledger, state, wake) else []


def _is_met(ledger: Ledger, state: Commitment, wake: Wake) -> bool:
    """Decides a condition that takes no more than the clock and the ledger."""
    match wake.kind:
        case "until" | "cron":
            return time.time() >= wake.due
        case "signal":
            return _times_sent(ledger, wake.subject) > wake.due
        case "after":
            other = rules.find(ledger.state, Commitment, wake.subject)
            return other is not None and other.closed
        case "criterion":
            return wake.subject in state.at(state.commit)
        case "question":
            return False


def _on_criterion(space: Workspace, state: Commitment, name: str, woken: ev.Woken) -> list[ev.Event]:
    """Checks a criterion, and returns the events to record if it passes.

    A check that still fails is not recorded, so that a tick a minute does not grow the ledger.
    No episode moves the latest result while it is suspended, so a pass at HEAD wakes it too.
    """
    work = record.latest_work(space, state)
    head = space.repository.commit("HEAD")
    commits = [work] if work == head else [work, head]
    for commit in filter(space.objects.has, commits):
        evaluated = record.observe(space, state, commit, [name])
        if evaluated.observations[0].outcome == "passed":
            return [evaluated, woken] if commit == work else [woken]
    return []
