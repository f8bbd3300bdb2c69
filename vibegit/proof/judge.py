"""Turns what a proof saw into findings. It runs nothing and reads nothing."""

from collections.abc import Iterator

from vibegit.model.names import CONFIG
from vibegit.model.proof import Finding
from vibegit.model.text import abbreviate, count
from vibegit.proof import excerpts, judge_result, losses
from vibegit.proof.excerpts import names
from vibegit.proof.observations import Evidence, Observations, OldTests
from vibegit.proof.trial import THE_VERIFIER, Outcome

_PRESERVE = "--expect preserve"


def findings(seen: Observations) -> list[Finding]:
    if decisive := judge_result.decisive(seen):
        return [decisive]
    found: list[Finding] = []
    if seen.evidence:
        found += _gap(seen, seen.evidence)
        found += _functions(seen, seen.evidence)
        found += _remarks(seen.evidence)
    for command, outcome in seen.sabotaged.items():
        if outcome.ok:
            found.append(Finding("control_survived", f"the verifier still passes after `{command}`"))
    if seen.proof:
        found += _old_tests(seen, seen.proof, seen.old_tests or OldTests())
    found += _suspicions(seen)
    if seen.terms.expect == "chore" and seen.changed_ci:
        found.append(Finding("ci_changed", f"no test runs these, so read them: {abbreviate(seen.changed_ci)}"))
    return found


# Does a test show the work?


def _gap(seen: Observations, evidence: Evidence) -> Iterator[Finding]:
    tests = _tests(evidence)
    match evidence.gap:
        case "unnoticed" if seen.terms.expect == "change":
            yield _not_shown(seen, evidence)
        case "unnoticed":
            yield Finding("control_survived", "the verifier still passes with the product broken")
        case "nothing_to_break":
            yield Finding(
                "control_survived", "there is no product file to break, so the verifier cannot be seen to fail"
            )
        case "no_behaviour" if seen.terms.expect == "change":
            message = (
                f"{tests} failed without the change, yet passed with the changed code broken or put back, "
                "so nothing shows what the change does"
            )
            yield Finding("control_survived", message, _other_kind(seen))
        case "no_behaviour":
            yield Finding("control_survived", f"{tests} passed with each function of the product broken in turn")
        case None if evidence.failing is None:
            yield Finding("control_survived", "the verifier was not seen to fail")
        case "unstable":
            yield Finding("flaky", f"{tests} seemed to show the change, but gave another answer on repeating")


def _tests(evidence: Evidence) -> str:
    return "the verifier" if evidence.suspects == [THE_VERIFIER] else names(evidence.suspects, 3)


def _not_shown(seen: Observations, evidence: Evidence) -> Finding:
    options, control = _other_kind(seen), evidence.control
    if control and not control.ok:
        message = "the verifier fails without the change, but no test that fails there passes with it"
    elif not seen.verifier:
        return Finding("no_test_evidence", "the suite passes, but no test shows this change", options)
    elif not seen.product:
        message = f"only verifier files changed ({abbreviate(seen.verifier)}), so no test can fail without the work"
    elif not seen.logic:
        message = "no logic of the product changed, so there is no behaviour for a test to show"
    else:
        message = f"the tests pass without the change too, so {abbreviate(seen.verifier)} does not show it"
    return Finding("control_survived", message + _about_new_tests(seen, evidence), options)


def _other_kind(seen: Observations) -> str:
    """The option for the kind of work that this could pass as."""
    return _PRESERVE if seen.logic or seen.changes_tests else "--expect chore"


def _about_new_tests(seen: Observations, evidence: Evidence) -> str:
    if not seen.proof or not seen.proof.report or not seen.verifier:
        return ""
    baseline = seen.old_tests.baseline if seen.old_tests else None
    earlier = baseline.report.cases if baseline and baseline.report else {}
    if skipped := [test for test in seen.proof.having("skipped") if test not in earlier]:
        return f"\nnew tests that were skipped: {names(skipped)}"
    return "" if evidence.new_tests else "\nthe verifier ran no new test"


# Is each changed function checked?


def _functions(seen: Observations, evidence: Evidence) -> Iterator[Finding]:
    if evidence.untested:
        shown = evidence.untested[:20]
        if len(evidence.untested) > len(shown):
            shown.append(f"and {len(evidence.untested) - len(shown)} more")
        message = f"no test checks {count(len(evidence.untested), 'changed function')}{excerpts.block(shown)}"
        if "untested_change" in seen.terms.accept or not seen.obligations.every_function:
            yield Finding("untested_change_accepted", message)
        else:
            yield Finding("untested_change", message, "--accept untested_change")


def _remarks(evidence: Evidence) -> Iterator[Finding]:
    if evidence.only_loading:
        message = "without the change the tests fail to load, and it holds nothing that could be broken to show more"
        yield Finding("shown_by_loading", message)
    if evidence.survivors:
        message = f"{count(len(evidence.survivors), 'further mutant')} went unnoticed"
        yield Finding("mutants_survived", message + excerpts.block(evidence.survivors[:20]))
    if evidence.depends_on_order:
        yield Finding("order_dependent", "some tests pass only together with others, so the whole suite ran each time")


# Were the tests left straight?


def _old_tests(seen: Observations, proof: Outcome, old: OldTests) -> Iterator[Finding]:
    causes = list(_bent(seen, proof, old))
    if not seen.obligations.every_function:
        causes += seen.suspicions
    if causes:
        message = "\n".join(causes) + (f"\nbefore and after:{old.expectations}" if old.expectations else "")
        dropped = losses.failed_at_base(old) & (losses.doubtful(old, proof) - proof.green)
        if seen.terms.accept_test_changes:
            yield Finding("test_changes_accepted", message)
        elif dropped:
            yield Finding("tests_changed", f"a test that was failing is gone or skipped: {names(dropped)}\n{message}")
        else:
            yield Finding("tests_changed", message, "--accept-test-changes")
    if removed := losses.removed(old, proof):
        yield Finding("tests_removed", f"no longer run, though they would still pass: {names(removed)}")


def _bent(seen: Observations, proof: Outcome, old: OldTests) -> Iterator[str]:
    if CONFIG in seen.verifier:
        yield f"{CONFIG} was changed"
    original = old.original
    if original and not original.ok:
        only_short_of_more = not old.exit_code_counts and original.green and not original.red
        if not only_short_of_more or (original.report and original.report.cut_short):
            yield f"with the tests as they were, {excerpts.failure(original)}"
    if lost := losses.lost(old, proof):
        yield f"ran before the work, and no longer passes: {names(lost)}"


def _suspicions(seen: Observations) -> Iterator[Finding]:
    if not seen.suspicions or not seen.obligations.every_function:
        return
    message = "\n".join(seen.suspicions)
    if "suspicious_code" in seen.terms.accept:
        yield Finding("suspicious_code_accepted", message)
    else:
        yield Finding("suspicious_code", message, "--accept suspicious_code")
