"""Finds the folders in which cargo must be run to reach every crate of a project."""

import posixpath
import tomllib
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

_Manifest = dict[str, Any]
_Read = Callable[[str], bytes | None]


def roots(folders: Iterable[str], read: _Read) -> dict[str, bool]:
    """Each workspace, and each crate that is in none, with whether it is a workspace. `folders` have a manifest."""
    manifests = {folder: _manifest(read, folder) for folder in sorted(folders)}
    workspaces = [folder for folder, manifest in manifests.items() if "workspace" in manifest]
    members = {member for workspace in workspaces for member in _members(workspace, manifests)}
    return {folder: folder in workspaces for folder in manifests if folder in workspaces or folder not in members}


def _manifest(read: _Read, folder: str) -> _Manifest:
    """Empty if it cannot be read. cargo will then say what is wrong with it."""
    try:
        return tomllib.loads((read(posixpath.join(folder, "Cargo.toml")) or b"").decode("utf-8-sig"))
    except ValueError:
        return {}


def _members(root: str, manifests: Mapping[str, _Manifest]) -> set[str]:
    """The folders of a workspace's crates: those that it lists, and those under it that they depend on by path."""
    listed = _paths(root, manifests[root]["workspace"], "members")
    excluded = _paths(root, manifests[root]["workspace"], "exclude")
    eligible = {folder for folder in manifests if folder in listed or not _is_under(folder, excluded)}
    waiting = [root, *(folder for folder in manifests if _matches(folder, listed))]
    members: set[str] = set()
    while waiting:
        folder = waiting.pop()
        if folder in eligible - members:
            members.add(folder)
            waiting += _dependencies_under(root, folder, manifests[folder])
    return members


def _paths(root: str, table: object, key: str) -> list[str]:
    paths = table.get(key) if isinstance(table, dict) else None
    return [_joined(root, str(path)) for path in paths] if isinstance(paths, list) else []


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _is_under(folder: str, others: list[str]) -> bool:
    return any(Path(folder).is_relative_to(other) for other in others)


def _matches(folder: str, patterns: list[str]) -> bool:
    as_deep = (pattern for pattern in patterns if "**" in pattern or folder.count("/") == pattern.count("/"))
    return any(fnmatchcase(folder, pattern) for pattern in as_deep)


def _dependencies_under(root: str, folder: str, manifest: _Manifest) -> list[str]:
    paths = (_joined(folder, path) for path in _dependency_paths(manifest))
    return [path for path in paths if _is_under(path, [root])]


def _dependency_paths(table: _Manifest) -> list[str]:
    paths = []
    for key, value in table.items():
        if isinstance(value, dict) and key.endswith("dependencies"):
            paths += [str(each["path"]) for each in value.values() if isinstance(each, dict) and "path" in each]
        elif isinstance(value, dict):
            paths += _dependency_paths(value)
    return paths
