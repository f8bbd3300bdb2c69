"""Finds where a run of unittest begins and ends: in `unittest.main`, or else in the outermost suite that is run."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import wraps
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .unittest_run import Run

_NO_TESTS = 5  # the exit code since Python 3.12

current: Run | None = None


def attach(unittest: Any) -> None:
    wrap(unittest.TestProgram, "__init__", whole_run)
    wrap(unittest.BaseTestSuite, "__call__", _run_suite)
    wrap(unittest.TestSuite, "run", _run_suite)
    wrap(unittest.TestLoader, "_match_path", _match_path)
    wrap(unittest.TestLoader, "loadTestsFromName", _load_by_name)


def wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a method with the wrapper, which is given the method as its first argument."""
    method = getattr(owner, name)

    @wraps(method)
    def wrapped(*args: Any, **options: Any) -> Any:
        return wrapper(method, *args, **options)

    setattr(owner, name, wrapped)


def whole_run(method: Any, *args: Any, **options: Any) -> Any:
    with _outermost_run():
        return method(*args, **options)


@contextmanager
def _outermost_run() -> Iterator[None]:
    global current
    run = _start()
    if run is None:
        yield
        return
    current = run
    try:
        yield
        run.end(exit_code=0)
    except SystemExit as stop:
        is_excused = stop.code == _NO_TESTS and run.request.may_be_empty
        run.end(exit_code=0 if is_excused else stop.code)
        if is_excused:
            raise SystemExit(0) from None
        raise
    finally:
        current = None
        run.close()


def _start() -> Run | None:
    """Begins a run, if one is to be reported. That of a pool's process is not, since it cannot be started again."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_in_pool = multiprocessing is not None and multiprocessing.current_process().name != "MainProcess"
    if current is not None or "VIBE_TESTS" not in os.environ or is_in_pool or {"-h", "--help"} & set(sys.argv):
        return None
    from .journal import Journal
    from .unittest_run import Run

    journal = Journal.start("unittest")
    return Run(journal) if journal else None


def _run_suite(method: Any, suite: Any, result: Any, *args: Any, **options: Any) -> Any:
    if current is not None and current.is_running:  # a part of that suite, or a suite that a test runs
        return method(suite, result, *args, **options)
    with _outermost_run():
        if current is None:
            return method(suite, result, *args, **options)
        with current.running(suite, result):
            return method(suite, result, *args, **options)


def _match_path(method: Any, loader: Any, name: str, path: str, pattern: str) -> bool:
    """Spares discovery the files that are not chosen, unless a chosen one is found only through another."""
    if current is not None and not current.is_running and current.request.is_choosing:
        chosen = current.request.chosen_files
        are_all_discovered = all(fnmatch(os.path.basename(file), pattern) for file in chosen)
        if are_all_discovered and current.request.path(path) not in chosen:
            return False
    return bool(method(loader, name, path, pattern))


def _load_by_name(method: Any, loader: Any, name: str, *args: Any, **options: Any) -> Any:
    """Leaves the whole name on the placeholder for a module that failed to load, which keeps only its last part."""
    suite = method(loader, name, *args, **options)
    for test in getattr(suite, "_tests", ()):
        if type(test).__module__ == "unittest.loader":
            test.asked_for = name
    return suite
