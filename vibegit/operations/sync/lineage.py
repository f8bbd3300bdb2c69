"""Works out whose work a result holds: which runs made it, and which commits of people lie beneath it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from vibegit.model import rules
from vibegit.model.names import RESULTS
from vibegit.model.run import Run
from vibegit.operations.workspace import Workspace


class Foundation(NamedTuple):
    """A commit that no worker made, and that a result holds or repeats. `role` words what it is to the result."""

    role: str
    commit: str


def starts_from_moved_work(space: Workspace, run: Run) -> bool:
    """Whether the run starts from the commit in which `retry --onto` put the last attempt's work on a new base."""
    launch = run.launch
    parent = rules.find(space.ledger.state, Run, launch.parent or "")
    if not parent or not launch.start or launch.base == parent.launch.base or not space.objects.has(launch.start):
        return False
    start = space.objects.commit(launch.start)
    return f"Run: {parent.id}".encode() in start.message.splitlines() and list(start.parents) == [launch.base]


class Lineages:
    """Follows results back through the commits that they start from, and remembers each step."""

    def __init__(self, space: Workspace, refs: dict[str, str], is_published: Callable[[str], bool]) -> None:
        """`refs` are this clone's. A lineage ends at a start that `is_published`."""
        self._space = space
        self._refs = refs
        self._is_published = is_published
        self._predecessors: dict[str, Run | None] = {}

    def runs(self, run: Run) -> list[Run]:
        """The run, and then each earlier one whose unpublished work its result holds."""
        found = {run.id: run}
        while (earlier := self._predecessor(run)) and earlier.id not in found:
            found[earlier.id] = earlier
            run = earlier
        return list(found.values())

    def foundations(self, run: Run) -> Iterator[Foundation]:
        """The commits that must be on a remote before the run's result may go there."""
        bases = {run.launch.base}
        yield Foundation("its base", run.launch.base)
        for each in self.runs(run):
            base, start = each.launch.base, each.launch.start
            if base not in bases and self._space.objects.contains(run.result or "", base):
                yield Foundation("the base of earlier work", base)
            bases.add(base)
            if each.execution == "external" and each.result:
                yield Foundation("the recorded commit", each.result)
            if start and not self._predecessor(each):
                yield Foundation("its start", start)
            for commit in self._borrowed(each):
                yield Foundation("a commit of yours that the worker took in,", commit)

    def _borrowed(self, run: Run) -> Sequence[str]:
        """The user's commits that the worker took in. Format 1 does not record them, so there their age tells."""
        if run.end is None or run.result is None:
            return ()
        if run.origin.format > 1:
            return run.end.borrowed
        span = (run.result, "--not", run.launch.start or run.launch.base, "--")
        return self._space.repository.git.text("rev-list", f"--min-age={run.origin.at - 1}", *span).split()

    def _predecessor(self, run: Run) -> Run | None:
        """The run whose unpublished work this one started from, unless a person has added to that."""
        if run.id not in self._predecessors:
            start = run.launch.start
            if start and not self._is_published(start):
                self._predecessors[run.id] = self._maker(run, start)
            else:
                self._predecessors[run.id] = None
        return self._predecessors[run.id]

    def _maker(self, run: Run, start: str) -> Run | None:
        """The run whose worker made the commit that this run starts from."""
        for other in map(self._find, self._runs_at.get(start, ())):
            if other and other.result == start and other.execution != "external":
                return other
        parent = self._find(run.launch.parent)
        if parent and (parent.result == start or starts_from_moved_work(self._space, run)):
            return parent
        return None

    @cached_property
    def _runs_at(self) -> dict[str, list[str]]:
        """The ids of the runs whose ref is at each commit."""
        found: dict[str, list[str]] = {}
        for ref, commit in self._refs.items():
            found.setdefault(commit, []).append(ref.removeprefix(RESULTS))
        return found

    def _find(self, run_id: str | None) -> Run | None:
        return rules.find(self._space.ledger.state, Run, run_id) if run_id else None
