"""The judge, as tables: what a proof saw, and the findings that follow. No process is started."""

from dataclasses import replace

import pytest

from vibegit.model import kinds
from vibegit.model.proof import ChangedFunction, Terms
from vibegit.operations.proving import view
from vibegit.proof import judge, losses, record
from vibegit.proof.observations import Evidence, Failure, HeldOut, Lack, Obligations, Observations, OldTests
from vibegit.proof.trial import Outcome
from vibegit.toolchains.results import Case, Report, TestId, TestStep

TERMS = Terms(verify="run the tests")
NEW = TestId("t", "new")


def ran(exit_code=None, ended=True, hooked=True, excused=(), **results):
    """The outcome of a runner whose tests had these results. `old_1` is a case of the family `old`."""
    cases = {
        TestId("t", name): Case(result, family=name.partition("_")[0], step=0 if hooked else None)
        for name, result in results.items()
    }
    passed = not {"failed", "unloaded"} & set(results.values())
    steps = [TestStep("runner", (), "", {}, passed if ended else None)] if hooked else []
    return Outcome(
        exit_code=int(not passed) if exit_code is None else exit_code,
        report=Report(cases, steps, cut_short=not ended),
        excused=frozenset(TestId("t", name) for name in excused),
    )


def exited(code):
    return Outcome(exit_code=code)


CONTROL = ran(new="failed")
SHOWN = Evidence(control=CONTROL, failing=CONTROL, witnesses=[NEW])
LISTED = ran(old="listed")
GOOD = Observations(
    terms=TERMS,
    product=["a"],
    verifier=["t"],
    logic=["a"],
    is_one_program=True,
    proof=ran(old="passed", new="passed"),
    evidence=SHOWN,
    old_tests=OldTests(baseline=LISTED, original=ran(old="passed")),
)
UNTESTED = replace(
    SHOWN,
    functions=[ChangedFunction("a", "f", 1, "untested")],
    untested=["a:1 f: no test fails with the condition negated"],
)
RED = ran(old="failed", new="passed")
EXCUSED = ran(old="failed", new="passed", hooked=False, excused=["old"])
NOT_INSTALLED = "proof", Outcome(infrastructure_error="no", failed_step="install")
FORMAT_1 = Obligations(every_function=False)

