"""Reads YAML with every scalar kept as text.

YAML's own typing turns `0123456` into 42798 and `no` into false, and lets the last of two keys win. This reader
builds values from the parser's events instead, refuses duplicate keys, and bounds depth and alias expansion.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from vibegit.files import head

LIMIT = 1 << 20
_DEPTH = 32
_NODES = 100_000
_NULLS = ("", "~", "null", "Null", "NULL")
_LAYOUT = re.compile(r"(?m)^[ \xa0-]*(?:[\w-]+:[ \xa0]*)?")
_INDICATORS = ("@", "`", "%", "*", "&", "!")  # a value without quotes cannot start with one
_FENCE = re.compile(r"(?m)^(?:```|~~~)")
_TIGHT_COMMENT = re.compile(r"[ \t]+#\S.*")
_LINE_END = re.compile("\r\n|[\n\r\x85\u2028\u2029]")  # as YAML counts lines
FENCED = "it is inside a Markdown code fence; remove the fence's lines, and any text around them"
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Malformed(Exception):
    """The text is not YAML that this reader accepts."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line
        self.cause = cause


class Mapping(dict[str, "Value"]):
    """A YAML mapping that remembers the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


class CutShort(str):
    """A value without quotes that YAML ended at a `#` with no space after it, as in `Fixes #12`.

    It reads as YAML has it. Where the value is prose, `whole` is more likely what its writer meant.
    """

    whole: str


Value = str | list["Value"] | Mapping | None


def read_limited(path: Path) -> bytes:
    """Reads a file up to one byte past the limit, which is enough to tell that a file is over it."""
    return head(path, LIMIT + 1)


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Malformed(data.count(b"\n", 0, error.start) + 1, "the file is not UTF-8") from None


def plain_key(key: str) -> str:
    """A key in lower case, with underscores for hyphens and spaces."""
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def parse(text: str, first_line: int = 1) -> Value:
    """Reads one document. `first_line` is the line of its file at which the text starts."""
    if "\xa0" in text:  # text pasted from a page has no-break spaces where YAML needs plain ones
        text = _LAYOUT.sub(lambda found: found[0].replace("\xa0", " "), text)
    try:
        return _Builder(yaml.parse(text, Loader=_Parser), _LINE_END.split(text), first_line).document()
    except yaml.MarkedYAMLError as error:
        if fence := fence_line(text):
            raise Malformed(first_line + fence - 1, FENCED) from None
        line, advice = _diagnose(error, text.splitlines())
        raise Malformed(first_line + line, f"{error.problem}; {advice}" if advice else str(error.problem)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(int(error.character))), 0))
        raise Malformed(first_line + line, "it holds a control character") from None


def fence_line(text: str) -> int | None:
    """The number of the first line that opens a Markdown code fence, if one does."""
    found = _FENCE.search(text)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _diagnose(error: yaml.MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    """The line of a mistake and how to mend it, going by the characters at which the parser began and stopped."""
    began, first = _position(error.context_mark, lines)
    stopped, last = _position(error.problem_mark, lines)
    if last == "\t":
        return stopped, "indent with spaces"
    if first in _INDICATORS:
        return stopped, f"put quotes around a value that starts with {first}"
    if first in ("[", "{"):
        return stopped, "put quotes around an item that holds brackets or commas"
    if not isinstance(error, yaml.scanner.ScannerError):
        return stopped, ""
    if not first and last == ":":
        return stopped, "put quotes around a value that holds ': '"
    if first in ("'", '"') and not last:
        return began, "a quote is never closed"
    if first not in ("", "'", '"', "|", ">"):
        return began, "write `key: value`, with a space after the colon"
    return stopped, ""


def _position(mark: yaml.Mark | None, lines: list[str]) -> tuple[int, str]:
    """A mark's line, from 0, and the character that it points at, if any."""
    if mark is None:
        return 0, ""
    if mark.line >= len(lines):
        return mark.line, ""
    return mark.line, lines[mark.line][mark.column : mark.column + 1]


class _Builder:
    """Builds values from the parser's events."""

    def __init__(self, events: Iterator[yaml.Event], lines: list[str], first_line: int) -> None:
        self._events = events
        self._lines = lines
        self._first_line = first_line
        self._anchors: dict[str, tuple[Value, int]] = {}  # each with how many nodes it expands to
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
        if depth > _DEPTH:
            raise self._malformed(event, f"it nests more than {_DEPTH} deep")
        if str(getattr(event, "tag", None)).startswith("!"):  # `! grep …` would lose its meaning with its `!`
            raise self._malformed(event, "YAML takes a leading ! for a tag; put quotes around the value")
        nodes_before = self._nodes
        self._nodes += 1
        if isinstance(event, yaml.AliasEvent):
            value = self._alias(event)
        else:
            value = self._value(event, depth)
            if anchor := getattr(event, "anchor", None):
                self._anchors[anchor] = value, self._nodes - nodes_before
        if self._nodes > _NODES:
            raise self._malformed(event, f"it expands to more than {_NODES:,} values")
        return value

    def _alias(self, event: yaml.AliasEvent) -> Value:
        if event.anchor not in self._anchors:
            raise self._malformed(event, f"*{event.anchor} names no anchor; put quotes around such text")
        value, size = self._anchors[event.anchor]
        self._nodes += size
        return value

    def _value(self, event: yaml.Event, depth: int) -> Value:
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else self._plain(event)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._node(child, depth + 1) for child in self._children()]
        return self._mapping(depth + 1)

    def _plain(self, event: yaml.ScalarEvent) -> str | None:
        """A scalar without quotes."""
        text: str = event.value
        if text in _NULLS:
            return None
        end = event.end_mark
        rest = _TIGHT_COMMENT.match(self._lines[end.line], end.column) if end else None
        if not rest:
            return text
        cut = CutShort(text)
        cut.whole = text + rest[0].rstrip()
        return cut

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        inherited = []
        for event in self._children():
            key = self._node(event, depth)
            value = self._node(next(self._events), depth)
            if not isinstance(key, str):
                raise self._malformed(event, "a key must be text")
            if key in mapping:
                raise self._malformed(event, f"the key '{key}' is given twice")
            if key == "<<" and isinstance(value, Mapping):
                inherited.append(value)
            else:
                mapping[key] = value
                mapping.lines[key] = self._line(event)
        for other in inherited:
            for key, value in other.items():
                mapping.setdefault(key, value)
                mapping.lines.setdefault(key, other.lines[key])
        return mapping

    def _line(self, event: yaml.Event) -> int:
        return self._first_line + (event.start_mark.line if event.start_mark else 0)

    def _malformed(self, event: yaml.Event, cause: str) -> Malformed:
        return Malformed(self._line(event), cause)
