"""Plans the trials that show a change, and that show each changed function checked."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from vibegit.model.proof import ChangedFunction
from vibegit.proof.change import Change
from vibegit.proof.logic import Break, Logic, Target, unloadable
from vibegit.proof.mutation import Mutation
from vibegit.proof.observations import Evidence, Obligations
from vibegit.proof.suite import Seen, Suite
from vibegit.proof.trial import Outcome
from vibegit.toolchains import dependencies
from vibegit.toolchains.results import TestId

_REPEATS = 2  # beyond the first time, with the change and without it
_MOST_REPEATED = 5  # witnesses
_MOST_FOR_TESTS = 60  # functions that tests alone are tried on


class EvidencePlan:
    """`new_tests` pass on the result, and the base does not have them."""

    def __init__(
        self, suite: Suite, change: Change, logic: Logic, new_tests: set[TestId], obligations: Obligations
    ) -> None:
        self._suite, self._change, self._logic, self._obligations = suite, change, logic, obligations
        self._mutation = Mutation(suite, logic.broken)
        self._evidence = Evidence(new_tests=new_tests)
        changed_files = {file.path for file in change.verifier} | change.with_new_inline_tests
        self._new = [test for test in suite.tests if test in new_tests]
        self._edited = [test for test in suite.tests if test.file in changed_files and test not in new_tests]

    def gather(self) -> Evidence:
        evidence = self._evidence
        match self._change.terms.expect:
            case "change":
                self._show_change()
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

    # A change

    def _show_change(self) -> None:
        """Finds witnesses, by a method under which they also pass on the result."""
        evidence = self._evidence
        while control := self._control():
            witnesses = self._preferred(control.noticed)
            if self._passes_on_result(witnesses[:_MOST_REPEATED]):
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
        eligible = self._eligible()
        for tests in (self._new, self._edited) if self._suite.can_choose else ():
            if tests and eligible is None and (seen := self._run_control(tests)):
                return seen
        if eligible != [] and (seen := self._run_control(eligible)):
            return seen
        if self._suite.known_failures and self._suite.can_choose:
            mended = self._suite.take_in_known_failures(self._change.result)
            return self._run_control(mended) if mended else None
        return None

    def _eligible(self) -> list[TestId] | None:
        """The tests that may show the change, if not all.

        Where no logic changed, the work's own tests could only be reading a comment or the prose.
        """
        changes_dependencies = any(dependencies.is_dependency_file(file.path) for file in self._change.product)
        if self._logic.paths or changes_dependencies or self._change.terms.untested or not self._change.verifier:
            return None
        if not self._suite.has_results:
            return None if not self._change.base_has_tests else []
        touched = {*self._new, *self._edited}
        return [test for test in self._suite.tests if test not in touched]

    def _run_control(self, tests: Collection[TestId] | None) -> Seen | None:
        seen = self._suite.run("control", self._change.control, tests)
        self._evidence.control = seen.outcome
        stranded = {test for test in self._new if test.file in self._change.with_new_inline_tests} - seen.green
        if not self._suite.has_results and self._change.with_new_inline_tests:
            stranded = set(self._suite.tests)
        seen = seen._replace(unreached=seen.unreached | stranded)
        return seen if seen.noticed else None

    def _preferred(self, tests: set[TestId]) -> list[TestId]:
        """The new ones among them, or else all."""
        return [test for test in self._new if test in tests] or [test for test in self._suite.tests if test in tests]

    def _weigh(self, control: Seen, witnesses: list[TestId]) -> None:
        """Accepts the witnesses if they show behaviour, and do so every time."""
        evidence = self._evidence
        tree = self._change.control
        failing: Outcome | None = control.outcome
        choices = self._showing_mutants(only_loading=not control.red)
        if choices and (found := self._mutation.first_caught(choices, witnesses)):
            catch = self._mutation.catches[found]
            if not control.red or control.outcome.ok:
                tree, failing, witnesses = self._logic.broken([found]), catch.outcome, self._preferred(catch.tests)
        elif self._shows_nothing(choices):
            evidence.gap, evidence.suspects = "no_behaviour", witnesses
            return
        elif not control.red:
            evidence.only_loading = True
            failing = self._failing_to_load(control)
        evidence.failing = failing
        evidence.witnesses = witnesses if evidence.only_loading else self._stable(tree, witnesses)

    def _showing_mutants(self, *, only_loading: bool) -> list[list[Break]]:
        """The mutants of which a witness must notice one, for each target. Empty if its failure is enough.

        Failing to load shows only that a name is new. Failing beside a stub, or where nothing but functions changed,
        may come from looking at the code rather than from running it.
        """
        functions = self._logic.functions
        if not self._obligations.every_function:
            needed = only_loading or (self._suite.has_results and any(each.is_new for each in functions))
            needed = needed or any(each.is_stub for each in functions)
            return [each.having("throw", "put_back") for each in functions] if needed else []
        has_stubs = any(each.is_stub for each in functions)
        if not only_loading and not has_stubs and not self._logic.only_in_functions:
            return []
        choices = [_showing(each, only_loading) for each in functions]
        return choices + [found for each in self._logic.outside if (found := each.having("silent"))]

    def _shows_nothing(self, choices: list[list[Break]]) -> bool:
        """Whether the witnesses had their chance at these mutants. If none builds, or time is up, they had none."""
        mutants = [each for choice in choices for each in choice]
        if not choices or not self._mutation.all_tried(mutants):
            return False
        return not mutants or not self._mutation.none_builds(mutants)

    def _failing_to_load(self, control: Seen) -> Outcome | None:
        """Tests inside new product code are merely absent from the control, so it takes another trial to fail."""
        if not control.outcome.ok:
            return control.outcome
        broken = self._logic.broken(map(unloadable, self._change.with_new_inline_tests))
        seen = self._suite.run("mutant", broken, control.unreached)
        return seen.outcome if seen.noticed else None

    def _stable(self, without: str, witnesses: list[TestId]) -> list[TestId]:
        """The witnesses, less those that pass on repeating without the change, or fail on repeating with it."""
        repeated = witnesses[:_MOST_REPEATED]
        stable = set(repeated)
        for _ in range(_REPEATS):
            if stable and self._suite.has_time:
                stable &= self._suite.run("repeat", without, stable).noticed
        if stable and self._suite.has_time:  # it has passed twice already
            stable &= self._suite.run("repeat", self._change.result, stable).green
        if not stable:
            self._evidence.gap, self._evidence.suspects = "unstable", repeated
            return []
        return [test for test in witnesses if test in stable or test not in repeated]

    def _passes_on_result(self, tests: Collection[TestId]) -> bool:
        return not self._suite.has_time or self._suite.run("repeat", self._change.result, tests).green == set(tests)

    # Other kinds of work

    def _choose_method(self) -> list[TestId]:
        """Settles on a method under which a sample of the tests passes on the result, and returns the sample."""
        sample = (self._new or self._edited or self._suite.tests)[:_MOST_REPEATED]
        while self._suite.can_choose and not self._passes_on_result(sample):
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
        if self._mutation.any_catch:
            evidence.failing = self._mutation.any_catch.outcome
        elif self._obligations.every_function:
            self._show_able_to_fail()
        elif found := self._mutation.first_caught([each.having("throw") for each in targets], self._suite.tests):
            evidence.failing = self._mutation.catches[found].outcome
        else:
            evidence.gap = "unnoticed"

    def _show_tests_check(self) -> None:
        """The tests that the work added or changed must notice a mutant somewhere in the product."""
        self._choose_method()
        tests = self._new or self._edited or self._suite.tests
        functions = list(islice(self._likeliest_functions(), _MOST_FOR_TESTS))
        choices = [each.having("silent" if self._obligations.every_function else "throw") for each in functions]
        if found := self._mutation.first_caught(choices, tests):
            self._evidence.failing = self._mutation.catches[found].outcome
        elif self._shows_nothing(choices):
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
        evidence, mutation = self._evidence, self._mutation
        if self._obligations.every_function or self._suite.has_time:
            mutation.check(targets, [lambda target: {*evidence.witnesses, *self._new}, self._nearby])
        for target in targets:
            state = mutation.state(target)
            if target.name or state != "checked":
                evidence.functions.append(ChangedFunction(target.path, target.name, target.line, state))
            if state == "untested" and (survivor := mutation.survivor(target)):
                evidence.untested.append(_described(survivor))
        further = (each for target in targets if target in mutation.caught for each in target.having("silent"))
        untried = (each for each in further if each not in mutation.catches)
        for each in islice(untried, self._change.terms.mutants):
            if mutation.survives(each, {*self._new, *self._nearby(each.target)}):
                evidence.survivors.append(_described(each))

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


def _showing(function: Target, only_loading: bool) -> list[Break]:
    """The function's mutants that can show a change. A test that only fails to load must notice the old version."""
    if function.is_stub:
        return []
    put_back, silent = function.having("put_back"), function.having("silent")
    if only_loading and put_back:
        return put_back
    return put_back + (silent or function.having("throw"))


def _without_put_back(target: Target) -> Target:
    return replace(target, mutants=tuple(each for each in target.mutants if each.kind != "put_back"))


def _described(survivor: Break) -> str:
    target, mutant = survivor
    where = f" on line {mutant.line}" if target.name and mutant.kind == "silent" else ""
    return f"{target}: no test fails with {mutant.description}{where}"


def _words(text: bytes) -> set[str]:
    return set(re.findall(r"\w+", text.decode(errors="replace")))


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
