"""Runs chosen tests on another tree, in the cheapest way that works for this project."""

import time
from collections.abc import Collection
from copy import copy
from typing import Literal, NamedTuple

from vibegit.proof.trial import THE_VERIFIER, Outcome, RunTrial, Trial
from vibegit.toolchains.results import Request, TestId, TestStep

# The runners alone; the whole command with the tests chosen; the whole command with every test.
Method = Literal["steps", "command", "whole"]

GRACE = 10  # seconds that a trial gets beyond five times what the proof cell took
QUICK = 30  # seconds that may go on whole runs, where tests cannot be chosen


class Stopped(Exception):
    """A trial could not be run or read, so no later one would mean anything."""

    def __init__(self, name: str, outcome: Outcome) -> None:
        self.name, self.outcome = name, outcome


def patience_after(proof: Outcome) -> float:
    """How long a later trial may take. The fix for a hang hangs in its control, and a mutant may loop for ever."""
    return 5 * proof.seconds + GRACE


class Seen(NamedTuple):
    """What became of tests that pass on the result."""

    outcome: Outcome
    green: set[TestId]
    red: set[TestId]  # they ran and failed, or were running when time ran out
    unreached: set[TestId]  # they could not be loaded or built

    @property
    def noticed(self) -> set[TestId]:
        return self.red or self.unreached


class Suite:
    """The tests that passed on the result, in the order in which they ran."""

    def __init__(self, run_trial: RunTrial, proof: Outcome, known_failures: tuple[str, ...]) -> None:
        self._run_trial, self._proof, self.known_failures = run_trial, proof, known_failures
        self._agreed_failures = known_failures
        self._cases = dict(proof.report.cases) if proof.report else {}
        self._all_steps = proof.report.steps if proof.report else []
        self._began = time.monotonic()
        self.has_results = proof.report is not None
        self.tests = [test for test in self._cases if test in proof.green] if self.has_results else [THE_VERIFIER]
        self.method: Method = "steps" if proof.report and proof.report.can_choose else "whole"
        self.depends_on_order = False

    @property
    def can_choose(self) -> bool:
        return self.method != "whole"

    @property
    def has_time(self) -> bool:
        """Whether a trial that the proof can do without is cheap enough."""
        return self.can_choose or time.monotonic() - self._began + self._proof.seconds < QUICK

    def run(
        self, name: str, tree: str, tests: Collection[TestId] | None = None, *, stop_at_failure: bool = False
    ) -> Seen:
        """Runs these tests, or all. Raises Stopped if the trial could not be run for a reason outside the tree."""
        outcome = self.outcome(name, tree, tests, stop_at_failure=stop_at_failure)
        if outcome.infrastructure_error and outcome.failed_step != "set-up":
            raise Stopped(name, outcome)
        outcome.excused -= self._proof.green  # a known failure that the work has mended counts like any other test
        return self._seen(outcome, set(self.tests if tests is None else tests))

    def outcome(
        self,
        name: str,
        tree: str,
        tests: Collection[TestId] | None = None,
        *,
        stop_at_failure: bool = False,
        list_only: bool = False,
        whole_command: bool = False,
    ) -> Outcome:
        request = Request(
            chosen=frozenset(tests) if tests is not None and self.can_choose else None,
            list_only=list_only,
            stop_at_failure=stop_at_failure,
            known_failures=self.known_failures,
        )
        steps = self._steps(tests) if self.method == "steps" and not whole_command else ()
        patience = patience_after(self._proof)
        return self._run_trial(Trial(name=name, tree=tree, request=request, steps=steps, patience=patience))

    def passes(self, tree: str, tests: Collection[TestId]) -> bool:
        """Whether these tests pass again. Where there is no time to see, they are taken to."""
        return not self.has_time or self.run("repeat", tree, tests).green == set(tests)

    def fall_back(self) -> bool:
        """Goes on to the next method, since chosen tests failed on the result. Returns False if there is none."""
        if self.method == "whole":
            return False
        self.depends_on_order = self.method == "command"
        self.method = "whole" if self.depends_on_order else "command"
        return True

    def as_agreed(self) -> Suite:
        """This suite, with the contract's known failures left out again."""
        other = copy(self)
        other.known_failures = self._agreed_failures
        return other

    def in_another_cell(self, run_trial: RunTrial, seen_there: Outcome) -> Suite | None:
        """This suite, for a cell in which the whole command has run once. None if it started other runners there."""
        steps = seen_there.report.steps if seen_there.report else []
        if not steps or [step.runner for step in steps] != [step.runner for step in self._all_steps]:
            return None
        other = copy(self)
        other._run_trial, other._all_steps = run_trial, steps
        return other

    def take_in_known_failures(self, result: str) -> list[TestId]:
        """Finds the known failures that pass on the result. From now on they run like any other test."""
        self.known_failures = ()
        outcome = self.outcome("known-failures", result)
        mended = sorted(outcome.green - set(self.tests))
        if outcome.report:
            self._cases |= {test: outcome.report.cases[test]._replace(step=None) for test in mended}
        self.tests = self.tests + mended
        return mended

    def _steps(self, tests: Collection[TestId] | None) -> tuple[TestStep, ...]:
        """The steps that reported these tests; or all, if a test is from none."""
        steps = self._all_steps
        wanted = {self._cases[test].step if test in self._cases else None for test in tests or ()}
        if not wanted or None in wanted:
            return tuple(steps)
        return tuple(step for number, step in enumerate(steps) if number in wanted)

    def _seen(self, outcome: Outcome, asked: set[TestId]) -> Seen:
        if outcome.failed_step:
            return Seen(outcome, green=set(), red=set(), unreached=asked)
        if not self.has_results:
            if outcome.exit_code == 0 and not outcome.killed:
                return Seen(outcome, green=asked, red=set(), unreached=set())
            return Seen(outcome, green=set(), red=asked, unreached=set())
        red = outcome.having("failed") & asked
        absent = asked - outcome.green - red - outcome.having("skipped")
        if outcome.killed:
            return Seen(outcome, outcome.green & asked, red or absent, unreached=set())
        return Seen(outcome, outcome.green & asked, red, unreached=set() if outcome.ok else absent)
