"""Runs mutants, and keeps account of what each has shown."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from vibegit.model.proof import FunctionState
from vibegit.proof.logic import Break, Target, combinable
from vibegit.proof.suite import Seen, Suite
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import TestId

Tests = Collection[TestId] | None  # None is the whole suite

_FREE_RUNS = 2  # of a slow suite whose tests cannot be chosen: one mutant and its dormant twin


class Catch(NamedTuple):
    """Tests that fail with a mutant, and pass with its dormant twin."""

    tests: set[TestId]
    outcome: Outcome


class MutantTrials:
    """`build` gives the result's tree with some mutants in it, active or dormant."""

    def __init__(self, suite: Suite, build: Callable[..., str]) -> None:
        self.suite, self._build = suite, build
        self.catches: dict[Break, Catch] = {}
        self.any_catch: Catch | None = None
        self.checked: set[Target] = set()
        self.survivors: dict[Target, Break] = {}  # with which the whole suite has passed
        self._passed: dict[Break, set[TestId]] = {}
        self._unbuildable: set[Break] = set()
        self._trusted: set[tuple[str, TestId]] = set()  # tests that pass although a file holds dormant mutants
        self._runs = 0

    def state(self, target: Target) -> FunctionState:
        if target in self.checked:
            return "checked"
        return "untested" if target in self.survivors else "not_tried"

    def mutants(self, target: Target) -> list[Break]:
        """Those that can show the target checked. A throw can only where no silent one builds."""
        quiet = [each for each in target.having("put_back", "silent") if each not in self._unbuildable]
        if any(each.mutant.kind == "silent" for each in quiet):
            return quiet
        return quiet + [each for each in target.having("throw") if each not in self._unbuildable]

    def first_mutants(self, targets: Iterable[Target]) -> list[Break]:
        """The best mutant of each target, as far as they fit into one tree."""
        together, _ = combinable(each for target in targets for each in self.mutants(target)[:1])
        return together

    def is_decided(self, one: Break) -> bool:
        """Whether the mutant has been caught, or does not build."""
        return one in self.catches or one in self._unbuildable

    def has_survived(self, one: Break) -> bool:
        return one not in self.catches and self._passed.get(one, set()).issuperset(self.suite.tests)

    def had_their_chance(self, choices: Sequence[Sequence[Break]]) -> bool:
        """Whether tests that caught none of these mutants could have. If none builds, or time is up, they could not."""
        mutants = {each for choice in choices for each in choice}
        if not choices or not mutants <= self._passed.keys() | self._unbuildable:
            return False
        return not mutants or not mutants <= self._unbuildable

    @property
    def has_time(self) -> bool:
        return self.suite.has_time or self._runs < _FREE_RUNS

    def run(self, group: list[Break], tests: Tests, *, stop_at_failure: bool = False) -> Seen | None:
        """Runs mutants together. Returns None if there is no time."""
        if not self.has_time:
            return None
        self._runs += 1
        seen = self.suite.run("mutant", self._build(group), tests, stop_at_failure=stop_at_failure)
        if not seen.noticed:
            self._note_survival(group, tests)
        return seen

    def run_dormant(self, group: list[Break], tests: Tests) -> set[TestId]:
        """Returns the tests that pass with the mutants' dormant twins. Their later catches need no twin."""
        return self._run_twins(group, tests).green

    def _run_twins(self, group: list[Break], tests: Tests) -> Seen:
        self._runs += 1
        seen = self.suite.run("dormant", self._build(group, dormant=True), tests)
        if self.suite.has_results:
            paths = {each.target.path for each in group}
            self._trusted |= {(path, test) for path in paths for test in seen.green}
        return seen

    def try_one(self, one: Break, tests: Tests) -> None:
        """Runs one mutant against those of the tests that it has not met, and records what came of it."""
        fresh = self._asked(tests) - self._passed.get(one, set())
        chosen = None if tests is None else fresh
        # A test that fails for another reason may stop the first run before one that would notice.
        attempts = (True, False) if self.suite.can_choose else (True,)
        for stop_at_failure in attempts if fresh else ():
            seen = self.run([one], chosen, stop_at_failure=stop_at_failure)
            if seen is None or not seen.noticed:
                return
            if tests_that_caught := self._caught_by(one, seen, chosen):
                self.record(one, Catch(tests_that_caught, seen.outcome))
            elif self._needs_whole_command(seen):
                self.suite.fall_back()
                self.try_one(one, tests)
                return
            elif not seen.red or not self.suite.has_results:
                self._unbuildable.add(one)
            if self.is_decided(one):
                return
        self._note_survival([one], tests)

    def record(self, one: Break, catch: Catch) -> None:
        self.any_catch = self.catches[one] = catch
        self.checked.add(one.target)

    def _caught_by(self, one: Break, seen: Seen, chosen: Tests) -> set[TestId]:
        """A failure counts only for a test that passes with the mutant's dormant twin."""
        trusted = {test for test in seen.red if (one.target.path, test) in self._trusted}
        return trusted or self._pass_with_twin(one, seen, chosen) & seen.noticed

    def _pass_with_twin(self, one: Break, seen: Seen, chosen: Tests) -> set[TestId]:
        twin = self._run_twins([one], seen.red or chosen)
        if not seen.red and twin.unreached:
            return set()  # what cannot load with either may have kept the others from running
        may_need_others = chosen is None and seen.red and self.suite.can_choose
        if may_need_others and not twin.green:
            return self.run_dormant([one], None)
        return twin.green

    def _needs_whole_command(self, seen: Seen) -> bool:
        """Whether these tests fail on the result too when the runners start alone, as they do for want of a build."""
        return self.suite.method == "steps" and not self.suite.passes(self._build([]), seen.noticed)

    def _note_survival(self, group: list[Break], tests: Tests) -> None:
        for each in group:
            self._passed.setdefault(each, set()).update(self._asked(tests))
            if tests is None and each in self.mutants(each.target):
                self.survivors.setdefault(each.target, each)

    def _asked(self, tests: Tests) -> set[TestId]:
        return set(self.suite.tests if tests is None else tests)
