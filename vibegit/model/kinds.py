"""The kind of work that a task or a commit claims to be, by its Conventional Commits type."""

import re
from collections.abc import Iterable

from vibegit.model.proof import Expect

_TYPE = re.compile(r"[#\s]*([A-Za-z]+)(?:\(([^()\n]*)\))?!?:\s")
_KINDS: dict[str, Expect] = {
    "feat": "change",
    "fix": "change",
    "refactor": "preserve",
    "perf": "preserve",
    "test": "preserve",
    "docs": "chore",
    "ci": "chore",
    "build": "chore",
    "style": "chore",
    "chore": "chore",
}
_CHORE_SCOPES = ("deps", "deps-dev", "ci", "docs")
_MILDEST_FIRST: tuple[Expect, ...] = ("chore", "preserve", "change")


def claimed(text: str) -> Expect | None:
    """The kind that the text's first words give, if any."""
    found = _TYPE.match(text)
    if found is None or found[1].lower() not in _KINDS:
        return None
    scope = (found[2] or "").strip().lower()
    return "chore" if scope in _CHORE_SCOPES else _KINDS[found[1].lower()]


def of_commit(claim: Expect | None, diff: Expect) -> Expect:
    """The kind that a commit is held to. With no claim, or too mild a one for its diff, it is what its diff is."""
    if claim is None or (claim == "chore" and diff == "change"):
        return diff
    if claim == "preserve" and diff == "chore":
        return "chore"  # it preserves behaviour, but holds nothing that a test could check
    return claim


def strictest(kinds: Iterable[Expect]) -> Expect:
    return max(kinds, key=_MILDEST_FIRST.index, default="chore")
