"""Plans the trials that show whether the base's tests were left straight."""

import re
from collections.abc import Collection
from functools import cached_property

from vibegit.proof import excerpts, losses
from vibegit.proof.change import Change, FileChange
from vibegit.proof.observations import OldTests
from vibegit.proof.remembered import RememberedTests
from vibegit.proof.suite import Method, Stopped, Suite
from vibegit.proof.trial import Outcome
from vibegit.toolchains import registry
from vibegit.toolchains.language import TestFileChange, Unparsable
from vibegit.toolchains.results import TestId


class OldTestsPlan:
    def __init__(self, suite: Suite, change: Change, proof: Outcome, remembered: RememberedTests) -> None:
        self._suite, self._change, self._proof, self._remembered = suite, change, proof, remembered
        self._seen = OldTests()
        self._is_remembered = False
        # A runner's own arguments may name files, and a script may start other runners now.
        self._steers = any(change.sides.steers_the_run(file.path) for file in change.verifier)
        self._whole_command = self._steers or any(not file.after for file in change.verifier)

    def list_base(self) -> set[TestId]:
        """Finds out which tests the base has, and returns those that pass on the result and are new."""
        change = self._change
        if self._suite.has_results:
            self._seen.baseline = self._remembered.get(change.baseline, change.terms)
            self._is_remembered = self._seen.baseline is not None
            self._seen.baseline = self._seen.baseline or self._list()
        elif change.base_has_tests and change.sides.base_scripts.starts_runner:
            self._seen.baseline = self._list()  # the work may have silenced the runner
        return losses.new_tests(self._seen.baseline, self._proof)

    def gather(self, method: Method) -> OldTests:
        """`method` is the one that has been seen to work for chosen tests."""
        seen, change = self._seen, self._change
        self._suite.method = method
        if change.verifier and change.base_has_tests and not self._base_is_empty():
            seen.original = self._original()
            seen.exit_code_counts = self._steers or not all(change.sides.is_test(file.path) for file in change.verifier)
        if self._is_remembered and losses.doubtful(seen, self._proof):
            seen.baseline = self._list()
        doubtful = losses.doubtful(seen, self._proof)
        if seen.baseline and (unknown := doubtful & seen.baseline.having("listed")):
            seen.at_base = self._run("baseline", change.baseline, unknown)
        seen.expectations = excerpts.expectations(change, {test.file for test in doubtful})
        return seen

    def _list(self) -> Outcome:
        change = self._change
        outcome = self._run("baseline", change.baseline, None, list_only=True)
        if outcome.green:  # so it could not list them
            self._remembered.put(change.baseline, change.terms, outcome)
            self._remembered.put(change.given, change.terms, self._proof)
        return outcome

    def _base_is_empty(self) -> bool:
        baseline = self._seen.baseline
        return bool(baseline and baseline.report and not baseline.report.cases and not baseline.report.cut_short)

    def _original(self) -> Outcome | None:
        """Runs the base's version of each changed test file; or of all, if the change could reach other tests."""
        change = self._change
        files = None
        if self._suite.can_choose and not self._steers and all(map(self._is_self_contained, change.verifier)):
            files = [TestId(file.path) for file in change.verifier if file.before]
            if not files:
                return None
        outcome = self._run("original", change.original, files)
        if outcome.killed:
            raise Stopped("original", outcome)
        return outcome

    def _run(self, name: str, tree: str, tests: Collection[TestId] | None, *, list_only: bool = False) -> Outcome:
        """Runs the runners alone where that works, and otherwise the whole command."""
        whole_command = self._whole_command or (name == "original" and tests is None)
        outcome = self._suite.outcome(name, tree, tests, list_only=list_only, whole_command=whole_command)
        ran = bool(outcome.report and outcome.report.cases and not outcome.report.cut_short)
        if self._suite.method == "steps" and not whole_command and not outcome.killed:
            loads = list_only or not outcome.having("unloaded")
            if not ran or not loads:
                outcome = self._suite.outcome(name, tree, tests, list_only=list_only, whole_command=True)
        if outcome.infrastructure_error and not (outcome.failed_step == "set-up" and name == "baseline"):
            raise Stopped(name, outcome)
        return outcome

    def _is_self_contained(self, file: FileChange) -> bool:
        """Whether the file holds tests, and what changed in it cannot reach those of other files."""
        if file.path not in self._files_with_tests:
            return False
        compared = self._compare(file)
        if compared is None or compared.runs_more_on_loading:
            return False
        return not self._is_used_elsewhere(file.path, compared.changed_helpers)

    @cached_property
    def _files_with_tests(self) -> set[str]:
        reports = (outcome.report for outcome in (self._proof, self._seen.baseline) if outcome)
        return {test.file for report in reports if report for test in report.cases if test.name}

    def _compare(self, file: FileChange) -> TestFileChange | None:
        language = registry.language_of(file.path)
        before, after = self._change.read(file.before), self._change.read(file.after)
        if language is None or before is None or after is None:
            return None
        try:
            return language.compare_tests(file.path, before, after)
        except Unparsable:
            return None

    def _is_used_elsewhere(self, path: str, helpers: Collection[str]) -> bool:
        if not helpers:
            return False
        change = self._change
        mention = re.compile(rb"\b(?:%s)\b" % b"|".join(re.escape(name.encode()) for name in helpers))
        others = (change.objects.item(change.base, other) for other in self._files_with_tests - {path, ""})
        return any(mention.search(change.read(item) or b"") for item in others)
