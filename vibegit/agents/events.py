"""Reads what an agent prints, line by line: steps to show, and what the stream says about the run so far.

A worker can print anything. A line that is no event is text, and an event of an unknown shape is passed over.
"""

from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import msgspec

from vibegit.model.plans import is_money

Event = dict[str, Any]

_JSON = msgspec.json.Decoder(Event, float_hook=Decimal)
_SUBJECTS = ("command", "pattern", "file_path", "notebook_path", "dir_path", "path", "url", "query", "description")


class Step(NamedTuple):
    kind: Literal["text", "says", "runs", "output", "denied", "warning", "error", "done"]
    text: str


class Reader:
    """Reads one JSON event from each line. A subclass says what its agent's events mean."""

    def __init__(self) -> None:
        self.error: str | None = None  # the last error, unless the agent went on after it
        self.finished = False  # whether the agent has ended its turn
        self.background: set[str] = set()  # tasks that may be worth waiting for, or servers that never end
        self.denied: list[str] = []
        self.tokens: int | None = None
        self.cost: Decimal | None = None
        self.last_words: deque[str] = deque(maxlen=3)  # of the text since the last event

    def read(self, lines: str) -> Iterator[Step]:
        for line in lines.removesuffix("\n").split("\n"):
            yield from self._line(line)

    def rest(self) -> Iterator[Step]:
        """Yields what was held back for the line that would complete it."""
        yield from ()

    def _line(self, line: str) -> Iterator[Step]:
        event = _decode(line)
        if "type" in event:
            self.last_words.clear()
            yield from self._event(event)
        else:
            self._remember(line)
            yield Step("text", line)

    def _event(self, event: Event) -> Iterator[Step]:
        yield from ()

    def _remember(self, line: str) -> None:
        if line.strip():
            self.last_words.append(line)

    def _goes_on(self, kind: Literal["says", "runs"], text: str) -> Step:
        self.error = None
        self.finished = False
        return Step(kind, text)

    def _failed(self, message: object) -> Step:
        self.error = text_of(message).strip() or "it gave no reason"
        return Step("error", self.error)

    def _deny(self, call: str) -> Step:
        self.denied.append(call)
        return Step("denied", call)

    def _done(self) -> Step:
        self.finished = True
        spent = []
        if self.tokens is not None:
            spent.append(f"{self.tokens:,} tokens")
        if self.cost is not None:
            spent.append(f"${self.cost}")
        return Step("done", ", ".join(spent))


class TextReader(Reader):
    """For a program whose output means nothing to us."""

    def read(self, lines: str) -> Iterator[Step]:
        yield Step("text", lines.removesuffix("\n"))


def _decode(line: str) -> Event:
    if not line.startswith("{"):
        return {}
    try:
        return _JSON.decode(line)
    except msgspec.MsgspecError, RecursionError, ArithmeticError:
        return {}


def describe_call(tool: str, arguments: object) -> str:
    """The tool's name, with the one argument that says most about the call."""
    if isinstance(arguments, dict):
        for key in _SUBJECTS:
            if isinstance(arguments.get(key), str):
                return f"{tool} {arguments[key]}"
    return tool


def text_of(value: object) -> str:
    """The words in a string, a message or a list of them."""
    parts = value if isinstance(value, list) else [value]
    texts = []
    for part in parts:
        if isinstance(part, dict):
            texts.append(part.get("text") or part.get("message"))
        else:
            texts.append(part)
    return "\n".join(text for text in texts if isinstance(text, str))


def objects_in(value: object) -> list[Event]:
    """The JSON objects among the items of a list, or the values of an object."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def total_tokens(usages: object, *keys: str) -> int | None:
    """Adds up the counts under these keys. Returns None if there are none, or if the sum is absurd."""
    counts = [usage[key] for usage in objects_in(usages) for key in keys if type(usage.get(key)) is int]
    if counts and 0 <= sum(counts) < 10**15:
        return int(sum(counts))
    return None


def money(value: object) -> Decimal | None:
    """Reads a cost, to nine places. Agents add up binary floats, so the digits past those are noise."""
    if isinstance(value, bool) or not isinstance(value, Decimal | int):
        return None
    amount = Decimal(value)
    if not is_money(amount):
        return None
    return Decimal(f"{amount:.9f}".rstrip("0").rstrip("."))
