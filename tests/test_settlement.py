"""The settlement table, and the fold that feeds it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from vibegit.model.claim import Claim, ReportError
from vibegit.model.entry import Entry, VectorClock
from vibegit.model.errors import Refusal
from vibegit.model.events import DeliveryChecked, Ended, Launched, Proved, ResultMoved, Reviewed
from vibegit.model.plans import Target
from vibegit.model.proof import Cell, Finding, Proof, Terms
from vibegit.model.settlement import in_inbox, settle
from vibegit.model.stream import step

RUN, RESULT, MAIN = "impl-20270102-143005-3fa9c1", "1" * 40, Target("main")
TERMS = Terms(verify="make test")
PASSED = Proof(cells=(Cell("proof", True), Cell("control", False)))
DONE = Ended("exited", 0, RESULT, Claim("completed"))
BROKEN = ReportError("report_frontmatter_malformed", 2, "bad")
PRESENT, ABSENT = DeliveryChecked(MAIN, "present", "2" * 40), DeliveryChecked(MAIN, "absent", "3" * 40)


def found(code):
    return Proof((Finding(code, "seen"),), PASSED.cells)


def proved(proof=PASSED, reason="", **terms):
    return Proved(RESULT, replace(TERMS, **terms), proof, reason)


def apply(run, event):
    files = {"report.md": "4" * 40} if isinstance(event, Ended) and (event.claim or event.report_error) else {}
    return step(run, Entry("5" * 40, VectorClock(0, (1,), 0), 0, "actor", "key", RUN, event, files))


def fold(*events):
    run = apply(None, Launched("agent", "implement", "0" * 40, TERMS, 60, MAIN))
    for event in events:
        run = apply(run, event)
    return run


def claiming(*words):
    return replace(DONE, claim=Claim(*words))


@pytest.mark.parametrize(
    ("events", "bucket", "reason"),
    [
        ([], None, None),
        ([DONE], None, None),
        ([Ended("launch_failed")], "x", "launch_failed"),
        ([replace(DONE, execution="interrupted")], "n", "execution_interrupted"),
        ([replace(DONE, execution="timed_out"), proved()], "n", "execution_timed_out"),
        ([replace(DONE, execution="lost")], "n", "execution_lost"),
        ([replace(DONE, exit_code=1), proved()], "n", "claim_contradicts_exit"),
        ([replace(DONE, exit_code=-9, claim=None), proved()], "x", "execution_failed"),
        ([replace(DONE, claim=None), proved()], "n", "report_missing"),
        ([replace(DONE, claim=None, report_error=BROKEN), proved()], "n", BROKEN.code),
        ([replace(DONE, report_error=BROKEN), proved()], "n", BROKEN.code),
        ([claiming("failed", "completed"), proved()], "n", "claim_inconsistent"),
        ([claiming("FAIL"), proved()], "n", "claim_contradicts_proof"),
        ([claiming("error"), proved(found("verifier_failed"))], "x", "claim_failed"),
        ([claiming("Blocked"), proved()], "n", "claim_blocked"),
        ([claiming("in-progress"), proved()], "n", "claim_partial"),
        ([claiming("completed!"), proved()], "n", "claim_unrecognized"),
        ([replace(DONE, agent_error="overloaded"), proved()], "n", "claim_contradicts_transcript"),
        ([DONE, proved(found("verifier_failed"))], "n", "claim_contradicts_proof"),
        ([DONE, proved(found("no_change"))], "n", "claim_contradicts_proof"),
        ([DONE, proved(Proof(), expect="none")], "n", "proof_undeclared"),
        ([DONE, proved(found("control_survived"))], "n", "proof_invalid"),
        ([DONE, proved(found("a_finding_of_a_later_release"))], "n", "proof_invalid"),
        ([DONE, proved(Proof())], "n", "proof_invalid"),
        ([DONE, proved(holdout="digest")], "n", "proof_invalid"),
        ([DONE, proved(), ResultMoved("6" * 40)], "n", "proof_stale"),
        ([DONE, proved(), PRESENT, ABSENT], "n", "delivery_invalidated"),
        ([DONE, proved(), PRESENT, ABSENT, PRESENT], "f", "proven"),
        ([DONE, proved(), ABSENT], "f", "proven"),
        ([DONE, proved(found("tests_removed"))], "f", "proven"),
        ([claiming("OK", "Done"), proved()], "f", "proven"),
    ],
)
def test_the_table(events, bucket, reason):
    assert settle(fold(*events)) == (bucket, reason)


@pytest.mark.parametrize(
    ("flag", "reason"), [("untrusted", "untrusted_signer"), ("contested", "contested"), ("unsupported", "unsupported")]
)
def test_doubt_about_the_record_comes_first(flag, reason):
    assert settle(replace(fold(DONE, proved()), **{flag: True})) == ("n", reason)


FAILED = [DONE, proved(found("verifier_failed"))]


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ([proved()], "wrong_result"),
        ([DONE, replace(proved(), result="7" * 40)], "wrong_result"),
        ([DONE, DONE], "already_ended"),
        ([DONE, Reviewed("seen")], "run_live"),
        ([DONE, proved(), proved(verify="true")], "reason_required"),
        ([*FAILED, proved()], "reason_required"),
        ([*FAILED, proved(reason="kinder", verify="true")], "verifier_locked"),
        ([*FAILED, proved(found("could_not_verify")), proved(reason="kinder", verify="true")], "verifier_locked"),
        ([DONE, proved(found("verifier_failed"), holdout="digest"), proved(reason="kinder")], "verifier_locked"),
        ([*FAILED, PRESENT], "not_proven"),
        ([claiming("partial"), proved(), PRESENT], "not_proven"),
        ([DONE, proved(), replace(PRESENT, target=Target("other"))], "target_promised"),
    ],
)
def test_the_rules_refuse(events, code):
    run = fold(*events[:-1])
    with pytest.raises(Refusal) as refused:
        apply(run, events[-1])
    assert refused.value.code == code


def test_a_pass_after_a_failure_stays_visible():
    run = fold(*FAILED, proved(reason="the network was down"), proved())
    assert settle(run).bucket == "f"
    assert [(each.code, "network" in each.message) for each in run.proof.findings] == [("passed_on_retry", True)]


def test_a_review_empties_the_inbox_until_the_facts_change():
    reviewed = [DONE, proved(found("control_survived")), Reviewed("a refactor")]
    assert [in_inbox(fold(*reviewed[:2])), in_inbox(fold(*reviewed))] == [True, False]
    assert in_inbox(fold(*reviewed, proved(found("verifier_failed"))))


def mostly(usual, *others):
    return st.sampled_from([usual] * (2 * len(others)) + list(others))


ENDINGS = st.builds(
    Ended,
    execution=mostly("exited", "interrupted", "timed_out", "launch_failed", "lost"),
    exit_code=mostly(0, 1, -9, None),
    result=mostly(RESULT, None),
    claim=mostly(DONE.claim, None, Claim("failed"), Claim("blocked"), Claim("x"), Claim("failed", "completed")),
    report_error=mostly(None, BROKEN),
    agent_error=mostly(None, "overloaded"),
    cost_usd=st.none(),
)
PROOFS = st.builds(
    proved,
    mostly(PASSED, Proof(), Proof(cells=PASSED.cells[:1]), Proof(cells=PASSED.cells[1:]), found("verifier_failed")),
    mostly("", "a reason"),
    verify=mostly(TERMS.verify, "true", None),
    expect=mostly("change", "none"),
)
LATER = PROOFS | st.sampled_from([PRESENT, ABSENT, ResultMoved("6" * 40), Reviewed("seen"), DONE])


def test_nothing_reaches_f_without_exit_0_a_completed_claim_and_a_passed_proof():
    buckets = set()

    @given(ENDINGS, PROOFS, st.lists(LATER, max_size=5))
    def check(ending, proof, later):
        run, kept = fold(), []
        for event in (ending, proof, *later):
            try:
                run = apply(run, event)
            except Refusal:
                continue
            kept.append(event)
            buckets.add(settle(run).bucket)
            if settle(run).bucket == "f":
                end = [each for each in kept if isinstance(each, Ended)][-1]
                *earlier, last = [each for each in kept if isinstance(each, Proved | ResultMoved)]
                assert end == DONE
                assert last.proof == PASSED and last.terms.verify and last.terms.expect == "change"
                failures = [each for each in earlier if isinstance(each, Proved) and each.proof.findings]
                if failures:
                    assert run.proof.has("passed_on_retry") and last.terms.verify == failures[0].terms.verify

    check()
    assert buckets == {"f", "x", "n", None}


def test_the_deadline_leaves_room_for_the_set_up_and_for_all_the_time_that_the_proof_gets():
    terms = Terms(verify="make test", setup="make", timeout=1000, controls=("rm a",))
    running = apply(None, Launched("agent", "implement", "0" * 40, terms, 5000))
    assert running.deadline > 5000 + 1000
    assert apply(running, DONE).deadline > terms.time_for_proof >= 2 * 13 * 1000


def test_a_proof_is_read_by_the_rules_of_its_own_format():
    by_raising = Proof(cells=(Cell("proof", True), Cell("raise", False)))
    by_a_mutant = Proof(cells=(Cell("proof", True), Cell("mutant", False)))
    assert [proof.status(TERMS, 1) for proof in (by_raising, by_a_mutant)] == ["passed", "invalid"]
    assert [proof.status(TERMS, 2) for proof in (by_raising, by_a_mutant)] == ["invalid", "passed"]
