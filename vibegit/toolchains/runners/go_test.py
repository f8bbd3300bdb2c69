"""`go test`."""

import posixpath
from collections.abc import Mapping
from pathlib import Path

from vibegit.toolchains.mixed import Mixed
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Collected, Detected
from vibegit.toolchains.runners import nested
from vibegit.toolchains.runners.stand_ins import go_command
from vibegit.toolchains.runners.stand_ins.install import install


class GoTest:
    name = "go_test"
    test_files = ("*_test.go", "testdata/")
    configuration = ("go.work",)
    mixed_files: Mapping[str, Mixed] = {}
    builds_to_list = False
    build_folders = ()  # go keeps its cache outside the checkout

    def is_started_by(self, words: list[str]) -> bool:
        program = posixpath.basename(words[0]) if words else ""
        return program == "gotestsum" or (program == "go" and go_command.parse(words[1:]) is not None)

    def collected(self, project: Project, command: str) -> Collected:
        return Collected()

    def detect(self, project: Project) -> list[Detected]:
        """Tests each module that has code, since `./...` stops at a nested one, even in a workspace."""
        modules = nested.folders_with(project, "go.mod")
        sources = [path for path in project.paths if path.endswith(".go")] if modules else []
        with_code = {_module_of(folder, modules) for folder in set(map(posixpath.dirname, sources))}
        commands = {folder: "go test ./..." for folder in modules if folder in with_code}  # others only pin tools
        return nested.gate(project, commands, manifest="go.mod", program="go")

    def attach(self, env: dict[str, str], folder: Path) -> None:
        install(env, folder, "go", module="go", words="test")


def _module_of(folder: str, modules: list[str]) -> str:
    while folder and folder not in modules:
        folder = posixpath.dirname(folder)
    return folder


RUNNER = GoTest()
