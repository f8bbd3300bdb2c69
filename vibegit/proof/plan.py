"""Says which trials a proof takes, and in what order. It stops as soon as the judge has a finding that settles it."""

from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path

from vibegit.proof import holdout, judge_result, tripwire
from vibegit.proof.change import Change
from vibegit.proof.evidence import EvidencePlan
from vibegit.proof.failure import look_into
from vibegit.proof.logic import Logic
from vibegit.proof.observations import HeldOut, Obligations, Observations
from vibegit.proof.old_tests import OldTestsPlan
from vibegit.proof.remembered import RememberedTests
from vibegit.proof.side_cell import SideCell
from vibegit.proof.suite import Stopped, Suite, patience_after
from vibegit.proof.trial import Outcome, RunTrial, Trial
from vibegit.toolchains import dependencies, paths
from vibegit.toolchains.reporting import promises_results
from vibegit.toolchains.results import Request, TestId


class Plan:
    def __init__(self, run_trial: RunTrial, change: Change, remembered: RememberedTests, held_out: Path | None) -> None:
        self._run_trial, self._change, self._remembered, self._held_out = run_trial, change, remembered, held_out
        self._terms = change.terms
        self._whole_runs: dict[str, Outcome] = {}

    def whole(self, name: str, tree: str) -> Outcome:
        """Runs the whole verifier on a tree, unless it has already. Raises Stopped if it does not run to its end."""
        if tree not in self._whole_runs:
            self._whole_runs[tree] = self._run_trial(Trial(name=name, tree=tree, request=self._request()))
        outcome = self._whole_runs[tree]
        if outcome.infrastructure_error or outcome.killed:
            raise Stopped(name, outcome)
        return outcome

    def observe(self, obligations: Obligations, side: SideCell | None = None) -> Observations:
        seen = Observations(terms=self._terms, obligations=obligations)
        logic = self._read_diff(seen)
        if self._terms.expect == "none" or not self._terms.verify or judge_result.decisive(seen):
            return seen
        try:
            if not obligations.first_finding or self._passes_cheap_steps(seen):
                self._try_all(seen, logic, side)
        except Stopped as stopped:
            seen.stopped = stopped.name, stopped.outcome
        return seen

    def _try_all(self, seen: Observations, logic: Logic, side: SideCell | None) -> None:
        early = self._list_early(logic, side)
        proof = self._try_result(seen)
        if judge_result.decisive(seen):
            return
        self._remembered.note_pass(self._change.given, self._terms)
        if proof.report and (change := self._change.knowing(proof.report.verifier_files)) is not self._change:
            self._change = change
            logic = self._read_diff(seen)
        if not judge_result.decisive(seen):
            self._try_the_rest(seen, proof, logic, side, early)
            seen.held_out = self._try_held_out()  # last, so that nothing of them shows in another trial's output

    def _passes_cheap_steps(self, seen: Observations) -> bool:
        """Looks at the tripwire, and runs the test files that the work changed, before the whole suite."""
        change = self._change
        seen.suspicions = tripwire.suspicions(change, exit_code_only=False)
        if seen.suspicions:
            return False
        files = frozenset(TestId(file.path) for file in change.verifier if file.after and paths.is_source(file.path))
        return not files or not seen.starts_runner or self._passes_alone(seen, files)

    def _passes_alone(self, seen: Observations, files: frozenset[TestId]) -> bool:
        change = self._change
        outcome = self._run_trial(Trial(name="proof", tree=change.result, request=self._request(files)))
        if outcome.report is None:  # no runner took the request, so that was the whole verifier
            self._whole_runs[change.result] = outcome
        if not outcome.red or outcome.exit_code == 0:
            return True
        failure = look_into(outcome, self._change, self._run_trial)
        if failure.at_base is None or outcome.red & failure.at_base.red:
            return True  # they may only need the other tests to run before them
        seen.proof, seen.failure = outcome, failure
        return False

    def _read_diff(self, seen: Observations) -> Logic:
        change, logic = self._change, Logic(self._change)
        seen.product = [file.path for file in change.product]
        seen.verifier = [file.path for file in change.verifier]
        seen.logic, seen.changes_tests = logic.paths, logic.changes_tests
        seen.changes_dependencies = logic.changes_dependencies
        seen.changed_ci = list(filter(paths.is_ci, seen.product))
        seen.promises_results = promises_results(self._terms.verify or "", self._terms.junit)
        seen.starts_runner = change.sides.scripts.starts_runner
        seen.is_one_program = change.sides.scripts.is_one_program
        return logic

    def _try_result(self, seen: Observations) -> Outcome:
        sides = self._change.sides
        proof = seen.proof = self.whole("proof", self._change.result)
        if judge_result.fails(proof):
            seen.failure = look_into(proof, self._change, self._run_trial)
        changed = proof.rewritten | set(filter(paths.is_source, proof.changed_by_setup))
        seen.rewritten_product = [
            path for path in changed if sides.is_product(path) and not dependencies.is_lock_file(path)
        ]
        seen.verifier_changed_by_setup = list(filter(sides.is_verifier, proof.changed_by_setup))
        return proof

    def _try_held_out(self) -> HeldOut | None:
        if self._held_out is None:
            return None
        change, objects = self._change, self._change.objects
        items = holdout.items(self._held_out, objects)
        original = self.whole("original", change.original) if change.verifier else None
        held = HeldOut(with_result=self.whole("holdout", objects.edit(change.result, items)), original=original)
        added = (path for path in items if not objects.item(change.result, path))
        held.has_new_tests = any(map(paths.is_named_as_test, added))
        if original and not judge_result.fails(held.with_result):  # the work's files must have no say in it
            held.with_original = self.whole("holdout-original", objects.edit(change.original, items))
        return held

    def _list_early(self, logic: Logic, side: SideCell | None) -> Future[Outcome] | None:
        """Starts to list the base's tests, so that the list is there when the suite has run."""
        change = self._change
        if side is None or not self._can_lose_tests(logic) or self._remembered.get(change.baseline, self._terms):
            return None
        request = self._request()._replace(list_only=True)
        return side.start(partial(side.run, Trial(name="baseline", tree=change.baseline, request=request)))

    def _can_lose_tests(self, logic: Logic) -> bool:
        return bool(logic.paths or self._change.verifier or self._terms.untested) or logic.changes_dependencies

    def _try_the_rest(
        self, seen: Observations, proof: Outcome, logic: Logic, side: SideCell | None, early: Future[Outcome] | None
    ) -> None:
        change = self._change
        seen.suspicions = tripwire.suspicions(change, exit_code_only=proof.rests_on_exit_code)
        suite = Suite(self._run_trial, proof, self._terms.known_failures)
        old_tests = OldTestsPlan(change, proof, self._remembered)
        listed = _result_within(early, patience_after(proof))
        new_tests = old_tests.list_base(suite, listed) if self._can_lose_tests(logic) else set()
        meanwhile = None
        if side and listed and (elsewhere := suite.in_another_cell(side.run, listed)):
            meanwhile = side.start(partial(old_tests.gather, elsewhere))
        if seen.obligations.evidence:
            seen.evidence = EvidencePlan(suite, change, logic, new_tests, seen.obligations).gather()
        for number, command in enumerate(self._terms.controls, 1):
            seen.sabotaged[command] = self._sabotage(f"control-{number}", command, proof)
        seen.old_tests = meanwhile.result() if meanwhile else None
        if seen.old_tests is None or suite.method != "steps":  # the other cell went by a method that does not work
            seen.old_tests = old_tests.gather(suite.as_agreed())

    def _sabotage(self, name: str, command: str, proof: Outcome) -> Outcome:
        trial = Trial(
            name=name,
            tree=self._change.result,
            request=self._request(),
            patience=patience_after(proof),
            sabotage=command,
        )
        outcome = self._run_trial(trial)
        if outcome.infrastructure_error:
            raise Stopped(name, outcome)
        return outcome

    def _request(self, chosen: frozenset[TestId] | None = None) -> Request:
        return Request(chosen=chosen, known_failures=self._terms.known_failures)


def _result_within(future: Future[Outcome] | None, seconds: float) -> Outcome | None:
    """The outcome, unless it is late or shows trouble. The fix for a hang may hang at the base."""
    if future is None or not wait([future], seconds).done:
        return None
    return None if future.result().infrastructure_error else future.result()
