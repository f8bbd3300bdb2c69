"""One run of the verifier, in a clean checkout of one tree."""

import os
import re
import signal
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from vibegit import files
from vibegit.git import checkout
from vibegit.git.repository import Git, GitFailed
from vibegit.jobs import folders, process
from vibegit.jobs.environment import environment
from vibegit.model.config import Permissions
from vibegit.model.errors import Refusal
from vibegit.model.proof import Cell, Terms
from vibegit.operations.proof import runners
from vibegit.operations.proof.reporting import Reporting, known_failures
from vibegit.operations.proof.results import BrokenResults, Result, Results, without_colour
from vibegit.operations.proof.split import SOURCE
from vibegit.operations.proof.workshop import Workshop

FLOOD = 64 << 20
Limit = Callable[[], float]  # seconds; asked again as the verifier runs


@dataclass
class Outcome:
    """`trouble` is why the verifier could not be run or read. `killed` is why it did not end by itself."""

    terms: Terms
    tree: str
    exit_code: int | None = None
    seconds: float = 0
    trouble: str | None = None
    killed: str | None = None
    prepared: bool = False
    results: Results | None = None
    rewritten: list[str] = field(default_factory=list)
    changed_by_setup: set[str] = field(default_factory=set)
    excused: bool = False  # the exit code owes nothing to known failures
    output: str = ""
    log: str | None = None
    mended: frozenset[str] = frozenset()  # known failures that the work fixed, and that need no excuse

    @cached_property
    def green(self) -> set[str]:
        return self.named("passed")

    @cached_property
    def red(self) -> set[str]:
        """Without the failures that the contract excuses."""
        return {test for test in self.named("failed", "unloaded") if test in self.mended or not self.is_known(test)}

    def against(self, proof: "Outcome") -> "Outcome":
        """As a control: a known failure that passes in the proof cell counts like any other."""
        return replace(self, mended=frozenset(filter(self.is_known, proof.green & self.named("failed"))))

    @property
    def ok(self) -> bool:
        if self.trouble or self.killed or self.red:
            return False
        return self.exit_code == 0 or (not self.excused and bool(self.named("failed", "unloaded")))

    @property
    def fails(self) -> bool:
        """The verifier itself said no. A red test behind `|| true` is not that."""
        return not self.ok and (self.exit_code != 0 or bool(self.killed or self.mended))

    def named(self, *results: Result) -> set[str]:
        return self.results.named(*results) if self.results else set()

    def is_known(self, test: str) -> bool:
        return bool(self._known and re.match(self._known, test))

    @cached_property
    def _known(self) -> str:
        return known_failures(self.terms)

    def summary(self, name: str) -> Cell:
        ok = not self.fails if name not in ("proof", "original", "holdout") else self.ok
        if self.results is None:
            return Cell(name, ok, self.exit_code)
        failed = self.named("failed", "unloaded")
        return Cell(name, ok, self.exit_code, len(self.green), len(failed), len(self.named("skipped")))


