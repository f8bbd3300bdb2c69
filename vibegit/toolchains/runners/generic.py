"""Results from a runner that has no hook, in a file that the command writes: JUnit XML, or jest's JSON.

Only named test cases count, never a header's totals.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

import msgspec

from vibegit.toolchains.journal import add_case, without_colour
from vibegit.toolchains.results import BrokenResults, Case, Report, Result, TestId

_FAILED_TO_LOAD = re.compile(r"collection failure|Test suite failed to run|\[(?:build|setup) failed\]")
_POINTED_AT = re.compile(r"(?m)^[E>] +(.*)")  # in pytest's tracebacks, the failing lines and what they raised
_UNSTABLE = re.compile(r" \(line \d+\)|(?<= at )0x[0-9a-f]{6,}")  # parts of an id that differ between checkouts
_JAVASCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_MOST_HELD = 100_000  # elements in memory at once


class _JestTest(msgspec.Struct, rename="camel"):
    full_name: str
    status: str
    failure_messages: list[str] | None = None


class _JestFile(msgspec.Struct, rename="camel"):
    name: str
    status: str
    assertion_results: list[_JestTest]
    message: str = ""


class _JestRun(msgspec.Struct, rename="camel"):
    test_results: list[_JestFile]


def read_junit(file: Path, checkout: Path) -> Report:
    """Reads one file of JUnit XML. Raises BrokenResults."""
    report, files = Report(), _Files(checkout)
    try:
        for element, given_file in _elements(file):
            if element.get("name"):
                _add_element(report, element, given_file, files)
            elif element.find("skipped") is None:  # Surefire skips a disabled class with a nameless case
                report.cut_short = True
    except (SyntaxError, ValueError, LookupError, OSError) as error:
        raise BrokenResults(f"{file.name} is not JUnit XML: {error}") from None
    return report


def read_jest(file: Path, checkout: Path) -> Report:
    """Reads what `jest --json --outputFile` writes. Raises BrokenResults."""
    try:
        run = msgspec.json.decode(file.read_bytes(), type=_JestRun)
    except (ValueError, RecursionError, OSError) as error:
        raise BrokenResults(f"{file.name} is not jest's JSON: {error}") from None
    report = Report()
    results: dict[str, Result] = {"passed": "passed", "failed": "failed"}
    for each in run.test_results:
        path = each.name.removeprefix(f"{checkout}/")
        report.verifier_files.add(path)
        for test in each.assertion_results:
            message = "".join(test.failure_messages or ()).partition("\n    at ")[0]
            add_case(report, TestId(path, test.full_name), Case(results.get(test.status, "skipped"), message))
        if each.status == "failed" and all(test.status != "failed" for test in each.assertion_results):
            add_case(report, TestId(path), Case("unloaded", each.message.split("Test suite failed to run")[-1]))
    return report


class _Files:
    """Tells the file of a case from what the XML says of it, if the checkout has that file."""

    def __init__(self, checkout: Path) -> None:
        self.checkout = checkout
        self._found: dict[tuple[str, str], str] = {}

    def of(self, given: str, classname: str) -> str:
        if (given, classname) not in self._found:
            module = classname.replace(".", "/")
            candidates = (given, classname, f"{module}.py", f"{module.rpartition('/')[0]}.py")
            paths = (each.removeprefix(f"{self.checkout}/").removeprefix("./") for each in candidates)
            self._found[given, classname] = next(filter(self._is_a_file, paths), "")
        return self._found[given, classname]

    def _is_a_file(self, path: str) -> bool:
        if not path or path.startswith("/") or ".." in path.split("/"):
            return False
        try:
            return (self.checkout / path).is_file()
        except OSError:  # a name that is too long to be one
            return False


def _elements(file: Path) -> Iterator[tuple[Element, str]]:
    """Each case, at any depth, with the file that it or its suite names. Memory does not grow with the document."""
    ancestors: list[tuple[Element, str]] = []
    open_cases = held = 0
    with file.open("rb") as stream:
        for event, element in iterparse(stream, ("start", "end")):
            if event == "start":
                ancestors.append((element, _given_file(element, ancestors)))
                held += 1
                if element.tag == "testcase":
                    open_cases += 1
                if held > _MOST_HELD:
                    raise ValueError("one element holds too many others")
                continue
            ended = ancestors.pop()
            if element.tag == "testcase":
                open_cases -= 1
                yield ended
            if ancestors and not open_cases:
                ancestors[-1][0].clear()
                held = len(ancestors)


def _given_file(element: Element, ancestors: list[tuple[Element, str]]) -> str:
    if ancestors:
        return element.get("file") or ancestors[-1][1]
    if element.tag not in ("testsuites", "testsuite"):
        raise ValueError(f"its root is <{element.tag[:40]}>")
    return element.get("file", "")


def _add_element(report: Report, element: Element, given_file: str, files: _Files) -> None:
    classname, name = element.get("classname", ""), element.get("name", "")
    whole = "::".join(filter(None, (classname, name)))
    whole = _UNSTABLE.sub("", whole.replace(f"{files.checkout}/", ""))
    file = files.of(given_file, classname)
    test = TestId(file, whole.removeprefix(f"{file}::"))
    case = _case(element, classname, name)
    if str(test) != whole:
        case = case._replace(aliases=(whole,))
    add_case(report, test, case)
    if file and (_JAVASCRIPT.search(file) or name.startswith("test")):  # a doctest comes from a product file
        report.verifier_files.add(file)


def _case(element: Element, classname: str, name: str) -> Case:
    fault = next((child for child in element if child.tag in ("failure", "error")), None)
    if fault is not None:
        return _fault(fault, classname, name)
    return Case("passed" if element.find("skipped") is None else "skipped")


def _fault(fault: Element, classname: str, name: str) -> Case:
    message, text = without_colour(fault.get("message", "")), without_colour(fault.text or "").strip()
    pointed_at = _POINTED_AT.findall(text)
    if _FAILED_TO_LOAD.search(f"{name} {message} {text[-200:]}"):
        return Case("unloaded", pointed_at[-1] if pointed_at else text or message)
    is_whole_file = classname in (name, "test") and _JAVASCRIPT.search(name)
    lines = [(message or text)[:400], *(line[:150] for line in pointed_at)]
    return Case("unloaded" if is_whole_file else "failed", "\n".join(lines))
