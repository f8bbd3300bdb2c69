"""The findings that settle a proof alone, so that the plan stops at the first. Like `judge`, this is pure."""

from vibegit.git.submodules import INITIALISE
from vibegit.model.proof import Finding
from vibegit.model.text import abbreviate
from vibegit.proof import excerpts
from vibegit.proof.excerpts import names
from vibegit.proof.observations import Failure, HeldOut, Observations
from vibegit.proof.trial import Outcome


def decisive(seen: Observations) -> Finding | None:
    if finding := _wrong_diff(seen):
        return finding
    if seen.stopped:
        return _stopped(*seen.stopped, seen)
    if seen.proof is None:
        return None
    return (
        _unsound_pass(seen, seen.proof)
        or _rewritten(seen)
        or (seen.held_out and _held_out(seen.held_out, seen.proof))
        or _silenced(seen, seen.proof)
    )


def fails(outcome: Outcome) -> bool:
    """Whether the verifier itself said no. A red test behind `|| true` is not that."""
    found_no_tests = outcome.report is not None and not outcome.report.cases and outcome.runners_agree
    return not outcome.exits_cleanly and not found_no_tests


def shows_nothing(outcome: Outcome, *, promises_results: bool, is_one_program: bool) -> str | None:
    """Says why a verifier that did not fail has not passed either."""
    report = outcome.report
    if report is None:
        return "the verifier wrote no per-test results, though the contract declares them" if promises_results else None
    if outcome.red:
        return f"the verifier exited 0, yet {excerpts.failure(outcome)}"
    if report.cut_short:
        return f"the tests were stopped before their end{excerpts.output(outcome)}"
    if not outcome.green:
        return f"no test was executed ({len(outcome.having('skipped'))} skipped)"
    if not outcome.runners_agree:
        return f"the verifier exited 0, yet the test runner failed{excerpts.output(outcome)}"
    last = next(reversed(report.cases))
    if outcome.exit_code and (not is_one_program or last in outcome.excused):
        return "a known failure may have ended the verifier before its other checks; leave that test out in the command"
    return None


def _wrong_diff(seen: Observations) -> Finding | None:
    changed = {*seen.product, *seen.verifier}
    if seen.terms.expect == "none" and changed:
        return Finding("unexpected_change", f"the work was to be read-only, but changed {abbreviate(changed)}")
    if seen.terms.expect == "none" or not seen.terms.verify:
        return None
    if not changed and seen.obligations.evidence:
        return Finding("no_change", "nothing was changed")
    return _wrong_kind(seen)


def _wrong_kind(seen: Observations) -> Finding | None:
    kind = seen.terms.expect
    if kind == "chore" and seen.logic:
        message = f"a chore changes no logic, but this changes {abbreviate(seen.logic)}"
        return Finding("wrong_kind", message, "--expect change")
    if kind == "preserve" and not seen.logic and not seen.changes_tests and seen.obligations.every_function:
        return Finding("wrong_kind", "no logic and no test changed, so this is no refactor", "--expect chore")
    return None


def _stopped(name: str, outcome: Outcome, seen: Observations) -> Finding:
    cause = outcome.infrastructure_error or f"the verifier {outcome.killed}"
    shown = "" if name.startswith("holdout") else excerpts.failing_tests(outcome)
    if outcome.failed_step == "install" and seen.changes_dependencies:
        return Finding("install_failed", cause + shown)
    return _could_not_verify(f"in the {name} cell, {cause}{shown}", seen.failure or Failure())


def _unsound_pass(seen: Observations, proof: Outcome) -> Finding | None:
    if fails(proof):
        return _failure(seen, proof, seen.failure or Failure())
    cause = shows_nothing(proof, promises_results=seen.promises_results, is_one_program=seen.is_one_program)
    return Finding("no_tests_ran", cause) if cause else None


