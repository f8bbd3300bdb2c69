"""Searches, in few trials, for mutants that tests notice."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import zip_longest

from vibegit.proof.logic import Break, Target, combinable
from vibegit.proof.mutant_trials import Catch, MutantTrials
from vibegit.proof.suite import Seen
from vibegit.toolchains.results import TestId

Likely = Callable[[Target], Collection[TestId]]

_EARLY_MUTANTS = 2  # of each target, that the likely tests get before the whole suite does
_MANY = 16  # mutants, from which it pays to try them in groups


def check_each(trials: MutantTrials, targets: Sequence[Target], likely: Sequence[Likely]) -> None:
    """Tries each target until one of its mutants is caught. `likely` gives the tests to ask first, in turn."""
    if trials.suite.can_choose:
        for tests_for in likely:
            _ask_likely_tests(trials, _unchecked(trials, targets), tests_for)
    _ask_every_test(trials, targets)
    _ask_tests_that_reach(trials, _unchecked(trials, targets))


def first_caught(trials: MutantTrials, choices: Iterable[Sequence[Break]], tests: Collection[TestId]) -> Break | None:
    """Looks for one mutant that one of these tests notices. Each choice is a target's mutants, the best first."""
    for round_ in zip_longest(*choices):
        waiting = [each for each in round_ if each]
        while waiting:
            group, waiting = combinable(waiting)
            if found := _bisect(trials, group, tests):
                return found
    return None


def survives(trials: MutantTrials, one: Break, likely: Collection[TestId]) -> bool:
    """Whether every test passes with the mutant."""
    if likely and trials.suite.can_choose:
        trials.try_one(one, likely)
    if not trials.is_decided(one):
        trials.try_one(one, None)
    return trials.has_survived(one)


def _unchecked(trials: MutantTrials, targets: Iterable[Target]) -> list[Target]:
    return [target for target in targets if target not in trials.checked]


def _try_in_turn(trials: MutantTrials, mutants: Iterable[Break], tests: Collection[TestId]) -> None:
    for each in mutants:
        if each.target not in trials.checked:
            trials.try_one(each, tests)


def _ask_likely_tests(trials: MutantTrials, targets: list[Target], tests_for: Likely) -> None:
    group = trials.first_mutants(targets)
    tests = {test for target in targets for test in tests_for(target)}
    if len(group) > 2 and tests:
        trusted = trials.run_dormant(group, tests)
        if len(group) >= _MANY:
            _try_many(trials, group, trusted)
    for target in targets:
        _try_in_turn(trials, trials.mutants(target)[:_EARLY_MUTANTS], tests_for(target))


def _try_many(trials: MutantTrials, group: list[Break], tests: set[TestId]) -> None:
    """Finds the tests that each notice just one of many mutants, in two runs for each bit of a mutant's number.

    One run has the mutants with that bit set, and the other has the rest. Such a test fails in exactly one of each
    pair, and so spells out the number. Any other test fails in both or in neither, at some bit.
    """
    numbers = dict.fromkeys(tests, 0)
    for place in range((len(group) - 1).bit_length()):
        pair = _run_pair(trials, group, 1 << place, numbers) if numbers else None
        if pair is None:
            return
        ones, zeros = pair
        spelt = {test: numbers[test] | 1 << place for test in ones.red & zeros.green}
        numbers = spelt | {test: numbers[test] for test in ones.green & zeros.red}
    failing = ones if ones.red else zeros
    for test, number in numbers.items():
        if number < len(group):
            trials.record(group[number], Catch({test}, failing.outcome))


def _run_pair(
    trials: MutantTrials, group: list[Break], bit: int, tests: Collection[TestId]
) -> tuple[Seen, Seen] | None:
    ones = trials.run([each for number, each in enumerate(group) if number & bit], tests)
    zeros = trials.run([each for number, each in enumerate(group) if not number & bit], tests)
    return (ones, zeros) if ones and zeros else None


def _ask_every_test(trials: MutantTrials, targets: Sequence[Target]) -> None:
    """Breaks all the suspects in one run, until each is caught or has a mutant that the whole suite passes."""
    while trials.has_time:
        group = trials.first_mutants(each for each in targets if trials.state(each) == "not_tried")
        if not group:
            return
        _sift(trials, group)


def _sift(trials: MutantTrials, group: list[Break]) -> None:
    """Decides at least one mutant of the group against the whole suite, if there is time."""
    if len(group) == 1:
        trials.try_one(group[0], None)
        return
    seen = trials.run(group, None)
    if seen is None or not seen.noticed:
        return
    if not trials.suite.can_choose:
        _note_ability_to_fail(trials, group, seen)
    elif seen.red:
        for each in group:
            trials.try_one(each, seen.red)
        if any(map(trials.is_decided, group)):
            return
    half = len(group) // 2
    _sift(trials, group[:half])
    _sift(trials, group[half:])


def _note_ability_to_fail(trials: MutantTrials, group: list[Break], seen: Seen) -> None:
    """Time may run out before the suspects are told apart, and the proof still needs one catch."""
    if trials.any_catch is None and (tests := trials.run_dormant(group, None) & seen.noticed):
        trials.any_catch = Catch(tests, seen.outcome)


def _ask_tests_that_reach(trials: MutantTrials, suspects: list[Target]) -> None:
    """Gives the suspects' other mutants to the tests that execute them, which a throw picks out."""
    waiting = [throw for target in suspects if _untried(trials, target) for throw in target.having("throw")]
    while waiting:
        group, waiting = combinable(waiting)
        seen = trials.run(group, None)
        if seen and seen.noticed:
            for throw in group:
                own = seen if len(group) == 1 else trials.run([throw], seen.noticed)
                _try_untried(trials, throw.target, own)


def _try_untried(trials: MutantTrials, target: Target, reaching: Seen | None) -> None:
    if reaching and reaching.noticed:
        _try_in_turn(trials, _untried(trials, target), reaching.noticed)


def _untried(trials: MutantTrials, target: Target) -> list[Break]:
    return [each for each in trials.mutants(target) if each != trials.survivors.get(target)]


def _bisect(trials: MutantTrials, group: list[Break], tests: Collection[TestId]) -> Break | None:
    """Finds a mutant of the group that the tests notice. The first is the likeliest, so it is tried alone."""
    first, rest = group[0], group[1:]
    trials.try_one(first, tests)
    if first in trials.catches and not trials.catches[first].tests.isdisjoint(tests):
        return first
    if len(rest) > 1:
        seen = trials.run(rest, tests)
        if seen is None or not seen.noticed:
            return None
    half = (len(rest) + 1) // 2
    for part in filter(None, (rest[:half], rest[half:])):
        if found := _bisect(trials, part, tests):
            return found
    return None
