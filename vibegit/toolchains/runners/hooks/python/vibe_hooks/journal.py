"""The hooks' side of `vibegit.toolchains.journal`: reads the request, and writes what became of each test."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from typing import NamedTuple

from . import ENVIRONMENT, FOLDER

_VARIABLE = "VIBE_TESTS"
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-fA-F]+")
_PYTEST_OPTION = re.compile(r"--vibe-hook '(?:[^']|'\"'\"')*' ?")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Test(NamedTuple):
    file: str
    name: str = ""
    family: str = ""
    aliases: tuple[str, ...] = ()


class Request:
    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "request.json"), encoding="utf-8") as file:
            asked = json.load(file)
        self.list_only: bool = asked["list_only"]
        self.stop_at_failure: bool = asked["stop_at_failure"]
        self.is_choosing = asked["chosen"] is not None
        self.chosen = {(file, name) for file, name in asked["chosen"] or ()}
        self.chosen_files = {file for file, _ in self.chosen}
        self.leave_out = re.compile(asked["leave_out"]) if asked["leave_out"] else None
        self._tops = [os.path.join(top, "") for top in (asked["checkout"], os.path.realpath(asked["checkout"]))]
        self._paths: dict[str, str] = {}

    @property
    def is_partial(self) -> bool:
        """Whether the run is less than the project's gate, so that it should spend nothing on coverage."""
        return self.is_choosing or self.list_only

    @property
    def may_be_empty(self) -> bool:
        """Whether it is no fault of the project's if no test is left to run."""
        return self.is_partial or self.leave_out is not None

    @property
    def is_small(self) -> bool:
        """Whether starting more processes would take longer than it saves."""
        return self.list_only or (self.is_choosing and (len(self.chosen) <= 20 or len(self.chosen_files) == 1))

    def wants(self, test: Test) -> bool:
        if self.is_known_failure(test):
            return False
        names = ("", test.name, test.family)
        return not self.is_choosing or any((test.file, name) in self.chosen for name in names)

    def is_known_failure(self, test: Test) -> bool:
        if self.leave_out is None:
            return False
        whole_id = "::".join(part for part in (test.file, test.name) if part)
        return any(self.leave_out.match(each) for each in (whole_id, *test.aliases))

    def path(self, file: str) -> str:
        """The path from the top of the checkout. Empty for a file outside it."""
        if file not in self._paths:
            forms = (os.path.abspath(file), os.path.realpath(file))
            inside = [form[len(top) :] for form in forms for top in self._tops if form.startswith(top)]
            self._paths[file] = inside[0] if inside else ""
        return self._paths[file]

    def stable(self, name: str) -> str:
        """The name without what differs from one checkout or process to the next."""
        for top in self._tops:
            name = name.replace(top, "")
        return _ADDRESS.sub("", name)


class Journal:
    """The file of one start of a runner. Each line is one write, so the runner's processes can share it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.request = Request(os.path.dirname(path))
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115
        self._hidden: dict[str, str] = {}

    @classmethod
    def start(cls, runner: str) -> Journal | None:
        """Begins a journal. Returns None if nobody asks for a report, as when a test started this runner."""
        folder = os.environ.get(_VARIABLE)
        if not folder:
            return None
        journal = cls(os.path.join(folder, f"{time.time_ns()}-{os.getpid()}.jsonl"))
        command = [sys.executable, *_interpreter_arguments()]
        journal._write(type="start", runner=runner, command=command, folder=FOLDER, env=ENVIRONMENT)
        journal._hide()
        if journal.request.is_partial:
            _stop_coverage()
        return journal

    def case(self, test: Test, result: str, message: str = "") -> None:
        self._write(type="case", result=result, message=message[:1000], **test._asdict())

    def files(self, files: set[str]) -> None:
        paths = {self.request.path(file) for file in files if "site-packages" not in file}
        self._write(type="files", paths=sorted(paths - {""}))

    def end(self, passed: bool) -> None:
        self._write(type="end", passed=passed)

    def close(self) -> None:
        """Lets the next runner that this process starts report in its turn."""
        self._file.close()
        os.environ.update(self._hidden)

    def _hide(self) -> None:
        self._hidden = {name: os.environ.pop(name) for name in (_VARIABLE, "PYTEST_ADDOPTS") if name in os.environ}
        own_options = without_hook_option(self._hidden.get("PYTEST_ADDOPTS", ""))
        if own_options:
            os.environ["PYTEST_ADDOPTS"] = own_options

    def _write(self, **line: object) -> None:
        self._file.write(_encode(line).encode("utf-8", "replace") + b"\n")


def without_hook_option(pytest_options: str) -> str:
    return _PYTEST_OPTION.sub("", pytest_options)


def _interpreter_arguments() -> list[str]:
    if hasattr(sys, "orig_argv"):
        return sys.orig_argv[1:]
    import ctypes  # before Python 3.10, only the C API has them

    count, words = ctypes.c_int(), ctypes.POINTER(ctypes.c_wchar_p)()
    ctypes.pythonapi.Py_GetArgcArgv(ctypes.byref(count), ctypes.byref(words))
    return [words[position] for position in range(1, count.value)]


def _stop_coverage() -> None:
    """Stops the measuring that `coverage run` began."""
    coverage = getattr(sys.modules.get("coverage"), "Coverage", None)
    measuring = coverage.current() if coverage and hasattr(coverage, "current") else None
    if measuring is not None and "pytest_cov.engine" not in sys.modules:
        measuring.stop()
