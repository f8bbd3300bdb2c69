"""A second cell, which examines the base's tests while the first examines the work."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from vibegit.proof.cell import Cell
from vibegit.proof.trial import Outcome, Trial
from vibegit.toolchains import registry
from vibegit.toolchains.scripts import Scripts


class SideCell:
    """`run` is for the work that is given to `start`, which runs in a thread of its own, one piece after another."""

    def __init__(self, first: Cell, pool: ThreadPoolExecutor, closed: threading.Event) -> None:
        self._first, self._pool, self._closed = first, pool, closed
        self._cell: Cell | None = None

    def start[T](self, work: Callable[[], T]) -> Future[T]:
        return self._pool.submit(work)

    def run(self, trial: Trial) -> Outcome:
        if self._cell is None:
            self._cell = self._first.another(self._closed.is_set)
        return self._cell.run(trial)


@contextmanager
def side_cell(first: Cell, scripts: Scripts) -> Iterator[SideCell | None]:
    """Yields None where a second cell would be dear, or could disturb the first. Its trials stop when this ends."""
    started = [runner for runner in registry.runners() if any(map(runner.is_started_by, scripts.commands))]
    is_worth_it = started and not any(runner.builds_to_list for runner in started) and (os.cpu_count() or 1) > 1
    if not is_worth_it or not first.can_have_another:
        yield None
        return
    closed = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            yield SideCell(first, pool, closed)
        finally:
            closed.set()
