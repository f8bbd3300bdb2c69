"""The package of a monorepo that a command was started in, and its tests."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from vibegit.model.packages import Package
from vibegit.model.proof import Terms
from vibegit.proof import packages
from vibegit.toolchains import monorepo
from vibegit.toolchains.detection import detect
from vibegit.toolchains.project import Project
from vibegit.toolchains.runner import Detected
from vibegit.toolchains.scripts import shell


def package(project: Project, terms: Terms, command: str | None = None) -> str:
    """The package's folder. It is empty outside any package, and for a command that is written for the top."""
    here = Path.cwd()
    if not here.is_relative_to(project.checkout):
        return ""
    inside = here.relative_to(project.checkout).as_posix()
    folder = monorepo.package_around(project, inside, configured=[each.folder for each in terms.packages])
    return "" if command and _names_from_the_top(command, folder, project.checkout) else folder


def verifying(terms: Terms, folder: str, verify: str, setup: str | None) -> Terms:
    """The terms, with this package as the only one that is verified. A `setup` replaces the contract's."""
    if setup is not None:
        own = Package(folder=folder, verify=verify, setup=setup.strip() or None, uses=_configured(terms, folder).uses)
        return packages.only(replace(terms, setup=None, packages=()), [own])
    top = [replace(each, verify=None) for each in terms.packages if not each.folder]
    return packages.only(terms, [*top, replace(_configured(terms, folder), verify=verify)])


def detect_near(folder: str, changed: Iterable[str], base: Project, result: Project) -> dict[str, Detected]:
    """The tests of this package, and of each other that has a changed file. The base's come before the work's."""
    others = {monorepo.package_around(result, each) for each in set(map(posixpath.dirname, changed))}
    found = {}
    for each in sorted({folder, *others} - {""}):
        for project in (base, result):
            detected = detect(project._replace(package=each))
            if detected and detected.command:
                found[each] = detected
                break
    return found


def _configured(terms: Terms, folder: str) -> Package:
    return next((each for each in terms.packages if each.folder == folder), Package(folder))


def _names_from_the_top(command: str, folder: str, top: Path) -> bool:
    """Whether the command names the folder, or a path in it, in a way that only works from the top."""
    steps = shell.commands(command)
    named = {posixpath.normpath(word) for step in steps for word in (step.folder, *step.words)}
    return any(map(Package(folder).holds, named)) and not (top / folder / folder).exists()
