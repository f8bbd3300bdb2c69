"""Finds the user's own commits that a worker took in. `sync` holds the result back until those are published."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vibegit.git.objects import Commit, Objects
from vibegit.git.repository import Git
from vibegit.model.errors import Refusal
from vibegit.operations.workspace import Workspace

_MOST_BORROWED = 1000
_USERS_REFS = ("--exclude=refs/vibe/*", "--all", "--reflog")
_AUTHOR = re.compile(rb"(?m)^author (.*>) (\d{1,11}) ")


class _Authorship(NamedTuple):
    author: bytes
    at: int
    subject: bytes


def borrowed(space: Workspace, gitdir: Path, start: str, launched_at: int) -> tuple[str, ...]:
    """The user's commits that the worker has taken in beyond its start: merged, rebased onto, or picked.

    The result repeats their content, whether or not it holds the commits themselves.
    """
    own: list[Commit] = []
    beneath: set[str] = set()
    with suppress(Refusal, KeyError, ValueError, OSError):  # the worker may have done anything to its `.git`
        theirs = Objects(gitdir)
        waiting, seen = [theirs.head(), *_being_merged(gitdir)], {start}
        while waiting:
            if (id_ := waiting.pop()) in seen:
                continue
            seen.add(id_)
            if space.objects.has(id_):
                beneath.add(id_)
            else:
                own.append(theirs.commit(id_))
                waiting += own[-1].parents
    found = _users_among(space, beneath, start) + _originals_of(space, own, start, launched_at)
    return tuple(dict.fromkeys(found))[:_MOST_BORROWED]


def _being_merged(gitdir: Path) -> list[str]:
    """The other sides of a merge that the worker has left uncommitted."""
    return (Git(gitdir, {"GIT_DIR": str(gitdir)}).maybe("rev-list", "--no-walk", "MERGE_HEAD", "--") or "").split()


def _users_among(space: Workspace, tips: set[str], start: str) -> list[str]:
    """The newest of the commits from `start` to the tips that are the user's. Others are copies of a worker's."""
    if not tips:
        return []
    git, span = space.repository.git, (*tips, "--not", start)
    workers = set(git.text("rev-list", *span, *_USERS_REFS, "--").split())
    rows = map(str.split, git.text("rev-list", "--parents", *span, "--").splitlines())
    users = {id_: parents for id_, *parents in rows if id_ not in workers}
    older = {parent for parents in users.values() for parent in parents}
    return [id_ for id_ in users if id_ not in older]


def _originals_of(space: Workspace, commits: list[Commit], start: str, launched_at: int) -> list[str]:
    """The user's commits of which these are copies. A copy keeps its author, its time and its first line."""
    earlier = {mark for mark in map(_authorship, commits) if mark and mark.at <= launched_at}
    if not earlier:
        return []
    others = space.repository.git.text("rev-list", *_USERS_REFS, "--not", start, "--").split()
    return [id_ for id_ in others if _authorship(space.objects.commit(id_)) in earlier]


def _authorship(commit: Commit) -> _Authorship | None:
    found = _AUTHOR.search(commit.payload)
    return found and _Authorship(author=found[1], at=int(found[2]), subject=commit.message.partition(b"\n")[0])