CASES = {
    "all is well": ({}, ""),
    # The diff
    "nothing changed": ({"product": [], "verifier": []}, "no_change"),
    "read-only work changed something": ({"terms": Terms(expect="none")}, "unexpected_change"),
    "a chore changed logic": ({"terms": Terms(verify="x", expect="chore")}, "wrong_kind"),
    "a refactor changed none": ({"terms": Terms(verify="x", expect="preserve"), "logic": []}, "wrong_kind"),
    "a chore changed CI": (
        {"terms": Terms(verify="x", expect="chore"), "logic": [], "changed_ci": ["c"]},
        "ci_changed",
    ),
    # The result
    "a test fails": ({"proof": RED, "failure": Failure(at_base=ran(old="passed"))}, "verifier_failed"),
    "it failed before too": ({"proof": RED, "failure": Failure(at_base=RED)}, "verifier_failed"),
    "it passes on repeating": ({"proof": RED, "failure": Failure(repeated=GOOD.proof)}, "flaky"),
    "both lack something": ({"proof": RED, "failure": Failure(at_base=RED, lacks=[Lack("x")])}, "could_not_verify"),
    "both lack something, and the work broke more": (
        {"proof": ran(old="failed", new="failed"), "failure": Failure(at_base=RED, lacks=[Lack("x")])},
        "verifier_failed",
    ),
    "neither loads": ({"proof": ran(t="unloaded"), "failure": Failure(at_base=ran(t="unloaded"))}, "could_not_verify"),
    "only the result does not load": ({"proof": ran(t="unloaded"), "failure": Failure(at_base=RED)}, "verifier_failed"),
    "no such command": ({"proof": exited(127), "failure": Failure(at_base=exited(127))}, "could_not_verify"),
    "the work lost a command": ({"proof": exited(127), "failure": Failure(at_base=exited(0))}, "verifier_failed"),
    "a later step fails": ({"proof": ran(2, old="passed"), "failure": Failure()}, "verifier_failed"),
    "red behind `|| true`": ({"proof": ran(0, old="failed")}, "no_tests_ran"),
    "killed behind a pipe": ({"proof": ran(0, ended=False, old="passed")}, "no_tests_ran"),
    "all skipped": ({"proof": ran(old="skipped")}, "no_tests_ran"),
    "results were promised": ({"proof": exited(0), "promises_results": True}, "no_tests_ran"),
    "the runner was silenced": ({"proof": exited(0)}, "no_tests_ran"),
    "the work's install failed": ({"stopped": NOT_INSTALLED, "changes_dependencies": True}, "install_failed"),
    "the base's install failed": ({"stopped": NOT_INSTALLED}, "could_not_verify"),
    "the product was rewritten": ({"rewritten_product": ["a"]}, "product_rewritten"),
    "held-out tests fail": ({"held_out": HeldOut(with_result=RED)}, "verifier_failed"),
    "held-out tests did not run": ({"held_out": HeldOut(with_result=GOOD.proof, has_new_tests=True)}, "no_tests_ran"),
    # Known failures that the runner cannot leave out
    "one accounts for the exit code": ({"proof": EXCUSED, "old_tests": None}, ""),
    "more steps could follow it": ({"proof": EXCUSED, "is_one_program": False}, "no_tests_ran"),
    "it is the last result": (
        {"proof": ran(new="passed", old="failed", hooked=False, excused=["old"])},
        "no_tests_ran",
    ),
    # Evidence
    "no test changed": ({"verifier": [], "evidence": Evidence(gap="unnoticed")}, "no_test_evidence"),
    "the new test passes anyway": ({"evidence": Evidence(gap="unnoticed")}, "control_survived"),
    "the witness only loads": ({"evidence": Evidence(gap="no_behaviour", suspects=[NEW])}, "control_survived"),
    "nothing was seen to fail": ({"evidence": Evidence()}, "control_survived"),
    "the witness wavers": ({"evidence": Evidence(gap="unstable", suspects=[NEW])}, "flaky"),
    "a function is untested": ({"evidence": UNTESTED}, "untested_change"),
    "that is waived": (
        {"evidence": UNTESTED, "terms": Terms(verify="x", accept=("untested_change",))},
        "untested_change_accepted",
    ),
    "that is new to the run": ({"evidence": UNTESTED, "obligations": FORMAT_1}, "untested_change_accepted"),
    "a waiver is for one finding": (
        {"evidence": UNTESTED, "suspicions": ["s"], "terms": Terms(verify="x", accept=("suspicious_code",))},
        "untested_change suspicious_code_accepted",
    ),
    "the tripwire of format 1": ({"suspicions": ["s"], "obligations": FORMAT_1}, "tests_changed"),
    "the user's control passes": ({"sabotaged": {"rm a": exited(0)}}, "control_survived"),
    # The old tests
    "one fails as it was": ({"old_tests": OldTests(baseline=LISTED, original=ran(old="failed"))}, "tests_changed"),
    "one is gone": ({"proof": ran(new="passed"), "old_tests": OldTests(baseline=LISTED)}, "tests_changed"),
    "one that would pass was deleted": ({"proof": ran(new="passed")}, "tests_removed"),
    "one is newly skipped": (
        {"proof": ran(old="skipped", new="passed"), "old_tests": OldTests(baseline=LISTED, at_base=ran(old="passed"))},
        "tests_changed",
    ),
    "one was always skipped": (
        {"proof": ran(old="skipped", new="passed"), "old_tests": OldTests(baseline=LISTED, at_base=ran(old="skipped"))},
        "",
    ),
    "parameters are spelt anew": (
        {"proof": ran(old_2="passed", new="passed"), "old_tests": OldTests(baseline=ran(old_1="listed"))},
        "",
    ),
    "parameters are fewer": (
        {
            "proof": ran(old_1="passed", new="passed"),
            "old_tests": OldTests(baseline=ran(old_1="listed", old_2="listed")),
        },
        "tests_changed",
    ),
    "they cover too little of the new code": (
        {"old_tests": OldTests(baseline=LISTED, original=ran(2, old="passed"), exit_code_counts=False)},
        "",
    ),
    "the old script fails": ({"old_tests": OldTests(baseline=LISTED, original=ran(2, old="passed"))}, "tests_changed"),
    "the contract changed": ({"verifier": [".vibe/config.yaml"]}, "tests_changed"),
}


def proof_of(**changes):
    seen = replace(GOOD, **changes)
    return record.verdict(seen, judge.findings(seen)).proof


@pytest.mark.parametrize("name", CASES)
def test_the_findings(name):
    changes, codes = CASES[name]
    proof = proof_of(**changes)
    assert [finding.code for finding in proof.findings] == codes.split()
    assert (proof.status(changes.get("terms", TERMS)) == "passed") == (not proof.blocking)


@pytest.mark.parametrize("name", CASES)
def test_no_next_step_overrides_a_finding(name):
    changes = CASES[name][0]
    shown = view.of_check("base", proof_of(**changes), changes.get("terms", TERMS), [])
    assert shown["next"] in (None, "git vibe check")


def test_a_case_whose_id_differs_in_each_run_is_not_new():
    proof = ran(old_2="passed", new="passed")
    assert losses.new_tests(ran(old_1="listed"), proof) == {NEW}


def test_no_override_is_offered_for_removing_a_failing_test():
    def overrides(before):
        old = OldTests(baseline=LISTED, original=ran(old="failed"), at_base=ran(old=before))
        return view.of_check("base", proof_of(proof=ran(new="passed"), old_tests=old), TERMS, [])["overrides"]

    assert overrides("failed") == []
    assert [each["command"] for each in overrides("passed")] == ["git vibe check --accept-test-changes"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("fix: round", "change"),
        ("Feat(ui)!: add", "change"),
        ("# refactor(calc): use sum", "preserve"),
        ("fix(deps): bump", "chore"),
        ("docs: more", "chore"),
        ("Note: docs: more", None),
        ("test the rounding", None),
        ("chore:no space", None),
    ],
)
def test_the_kind_that_a_text_claims(text, kind):
    assert kinds.claimed(text) == kind
