"""Merges runs onto a commit, one after another, and drops those that conflict or break the verifier."""

from bisect import bisect_left
from typing import Literal, NamedTuple

from vibegit.git import branches, merging
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.text import abbreviate, one_line
from vibegit.operations.delivery.deliver import why_it_fails
from vibegit.operations.workspace import Workspace
from vibegit.proof.engine import Engine


class Dropped(NamedTuple):
    """`obstacle` is None where the run is not to blame."""

    run: Run
    obstacle: Literal["merge_conflicts", "merge_fails"] | None
    detail: str


class Merges(NamedTuple):
    tip: str
    merged: list[Run]
    dropped: list[Dropped]


class _Step(NamedTuple):
    run: Run
    commit: str


class MergeQueue:
    def __init__(self, space: Workspace, proofs: Engine, *, squash: bool) -> None:
        self._space, self._proofs, self._squash = space, proofs, squash
        self._failures: dict[tuple[str, Terms], str | None] = {}

    def build(self, onto: str, runs: list[Run]) -> Merges:
        """Tests all the merges together, and bisects only if that fails."""
        steps: list[_Step] = []
        dropped: list[Dropped] = []
        waiting = runs
        while True:
            sound = len(steps)
            conflicting = self._extend(steps, onto, waiting)
            tip = steps[-1].commit if steps else onto
            if tip == onto or not self._failure(onto, steps):
                return Merges(tip, [step.run for step in steps], dropped + conflicting)
            first_bad = bisect_left(
                range(len(steps)), True, sound, key=lambda at: bool(self._failure(onto, steps[: at + 1]))
            )
            culprit = steps[first_bad].run
            dropped.append(self._blame(onto, steps[: first_bad + 1]))
            del steps[first_bad:]
            waiting = [run for run in waiting if run is not culprit and all(run is not step.run for step in steps)]

    def _extend(self, steps: list[_Step], onto: str, runs: list[Run]) -> list[Dropped]:
        """Adds a step for each run that merges cleanly, and returns the others."""
        conflicting = []
        for run in runs:
            tip = steps[-1].commit if steps else onto
            merged = self._merge(tip, run)
            if not merged.conflicts:
                steps.append(_Step(run, self._commit(tip, run, merged.tree)))
            elif self._was_landed(tip, run):
                steps.append(_Step(run, tip))
            else:
                detail = f"its merge conflicts in {abbreviate(merged.conflicts)}"
                conflicting.append(Dropped(run, "merge_conflicts", detail))
        return conflicting

    def _merge(self, tip: str, run: Run) -> merging.Merged:
        ancestor, ours, theirs = map(self._proofs.tree, (run.launch.base, tip, run.result or ""))
        return merging.merge(self._space.objects, ancestor, ours, theirs, self._space.repository.git)

    def _was_landed(self, tip: str, run: Run) -> bool:
        """Whether the branch took the run in before later commits changed the same lines."""
        if run.delivery == "invalidated":
            return False
        if run.delivered or self._space.objects.contains(tip, run.result or ""):
            return True
        since = f"{run.launch.base}..{tip}"
        return bool(self._space.repository.git.text("rev-list", "-1", f"--grep=^Vibe-Run: {run.id}$", since))

    def _commit(self, tip: str, run: Run, tree: str) -> str:
        """The run's commit. It is a merge only if that brings in nothing but the run's own commits."""
        objects, result = self._space.objects, run.result or ""
        if tree == objects.commit(tip).tree:
            return tip
        is_merge = not self._squash and objects.contains(tip, run.launch.base) and not objects.contains(tip, result)
        subject = run.launch.title or f"Land {run.id}"
        message = f"{one_line(subject)}\n\nVibe-Run: {run.id}\nVibe-Agent: {one_line(run.launch.agent)}\n"
        author_of = result if run.execution == "external" and not is_merge else None
        return branches.commit(self._space.repository, tree, [tip, result] if is_merge else [tip], message, author_of)

    def _failure(self, onto: str, steps: list[_Step]) -> str | None:
        """Why the last of these merges fails the verifier of any of their runs."""
        proofs, commit = self._proofs, steps[-1].commit
        for run, _ in steps:
            terms = self._terms(run, onto, commit)
            was_proven = proofs.has_just_passed(proofs.tree(run.result or ""), proofs.tree(commit), terms)
            if not was_proven and (failure := self._verify(run, commit, terms)):
                return failure
        return None

    def _verify(self, run: Run, commit: str, terms: Terms) -> str | None:
        proofs, tree = self._proofs, self._proofs.tree(commit)
        if (tree, terms) not in self._failures and not proofs.has_just_passed(tree, tree, terms):
            self._failures[tree, terms] = why_it_fails(self._space, run, proofs.examine("merge", commit, tree, terms))
            if not self._failures[tree, terms]:
                proofs.note_pass(tree, terms)
        return self._failures.get((tree, terms))

    def _terms(self, run: Run, onto: str, merged: str) -> Terms:
        """The run's terms, with only those packages of a monorepo that the merges can affect."""
        proofs = self._proofs
        if not run.terms.packages:
            return run.terms
        return proofs.narrowed(proofs.change(proofs.tree(onto), proofs.tree(merged), run.terms)).terms

    def _blame(self, onto: str, steps: list[_Step]) -> Dropped:
        run, commit = steps[-1]
        if len(steps) == 1 and (failure := self._verify(run, onto, self._terms(run, onto, commit))):
            return Dropped(run, None, f"the branch fails the verifier without it too: {failure}")
        return Dropped(run, "merge_fails", f"its merge fails the verifier: {self._failure(onto, steps)}")
