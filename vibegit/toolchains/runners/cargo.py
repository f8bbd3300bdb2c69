"""`cargo test`."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from vibegit.toolchains import crates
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
    builds_to_list = True
    # Not all of `target/`: Maven has a folder of that name too, and does not keep it right.
    build_folders = (
        "**/target/debug/", "**/target/release/", "**/target/*/debug/", "**/target/*/release/",
        "**/target/.rustc_info.json", "**/target/CACHEDIR.TAG",
    )  # fmt: skip

    def is_started_by(self, words: list[str]) -> bool:
        if not words or posixpath.basename(words[0]) != "cargo":
            return False
        return "nextest" in words[1:3] or cargo_command.parse(words[1:]) is not None

    def collected(self, project: Project, command: str) -> Collected:
        """Adds nothing. Rust's doctests are always part of a file's inline tests."""
        return Collected()

    def detect(self, project: Project) -> list[Detected]:
        commands = {}
        for folder, is_workspace in crates.roots(nested.folders_with(project, "Cargo.toml"), project.read).items():
            commands[folder] = "cargo test --no-fail-fast"
            if is_workspace:
                commands[folder] += " --workspace"
        return nested.gate(project, commands, manifest="Cargo.toml", program="cargo")

    def attach(self, env: dict[str, str], folder: Path) -> None:
        install(env, folder, "cargo", module="cargo", words="test|t")


RUNNER = Cargo()
