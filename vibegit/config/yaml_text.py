"""YAML with every scalar kept as text.

YAML's own typing turns `0123456` into 42798 and `no` into false, and lets the last of two keys win. This reader
builds values from the parser's events instead, refuses duplicate keys, and bounds depth and alias expansion.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from vibegit.files import head

LIMIT = 1 << 20
_DEPTH, _NODES = 32, 100_000
_NULLS = ("", "~", "null", "Null", "NULL")
_LAYOUT = re.compile(r"(?m)^[ \xa0-]*(?:[\w-]+:[ \xa0]*)?")
_ADVICE = {
    "mapping values": "; put quotes around a value that holds ': '",
    "expected ':'": "; write `key: value`, with a space after the colon",
    "cannot start any token": "; indent with spaces, and put quotes around a value that starts with @, ` or %",
    "expected alphabetic": "; put quotes around a value that starts with *, & or [",
    "expected whitespace": "; put quotes around a value that starts with !",
    "expected ',' or": "; put quotes around an item that holds brackets or commas",
    "tab character": "; indent with spaces",
    "end of stream": "; a quote is never closed",
}
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Malformed(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


class Mapping(dict[str, "Value"]):
    """Remembers the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


Value = str | list["Value"] | Mapping | None


def read_limited(path: Path) -> bytes:
    """One byte more than the limit at most, which is enough to tell that a file is over it."""
    return head(path, LIMIT + 1)


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Malformed(data.count(b"\n", 0, error.start) + 1, "the file is not UTF-8") from None


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def parse(text: str, first_line: int = 1) -> Value:
    if "\xa0" in text:  # text pasted from a page has no-break spaces where YAML needs plain ones
        text = _LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), text)
    try:
        return _Builder(yaml.parse(text, Loader=_Parser), first_line).document()
    except yaml.MarkedYAMLError as error:
        advice = next((text for symptom, text in _ADVICE.items() if symptom in str(error.problem)), "")
        began_earlier = "expected ':'" in str(error.problem) or "end of stream" in str(error.problem)
        mark = (error.context_mark if began_earlier else None) or error.problem_mark
        raise Malformed(first_line + (mark.line if mark else 0), f"{error.problem}{advice}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(int(error.character))), 0))
        raise Malformed(first_line + line, "it holds a control character") from None


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], first_line: int) -> None:
        self._events, self._first_line = events, first_line
        self._anchors: dict[str, tuple[Value, int]] = {}
        self._nodes = 0

    def document(self) -> Value:
        found: Value = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._node(event, 0)) is not None:
                if found is not None:
                    raise self._malformed(event, "a second YAML document starts here")
                found = value
        return found

    def _node(self, event: yaml.Event, depth: int) -> Value:
        before = self._nodes
        self._nodes += 1
        value: Value
        if depth > _DEPTH:
            raise self._malformed(event, f"it nests more than {_DEPTH} deep")
        if str(getattr(event, "tag", None)).startswith("!"):  # `! grep …` would lose its meaning with its `!`
            raise self._malformed(event, "YAML takes a leading ! for a tag; put quotes around the value")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._malformed(event, f"*{event.anchor} names no anchor; put quotes around such text")
            value, size = self._anchors[event.anchor]
            self._nodes += size
        elif isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(each, depth + 1) for each in self._children()]
        else:
            value = self._mapping(depth + 1)
        if self._nodes > _NODES:
            raise self._malformed(event, f"it expands to more than {_NODES:,} values")
        if isinstance(event, yaml.NodeEvent) and event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = value, self._nodes - before
        return value

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> Mapping:
        mapping, inherited = Mapping(), []
        for event in self._children():
            key, value = self._node(event, depth), self._node(next(self._events), depth)
            if not isinstance(key, str):
                raise self._malformed(event, "a key must be text")
            if key in mapping:
                raise self._malformed(event, f"the key '{key}' is given twice")
            if key == "<<" and isinstance(value, Mapping):
                inherited.append(value)
            else:
                mapping[key], mapping.lines[key] = value, self._line(event)
        for other in inherited:
            for key in other.keys() - mapping.keys():
                mapping[key], mapping.lines[key] = other[key], other.lines[key]
        return mapping

    def _line(self, event: yaml.Event) -> int:
        return self._first_line + (event.start_mark.line if event.start_mark else 0)

    def _malformed(self, event: yaml.Event, cause: str) -> Malformed:
        return Malformed(self._line(event), cause)
