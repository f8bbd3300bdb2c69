"""Finds the user's own commits that a worker took in. `sync` holds the result back until those are published."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vibegit.git.objects import Commit, Item, Objects
from vibegit.git.repository import Git
from vibegit.model.errors import Refusal
from vibegit.model.run import Run
from vibegit.operations.workspace import Workspace

_MOST_BORROWED = 1000
USERS_REFS = ("--exclude=refs/vibe/*", "--exclude=refs/notes/*", "--all")  # for `git rev-list`
_AUTHOR = re.compile(rb"(?m)^author (.*>) (\d{1,11}) ")


class _Authorship(NamedTuple):
    author: bytes
    at: int
    subject: bytes


def borrowed(space: Workspace, run: Run, gitdir: Path | None, edits: Mapping[str, Item | None]) -> tuple[str, ...]:
    """The user's commits that the worker has taken in beyond its start. The result repeats their content.

    `gitdir` is the worker's, if it can be read, and `edits` are what it changed.
    """
    start, launched_at = run.launch.start or run.launch.base, run.origin.at
    found = _in_history(space, gitdir, start, launched_at) if gitdir else []
    found += _sources_of(space, edits, start, launched_at)
    return tuple(dict.fromkeys(found))[:_MOST_BORROWED]


def _sources_of(space: Workspace, edits: Mapping[str, Item | None], start: str, launched_at: int) -> list[str]:
    """The unpushed commits from before the launch that wrote one of these very files, as a squash would copy them."""
    files = {(path, item.id) for path, item in edits.items() if item and item.is_file and space.objects.size(item.id)}
    if not files:
        return []
    unpushed = ("--branches", "--tags", "--glob=refs/stash*", "--not", start, "--remotes", "--")
    options = (f"--min-age={launched_at}", f"--max-count={_MOST_BORROWED}", "--parents")
    found = []
    for id_, *parents in map(str.split, space.repository.git.text("rev-list", *options, *unpushed).splitlines()):
        changes = space.objects.changes(parents[0], id_) if parents else ()
        with suppress(Refusal):  # a partial clone may lack its trees
            if any(item and (path, item.id) in files for path, _, item in changes):
                found.append(id_)
    return found


def _in_history(space: Workspace, gitdir: Path, start: str, launched_at: int) -> list[str]:
    """The user's commits that the worker has merged, rebased onto, or picked."""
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
    return _users_among(space, beneath, start) + _originals_of(space, own, start, launched_at)


def _being_merged(gitdir: Path) -> list[str]:
    """The other sides of a merge that the worker has left uncommitted."""
    return (Git(gitdir, {"GIT_DIR": str(gitdir)}).maybe("rev-list", "--no-walk", "MERGE_HEAD", "--") or "").split()


def _users_among(space: Workspace, tips: set[str], start: str) -> list[str]:
    """The newest of the commits from `start` to the tips that are the user's. Others are copies of a worker's."""
    if not tips:
        return []
    git, span = space.repository.git, (*tips, "--not", start)
    workers = set(git.text("rev-list", *span, *USERS_REFS, "--reflog", "--").split())
    rows = map(str.split, git.text("rev-list", "--parents", *span, "--").splitlines())
    users = {id_: parents for id_, *parents in rows if id_ not in workers}
    older = {parent for parents in users.values() for parent in parents}
    return [id_ for id_ in users if id_ not in older]


def _originals_of(space: Workspace, commits: list[Commit], start: str, launched_at: int) -> list[str]:
    """The user's commits of which these are copies. A copy keeps its author, its time and its first line."""
    earlier = {mark for mark in map(_authorship, commits) if mark and mark.at <= launched_at}
    if not earlier:
        return []
    others = space.repository.git.text("rev-list", *USERS_REFS, "--reflog", "--not", start, "--").split()
    return [id_ for id_ in others if _authorship(space.objects.commit(id_)) in earlier]


def _authorship(commit: Commit) -> _Authorship | None:
    found = _AUTHOR.search(commit.payload)
    return found and _Authorship(author=found[1], at=int(found[2]), subject=commit.message.partition(b"\n")[0])
