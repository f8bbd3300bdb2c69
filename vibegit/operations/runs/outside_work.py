"""Finds the work in a worker's checkout that a snapshot does not take: ignored files, other refs, other worktrees."""

import itertools
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from vibegit.git import snapshot
from vibegit.git.objects import Objects
from vibegit.git.repository import Git
from vibegit.operations.runs.worktree import Worktree
from vibegit.toolchains import dependencies, registry

_MARKS_OF_A_TOOL = ("CACHEDIR.TAG", "pyvenv.cfg")
_INSTALLED = ("node_modules", ".yarn", ".pnpm-store")
_MOST_FILES_LOOKED_AT = 1000


def refs(worktree: Worktree, gitdir: Path, ours: Objects) -> list[str]:
    """The branches, tags and stash whose commits neither the worker's HEAD nor the user's repository holds."""
    git = Git(worktree.path, {"GIT_DIR": str(gitdir)})
    head = git.commit("HEAD")
    options = ("--format=%(refname) %(objectname) %(*objectname)", *([f"--no-merged={head}"] if head else []))
    found = []
    for ref, *_, commit in map(str.split, git.text("for-each-ref", *options).splitlines()):
        if not ref.startswith("refs/remotes/") and not ours.has(commit):
            found.append(ref.removeprefix("refs/").removeprefix("heads/"))
    return found


def worktrees(gitdir: Path) -> list[str]:
    """The names of the worktrees that the worker has added and not removed. Their files may lie anywhere."""
    return [folder.name for folder in gitdir.glob("worktrees/*")]


def ignored(worktree: Worktree, users_checkout: Path | None, not_work: Collection[str]) -> list[str]:
    """The ignored files and folders that the worker made, other than what tools make again. Folders end in a slash."""
    set_up = worktree.files.set_up_tree
    since = set_up.stat().st_ctime_ns if set_up.exists() else 0
    found = []
    for path in _without(snapshot.ignored(worktree.git), not_work, worktree.path):
        if worktree.is_the_agents(path) or _is_made_by_a_tool(worktree, users_checkout, path):
            continue
        if any(file.lstat().st_ctime_ns > since for file in _files(worktree.path / path)):
            found.append(path)
    return found


def _without(paths: Iterable[str], unwanted: Collection[str], top: Path) -> Iterator[str]:
    """The paths, less the unwanted ones. A folder that holds one of those gives way to what else is in it."""
    for path in paths:
        if snapshot.is_under(path.rstrip("/"), unwanted):
            continue
        if path.endswith("/") and any(each.startswith(path) for each in unwanted):
            children = sorted((top / path).iterdir())
            names = (child.name + "/" if child.is_dir(follow_symlinks=False) else child.name for child in children)
            yield from _without((path + name for name in names), unwanted, top)
        else:
            yield path


def _is_made_by_a_tool(worktree: Worktree, users_checkout: Path | None, path: str) -> bool:
    """Whether it is a cache, a dependency or build output. A folder of new source may be called `build` too."""
    place = worktree.path / path
    if place.name in _INSTALLED or any(os.path.lexists(place / mark) for mark in _MARKS_OF_A_TOOL):
        return True
    is_cache = dependencies.is_cache(place.name)
    if not is_cache and not dependencies.is_build_output(place.name):
        return False
    if not path.endswith("/") or not place.name.isalpha():
        return True
    if _is_top_of_a_project(place.parent, worktree.path):
        is_usual = users_checkout is not None and (users_checkout / path).exists()
        if is_cache or is_usual or worktree.run.launch.terms.setup:
            return True
    first_files = itertools.islice(_files(place), _MOST_FILES_LOOKED_AT)
    return not any(registry.has_language(file.name) for file in first_files)


def _is_top_of_a_project(folder: Path, checkout: Path) -> bool:
    return folder == checkout or any(dependencies.is_dependency_file(file.name) for file in folder.iterdir())


def _files(place: Path) -> Iterator[Path]:
    """The file, or those beneath the folder that are no cache. Links are not followed."""
    if place.is_symlink() or not place.is_dir():
        yield place
        return
    for parent, folders, names in place.walk():
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (parent / name for name in names if not dependencies.is_cache(name))
