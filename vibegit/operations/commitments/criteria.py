"""What the runtime can observe of a criterion at one commit."""

import posixpath
import unicodedata
from functools import cached_property

from msgspec.structs import replace

from vibegit.git.objects import Item
from vibegit.model import rules
from vibegit.model.baton import Baton
from vibegit.model.commitment import Commitment
from vibegit.model.events import Observation, Outcome
from vibegit.model.names import CONFIG, inside_repository
from vibegit.model.plans import Criterion
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.text import abbreviate, clip
from vibegit.operations.commitments.runs import batons
from vibegit.operations.workspace import Workspace
from vibegit.proof import excerpts
from vibegit.proof.change import Change
from vibegit.proof.engine import Engine
from vibegit.proof.observations import Obligations
from vibegit.proof.suite import Stopped

Seen = tuple[Outcome, str]
_MOST_LINKS = 40


def _as_it_reads(text: str) -> str:
    """The text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\xa0", " ")


class Observer:
    def __init__(self, space: Workspace, proofs: Engine, commitment: Commitment, commit: str) -> None:
        self._space, self._proofs, self._objects = space, proofs, proofs.objects
        self._commitment, self._commit = commitment, commit

    def observe(self, criterion: Criterion) -> Observation:
        self._space.console.progress(f"evaluating {criterion.id}")
        checks = {"shell": self._shell, "run": self._run, "lifecycle": self._lifecycle}
        outcome, detail = checks.get(criterion.kind, self._file)(criterion)
        return Observation(criterion.id, outcome, clip(detail, 3000))

    @cached_property
    def _tree(self) -> str:
        return self._proofs.tree(self._commit)

    def _file(self, criterion: Criterion) -> Seen:
        path, item = criterion.subject, self._followed(criterion.subject)
        if not item:
            return "failed", f"{path} does not exist"
        if criterion.text is None:
            return "passed", ""
        content = self._objects.read(item.id).decode("utf-8", "replace") if item.is_file else ""
        found = _as_it_reads(criterion.text) in _as_it_reads(content)
        return ("passed", "") if found else ("failed", f"{path} lacks '{criterion.text}'")

    def _followed(self, path: str) -> Item | None:
        """What a checkout would find there. A link that leads nowhere, or out of the repository, finds nothing."""
        objects = self._objects
        for _ in range(_MOST_LINKS):
            parts = path.split("/")
            for depth in range(1, len(parts) + 1):
                item = objects.item(self._tree, "/".join(parts[:depth]))
                if not item or item.is_link:
                    break
            if not item or not item.is_link:
                return item
            target = objects.read(item.id).decode(errors="replace")
            try:
                path = inside_repository(posixpath.join(*parts[: depth - 1], target, *parts[depth:]))
            except ValueError:
                break
        return None

    def _shell(self, criterion: Criterion) -> Seen:
        """Runs the command, with the verifier files that existed at opening put back as they were."""
        proofs, state = self._proofs, self._commitment
        if not self._objects.has(state.base):
            return "unknown", f"this clone lacks {state.base[:12]}, the commit at which the commitment was opened"
        terms = replace(state.terms, verify=criterion.subject, expect="change")
        given = proofs.change(proofs.tree(state.base), self._tree, terms)
        old = (path for path, before, _ in given.verifier if before or path == CONFIG)
        restored = {path: self._objects.item(given.original, path) for path in old}
        change = proofs.change(given.base, self._objects.edit(given.result, restored), terms)
        try:
            outcome, detail = self._judge(change)
        except Stopped as stopped:
            outcome, detail = "unknown", excerpts.failure(stopped.outcome)
        if outcome != "passed" and (undone := restored.keys() - {CONFIG}):
            detail = (
                f"{clip(detail, 2000)}\nput back as they were at opening, being verifier files: {abbreviate(undone)}"
            )
        return outcome, detail

    def _judge(self, change: Change) -> Seen:
        """A command that passes only with new verifier files must be shown able to fail."""
        prover = self._proofs.prover(self._commitment.base, change)
        result = prover.whole("proof", change.result)
        if result.command_not_found:
            return "unknown", f"a command was not found{excerpts.output(result)}"
        if not result.exits_cleanly:
            return "failed", excerpts.failure(result)
        product_alone = self._objects.edit(change.base, {path: after for path, _, after in change.product})
        without = prover.whole("without", product_alone if change.verifier else change.result)
        if without.having("failed") & without.red:
            details = excerpts.failing_tests(without)
            return "failed", f"tests that were there at opening pass only with new verifier files{details}"
        needs_new_files = not without.ok or (without.report is not None and not without.green)
        proof = prover.verdict(Obligations(evidence=needs_new_files, every_function=False)).proof
        if not proof.blocking:
            return "passed", ""
        finding = proof.blocking[0]
        return "unknown" if finding.code == "could_not_verify" else "failed", finding.message

    def _within(self, run: Run) -> bool:
        """Whether the commit holds that run's work, with no part of it reverted."""
        proofs, objects = self._proofs, self._objects
        landed = any(each and objects.contains(self._commit, each) for each in (run.result, run.delivered))
        if not (landed and run.result and objects.has(run.result)):
            return landed
        change = proofs.change(proofs.tree(run.launch.base), proofs.tree(run.result), run.terms)
        undone, _ = objects.merge_effect(change.base, self._tree, change.result)
        return not any(map(change.sides.is_product, undone))

    def _run(self, criterion: Criterion) -> Seen:
        wanted = {"finalized": (), "delivered": ("delivered", "sealed"), "sealed": ("sealed",)}[criterion.subject]
        episodes = (rules.find(self._space.ledger.state, Run, each.run) for each in self._commitment.episodes)
        writes = (baton.last_write for baton in batons(self._space.ledger, self._commitment))
        for run in filter(None, (*episodes, *writes)):
            if settle(run).bucket == "f" and (not wanted or run.delivery in wanted) and self._within(run):
                return "passed", run.id
        return "failed", f"no episode whose work is in this commit is {criterion.subject}"

    def _lifecycle(self, criterion: Criterion) -> Seen:
        detail = f"no '{criterion.subject}' lifecycle has been started with --commitment"
        for baton in batons(self._space.ledger, self._commitment):
            life = baton.life
            if criterion.subject.lower() in (life.manifest.name.lower(), life.start.command):
                if not (lack := self._lack(baton)):
                    return "passed", life.id
                detail = f"{life.id}: {lack}"
        return "failed", detail

    def _lack(self, baton: Baton) -> str | None:
        """Says why the lifecycle does not meet the criterion. One that only reads speaks for the tree that it read."""
        write, objects = baton.last_write, self._objects
        if gaps := [gap.cause for gap in baton.gaps() if gap.code != "dou_unknown"]:
            return "; ".join(gaps)
        if write is None and (baton.dou_index or 0) > len(baton.accepted):
            return f"its dou_index is {baton.dou_index}"
        if write is None:
            same = objects.has(baton.work) and objects.commit(baton.work).tree == self._tree
            return None if same else f"it looked at {baton.work[:12]}, not at this commit"
        if settle(write).bucket != "f":
            return f"its last write, {write.id}, is not f"
        return None if self._within(write) else "this commit does not hold its work"
