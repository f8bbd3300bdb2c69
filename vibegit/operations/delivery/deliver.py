"""Observes whether a run's change is on the promised branch now. It never merges or pushes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from vibegit.git.remote import Remote
from vibegit.jobs import process
from vibegit.jobs.job import Role
from vibegit.model.errors import Refusal
from vibegit.model.events import DeliveryChecked
from vibegit.model.names import short
from vibegit.model.plans import Target
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.text import abbreviate
from vibegit.operations import branches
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


def deliver(space: Workspace, run: Run, to: str | None = None, *, afresh: bool = False) -> Run:
    """Looks for the change on its branch, and records what it finds, unless that is what the ledger says already."""
    writer = space.writer
    space.require_trusted(run.id, run.origin.signer, run.untrusted)
    run = prove.record_if_moved(space, run) or run
    target = branches.target(space.repository, to) if to else run.target
    run.require_deliverable(target)
    if target is None:
        raise Refusal(
            "no_target", f"{run.id} was promised to no branch", f"git vibe deliver {short(run.id)} --to BRANCH"
        )
    result, tip = prove.require_result(space, run), _tip(space, target)
    found = _look(space, run, result, tip, target, afresh)
    event = DeliveryChecked(target=target, found=found.answer, commit=tip, detail=found.detail)
    if event != run.checked or run.contested:
        writer.record(run.id, event)
    return replace(space.ledger.get(Run, run.id), checked=event)


def _look(space: Workspace, run: Run, result: str, tip: str | None, target: Target, afresh: bool) -> Found:
    if not tip:
        return Found("absent", f"there is no branch {target}")
    logs = RunFiles(space.repository, run.id).proof_logs(len(run.history))
    with (
        process.catching_interrupts(),
        engine(
            space, space.config.permissions, target=target, logs=logs, memory=() if afresh else ("recall",)
        ) as proofs,
    ):
        observer = _Observer(proofs, run, result, tip)
        configs = (space.config, space.config_at(tip))  # a checkout that lags behind skips no probe
        found = observer.observe(dict.fromkeys(config.probe for config in configs if config and config.probe))
    process.require_uninterrupted()
    return found


def _tip(space: Workspace, target: Target) -> str | None:
    """The branch's commit now. The remote itself is asked, since a tracking ref says only what it once held."""
    branch = f"refs/heads/{target.branch}"
    if not target.remote:
        return space.repository.git.commit(branch)
    if target.remote not in branches.remotes(space.repository):
        raise Refusal("no_remote", f"this clone has no remote '{target.remote}'", "add it with `git remote add`")
    remote = Remote(space.repository, target.remote)
    if branch not in remote.refs(branch):
        return None
    remote.fetch([f"+{branch}:{remote.landing(branch)}"])
    return space.repository.git.commit(remote.landing(branch))


class _Observer:
    """Looks for a run's change in one commit."""

    def __init__(self, proofs: Engine, run: Run, result: str, tip: str) -> None:
        self._proofs, self._objects, self._run = proofs, proofs.objects, run
        self._result, self._tip, self._tree = result, tip, proofs.tree(tip)
        self._change = proofs.change(proofs.tree(run.launch.base), proofs.tree(result), run.terms)
        self._examined: dict[tuple[str, str | None], Examined] = {}

    def observe(self, probes: Iterable[str]) -> Found:
        found = self._presence()
        if found.answer != "present":
            return found
        if cause := self._verify():
            return Found("unproven", f"the change is there, but on that commit {cause}")
        for probe in probes:
            if cause := self._probe(replace(self._run.terms, verify=probe, junit=None, known_failures=())):
                return Found("unproven", f"the change is there, but {cause}")
        return found

    def _verify(self) -> str | None:
        """Says why the verifier does not pass on the commit."""
        if self._proofs.has_just_passed(self._change.given, self._tree, self._run.terms):
            return None
        examined = self._examine("delivered", self._tree, self._run.terms)
        return _failure(examined) or examined.shows_nothing

    def _probe(self, terms: Terms) -> str | None:
        """Says why the probe fails. The run cannot bend its scripts any more than the verifier's."""
        if cause := _failure(self._examine("probe", self._tree, terms, "probe")):
            return f"the probe failed: {cause}"
        change = self._proofs.change(self._change.base, self._change.result, terms)
        bent = {path: before for path, before, _ in change.verifier if before and change.sides.is_script(path)}
        if not bent or terms.accept_test_changes:
            return None
        cause = _failure(self._examine("original-probe", self._objects.edit(self._tree, bent), terms, "probe"))
        if not cause:
            return None
        accept = f"git vibe prove {short(self._run.id)} --accept-test-changes"
        return f"the probe fails with {abbreviate(bent)} as it was before the run (`{accept}` allows that): {cause}"

    def _presence(self) -> Found:
        change = self._change
        missing, conflicts = map(self._essential, self._objects.merge_effect(change.base, self._tree, change.result))
        if not missing and not conflicts:
            return Found("present")
        landed = self._run.delivered or self._objects.contains(self._tip, self._result)
        if missing and not (conflicts and landed):
            return Found("absent", f"the branch lacks the change to {abbreviate(missing)}")
        where = f"the branch differs in {abbreviate(conflicts)}"
        if self._run.terms.expect == "change":
            return self._ask_the_tests(where)
        if not missing and self._objects.contains(self._tip, self._result):
            return Found("present", f"{where}, after taking in the result")
        return Found("unproven", f"{where}, and no test can show whether a refactor or a chore is still there")

    def _essential(self, paths: Iterable[str]) -> set[str]:
        """The product files among these; or, for work that only changed verifier files, those."""
        sides = self._change.sides
        if self._change.product:
            return set(filter(sides.is_product, paths))
        return {path for path in paths if not sides.is_report(path)}

    def _ask_the_tests(self, where: str) -> Found:
        """Has the tests that showed the change decide, where the branch has since changed the same lines."""
        run = self._run
        tree = self._proofs.change(self._change.result, self._tree, run.terms).original
        outcome = self._examine("presence", tree, run.terms).outcome
        witnesses = self._witnesses()
        if outcome.infrastructure_error:
            return Found("unproven", f"{where}, and {outcome.infrastructure_error}")
        passes = witnesses <= _ids_of_green(outcome) if witnesses else outcome.ok
        if passes:
            return Found("present", f"{where}, and the run's own tests pass there")
        if outcome.command_not_found:
            return Found("unproven", f"{where}, and a command of the verifier was not found")
        return Found("absent", f"{where}, and the run's own tests fail there{excerpts.failing_tests(outcome)}")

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


def _failure(examined: Examined) -> str | None:
    if examined.fails:
        return excerpts.failure(examined.outcome)
    return None
