"""Prints text and JSON. All output passes through here, where other people's text loses its power over a terminal."""

import io
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO
lazy import json
lazy from decimal import Decimal

import click
import msgspec

from vibegit.model.text import clip, one_line, printable

_JSON = msgspec.json.Encoder(decimal_format="number")
_SCHEMAS = {"settlements": "vibecrafted.settlements-query.v1", "lint": "vibecrafted.report-frontmatter.v1"}
_COLOURS = {"f": "green", "x": "red", "n": "yellow", "error": "red", "warning": "yellow", "hint": "cyan"}


class Painted(str):
    """Text with a colour. `print_lines` adds the escape codes, after it has removed any that the text holds."""

    colour: str


Line = str | tuple[str, ...]


def paint(text: str, tone: str) -> Painted:
    """Marks text with a tone: a bucket, a kind of message, `dim` or `bold`."""
    painted = Painted(text)
    painted.colour = _COLOURS.get(tone, tone)
    return painted


def prepare_streams() -> None:
    """Makes a closed stream read as empty, and has a character that the locale lacks spelt out."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), "r" if name == "stdin" else "w"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def has_colour(stream: IO[str]) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("CLICOLOR_FORCE")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def _styled(piece: str, colour: bool) -> str:
    text = printable(piece)
    if not colour or not isinstance(piece, Painted):
        return text
    if piece.colour in ("dim", "bold"):
        return click.style(text, dim=piece.colour == "dim", bold=piece.colour == "bold")
    return click.style(text, fg=piece.colour)


def _inert(text: str) -> str:
    """Under GitHub Actions, spoils whatever its runner would take for a command."""
    if "GITHUB_ACTIONS" not in os.environ:
        return text
    return re.sub(r"(?m)^(\s*:):", r"\1 :", text).replace("##[", "## [")


def print_lines(lines: Iterable[Line], stream: IO[str] | None = None, *, colour: bool | None = None) -> None:
    stream = stream or sys.stdout
    if colour is None:
        colour = has_colour(stream)
    for line in lines:
        pieces = (line,) if isinstance(line, str) else line
        stream.write(_inert("".join(_styled(piece, colour) for piece in pieces)) + "\n")
    stream.flush()


def as_json(schema: str, data: Mapping[str, object]) -> bytes:
    """The data with its schema's name, in UTF-8 whatever the locale."""
    return _formatted({"schema": _SCHEMAS.get(schema, f"git-vibe.{schema}.v1"), **data}) + b"\n"


def _formatted(value: object) -> bytes:
    try:
        encoded = _JSON.encode(value)
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return json.dumps(msgspec.to_builtins(value, builtin_types=(Decimal,)), default=float, indent=2).encode()
    return printable(msgspec.json.format(encoded).decode()).encode()


def print_json(schema: str, data: Mapping[str, object]) -> None:
    """Prints one object. An iterator in it becomes a list, an item at a time, so that a long one takes no memory."""
    lists = {key: value for key, value in data.items() if isinstance(value, Iterator)}
    write = sys.stdout.buffer.write
    rest = as_json(schema, {**data, **{key: [] for key in lists}})
    for key, items in lists.items():
        head, opening, rest = rest.partition(f'\n  "{key}": ['.encode())
        write(head + opening)
        comma = b""
        for item in items:
            write(comma + (b"\n" + _formatted(item)).replace(b"\n", b"\n    "))
            comma = b","
        if comma:
            write(b"\n  ")
    write(rest)


def warn_raw(text: str) -> None:
    """Prints to stderr, with no label."""
    with suppress(OSError):  # a supervisor outlives its terminal
        print_lines([text.rstrip("\n")], sys.stderr)


class Terminal:
    """Progress, warnings and errors, on stderr."""

    def __init__(self) -> None:
        self._shows_progress = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._lines_shown = 0

    def say(self, kind: str, text: str) -> None:
        self.clear()
        with suppress(OSError):
            print_lines([(paint(f"{kind}:", kind), " ", text.replace("\n", "\n  "))], sys.stderr)

    def warn(self, text: str) -> None:
        self.say("warning", text)

    def note(self, text: str) -> None:
        self.clear()
        warn_raw(text)

    def progress(self, text: str, share: float | None = None) -> None:
        bar = "" if share is None else f" [{'#' * int(24 * share):.<24}] {share:.0%}"
        if self._shows_progress:
            self.table([one_line(text + bar, 1000)])

    def table(self, lines: list[str]) -> None:
        """Draws these lines in place of the last ones, as many as fit on the screen."""
        if self._shows_progress:
            with suppress(OSError):
                width, height = os.get_terminal_size(sys.stderr.fileno())
                self._draw([clip(printable(line), (width or 80) - 1) for line in lines[: (height or 24) - 1]])

    def clear(self) -> None:
        if self._lines_shown:
            self._draw([])

    def _draw(self, lines: list[str]) -> None:
        back = "\r" + "\x1b[A" * (self._lines_shown - 1)
        self._lines_shown = len(lines)
        text = "\n".join(lines)
        with suppress(OSError):
            print(f"{back}\x1b[J\x1b[?7l{text}\x1b[?7h", end="", file=sys.stderr, flush=True)  # wide text must not wrap
