"""Starts and ends episodes: ordinary runs that work on a commitment, each from the last one's result."""

import time
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from vibegit.jobs import process
from vibegit.ledger import originals
from vibegit.ledger.index import Selection
from vibegit.ledger.writer import Draft
from vibegit.model import rules, schedule
from vibegit.model.baton import is_clean
from vibegit.model.commitment import Commitment
from vibegit.model.errors import Refusal
from vibegit.model.events import EpisodeStarted, Event
from vibegit.model.run import Run
from vibegit.operations.authorization import is_authorized, require_authorized
from vibegit.operations.commitments import brief, record
from vibegit.operations.commitments.runs import abandoned
from vibegit.operations.runs import control, feedback, launch
from vibegit.operations.workspace import Workspace


def require_runnable(space: Workspace, state: Commitment) -> None:
    if hold := schedule.hold(state, time.time(), space.runner.id):
        raise Refusal("withheld", f"{state.id} is withheld: {hold.reason}", state.command("show"))


def evaluated_at(space: Workspace, state: Commitment, commit: str, *, retry: bool = False) -> Commitment:
    """Makes sure that each checkable criterion has been evaluated at the commit.

    An episode advances only by a pass that is new, so what passes before it must be on record.
    `retry` also checks again what did not pass, since the cause may have been outside the commit.
    """
    found = state.at(commit)
    due = []
    for criterion in state.spec.criteria:
        evidence = found.get(criterion.id)
        is_lasting_pass = evidence is not None and evidence.strength is not None and not criterion.fluid
        is_due = evidence is None or (retry and not is_lasting_pass)
        if criterion.checkable and is_due:
            due.append(criterion.id)
    return record.refreshed(space, state, commit, due)


def start(space: Workspace, state: Commitment, request: launch.LaunchRequest, *, detach: bool = False) -> Run:
    """Launches a request for a plain run as an episode. It keeps its base only if the commitment has no work yet."""
    require_authorized(space, state)
    state = _concluded(space, state)
    require_runnable(space, state)
    point = record.starting_at(space, state, request.event.start or request.event.base, request.event.target)
    begin = point.start or point.base
    state = evaluated_at(space, state, begin)
    previous = rules.find(space.ledger.state, Run, state.episodes[-1].run) if state.episodes else None
    parent = point.previous or previous
    event = replace(
        request.event,
        base=point.base,
        start=begin if begin != point.base else None,
        parent=parent.id if parent else None,
        commitment=state.id,
    )

    def start_episode(run_id: str) -> Iterable[Draft]:
        latest = space.ledger.get(Commitment, state.id)
        require_runnable(space, latest)
        if latest.episodes != state.episodes:
            raise Refusal("withheld", f"another episode of {state.id} has just ended", "try again")
        return [Draft(state.id, EpisodeStarted(run_id))]

    told = originals.restored(space.repository, state)
    findings = ""
    if previous and previous.result == begin and not is_clean(previous):
        findings = feedback.findings(space.repository, previous)
    context = brief.for_an_episode(told, begin, findings)
    request = request._replace(event=event, context=context)
    if not request.prompt:
        request = request._replace(prompt=state.spec.objective, typed=told.spec.objective)
    return launch.start(space, request, detach=detach, first=start_episode, then=lambda run: conclude(space, run))


def conclude(space: Workspace, run: Run) -> None:
    """Evaluates the criteria at the run's result and ends the episode. After Ctrl-C it only ends it."""
    state = rules.find(space.ledger.state, Commitment, run.launch.commitment or "")
    if state is None or state.closure or not state.awaits_end_of(run):
        return
    evaluated: list[Event] = []
    if run.result and run.execution != "interrupted" and not process.interrupted.is_set():
        try:
            with suppress(KeyboardInterrupt):
                evaluated.append(record.observe(space, state, run.result))
        except Refusal as refusal:
            space.console.warn(f"the criteria were not evaluated after {run.id}: {refusal.message}")

    def decide() -> Iterable[Draft]:
        latest = space.ledger.get(Commitment, state.id)
        if latest.closure or not latest.awaits_end_of(run):
            return []
        end = rules.episode_end(space.ledger.get(Run, run.id))
        return [Draft(state.id, event) for event in [*evaluated, end]]

    space.writer.append(decide)


def conclude_abandoned(space: Workspace) -> None:
    """Ends the episodes whose supervisor was killed, with the work that they left."""
    for state in space.ledger.select(Selection("commitment", "open")):
        if state.running and is_authorized(space, state):
            _concluded(space, state)


def _concluded(space: Workspace, state: Commitment) -> Commitment:
    """The commitment once its abandoned episodes have been ended."""
    for run in abandoned(space.ledger, state):
        conclude(space, control.recovered(space, run.id))
    return space.ledger.get(Commitment, state.id)
