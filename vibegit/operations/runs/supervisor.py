"""Sees one launched run through: checkout, worker, snapshot, proof."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from vibegit.files import digest
from vibegit.jobs import process_tree
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended
from vibegit.model.names import RESULTS, short
from vibegit.model.run import Run
from vibegit.operations import fingerprints
from vibegit.operations.runs import prove, result
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.worker import Worker
from vibegit.operations.runs.worktree import Worktree
from vibegit.operations.workspace import Workspace


def supervise(space: Workspace, run_id: str) -> Run:
    """Runs the worker, records its end, and proves its result. The caller holds the run's lock."""
    run = space.ledger.get(Run, run_id)
    setup = RunFiles(space.repository, run_id).worker_setup()
    if setup is None or run.end:
        raise Refusal(
            "not_launched", f"{run_id} is not waiting for a supervisor here", "start runs with `git vibe run`"
        )
    space.console.note(f"launched {run_id}; watch it with `git vibe logs {short(run_id)} --follow`")
    worktree = Worktree(space, run, setup)
    with _marking(run_id):
        ended = Worker(space, worktree, setup.agent).run()
        if not space.repository.checkout.exists():  # a detached run can outlive the worktree that launched it
            os.chdir(space.repository.common)
        run = conclude(space, run, ended, worktree)
        if run.live:
            run = prove.first(space, run, setup.permissions)
    return run


def conclude(space: Workspace, run: Run, ended: Ended, worktree: Worktree | None) -> Run:
    """Records the end, with what the worker left. Its checkout goes only once that is safe in the repository."""
    files = RunFiles(space.repository, run.id)
    has_started = ended.execution != "launch_failed"
    collected = result.Collected(ended, report=None, reasons_to_keep=[])
    with _deferring_interrupts():
        if worktree and has_started:
            space.console.progress(f"{run.id}: taking a snapshot")
            collected = result.collect(space, worktree, ended)
        attachments = {"report.md": collected.report} if collected.report else {}
        ended = replace(collected.ended, transcript=digest(files.transcript))
        space.writer.record(run.id, measured(space, run.launch.base, ended), attachments)
    files.worker_file.unlink(missing_ok=True)
    if worktree and not has_started:
        space.objects.set_ref(RESULTS + run.id, None)
    if worktree:
        worktree.release(collected.reasons_to_keep)
    return space.ledger.get(Run, run.id)


def measured(space: Workspace, base: str, ended: Ended) -> Ended:
    """The ending, with the size and the fingerprints of its result. It is recorded even where git cannot give those."""
    git = space.repository.git
    with suppress(Refusal):
        if ended.result:
            size = fingerprints.size(git, base, ended.result)
            return replace(ended, size=size, fingerprints=fingerprints.of(git, base, ended.result))
    return ended


@contextmanager
def _marking(run_id: str) -> Iterator[None]:
    """Marks all that this process starts with the run's id, so that it can be found if this process is killed."""
    ((name, marks),) = process_tree.marked(run_id).items()
    os.environ[name] = marks
    try:
        yield
    finally:
        os.environ[name] = marks.removesuffix(run_id).strip()


@contextmanager
def _deferring_interrupts() -> Iterator[None]:
    """Holds Ctrl-C back. A terminal sends it to git too, which inherits this mask, and so finishes the snapshot."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
