"""Waiting for runs, stopping them, and settling those whose supervisor died."""

import time

from vibegit.locks import is_held, locked
from vibegit.model.errors import Refusal
from vibegit.model.events import Discarded, Ended, Proved, Reviewed
from vibegit.model.run import Run
from vibegit.operations.runs import run_files
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace
lazy from vibegit.jobs import process, process_tree, workers
lazy from vibegit.ledger.writer import Draft
lazy from vibegit.operations.runs import supervisor
lazy from vibegit.operations.runs.watch import Watch, status
lazy from vibegit.operations.runs.worktree import Worktree

_POLL_SECONDS = 0.1


def wait(space: Workspace, run_id: str) -> Run:
    """Waits until the run has settled or is lost, and its supervisor here has done its last duties."""
    files = RunFiles(space.repository, run_id)
    setup = files.worker_setup()
    watch = Watch(run_id, setup.agent, files.transcript) if setup else None
    while True:
        space.ledger.refresh()
        run = run_files.find(space.ledger, run_id)
        if not run.live and not is_held(files.lock):
            return run
        space.console.progress(status(run.id, max(time.time() - run.origin.at, 0), doing(run, watch)))
        time.sleep(_POLL_SECONDS if files.lock.exists() else 1)


def doing(run: Run, watch: Watch | None) -> str:
    """What a live run is busy with."""
    if run.end:
        return "proving"
    return (watch and watch.look()) or "running"


def stop(space: Workspace, run: Run) -> Run:
    """Stops a live run, and returns it once it has settled. `run` is as the ledger has it."""
    space.require_operator()
    files = RunFiles(space.repository, run.id)
    if run.live and is_held(files.lock):
        files.ask_to_stop()
        wait(space, run.id)
    run = recovered(space, run.id)
    if run.live:
        raise Refusal("not_here", f"{run.id} was launched from another clone", "stop it there, then `git vibe sync`")
    return run


def recovered(space: Workspace, fragment: str) -> Run:
    """The run as the ledger has it, once any end that its dead supervisor owed is recorded, with its work."""
    run = space.ledger.get(Run, fragment)
    if not run_files.is_orphan(space.ledger, run):
        return space.ledger.get(Run, run.id)
    writer = space.writer  # which refuses anyone who may not write, before anything is stopped
    with locked(space.repository.local / "recovery.lock"):
        space.ledger.refresh()
        run = space.ledger.get(Run, run.id)
        if run.live:
            _end_processes(space, run)
            if run.end:
                writer.record(run.id, Proved(result=run.result, terms=run.terms, proof=run.orphaned().proof))
            else:
                _record_as_lost(space, run)
    return space.ledger.get(Run, run.id)


def _end_processes(space: Workspace, run: Run) -> None:
    """Ends the run's worker, and all else that carries the run's mark."""
    pid, born, _ = workers.read_identity(RunFiles(space.repository, run.id).worker_file) or (0, 0, "")
    process_tree.Identity(pid, born, run.id).end(process.GRACE_SECONDS)


def _record_as_lost(space: Workspace, run: Run) -> None:
    """Records the end of a run whose supervisor died, with the worker's work if it was launched here."""
    files = RunFiles(space.repository, run.id)
    setup = files.worker_setup()
    if setup is None:
        supervisor.conclude(space, run, Ended("lost"), worktree=None)
        return
    ended = Watch(run.launch.agent, setup.agent, files.transcript).account(Ended("lost"), space.secrets)
    supervisor.conclude(space, run, ended, Worktree(space, run, setup))


def review(space: Workspace, runs: list[Run], note: str) -> list[Run]:
    """Marks all of the runs as looked at, or none."""
    return _mark(space, runs, Reviewed(note))


def discard(space: Workspace, runs: list[Run], reason: str) -> list[Run]:
    """Marks all of the runs as unwanted, or none. Their work stays."""
    for run in runs:
        if run.delivery == "sealed":
            raise Refusal("already_sealed", f"{run.id} is sealed", "revert it, and `git vibe deliver` records that")
    return _mark(space, runs, Discarded(reason))


def _mark(space: Workspace, runs: list[Run], event: Reviewed | Discarded) -> list[Run]:
    space.writer.append(lambda: [Draft(run.id, event) for run in runs])
    return [space.ledger.get(Run, run.id) for run in runs]
