"""Keeps unproven work from becoming a base. Whatever builds on it is a further attempt, and answers for all of it."""

from typing import NamedTuple

from vibegit.model.attempts import with_earlier_attempts
from vibegit.model.plans import Target
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly
from vibegit.operations import branches, fingerprints
from vibegit.operations.workspace import Workspace

_MOST_COMMITS = 1000  # that are looked at, of those which the target lacks


class StartingPoint(NamedTuple):
    base: str  # what the work is judged against
    start: str | None = None  # where it begins, if that is not the base
    previous: Run | None = None  # the latest unproven run that the start holds


def at(space: Workspace, commit: str, target: Target | None) -> StartingPoint:
    """The base and the start of new work that is to begin at this commit."""
    tip = branches.last_seen(space.repository, target)
    unproven = _unproven(space, commit, tip)
    if not unproven:
        return StartingPoint(commit)
    previous, (oldest, first_work) = unproven[0][0], unproven[-1]
    base = oldest.launch.base
    if not space.objects.contains(commit, base):  # it was rebased or cherry-picked
        base = first_work.parents[0]
    shared = space.repository.git.maybe("merge-base", commit, tip) if tip else None
    if shared and space.objects.contains(shared, base):
        base = shared  # what has since been taken in from the target is other people's work
    space.console.warn(
        f"{commit[:12]} holds the work of {previous.id}, which is neither proven nor on {target or 'a target branch'}, "
        f"so this is a further attempt, and is judged against {base[:12]}"
    )
    return StartingPoint(base=base, start=commit, previous=previous)


def unproven_in(space: Workspace, commit: str, target: Target | None) -> Run | None:
    """The latest unproven run that the commit holds, and the target does not."""
    found = _unproven(space, commit, branches.last_seen(space.repository, target))
    return found[0][0] if found else None


def _unproven(space: Workspace, commit: str, tip: str | None) -> list[tuple[Run, fingerprints.Work]]:
    """The unproven runs beyond the tip, newest first, less those that a proven attempt there answers for."""
    if commit == tip:
        return []
    beyond = [commit, f"^{tip}"] if tip else [commit]
    works = fingerprints.work_in(space.repository.git, "--topo-order", f"--max-count={_MOST_COMMITS}", *beyond)
    leads = fingerprints.Leads(space.ledger, works)
    held = [(run, work) for work in works if work.parents for run in _newest_first(leads.to_whole(work))]
    proven = {run.id: run for run, _ in held if ended_cleanly(run) and not run.discarded}
    covered = [attempt for run in proven.values() for attempt in with_earlier_attempts(space.ledger.state, run)]
    covered_runs = {run.id for run in covered}
    covered_changes = {digest for run in covered for digest in _digests(run)}

    def is_only_alike(run: Run, work: fingerprints.Work) -> bool:
        """Whether the commit is proven work, and all that points to this run is that it made the same change."""
        return work.digest in covered_changes and run.id not in work.named and run.result != work.commit

    return [(run, work) for run, work in held if run.id not in covered_runs and not is_only_alike(run, work)]


def _newest_first(runs: list[Run]) -> list[Run]:
    """Those of the runs that changed something, newest first."""
    return sorted((run for run in runs if run.result != run.launch.base), key=lambda run: -run.origin.rank)


def _digests(run: Run) -> tuple[str, ...]:
    prints = run.end.fingerprints if run.end else None
    return (prints.whole, *prints.commits) if prints else ()
