"""A run's change, for people: a patch as git prints it, with each function's evidence beside it."""

from collections.abc import Iterator

from vibegit.cli import run_text
from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View
from vibegit.model.text import one_line

_TONES = {"+": "green", "-": "red"}
_STATES = {"checked": ("checked", "f"), "untested": ("UNTESTED", "x"), "not_tried": ("not tried", "n")}
_EXPECTATION = "changes what the tests expect, or how they run"


def patch(view: View, *, is_for_reading: bool) -> Iterator[Line]:
    yield from _heading(view)
    for file in view["files"]:
        if file["role"] == "expectation":
            yield paint(f"# {one_line(file['path'])} {_EXPECTATION}", "n")
        yield from of_file(file, is_for_reading=is_for_reading)


def of_file(file: View, *, is_for_reading: bool) -> Iterator[Line]:
    """One file's patch, with each function's evidence.

    For reading, that stands beside the function's first line. Otherwise it is in the hunk's heading, where it does not
    keep the patch from applying.
    """
    yield from (paint(line, "bold") for line in file["header"])
    for hunk in file["hunks"]:
        above = [each for each in hunk["functions"] if not is_for_reading or each["line"] < hunk["start"]]
        yield paint(hunk["heading"], "cyan"), *_evidence(above)
        yield from _lines(hunk, [each for each in hunk["functions"] if each not in above])


def _lines(hunk: View, functions: list[View]) -> Iterator[Line]:
    by_line: dict[int, list[View]] = {}
    for function in functions:
        by_line.setdefault(function["line"], []).append(function)
    number = hunk["start"]
    for line in hunk["lines"]:
        text = paint(line, _TONES[line[0]]) if line[:1] in _TONES else line
        if line.startswith(("+", " ")):
            yield text, *_evidence(by_line.get(number, []))
            number += 1
        else:
            yield text


def stat(view: View) -> Iterator[Line]:
    yield from _heading(view)
    paths = [one_line(file["path"]) for file in view["files"]]
    width = max(map(len, paths), default=0)
    for path, file in zip(paths, view["files"], strict=True):
        sizes = paint(f"+{file['added']}", "green"), " ", paint(f"-{file['removed']}", "red")
        warning = [paint(f"  {_EXPECTATION}", "n")] if file["role"] == "expectation" else []
        yield f" {path:{width}} | ", *sizes, *warning, *_evidence(file["functions"])


def _heading(view: View) -> Iterator[Line]:
    yield "# ", run_text.bucket(view), f"  {view['run_id']}  ", paint(one_line(view["title"]), "bold")
    for finding in view["findings"]:
        first_line = finding["message"].partition("\n")[0]
        yield f"# {finding['code']}: {one_line(first_line)}"
    if view["shown_by"]:
        yield f"# shown by {one_line(', '.join(view['shown_by'][:3]), 400)}"


def _evidence(functions: list[View]) -> Iterator[str]:
    for function in functions:
        words, tone = _STATES[function["state"]]
        yield paint(f"  [{one_line(function['name'] or 'outside functions')}: {words}]", tone)
