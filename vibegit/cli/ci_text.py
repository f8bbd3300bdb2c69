"""Verdicts for a CI service: Markdown for a job's summary, and GitHub's annotations."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from vibegit.cli import diff_text, run_text
from vibegit.cli.output import Line
from vibegit.cli.run_text import View
from vibegit.model.text import one_line, printable

_PATCH_LIMIT = 500_000  # characters, since GitHub drops a summary of over 1 MiB
_ANNOTATIONS = {
    "untested": ("error", "no test fails when this is broken"),
    "not_tried": ("warning", "there was no time to break this, so no test is known to check it"),
}


def checked(view: View) -> Iterator[Line]:
    yield f"## git vibe: proof {view['proof']}"
    yield from _evidence(view)


def diff(view: View) -> Iterator[Line]:
    verdict = f"{view['bucket']} ({view['reason']})" if view["bucket"] else "running"
    yield f"## git vibe: {verdict}, {_code(view['title'])}"
    yield from _evidence(view)
    room = _PATCH_LIMIT
    for file in view["files"]:
        note = ", a changed expectation" if file["role"] == "expectation" else ""
        yield f"\n{_code(file['path'])} (+{file['added']} -{file['removed']}{note})"
        if "hunks" in file:
            text = _plain(diff_text.of_file(file, is_for_reading=True))
            room -= len(text)
            yield _fenced(text, "diff") if room > 0 else "\nIts lines are left out, for lack of room."


def annotate(view: View) -> None:
    """Under GitHub Actions, marks each function that no test checks. It uses stderr, which the runner reads too."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    for function in view["functions"]:
        if function["state"] in _ANNOTATIONS and "untested_change" not in view["waived"]:
            level, words = _ANNOTATIONS[function["state"]]
            place = f"file={_escaped(function['path'])},line={function['line']},title=git vibe"
            with suppress(OSError):
                print(f"::{level} {place}::{_escaped(function['name'], '%')}: {words}", file=sys.stderr)


def _evidence(view: View) -> Iterator[Line]:
    yield f"\nTested as {run_text.KINDS[view['kind']]}, against {view['base'][:12]}{run_text.caveats(view)}."
    if view["shown_by"]:
        yield f"\nThese tests fail without the change: {', '.join(map(_code, view['shown_by']))}"
    for finding in view["findings"]:
        yield f"\n**{_code(finding['code'])}**"
        yield _fenced(finding["message"], "text")
    if view["functions"]:
        yield "\n| Function | Where | Evidence |\n|---|---|---|"
    for function in view["functions"]:
        cells = (
            _code(function["name"] or "-"),
            _code(f"{function['path']}:{function['line']}"),
            function["state"].replace("_", " "),
        )
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
    if view["next"]:
        yield f"\nNext: {_code(view['next'])}"


def _plain(lines: Iterable[Line]) -> str:
    return "\n".join("".join(line) for line in lines)


def _ticks(text: str, least: int) -> str:
    """More backticks than the text has in a row, so that it cannot end its own quotation."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"{ticks} {one_line(text, 2000)} {ticks}"


def _fenced(text: str, language: str) -> str:
    fence = _ticks(text, 3)
    return f"\n{fence}{language}\n{text}\n{fence}"


def _escaped(text: str, special: str = "%:,") -> str:
    """Text as a workflow command takes it: a property by default, or a message."""
    return re.sub(f"[{special}\n]", lambda found: f"%{ord(found[0]):02X}", printable(text))
