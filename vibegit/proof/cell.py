"""Runs trials. A cell is one checkout with the result's dependencies, which is made ready for each tree in turn."""

import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from vibegit import files
from vibegit.git import checkout, submodules
from vibegit.git.objects import Item
from vibegit.git.snapshot import is_under
from vibegit.jobs import process, sandbox
from vibegit.jobs.job import FLOOD, Job, Role, Workplace
from vibegit.model.config import Permissions
from vibegit.model.errors import Refusal
from vibegit.model.packages import Package, in_folder
from vibegit.model.proof import Terms
from vibegit.model.text import abbreviate
from vibegit.proof import package_outcomes, packages
from vibegit.proof.checkout import Checkout
from vibegit.proof.scratch import ScratchRepository
from vibegit.proof.trial import Outcome, Trial
from vibegit.toolchains import journal, registry
from vibegit.toolchains.dependencies import Dependencies
from vibegit.toolchains.reporting import Reporting
from vibegit.toolchains.results import BrokenResults, Report, TestId, TestStep
from vibegit.toolchains.scripts import Scripts


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What the trials of one command share."""

    permissions: Permissions
    branches: tuple[str, ...] = ()  # refs that each cell has, at the base
    hidden: tuple[Path, ...] = ()
    logs: Path | None = None
    progress: Callable[[str], None] = field(default=lambda text: None)
    should_stop: Callable[[], bool] = field(default=lambda: False)


class _Unprepared(Exception):
    def __init__(self, step: str, cause: str) -> None:
        self.step, self.cause = step, cause


class Cell:
    """`base` is a commit. `result` is the tree whose dependencies every trial gets."""

    def __init__(
        self,
        scratch: ScratchRepository,
        surroundings: Surroundings,
        terms: Terms,
        base: str,
        result: str,
        role: Role = "verifier",
    ) -> None:
        self._scratch, self._surroundings, self._terms, self._role = scratch, surroundings, terms, role
        self._base, self._result = base, result
        self._logs = surroundings.logs or scratch.folder / "logs"
        self._checkout = Checkout(scratch, base, dict.fromkeys(surroundings.branches, base))
        self._start_afresh()

    def _start_afresh(self) -> None:
        scratch, surroundings, terms = self._scratch, self._surroundings, self._terms
        self._checkout.discard()
        workplace = Workplace(
            repository=scratch.repository,
            checkout=self._checkout.path,
            links=terms.link,
            permissions=surroundings.permissions,
            hidden=surroundings.hidden,
        )
        projects = scratch.project(self._result), scratch.project(scratch.tree(self._base))
        self._dependencies = Dependencies(*projects, workplace, terms.verify or "", terms.setup or "")
        self.workplace = self._dependencies.workplace
        self._reporting = Reporting(self._checkout.path, terms.junit)
        self._set_up_output: list[str] | None = None  # until the set-up has run
        self._build_folders: set[str] = set()
        self._changed_by_setup: frozenset[str] = frozenset()

    @property
    def empty_submodules(self) -> list[str]:
        return self._checkout.empty_submodules

    def turn(self) -> AbstractContextManager[object]:
        """Waits until no other proof of this repository could disturb this cell's trials."""
        return sandbox.turn(self.workplace, self._surroundings.should_stop)

    @property
    def can_have_another(self) -> bool:
        """Whether a second cell can run at the same time, with nothing to install, copy or set up."""
        workplace = self.workplace
        needs_copies = bool(workplace.links) and not sandbox.has_overlays(workplace.repository)
        is_cheap = not self._terms.setup and not needs_copies and not self._dependencies.installs()
        return is_cheap and sandbox.isolates(workplace)

    def another(self, should_stop: Callable[[], bool]) -> Cell:
        """A cell like this one, which shows no progress, and has one more reason to stop."""
        own = self._surroundings
        quiet = replace(own, progress=lambda text: None, should_stop=lambda: should_stop() or own.should_stop())
        return Cell(self._scratch, quiet, self._terms, self._base, self._result, self._role)

    def run(self, trial: Trial) -> Outcome:
        """Runs one trial. The log of its name gets the output."""
        log = self._logs / f"{trial.name}.log"
        start = log.stat().st_size if log.exists() else 0
        try:
            self._prepare(trial, log)
            outcome = self._verify(trial, log)
        except _Unprepared as error:
            outcome = Outcome(infrastructure_error=error.cause, failed_step=error.step)
        except (Refusal, OSError) as error:
            outcome = Outcome(infrastructure_error=f"the checkout could not be made ready: {error}")
        outcome.tree = trial.tree
        if log.exists():
            tail = files.tail(log, min(log.stat().st_size - start, 20_000)).decode(errors="replace")
            outcome.output = journal.without_colour(tail).replace(f"{self._checkout.path}/", "")
            outcome.log = files.digest(log)
        return outcome

    def _prepare(self, trial: Trial, log: Path) -> None:
        before = self._checkout.tree
        if before and self._submodule_changes(before, trial.tree):
            self._start_afresh()
        is_new = self._checkout.tree is None
        if is_new:
            self._create(trial.tree, log)
        self._turn_to(trial.tree, log, is_new=is_new)
        if trial.sabotage:
            self._set_up_output = None  # the command may break that too
            self._require("control", trial.sabotage, log)

    def _create(self, tree: str, log: Path) -> None:
        """Checks the result out, to install its dependencies; but with the tree's submodules, which then stay."""
        objects = self._scratch.objects
        edits = self._submodule_changes(self._result, tree)
        if edits:
            edits[submodules.FILE] = objects.item(tree, submodules.FILE)
        self._checkout.create(objects.edit(self._result, edits), self._dependencies.folders)
        try:
            self._require_changed_submodules()
            self._dependencies.supply()
            for command in self._dependencies.installs():
                self._require("install", command, log)
        except BaseException:
            self._start_afresh()
            raise

    def _turn_to(self, tree: str, log: Path, *, is_new: bool) -> None:
        """Changes the checkout to the tree, and runs the set-up wherever its output could differ."""
        before, setup = self._checkout.tree or tree, self._terms.setup
        depends_on_product = tree != before and not self._dependencies.setup_only_installs(setup or "")
        if depends_on_product and self._drops_files(before, tree):
            self._set_up_output = None  # what was built from them must go too
        if tree != before or not is_new:
            self._clean(tree)
        if setup and (depends_on_product or self._set_up_output is None or self._changed_by_setup):
            self._set_up(setup, tree, log)

    def _set_up(self, command: str, tree: str, log: Path) -> None:
        """Runs the set-up on top of its last output; and if that fails, in a clean checkout."""
        try:
            self._require("set-up", command, log)
        except _Unprepared:
            had_output, self._set_up_output = self._set_up_output is not None, None
            if not had_output:
                raise
            self._clean(tree)
            self._require("set-up", command, log)
        self._set_up_output, self._changed_by_setup = self._checkout.untracked(), self._checkout.modified()

    def _drops_files(self, before: str, after: str) -> bool:
        return any(item is None for _, _, item in self._scratch.objects.changes(before, after))

    def _clean(self, tree: str) -> None:
        dependencies = map(checkout.exact_pattern, self._dependencies.folders)
        self._checkout.turn_to(tree, [*dependencies, *(self._set_up_output or ()), *self._build_folders])

    def _submodule_changes(self, old: str, new: str) -> dict[str, Item | None]:
        """The edits that give the old tree the submodules of the new one."""
        edits: dict[str, Item | None] = {}
        for path, before, after in self._scratch.objects.changes(old, new):
            if any(item and item.is_submodule for item in (before, after)):
                edits[path] = after
        return edits

    def _require_changed_submodules(self) -> None:
        """Tests that fail for want of a submodule show nothing about a change to it, and nor do those that pass."""
        changed = self._submodule_changes(self._scratch.tree(self._base), self._result)
        if lacking := [path for path in self.empty_submodules if is_under(path, changed)]:
            cause = f"the work changes the submodule {abbreviate(lacking)}, and your clone lacks one of its two commits"
            raise _Unprepared("checkout", f"{cause}; run `{submodules.INITIALISE}`, and fetch there")

    def _require(self, step: str, command: str, log: Path) -> None:
        role: Role = self._role if step == "control" else "setup"
        end = self._execute(role, command, self._dependencies.env(role), log, f"the {step}", None)
        if end.how != "exited" or end.code:
            raise _Unprepared(step, f"the {step} `{command}` {_killed(end) or f'exited {end.code}'}")

    def _verify(self, trial: Trial, log: Path) -> Outcome:
        parts = packages.in_force(self._terms)
        if len(parts) > 1 and not trial.steps:
            outcome = self._run_packages(parts, trial, log)
        else:
            outcome = self._run_command(self._terms.verify or "", trial, log)
        if trial.name == "proof" and not outcome.infrastructure_error:
            outcome.changed_by_setup = self._changed_by_setup
            outcome.rewritten = self._checkout.modified() - self._changed_by_setup
        if outcome.report:
            self._remember_build_folders(outcome.report.steps)
            outcome.excused = _excused(outcome.report, trial.request.known_failures)
        return outcome

    def _run_packages(self, parts: Sequence[Package], trial: Trial, log: Path) -> Outcome:
        """Runs each package's verifier apart, so that none hides another's failure or overwrites its results."""
        project = self._scratch.project(self._result)
        outcomes, with_runners = {}, set()
        for package in parts:
            command = in_folder(package.folder, package.verify or "")
            outcome = outcomes[package] = self._run_command(command, trial, log)
            if outcome.infrastructure_error or outcome.killed:
                break
            if outcome.report is None and Scripts(command, project.read, project.paths).starts_runner:
                with_runners.add(package)
        return package_outcomes.combined(outcomes, with_runners)

    def _run_command(self, command: str, trial: Trial, log: Path) -> Outcome:
        env = self._reporting.prepare(
            command, trial.request, self.workplace.environment() | self._dependencies.env(self._role)
        )
        script = self._reporting.script(trial.steps) if trial.steps else command
        end = self._execute(self._role, script, env, log, f"{trial.name} cell", trial.patience)
        outcome = Outcome(exit_code=end.code, seconds=end.seconds, killed=_killed(end), sandbox=end.sandbox)
        if end.how in ("interrupted", "launch_failed"):
            return replace(outcome, infrastructure_error=f"the verifier {outcome.killed}")
        try:
            outcome.report = self._reporting.gather(command)
        except BrokenResults as error:
            if not outcome.killed:
                outcome.infrastructure_error = f"the verifier's results cannot be read: {error}"
        return outcome

    def _remember_build_folders(self, steps: list[TestStep]) -> None:
        used = {step.runner for step in steps}
        for runner in registry.runners():
            if runner.name in used:
                self._build_folders.update(runner.build_folders)

    def _execute(
        self, role: Role, command: str, env: Mapping[str, str], log: Path, what: str, patience: float | None
    ) -> process.Exit:
        def tick(seconds: float) -> bool:
            self._surroundings.progress(f"proof: {what}, {seconds:.0f}s")
            return self._surroundings.should_stop()

        timeout = min(self._terms.timeout, patience or self._terms.timeout)
        job = Job(role=role, command=["sh", "-c", command], workplace=self.workplace, log=log, timeout=timeout, env=env)
        return job.run(tick)


def _excused(report: Report, known_failures: tuple[str, ...]) -> frozenset[TestId]:
    """The known failures of runners that take no requests, and so could not leave them out."""
    failed = {test: report.cases[test] for test in report.having("failed", "unloaded")}
    return frozenset(
        test for test, case in failed.items() if case.step is None and journal.is_known(test, case, known_failures)
    )


def _killed(end: process.Exit) -> str | None:
    """Says how a job was stopped, unless it ended by itself."""
    match end.how:
        case "timed_out":
            return f"was still running after {end.seconds:.0f} s"
        case "flooded":
            return f"flooded its output with more than {FLOOD >> 20} MB"
        case "interrupted":
            return "was interrupted"
        case "launch_failed":
            return f"could not start: {end.cause}"
    code = end.code or 0
    if code < 0:
        return f"was killed by signal {-code}"
    if code - 128 in (signal.SIGKILL, signal.SIGTERM):  # how a shell reports the end of its child
        return f"was killed by signal {code - 128}"
    return None
