"""Prints runs, and turns their buckets into exit codes."""

from collections.abc import Iterable, Mapping
from typing import Any

from vibegit.cli import run_text, task_text
from vibegit.cli.app import App
lazy from vibegit.ledger import originals
lazy from vibegit.model.run import Run
lazy from vibegit.operations.runs import view

_BY_BUCKET = {"f": 0, "x": 1, "n": 3, None: 0}


def view_of(app: App, run: Run) -> dict[str, Any]:
    """A run's view, with the excerpts that only this clone has."""
    return view.of(app.space.ledger, originals.with_excerpts(app.space.repository, run))


def exit_code(seen: Mapping[str, Any]) -> int:
    return _BY_BUCKET[seen["bucket"]]


def show_run(app: App, run: Run) -> int:
    """Prints a run, and returns the exit code of its bucket."""
    seen = view_of(app, run)
    app.show("run", seen, run_text.run)
    return exit_code(seen)


def show_runs(app: App, runs: Iterable[Run]) -> int:
    """Prints several runs, and returns the exit code of the worst."""
    views = [view_of(app, run) for run in runs]
    app.show("runs", {"runs": views}, task_text.runs)
    return max(map(exit_code, views), default=0)


def show_one_or_several(app: App, runs: list[Run]) -> int:
    return show_run(app, runs[0]) if len(runs) == 1 else show_runs(app, runs)
