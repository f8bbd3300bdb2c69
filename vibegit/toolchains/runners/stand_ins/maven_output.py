"""Reads Surefire's reports, and from Maven's output what they do not hold."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from vibegit.toolchains.journal import without_colour
from vibegit.toolchains.results import Result

_FAILURES = ("failure", "error", "flakyFailure", "flakyError")
_COMPILER_ERROR = re.compile(r"^\[ERROR\] (?:file://)?(/.+?\.(?:java|kt|groovy|scala)):.*", re.MULTILINE)
_CRASH = re.compile(r"Process Exit Code: (\d+)\n(?:(?:\[ERROR\] )?Crashed tests:\n(?:\[ERROR\] )?([\w.$]+)\n)?")


class Reported(NamedTuple):
    class_name: str
    test: str  # empty for the class as a whole
    result: Result
    message: str


class Crash(NamedTuple):
    class_name: str  # that was running; empty if it is not known
    exit_code: int


def read_report(path: Path) -> Iterator[Reported]:
    """Reads one of Surefire's reports. A test that passed only on a rerun has failed. Raises SyntaxError."""
    suite = ElementTree.parse(path).getroot()
    for case in suite.iter("testcase"):
        if reported := _read_case(case, class_name=case.get("classname") or suite.get("name", "")):
            yield reported


def _read_case(case: ElementTree.Element, class_name: str) -> Reported | None:
    """Reads a `testcase`. One that stands for a whole class counts only if it failed."""
    test = case.get("name", "")
    failure = next((child for child in case if child.tag in _FAILURES), None)
    if test in ("", class_name):
        if failure is None:
            return None
        return Reported(class_name=class_name, test="", result="unloaded", message=_message(failure))
    if failure is not None:
        return Reported(class_name=class_name, test=test, result="failed", message=_message(failure))
    result: Result = "passed" if case.find("skipped") is None else "skipped"
    return Reported(class_name=class_name, test=test, result=result, message="")


def _message(failure: ElementTree.Element) -> str:
    error = ": ".join(filter(None, (failure.get("type"), failure.get("message", "").strip())))
    return error or failure.text or ""


def is_class_failure(line: str) -> bool:
    """Whether Surefire has just written the report of a class with a failure."""
    return "Tests run: " in line and "<<< " in line


def is_chatter(line: str) -> bool:
    """Whether `--quiet` would have hidden the line."""
    return without_colour(line).startswith(("[INFO]", "[WARNING]"))


def compiler_errors(output: str) -> dict[Path, str]:
    """The first error in each file, with the lines that explain it."""
    errors: dict[Path, str] = {}
    for found in _COMPILER_ERROR.finditer(output):
        path = Path(found[1])
        text = found[0].removeprefix(f"[ERROR] {path.parent}/")
        if details := re.match(r"(?:\n  .*)+", output[found.end() : found.end() + 500]):
            text += details[0]
        errors.setdefault(path, " ".join(text.split()))
    return errors


def crashes(output: str, exit_code: int) -> set[Crash]:
    """The JVMs that ended during their tests. Where tests run in Maven's own, the build never sums up."""
    found = {Crash(class_name, int(code)) for code, class_name in _CRASH.findall(output)}
    running = re.findall(r"^(?:\[INFO\] )?Running ([\w.$]+)$", output, re.MULTILINE)
    if running and not re.search(r"\[INFO\] BUILD (?:SUCCESS|FAILURE)$", output, re.MULTILINE):
        found.add(Crash(running[-1], exit_code))
    return found
