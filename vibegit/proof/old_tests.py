"""Plans the trials that show whether the base's tests were left straight."""

import re
from collections.abc import Collection
from functools import cached_property

from vibegit.proof import excerpts, losses
from vibegit.proof.change import Change, FileChange
from vibegit.proof.observations import OldTests
from vibegit.proof.remembered import RememberedTests
from vibegit.proof.suite import Stopped, Suite
from vibegit.proof.trial import Outcome
from vibegit.toolchains import registry
from vibegit.toolchains.language import TestFileChange, Unparsable
from vibegit.toolchains.results import TestId


class OldTestsPlan:
    def __init__(self, change: Change, proof: Outcome, remembered: RememberedTests) -> None:
        self._change, self._proof, self._remembered = change, proof, remembered
        self._baseline: Outcome | None = None
        self._is_remembered = False
        self._steers = any(change.sides.steers_the_run(file.path) for file in change.verifier)
        # A script may start other runners at the base, and a runner's arguments may lack a file that is deleted.
        self._needs_whole_command = self._steers or any(not file.after for file in change.verifier)

    def list_base(self, suite: Suite, listed: Outcome | None) -> set[TestId]:
        """Finds out which tests the base has, unless they are `listed` already. Returns the new ones that pass."""
        change = self._change
        # An earlier step of the command may fail at the base, and so keep the runners from listing anything.
        if listed and listed.tree == change.baseline and (listed.report or not suite.has_results):
            self._baseline = self._remember(listed)
        elif suite.has_results:
            self._baseline = self._remembered.get(change.baseline, change.terms)
            self._is_remembered = self._baseline is not None
            self._baseline = self._baseline or self._list(suite)
        elif change.base_has_tests and change.sides.base_scripts.starts_runner:
            self._baseline = self._list(suite)  # the work may have silenced the runner
        return losses.new_tests(self._baseline, self._proof)

    def gather(self, suite: Suite) -> OldTests:
        seen, change = OldTests(baseline=self._baseline), self._change
        if change.verifier and change.base_has_tests:
            seen.original = self._original(suite)
            seen.exit_code_counts = self._steers or not all(change.sides.is_test(file.path) for file in change.verifier)
        if self._is_remembered and losses.doubtful(seen, self._proof):
            seen.baseline = self._list(suite)
        doubtful = losses.doubtful(seen, self._proof)
        if seen.baseline and (unknown := doubtful & seen.baseline.having("listed")):
            seen.at_base = self._run(suite, "baseline", change.baseline, unknown)
        seen.expectations = excerpts.expectations(change, {test.file for test in doubtful})
        return seen

    def _list(self, suite: Suite) -> Outcome:
        return self._remember(self._run(suite, "baseline", self._change.baseline, None, list_only=True))

    def _remember(self, listed: Outcome) -> Outcome:
        """Keeps the lists of a runner that had to run the tests to list them. The result may be the next base."""
        change = self._change
        if listed.green:
            self._remembered.put(change.baseline, change.terms, listed)
            self._remembered.put(change.given, change.terms, self._proof)
        return listed

    def _original(self, suite: Suite) -> Outcome | None:
        """Runs the base's version of each changed test file; or of all, if the change could reach other tests."""
        change = self._change
        files = None
        if suite.can_choose and not self._steers and all(map(self._is_self_contained, change.verifier)):
            files = [TestId(file.path) for file in change.verifier if file.before]
            if not files:
                return None
        outcome = self._run(suite, "original", change.original, files)
        if outcome.killed:
            raise Stopped("original", outcome)
        return None if _has_no_tests(outcome) and _has_no_tests(self._baseline) else outcome

    def _run(
        self, suite: Suite, name: str, tree: str, tests: Collection[TestId] | None, *, list_only: bool = False
    ) -> Outcome:
        """Runs the runners alone where that works, and otherwise the whole command."""
        is_whole_suite = tests is None and not list_only
        alone = suite.method == "steps" and not self._needs_whole_command and not is_whole_suite
        outcome = suite.outcome(name, tree, tests, list_only=list_only, whole_command=not alone)
        if alone and not outcome.killed and not _is_complete(outcome):
            outcome = suite.outcome(name, tree, tests, list_only=list_only, whole_command=True)
        base_does_not_build = outcome.failed_step == "set-up" and name == "baseline"
        if outcome.infrastructure_error and not base_does_not_build:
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
        reports = (outcome.report for outcome in (self._proof, self._baseline) if outcome)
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


def _has_no_tests(outcome: Outcome | None) -> bool:
    report = outcome.report if outcome else None
    return report is not None and not report.cases and not report.cut_short


def _is_complete(outcome: Outcome) -> bool:
    """Whether tests were found and loaded. If not, they may need an earlier step of the command."""
    report = outcome.report
    return report is not None and bool(report.cases) and not report.cut_short and not outcome.having("unloaded")
