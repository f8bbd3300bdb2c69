"""Runs episodes until a commitment is fulfilled or withheld."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from vibegit.jobs import process
from vibegit.ledger.reader import Ledger
from vibegit.locks import locked
from vibegit.model import schedule
from vibegit.model.commitment import Commitment
from vibegit.model.errors import Refusal
from vibegit.model.events import Launched
from vibegit.model.names import short
from vibegit.model.run import Run
from vibegit.model.text import one_line
from vibegit.operations.authorization import require_authorized
from vibegit.operations.commitments import episodes, record, runs, view, waking
from vibegit.operations.proving.options import Options
from vibegit.operations.runs import agents, launch
from vibegit.operations.workspace import Workspace

_OVERTAKEN = ("withheld", "closed", "not_fulfilled")  # the ledger moved after it was read, so read it again


class Worked(NamedTuple):
    """A commitment as `work` left it."""

    commitment: Commitment
    stopped: str | None = None  # why, where the ledger's own holds do not say


def one(space: Workspace, name: str, agent: str | None, timeout: float) -> Worked:
    """Works on one commitment."""
    waking.tick(space)
    state = space.ledger.get(Commitment, name)
    if not state.closed:
        require_authorized(space, state)
    if worked := _take(space, name, agent, timeout):
        return worked
    return Worked(space.ledger.get(Commitment, name), stopped="running: another `work` process has it")


def every(space: Workspace, agent: str | None, timeout: float) -> list[Worked]:
    """Takes the best commitment that can run, again and again, until none can."""
    space.ledger.require()
    if agent:
        agents.choose(space.config, agent)  # refuses an unknown one
    done: list[Worked] = []
    tried: set[str] = set()
    while not process.interrupted.is_set():
        waking.tick(space)
        state = next((each for each in _candidates(space) if each.id not in tried), None)
        if state is None:
            break
        tried.add(state.id)
        if worked := _take_in_turn(space, state, agent, timeout):
            done.append(worked)
    return done


def _take_in_turn(space: Workspace, state: Commitment, agent: str | None, timeout: float) -> Worked | None:
    """Works on a commitment that nobody named. Returns None if it is another's to work on."""
    if not agent and state.spec.owner and not runs.owning_agent(space.config, state):
        space.console.note(f"{state.id} is left to its owner, {one_line(state.spec.owner)}")
        return None
    try:
        require_authorized(space, state)
        return _take(space, state.id, agent, timeout, unless_closed=True)
    except Refusal as refusal:  # one commitment's trouble holds up no other
        return Worked(space.ledger.get(Commitment, state.id), stopped=f"refused: {refusal.message}; {refusal.hint}")


def _candidates(space: Workspace) -> Iterator[Commitment]:
    """In rank order: what can run, and what has all its evidence and is held only by its budget or a stall."""
    space.ledger.refresh()
    for standing in view.ranked(space):
        state = standing.commitment
        if not schedule.hold(state, time.time(), space.runner.id) or _only_needs_closing(state):
            yield state


def _only_needs_closing(state: Commitment) -> bool:
    return state.has_its_evidence and not state.doubt and not _paused(state)


def _paused(state: Commitment) -> bool:
    return bool(state.closure or state.wake or state.running or state.contested)


def _take(
    space: Workspace, name: str, agent: str | None, timeout: float, *, unless_closed: bool = False
) -> Worked | None:
    """Works on a commitment under its lock. Returns None if another process on this clone holds that."""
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
    """Evaluates and runs episodes in turn. Returns why it stopped, unless the commitment's state says so."""
    ledger = space.ledger
    is_first_round = True
    while True:
        process.require_uninterrupted()
        ledger.refresh()
        state = ledger.get(Commitment, name)
        if _paused(state):
            return None
        try:
            state, commit = _evaluated(space, state, is_first_round=is_first_round)
            is_first_round = False
            if not state.outstanding(commit):
                record.close(space, state, "fulfilled", revision=commit)
                return None
            if schedule.hold(state, time.time(), space.runner.id):
                return None
            if waiting := state.waits_for_a_person(commit, runs.proven(ledger, state, commit)):
                return waiting
            run = _run_episode(space, state, agent, timeout)
        except Refusal as refusal:
            if refusal.code not in _OVERTAKEN:
                raise
            continue
        if reason := _reason_to_stop(ledger, name, run):
            return reason


def _reason_to_stop(ledger: Ledger, name: str, run: Run) -> str | None:
    """Why no further episode should follow this one by itself, where the commitment has no hold to say so."""
    if run.execution in ("interrupted", "launch_failed"):
        return f"{run.execution.replace('_', ' ')}: see `git vibe settlements inspect {short(run.id)}`"
    if runs.awaiting_acceptance(ledger, ledger.get(Commitment, name)):
        return f"waiting for a person to judge the tests that {run.id} changed"
    return None


def _evaluated(space: Workspace, state: Commitment, *, is_first_round: bool) -> tuple[Commitment, str]:
    """Evaluates the latest work, or HEAD if a person has done there what that lacks. Returns the commit too."""
    work = record.latest_work(space, state)
    state = episodes.evaluated_at(space, state, work, retry=is_first_round)
    falls_short = any(state.awaits_a_check(criterion, work) for criterion in state.short_of(work))
    if is_first_round and falls_short and (evaluated := record.fixed_at_head(space, state, work)):
        return record.record(space, state, evaluated), evaluated.commit
    return state, work


def _run_episode(space: Workspace, state: Commitment, agent: str | None, timeout: float) -> Run:
    """Runs one episode to its end, and says what it achieved."""
    name, program = agents.choose(space.config, agent or runs.agent_for(space, state))
    terms, target = launch.terms(space, Options()), launch.target(space)
    head = space.repository.commit("HEAD")
    event = Launched(agent=name, skill="implement", base=head, terms=terms, timeout=timeout, target=target)
    run = episodes.start(space, state, launch.LaunchRequest(event=event, agent=program, prompt=""))
    episode = next(each for each in space.ledger.get(Commitment, state.id).episodes if each.run == run.id)
    space.console.note(f"{run.id}: {episode.advancement or 'ended'}: {one_line(episode.reason)}".rstrip(": "))
    return run
