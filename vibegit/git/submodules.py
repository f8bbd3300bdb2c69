"""Finds a tree's submodules, and the user's repositories that hold their commits. Nothing is cloned or fetched."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from vibegit.git.repository import Git, Repository
from vibegit.model.errors import Refusal

FILE = ".gitmodules"
INITIALISE = "git submodule update --init --recursive"


def pinned(git: Git) -> dict[str, str]:
    """The commit that the index pins for each submodule, by its path."""
    commits = {}
    for row in git.paths("ls-files", "--stage"):
        details, _, path = row.partition("\t")
        mode, commit, _ = details.split()
        if mode == "160000":
            commits[path] = commit
    return commits


def declared(git: Git) -> dict[str, dict[str, str]]:
    """What `.gitmodules` says of each submodule, by its path. Its name is under `name`."""
    by_name: dict[str, dict[str, str]] = {}
    listing = git.maybe("config", "--file", FILE, "--no-includes", "--list", "-z") or ""
    for row in listing.split("\0")[:-1]:
        key, _, value = row.partition("\n")
        name, _, field = key.removeprefix("submodule.").rpartition(".")
        by_name.setdefault(name, {})[field] = value
    return {fields["path"]: fields | {"name": name} for name, fields in by_name.items() if "path" in fields}


def checked_out(repository: Repository, path: str) -> Repository | None:
    """The submodule at this path of the user's working tree, if it is initialised."""
    if repository.top and (repository.top / path / ".git").exists():
        with suppress(Refusal):
            return Repository(repository.top / path, from_environment=False)
    return None


def source(repository: Repository, path: str, name: str, commit: str, also: Iterable[Path]) -> Repository | None:
    """A clone of the submodule that has the commit, with the help of the object folders in `also`.

    git keeps one for each worktree that has initialised it, even after the submodule is removed.
    """
    env = borrowing(also)
    if (own := checked_out(repository, path)) and own.git.using(env).commit(commit):
        return own
    if PurePosixPath(name).is_absolute() or ".." in name.split("/"):  # a worker may have written it
        return None
    for gitdir in (repository.common, *sorted(repository.common.glob("worktrees/*"))):
        if (kept := _opened(gitdir / "modules" / name)) and kept.git.using(env).commit(commit):
            return kept
    return None


def borrowing(folders: Iterable[Path]) -> dict[str, str]:
    """The variable with which git also reads these object folders. They are quoted, since a colon parts them."""
    quoted = (json.dumps(str(folder), ensure_ascii=False) for folder in folders)
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(quoted)}


def _opened(gitdir: Path) -> Repository | None:
    """The repository in a submodule's git folder. The working tree that its settings name may be gone."""
    if (gitdir / "HEAD").is_file():
        located = dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE"), str(gitdir))
        with suppress(Refusal):
            return Repository(gitdir, from_environment=False, located=located)
    return None
