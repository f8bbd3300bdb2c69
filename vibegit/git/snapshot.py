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


class Snapshot(NamedTuple):
    tree: str
    too_large: list[str]


def is_under(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(folder + "/") for folder in folders)


def capture(
    git: Git, leave_out: Iterable[str], forced: Iterable[str] = (), nested: Callable[[str], None] | None = None
) -> Snapshot:
    """Stages all that differs from `git`'s index and is not ignored, and the `forced` paths even if they are.

    git will not look inside a nested repository. `nested` may make it a plain folder; otherwise it is left out.
    """
    leave_out = tuple(leave_out)
    opened: set[str] = set()
    while True:
        listed = {
            *git.paths("ls-files", "--modified", "--others", "--exclude-standard", "--exclude=__pycache__/"),
            *forced,
        }
        paths = sorted(path for path in listed if not is_under(path.rstrip("/"), leave_out))
        repositories = {path for path in paths if path.endswith("/")} - opened
        if not nested or not repositories:
            break
        opened |= repositories
        for path in repositories:
            nested(path)
    sizes = {path: _size(git.cwd, path) for path in paths if not path.endswith("/")}
    gone = [path for path, size in sizes.items() if size is None]
    kept: list[str] = []
    too_large: list[str] = []
    total = 0
    for size, path in sorted((size, path) for path, size in sizes.items() if size is not None):
        total += size
        (kept if size <= FILE_LIMIT and total <= TOTAL_LIMIT else too_large).append(path)
    if gone:
        git.raw("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(gone))
    if kept:
        git.raw("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(kept))
    return Snapshot(git.text("write-tree", "--missing-ok"), too_large)


def _size(top: Path, path: str) -> int | None:
    """None where git would find no file: nothing, a plain folder, or something behind a link."""
    file = top / path
    if not os.path.lexists(file) or file.parent.resolve() != top.resolve() / Path(path).parent:
        return None
    if file.is_symlink() or file.is_file():
        return file.lstat().st_size
    return 0 if (file / ".git").exists() else None


def of_working_tree(repository: Repository, scratch: Path, leave_out: Iterable[str]) -> Snapshot:
    """The user's files as they stand. New objects go to the `scratch` git directory, and none to the user's."""
    index = scratch / "index"
    with suppress(FileNotFoundError):
        shutil.copy2(repository.gitdir / "index", index)
    git = repository.git.using(
        {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")},
        {"core.splitIndex": "false", "core.fsmonitor": "false", "core.ignoreStat": "false", "core.safecrlf": "false"},
    )
    flagged = [(row[0], row[2:]) for row in git.paths("ls-files", "-v") if row[0] != "H"]
    hidden = [path for flag, path in flagged if flag not in "Ss" or os.path.lexists(repository.checkout / path)]
    unmerged = {path for flag, path in flagged if flag in "Mm"}
    if hidden := [path for path in hidden if path not in unmerged]:
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            git.raw("update-index", option, "-z", "--stdin", stdin=nul_separated(hidden))
    return capture(git, leave_out, unmerged)
