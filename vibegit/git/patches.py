"""What commits change, as text, as counts, and as digests that stay the same when a change is squashed or rebased.

A file's digest covers its changed lines and one line on either side, without their numbers. git merges no changes
that touch, so whatever it rebases without a conflict keeps those lines. Ledgers hold these digests: do not alter them.
"""

import codecs
import hashlib
import os
import re
from collections.abc import Iterator, Sequence

from vibegit.git.repository import Git

_SETTINGS = {"core.quotePath": "false", "diff.suppressBlankEmpty": "false", "core.bigFileThreshold": "4m"}
_OPTIONS = ("--stdin", "--always", "--root", "-r", "-p", "-U1", "--full-index", "--no-renames", "--indent-heuristic")
_HUNK = re.compile(rb"\n@@ [^\n]*")
_AT_ONCE = 250  # commits, whose patches are in memory together


def file_digests(git: Git, pairs: Sequence[tuple[str | None, str]]) -> Iterator[dict[str, str]]:
    """For each pair of an old and a new commit, the digest of each file's change, by its path."""
    git = git.using(env={"GIT_DIFF_OPTS": ""}, config=_SETTINGS)
    for start in range(0, len(pairs), _AT_ONCE):
        lines = "".join(f"{new} {old}\n" if old else f"{new}\n" for old, new in pairs[start : start + _AT_ONCE])
        output = git.raw("diff-tree", *_OPTIONS, "--ignore-submodules=none", "--format=commit %H", stdin=lines.encode())
        for patch in _HUNK.sub(b"\n@@", b"\n" + output).split(b"\ncommit ")[1:]:
            yield _digests(patch)


def line_counts(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> dict[str, tuple[int, int]]:
    """How many lines each changed file gains and loses, by its path. A binary file has none."""
    counts = {}
    for row in git.using(config=_SETTINGS).paths(
        "diff-tree", "-r", "--numstat", "--no-renames", old, new, "--", *paths
    ):
        added, removed, path = row.split("\t", 2)
        counts[path] = (0, 0) if added == "-" else (int(added), int(removed))
    return counts


def by_file(git: Git, old: str, new: str, paths: Sequence[str] = ()) -> dict[str, str]:
    """The patch of each changed file, by its path."""
    output = git.using(config=_SETTINGS).raw("diff-tree", "-r", "-p", "--no-renames", old, new, "--", *paths)
    texts: dict[str, str] = {}
    for section in _sections(b"\n" + output):
        path, text = _path(section.partition(b"\n")[0]), "diff --git " + section.decode(errors="replace")
        texts[path] = f"{texts[path]}\n{text}" if path in texts else text
    return texts


def _sections(patch: bytes) -> list[bytes]:
    return patch.rstrip(b"\n").split(b"\ndiff --git ")[1:]


def _digests(patch: bytes) -> dict[str, str]:
    digests: dict[str, str] = {}
    for section in _sections(patch):
        header, _, hunks = section.partition(b"\n@@")
        lines = header.split(b"\n")
        if hunks:  # otherwise the ids of the blobs are all that there is to go by
            lines = [line for line in lines if not line.startswith(b"index ")]
        path = _path(lines[0])
        earlier = digests.get(path, "").encode()  # a file that becomes a link has two sections
        digests[path] = hashlib.sha256(b"\n".join((earlier, *lines, hunks))).hexdigest()[:32]
    return digests


def _path(both: bytes) -> str:
    """Reads `a/name b/name`, in which git quotes odd names as C does."""
    name = both[: len(both) // 2]
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name[2:])
