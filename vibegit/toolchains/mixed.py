"""Files that are part product and part verifier."""

import json
import re
import tomllib
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any, Protocol

lazy import tomlkit


class Mixed(Protocol):
    """Parts one kind of such file.

    An absent file is given as empty. Both methods raise ValueError or SyntaxError for what they cannot parse.
    """

    def parts(self, data: bytes) -> tuple[object, object]:
        """The product part and the test part, in any form that can be compared."""

    def join(self, product: bytes, tests: bytes) -> bytes:
        """The first file's product part with the second's test part."""


class Keyed:
    """A document whose test part is the values at some dotted keys."""

    def __init__(self, *keys: str) -> None:
        self._keys = [key.split(".") for key in keys]

    def parts(self, data: bytes) -> tuple[object, object]:
        document = self._load(data)
        return document, [_take(document, key) for key in self._keys]

    def join(self, product: bytes, tests: bytes) -> bytes:
        ours, theirs = self._load(product), self._load(tests)
        for key in self._keys:
            _take(ours, key)
            if (value := _take(theirs, key)) is not None:
                table = ours
                for name in key[:-1]:
                    table = table.setdefault(name, {})
                table[key[-1]] = value
        return self._dump(ours).encode()

    def _load(self, data: bytes) -> dict[str, Any]:
        document = json.loads(data or b"{}")
        if not isinstance(document, dict):
            raise ValueError("not an object")
        return document

    def _dump(self, document: dict[str, Any]) -> str:
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


class KeyedToml(Keyed):
    def _load(self, data: bytes) -> dict[str, Any]:
        return tomllib.loads(data.decode("utf-8-sig"))

    def _dump(self, document: dict[str, Any]) -> str:
        return tomlkit.dumps(document)


def _take(table: dict[str, Any], key: Sequence[str]) -> Any:
    """Removes and returns the value, and any table that this leaves empty."""
    if len(key) == 1:
        return table.pop(key[0], None)
    inner = table.get(key[0])
    if not isinstance(inner, dict):
        return None
    value = _take(inner, key[1:])
    if not inner:
        del table[key[0]]
    return value


class Sections:
    """An INI file whose test part is the sections with headings that start as the pattern says."""

    def __init__(self, heading: bytes) -> None:
        self._heading = re.compile(rb"\[(?:%s)" % heading)

    def parts(self, data: bytes) -> tuple[list[bytes], list[bytes]]:
        pieces = re.split(rb"(?<=[\r\n])(?=\[)", data.removeprefix(BOM_UTF8))
        sections = [piece.strip() for piece in pieces if piece.strip()]
        tests = [section for section in sections if self._heading.match(section)]
        return [section for section in sections if section not in tests], tests

    def join(self, product: bytes, tests: bytes) -> bytes:
        return b"\n\n".join([*self.parts(product)[0], *self.parts(tests)[1]]) + b"\n"
