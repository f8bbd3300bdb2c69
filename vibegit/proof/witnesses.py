"""Plans the trials that find witnesses: tests that pass with a change, and fail without it, every time."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from vibegit.proof.change import Change
from vibegit.proof.logic import Break, Logic, Target, unloadable
from vibegit.proof.mutant_trials import MutantTrials
from vibegit.proof.mutation import first_caught
from vibegit.proof.observations import Evidence, Obligations
from vibegit.proof.suite import Seen
from vibegit.proof.trial import Outcome, is_whole_verifier
from vibegit.toolchains.results import TestId

_MOST_REPEATED = 5  # witnesses


class Candidates(NamedTuple):
    """The tests that the work added, and the others in the files that it changed."""

    new: list[TestId]
    edited: list[TestId]


class WitnessPlan:
    """It writes what it finds into `evidence`."""

    def __init__(
        self,
        trials: MutantTrials,
        change: Change,
        logic: Logic,
        obligations: Obligations,
        candidates: Candidates,
        evidence: Evidence,
    ) -> None:
        self._suite, self._trials, self._change, self._logic = trials.suite, trials, change, logic
        self._obligations, self._candidates, self._evidence = obligations, candidates, evidence

    def find(self) -> None:
        """Finds witnesses, by a method under which they also pass on the result."""
        evidence = self._evidence
        while control := self._control():
            witnesses = self._preferred(control.noticed)
            if self._pass_again(witnesses[:_MOST_REPEATED]):
                self._weigh(control, witnesses)
                return
            if not self._suite.fall_back():
                evidence.gap, evidence.suspects = "unstable", witnesses
                return
        evidence.gap = "unnoticed"

    def _control(self) -> Seen | None:
        """Runs ever more tests without the change, until some notice."""
        if not self._change.product:
            return None
        for tests in self._selections():
            if tests != [] and (seen := self._run_control(tests)):
                return seen
        return None

    def _selections(self) -> Iterator[list[TestId] | None]:
        suite, eligible = self._suite, self._eligible()
        if suite.can_choose and eligible is None:
            yield from self._candidates
        yield eligible
        if suite.can_choose and suite.known_failures:
            yield suite.take_in_known_failures(self._change.result)

    def _eligible(self) -> list[TestId] | None:
        """The tests that may show the change, if not all.

        Where no logic changed, the work's own tests could only be reading a comment or the prose.
        """
        change = self._change
        if self._logic.paths or self._logic.changes_dependencies or change.terms.untested or not change.verifier:
            return None
        if not self._suite.has_results:
            return [] if change.base_has_tests else None
        touched = {*self._candidates.new, *self._candidates.edited}
        return [test for test in self._suite.tests if test not in touched and not is_whole_verifier(test)]

    def _run_control(self, tests: Collection[TestId] | None) -> Seen | None:
        """Tests inside new product code cannot exist in the control, which is as if they had failed to load."""
        seen = self._suite.run("control", self._change.control, tests)
        self._evidence.control = seen.outcome
        files = self._change.with_new_inline_tests
        if self._suite.has_results:
            absent = {test for test in self._candidates.new if test.file in files} - seen.green
        else:
            absent = set(self._suite.tests if files else ())
        seen = seen._replace(unreached=seen.unreached | absent)
        return seen if seen.noticed else None

    def _preferred(self, tests: set[TestId]) -> list[TestId]:
        """The new ones among them, or else all."""
        new = [test for test in self._candidates.new if test in tests]
        return new or [test for test in self._suite.tests if test in tests]

    def _pass_again(self, tests: list[TestId]) -> bool:
        """Runs them with dormant mutants first, which behave as the result does, and so spare a later trial."""
        group = self._trials.first_mutants(self._logic.functions)
        if group and self._suite.can_choose and self._trials.run_dormant(group, tests) == set(tests):
            return True
        return self._suite.passes(self._change.result, tests)

    def _weigh(self, control: Seen, witnesses: list[TestId]) -> None:
        """Accepts the witnesses if they show behaviour, and do so every time."""
        evidence, trials = self._evidence, self._trials
        choices = self._showing_mutants(only_loading=not control.red)
        found = first_caught(trials, choices, witnesses)
        if not found and trials.had_their_chance(choices):
            if not control.red or self._stable(self._change.control, witnesses):
                evidence.gap, evidence.suspects = "no_behaviour", witnesses
        elif control.red:
            evidence.failing = control.outcome
            evidence.witnesses = self._stable(self._change.control, witnesses)
        elif found:
            catch = trials.catches[found]
            evidence.failing = catch.outcome
            evidence.witnesses = self._stable(self._logic.broken([found]), self._preferred(catch.tests))
        else:
            evidence.failing = self._failing_to_load(control)
            evidence.witnesses, evidence.only_loading = witnesses, True

    def _showing_mutants(self, *, only_loading: bool) -> list[list[Break]]:
        """The mutants of which a witness must notice one, for each target. Empty if its failure is enough.

        Failing to load shows only that a name is new. Failing beside a stub, or where nothing but functions changed,
        may come from looking at the code rather than from running it.
        """
        functions = self._logic.functions
        is_doubtful = only_loading or any(each.is_stub for each in functions)
        if not self._obligations.every_function:
            return self._executing_mutants(is_doubtful)
        if not is_doubtful and not self._logic.only_in_functions:
            return []
        outside = (each.having("silent") for each in self._logic.outside)
        return [*(_showing(each, only_loading) for each in functions), *filter(None, outside)]

    def _executing_mutants(self, is_doubtful: bool) -> list[list[Break]]:
        """Under the obligations of format 1, a witness need only execute new code."""
        functions = self._logic.functions
        if is_doubtful or (self._suite.has_results and any(each.is_new for each in functions)):
            return [each.having("throw", "put_back") for each in functions]
        return []

    def _failing_to_load(self, control: Seen) -> Outcome | None:
        """Tests inside new product code are merely absent from the control, so it takes another trial to fail."""
        if not control.outcome.ok:
            return control.outcome
        broken = self._logic.broken(map(unloadable, self._change.with_new_inline_tests))
        seen = self._suite.run("mutant", broken, control.unreached)
        return seen.outcome if seen.noticed else None

    def _stable(self, without: str, witnesses: list[TestId]) -> list[TestId]:
        """Has the witnesses fail twice more on the tree `without`, and pass a third time. Returns those that do.

        The fault that the work mends may itself be random. So they may also take turns to fail, if they all pass.
        """
        suite, repeated = self._suite, set(witnesses[:_MOST_REPEATED])
        failures = [suite.run("repeat", without, repeated).noticed for _ in range(2) if suite.has_time]
        green: set[TestId] = set()
        if all(failures):
            green = suite.run("repeat", self._change.result, repeated).green if suite.has_time else repeated
        stable = green if green == repeated else green.intersection(*failures)
        if not stable:
            self._evidence.gap, self._evidence.suspects = "unstable", sorted(repeated)
            return []
        return [test for test in witnesses if test in stable or test not in repeated]


def _showing(function: Target, only_loading: bool) -> list[Break]:
    """The function's mutants that can show a change. A test that only fails to load must notice the old version."""
    if function.is_stub:
        return []
    put_back, silent = function.having("put_back"), function.having("silent")
    if only_loading and put_back:
        return put_back
    return put_back + (silent or function.having("throw"))
