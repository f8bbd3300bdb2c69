"""Reads what Rust's standard test harness prints. On stable Rust it has no form that is meant for programs."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from vibegit.toolchains.journal import without_colour
from vibegit.toolchains.results import Result

_RESULTS: dict[str, Result] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TEST = re.compile(
    r"test (\S+|(?:\S.*? )?- (?:.*? )?\(line \d+\))(?: - (?:should panic|compile fail|compile))? \.\.\. "
    r"(ok$|FAILED$|ignored\b)?",
    re.MULTILINE,
)
_SUMMARY = re.compile(
    r"(?:^failures:\n((?:    .+\n)+)\n)?^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured",
    re.MULTILINE,
)
_OUTPUT = re.compile(r"^---- (.+) stdout ----\n((?:(?!---- .+ stdout ----$|failures:$).*\n)*)", re.MULTILINE)
_ERROR = re.compile(r"^thread '.*' (?:\(\d+\) )?panicked at (?:.*:\d+:\n)?|^(?=error\b|Error: )", re.MULTILINE)


class Outcome(NamedTuple):
    results: dict[str, Result]
    messages: dict[str, str]
    is_complete: bool  # every test had its turn
    running: str | None  # when the output ended. It shows only if tests run one at a time

    @property
    def failed(self) -> set[str]:
        return {name for name, result in self.results.items() if result == "failed"}

    def not_reached(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self.results and name != self.running]


class _Summary(NamedTuple):
    failed: list[str]
    total: int


def listed(printed: str) -> list[str]:
    """The names that `--list` prints."""
    return re.findall(r"^(.+): (?:test|bench|benchmark)$", printed, re.MULTILINE)


def is_failure(line: str) -> bool:
    found = _TEST.search(without_colour(line))
    return found is not None and found[2] == "FAILED"


def read(printed: str, names: list[str]) -> Outcome:
    """Reads the output of a program that was to run these tests.

    What tests print can land anywhere, even the output of another test program. So in a run that reached its end,
    only the last summary says what failed.
    """
    text = _plain(printed)
    known = set(names)
    lines = [(name, word) for name, word in _TEST.findall(text) if name in known]
    return _outcome(text, names, lines, _summaries(text)[-1:])


def read_doctests(printed: str) -> Outcome:
    """Reads the output of rustdoc, which has a summary for each of its programs."""
    text = _plain(printed)
    lines = _TEST.findall(text)
    return _outcome(text, list(dict(lines)), lines, _summaries(text))


def _plain(printed: str) -> str:
    return without_colour(printed).replace("\x1b(B", "").replace("\x0f", "")


def _summaries(text: str) -> list[_Summary]:
    return [
        _Summary(failed=[name.strip() for name in failures.splitlines()], total=sum(map(int, counts)))
        for failures, *counts in _SUMMARY.findall(text)
    ]


def _outcome(text: str, names: list[str], lines: list[tuple[str, str]], summaries: list[_Summary]) -> Outcome:
    """Goes by the summaries if they count every test. Otherwise it goes by the lines, each a name and its result."""
    if not summaries or sum(summary.total for summary in summaries) != len(names):
        return _incomplete_outcome(lines)
    results: dict[str, Result] = dict.fromkeys(names, "passed")
    results.update({name: "skipped" for name, word in lines if word == "ignored"})
    for summary in summaries:
        results.update(dict.fromkeys(summary.failed, "failed"))
    messages = {name: error_in(output) for name, output in _OUTPUT.findall(text)}
    return Outcome(results=results, messages=messages, is_complete=True, running=None)


def _incomplete_outcome(lines: list[tuple[str, str]]) -> Outcome:
    results = {}
    running = None
    for name, word in lines:
        if word:
            results[name] = _RESULTS[word]
            running = None
        else:
            running = name
    return Outcome(results=results, messages={}, is_complete=False, running=running)


def error_in(output: str) -> str:
    """What a test said, from its error on."""
    if found := _ERROR.search(output):
        output = output[found.end() :]
    return re.split(r"\n(?:stack backtrace:|note: run with )", output)[0].strip()
