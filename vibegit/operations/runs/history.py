"""Copies a worker's own commits into the user's repository, without what must never be committed."""

from collections.abc import Callable
from pathlib import Path

from vibegit.git.objects import Commit, Item, Objects
from vibegit.git.snapshot import FILE_LIMIT
from vibegit.model.errors import Refusal
from vibegit.operations.workspace import Workspace

_MOST_COMMITS = 1000


def carry_over(space: Workspace, gitdir: Path, start: str, is_work: Callable[[str], bool]) -> str:
    """Copies the commits, and returns the last copy; or `start`, if the worker's HEAD does not grow from it.

    The copies form one line, so they can be cherry-picked. A commit that needs no change keeps its id. `gitdir` must
    have been through `leftovers.disarm`.
    """
    try:
        theirs = Objects(gitdir)
        chain = _since(theirs, theirs.head(), start)
        tip = start
        for commit in chain:
            tip = _copy(space, theirs, commit, tip, is_work)
        return tip
    except Refusal, KeyError, ValueError:  # the worker may have done anything to its `.git`
        return start


def _since(objects: Objects, commit: str, start: str) -> list[Commit]:
    chain: list[Commit] = []
    while commit != start:
        chain.append(objects.commit(commit))
        if not chain[-1].parents or len(chain) > _MOST_COMMITS:
            return []
        commit = chain[-1].parents[0]
    return chain[::-1]


def _copy(space: Workspace, theirs: Objects, commit: Commit, onto: str, is_work: Callable[[str], bool]) -> str:
    ours = space.objects
    edits: dict[str, Item | None] = {}
    for path, _, item in theirs.changes(theirs.commit(commit.parents[0]).tree, commit.tree):
        if ".git" in path.lower().split("/") or not is_work(path):
            continue
        if item is None:
            edits[path] = None
        elif not item.is_submodule and theirs.size(item.id) <= FILE_LIMIT:
            edits[path] = Item(ours.write("blob", theirs.read(item.id)), item.mode)
    before = ours.commit(onto).tree
    if (tree := ours.edit(before, edits)) == before:
        return onto
    lines = [
        f"tree {tree}".encode(),
        f"parent {onto}".encode(),
        *commit.people,
        b"",
        space.secrets.mask_bytes(commit.message),
    ]
    return ours.write("commit", b"\n".join(lines))
