"""Runs episodes until a commitment is fulfilled or withheld."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from vibegit.jobs import process
from vibegit.locks import locked
from vibegit.model import schedule
from vibegit.model.commitment import Commitment
from vibegit.model.errors import Refusal
from vibegit.model.events import Launched
from vibegit.model.names import short
from vibegit.model.text import one_line
from vibegit.operations.authorization import require_authorized
from vibegit.operations.commitments import episodes, record, runs, view, waking
from vibegit.operations.proving.options import Options
from vibegit.operations.runs import agents, launch
from vibegit.operations.workspace import Workspace

_OVERTAKEN = ("withheld", "closed", "not_fulfilled")  # the ledger moved after it was read, so read it again


class Worked(NamedTuple):
    commitment: Commitment
    stopped: str | None = None  # why, where the ledger's own holds do not say


def one(space: Workspace, name: str, agent: str | None, timeout: float) -> Worked:
    waking.tick(space)
    state = space.ledger.get(Commitment, name)
    if not state.closed:
        require_authorized(space, state)
    return _take(space, name, agent, timeout) or Worked(
        space.ledger.get(Commitment, name), "running: another `work` process has it"
    )


def every(space: Workspace, agent: str | None, timeout: float) -> list[Worked]:
    """Takes the best commitment that can run, again and again, until none can."""
    space.ledger.tip()
    if agent:
        agents.choose(space.config, agent)
    done: list[Worked] = []
    tried: set[str] = set()
    while not process.interrupted.is_set():
        waking.tick(space)
        state = next((each for each in _candidates(space) if each.id not in tried), None)
        if state is None:
            break
        tried.add(state.id)
        if not agent and state.spec.owner and not _owning_agent(space, state):
            space.console.note(f"{state.id} is left to its owner, {one_line(state.spec.owner)}")
            continue
        try:
            require_authorized(space, state)
            worked = _take(space, state.id, agent, timeout, unless_closed=True)
        except Refusal as refusal:  # one commitment's trouble holds up no other
            worked = Worked(space.ledger.get(Commitment, state.id), f"refused: {refusal.message}; {refusal.hint}")
        done += [worked] if worked else []
    return done


def _candidates(space: Workspace) -> Iterator[Commitment]:
    """In rank order: what can run, and what has all its evidence and is held only by its budget or a stall."""
    space.ledger.refresh()
    for each in view.ranked(space):
        state = each.standing.commitment
        held = schedule.withheld(state, time.time(), space.runner.id)
        if not held or not (state.doubt or _paused(state) or state.outstanding(state.commit)):
            yield state


def _paused(state: Commitment) -> bool:
    return bool(state.closure or state.wake or state.running or state.contested)


def _owning_agent(space: Workspace, state: Commitment) -> str | None:
    owner, known = state.spec.owner or "", agents.known(space.config)
    return owner if owner in known else next((name for name in known if name.lower() == owner.lower()), None)


def _take(
    space: Workspace, name: str, agent: str | None, timeout: float, *, unless_closed: bool = False
) -> Worked | None:
    """None if another process on this clone has taken it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(space.repository.local / "commitments" / name, wait=False))
        except BlockingIOError:
            return None
        space.ledger.refresh()
        if unless_closed and space.ledger.get(Commitment, name).closure:
            return None
        try:
            with process.catching_interrupts():
                stopped = _pursue(space, name, agent, timeout)
        except KeyboardInterrupt:
            stopped = "interrupted"
        return Worked(space.ledger.get(Commitment, name), stopped)


def _pursue(space: Workspace, name: str, agent: str | None, timeout: float) -> str | None:
    ledger, first = space.ledger, True
    while True:
        process.require_uninterrupted()
        ledger.refresh()
        state = ledger.get(Commitment, name)
        if _paused(state):
            return None
        commit = record.latest_work(space, state)
        try:
            state, first = episodes.evaluated_at(space, state, commit, retry=first), False
            if not state.outstanding(commit):
                record.close(space, state, "fulfilled", revision=commit)
                return None
            if schedule.withheld(state, time.time(), space.runner.id):
                return None
            if waiting := state.waits_for_a_person(commit, runs.proven(ledger, state, commit)):
                return waiting
            chosen, program = agents.choose(space.config, agent or _owning_agent(space, state))
            terms, target = launch.contract(space, Options())
            order = launch.LaunchRequest(Launched(chosen, "implement", commit, terms, timeout, target), program, "")
            run = episodes.start(space, state, order)
        except Refusal as refusal:
            if refusal.code not in _OVERTAKEN:
                raise
            continue
        last = next(each for each in ledger.get(Commitment, name).episodes if each.run == run.id)
        space.console.note(f"{run.id}: {last.advancement or 'ended'}: {one_line(last.reason)}".rstrip(": "))
        if run.execution in ("interrupted", "launch_failed"):
            return f"{run.execution.replace('_', ' ')}: see `git vibe settlements inspect {short(run.id)}`"
