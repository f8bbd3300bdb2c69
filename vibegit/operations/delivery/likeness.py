"""Says whether a commit is some runs' work and no further logic, where no fingerprint settles that."""

from vibegit.git import merging
from vibegit.model.patterns import is_report
from vibegit.model.run import Run
from vibegit.operations.fingerprints import MOST_FILES, Work
from vibegit.proof.engine import Engine

_MOST_TRIED_ALONE = 5


class Likeness:
    def __init__(self, proofs: Engine) -> None:
        self._proofs, self._objects = proofs, proofs.objects

    def runs_of(self, work: Work, leads: list[Run]) -> list[Run]:
        """One of the leads, or else several, whose work together the commit is. It is empty if there are none."""
        if not work.parents:
            return []
        groups = [[run] for run in leads[:_MOST_TRIED_ALONE]]
        if len(leads) > 1:
            groups.append(sorted(leads, key=lambda run: run.origin.rank))
        return next(filter(None, (self._accounting_for(work, group) for group in groups)), [])

    def _accounting_for(self, work: Work, runs: list[Run]) -> list[Run]:
        """Applies the runs to the commit's parent. What is then left to reach the commit must be a chore."""
        expected, actual = self._proofs.tree(work.parents[0]), self._proofs.tree(work.commit)
        applied = []
        for run in runs:
            tree = self._apply(run, expected, work)
            if tree and self._is_in(work, run, expected, tree):
                expected = tree
                applied.append(run)
        if not applied:
            return []
        is_all = expected == actual or self._proofs.kind(expected, actual, applied[0].terms) == "chore"
        return applied if is_all else []

    def _apply(self, run: Run, tree: str, work: Work) -> str | None:
        """The tree with the run's change. Where the commit holds each file's change as it was, no result is needed."""
        objects = self._objects
        digests = run.end.fingerprints.files if run.end and run.end.fingerprints else ()
        same = [path for path, digest in work.files.items() if digest in digests]
        if 0 < len(same) == len(digests) < MOST_FILES:
            return objects.edit(tree, {path: objects.item(work.commit, path) for path in same})
        if not run.result or not objects.has(run.result) or not objects.has(run.launch.base):
            return None
        merged = merging.merge(objects, self._proofs.tree(run.launch.base), tree, self._proofs.tree(run.result))
        return None if merged.conflicts else merged.tree

    def _is_in(self, work: Work, run: Run, before: str, after: str) -> bool:
        """Whether the commit changes each file that the run does. A chore must be there exactly, or any would pass."""
        changes = self._objects.changes(before, after)
        changed = {path: item for path, _, item in changes if not is_report(path, run.terms.reports)}
        if run.terms.expect == "chore":
            return bool(changed) and all(
                self._objects.item(work.commit, path) == item for path, item in changed.items()
            )
        return bool(changed) and changed.keys() <= work.files.keys()
