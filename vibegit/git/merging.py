"""Three-way merges of trees, by git's own machinery, with no checkout."""

import os
from typing import NamedTuple

from vibegit.git.objects import Objects
from vibegit.git.repository import Git, GitFailed

_NOBODY = "git vibe <git-vibe@localhost>"


class Merged(NamedTuple):
    """`tree` holds conflict markers in the files that `conflicts` names."""

    tree: str
    conflicts: frozenset[str] = frozenset()


def merge(objects: Objects, ancestor: str, ours: str, theirs: str, git: Git | None = None) -> Merged:
    """Merges three trees. With the `git` of a checkout, that checkout's attributes and merge drivers apply."""
    if ancestor == ours:
        return Merged(theirs)
    if theirs in (ancestor, ours):
        return Merged(ours)
    # git 2.39 cannot be told the ancestor, so it is given two commits that have no other.
    root = objects.write_commit(ancestor, [], _NOBODY, "ancestor\n")
    sides = [objects.write_commit(tree, [root], _NOBODY, "side\n") for tree in (ours, theirs)]
    done = (git or Git.at(objects.path)).call(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides
    )
    tree, *conflicts = os.fsdecode(done.stdout).split("\0")
    if done.returncode not in (0, 1) or not tree:
        raise GitFailed("merge-tree", done.stderr.decode(errors="replace").strip())
    return Merged(tree, frozenset(filter(None, conflicts)))


def effect(objects: Objects, ancestor: str, ours: str, theirs: str) -> tuple[set[str], set[str]]:
    """The paths that a merge of trees would change in `ours`, and those it would conflict on."""
    merged = merge(objects, ancestor, ours, theirs)
    changed = {path for path, _, _ in objects.changes(ours, merged.tree)}
    return changed - merged.conflicts, set(merged.conflicts)


def renames(objects: Objects, old: str, new: str) -> dict[str, str]:
    """The new path of each file that git finds renamed between two trees, by its old path."""
    words = Git.at(objects.path).paths("diff-tree", "-r", "-M", "--diff-filter=R", "--name-status", old, new)
    return dict(zip(words[1::3], words[2::3], strict=True))
