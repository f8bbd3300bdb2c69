"""Reads what Rust's standard test harness prints. On stable Rust it has no form that is meant for programs."""

import re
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


def listed(printed: str) -> list[str]:
    """The names that `--list` prints."""
    return re.findall(r"^(.+): (?:test|bench|benchmark)$", printed, re.MULTILINE)


def is_failure(line: str) -> bool:
    found = _TEST.search(without_colour(line))
    return found is not None and found[2] == "FAILED"


def read(printed: str, names: list[str] | None) -> Outcome:
    """Reads the output of a program that was to run `names`, or of rustdoc if they are None.

    What tests print can land anywhere, even the output of another test program. So in a run that reached its end,
    only the last summary says what failed. rustdoc has a summary for each of its programs.
    """
    text = without_colour(printed).replace("\x1b(B", "").replace("\x0f", "")
    known = None if names is None else set(names)
    lines = [(name, word) for name, word in _TEST.findall(text) if known is None or name in known]
    summaries = _SUMMARY.findall(text) if names is None else _SUMMARY.findall(text)[-1:]
    total = sum(int(count) for summary in summaries for count in summary[1:])
    expected = list(dict(lines)) if names is None else names
    if not summaries or total != len(expected):
        results = {name: _RESULTS[word] for name, word in lines if word}
        running = lines[-1][0] if lines and not lines[-1][1] else None
        return Outcome(results=results, messages={}, is_complete=False, running=running)
    results = dict.fromkeys(expected, "passed")
    results.update({name: "skipped" for name, word in lines if word == "ignored"})
    results.update({name.strip(): "failed" for summary in summaries for name in summary[0].splitlines()})
    messages = {name: error_in(output) for name, output in _OUTPUT.findall(text)}
    return Outcome(results=results, messages=messages, is_complete=True, running=None)


def error_in(output: str) -> str:
    """What a test said, from its error on."""
    found = _ERROR.search(output)
    return re.split(r"\n(?:stack backtrace:|note: run with )", output[found.end() if found else 0 :])[0].strip()
