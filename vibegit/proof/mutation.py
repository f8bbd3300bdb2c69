"""Finds out, for each target, whether some test notices when it is broken."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from vibegit.model.proof import FunctionState
from vibegit.proof.logic import Break, Target, combinable
from vibegit.proof.suite import Seen, Suite
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import TestId

_EARLY_MUTANTS = 2  # of each target, that the likely tests get before the whole suite does
_MANY = 16  # mutants, from which it pays to try them in groups
_FREE_RUNS = 2  # of a slow suite whose tests cannot be chosen: one mutant and its dormant twin


class Catch(NamedTuple):
    """Tests that fail with a mutant, and pass with its dormant twin."""

    tests: set[TestId]
    outcome: Outcome


class Mutation:
    """`build` gives the result's tree with some mutants in it, active or dormant."""

    def __init__(self, suite: Suite, build: Callable[..., str]) -> None:
        self._suite, self._build = suite, build
        self.caught: dict[Target, Break] = {}
        self.catches: dict[Break, Catch] = {}
        self.any_catch: Catch | None = None
        self._passed: dict[Break, set[TestId]] = {}
        self._unbuildable: set[Break] = set()
        self._survivors: dict[Target, Break] = {}  # with which every test that could notice has passed
        self._trusted: set[tuple[str, TestId]] = set()  # tests that pass although a file holds dormant mutants
        self._runs = 0

    def state(self, target: Target) -> FunctionState:
        if target in self.caught:
            return "checked"
        return "untested" if target in self._survivors else "not_tried"

    def survivor(self, target: Target) -> Break | None:
        return self._survivors.get(target)

    def check(self, targets: Sequence[Target], likely: Sequence[Callable[[Target], Collection[TestId]]]) -> None:
        """Tries each target until one of its mutants is caught. `likely` gives the tests to ask first, in turn."""
        for tests_for in likely if self._suite.can_choose else ():
            waiting = self._waiting(targets)
            if len(waiting) > 2:
                tests = {test for target in waiting for test in tests_for(target)}
                self._try_many(self._first_mutants(waiting), self.trust(waiting, tests))
            for target in waiting:
                self._try_in_turn(self._mutants(target)[:_EARLY_MUTANTS], tests_for(target))
        self._ask_every_test(targets)
        self._ask_tests_that_reach(self._waiting(targets))

    def first_caught(self, choices: Iterable[Sequence[Break]], tests: Collection[TestId]) -> Break | None:
        """Looks for one mutant that one of these tests notices. Each choice is a target's mutants, the best first."""
        for round_ in zip_longest(*choices):
            waiting = [each for each in round_ if each]
            while waiting:
                group, waiting = combinable(waiting)
                if found := self._bisect(group, tests):
                    return found
        return None

    def survives(self, one: Break, likely: Collection[TestId]) -> bool:
        """Whether every test passes with the mutant."""
        if likely and self._suite.can_choose:
            self._try(one, likely)
        if one not in self.catches and one not in self._unbuildable:
            self._try(one, None)
        return one not in self.catches and self._passed.get(one, set()) >= set(self._suite.tests)

    def had_their_chance(self, choices: Sequence[Sequence[Break]]) -> bool:
        """Whether tests that caught none of these mutants could have. If none builds, or time is up, they could not."""
        mutants = {each for choice in choices for each in choice}
        if not choices or not mutants <= self._passed.keys() | self._unbuildable:
            return False
        return not mutants or not mutants <= self._unbuildable

    def trust(self, targets: Sequence[Target], tests: Collection[TestId]) -> set[TestId]:
        """Runs tests with many dormant mutants at once, and returns those that pass. Their catches need no twin."""
        group = self._first_mutants(targets)
        return self._run_dormant(group, tests).green if group and tests else set()

    # The search

    def _waiting(self, targets: Iterable[Target]) -> list[Target]:
        return [target for target in targets if target not in self.caught]

    def _mutants(self, target: Target) -> list[Break]:
        """Those that can show it checked. A throw can only where no other builds."""
        quiet = [each for each in target.having("put_back", "silent") if each not in self._unbuildable]
        if any(each.mutant.kind == "silent" for each in quiet):
            return quiet
        return quiet + [each for each in target.having("throw") if each not in self._unbuildable]

    def _first_mutants(self, targets: Iterable[Target]) -> list[Break]:
        """The best mutant of each target, as far as they fit into one tree."""
        return combinable(each for target in targets for each in self._mutants(target)[:1])[0]

    def _try_many(self, group: list[Break], tests: set[TestId]) -> None:
        """Finds the tests that each notice just one of many mutants, in two runs for each bit of a mutant's number.

        One run has the mutants with that bit set, and the other has the rest. Such a test fails in exactly one of
        each pair, and so spells out the number. Any other test fails in both or in neither, at some bit.
        """
        if len(group) < _MANY or not tests:
            return
        numbers = dict.fromkeys(tests, 0)
        for bit in (1 << place for place in range((len(group) - 1).bit_length())):
            ones = self._run([each for number, each in enumerate(group) if number & bit], numbers)
            zeros = self._run([each for number, each in enumerate(group) if not number & bit], numbers)
            if ones is None or zeros is None:
                return
            spelt = {test: numbers[test] | bit for test in ones.red & zeros.green}
            numbers = spelt | {test: numbers[test] for test in ones.green & zeros.red}
            if not numbers:
                return
            failing = ones.outcome if ones.red else zeros.outcome
        for test, number in numbers.items():
            if number < len(group):
                self._record(group[number], Catch({test}, failing))

    def _ask_every_test(self, targets: Sequence[Target]) -> None:
        """Breaks all the suspects in one run, until each is caught or has a mutant that the whole suite passes."""
        while self._may_run():
            suspects = [target for target in self._waiting(targets) if target not in self._survivors]
            group = self._first_mutants(suspects)
            if not group:
                return
            self._sift(group)

    def _sift(self, group: list[Break]) -> None:
        """Decides at least one mutant of the group, if there is time."""
        if len(group) == 1:
            self._try(group[0], None)
            return
        seen = self._run(group, None)
        if seen is None or not seen.noticed:
            return
        if not self._suite.can_choose:
            self._note_ability_to_fail(group, seen)
        elif seen.red:
            for each in group:
                self._try(each, seen.red)
            if any(each in self.catches or each in self._unbuildable for each in group):
                return
        self._sift(group[: len(group) // 2])
        self._sift(group[len(group) // 2 :])

    def _ask_tests_that_reach(self, suspects: list[Target]) -> None:
        """Gives the suspects' other mutants to the tests that execute them, which a throw picks out."""
        waiting = [each for target in suspects if self._untried(target) for each in target.having("throw")]
        while waiting:
            group, waiting = combinable(waiting)
            seen = self._run(group, None)
            if seen is None or not seen.noticed:
                continue
            for throw in group:
                own = seen if len(group) == 1 else self._run([throw], seen.noticed)
                if own and own.noticed:
                    self._try_in_turn(self._untried(throw.target), own.noticed)

    def _untried(self, target: Target) -> list[Break]:
        return [each for each in self._mutants(target) if each != self._survivors.get(target)]

    def _try_in_turn(self, mutants: Iterable[Break], tests: Collection[TestId]) -> None:
        for each in mutants:
            if each.target not in self.caught:
                self._try(each, tests)

    def _bisect(self, group: list[Break], tests: Collection[TestId]) -> Break | None:
        """The first mutant is the likeliest, so it is tried alone."""
        first, rest = group[0], group[1:]
        self._try(first, tests)
        if first in self.catches and not self.catches[first].tests.isdisjoint(tests):
            return first
        if len(rest) > 1 and not ((seen := self._run(rest, tests)) and seen.noticed):
            return None
        half = (len(rest) + 1) // 2
        found = (self._bisect(part, tests) for part in (rest[:half], rest[half:]) if part)
        return next(filter(None, found), None)

    # Single trials

    def _may_run(self) -> bool:
        return self._suite.has_time or self._runs < _FREE_RUNS

    def _run(self, group: list[Break], tests: Collection[TestId] | None, *, stop: bool = False) -> Seen | None:
        """Returns None if there is no time."""
        if not self._may_run():
            return None
        self._runs += 1
        seen = self._suite.run("mutant", self._build(group), tests, stop_at_failure=stop)
        if not seen.noticed:
            self._note_survival(group, tests)
        return seen

    def _note_survival(self, group: list[Break], tests: Collection[TestId] | None) -> None:
        for each in group:
            self._passed.setdefault(each, set()).update(self._suite.tests if tests is None else tests)
            if tests is None and each in self._mutants(each.target):
                self._survivors.setdefault(each.target, each)

    def _try(self, one: Break, tests: Collection[TestId] | None) -> None:
        """Runs one mutant. A failure counts only for a test that passes with the mutant's dormant twin."""
        passed = self._passed.get(one, set())
        fresh = {test for test in (self._suite.tests if tests is None else tests) if test not in passed}
        if not fresh:
            self._note_survival([one], tests)
            return
        asked = None if tests is None else fresh
        for stop in (True, False):  # a test that fails for another reason may have stopped the first run
            seen = self._run([one], asked, stop=stop)
            if seen is None or not seen.noticed:
                return
            if self._confirm(one, seen, asked) or not self._suite.can_choose:
                break
        if one not in self.catches and one not in self._unbuildable:
            self._note_survival([one], tests)

    def _confirm(self, one: Break, seen: Seen, asked: Collection[TestId] | None) -> bool:
        """Records a catch, or that the mutant does not build. Returns False if it is neither."""
        path = one.target.path
        tests = {test for test in seen.red if (path, test) in self._trusted}
        if not tests:
            dormant = self._run_dormant([one], seen.red or asked)
            if asked is None and seen.red and not dormant.green and self._suite.can_choose:
                dormant = self._run_dormant([one], None)  # they may need other tests to run before them
            tests = dormant.green & seen.noticed
        if tests:
            self._record(one, Catch(tests, seen.outcome))
        elif not seen.red or not self._suite.has_results:
            self._unbuildable.add(one)
        return bool(tests) or one in self._unbuildable

    def _record(self, one: Break, catch: Catch) -> None:
        self.any_catch = self.catches[one] = catch
        self.caught.setdefault(one.target, one)

    def _run_dormant(self, group: list[Break], tests: Collection[TestId] | None) -> Seen:
        self._runs += 1
        seen = self._suite.run("dormant", self._build(group, dormant=True), tests)
        if self._suite.has_results:
            self._trusted |= {(path, test) for path in {each.target.path for each in group} for test in seen.green}
        return seen

    def _note_ability_to_fail(self, group: list[Break], seen: Seen) -> None:
        """Time may run out before the suspects are told apart, and the proof still needs one catch."""
        if self.any_catch is None and (tests := self._run_dormant(group, None).green & seen.noticed):
            self.any_catch = Catch(tests, seen.outcome)
