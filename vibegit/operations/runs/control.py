"""Waiting for runs, stopping them, and settling those whose supervisor died."""

import time

from vibegit.locks import is_held, locked
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended, Proved, Reviewed
from vibegit.model.run import Run
from vibegit.operations.runs import run_files as runs
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.watch import Watch, status
from vibegit.operations.workspace import Workspace

_POLL_SECONDS = 0.1


def wait(space: Workspace, run_id: str) -> Run:
    """Until it has settled or is lost, and its supervisor here has done its last duties."""
    local = RunFiles(space.repository, run_id)
    lock, job = local.lock, local.job()
    watch = Watch(run_id, job.agent, local.transcript) if job else None
    while True:
        space.ledger.refresh()
        run = runs.find(space.ledger, run_id)
        if not run.live and not is_held(lock):
            return run
        doing = "proving" if run.end else (watch and watch.look()) or "running"
        space.console.progress(status(run.id, max(time.time() - run.origin.at, 0), doing))
        time.sleep(_POLL_SECONDS if lock.exists() else 1)


def stop(space: Workspace, run: Run) -> Run:
    """`run` is as the ledger has it. One that has settled stays as it is."""
    space.require_operator()
    local = RunFiles(space.repository, run.id)
    if run.live and is_held(local.lock):
        local.stop.touch()
        wait(space, run.id)
    run = recovered(space, run.id)
    if run.live:
        raise Refusal("not_here", f"{run.id} was launched from another clone", "stop it there, then `git vibe sync`")
    return run


def recovered(space: Workspace, fragment: str) -> Run:
    """The run as the ledger has it, once any end that its dead supervisor owed is recorded, with its work."""
    run = space.ledger.get(Run, fragment)
    if not runs.is_orphan(space.ledger, run):
        return space.ledger.get(Run, run.id)
    from vibegit.jobs import process, process_tree, workers
    from vibegit.operations.runs import supervisor
    from vibegit.operations.runs.worktree import Worktree

    writer, local = space.writer, RunFiles(space.repository, run.id)
    with locked(space.repository.local / "recovery.lock"):
        space.ledger.refresh()
        run, job = space.ledger.get(Run, run.id), local.job()
        if run.live:
            pid, born, _ = workers.read_identity(local.worker_file) or (0, 0, "")
            process_tree.Identity(pid, born, run.id).end(process.GRACE_SECONDS)
        if run.live and run.end:
            writer.record(run.id, Proved(run.result, run.terms, run.orphaned().proof))
        elif run.live:
            ended = Ended("lost")
            if job:
                ended = Watch(run.launch.agent, job.agent, local.transcript).account(ended, space.secrets)
            supervisor.conclude(space, run, ended, Worktree(space, run, local, job) if job else None)
    return space.ledger.get(Run, run.id)


def review(space: Workspace, fragment: str, note: str) -> Run:
    space.require_operator()
    run = recovered(space, fragment)
    space.writer.record(run.id, Reviewed(note))
    return space.ledger.get(Run, run.id)
