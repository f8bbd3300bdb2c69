"""Observes whether a run's change is on the promised branch now. It never merges or pushes."""

from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec.structs import replace

from vibegit.jobs import process
from vibegit.model.errors import Refusal
from vibegit.model.events import DeliveryChecked
from vibegit.model.names import short
from vibegit.model.plans import Target
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.text import abbreviate
from vibegit.operations import branches
from vibegit.operations.proof import evidence
from vibegit.operations.proof.cell import Outcome, Verifier
from vibegit.operations.proof.matrix import ProofRecord, no_tests_ran
from vibegit.operations.proof.split import Split
from vibegit.operations.proof.workshop import Workshop, workshop
from vibegit.operations.remote import Remote
from vibegit.operations.runs import prove
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace

Found = tuple[Literal["present", "absent", "unproven"], str]


def deliver(space: Workspace, run: Run, to: str | None = None) -> Run:
    """Records what it finds, unless that is what the ledger says already."""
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
    found: Found = "absent", f"there is no branch {target}"
    if tip:
        with (
            process.catching_interrupts(),
            workshop(space, RunFiles(space.repository, run.id).proof_logs(len(run.history))) as shop,
        ):
            found = _Observer(shop, run, result, tip).observe()
        process.require_uninterrupted()
    event = DeliveryChecked(target, found[0], tip, found[1])
    if event != run.checked or run.contested:
        writer.record(run.id, event)
    return replace(space.ledger.get(Run, run.id), checked=event)


def _tip(space: Workspace, target: Target) -> str | None:
    """The remote itself is asked. A tracking ref says only what it once held."""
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
    def __init__(self, shop: Workshop, run: Run, result: str, tip: str) -> None:
        self._shop, self._run, self._result, self._tip, self._tree = shop, run, result, tip, shop.tree(tip)
        self._split = Split(shop.objects, shop.tree(run.launch.base), shop.tree(result), run.terms)
        self._outcomes: dict[str, Outcome] = {}

    def observe(self) -> Found:
        found = self._presence()
        if found[0] != "present":
            return found
        outcome = self._verify("delivered", self._tree, self._run.terms)
        if cause := _failure(outcome) or no_tests_ran(outcome):
            return "unproven", f"the change is there, but on that commit {cause}"
        space = self._shop.space
        configs = (space.config, space.config_at(self._tip))  # a checkout that lags behind skips no probe
        for probe in dict.fromkeys(config.probe for config in configs if config and config.probe):
            if cause := self._probe(replace(self._run.terms, verify=probe, junit=None, known_failures=())):
                return "unproven", f"the change is there, but {cause}"
        return found

    def _probe(self, terms: Terms) -> str | None:
        """The run cannot bend the probe's scripts any more than the verifier's."""
        if cause := _failure(self._verify("probe", self._tree, terms)):
            return f"the probe failed: {cause}"
        split = Split(self._split.objects, self._split.base, self._split.result, terms)
        bent = {path: before for path, before, _ in split.verifier if before and path in split.scripts}
        if bent and not terms.accept_test_changes:
            cause = _failure(self._verify("original-probe", split.objects.edit(self._tree, bent), terms))
        accept = f"git vibe prove {short(self._run.id)} --accept-test-changes"
        return (
            cause
            and f"the probe fails with {abbreviate(bent)} as it was before the run (`{accept}` allows that): {cause}"
        )

    def _presence(self) -> Found:
        split = self._split
        missing, conflicts = map(self._essential, split.objects.merge_effect(split.base, self._tree, split.result))
        if not missing and not conflicts:
            return "present", ""
        landed = self._run.delivered or split.objects.contains(self._tip, self._result)
        if missing and not (conflicts and landed):
            return "absent", f"the branch lacks the change to {abbreviate(missing)}"
        return self._ask_the_tests(conflicts, bool(missing))

    def _essential(self, paths: Iterable[str]) -> set[str]:
        """Product files; or for work that only changed verifier files, those."""
        split = self._split
        return {path for path in paths if (split.is_product(path) if split.product else not split.is_report(path))}

    def _ask_the_tests(self, conflicts: set[str], partly_missing: bool) -> Found:
        """The branch has changed the same lines since, so the tests that went from red to green decide."""
        run, split = self._run, self._split
        where = f"the branch differs in {abbreviate(conflicts)}"
        if run.terms.expect == "preserve":
            if not partly_missing and split.objects.contains(self._tip, self._result):
                return "present", f"{where}, after taking in the result"
            return "unproven", f"{where}, and no test can show whether a refactor is still there"
        tree = Split(split.objects, split.result, self._tree, run.terms).original
        outcome = self._verify("presence", tree, run.terms)
        record = split.objects.read(run.proof_record.blob) if run.proof_record else b"{}"
        witnesses = set(msgspec.json.decode(record, type=ProofRecord).red_to_green)
        if outcome.trouble:
            return "unproven", f"{where}, and {outcome.trouble}"
        if witnesses <= outcome.green if witnesses else outcome.ok:
            return "present", f"{where}, and the run's own tests pass there"
        if outcome.exit_code in (126, 127):
            return "unproven", f"{where}, and a command of the verifier was not found"
        return (
            "absent",
            f"{where}, and the run's own tests fail there{evidence.failures(outcome, witnesses - outcome.green)}",
        )

    def _verify(self, name: str, tree: str, terms: Terms) -> Outcome:
        key = f"{tree} {terms.verify}"
        if key not in self._outcomes:
            verifier = Verifier(self._shop, terms, self._tip, self._shop.space.config.permissions)
            self._outcomes[key] = verifier.run(name, tree, self._tip if tree == self._tree else verifier.commit(tree))
        return self._outcomes[key]


def _failure(outcome: Outcome) -> str | None:
    if outcome.trouble or outcome.fails:
        return (outcome.trouble or evidence.how_it_failed(outcome)) + evidence.failures(outcome)
    return None
