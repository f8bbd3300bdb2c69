"""Turns a working tree into a git tree, through an index that is not the tree's own."""

import os
import posixpath
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vibegit.git import submodules
from vibegit.git.repository import Git, Repository, nul_separated

FILE_LIMIT = 100 << 20  # as on the large hosts
TOTAL_LIMIT = 1 << 30

# What a run of the tests leaves, and projects forget to ignore. It is taken only if git tracks it.
_LEFT_BY_TESTS = ("__pycache__/", "/junit.xml", "/coverage.xml", ".coverage", ".nyc_output/")

_ALL_CHANGES = ("--modified", "--others")
_EXACT_CASE = {"core.ignoreCase": "false"}

# How `git ls-files -v` tags an entry. The letter is in lower case if the entry is assumed unchanged.
_ORDINARY, _SKIP_WORKTREE, _UNMERGED = "H", "S", "M"


class Snapshot(NamedTuple):
    tree: str
    too_large: list[str]  # files that were left out
    dirty_submodules: Mapping[str, str] = {}  # a commit that holds the uncommitted work of each, by its path


def is_under(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of the folders, or lies inside one."""
    return any(path == folder or path.startswith(folder + "/") for folder in folders)


def ignored(git: Git) -> list[str]:
    """The files and folders of a working tree that git ignores. Folders end in a slash."""
    listed = git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    # git also lists a folder that holds nothing but ignored files, just before those files.
    holders = {path for path, following in pairwise(listed) if path.endswith("/") and following.startswith(path)}
    return [path for path in listed if path not in holders]


def capture(
    git: Git, leave_out: Iterable[str], forced: Iterable[str] = (), nested: Callable[[str], None] | None = None
) -> Snapshot:
    """Stages all that differs from `git`'s index and is not ignored, and the `forced` paths even if they are.

    git will not look inside a nested repository. `nested` may make it a plain folder; otherwise it is left out.
    """
    leave_out = tuple(leave_out)
    renamed = {old: new for old, new in _renamed_by_case(git).items() if not is_under(old, leave_out)}
    _update_index(git, ["--force-remove"], list(renamed))
    return _stage(git, _changed_files(git, _ALL_CHANGES, leave_out, (*forced, *renamed.values()), nested))


def of_working_tree(
    repository: Repository, scratch: Path, leave_out: Collection[str], *, into_submodules: bool = True
) -> Snapshot:
    """Captures the user's files as they stand. New objects go to the `scratch` git folder, and none to the user's.

    With `into_submodules`, a submodule that has uncommitted work is pinned at a new commit that holds it.
    """
    git = _through_a_copy(repository, scratch)
    taken = _with_submodules(repository, git, scratch, leave_out, _capture_all(git, leave_out))
    if into_submodules and taken.dirty_submodules:
        return taken._replace(tree=_pin(git, taken.dirty_submodules))
    return taken


def _through_a_copy(repository: Repository, scratch: Path) -> Git:
    """git in the user's working tree, with a copy of their index, and the scratch folder for new objects."""
    index = Path(tempfile.mkdtemp(dir=scratch)) / "index"
    with suppress(FileNotFoundError):
        shutil.copy2(repository.gitdir / "index", index)
    env = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")}
    return repository.git.using(
        env=env | submodules.borrowing([repository.common / "objects"]),
        config=dict.fromkeys(("core.splitIndex", "core.fsmonitor", "core.ignoreStat", "core.safecrlf"), "false"),
    )


def _capture_all(git: Git, leave_out: Collection[str], *, untracked: bool = True) -> Snapshot:
    """Captures a working tree, with the files that are in conflict, or that the index hides from `git status`."""
    unmerged = set()
    hidden_from_status = []
    for row in git.paths("ls-files", "-v"):
        tag, path = row[0], row[2:]
        if tag == _ORDINARY:
            continue
        if tag.upper() == _UNMERGED:
            unmerged.add(path)
        elif tag.upper() != _SKIP_WORKTREE or os.path.lexists(git.cwd / path):
            hidden_from_status.append(path)
    _update_index(git, ["--no-assume-unchanged"], hidden_from_status)
    _update_index(git, ["--no-skip-worktree"], hidden_from_status)
    listing = _ALL_CHANGES if untracked else ("--modified",)
    return _stage(git, _changed_files(git, listing, tuple(leave_out), tuple(unmerged), open_nested=None))


def _with_submodules(
    repository: Repository, git: Git, scratch: Path, leave_out: Collection[str], taken: Snapshot
) -> Snapshot:
    """Adds what the working trees of the repository's submodules hold, at any depth."""
    if not (git.cwd / submodules.FILE).is_file():
        return taken
    dirty, too_large = {}, list(taken.too_large)
    pinned = submodules.pinned(git)
    for path, fields in submodules.declared(git).items():
        module = submodules.checked_out(repository, path) if path in pinned else None
        if module is None or is_under(path, leave_out):
            continue
        ignore = repository.settings.get(f"submodule.{fields['name']}.ignore") or fields.get("ignore", "none")
        inner_leave_out = [each.removeprefix(f"{path}/") for each in leave_out if is_under(each, [path])]
        inner_git = _through_a_copy(module, scratch)
        inner = _capture_all(inner_git, inner_leave_out, untracked=ignore == "none")
        inner = _with_submodules(module, inner_git, scratch, inner_leave_out, inner)
        too_large += [f"{path}/{each}" for each in inner.too_large]
        tree = _pin(inner_git, inner.dirty_submodules) if inner.dirty_submodules else inner.tree
        if tree != module.git.maybe("rev-parse", "HEAD^{tree}"):
            dirty[path] = _commit_on_head(inner_git, tree)
    return Snapshot(tree=taken.tree, too_large=too_large, dirty_submodules=dirty)


def _commit_on_head(git: Git, tree: str) -> str:
    """The same tree always gives the same commit, so that a working tree that was proven is known again."""
    fields = {"NAME": "git vibe", "EMAIL": "git-vibe@localhost", "DATE": "@0 +0000"}
    env = {f"GIT_{who}_{name}": value for who in ("AUTHOR", "COMMITTER") for name, value in fields.items()}
    return git.using(env).text("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Uncommitted work", tree)


def _pin(git: Git, commits: Mapping[str, str]) -> str:
    """Pins submodules in the index, and returns its tree."""
    _update_index(git, [], [f"160000 {commit}\t{path}" for path, commit in commits.items()], source="--index-info")
    return git.text("write-tree", "--missing-ok")


def _stage(git: Git, paths: Iterable[str]) -> Snapshot:
    sizes = {}
    gone = []
    for path in paths:
        size = _size(git.cwd, path)
        if size is None:
            gone.append(path)
        else:
            sizes[path] = size
    kept, too_large = _within_limits(sizes)
    _update_index(git, ["--force-remove"], gone)
    _update_index(git, ["--add", "--replace"], kept)
    return Snapshot(tree=git.text("write-tree", "--missing-ok"), too_large=too_large)


def _renamed_by_case(git: Git) -> dict[str, str]:
    """The new path of each tracked file whose name has changed only in case, which git overlooks if it ignores case."""
    if git.maybe("config", "--type=bool", "core.ignoreCase") != "true":
        return {}
    tracked = git.paths("ls-files")
    by_folded = {path.casefold(): path for path in tracked}
    spellings = {str(each) for path in tracked for each in (PurePosixPath(path), *PurePosixPath(path).parents)}
    renamed = {}
    for new in git.using(config=_EXACT_CASE).paths("ls-files", "--others", "--exclude-standard"):
        old = by_folded.get(new.casefold())
        # A tree may spell one folder in two ways, of which the disk can show only one.
        if old and _first_difference(old, new) not in spellings:
            renamed[old] = new
    return renamed


def _first_difference(old: str, new: str) -> str:
    """The new path, up to the first part in which it differs from the old."""
    shared = posixpath.commonpath([old, new])
    return "/".join(new.split("/")[: len(PurePosixPath(shared).parts) + 1])


def _changed_files(
    git: Git,
    listing: Iterable[str],
    leave_out: tuple[str, ...],
    forced: tuple[str, ...],
    open_nested: Callable[[str], None] | None,
) -> list[str]:
    """Lists what differs from the index, again after opening nested repositories, until no new one shows."""
    opened: set[str] = set()
    excluded = [f"--exclude={pattern}" for pattern in _LEFT_BY_TESTS]
    while True:
        listed = git.paths("ls-files", *listing, "--exclude-standard", *excluded)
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


def _update_index(git: Git, options: list[str], paths: list[str], source: str = "--stdin") -> None:
    if paths:
        git.raw("update-index", *options, "-z", source, stdin=nul_separated(paths))
