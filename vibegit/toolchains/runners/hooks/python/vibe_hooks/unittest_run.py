"""One run of unittest: takes the tests that are not wanted out of its suites, and listens to its result."""

from __future__ import annotations

import os
import re
import sys
import traceback
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from .journal import Journal, Test

_RESULTS = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
}
_FIXTURE = re.compile(r"\w+ \((.*)\)")  # "setUpClass (module.Class)"
_ERROR_LINE = re.compile(r"(?m)^[\w.]+(?::.*)?$")


class Run:
    def __init__(self, journal: Journal) -> None:
        self.request, self.close = journal.request, journal.close
        self.is_running = False
        self._journal = journal
        self._tests: dict[tuple[type, str], Test] = {}
        self._waiting: set[Test] = set()
        self._of_subtests: str | None = None  # what the subtests of the running test add up to
        self._has_failed = self._has_run = False

    def stops_at_failure(self, as_configured: bool) -> bool:
        return self.request.stop_at_failure or (as_configured and not self.request.is_partial)

    def choose(self, suite: Any) -> None:
        """Leaves in the suite only what should run."""
        files: set[str] = set()
        self._prune(suite, files)
        self._journal.files(files)

    @contextmanager
    def running(self, suite: Any, result: Any) -> Iterator[None]:
        self.choose(suite)
        result.failfast = self.stops_at_failure(getattr(result, "failfast", False))
        events = [name for name in (*_RESULTS, "addSubTest", "stopTest") if hasattr(result, name)]
        originals = {name: getattr(result, name) for name in events}
        for name, original in originals.items():
            setattr(result, name, partial(self._listen, name, original))
        self.is_running, self._has_run = True, False
        try:
            yield
            self._has_run = True
        finally:
            self.is_running = False
            vars(result).update(originals)

    def end(self, exit_code: object) -> None:
        if self._has_run and (self._has_failed or not self._waiting):
            self._journal.end(passed=not exit_code and not self._has_failed)

    def _prune(self, suite: Any, files: set[str]) -> None:
        dropped = set()
        for case in suite:
            if isinstance(case, unittest.BaseTestSuite):
                self._prune(case, files)
            elif isinstance(case, unittest.TestCase) and not self._keeps(case, files):
                dropped.add(id(case))
        if dropped:
            suite._tests[:] = [case for case in suite._tests if id(case) not in dropped]

    def _keeps(self, case: Any, files: set[str]) -> bool:
        """Takes note of a test and its file, and returns whether it is to run."""
        test = self._test_of(case)
        if _is_placeholder(case):
            is_wanted = self._wants_placeholder(test)
        else:
            is_wanted = self.request.wants(test)
            if not hasattr(case, "_dt_test") or not test.file.endswith(".py"):  # a module's doctests leave it product
                files.add(_source(case))
        if not is_wanted:
            return False
        if self.request.list_only:
            self._list(case, test)
            return False
        self._waiting.add(test)
        return True

    def _wants_placeholder(self, test: Test) -> bool:
        """Whether a module or package that was not loaded may hold a test that is wanted."""
        if self.request.is_known_failure(test):
            return False
        if not self.request.is_choosing:
            return True
        return any(file == test.file or _is_in_package(file, test.file) for file in self.request.chosen_files)

    def _list(self, case: Any, test: Test) -> None:
        if hasattr(case, "_exception"):
            self._journal.case(test, "unloaded", _load_error(case._exception))
        else:
            self._journal.case(test, "skipped" if _is_placeholder(case) else "listed")

    def _listen(self, event: str, original: Any, case: Any, *args: Any, **options: Any) -> Any:
        details = [*args, *options.values()]
        if event == "stopTest":
            if self._of_subtests and self._test_of(case) in self._waiting:
                self._report(case, self._of_subtests)
            self._of_subtests = None
        elif event == "addSubTest" and details[1] is None:
            self._of_subtests = "passed"
        elif event == "addSubTest":
            self._report(case, "failed", details[1])
        elif event == "addSkip" and type(case).__name__ == "_SubTest":
            self._of_subtests = self._of_subtests or "skipped"
        else:
            self._report(case, _RESULTS[event], *details[:1])
        return original(case, *args, **options)

    def _report(self, case: Any, result: str, error: Any = None) -> None:
        message = ""
        if result == "failed":
            self._has_failed = True
            message = _message(error) if error else "it was expected to fail, and passed"
        if result == "failed" and _is_placeholder(case):
            result, message = "unloaded", _load_error(error[1])
        for test in self._concerned(case):
            self._waiting.discard(test)
            self._journal.case(test, result, message)

    def _concerned(self, case: Any) -> list[Test]:
        """The test itself, or all those whose class or module could not be set up or torn down."""
        fixture = None if isinstance(case, unittest.TestCase) else _FIXTURE.fullmatch(case.id())
        if fixture is None:
            return [self._test_of(case)]
        inside = [test for (_, dotted), test in self._tests.items() if dotted.startswith(fixture[1] + ".")]
        return [test for test in inside if self.request.wants(test)] or [Test("", case.id())]

    def _test_of(self, case: Any) -> Test:
        key = (type(case), getattr(case, "asked_for", None) or case.id())
        if key not in self._tests:
            self._tests[key] = self._name(case)
        return self._tests[key]

    def _name(self, case: Any) -> Test:
        file, dotted = self.request.path(_source(case)), self.request.stable(case.id())
        if _is_placeholder(case):
            module = _asked_for(case)
            return Test(file=file, name="" if file else module, aliases=(module,))
        name, owner = dotted, f"{type(case).__module__}.{type(case).__qualname__}."
        if file and dotted.startswith(owner):
            name = f"{type(case).__qualname__}::{dotted[len(owner) :]}"
        return Test(file=file, name=name, aliases=("::".join(dotted.rsplit(".", 1)),))


def _is_placeholder(case: Any) -> bool:
    """Whether the loader made it, for a module that failed to load or skipped itself."""
    return type(case).__module__ == "unittest.loader"


def _asked_for(placeholder: Any) -> str:
    return str(getattr(placeholder, "asked_for", placeholder._testMethodName))


def _is_in_package(file: str, init_file: str) -> bool:
    return init_file.endswith("/__init__.py") and file.startswith(os.path.dirname(init_file) + "/")


def _source(case: Any) -> str:
    """The file that a test comes from."""
    if _is_placeholder(case):
        return _module_file(_asked_for(case))
    if hasattr(case, "_dt_test"):
        return str(case._dt_test.filename or os.devnull)
    module = sys.modules.get(getattr(case, "_testFunc", type(case)).__module__)
    return getattr(module, "__file__", None) or os.devnull


def _module_file(dotted: str) -> str:
    """Finds the file of a module that does not load. The name may go on to a class and a test."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        for folder in sys.path:
            for ending in (".py", "/__init__.py"):
                path = os.path.join(folder, *parts[:length]) + ending
                if os.path.isfile(path):
                    return path
    return os.devnull


def _message(error: Any) -> str:
    """The error, and then the lines of the project that led to it."""
    kind, value, trace = error
    lines = [frame.line or "" for frame in traceback.extract_tb(trace) if "unittest" not in frame.filename]
    return "\n".join(["".join(traceback.format_exception_only(kind, value)).strip()[:600], *lines[-3:]])


def _load_error(error: BaseException) -> str:
    """Why a module did not load. The loader's error holds the real one's traceback as text."""
    lines: list[str] = _ERROR_LINE.findall(str(error))
    return lines[-1] if lines else str(error)
