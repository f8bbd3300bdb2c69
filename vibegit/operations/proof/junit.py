"""Per-test results from JUnit XML. Only named test cases count, never a header's totals."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

from junitparser import Error, Failure, TestCase

from vibegit.operations.proof.results import BrokenResults, Results, without_colour

_FAILED_TO_LOAD = re.compile(r"collection failure|Test suite failed to run|\[(?:build|setup) failed\]")
_POINTED_AT = re.compile(r"(?m)^[E>] +(.*)")  # in pytest's tracebacks, the failing lines and what they raised
_MOST_HELD = 100_000  # elements in memory at once


def read(file: Path, checkout: Path, results: Results) -> None:
    try:
        for element in _cases(file):
            _add(TestCase.fromelem(element), checkout, results)  # type: ignore[no-untyped-call]
    except (SyntaxError, ValueError, LookupError) as error:
        raise BrokenResults(f"{file.name} is not JUnit XML: {error}") from None


def _cases(file: Path) -> Iterator[Element]:
    """One at a time, at any depth. What has been read is let go of, so memory does not grow with the file."""
    ancestors: list[Element] = []
    in_case = held = 0
    with file.open("rb") as stream:
        for event, element in iterparse(stream, ("start", "end")):
            if event == "start":
                if not ancestors and element.tag not in ("testsuites", "testsuite"):
                    raise ValueError(f"its root is <{element.tag[:40]}>")
                ancestors.append(element)
                in_case += element.tag == "testcase"
                if (held := held + 1) > _MOST_HELD:
                    raise ValueError("one element holds too many others")
                continue
            ancestors.pop()
            if element.tag == "testcase":
                in_case -= 1
                yield element
            if ancestors and not in_case:
                ancestors[-1].clear()
                held = len(ancestors)


def _add(case: TestCase, checkout: Path, results: Results) -> None:
    if not case.name:
        results.cut_short = True
        return
    test = "::".join(filter(None, (case.classname, case.name))).replace(f"{checkout}/", "")
    fault = next((each for each in case.result if isinstance(each, Failure | Error)), None)
    if fault is None:
        results.add(test, "skipped" if case.is_skipped else "passed")
        return
    message, text = without_colour(fault.message or ""), without_colour(fault.text or "").strip()
    pointed_at = _POINTED_AT.findall(text)
    if _FAILED_TO_LOAD.search(f"{case.name} {message} {text[-200:]}"):
        results.add(test, "unloaded", pointed_at[-1] if pointed_at else text or message)
    else:
        is_file = case.classname in (case.name, "test") and re.search(r"\.[cm]?[jt]sx?$", case.name)
        said = [(message or text)[:400], *(line[:150] for line in pointed_at)]
        results.add(test, "unloaded" if is_file else "failed", "\n".join(said))
