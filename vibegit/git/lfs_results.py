"""Keeps `git lfs prune` from deleting the large files of results, which may be the only copies.

Pruning spares what branches, tags, stashes and worktrees hold, and knows no other ref. So a locked, empty worktree has
a commit with a folder of pointers for each run. Unlike a branch or a tag, that is never pushed.
"""

from collections.abc import Callable

from vibegit.git import lfs
from vibegit.git.objects import Item, Objects
from vibegit.git.repository import Repository
from vibegit.locks import locked

_WORKTREE = "vibe-lfs-results"
_HEAD = f"worktrees/{_WORKTREE}/HEAD"
_REASON = "git vibe keeps the large files of results from `git lfs prune`"


def keep(repository: Repository, objects: Objects, run: str, base: str, result: str) -> None:
    """Protects the large files that the commits from the base to the result add."""
    if not lfs.store(repository).is_dir():
        return
    only_small_blobs = ("--filter=object:type=blob", f"--filter=blob:limit={lfs.POINTER_LIMIT}")
    options = ("--objects", "--no-object-names", "--filter-provided-objects", "--missing=allow-any", *only_small_blobs)
    blobs = repository.git.text("rev-list", *options, result, f"^{base}").split()
    pointers = {f"{run}/{blob}": Item(blob) for blob in blobs if lfs.is_pointer(objects.read(blob))}
    if pointers:
        _edit(repository, objects, lambda tree: objects.edit(tree, pointers))


def release(repository: Repository, objects: Objects, is_needed: Callable[[str], bool]) -> None:
    """Lets go of the files of each run that `is_needed` turns down."""

    def without_the_rest(tree: str) -> str:
        return objects.edit(tree, {run: None for run in objects.entries(tree) if not is_needed(run)})

    if lfs.store(repository).is_dir():
        _edit(repository, objects, without_the_rest)


def _edit(repository: Repository, objects: Objects, edit: Callable[[str], str]) -> None:
    """Changes the worktree's tree. The worktree is there only while it has something to hold."""
    git, folder = repository.git, repository.local / _WORKTREE
    with locked(folder.with_suffix(".lock")):
        head = git.commit(_HEAD)
        before = objects.commit(head).tree if head else repository.empty_tree
        tree = edit(before)
        if tree == before:
            return
        if tree == repository.empty_tree:
            git.maybe("worktree", "repair", str(folder))  # the repository may have been moved
            git.maybe("worktree", "remove", "--force", "--force", str(folder))
            return
        commit = objects.write_commit(tree, [], repository.identity, "Large files of results\n")
        if head:
            git.raw("update-ref", "--no-deref", _HEAD, commit)
        else:
            git.raw("worktree", "add", "--detach", "--no-checkout", "--lock", "--reason", _REASON, str(folder), commit)
