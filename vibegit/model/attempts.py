"""Follows a run back through the runs that it took over from."""

from collections.abc import Iterator

from vibegit.model import rules
from vibegit.model.run import Run


def with_earlier_attempts(state_of: rules.StateOf, run: Run | None) -> Iterator[Run]:
    """The run, its parent, and so on. In a lifecycle, that includes the stages that only read."""
    visited = set()
    while run and run.id not in visited:
        yield run
        visited.add(run.id)
        run = rules.find(state_of, Run, run.launch.parent or "")
