"""Plans the trials that say whose fault it is when the verifier fails on the result."""

from vibegit.proof.change import Change
from vibegit.proof.observations import Failure
from vibegit.proof.suite import QUICK, patience_after
from vibegit.proof.trial import Outcome, RunTrial, Trial
from vibegit.toolchains.results import Request, TestId


def look_into(failed: Outcome, change: Change, run_trial: RunTrial) -> Failure:
    """Repeats a failure, and tries it without the work. Only the failing tests run, where they can be chosen."""

    def run(name: str, tree: str, chosen: frozenset[TestId] | None) -> Outcome:
        request = Request(chosen=chosen, known_failures=change.terms.known_failures)
        return run_trial(Trial(name=name, tree=tree, request=request, patience=patience_after(failed)))

    failing, repeated = _choice(failed), None
    if _could_be_a_flake(failed):
        repeated = run("repeat", change.result, failing)
        if failing and repeated.ok:  # a failure that goes away alone may come from what another test leaves
            repeated = run("repeat", change.result, None)
        if repeated.ok:
            return Failure(repeated=repeated)
    return Failure(repeated=repeated, at_base=run("baseline", change.baseline, failing))


def _choice(failed: Outcome) -> frozenset[TestId] | None:
    if failed.red and failed.report and failed.report.can_choose:
        return frozenset(failed.red)
    return None


def _could_be_a_flake(failed: Outcome) -> bool:
    """Whether repeating is worth its time. What does not load or is not found will not be next time either."""
    if failed.command_not_found or failed.having("unloaded"):
        return False
    return bool(failed.red) or failed.seconds < QUICK
