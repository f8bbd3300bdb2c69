"""Finds the packages of a monorepo by their manifests, and the names by which one refers to another."""

import posixpath
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from vibegit.toolchains.installers.manifests import parse, table
from vibegit.toolchains.project import Project
from vibegit.toolchains.runners import nested

_MANIFESTS = (
    "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "package.json", "go.mod", "Cargo.toml",
    "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json", "mix.exs",
)  # fmt: skip
# Each manifest, with the keys that lead to the table which has its package's name.
_NAMING_TABLES = (
    ("package.json", ()),
    ("composer.json", ()),
    ("pyproject.toml", ("project",)),
    ("pyproject.toml", ("tool", "poetry")),
    ("Cargo.toml", ("package",)),
)


def package_around(project: Project, folder: str, configured: Collection[str] = ()) -> str:
    """The nearest package that holds the folder. It is empty if that is the top, or only examples or the like."""
    for each in map(str, (PurePosixPath(folder), *PurePosixPath(folder).parents)):
        if each == ".":
            break
        has_manifest = any(f"{each}/{name}" in project.paths for name in _MANIFESTS)
        if each in configured or (has_manifest and not nested.aside(each)):
            return each
    return ""


def folders(project: Project) -> set[str]:
    """The folders of all the packages below the top."""
    found = {posixpath.dirname(path) for path in project.paths if posixpath.basename(path) in _MANIFESTS}
    return {folder for folder in found if folder and not nested.aside(folder)}


def references(project: Project, folder: str) -> set[str]:
    """The words by which another package can reach the one in this folder: its name, and the paths to it."""
    names = _declared_names(project, folder) or {posixpath.basename(folder)}
    spellings = {re.sub(r"[-_.]", mark, name) for name in names for mark in "-_."}  # all one to Python and cargo
    parts = folder.split("/")
    paths = {"../" + "/".join(parts[start:]) for start in range(len(parts))}
    if len(parts) > 1:
        paths |= {folder, ".".join(parts)}
    return names | spellings | paths


def _declared_names(project: Project, folder: str) -> set[str]:
    names = set(re.findall(r'(?m)^module\s+"?([^\s"]+)', project.text(f"{folder}/go.mod")))
    for manifest, keys in _NAMING_TABLES:
        document = parse(project.text(f"{folder}/{manifest}"), is_json=manifest.endswith(".json"))
        name = table(document, *keys).get("name")
        if isinstance(name, str):
            names.update(re.findall(r"[\w@./-]+", name))
    return names
