"""Runs the set-up and then the agent in a run's checkout, and says how they ended."""

import shutil
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from vibegit.files import replace_file
from vibegit.jobs import process, process_tree, sandbox
from vibegit.jobs.job import Job
from vibegit.model.config import Agent
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended
from vibegit.model.names import RESULTS, report_file, short
from vibegit.model.text import one_line
from vibegit.operations.runs import agents
from vibegit.operations.runs.reports import written
from vibegit.operations.runs.watch import Watch, status
from vibegit.operations.runs.worktree import JUNIT, Worktree
from vibegit.operations.workspace import Workspace


class Worker:
    def __init__(self, space: Workspace, worktree: Worktree, agent: Agent) -> None:
        self._space, self._worktree, self._agent = space, worktree, agent
        self._run, self._launch, self._files = worktree.run, worktree.run.launch, worktree.files
        self._built_in = agents.built_in(agent)
        self._stands_alone = False  # whether the agent's own sandbox is the only one

    def run(self) -> Ended:
        try:
            self._space.objects.set_ref(RESULTS + self._run.id, self._worktree.start)  # borrowed, so gc must spare it
            self._space.console.progress(f"{self._run.id}: checking out")
            self._files.transcript.touch(0o600)
            self._worktree.create()
            self._stands_alone = self._must_stand_alone()
            self._worktree.supply_dependencies(may_mount=not self._stands_alone)
            warning = self._set_up()
            self._worktree.write_report_template()
        except (Refusal, OSError) as error:
            if self._stopped():
                return Ended("interrupted")
            return Ended("launch_failed", detail=one_line(f"the checkout failed: {error}", 1000))
        if self._stopped():
            return Ended("interrupted")
        try:
            return self._work(warning)
        except (Refusal, OSError) as error:
            return Ended("launch_failed", detail=one_line(str(error), 1000))

    def _must_stand_alone(self) -> bool:
        """Whether the agent has a sandbox that cannot start inside ours. It is never turned off, so ours gives way.

        The user's settings must say so, and also those that the agent will read.
        """
        repository = self._space.repository
        mechanism = sandbox.require(repository, recorded=True)
        checkouts = (repository.git.cwd, self._worktree.path)
        if not self._built_in or not all(agents.has_own_sandbox(self._agent, top) for top in checkouts):
            return False
        return mechanism is None or not sandbox.nests(mechanism, with_proc=self._built_in.sandbox_needs_proc)

    def _set_up(self) -> str | None:
        """Runs the set-up. A failure only gives a warning, since the agent may still be able to work."""
        terms, dependencies = self._launch.terms, self._worktree.dependencies
        if not terms.setup:
            return None
        job = Job(
            role="setup",
            command=["sh", "-c", terms.setup],
            workplace=dependencies.workplace,
            log=self._files.transcript,
            timeout=min(terms.timeout, self._launch.timeout),
            env=dependencies.env("worker"),
        )
        end = self._execute(job, lambda seconds: self._show(seconds, "setting up"))
        self._worktree.discount_changes()
        if self._stopped() or (end.how, end.code) == ("exited", 0):
            return None
        warning = "the set-up failed in the worker's checkout"
        self._space.console.warn(f"{warning}: see `git vibe logs {short(self._run.id)}`")
        return warning

    def _work(self, warning: str | None) -> Ended:
        launch, transcript, dependencies = self._launch, self._files.transcript, self._worktree.dependencies
        command, env = self._invocation()
        watch = Watch(launch.agent, self._agent, transcript, transcript.stat().st_size)

        def should_stop(seconds: float) -> bool:
            doing = watch.look() or f"{launch.agent} is working"
            hangs = watch.hangs(lambda: written(self._run, self._worktree.path), overdue=seconds > launch.timeout)
            return self._show(seconds, doing) or hangs

        job = Job(
            role="worker",
            command=command,
            workplace=dependencies.workplace,
            log=transcript,
            timeout=launch.timeout,
            env=dependencies.env("worker") | env,
            stdin=self._files.brief,
            agent=self._built_in.state if self._built_in else None,
            confined=not self._stands_alone,
        )
        end = self._execute(job, should_stop)
        if end.how == "launch_failed":
            return Ended("launch_failed", detail=one_line(self._why_not_started(command[0], end), 1000))
        ended = Ended("exited", end.code, detail=warning, sandbox=end.sandbox)
        if end.how in ("interrupted", "timed_out"):
            ended = replace(ended, execution=end.how, exit_code=None)
        if self._stands_alone:
            ended = replace(ended, sandbox="agent")
        return watch.account(ended, self._space.secrets, hung=end.how == "interrupted" and not self._stopped())

    def _why_not_started(self, program: str, end: process.Exit) -> str:
        is_there = (self._worktree.path / program).exists() if "/" in program else shutil.which(program)
        if is_there:
            return end.cause
        cause = f"{self._agent.command[0]} is not installed"
        if self._agent.install:
            cause += f": {self._agent.install}"
        return cause

    def _invocation(self) -> tuple[list[str], dict[str, str]]:
        launch, checkout = self._launch, self._worktree.path
        own = {
            "VIBE_RUN_ID": self._run.id,
            "VIBE_AGENT": launch.agent,
            "VIBE_SKILL": launch.skill,
            "VIBE_REPORT": str(checkout / report_file(self._run.id)),
            "VIBE_BRIEF": str(self._worktree.brief),
        }
        if launch.stage:
            own["VIBE_STAGE"] = launch.stage
        if "VIBE_JUNIT" in (launch.terms.verify or ""):
            own["VIBE_JUNIT"] = str(checkout / JUNIT)
        (program, *arguments), env = agents.invocation(self._agent, launch.terms, own["VIBE_BRIEF"], own["VIBE_REPORT"])
        if "/" in program and not Path(checkout, program).exists():  # such as an `./agent.sh` that git does not track
            program = agents.locate(launch.agent, self._agent, self._space.repository.checkout).path or program
        return [program, *arguments], env | own

    def _execute(self, job: Job, should_stop: Callable[[float], bool]) -> process.Exit:
        def record(pid: int) -> None:
            replace_file(self._files.worker_file, msgspec.json.encode(process_tree.Identity.of(pid)))

        return job.run(should_stop, on_start=record)

    def _show(self, seconds: float, doing: str) -> bool:
        """Shows the progress, and returns whether to stop."""
        self._space.console.progress(status(self._run.id, seconds, doing))
        return self._stopped()

    def _stopped(self) -> bool:
        return process.interrupted.is_set() or self._files.stop.exists()
