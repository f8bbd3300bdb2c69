"""Finds the folders in which cargo must be run to reach every crate of a project."""

from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase

from vibegit.toolchains.installers.manifests import Table, is_inside, parse, resolve, strings, table
from vibegit.toolchains.project import as_text


def roots(folders: Iterable[str], read: Callable[[str], bytes | None]) -> dict[str, bool]:
    """Each workspace, and each crate that is in none, with whether it is a workspace. `folders` have a manifest.

    A manifest that cannot be read counts as a lone crate's, and cargo will say what is wrong with it.
    """
    manifests = {each: parse(as_text(read(resolve(each, "Cargo.toml"))), is_json=False) for each in sorted(folders)}
    workspaces = [folder for folder, manifest in manifests.items() if "workspace" in manifest]
    members = {member for workspace in workspaces for member in _members(workspace, manifests)}
    return {folder: folder in workspaces for folder in manifests if folder in workspaces or folder not in members}


def _members(root: str, manifests: Mapping[str, Table]) -> set[str]:
    """The folders of a workspace's crates: those that it lists, and those under it that they depend on by path."""
    workspace = table(manifests[root], "workspace")
    listed = [resolve(root, path) for path in strings(workspace.get("members"))]
    excluded = [resolve(root, path) for path in strings(workspace.get("exclude"))]
    eligible = {folder for folder in manifests if folder in listed or not _is_in_any(folder, excluded)}
    waiting = [root, *(folder for folder in manifests if _matches(folder, listed))]
    members: set[str] = set()
    while waiting:
        folder = waiting.pop()
        if folder in eligible and folder not in members:
            members.add(folder)
            needed = (resolve(folder, path) for path in _dependency_paths(manifests[folder]))
            waiting += [path for path in needed if is_inside(path, root)]
    return members


def _is_in_any(folder: str, others: list[str]) -> bool:
    return any(is_inside(folder, other) for other in others)


def _matches(folder: str, patterns: list[str]) -> bool:
    as_deep = (pattern for pattern in patterns if "**" in pattern or folder.count("/") == pattern.count("/"))
    return any(fnmatchcase(folder, pattern) for pattern in as_deep)


def _dependency_paths(manifest: Table) -> list[str]:
    """The `path` of each dependency, in lists at any depth, such as those for one target."""
    paths = []
    for key, value in manifest.items():
        if isinstance(value, dict) and key.endswith("dependencies"):
            paths += [str(each["path"]) for each in value.values() if "path" in table(each)]
        elif isinstance(value, dict):
            paths += _dependency_paths(value)
    return paths
