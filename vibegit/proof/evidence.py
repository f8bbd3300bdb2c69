"""Plans the trials that each kind of work needs, and those that show each changed function checked."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from vibegit.model.proof import ChangedFunction
from vibegit.model.text import clip
from vibegit.proof import mutation
from vibegit.proof.change import Change
from vibegit.proof.logic import Break, Logic, Target, unloadable
from vibegit.proof.mutant_trials import MutantTrials
from vibegit.proof.observations import Evidence, Obligations
from vibegit.proof.suite import Suite
from vibegit.proof.witnesses import Candidates, WitnessPlan
from vibegit.toolchains.results import TestId

_SAMPLE = 5  # tests
_MOST_FOR_TESTS = 60  # functions that tests alone are tried on


class EvidencePlan:
    """`new_tests` pass on the result, and the base does not have them."""

    def __init__(
        self, suite: Suite, change: Change, logic: Logic, new_tests: set[TestId], obligations: Obligations
    ) -> None:
        self._suite, self._change, self._logic, self._obligations = suite, change, logic, obligations
        self._trials = MutantTrials(suite, logic.broken)
        self._evidence = Evidence(new_tests=new_tests)
        changed_files = {file.path for file in change.verifier} | change.with_new_inline_tests
        self._new = [test for test in suite.tests if test in new_tests]
        self._edited = [test for test in suite.tests if test.file in changed_files and test not in new_tests]

    def gather(self) -> Evidence:
        evidence = self._evidence
        match self._change.terms.expect:
            case "change":
                tests = Candidates(new=self._new, edited=self._edited)
                WitnessPlan(self._trials, self._change, self._logic, self._obligations, tests, evidence).find()
                if evidence.witnesses or evidence.gap == "no_behaviour":
                    self._check(self._logic.functions)
                    evidence.functions += [ChangedFunction(path, "", 1, "not_tried") for path in self._logic.unread]
            case "preserve" if self._logic.paths:
                self._show_preserved()
            case "preserve":
                self._show_tests_check()
            case _:
                self._show_able_to_fail()
        evidence.depends_on_order = self._suite.depends_on_order
        return evidence

    # Other kinds of work

    def _choose_method(self) -> list[TestId]:
        """Settles on a method under which a sample of the tests passes on the result, and returns the sample."""
        sample = (self._new or self._edited or self._suite.tests)[:_SAMPLE]
        while self._suite.can_choose and not self._suite.passes(self._change.result, sample):
            self._suite.fall_back()
        return sample

    def _show_preserved(self) -> None:
        logic, evidence = self._logic, self._evidence
        # Putting a function back cannot show in a refactor.
        targets = [_without_put_back(each) for each in logic.functions] + logic.outside
        if not targets:
            self._show_able_to_fail()
            return
        self._choose_method()
        self._check(targets)
        if self._trials.any_catch:
            evidence.failing = self._trials.any_catch.outcome
        elif self._obligations.every_function:
            self._show_able_to_fail()
        elif found := mutation.first_caught(
            self._trials, [each.having("throw") for each in targets], self._suite.tests
        ):
            evidence.failing = self._trials.catches[found].outcome
        else:
            evidence.gap = "unnoticed"

    def _show_tests_check(self) -> None:
        """The tests that the work added or changed must notice a mutant somewhere in the product."""
        self._choose_method()
        tests = self._new or self._edited or self._suite.tests
        functions = list(islice(self._likeliest_functions(), _MOST_FOR_TESTS))
        choices = [each.having("silent" if self._obligations.every_function else "throw") for each in functions]
        if found := mutation.first_caught(self._trials, choices, tests):
            self._evidence.failing = self._trials.catches[found].outcome
        elif self._trials.had_their_chance(choices):
            self._evidence.gap, self._evidence.suspects = "no_behaviour", tests
        else:
            self._show_able_to_fail()

    def _likeliest_functions(self) -> list[Target]:
        """The product's functions, those first that the work's test code names."""
        added, everywhere = set(), set()
        for file in self._change.verifier:
            before, after = (self._change.read(item) or b"" for item in (file.before, file.after))
            added |= _words(b"\n".join(set(after.splitlines()) - set(before.splitlines())))
            everywhere |= _words(after) | _words(file.path.encode())
        functions = [each for path in self._logic.whole_product() for each in self._logic.all_functions(path)]

        def distance(target: Target) -> tuple[bool, bool, bool, bool]:
            owner, _, name = target.name.rpartition(".")
            return name not in added, owner not in added, name not in everywhere, _stem(target.path) not in everywhere

        return sorted(functions, key=distance)

    def _show_able_to_fail(self) -> None:
        """The verifier must fail when no file of the product can be loaded."""
        evidence, product = self._evidence, self._logic.whole_product()
        if not product:
            evidence.gap = "nothing_to_break"
            return
        sample = self._choose_method()
        broken = self._logic.broken(map(unloadable, product))
        for tests in (sample, None) if self._suite.can_choose else (None,):
            seen = self._suite.run("mutant", broken, tests, stop_at_failure=True)
            if seen.noticed:
                evidence.failing = seen.outcome
                return
        evidence.gap = "unnoticed"

    # Each changed function

    def _check(self, targets: Sequence[Target]) -> None:
        evidence, trials = self._evidence, self._trials
        if self._obligations.every_function or self._suite.has_time:
            mutation.check_each(trials, targets, [lambda target: {*evidence.witnesses, *self._new}, self._nearby])
        for target in targets:
            state = trials.state(target)
            if target.name or state != "checked":
                evidence.functions.append(ChangedFunction(target.path, clip(target.name, 160), target.line, state))
            if state == "untested":
                evidence.untested.append(_described(trials.survivors[target]))
        self._try_further_mutants([target for target in targets if target in trials.checked])

    def _try_further_mutants(self, targets: list[Target]) -> None:
        further = (each for target in targets for each in target.having("silent") if each not in self._trials.catches)
        for each in islice(further, self._change.terms.mutants):
            if mutation.survives(self._trials, each, {*self._new, *self._nearby(each.target)}):
                self._evidence.survivors.append(_described(each))

    def _nearby(self, target: Target) -> set[TestId]:
        """The tests in files that the work edited, that name the target, or that are named after its file."""
        name, stem = target.name.rpartition(".")[2], _stem(target.path)
        files = {file for file, words in self._words_by_file.items() if name in words or stem in _stem(file)}
        return {test for test in self._suite.tests if test.file in files} | set(self._edited)

    @cached_property
    def _words_by_file(self) -> dict[str, set[str]]:
        change = self._change
        items = {test.file: None for test in self._suite.tests if test.file}
        return {file: _words(change.read(change.objects.item(change.result, file)) or b"") for file in items}


def _without_put_back(target: Target) -> Target:
    return replace(target, mutants=tuple(each for each in target.mutants if each.kind != "put_back"))


def _described(survivor: Break) -> str:
    target, mutant = survivor
    where = f" on line {mutant.line}" if target.name and mutant.kind == "silent" else ""
    return f"{clip(str(target), 400)}: no test fails with {mutant.description}{where}"


def _words(text: bytes) -> set[str]:
    return set(re.findall(r"\w+", text.decode(errors="replace")))


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
