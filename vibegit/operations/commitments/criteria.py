"""What the runtime can observe of a criterion at one commit."""

import posixpath
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.git import merging
from vibegit.git.objects import Item
from vibegit.ledger.index import Selection
from vibegit.model import rules
from vibegit.model.baton import Baton
from vibegit.model.commitment import Commitment
from vibegit.model.errors import Refusal
from vibegit.model.events import Observation, Outcome
from vibegit.model.names import CONFIG, inside_repository
from vibegit.model.plans import Criterion
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.model.text import abbreviate, clip
from vibegit.operations import leaks
from vibegit.operations.commitments import runs
from vibegit.operations.workspace import Workspace
from vibegit.proof import excerpts
from vibegit.proof.change import Change
from vibegit.proof.engine import Engine
from vibegit.proof.observations import Obligations
from vibegit.proof.suite import Stopped
from vibegit.proof.trial import Outcome as TrialOutcome

_MOST_LINKS = 40
_MOST_RUNS = 1000  # the latest of which are searched for accepted test changes, besides the commitment's own
_LONGEST_DETAIL = 20_000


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


def _has_accepted_test_changes(run: Run) -> bool:
    return run.terms.accept_test_changes and run.status == "passed" and not run.doubt and not run.discarded


class Observer:
    """Checks a commitment's criteria against one commit."""

    def __init__(self, space: Workspace, proofs: Engine, commitment: Commitment, commit: str) -> None:
        self._space = space
        self._proofs = proofs
        self._objects = proofs.objects
        self._commitment = commitment
        self._commit = commit

    def observe(self, criterion: Criterion) -> Observation:
        self._space.console.progress(f"evaluating {criterion.id}")
        checks = {"shell": self._shell, "run": self._run, "lifecycle": self._lifecycle}
        outcome, detail = checks.get(criterion.kind, self._file)(criterion)
        return Observation(criterion=criterion.id, outcome=outcome, detail=clip(detail, _LONGEST_DETAIL))

    @cached_property
    def _tree(self) -> str:
        return self._proofs.tree(self._commit)

    def _file(self, criterion: Criterion) -> Seen:
        path = criterion.subject
        found = self._follow(path)
        if not found:
            return Seen("failed", f"{path} does not exist")
        if criterion.text is None:
            return Seen("passed")
        try:
            content = (self._proofs.content(self._commit, found) or b"").decode("utf-8", "replace")
        except Refusal as refusal:
            return Seen("unknown", refusal.message)
        if _as_it_reads(criterion.text) in _as_it_reads(content):
            return Seen("passed")
        return Seen("failed", f"{path} lacks '{criterion.text}'")

    def _follow(self, path: str) -> str | None:
        """The path of what a checkout would find there. A dangling or outward link finds nothing."""
        for _ in range(_MOST_LINKS):
            beyond = self._past_first_link(path)
            if beyond is None:
                return path if self._objects.item(self._tree, path) else None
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
        terms = replace(self._commitment.terms, verify=criterion.subject, expect="change", packages=())
        given = proofs.change(self._baseline(terms), self._tree, terms)
        old_files = [path for path, before, _ in given.verifier if before or path == CONFIG]
        originals = {path: self._objects.item(given.original, path) for path in old_files}
        change = proofs.change(given.base, self._objects.edit(given.result, originals), terms)
        try:
            seen = self._judge(change)
        except Stopped as stopped:
            seen = Seen("unknown", self._worded(stopped.outcome))
        restored = originals.keys() - {CONFIG}
        if seen.outcome == "passed" or not restored:
            return seen
        note = (
            f"put back as they were at opening, being verifier files: {abbreviate(restored)}\n"
            "a change to them counts once its run is proven with --accept-test-changes"
        )
        return Seen(seen.outcome, f"{seen.detail}\n{note}")

    def _baseline(self, terms: Terms) -> str:
        """The tree at opening, with those changes to its verifier files that a person has accepted since."""
        opening = self._proofs.tree(self._commitment.base)
        changed = [path for path, before, _ in self._proofs.change(opening, self._tree, terms).verifier if before]
        accepted = {path: self._accepted[path] for path in changed if path in self._accepted}
        return self._objects.edit(opening, accepted) if accepted else opening

    @cached_property
    def _accepted(self) -> dict[str, Item | None]:
        """The latest accepted version of each verifier file, among the runs whose version this commit builds on."""
        ledger, proofs, objects = self._space.ledger, self._proofs, self._objects
        candidates = [*runs.writes(ledger, self._commitment), *ledger.select(Selection(), _MOST_RUNS)]
        accepted = {}
        for run in sorted(filter(_has_accepted_test_changes, candidates), key=lambda run: run.origin.rank):
            if not run.result or not objects.has(run.result) or not objects.has(run.launch.base):
                continue
            is_held = objects.contains(self._commit, run.result)
            came_since_opening = is_held and not objects.contains(self._commitment.base, run.result)
            change = proofs.change(proofs.tree(run.launch.base), proofs.tree(run.result), run.terms)
            for path, _, after in change.verifier:
                if came_since_opening or after == objects.item(self._tree, path):
                    accepted[path] = after
        return accepted

    def _worded(self, outcome: TrialOutcome, wording: Callable[[TrialOutcome], str] = excerpts.failure) -> str:
        """A failure as the ledger may hold it. Its output stays on this clone."""
        return leaks.recordable_failure(self._space, self._commitment.id, outcome, wording)

    def _judge(self, change: Change) -> Seen:
        """Runs the command with and without the new verifier files. If it needs them, it must be shown able to fail."""
        prover = self._proofs.prover(self._commitment.base, change)
        result = prover.whole("proof", change.result)
        if result.command_not_found:
            return Seen("unknown", self._worded(result, lambda seen: f"a command was not found{excerpts.output(seen)}"))
        if not result.exits_cleanly:
            return Seen("failed", self._worded(result))
        without = prover.whole("without", self._without_verifier_files(change))
        if without.having("failed") & without.red:
            cause = "tests that were there at opening pass only with new verifier files"
            return Seen("failed", self._worded(without, lambda seen: cause + excerpts.failing_tests(seen)))
        needs_new_files = not without.ok or (without.report is not None and not without.green)
        verdict = prover.verdict(Obligations(evidence=needs_new_files, every_function=False))
        proof = leaks.recordable_proof(self._space, self._commitment.id, verdict)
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
        undone, _ = merging.effect(objects, change.base, self._tree, change.result)
        return not any(map(change.sides.is_product, undone))

    def _run(self, criterion: Criterion) -> Seen:
        for run in runs.writes(self._space.ledger, self._commitment):
            if _has_reached(run, criterion.subject) and self._holds_work_of(run):
                return Seen("passed", run.id)
        return Seen("failed", f"no episode whose work is in this commit is {criterion.subject}")

    def _lifecycle(self, criterion: Criterion) -> Seen:
        """Passes if one lifecycle's gates are open, and no other objects to this very tree."""
        batons = rules.batons_of(self._commitment, self._space.ledger.state)
        batons = [baton for baton in batons if baton.life.is_called(criterion.subject)]
        for baton in batons:
            if baton.objections and self._is_this_tree(baton.work):
                return Seen("failed", f"{baton.life.id}: {baton.objections[0].cause}")
        detail = f"no '{criterion.subject}' lifecycle has been started with --commitment"
        for baton in batons:
            lack = self._lack_of(baton)
            if not lack:
                return Seen("passed", baton.life.id)
            detail = f"{baton.life.id}: {lack}"
        return Seen("failed", detail)

    def _lack_of(self, baton: Baton) -> str | None:
        """Says why the lifecycle does not meet the criterion. One that wrote nothing speaks only for what it read."""
        if gaps := baton.gaps():
            return "; ".join(gap.cause for gap in gaps)
        if baton.last_write and baton.last_write.delivery == "invalidated":
            return "its work was taken off its branch"
        if baton.last_write:
            return None if self._holds_work_of(baton.last_write) else "this commit does not hold its work"
        return None if self._is_this_tree(baton.work) else f"it looked at {baton.work[:12]}, not at this commit"

    def _is_this_tree(self, commit: str) -> bool:
        return self._objects.has(commit) and self._proofs.tree(commit) == self._tree
