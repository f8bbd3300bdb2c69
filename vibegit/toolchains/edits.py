"""Edits by byte position."""

from collections.abc import Iterable

Edit = tuple[int, int, bytes]  # start, end, and what takes that place


def spliced(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Applies the edits. Equal edits count once, and insertions at one position keep the order they are given in."""
    pieces, position = [], 0
    for start, end, text in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2]):
        pieces += [data[position:start], text]
        position = end
    return b"".join((*pieces, data[position:]))


def overlap(a: Iterable[Edit], b: Iterable[Edit]) -> bool:
    """Whether two groups of edits cannot be applied together. An edit that is in both is no obstacle."""
    first, second = set(a), set(b)
    only_second = second - first
    return any(_collide(one, other) for one in first - second for other in only_second)


def _collide(one: Edit, other: Edit) -> bool:
    """Whether two edits share bytes, or start at one position, where nothing says which goes first."""
    (start, end, _), (other_start, other_end, _) = one, other
    return start == other_start or (start < other_end and other_start < end)
