"""Makes a gate out of the modules, crates or poms of one stack, wherever they are in a project."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Mapping

from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected

_ASIDE = re.compile(
    r"_*(?:examples?|samples?|demos?|fixtures?|testdata|tests?|docs?|website|templates?|playgrounds?"
    r"|vendor|third_party|node_modules)_*"
    r"|(?:.*[-_])?(?:fuzz(?:ers?|ing)?|bench(?:es|marks?)?)(?:[-_].*)?"
)


def aside(folder: str) -> str | None:
    """The first name in a path that is that of examples, fuzzers or the like, whose packages are not the product."""
    return next((name for name in folder.split("/") if _ASIDE.fullmatch(name)), None)


def folders_with(project: Project, manifest: str) -> list[str]:
    """The folders that hold a file of this name, outer ones first. The top is empty."""
    folders = (posixpath.dirname(path) for path in project.paths if posixpath.basename(path) == manifest)
    return sorted(folders, key=lambda folder: folder.split("/"))


def gate(commands: Mapping[str, str], *, manifest: str, program: str) -> list[Detected]:
    """Takes the command for each folder. `program` must be installed for them to run."""
    parts = []
    for folder, command in commands.items():
        path = posixpath.join(folder, manifest)
        if name := aside(folder):
            parts.append(Detected(command=None, left_out=(f"{path}, which is under {name}/",)))
        elif not shutil.which(program):
            parts.append(Detected(command=None, left_out=(f"{path}, since {program} is not installed",)))
        elif folder:
            parts.append(Detected(command=f"(cd {quoted(folder)} && {command})"))
        else:
            parts.append(Detected(command=command))
    return parts


def quoted(folder: str) -> str:
    return shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
