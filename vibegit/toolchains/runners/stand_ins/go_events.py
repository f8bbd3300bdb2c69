"""Reads the events of `go test -json` into the journal, and shows them as the user asked."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from vibegit.toolchains.results import Result, TestId
from vibegit.toolchains.runners.stand_ins.go_packages import Package
from vibegit.toolchains.runners.stand_ins.process import Line
from vibegit.toolchains.runners.stand_ins.step import Step

Form = Literal["json", "verbose", "brief"]

_RESULTS: dict[str, Result] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMES = ("=== ", "--- ", "# ", "FAIL\t", "FAIL\n")


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""

    @property
    def is_summary(self) -> bool:
        """Whether this is the line with which a test program ends after all its tests."""
        return not self.test and self.output in ("PASS\n", "FAIL\n")


@dataclass
class _Progress:
    """How far one package's test program came."""

    running: dict[str, None] = field(default_factory=dict)  # in the order in which they started
    finished: set[str] = field(default_factory=set)
    output: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by test
    has_started: bool = False
    summed_up: bool = False
    has_ended: bool = False


class Events:
    """Follows the events of one start of `go test`."""

    def __init__(self, step: Step, packages: Iterable[Package], form: Form) -> None:
        self._step, self._form = step, form
        self._packages = {package.import_path: package for package in packages}
        self._progress: defaultdict[str, _Progress] = defaultdict(_Progress)
        self._build_output: defaultdict[str, list[str]] = defaultdict(list)
        self.cut_short = False  # a test program exited with 0 before its end

    def read(self, line: Line) -> None:
        try:
            event = msgspec.json.decode(line.text, type=_Event)
        except ValueError:
            self._build_output[""].append(line.text)  # before Go 1.24, the compiler's errors are plain text
            line.show()
            return
        self._show(line, event)
        if event.import_path:
            self._build_output[event.import_path].append(event.output)
        elif event.package in self._packages:
            self._follow(self._packages[event.package], event)

    def report_unheard(self) -> None:
        """After a failure, reports the packages of which go gave no account as not loaded."""
        for package in self._packages.values():
            if package.test_files and not self._progress[package.import_path].has_ended:
                self._report_unloaded(package, self._build_output[""])

    def finished_before_dying(self, package: Package) -> set[str]:
        """The tests that had their turn in a program that died. Empty if it did not die among its tests."""
        progress = self._progress[package.import_path]
        if progress.summed_up:
            return set()
        return progress.finished

    def _follow(self, package: Package, event: _Event) -> None:
        progress = self._progress[package.import_path]
        if event.action == "output":
            progress.output[event.test].append(event.output)
            if event.is_summary:
                progress.summed_up = True
        elif event.action in ("run", "cont"):
            progress.has_started = True
            progress.running[event.test] = None
        elif event.action == "pause":
            progress.running.pop(event.test, None)
        elif event.action in _RESULTS and event.test and not _is_the_packages_pass(event, progress):
            self._report(package, event.test, _RESULTS[event.action])
        elif event.action in _RESULTS:
            self._end_package(package, event)

    def _end_package(self, package: Package, event: _Event) -> None:
        progress = self._progress[package.import_path]
        progress.has_ended = True
        if not progress.summed_up:
            for name in reversed(list(progress.running)):
                self._report(package, name, "failed")
        if event.action == "fail" and not progress.has_started:
            output = self._build_output[event.failed_build] + progress.output[""]
            self._report_unloaded(package, output)
        elif event.action == "pass" and package.test_files and not progress.summed_up:
            self._end_early(package)

    def _end_early(self, package: Package) -> None:
        """Handles a program that exited with 0 before its summary.

        A `TestMain` may decline to run its tests, which are then skipped. Any other such exit cuts the run short.
        """
        if self._progress[package.import_path].has_started or not package.has_test_main:
            self.cut_short = True
            return
        for name in package.tests:
            if self._step.is_wanted(package.id_of(name), package.alias_of(name)):
                self._report(package, name, "skipped")

    def _report(self, package: Package, name: str, result: Result) -> None:
        progress = self._progress[package.import_path]
        progress.running.pop(name, None)
        progress.finished.add(name)
        output = progress.output.pop(name, [])
        message = ""
        if result == "failed":
            message = _message(output or progress.output[""])
            if self._form == "brief":
                _show_failure(output)
        parent, is_subtest, _ = name.partition("/")
        family = parent if is_subtest else ""
        self._step.report(package.id_of(name), result, message, family=family, aliases=(package.alias_of(name),))

    def _report_unloaded(self, package: Package, output: list[str]) -> None:
        for file in filter(self._step.has_chosen_in, package.test_files or [package.root or package.import_path]):
            self._step.report(TestId(file), "unloaded", _message(output), aliases=(package.import_path,))

    def _show(self, line: Line, event: _Event) -> None:
        if self._form == "json":
            line.show()
        elif self._form == "verbose" or _is_always_shown(event):
            Line(event.output, is_error=bool(event.import_path)).show()


def _is_the_packages_pass(event: _Event, progress: _Progress) -> bool:
    """Whether a `pass` only bears a test's name. go does that when a program exits with 0 during the test."""
    return event.action == "pass" and not any("--- PASS: " in text for text in progress.output[event.test])


def _is_always_shown(event: _Event) -> bool:
    if event.test:
        return event.test.startswith("Benchmark") and not event.output.startswith("=== ")
    return event.output != "PASS\n"


def _show_failure(output: list[str]) -> None:
    """Shows a failed test as go does without `-v`: its heading first, then what it said."""
    headings = [text for text in output if text.lstrip().startswith("--- FAIL")]
    said = [text for text in output if not text.lstrip().startswith(_FRAMES)]
    Line("".join(headings + said)).show()


def _message(output: list[str]) -> str:
    """What a test or the compiler said. After a panic, what was logged before it is left out."""
    lines = [line.strip() for line in output if line.strip() and not line.lstrip().startswith(_FRAMES)]
    for place, line in enumerate(lines):
        if line.startswith(("panic: ", "fatal error: ")):
            return "\n".join(lines[place:])
    return "\n".join(lines)
