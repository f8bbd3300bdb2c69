"""Per-test results from the runners that write no JUnit XML without an add-on: jest, `go test` and `cargo test`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from vibegit.operations.proof.results import BrokenResults, Result, Results, without_colour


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


def read_jest(file: Path, checkout: Path, results: Results) -> None:
    """What `jest --json --outputFile` writes."""
    try:
        run = msgspec.json.decode(file.read_bytes(), type=_JestRun)
    except (ValueError, RecursionError) as error:
        raise BrokenResults(f"{file.name} is not jest's JSON: {error}") from None
    outcomes: dict[str, Result] = {"passed": "passed", "failed": "failed"}
    for each in run.test_results:
        path = each.name.removeprefix(f"{checkout}/")
        for test in each.assertion_results:
            said = without_colour("".join(test.failure_messages or ())).partition("\n    at ")[0]
            results.add(f"{path}::{test.full_name}", outcomes.get(test.status, "skipped"), " ".join(said.split()))
        if each.status == "failed" and all(test.status != "failed" for test in each.assertion_results):
            results.add(path, "unloaded", without_colour(each.message).split("Test suite failed to run")[-1])


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


def _go_event(line: str) -> _GoEvent | None:
    try:
        return msgspec.json.decode(line, type=_GoEvent) if line.startswith(('{"Time":', '{"ImportPath":')) else None
    except (ValueError, RecursionError):
        return None


def as_text(line: str) -> str:
    """A line of output, or the text inside it if it is an event of `go test -json`."""
    return event.output if (event := _go_event(line)) else line


def read_go(lines: Iterable[str], results: Results) -> bool:
    """The events of `go test -json`. False if there are none."""
    outcomes: dict[str, Result] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
    running: defaultdict[str, set[str]] = defaultdict(set)
    said: defaultdict[str, str] = defaultdict(str)
    explained, seen = set(), False
    for event in filter(None, map(_go_event, lines)):
        name, seen = event.import_path or "::".join(filter(None, (event.package, event.test))), True
        if event.output:
            if len(said[name]) < 400 and not event.output.lstrip().startswith(("=== ", "--- ", "# ")):
                said[name] += event.output
        elif event.action == "run" and not event.test.startswith("Benchmark"):
            running[event.package].add(name)
        elif event.action in outcomes and event.test:
            running[event.package].discard(name)
            results.add(name, outcomes[event.action], said.pop(name, ""))
            explained |= {event.package} if event.action == "fail" else set()
        elif event.action == "fail":  # of a whole package
            for test in (unfinished := running.pop(name, set())):
                results.add(test, "failed", said[test])
            if not unfinished and name not in explained:
                results.add(name, "unloaded", said[event.failed_build] or said[name])
    results.cut_short |= any(running.values())
    return seen


_BINARY = re.compile(r"\s+(?:Running .*/deps/([\w-]+)-[0-9a-f]+\)?|Doc-tests (\S+))$")
_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ignored)?")
_OUTPUT_OF = re.compile(r"---- (.+) stdout ----$")


def read_cargo(lines: Iterable[str], results: Results) -> bool:
    """What `cargo test` prints. False if no test program started.

    A test's own output can land between its name and its outcome. So a test has passed only once its program has
    summed up without listing it as a failure.
    """
    binary, subject, listing, reporting = None, "", False, False
    started: dict[str, Result] | None = None
    said: defaultdict[str, str] = defaultdict(str)
    for line in (without_colour(line).rstrip("\r\n") for line in lines):
        if found := _BINARY.match(line):
            results.cut_short |= started is not None
            binary, started = found[1] or found[2], None
        elif binary and started is None and re.fullmatch(r"running \d+ tests?", line):
            started, subject, listing, reporting = {}, "", False, False
        elif started is None:
            continue
        elif line.startswith("test result: "):
            for name, result in started.items():
                results.add(f"{binary}::{name}", result, said.pop(name, ""))
            started = None
        elif line == "failures:":
            subject, listing, reporting = "", True, True
        elif found := _OUTPUT_OF.match(line):
            subject, listing = found[1], False
        elif listing and line.strip() in started:
            started[line.strip()] = "failed"
        elif line == "stack backtrace:":
            subject = ""
        elif subject:
            if len(said[subject]) < 400 and not line.startswith(("thread '", "note: ")):
                said[subject] += " " + line.strip()
        elif not reporting and (found := _TEST.match(line)):
            started[found[1]] = "skipped" if found[2] else "passed"
    results.cut_short |= started is not None
    return binary is not None and (bool(results.cases) or results.cut_short)
