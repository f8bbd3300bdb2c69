"""Sees one launched run through: checkout, worker, snapshot, proof."""

import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vibegit import files
from vibegit.jobs import process, process_tree
from vibegit.jobs.job import Job, Role, Workplace
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended
from vibegit.model.names import RESULTS, report_file, short
from vibegit.model.run import Run
from vibegit.model.text import one_line
from vibegit.operations.runs import agents, prove
from vibegit.operations.runs.reports import written
from vibegit.operations.runs.run_files import RunFiles, WorkerSetup
from vibegit.operations.runs.watch import Watch, status
from vibegit.operations.runs.worktree import JUNIT, Worktree
from vibegit.operations.workspace import Workspace


def supervise(space: Workspace, run_id: str) -> Run:
    """The caller holds the run's lock."""
    run, local = space.ledger.get(Run, run_id), RunFiles(space.repository, run_id)
    job = local.job()
    if job is None or run.end:
        raise Refusal(
            "not_launched", f"{run_id} is not waiting for a supervisor here", "start runs with `git vibe run`"
        )
    space.console.note(f"launched {run_id}; watch it with `git vibe logs {short(run_id)} --follow`")
    worktree = Worktree(space, run, local, job)
    with _marking(run_id):
        run = conclude(space, run, _Worker(space, run, local, job, worktree).run(), worktree)
        return prove.first(space, run, job.permissions) if run.live else run


def conclude(space: Workspace, run: Run, ended: Ended, worktree: Worktree | None) -> Run:
    """Records the end, with what the worker left. Its checkout goes only once that is safe in the repository."""
    local, started = RunFiles(space.repository, run.id), ended.execution != "launch_failed"
    report = None
    with _deferring_interrupts():
        if worktree and started:
            space.console.progress(f"{run.id}: taking a snapshot")
            ended, report = worktree.collect_result(ended)
        ended = replace(ended, transcript=files.digest(local.transcript))
        space.writer.record(run.id, ended, {"report.md": report} if report else {})
    local.worker_file.unlink(missing_ok=True)
    if worktree and not started:
        space.objects.set_ref(RESULTS + run.id, None)
    if worktree:
        worktree.release()
    return space.ledger.get(Run, run.id)


@contextmanager
def _marking(run_id: str) -> Iterator[None]:
    """Should this process be killed, the run's id finds all that it started: set-up, worker and verifiers."""
    ((name, marks),) = process_tree.marked(run_id).items()
    os.environ[name] = marks
    try:
        yield
    finally:
        os.environ[name] = marks.removesuffix(run_id).strip()


@contextmanager
def _deferring_interrupts() -> Iterator[None]:
    """A terminal sends a second Ctrl-C to git too. git inherits this mask, and so finishes the snapshot."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Worker:
    def __init__(self, space: Workspace, run: Run, local: RunFiles, job: WorkerSetup, worktree: Worktree) -> None:
        self._space, self._run, self._id, self._launch = space, run, run.id, run.launch
        self._local, self._job, self._worktree, self._path = local, job, worktree, worktree.path

    def run(self) -> Ended:
        try:
            self._space.objects.set_ref(RESULTS + self._id, self._worktree.start)  # borrowed, so gc must spare it
            self._space.console.progress(f"{self._id}: checking out")
            self._local.transcript.touch(0o600)
            self._worktree.create()
            warning = self._set_up()
            self._worktree.write_inputs()
        except (Refusal, OSError) as error:
            failed = Ended("launch_failed", detail=one_line(f"the checkout failed: {error}", 1000))
            return Ended("interrupted") if self._stopped() else failed
        return Ended("interrupted") if self._stopped() else self._work(warning)

    def _set_up(self) -> str | None:
        terms = self._launch.terms
        if not terms.setup:
            return None
        end = self._execute(
            "setup", ["sh", "-c", terms.setup], {}, min(terms.timeout, self._launch.timeout), None,
            lambda seconds: self._show(seconds, "setting up"),
        )  # fmt: skip
        self._worktree.discount_changes()
        if self._stopped() or (end.how, end.code) == ("exited", 0):
            return None
        warning = "the set-up failed in the worker's checkout"
        self._space.console.warn(f"{warning}: see `git vibe logs {short(self._id)}`")
        return warning

    def _work(self, warning: str | None) -> Ended:
        launch, agent, transcript = self._launch, self._job.agent, self._local.transcript
        command, env = self._invocation()
        watch = Watch(launch.agent, agent, transcript, transcript.stat().st_size)

        def tick(seconds: float) -> bool:
            doing = watch.look() or f"{launch.agent} is working"
            hangs = watch.hangs(lambda: written(self._run, self._path), overdue=seconds > launch.timeout)
            return self._show(seconds, doing) or hangs

        end = self._execute("worker", command, env, launch.timeout, self._local.brief, tick)
        if end.how == "launch_failed":
            found = shutil.which(self._path / command[0] if "/" in command[0] else command[0])
            missing = f"{agent.command[0]} is not installed" + (f": {agent.install}" if agent.install else "")
            cause = missing if not found and "No such file" in end.cause else end.cause
            return Ended("launch_failed", detail=one_line(cause, 1000))
        if end.how in ("interrupted", "timed_out"):
            ended = Ended(end.how, detail=warning)
        else:
            ended = Ended("exited", end.code, detail=warning)
        return watch.account(ended, self._space.secrets, hung=end.how == "interrupted" and not self._stopped())

    def _invocation(self) -> tuple[list[str], dict[str, str]]:
        launch, agent, terms = self._launch, self._job.agent, self._launch.terms
        own = {
            "VIBE_RUN_ID": self._id, "VIBE_AGENT": launch.agent, "VIBE_SKILL": launch.skill,
            "VIBE_REPORT": str(self._path / report_file(self._id)), "VIBE_BRIEF": str(self._worktree.brief),
            **({"VIBE_STAGE": launch.stage} if launch.stage else {}),
            **({"VIBE_JUNIT": str(self._path / JUNIT)} if "VIBE_JUNIT" in (terms.verify or "") else {}),
        }  # fmt: skip
        (program, *arguments), env = agents.invocation(agent, terms, own["VIBE_BRIEF"], own["VIBE_REPORT"])
        if "/" in program and not (self._path / program).exists():  # such as an `./agent.sh` that git does not track
            program = agents.locate(launch.agent, agent, self._space.repository.checkout).path or program
        return [program, *arguments], env | own

    def _execute(
        self,
        role: Role,
        command: list[str],
        env: dict[str, str],
        timeout: float,
        stdin: Path | None,
        tick: Callable[[float], bool],
    ) -> process.Exit:
        def started(pid: int) -> None:
            files.replace_file(self._local.worker_file, msgspec.json.encode(process_tree.Identity.of(pid)))

        workplace = Workplace(
            repository=self._space.repository,
            checkout=self._path,
            links=self._launch.terms.link,
            permissions=self._job.permissions,
        )
        log = self._local.transcript
        job = Job(role=role, command=command, workplace=workplace, log=log, timeout=timeout, env=env, stdin=stdin)
        return job.run(tick, started)

    def _show(self, seconds: float, doing: str) -> bool:
        """Returns whether to stop."""
        self._space.console.progress(status(self._id, seconds, doing))
        return self._stopped()

    def _stopped(self) -> bool:
        return process.interrupted.is_set() or self._local.stop.exists()
