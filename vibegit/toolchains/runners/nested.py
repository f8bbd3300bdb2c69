"""Makes a gate out of the modules, crates or poms of one stack, wherever they are in a project."""

import posixpath
import re
import shutil
from collections.abc import Mapping

from vibegit.model.packages import in_folder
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
    """The folders that hold a file of this name, outer ones first, within the package sought. The top is empty."""
    folders = (posixpath.dirname(path) for path in project.paths if posixpath.basename(path) == manifest)
    inside = (folder for folder in folders if project.from_package(folder) is not None)
    return sorted(inside, key=lambda folder: folder.split("/"))


def gate(project: Project, commands: Mapping[str, str], *, manifest: str, program: str) -> list[Detected]:
    """Takes the command for each folder. `program` must be installed for them to run."""
    parts = []
    for folder, command in commands.items():
        path = posixpath.join(folder, manifest)
        if name := aside(folder):
            parts.append(Detected(command=None, left_out=(f"{path}, which is under {name}/",)))
        elif not shutil.which(program):
            parts.append(Detected(command=None, left_out=(f"{path}, since {program} is not installed",)))
        else:
            parts.append(Detected(command=placed(project, folder, command)))
    return parts


def placed(project: Project, folder: str, command: str) -> str:
    """The command that runs this one in the folder."""
    inner = project.from_package(folder)
    return in_folder(inner, command) if inner else command