class Verifier:
    def __init__(
        self,
        shop: Workshop,
        terms: Terms,
        base: str,
        pass_env: Permissions,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        """Each checkout is one commit on top of `base`, and nothing in it tells which cell it is."""
        self.shop, self.terms, self._base, self.should_stop = shop, terms, base, should_stop
        self.pass_env = pass_env

    def commit(self, tree: str) -> str:
        return self.shop.objects.write_commit(
            tree, [self._base], self.shop.space.repository.identity, "Work under proof\n"
        )

    def run(self, name: str, tree: str, commit: str, limit: Limit | None = None, first: str | None = None) -> Outcome:
        """`limit` shortens the contract's timeout. `first` runs after the set-up and before the verifier."""
        outcome, log = Outcome(self.terms, tree), self.shop.logs / f"{name}.log"
        folder = Path(tempfile.mkdtemp(dir=self.shop.folder))
        path = folder / folders.checkout_name(self.shop.space.repository)
        log.unlink(missing_ok=True)
        try:
            checkouts = self.shop.space.checkouts
            checkouts.check_out(path, commit, [self.shop.gitdir / "objects"], self.terms.link)
            os.link(path / ".git/index", folder / ".index")
            _Attempt(self, name, outcome, path, log).perform(limit or (lambda: self.terms.timeout), first)
        except (GitFailed, OSError) as error:
            outcome.trouble = f"the checkout failed: {error}"
        except Refusal as refusal:
            outcome.trouble = refusal.message
        finally:
            checkout.remove(path)
        if log.exists():
            lines = files.tail(log, 20_000).decode(errors="replace").splitlines(keepends=True)
            tail = without_colour("".join(map(runners.as_text, lines)))
            outcome.output, outcome.log = tail.replace(f"{path}/", "").replace(str(folder), ""), files.digest(log)
        return outcome


class _Attempt:
    def __init__(self, verifier: Verifier, name: str, outcome: Outcome, path: Path, log: Path) -> None:
        self._verifier, self._name, self._outcome, self._path, self._log = verifier, name, outcome, path, log
        self._space, self._terms = verifier.shop.space, verifier.terms

    def perform(self, limit: Limit, first: str | None) -> None:
        outcome, terms = self._outcome, self._terms
        if terms.setup and not self._prepare("the set-up", terms.setup):
            return
        self._space.checkouts.link(self._path, terms.link)
        by_setup = self._modified() if terms.setup else set()
        if first and not self._prepare("the control", first):
            return
        outcome.prepared = True
        reporting = Reporting(terms, self._path)
        end = self._shell(terms.verify or "", reporting.prepare(self._environment()), limit)
        outcome.exit_code, outcome.seconds, outcome.killed = end.code, end.seconds, _killed(end)
        if end.how in ("interrupted", "launch_failed"):
            outcome.trouble = f"the verifier {outcome.killed}"
            return
        outcome.excused, outcome.changed_by_setup = reporting.excused, by_setup
        if self._name == "proof":
            outcome.rewritten = sorted((self._modified() - by_setup) | set(filter(SOURCE.search, by_setup)))
        try:
            outcome.results = None if end.how == "flooded" else reporting.gather(self._log)
        except BrokenResults as error:
            outcome.trouble = None if outcome.killed else f"the verifier's results cannot be read: {error}"

    def _prepare(self, what: str, command: str) -> bool:
        end = self._shell(command, self._environment(), lambda: self._terms.timeout)
        if end.how != "exited" or end.code:
            self._outcome.trouble = f"{what} `{command}` {_killed(end) or f'exited {end.code}'}"
        return not self._outcome.trouble

    def _environment(self) -> dict[str, str]:
        return environment(self._space.repository, self._path, self._terms.link, self._verifier.pass_env.pass_env)

    def _shell(self, command: str, env: dict[str, str], limit: Limit) -> process.Exit:
        overdue = False

        def tick(seconds: float) -> bool:
            nonlocal overdue
            self._space.console.progress(f"proof: {self._name} cell, {seconds:.0f}s")
            overdue = seconds > limit()
            return overdue or self._verifier.should_stop()

        end = process.supervise(
            ["sh", "-c", command], cwd=self._path, env=env, log=self._log, timeout=self._terms.timeout,
            flood_limit=FLOOD, stop_with=signal.SIGINT, should_stop=tick,
        )  # fmt: skip
        return end._replace(how="timed_out") if overdue else end

    def _modified(self) -> set[str]:
        """By the index of the fresh checkout, whatever has been done to its `.git` since."""
        own = {
            "GIT_DIR": self._verifier.shop.gitdir,
            "GIT_WORK_TREE": self._path,
            "GIT_INDEX_FILE": self._path.parent / ".index",
        }
        return set(Git(self._path, {name: str(value) for name, value in own.items()}).paths("ls-files", "--modified"))


def _killed(end: process.Exit) -> str | None:
    """A shell reports a child's fatal signal as 128 plus its number."""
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
    number = -code if code < 0 else code - 128 if code - 128 in (signal.SIGKILL, signal.SIGTERM) else 0
    return f"was killed by signal {number}" if number else None
