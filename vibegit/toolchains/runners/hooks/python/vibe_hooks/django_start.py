"""Django's `test` command is a run of unittest that begins earlier, and prepares databases for its tests."""

from __future__ import annotations

from typing import Any

from . import unittest_start
from .unittest_start import whole_run, wrap


def attach(module: Any) -> None:
    wrap(module.DiscoverRunner, "run_tests", whole_run)
    wrap(module.DiscoverRunner, "build_suite", _build_suite)


def _build_suite(method: Any, runner: Any, *args: Any, **options: Any) -> Any:
    """Chooses before the databases are made, so that only those which the chosen tests need are."""
    run = unittest_start.current
    if run is None or run.is_running:
        return method(runner, *args, **options)
    runner.failfast = run.stops_at_failure(runner.failfast)
    if run.request.is_small:
        runner.parallel = 1
    suite = method(runner, *args, **options)
    run.choose(suite)
    return suite
