"""Edits by byte position."""

from collections.abc import Iterable

Edit = tuple[int, int, bytes]  # start, end, and what takes that place


def spliced(data: bytes, edits: Iterable[Edit]) -> bytes:
    pieces, position = [], 0
    for start, end, text in sorted(edits):
        pieces += [data[position:start], text]
        position = end
    return b"".join((*pieces, data[position:]))
