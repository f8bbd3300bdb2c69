"""Episodes: ordinary runs that work on a commitment, each starting from the last one's result."""

import time
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from vibegit.jobs import process
from vibegit.ledger.index import Selection
from vibegit.ledger.writer import Draft
from vibegit.model import rules, schedule
from vibegit.model.commitment import Commitment
from vibegit.model.errors import Refusal
from vibegit.model.events import EpisodeStarted, Event
from vibegit.model.run import Run
from vibegit.operations.authorization import is_authorized, require_authorized
from vibegit.operations.commitments import brief, record
from vibegit.operations.commitments.runs import abandoned
from vibegit.operations.runs import control, launch
from vibegit.operations.workspace import Workspace


def require_runnable(space: Workspace, state: Commitment) -> None:
    if reason := schedule.withheld(state, time.time(), space.runner.id):
        raise Refusal("withheld", f"{state.id} is withheld: {reason}", state.command("show"))


def evaluated_at(space: Workspace, state: Commitment, commit: str, *, retry: bool = False) -> Commitment:
    """An episode advances only by a pass that is new, so what passes before it must be on record.

    `retry` also checks again what did not pass, since the cause may have been outside the commit.
    """
    found = state.at(commit)
    due = [
        each.id
        for each in state.spec.criteria
        if each.checkable and (each.id not in found or (retry and (each.fluid or not found[each.id].strength)))
    ]
    return record.refreshed(space, state, commit, due)


def start(space: Workspace, state: Commitment, order: launch.LaunchRequest, *, detach: bool = False) -> Run:
    """`order` is for a plain run. It starts from its base only if the commitment has no work yet."""
    require_authorized(space, state)
    state = _concluded(space, state)
    require_runnable(space, state)
    base, begin = record.base_and_start(space, state, order.event.base)
    state = evaluated_at(space, state, begin)
    event = replace(
        order.event, base=base, start=begin if begin != base else None,
        parent=state.episodes[-1].run if state.episodes else None, commitment=state.id,
    )  # fmt: skip

    def claim(run_id: str) -> Iterable[Draft]:
        now = space.ledger.get(Commitment, state.id)
        require_runnable(space, now)
        if now.episodes != state.episodes:
            raise Refusal("withheld", f"another episode of {state.id} has just ended", "try again")
        return [Draft(state.id, EpisodeStarted(run_id))]

    context = brief.for_an_episode(state, begin)
    order = order._replace(event=event, prompt=order.prompt or state.spec.objective, context=context)
    return launch.start(space, order, detach=detach, first=claim, then=lambda run: conclude(space, run))


def conclude(space: Workspace, run: Run) -> None:
    """Evaluates the criteria at the run's result and ends the episode. After Ctrl-C it only ends it."""
    state = rules.find(space.ledger.state, Commitment, run.launch.commitment or "")
    if state is None or state.closure or run.id not in state.running:
        return
    evaluated: list[Event] = []
    if run.result and run.execution != "interrupted" and not process.interrupted.is_set():
        try:
            with suppress(KeyboardInterrupt):
                evaluated.append(record.observe(space, state, run.result))
        except Refusal as refusal:
            space.console.warn(f"the criteria were not evaluated after {run.id}: {refusal.message}")

    def decide() -> Iterable[Draft]:
        now = space.ledger.get(Commitment, state.id)
        end = rules.episode_end(space.ledger.get(Run, run.id))
        return [Draft(state.id, event) for event in [*evaluated, end] if not now.closure and run.id in now.running]

    space.writer.append(decide)


def conclude_abandoned(space: Workspace) -> None:
    """Ends the episodes whose supervisor was killed, with the work that they left."""
    for state in space.ledger.select(Selection("commitment", "open")):
        if state.running and is_authorized(space, state):
            _concluded(space, state)


def _concluded(space: Workspace, state: Commitment) -> Commitment:
    for run in abandoned(space.ledger, state):
        conclude(space, control.recovered(space, run.id))
    return space.ledger.get(Commitment, state.id)
