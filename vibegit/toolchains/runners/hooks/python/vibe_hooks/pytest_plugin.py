"""The pytest plugin: applies the request to the options, and says whether the run reached its end."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from .journal import Journal
from .pytest_cases import Cases

_ATTACH_IN_WORKER = """
import sys
sys.path.append({hooks!r})
from vibe_hooks import pytest_start
sys.path.pop()
import _pytest.config
pytest_start.attach(_pytest.config, {journal!r})
"""


class Plugin:
    """Under pytest-xdist each worker has one too. Workers write the cases, and the controller writes the end."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._request = journal, journal.request
        self._waiting: set[str] | None = None  # the tests that have not had their turn; None until all are collected
        self._failures = 0
        self._session: Any = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        if self._request.is_partial:
            early_config.known_args_namespace.cov_source = []
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        config.pluginmanager.register(Cases(self._journal, config))
        self._set_options(config)
        outcome = yield
        if not hasattr(config, "workerinput") and outcome.excinfo is None:
            outcome.force_result(self._finish(config, outcome.get_result()))
        self._journal.close()

    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        if not session.config.pluginmanager.has_plugin("dsession"):
            self._waiting = set() if self._request.list_only else {item.nodeid for item in session.items}
        yield

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        hooks = os.path.dirname(os.path.dirname(__file__))
        gateway.remote_exec(_ATTACH_IN_WORKER.format(hooks=hooks, journal=self._journal.path)).waitclose()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        if self._waiting is None:
            self._waiting = set(ids)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._failures += 1

    def pytest_runtest_logreport(self, report: Any) -> None:
        if not report.passed and not report.skipped:
            self._failures += 1
        has_result = report.when == "call" or not report.passed
        is_subtest = hasattr(report, "context")
        if self._waiting and has_result and not is_subtest:
            self._waiting.discard(report.nodeid)

    def pytest_keyboard_interrupt(self) -> None:
        self._waiting = None

    def _set_options(self, config: Any) -> None:
        option, request = config.option, self._request
        option.continue_on_collection_errors = True
        if request.is_partial:
            option.maxfail = 0
            config.known_args_namespace.cov_fail_under = 0
        if request.list_only:
            option.collectonly, option.verbose = True, -2
        elif request.stop_at_failure:
            option.maxfail = 1
        if request.is_small and hasattr(option, "numprocesses"):
            option.numprocesses, option.dist, option.tx = 0, "no", []

    def _finish(self, config: Any, exit_code: int) -> int:
        """Writes the end, if the run reached it, and returns the exit code."""
        had_their_turn = self._waiting == set()
        if not had_their_turn and not self._was_stopped_by_failures(config):
            return exit_code
        if self._request.list_only or (self._request.may_be_empty and exit_code == pytest.ExitCode.NO_TESTS_COLLECTED):
            exit_code = 0
        self._journal.end(passed=exit_code == 0 and not self._failures)
        return exit_code

    def _was_stopped_by_failures(self, config: Any) -> bool:
        if not self._failures:
            return False
        if self._session is not None and (self._session.shouldfail or self._session.shouldstop):
            return True
        return 0 < (config.option.maxfail or 0) <= self._failures
