"""Turns a working tree into a git tree, through an index that is not the tree's own."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vibegit.git.repository import Git, Repository, nul_separated

FILE_LIMIT = 100 << 20  # as on the large hosts
TOTAL_LIMIT = 1 << 30

# What a run of the tests leaves, and projects forget to ignore. It is taken only if git tracks it.
_LEFT_BY_TESTS = ("__pycache__/", "/junit.xml", "/coverage.xml", ".coverage", ".nyc_output/")

# How `git ls-files -v` tags an entry. The letter is in lower case if the entry is assumed unchanged.
_ORDINARY, _SKIP_WORKTREE, _UNMERGED = "H", "S", "M"


class Snapshot(NamedTuple):
    tree: str
    too_large: list[str]  # files that were left out


def is_under(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of the folders, or lies inside one."""
    return any(path == folder or path.startswith(folder + "/") for folder in folders)


def capture(
    git: Git, leave_out: Iterable[str], forced: Iterable[str] = (), nested: Callable[[str], None] | None = None
) -> Snapshot:
    """Stages all that differs from `git`'s index and is not ignored, and the `forced` paths even if they are.

    git will not look inside a nested repository. `nested` may make it a plain folder; otherwise it is left out.
    """
    sizes = {}
    gone = []
    for path in _changed_files(git, tuple(leave_out), tuple(forced), nested):
        size = _size(git.cwd, path)
        if size is None:
            gone.append(path)
        else:
            sizes[path] = size
    kept, too_large = _within_limits(sizes)
    _update_index(git, ["--force-remove"], gone)
    _update_index(git, ["--add", "--replace"], kept)
    return Snapshot(tree=git.text("write-tree", "--missing-ok"), too_large=too_large)


def of_working_tree(repository: Repository, scratch: Path, leave_out: Iterable[str]) -> Snapshot:
    """Captures the user's files as they stand. New objects go to the `scratch` git folder, and none to the user's."""
    index = scratch / "index"
    with suppress(FileNotFoundError):
        shutil.copy2(repository.gitdir / "index", index)
    git = repository.git.using(
        env={"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")},
        config=dict.fromkeys(("core.splitIndex", "core.fsmonitor", "core.ignoreStat", "core.safecrlf"), "false"),
    )
    unmerged = set()
    hidden_from_status = []
    for row in git.paths("ls-files", "-v"):
        tag, path = row[0], row[2:]
        if tag == _ORDINARY:
            continue
        if tag.upper() == _UNMERGED:
            unmerged.add(path)
        elif tag.upper() != _SKIP_WORKTREE or os.path.lexists(repository.checkout / path):
            hidden_from_status.append(path)
    _update_index(git, ["--no-assume-unchanged"], hidden_from_status)
    _update_index(git, ["--no-skip-worktree"], hidden_from_status)
    return capture(git, leave_out, forced=unmerged)


def _changed_files(
    git: Git, leave_out: tuple[str, ...], forced: tuple[str, ...], open_nested: Callable[[str], None] | None
) -> list[str]:
    """Lists what differs from the index, again after opening nested repositories, until no new one shows."""
    opened: set[str] = set()
    excluded = [f"--exclude={pattern}" for pattern in _LEFT_BY_TESTS]
    while True:
        listed = git.paths("ls-files", "--modified", "--others", "--exclude-standard", *excluded)
        paths = {path for path in (*listed, *forced) if not is_under(path.rstrip("/"), leave_out)}
        repositories = {path for path in paths if path.endswith("/")}
        if not open_nested or repositories <= opened:
            return sorted(paths - repositories)
        for path in repositories - opened:
            open_nested(path)
        opened |= repositories


def _size(top: Path, path: str) -> int | None:
    """A file's size. None where git would find no file: nothing, a plain folder, or something behind a link."""
    file = top / path
    if not os.path.lexists(file) or file.parent.resolve() != top.resolve() / Path(path).parent:
        return None
    if file.is_symlink() or file.is_file():
        return file.lstat().st_size
    if (file / ".git").exists():  # a submodule
        return 0
    return None


def _within_limits(sizes: dict[str, int]) -> tuple[list[str], list[str]]:
    """Splits files into those to keep and those that are too large. The smallest are kept first."""
    kept = []
    too_large = []
    total = 0
    for path in sorted(sizes, key=lambda path: (sizes[path], path)):
        total += sizes[path]
        if sizes[path] <= FILE_LIMIT and total <= TOTAL_LIMIT:
            kept.append(path)
        else:
            too_large.append(path)
    return kept, too_large


def _update_index(git: Git, options: list[str], paths: list[str]) -> None:
    if paths:
        git.raw("update-index", *options, "-z", "--stdin", stdin=nul_separated(paths))
