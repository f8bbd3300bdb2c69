"""The search for mutants that tests catch, against a model of a suite. No process is started."""

from hypothesis import given, settings
from hypothesis import strategies as st

from vibegit.proof.logic import Target
from vibegit.proof.mutant_trials import MutantTrials
from vibegit.proof.mutation import check_each
from vibegit.proof.suite import Suite
from vibegit.proof.trial import Outcome
from vibegit.toolchains.language import Mutant
from vibegit.toolchains.results import Case, Report, TestId, TestStep

TESTS = [TestId("t", name) for name in "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"]
SOME_TESTS = st.sets(st.sampled_from(TESTS[:5]), max_size=2)


class Model:
    """`noticed_by` gives the tests that fail with each mutant, or None if it does not build.

    `readers` fail with any mutant, even a dormant one, as a test of the source text does.
    """

    def __init__(self, functions, readers=frozenset()):
        self.targets, self.noticed_by, self.readers = [], {}, readers
        self.runs = self.whole_runs = 0
        for number, silent in enumerate(functions):
            mutants = [Mutant("silent", line, "", (), ()) for line in range(len(silent))]
            mutants.append(Mutant("throw", 0, "", (), ()))
            target = Target(path=f"file{number}", name="f", mutants=tuple(mutants))
            reach = set().union(*filter(None, silent))
            self.noticed_by |= dict(zip(target.having("silent", "throw"), [*silent, reach], strict=True))
            self.targets.append(target)
        suite = Suite(self.run, self.outcome(dict.fromkeys(TESTS, "passed")), ())
        self.trials = MutantTrials(suite, lambda breaks, dormant=False: (list(breaks), dormant))

    def run(self, trial):
        (breaks, dormant), request = trial.tree, trial.request
        self.runs += 1
        self.whole_runs += request.chosen is None
        noticed = [self.noticed_by[each] for each in breaks]
        if None in noticed:
            return self.outcome({TestId("t"): "unloaded"})
        failing, results = self.readers.union(*([] if dormant else noticed)), {}
        for test in TESTS:
            if request.chosen is None or test in request.chosen:
                results[test] = "failed" if test in failing else "passed"
                if test in failing and request.stop_at_failure:
                    break
        return self.outcome(results)

    @staticmethod
    def outcome(results):
        passed = set(results.values()) <= {"passed"}
        cases = {test: Case(result, step=0) for test, result in results.items()}
        return Outcome(exit_code=int(not passed), report=Report(cases, [TestStep("", (), "", {}, passed)]))

    def states(self, likely=()):
        check_each(self.trials, self.targets, [lambda target: likely])
        return [self.trials.state(target) for target in self.targets]


@given(st.lists(st.lists(st.none() | SOME_TESTS, min_size=1, max_size=4), max_size=6), SOME_TESTS, SOME_TESTS)
def test_a_function_is_checked_exactly_if_a_test_notices_its_behaviour(functions, likely, readers):
    expected = ["checked" if set().union(*filter(None, silent)) - readers else "untested" for silent in functions]
    assert Model(functions, readers).states(likely) == expected


def test_functions_that_the_likely_tests_check_cost_no_run_of_the_whole_suite():
    model = Model([[{TESTS[0]}]] * 20)
    assert (set(model.states({TESTS[0]})), model.whole_runs) == ({"checked"}, 0)


@given(
    st.lists(st.lists(st.sets(st.sampled_from(TESTS), max_size=2), min_size=1, max_size=2), min_size=16, max_size=24)
)
@settings(max_examples=30)
def test_trying_many_at_once_credits_no_function_with_anothers_test(functions):
    expected = ["checked" if set().union(*silent) else "untested" for silent in functions]
    assert Model(functions).states(TESTS) == expected


def test_many_functions_with_a_test_each_take_few_runs():
    model = Model([[{test}] for test in TESTS])
    assert (set(model.states(TESTS)), model.runs) == ({"checked"}, 13)


def test_any_number_of_untested_functions_cost_two():
    model = Model([[set(), set(), set()]] * 20)
    assert (set(model.states()), model.whole_runs) == ({"untested"}, 2)