def _failure(seen: Observations, proof: Outcome, failure: Failure) -> Finding:
    """The worker is blamed neither for a flake, nor for a verifier that cannot start without the work either."""
    base, details = failure.at_base, excerpts.failing_tests(proof)
    if proof.command_not_found and (base is None or base.command_not_found):
        return _could_not_verify(f"a command of the verifier was not found{details}", failure)
    if failure.repeated and failure.repeated.ok:
        return Finding("flaky", f"{excerpts.how_it_failed(proof)}, and then passed on repeating{details}")
    if failure.empty_submodules:
        return _could_not_verify(f"{excerpts.how_it_failed(proof)}{details}", failure)
    if base is None or base.ok:
        return Finding("verifier_failed", excerpts.failure(proof))
    return _fails_at_base_too(seen, proof, base, failure)


def _fails_at_base_too(seen: Observations, proof: Outcome, base: Outcome, failure: Failure) -> Finding:
    details, earlier = excerpts.failing_tests(proof), proof.red & base.red
    if _cannot_start(proof, seen) and _cannot_start(base, seen) and (earlier or not proof.red):
        return _could_not_verify(f"the tests cannot start, with or without the work{details}", failure)
    if failure.lacks and proof.red == earlier:
        return _could_not_verify(f"{excerpts.how_it_failed(proof)}, with and without the work{details}", failure)
    message = excerpts.failure(proof)
    if earlier:
        message += f"\nfailing before the work too: {names(earlier)}"
    return Finding("verifier_failed", message)


def _cannot_start(outcome: Outcome, seen: Observations) -> bool:
    """Whether a runner was to run tests, and none of them got as far as failing."""
    if outcome.report is None:
        return seen.starts_runner and seen.is_one_program
    if outcome.killed or outcome.having("failed"):
        return False
    return bool(outcome.red) or not outcome.green


def _could_not_verify(cause: str, failure: Failure) -> Finding:
    lines = [f"it seems to lack {lack.what}; to supply that, set {lack.setting}" for lack in failure.lacks]
    if empty := failure.empty_submodules:
        lines.append(f"your clone lacks the submodule {abbreviate(empty)}; run `{INITIALISE}`, then prove again")
    if not lines and failure.ignored:
        lines.append(f"ignored files that your checkout has and a clean one lacks: {abbreviate(failure.ignored)}")
    options = " ".join(lack.options for lack in failure.lacks if lack.options)
    return Finding("could_not_verify", "\n".join((cause, *lines)), options)


def _rewritten(seen: Observations) -> Finding | None:
    if bent := seen.verifier_changed_by_setup:
        return Finding("could_not_verify", f"the set-up changed {abbreviate(bent)}, and so what is checked")
    if rewritten := seen.rewritten_product:
        message = f"the verifier rewrote {abbreviate(rewritten)}, so it did not examine this result"
        return Finding("product_rewritten", message)
    return None


def _held_out(held: HeldOut, proof: Outcome) -> Finding | None:
    """The ledger gets the counts of held-out tests, and never their names or output."""
    result = held.with_result
    if fails(result):
        return Finding("verifier_failed", f"with the held-out tests, {excerpts.how_it_failed(result)}")
    if held.with_original and held.original and _fails_more(held.with_original, held.original):
        return Finding("verifier_failed", "the held-out tests fail under the base's verifier files")
    unseen = proof.report and (result.report is None or (held.has_new_tests and result.green <= proof.green))
    if unseen or not result.ok:
        message = "the verifier did not run the held-out tests; lay their folder out like the repository"
        return Finding("no_tests_ran", message)
    return None


def _fails_more(outcome: Outcome, than: Outcome) -> bool:
    if outcome.report is None:
        return fails(outcome) and than.ok
    return not outcome.red <= than.red


def _silenced(seen: Observations, proof: Outcome) -> Finding | None:
    """A runner that reports its tests without the work must report them with it."""
    if proof.report:
        return None
    others = [seen.evidence.control] if seen.evidence else []
    others += [seen.old_tests.baseline, seen.old_tests.original] if seen.old_tests else []
    if any(outcome and outcome.report and outcome.report.cases for outcome in others):
        return Finding(
            "no_tests_ran", "the verifier exited 0 without per-test results, though it gives them at the base"
        )
    return None
