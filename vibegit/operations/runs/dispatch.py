"""Runs queued tasks a few at a time, in a process that no terminal holds. Any number of these can run at once."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from vibegit.files import replace_file
from vibegit.git.repository import Repository
from vibegit.jobs import sandbox
from vibegit.locks import locked
from vibegit.model.names import run_prefix
from vibegit.operations.runs import attempts, launch
from vibegit.operations.runs.launch import LaunchRequest
from vibegit.operations.runs.queue import Queue, Queued
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Console, Workspace
from vibegit.toolchains import registry

_POLL_SECONDS = 0.03


def enqueue(space: Workspace, tasks: list[list[LaunchRequest]], jobs: int) -> list[str]:
    """Queues each task's requests, which are a race if there are several. Returns their runs' ids."""
    sandbox.require(space.repository, recorded=True)
    queue, now = Queue(space.repository), time.time_ns()
    ids: list[str] = []
    for rivals in tasks:
        named = [(space.new_id(run_prefix(request.event.skill)), request) for request in rivals]
        race = named[0][0] if len(named) > 1 else None
        for run_id, request in named:
            task = Queued(
                run_id=run_id,
                position=now + len(ids),
                jobs=jobs,
                event=replace(request.event, race=race),
                agent=request.agent,
                prompt=request.prompt,
                holdout=str(request.holdout.resolve()) if request.holdout else None,
                allowance=request.allowance,
            )
            queue.add(task)
            ids.append(run_id)
    return ids


def in_background(space: Workspace, ids: list[str], descriptors: list[int]) -> None:
    """Starts a dispatcher for these tasks. It and its children hold the descriptors for as long as they live."""
    launch.in_background(space, ["dispatch", *ids], Queue(space.repository).log, descriptors)


def dispatch(repository: Repository, ids: list[str], console: Console) -> None:
    """Forks a supervisor for each task as a slot comes free. A fork spares each the time that imports take."""
    queue, forks = Queue(repository), multiprocessing.get_context("fork")
    registry.runners()
    for task in filter(None, map(queue.get, ids)):
        stop = RunFiles(repository, task.run_id).stop
        with suppress(BlockingIOError), _slot(queue, task.jobs, stop), locked(queue.lock(task.run_id), wait=False):
            forks.Process(target=_run, args=(repository.checkout, task, console)).start()
    for child in multiprocessing.active_children():
        child.join()


@contextmanager
def _slot(queue: Queue, jobs: int, stop: Path) -> Iterator[None]:
    """Waits for one of the repository's slots. A task that has been stopped needs none."""
    with ExitStack() as held:
        while not stop.exists() and not any(_take(held, queue.slot(number)) for number in range(jobs)):
            time.sleep(_POLL_SECONDS)
        yield


def _take(held: ExitStack, lock: Path) -> bool:
    try:
        held.enter_context(locked(lock, wait=False))
    except BlockingIOError:
        return False
    return True


def _run(checkout: Path, task: Queued, console: Console) -> None:
    space = Workspace(checkout, console)
    try:
        launch_once(space, task)
    except Exception as error:
        replace_file(Queue(space.repository).error(task.run_id), str(error).encode(errors="replace"))
        raise


def launch_once(space: Workspace, task: Queued) -> None:
    """Runs a queued task, unless the ledger has it already. The caller holds its lock."""
    space.ledger.refresh()
    if space.ledger.state(task.run_id) is None:
        request = LaunchRequest(
            event=task.event,
            agent=task.agent,
            prompt=task.prompt,
            holdout=Path(task.holdout) if task.holdout else None,
            allowance=task.allowance,
        )
        attempts.start(space, request, run_id=task.run_id)
    Queue(space.repository).remove(task.run_id)
