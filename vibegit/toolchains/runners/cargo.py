"""`cargo test`."""

import posixpath
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from vibegit.toolchains.mixed import KeyedToml, Mixed
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import nested
from vibegit.toolchains.runners.stand_ins import cargo_command
from vibegit.toolchains.runners.stand_ins.install import install

_TEST_KEYS = ("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test")


class Cargo:
    name = "cargo"
    test_files = ("tests/", "tests.rs", "*.snap")
    configuration = ("**/.cargo/config", "**/.cargo/config.toml", "nextest.toml")
    mixed_files: Mapping[str, Mixed] = {"Cargo.toml": KeyedToml(*_TEST_KEYS)}
    # Not all of `target/`: Maven has a folder of that name too, and does not keep it right.
    builds_to_list = True
    build_folders = (
        "**/target/debug/", "**/target/release/", "**/target/*/debug/", "**/target/*/release/",
        "**/target/.rustc_info.json", "**/target/CACHEDIR.TAG",
    )  # fmt: skip

    def is_started_by(self, words: list[str]) -> bool:
        if not words or posixpath.basename(words[0]) != "cargo":
            return False
        return "nextest" in words[1:3] or cargo_command.parse(words[1:]) is not None

    def collected(self, project: Project, command: str) -> Collected:
        """Rust's doctests are always part of a file's inline tests, so nothing depends on the settings."""
        return Collected()

    def detect(self, project: Project) -> list[Detected]:
        manifests = {folder: _manifest(project, folder) for folder in nested.folders_with(project, "Cargo.toml")}
        commands: dict[str, str] = {}
        covered: set[str] = set()
        for folder, manifest in manifests.items():
            if "workspace" in manifest:
                commands[folder] = "cargo test --no-fail-fast --workspace"
                covered |= _members(folder, manifests)
        for folder in manifests.keys() - covered - commands.keys():
            commands[folder] = "cargo test --no-fail-fast"
        return nested.gate(dict(sorted(commands.items())), manifest="Cargo.toml", program="cargo")

    def attach(self, env: dict[str, str], folder: Path) -> None:
        install(env, folder, "cargo", module="cargo", words="test|t")


def _manifest(project: Project, folder: str) -> dict[str, Any]:
    """Empty if it cannot be read. cargo will then say what is wrong with it."""
    try:
        return tomllib.loads((project.read(posixpath.join(folder, "Cargo.toml")) or b"").decode("utf-8-sig"))
    except ValueError:
        return {}


def _members(root: str, manifests: Mapping[str, dict[str, Any]]) -> set[str]:
    """The folders of a workspace's crates: those that it lists, and those under it that they depend on by path."""
    workspace = manifests[root]["workspace"]
    listed, excluded = (_paths(root, workspace, key) for key in ("members", "exclude"))
    waiting = [root, *(folder for folder in manifests if any(_matches(folder, pattern) for pattern in listed))]
    members = set()
    while waiting:
        folder = waiting.pop()
        is_excluded = folder not in listed and any(Path(folder).is_relative_to(path) for path in excluded)
        if folder in manifests and folder not in members and not is_excluded:
            members.add(folder)
            paths = (_joined(folder, path) for path in _dependency_paths(manifests[folder]))
            waiting += [path for path in paths if Path(path).is_relative_to(root)]
    return members


def _paths(root: str, table: object, key: str) -> list[str]:
    paths = table.get(key) if isinstance(table, dict) else None
    return [_joined(root, str(path)) for path in paths] if isinstance(paths, list) else []


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _matches(folder: str, pattern: str) -> bool:
    return fnmatchcase(folder, pattern) and ("**" in pattern or folder.count("/") == pattern.count("/"))


def _dependency_paths(table: dict[str, Any]) -> list[str]:
    paths = []
    for key, value in table.items():
        if isinstance(value, dict) and key.endswith("dependencies"):
            paths += [str(each["path"]) for each in value.values() if isinstance(each, dict) and "path" in each]
        elif isinstance(value, dict):
            paths += _dependency_paths(value)
    return paths


RUNNER = Cargo()
