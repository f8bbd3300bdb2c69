"""Observes whether a run's change is on the promised branch now. It never merges or pushes."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from vibegit.git import merging
from vibegit.git.objects import Item
from vibegit.jobs import process
from vibegit.jobs.job import Role
from vibegit.model.errors import Refusal
from vibegit.model.events import DeliveryChecked
from vibegit.model.names import short
from vibegit.model.plans import Target
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.text import abbreviate, count
from vibegit.operations import branches, leaks
from vibegit.operations.proving.engine import engine
from vibegit.operations.runs import prove
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace
from vibegit.proof import excerpts
from vibegit.proof.engine import Engine, Examined
from vibegit.proof.record import ProofRecord
from vibegit.proof.trial import Outcome


class Found(NamedTuple):
    answer: Literal["present", "absent", "unproven"]
    detail: str = ""


def deliver(space: Workspace, run: Run, to: Target | None = None, *, afresh: bool = False) -> Run:
    """Looks for the change on its branch, and records what it finds, unless that is what the ledger says already."""
    space.require_operator()
    run, target = _deliverable(space, run, to)
    return _record(space, run, _look(space, run, target, branches.tip_now(space.repository, target), afresh=afresh))


def deliver_merged(space: Workspace, runs: list[Run], to: Target | None) -> list[Run]:
    """Records the delivery of those runs that have been merged, and returns them. Of the others it records nothing."""
    space.require_operator()
    tip_of = cache(partial(branches.tip_now, space.repository))
    at_hand = [run for run in runs if run.result and space.objects.has(run.result)]
    if lacking := len(runs) - len(at_hand):
        space.console.warn(f"this clone lacks the results of {count(lacking, 'proven run')}; try `git vibe sync`")
    merged = []
    for given in at_hand:
        try:
            run, target = _deliverable(space, given, given.target or to)
        except Refusal as refusal:
            space.console.warn(refusal.message)
            continue
        event = _look(space, run, target, tip_of(target), afresh=False)
        if event.found != "absent":
            merged.append(_record(space, run, event))
    return merged


def why_it_fails(space: Workspace, run: Run, examined: Examined) -> str | None:
    """Says, in words that are fit for the ledger, why a run of the verifier is no pass."""
    if examined.fails:
        return leaks.recordable_failure(space, run.id, examined.outcome)
    return examined.shows_nothing


def _deliverable(space: Workspace, run: Run, to: Target | None) -> tuple[Run, Target]:
    space.require_trusted(run.id, run.origin.signer, run.untrusted)
    run = prove.record_if_moved(space, run) or run
    target = to or run.target
    run.require_deliverable(target)
    if target is None:
        raise Refusal(
            "no_target", f"{run.id} was promised to no branch", f"git vibe deliver {short(run.id)} --to BRANCH"
        )
    prove.require_result(space, run)
    return run, target


def _record(space: Workspace, run: Run, event: DeliveryChecked) -> Run:
    if event != run.checked or run.contested:
        space.writer.record(run.id, event)
    return space.ledger.get(Run, run.id)


def _look(space: Workspace, run: Run, target: Target, tip: str | None, *, afresh: bool) -> DeliveryChecked:
    if not tip:
        return DeliveryChecked(target=target, found="absent", detail=f"there is no branch {target}")
    logs = RunFiles(space.repository, run.id).proof_logs(len(run.history))
    with (
        process.catching_interrupts(),
        engine(
            space, space.config.permissions, target=target, logs=logs, memory=() if afresh else ("recall", "keep")
        ) as proofs,
    ):
        observer = _Observer(space, proofs, run, tip)
        configs = (space.config, space.config_at(tip))  # a checkout that lags behind skips no probe
        found = observer.observe(dict.fromkeys(config.probe for config in configs if config and config.probe))
    process.require_uninterrupted()
    return DeliveryChecked(target=target, found=found.answer, commit=tip, detail=found.detail)


class _Observer:
    """Looks for a run's change in one commit."""

    def __init__(self, space: Workspace, proofs: Engine, run: Run, tip: str) -> None:
        result = prove.require_result(space, run)
        self._space, self._proofs, self._objects, self._run = space, proofs, proofs.objects, run
        self._result, self._tip, self._tree = result, tip, proofs.tree(tip)
        self._change = proofs.change(proofs.tree(run.launch.base), proofs.tree(result), run.terms)
        self._terms = proofs.narrowed(self._change).terms
        self._examined: dict[tuple[str, str | None], Examined] = {}

    def observe(self, probes: Iterable[str]) -> Found:
        found = self._presence()
        if found.answer != "present":
            return found
        if cause := self._verify():
            return Found("unproven", f"the change is there, but on that commit {cause}")
        for probe in probes:
            if cause := self._probe(replace(self._run.terms, verify=probe, junit=None, known_failures=(), packages=())):
                return Found("unproven", f"the change is there, but {cause}")
        return found

    def _verify(self) -> str | None:
        """Says why the verifier does not pass on the commit."""
        proofs, terms = self._proofs, self._terms
        if any(proofs.has_just_passed(proven, self._tree, terms) for proven in (self._change.given, self._tree)):
            return None
        failure = why_it_fails(self._space, self._run, self._examine("delivered", self._tree, terms))
        if not failure:
            proofs.note_pass(self._tree, terms)
        return failure

    def _failure(self, examined: Examined) -> str | None:
        return why_it_fails(self._space, self._run, examined) if examined.fails else None

    def _probe(self, terms: Terms) -> str | None:
        """Says why the probe fails. The run cannot bend its scripts any more than the verifier's."""
        if cause := self._failure(self._examine("probe", self._tree, terms, "probe")):
            return f"the probe failed: {cause}"
        change = self._proofs.change(self._change.base, self._change.result, terms)
        bent = {path: before for path, before, _ in change.verifier if before and change.sides.is_script(path)}
        if not bent or terms.accept_test_changes:
            return None
        cause = self._failure(self._examine("original-probe", self._objects.edit(self._tree, bent), terms, "probe"))
        if not cause:
            return None
        accept = f"git vibe prove {short(self._run.id)} --accept-test-changes"
        return f"the probe fails with {abbreviate(bent)} as it was before the run (`{accept}` allows that): {cause}"

    def _presence(self) -> Found:
        landed = self._run.delivered or self._objects.contains(self._tip, self._result)
        missing, conflicts = self._differences(self._change.result)
        renamed = self._renamed(missing) if landed and missing else {}
        if renamed:
            missing, conflicts = self._differences(self._objects.edit(self._change.result, renamed))
        if not missing and not conflicts:
            return Found("present")
        if missing and not (conflicts and landed):
            return Found("absent", f"the branch lacks the change to {abbreviate(missing)}")
        where = f"the branch differs in {abbreviate(conflicts)}"
        if self._run.terms.expect == "change":
            return self._ask_the_tests(where, as_they_were=not renamed)
        if not missing and self._objects.contains(self._tip, self._result):
            return Found("present", f"{where}, after taking in the result")
        return Found("unproven", f"{where}, and no test can show whether a refactor or a chore is still there")

    def _differences(self, result: str) -> tuple[set[str], set[str]]:
        """The files whose change the branch lacks, and those that it has changed in another way."""
        missing, conflicts = merging.effect(self._objects, self._change.base, self._tree, result)
        return self._essential(missing), self._essential(conflicts)

    def _renamed(self, missing: set[str]) -> dict[str, Item | None]:
        """The edits that move the run's new files to where the branch has since moved them, which no merge sees."""
        change, objects = self._change, self._objects
        edits: dict[str, Item | None] = {}
        for old, new in merging.renames(objects, change.result, self._tree).items():
            if old in missing and not objects.item(change.base, old):
                edits |= {old: None, new: objects.item(change.result, old)}
        return edits

    def _essential(self, paths: Iterable[str]) -> set[str]:
        """The product files among these; or, for work that only changed verifier files, those."""
        sides = self._change.sides
        if self._change.product:
            return set(filter(sides.is_product, paths))
        return {path for path in paths if not sides.is_report(path)}

    def _ask_the_tests(self, where: str, *, as_they_were: bool) -> Found:
        """Has the tests that showed the change decide, where the branch has since changed the same lines.

        Once a file has been renamed only the branch's version of those tests can find it.
        """
        run, witnesses, tree = self._run, self._witnesses(), self._tree
        if as_they_were or not witnesses:
            tree = self._proofs.change(self._change.result, self._tree, run.terms).original
        outcome = self._examine("presence", tree, self._terms).outcome
        if outcome.infrastructure_error:
            return Found("unproven", f"{where}, and {outcome.infrastructure_error}")
        passes = witnesses <= _ids_of_green(outcome) if witnesses else outcome.ok
        if passes:
            return Found("present", f"{where}, and the run's own tests pass there")
        if outcome.command_not_found:
            return Found("unproven", f"{where}, and a command of the verifier was not found")
        failing = leaks.recordable_failure(self._space, run.id, outcome, excerpts.failing_tests)
        return Found("absent", f"{where}, and the run's own tests fail there{failing}")

    def _witnesses(self) -> set[str]:
        """The tests that failed without the run's change, and passed with it."""
        if not self._run.proof_record:
            return set()
        record = msgspec.json.decode(self._objects.read(self._run.proof_record.blob), type=ProofRecord)
        return set(record.red_to_green)

    def _examine(self, name: str, tree: str, terms: Terms, role: Role = "verifier") -> Examined:
        key = tree, terms.verify
        if key not in self._examined:
            self._examined[key] = self._proofs.examine(name, self._tip, tree, terms, role=role)
        return self._examined[key]


def _ids_of_green(outcome: Outcome) -> set[str]:
    """The ids of the tests that passed, and their aliases, by which a proof of format 1 knows them."""
    cases = outcome.report.cases if outcome.report else {}
    return {name for test in outcome.green for name in (str(test), *cases[test].aliases)}
