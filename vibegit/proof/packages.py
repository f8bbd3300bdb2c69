"""Chooses the packages of a monorepo whose verifiers a change needs, and finds what none of them covers."""

import posixpath
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from vibegit.model.packages import Package, in_folder, whole_setup, whole_verifier
from vibegit.model.patterns import Patterns
from vibegit.model.proof import Finding, Terms
from vibegit.model.text import abbreviate
from vibegit.proof.change import Change
from vibegit.proof.logic import Logic
from vibegit.proof.scratch import ScratchRepository
from vibegit.toolchains import dependencies, monorepo, paths
from vibegit.toolchains.scripts import Scripts


def in_force(terms: Terms) -> list[Package]:
    """The packages that make up the verifier. There are none once another command has replaced it."""
    if terms.verify != whole_verifier(terms.packages):
        return []
    return [package for package in terms.packages if package.verify]


def only(terms: Terms, packages: Sequence[Package]) -> Terms:
    """The terms, with these packages in place of their own. A set-up that has replaced the packages' stays."""
    setup = whole_setup(packages) if terms.setup == whole_setup(terms.packages) else terms.setup
    return replace(terms, packages=tuple(packages), verify=whole_verifier(packages), setup=setup)


def narrowed(change: Change, scratch: ScratchRepository) -> Terms:
    """The change's terms, with only the packages that it touches, those that depend on them, and the top.

    Held-out tests and controls may be about any package, and so may a file that lies in none.
    """
    terms = change.terms
    nested = [package for package in in_force(terms) if package.folder]
    if not nested or terms.holdout or terms.controls:
        return terms
    changed = change.paths
    outside = (path for path in changed if not any(package.holds(path) for package in nested))
    if not all(map(paths.is_prose, outside)):
        return terms
    reached = newest = {package for package in nested if _is_touched(package, change, changed, scratch)}
    while newest and (others := set(nested) - reached):
        newest = _dependents(others, newest, change, scratch)
        reached = reached | newest
    if not reached:
        return terms
    return only(terms, [package for package in terms.packages if package in reached or not package.folder])


def uncovered(change: Change) -> Finding | None:
    """Names the changed logic, tests and dependencies that no package holds or uses, if there are any."""
    packages, sides = in_force(change.terms), change.sides
    if not packages:
        return None
    tests = (file.path for file in change.verifier if sides.is_test(file.path) and not sides.is_script(file.path))
    manifests = (path for path in change.paths if dependencies.is_dependency_file(path))
    found = {*Logic(change).paths, *tests, *(path for path in manifests if not _is_above(path, packages))}
    used = [Patterns(package.uses) for package in packages] + [Patterns(change.terms.untested)]
    outside = (path for path in found if not any(package.holds(path) for package in packages))
    bare = sorted(path for path in outside if not any(patterns.matches(path) for patterns in used))
    if not bare:
        return None
    advice = (
        "run `git vibe init` in its package's folder, list it under the `uses` of a package that tests it, "
        "or give --verify at the top of the repository"
    )
    return Finding("uncovered_change", f"no package's verifier covers {abbreviate(bare)}\n{advice}")


def remarks(change: Change, scratch: ScratchRepository) -> list[Finding]:
    """Names the packages that depend on a changed one, and that have no verifier."""
    listed = in_force(change.terms)
    changed = [package for package in listed if any(map(package.holds, change.paths))]
    if not changed:
        return []
    folders = monorepo.folders(scratch.project(change.given))
    others = [Package(folder) for folder in folders if not any(package.holds(folder) for package in listed)]
    others = [other for other in others if not any(other.holds(package.folder) for package in listed)]
    if not others or not (dependents := _dependents(others, changed, change, scratch)):
        return []
    names = abbreviate(package.name for package in dependents)
    return [Finding("not_run", f"these packages refer to one that changed, and their tests were not run: {names}")]


def _is_touched(package: Package, change: Change, changed: Iterable[str], scratch: ScratchRepository) -> bool:
    """Whether the package holds, uses or runs a changed file."""
    project, uses = scratch.project(change.given), Patterns(package.uses)
    scripts = Scripts(in_folder(package.folder, package.verify or ""), project.read, project.paths)
    return any(package.holds(path) or uses.matches(path) or scripts.runs(path) for path in changed)


def _dependents(
    candidates: Collection[Package], needed: Collection[Package], change: Change, scratch: ScratchRepository
) -> set[Package]:
    """The candidates that use one of the needed packages, or refer to it in a command, a link or a file."""
    projects = scratch.project(change.base), scratch.project(change.given)
    words = {word for package in needed for each in projects for word in monorepo.references(each, package.folder)}
    files = scratch.mentioning(change.given, words, [package.folder for package in candidates])
    referring = [path for path in files if not paths.is_prose(path)]
    return {
        package
        for package in candidates
        if any(map(package.holds, referring))
        or any(word in command for command in (package.setup, package.verify) if command for word in words)
        or any(_uses(package, other.folder) for other in needed)
    }


def _uses(package: Package, folder: str) -> bool:
    """Whether the package's `uses` take in the folder, or something in it."""
    inside = (pattern.removeprefix("./").lstrip("/").startswith(f"{folder}/") for pattern in package.uses)
    return any(inside) or Patterns(package.uses).matches(f"{folder}/")


def _is_above(path: str, packages: Iterable[Package]) -> bool:
    """Whether the file is in a folder that holds a package, as a workspace's manifest and lock file are."""
    folder = posixpath.join(posixpath.dirname(path), "")
    return any(package.folder.startswith(folder) for package in packages)
