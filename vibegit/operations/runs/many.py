"""Follows several tasks at once until each has settled, and stops them. Whatever was killed is taken up again."""

import os
import select
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from vibegit.ledger.index import Selection
from vibegit.locks import is_held, locked
from vibegit.model import rules
from vibegit.model.errors import Refusal
from vibegit.model.events import Launched
from vibegit.model.run import Run
from vibegit.operations.runs import attempts, control, dispatch
from vibegit.operations.runs.queue import Queue, Queued
from vibegit.operations.runs.run_files import RunFiles, is_orphan
from vibegit.operations.runs.watch import Watch
from vibegit.operations.workspace import Workspace

_POLL_SECONDS = 0.1


class Progress(NamedTuple):
    """How one task stands. `run` is its latest attempt, once it has one."""

    run_id: str
    launch: Launched
    run: Run | None = None
    doing: str = "queued"
    is_done: bool = False


def outstanding(space: Workspace) -> list[str]:
    """The tasks of this clone that are queued, running, or have ended with nobody waiting for them."""
    queue = Queue(space.repository)
    waiting = [task.run_id for task in queue.waiting(space.ledger)]
    unawaited = [run for each in queue.unawaited() if (run := rules.find(space.ledger.state, Run, each))]
    followed = {attempts.latest(space, run).id for run in unawaited}
    live = [run for run in _live_here(space) if run.id not in followed]
    launched = sorted([*unawaited, *live], key=lambda run: run.origin.rank)
    return list(dict.fromkeys([*(run.id for run in launched), *waiting]))


def follow(space: Workspace, ids: list[str]) -> Iterator[list[Progress]]:
    """Yields how the tasks stand, ten times a second, until all are done."""
    space.require_operator()
    follower = _Follower(space, ids)
    while True:
        rows = follower.look()
        yield rows
        if all(row.is_done for row in rows):
            break
        follower.dispatch_if_needed()
        time.sleep(_POLL_SECONDS)
    for run_id in ids:
        follower.queue.awaited(run_id)


def stop_all(space: Workspace) -> list[Run]:
    """Stops this clone's workers. Queued tasks are recorded as stopped, so that `retry` can start them later."""
    space.require_operator()
    waiting = Queue(space.repository).waiting(space.ledger)
    ids = [*(task.run_id for task in waiting), *(run.id for run in _live_here(space))]
    for run_id in ids:
        RunFiles(space.repository, run_id).ask_to_stop()
    for task in waiting:
        _stop_queued(space, task)
    space.ledger.refresh()
    ids += [run.id for run in _live_here(space)]
    return [control.stop(space, space.ledger.get(Run, run_id)) for run_id in dict.fromkeys(ids)]


def queued(space: Workspace, fragment: str) -> Queued | None:
    """The task whose id ends like this, if it has not been launched."""
    found = [task for task in Queue(space.repository).waiting(space.ledger) if task.run_id.endswith(fragment)]
    return found[0] if len(found) == 1 else None


def stop_one(space: Workspace, fragment: str) -> Run:
    """Stops a queued task, or a run and any attempt that has followed it unasked."""
    space.require_operator()
    if task := queued(space, fragment):
        _stop_queued(space, task)
    return control.stop(space, attempts.latest(space, space.ledger.get(Run, fragment)))


def _stop_queued(space: Workspace, task: Queued) -> None:
    RunFiles(space.repository, task.run_id).ask_to_stop()
    with locked(Queue(space.repository).lock(task.run_id)):
        dispatch.launch_once(space, task)


def _live_here(space: Workspace) -> list[Run]:
    live = space.ledger.select(Selection(status="live"))
    return [run for run in live if RunFiles(space.repository, run.id).lock.exists()]


class _Follower:
    def __init__(self, space: Workspace, ids: list[str]) -> None:
        self._space, self._ids = space, ids
        self.queue = Queue(space.repository)
        self._known: dict[str, Progress] = {}
        self._watches: dict[str, Watch] = {}
        self._dispatcher: int | None = None  # a pipe, which ends when the dispatcher and all its children have
        for run_id in ids:
            self.queue.error(run_id).unlink(missing_ok=True)

    def look(self) -> list[Progress]:
        self._space.ledger.refresh()
        self._known = {run_id: self._look_at(run_id) for run_id in self._ids}
        return list(self._known.values())

    def dispatch_if_needed(self) -> None:
        if self._dispatcher is not None:
            if not select.select([self._dispatcher], [], [], 0)[0]:
                return
            os.close(self._dispatcher)
            self._dispatcher = None
        unlaunched = (run_id for run_id, row in self._known.items() if row.run is None)
        waiting = [run_id for run_id in unlaunched if not is_held(self.queue.lock(run_id))]
        for run_id in waiting:
            with suppress(FileNotFoundError):
                cause = f"{run_id} stays queued, as it could not be launched: {self.queue.error(run_id).read_text()}"
                raise Refusal("not_launched", cause, "mend that, then: git vibe await --all")
        if waiting:
            self._dispatcher, theirs = os.pipe()
            dispatch.in_background(self._space, waiting, [theirs])
            os.close(theirs)

    def _look_at(self, run_id: str) -> Progress:
        space, known = self._space, self._known.get(run_id)
        if known and known.is_done:
            return known
        if space.ledger.state(run_id) is None:
            return known or self._look_in_queue(run_id)
        is_supervised = is_held(RunFiles(space.repository, run_id).lock)
        space.ledger.refresh()  # what its supervisor recorded before it let go
        run = attempts.latest(space, space.ledger.get(Run, run_id))
        if is_orphan(space.ledger, run):
            run = control.recovered(space, run.id)
        return Progress(run.id, run.launch, run, self._doing(run), is_done=not run.live and not is_supervised)

    def _look_in_queue(self, run_id: str) -> Progress:
        if task := self.queue.get(run_id):
            return Progress(run_id, task.event)
        self._space.ledger.refresh()  # it has been launched since the ledger was read
        return self._look_at(self._space.ledger.get(Run, run_id).id)

    def _doing(self, run: Run) -> str:
        files = RunFiles(self._space.repository, run.id)
        if not run.end and run.id not in self._watches and (setup := files.worker_setup()):
            self._watches[run.id] = Watch(run.id, setup.agent, files.transcript)
        return control.doing(run, self._watches.get(run.id))
