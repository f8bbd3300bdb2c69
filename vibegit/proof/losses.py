"""Compares the tests of the base with those that ran after the work."""

from collections import Counter

from vibegit.proof.observations import OldTests
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import TestId


def new_tests(baseline: Outcome | None, proof: Outcome) -> set[TestId]:
    """The tests that pass on the result, and that the base does not have."""
    if baseline is None or baseline.report is None:
        return proof.green
    known = baseline.report.cases
    # Some runners list a test without the subtests that it makes as it runs.
    arrived = {test for test in proof.green if test not in known and _family(test, proof) not in known}
    return _without_respelt(arrived, proof, known.keys() - proof.green, baseline)


def doubtful(old: OldTests, proof: Outcome) -> set[TestId]:
    """The base's tests that now fail in their old version, or pass in neither version."""
    failing = old.original.red if old.original else set()
    return _not_passing(old, proof) | failing


def lost(old: OldTests, proof: Outcome) -> set[TestId]:
    """The tests that ran at the base, and no longer do."""
    skipped_before = old.at_base.having("skipped") if old.at_base else set()
    failing = old.original.red if old.original else set()
    return _not_passing(old, proof) - skipped_before - failing


def removed(old: OldTests, proof: Outcome) -> set[TestId]:
    """The tests that would still pass, but that the work deleted or renamed. One that only moved is not among them."""
    if old.original is None:
        return set()
    moved = {test.name for test in proof.green - old.original.green}
    gone = _without_respelt(old.original.green - proof.green, old.original, proof.green - old.original.green, proof)
    return {test for test in gone if test.name not in moved}


def failed_at_base(old: OldTests) -> set[TestId]:
    return {test for outcome in (old.baseline, old.at_base) if outcome for test in outcome.red}


def _not_passing(old: OldTests, proof: Outcome) -> set[TestId]:
    if old.baseline is None:
        return set()
    ran = old.baseline.having("listed", "passed", "failed") - old.baseline.excused - proof.excused
    green = proof.green | (old.original.green if old.original else set())
    gone = _without_respelt(ran - green, old.baseline, proof.green - ran, proof)
    # A file that could not be loaded at the base lists no tests, so skipping it whole would go unseen.
    files_that_ran = {test.file for test in green}
    unloaded = {test.file for test in old.baseline.having("unloaded")} - files_that_ran
    skipped_whole = {test for test in proof.having("skipped") if test.file in unloaded}
    still_failing = old.baseline.red & (ran - green)
    return gone | skipped_whole | still_failing


def _without_respelt(tests: set[TestId], here: Outcome, others: set[TestId], there: Outcome) -> set[TestId]:
    """Of the tests that only one run has, leaves out those whose parameters are only spelt another way.

    That is so if the other run has as many cases of their family to itself. An id may hold the time, for instance.
    """
    ours = Counter(_family(test, here) for test in tests)
    theirs = Counter(_family(test, there) for test in others)
    return {test for test in tests if ours[_family(test, here)] > theirs[_family(test, here)]}


def _family(test: TestId, outcome: Outcome) -> TestId:
    family = outcome.report.cases[test].family if outcome.report else ""
    return TestId(test.file, family or test.name)
