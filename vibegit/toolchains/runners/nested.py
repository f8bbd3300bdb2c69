"""Makes a gate out of the modules, crates or poms of one stack, wherever they are in a project."""

import posixpath
import shlex
import shutil
from collections.abc import Mapping

from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected

_NOT_PRODUCT = frozenset({
    "testdata", "fixtures", "test", "tests", "example", "examples", "_examples", "fuzz", "vendor", "third_party",
    "node_modules",
})  # fmt: skip


def folders_with(project: Project, manifest: str) -> list[str]:
    """The folders that hold a file of this name, outer ones first. The top is empty."""
    folders = (posixpath.dirname(path) for path in project.paths if posixpath.basename(path) == manifest)
    return sorted(folders, key=lambda folder: folder.split("/"))


def gate(commands: Mapping[str, str], *, manifest: str, program: str) -> list[Detected]:
    """Takes the command for each folder. `program` must be installed for them to run."""
    parts = []
    for folder, command in commands.items():
        path = posixpath.join(folder, manifest)
        if aside := next((name for name in folder.split("/") if name in _NOT_PRODUCT), None):
            parts.append(Detected(command=None, left_out=(f"{path}, which is under {aside}/",)))
        elif not shutil.which(program):
            parts.append(Detected(command=None, left_out=(f"{path}, since {program} is not installed",)))
        elif folder:
            parts.append(Detected(command=f"(cd {quoted(folder)} && {command})"))
        else:
            parts.append(Detected(command=command))
    return parts


def quoted(folder: str) -> str:
    return shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
