"""The part of the pytest plugin that names tests, leaves out those that are not wanted, and reports the rest."""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from types import ModuleType
from typing import Any

import pytest
from _pytest.doctest import DoctestTextfile
from _pytest.reports import CollectReport

from .journal import Journal, Test

_MIXED_FILES = ("pyproject.toml", "setup.cfg")
_FOLDER = getattr(pytest, "Directory", pytest.Package)  # pytest 8 began to collect plain folders
_POINTED_AT = re.compile(r"(?m)^([E>]) +(.*)")  # in a traceback, the failing lines and what they raised


class Cases:
    def __init__(self, journal: Journal, config: Any) -> None:
        self._journal, self._request, self._config = journal, journal.request, config
        self._tests: dict[object, Test] = {}  # by item
        self._running: Test | None = None
        self._result: str | None = None
        self._test_files: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> CollectReport | None:
        """Answers for a file or folder that is not wanted, so that it is never imported."""
        if isinstance(collector, pytest.Session) or self._is_wanted(collector) or self._is_asked_into(collector):
            return None
        return CollectReport(collector.nodeid, "passed", None, [])

    def pytest_exception_interact(self, node: Any, report: Any) -> None:
        if report.when != "collect":
            return
        whole = self._name(node)
        whole = whole._replace(file=whole.file or ".", name="")
        for test in self._chosen_below(whole.file) or [whole]:
            self._journal.case(test, "unloaded", _message(report))

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self._journal.case(self._name_from_id(report.nodeid), "skipped")

    def pytest_itemcollected(self, item: Any) -> None:
        self._tests[item] = self._name(item)
        if isinstance(item, pytest.Function) or isinstance(item.parent, DoctestTextfile):
            self._test_files.add(_location(item))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        unwanted = {item for item in items if not self._request.wants(self._test_of(item))}
        if unwanted:
            self._config.hook.pytest_deselected(items=[item for item in items if item in unwanted])
            items[:] = [item for item in items if item not in unwanted]

    def pytest_collection_finish(self, session: Any) -> None:
        self._journal.files(self._test_files | self._settings_files())
        if self._request.list_only:
            for item in session.items:
                self._journal.case(self._test_of(item), "listed")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._running, self._result = self._test_of(item), None
        outcome = yield
        if self._result and outcome.excinfo is None:
            self._journal.case(self._running, self._result)
        self._running = None

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Writes a failure at once. The worst result stands, so no later subtest or rerun makes up for it."""
        is_from_worker = self._config.pluginmanager.has_plugin("dsession")
        if is_from_worker and report.when in ("setup", "call", "teardown"):  # else it died, and could not report
            return
        if not report.passed and not report.skipped:
            self._journal.case(self._running or self._name_from_id(report.nodeid), "failed", _message(report))
        elif report.when == "call" or (report.when == "setup" and report.skipped):
            self._result = report.outcome
            if self._running is None:  # a plugin runs the tests in a way of its own
                self._journal.case(self._name_from_id(report.nodeid), report.outcome)

    def _is_wanted(self, collector: Any) -> bool:
        test = self._name(collector)
        if self._request.is_known_failure(test):
            return False
        if not self._request.is_choosing or not test.file:
            return True
        if isinstance(collector, _FOLDER):
            folder = _folder_of(test.file)
            return not folder or bool(self._chosen_below(folder))
        return test.file in self._request.chosen_files

    def _is_asked_into(self, collector: Any) -> bool:
        """Whether an argument may name something inside it, which pytest insists on finding."""
        location = _location(collector)
        given = [str(path) for path in collector.session._initialpaths]
        if isinstance(collector, _FOLDER):
            return any(path.startswith(_folder_of(location) + os.sep) for path in given)
        return location in given and any("::" in str(argument) for argument in self._config.args)

    def _chosen_below(self, folder: str) -> list[Test]:
        return [Test(file) for file in self._request.chosen_files if file.startswith(folder + "/")]

    def _test_of(self, item: Any) -> Test:
        return self._tests.get(item) or self._name(item)

    def _name(self, node: Any) -> Test:
        return self._named(_location(node), node.nodeid)

    def _name_from_id(self, node_id: str) -> Test:
        return self._named(os.path.join(str(self._config.rootdir), node_id.partition("::")[0]), node_id)

    def _named(self, location: str, node_id: str) -> Test:
        node_id, file = self._request.stable(node_id), self._request.path(location)
        from_rootdir, _, name = node_id.partition("::")
        aliases = [_junit_id(node_id)]
        if not file:
            name = node_id
        elif from_rootdir != file:
            aliases.append(node_id)
        family, bracket, _ = name.partition("[")
        return Test(file=file, name=name, family=family if bracket else "", aliases=tuple(aliases))

    def _settings_files(self) -> set[str]:
        """The ini file, conftests and local plugins. A plugin that the project installs is its product."""
        manager = self._config.pluginmanager
        installed = [plugin for plugin, _ in manager.list_plugin_distinfo()]
        modules = [each for each in manager.get_plugins() if isinstance(each, ModuleType) and each not in installed]
        files = {getattr(module, "__file__", None) or "" for module in modules}
        ini = str(getattr(self._config, "inipath", None) or "")
        if os.path.basename(ini) not in _MIXED_FILES:
            files.add(ini)
        return files - {""}


def _location(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _folder_of(location: str) -> str:
    """The folder that a collector of folders stands for. Before pytest 8, a package is located at its `__init__.py`."""
    if location.endswith("__init__.py"):
        return os.path.dirname(location)
    return location


def _junit_id(node_id: str) -> str:
    """`tests.test_a.Class::test[param]`, as pytest's JUnit XML has it."""
    address, bracket, parameters = node_id.partition("[")
    file, *names = address.split("::")
    *outer, last = [re.sub(r"\.py$", "", file).replace("/", "."), *names]
    return "::".join(part for part in (".".join(outer), last + bracket + parameters) if part)


def _message(report: Any) -> str:
    """The error, and then the lines that the traceback points at."""
    text = report.longreprtext.strip()
    pointed_at = _POINTED_AT.findall(text)
    errors = [line for mark, line in pointed_at if mark == "E"]
    crash = getattr(report.longrepr, "reprcrash", None)
    if report.when == "collect" and errors:
        error = errors[-1]
    elif crash is not None:
        error = crash.message
    else:
        error = errors[0] if errors else text
    return "\n".join([error[:600], *(line[:150] for _, line in pointed_at if line not in error)])
