"""What the runtime can observe of a criterion at one commit."""

import posixpath
import unicodedata
from functools import cached_property
from typing import NamedTuple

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

_MOST_LINKS = 40


class Seen(NamedTuple):
    outcome: Outcome
    detail: str = ""


def _as_it_reads(text: str) -> str:
    """The text without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\xa0", " ")


def _has_reached(run: Run, milestone: str) -> bool:
    """Whether the run is at least `finalized`, `delivered` or `sealed`."""
    if settle(run).bucket != "f":
        return False
    return milestone in ("finalized", run.delivery) or run.delivery == "sealed"


class Observer:
    """Checks a commitment's criteria against one commit."""

    def __init__(self, space: Workspace, proofs: Engine, commitment: Commitment, commit: str) -> None:
        self._space, self._proofs, self._objects = space, proofs, proofs.objects
        self._commitment, self._commit = commitment, commit

    def observe(self, criterion: Criterion) -> Observation:
        self._space.console.progress(f"evaluating {criterion.id}")
        checks = {"shell": self._shell, "run": self._run, "lifecycle": self._lifecycle}
        outcome, detail = checks.get(criterion.kind, self._file)(criterion)
        return Observation(criterion=criterion.id, outcome=outcome, detail=clip(detail, 3000))

    @cached_property
    def _tree(self) -> str:
        return self._proofs.tree(self._commit)

    def _file(self, criterion: Criterion) -> Seen:
        path = criterion.subject
        item = self._follow(path)
        if not item:
            return Seen("failed", f"{path} does not exist")
        if criterion.text is None:
            return Seen("passed")
        content = self._objects.read(item.id).decode("utf-8", "replace") if item.is_file else ""
        if _as_it_reads(criterion.text) in _as_it_reads(content):
            return Seen("passed")
        return Seen("failed", f"{path} lacks '{criterion.text}'")

    def _follow(self, path: str) -> Item | None:
        """What a checkout would find there. A link that leads nowhere, or out of the repository, finds nothing."""
        for _ in range(_MOST_LINKS):
            beyond = self._past_first_link(path)
            if beyond is None:
                return self._objects.item(self._tree, path)
            try:
                path = inside_repository(beyond)
            except ValueError:
                return None
        return None

    def _past_first_link(self, path: str) -> str | None:
        """The path with the first link on it replaced by its target, or None if there is no link on it."""
        parts = path.split("/")
        for position in range(len(parts)):
            item = self._objects.item(self._tree, "/".join(parts[: position + 1]))
            if item and item.is_link:
                target = self._objects.read(item.id).decode(errors="replace")
                return posixpath.join(*parts[:position], target, *parts[position + 1 :])
        return None

    def _shell(self, criterion: Criterion) -> Seen:
        """Runs the command, with the verifier files that existed at opening put back as they were."""
        proofs, base = self._proofs, self._commitment.base
        if not self._objects.has(base):
            return Seen("unknown", f"this clone lacks {base[:12]}, the commit at which the commitment was opened")
        terms = replace(self._commitment.terms, verify=criterion.subject, expect="change")
        given = proofs.change(proofs.tree(base), self._tree, terms)
        old_files = [path for path, before, _ in given.verifier if before or path == CONFIG]
        originals = {path: self._objects.item(given.original, path) for path in old_files}
        change = proofs.change(given.base, self._objects.edit(given.result, originals), terms)
        try:
            seen = self._judge(change)
        except Stopped as stopped:
            seen = Seen("unknown", excerpts.failure(stopped.outcome))
        restored = originals.keys() - {CONFIG}
        if seen.outcome == "passed" or not restored:
            return seen
        note = f"put back as they were at opening, being verifier files: {abbreviate(restored)}"
        return Seen(seen.outcome, f"{clip(seen.detail, 2000)}\n{note}")

    def _judge(self, change: Change) -> Seen:
        """Runs the command with and without the new verifier files. If it needs them, it must be shown able to fail."""
        prover = self._proofs.prover(self._commitment.base, change)
        result = prover.whole("proof", change.result)
        if result.command_not_found:
            return Seen("unknown", f"a command was not found{excerpts.output(result)}")
        if not result.exits_cleanly:
            return Seen("failed", excerpts.failure(result))
        without = prover.whole("without", self._without_verifier_files(change))
        if without.having("failed") & without.red:
            details = excerpts.failing_tests(without)
            return Seen("failed", f"tests that were there at opening pass only with new verifier files{details}")
        needs_new_files = not without.ok or (without.report is not None and not without.green)
        proof = prover.verdict(Obligations(evidence=needs_new_files, every_function=False)).proof
        if not proof.blocking:
            return Seen("passed")
        finding = proof.blocking[0]
        if finding.code == "could_not_verify":
            return Seen("unknown", finding.message)
        return Seen("failed", finding.message)

    def _without_verifier_files(self, change: Change) -> str:
        """The tree that has the change to the product, and none to the verifier."""
        if not change.verifier:
            return change.result
        return self._objects.edit(change.base, {path: after for path, _, after in change.product})

    def _holds_work_of(self, run: Run) -> bool:
        """Whether the commit holds that run's work, with no part of it reverted."""
        proofs, objects = self._proofs, self._objects
        if not any(commit and objects.contains(self._commit, commit) for commit in (run.result, run.delivered)):
            return False
        if not run.result or not objects.has(run.result):
            return True  # it was delivered, and this clone has nothing to compare with
        change = proofs.change(proofs.tree(run.launch.base), proofs.tree(run.result), run.terms)
        undone, _ = objects.merge_effect(change.base, self._tree, change.result)
        return not any(map(change.sides.is_product, undone))

    def _run(self, criterion: Criterion) -> Seen:
        ledger = self._space.ledger
        episodes = [rules.find(ledger.state, Run, episode.run) for episode in self._commitment.episodes]
        writes = [baton.last_write for baton in batons(ledger, self._commitment)]
        for run in (*episodes, *writes):
            if run and _has_reached(run, criterion.subject) and self._holds_work_of(run):
                return Seen("passed", run.id)
        return Seen("failed", f"no episode whose work is in this commit is {criterion.subject}")

    def _lifecycle(self, criterion: Criterion) -> Seen:
        detail = f"no '{criterion.subject}' lifecycle has been started with --commitment"
        for baton in batons(self._space.ledger, self._commitment):
            life = baton.life
            if criterion.subject.lower() not in (life.manifest.name.lower(), life.start.command):
                continue
            objection = self._objection_to(baton)
            if not objection:
                return Seen("passed", life.id)
            detail = f"{life.id}: {objection}"
        return Seen("failed", detail)

    def _objection_to(self, baton: Baton) -> str | None:
        """Says why the lifecycle does not meet the criterion."""
        if gaps := [gap.cause for gap in baton.gaps() if gap.code != "dou_unknown"]:
            return "; ".join(gaps)
        write = baton.last_write
        if write is None:
            return self._objection_to_reading(baton)
        if settle(write).bucket != "f":
            return f"its last write, {write.id}, is not f"
        if not self._holds_work_of(write):
            return "this commit does not hold its work"
        return None

    def _objection_to_reading(self, baton: Baton) -> str | None:
        """Says why a lifecycle that wrote nothing does not meet it. It speaks only for the tree that it read."""
        if (baton.dou_index or 0) > len(baton.accepted):
            return f"its dou_index is {baton.dou_index}"
        if not self._objects.has(baton.work) or self._objects.commit(baton.work).tree != self._tree:
            return f"it looked at {baton.work[:12]}, not at this commit"
        return None
