"""Lets a grammar read syntax that is newer than it is.

The parser is shown older syntax of the same length in its place. Nodes still give the file's own text, so a match in a
string or a comment does no harm. But text that is shown as blank is in no node, so it must either change nothing at
run time, or be told apart by a token that is left.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple


class Respelling(NamedTuple):
    """Where the pattern matches, the parser sees `shown(old)` in place of its group `old`, padded with spaces."""

    pattern: bytes
    shown: Callable[[bytes], bytes]

    def replace(self, match: re.Match[bytes]) -> bytes:
        start, end = match.span("old")
        shown = self.shown(match["old"]).ljust(end - start)
        return match.string[match.start() : start] + shown + match.string[end : match.end()]


def respelled(data: bytes, respellings: Iterable[Respelling]) -> bytes:
    for each in respellings:
        data = re.sub(each.pattern, each.replace, data)
    return data


def as_one_name(code: bytes) -> bytes:
    return b"_" * len(code)
