"""What a Python project asks for, from pyproject.toml, setup.cfg, setup.py and requirements files."""

import ast
import configparser
import posixpath
import re
import warnings
from collections.abc import Iterable
from typing import Literal, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from vibegit.toolchains.installers.manifests import UNREADABLE, Table, only, resolve, strings, table
from vibegit.toolchains.installers.tree import Tree

PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_INCLUDE = re.compile(r"(?:-r|-c|--requirement|--constraint)[ =]*(\S+)")
_UV_SETTINGS = ("sources", "index", "workspace", "constraint-dependencies", "override-dependencies", "default-groups")
_SETUP_KEYWORDS = ("install_requires", "extras_require", "setup_requires", "entry_points")

Kind = Literal["main", "extra", "group", "file"]


class Group(NamedTuple):
    """Requirements that are installed together. `folder` holds the project that lists them, or the file `name`."""

    folder: str
    kind: Kind
    name: str


class Package(NamedTuple):
    """One project. Only building it shows the effect of `build`; `sources` say where its requirements come from."""

    name: str
    groups: dict[Group, list[str]]
    build: list[Table]
    sources: list[Table]


def requirement(line: str) -> Requirement | None:
    """The requirement on a line, or None for an option, a path or nonsense."""
    try:
        return Requirement(line.partition(" --")[0])
    except InvalidRequirement:
        return None


def unconditional(lines: Iterable[str]) -> dict[str, Requirement]:
    """The requirements that hold on every machine, by their canonical names."""
    found = filter(None, map(requirement, lines))
    return {canonicalize_name(each.name): each for each in found if not each.marker}


def names(lines: Iterable[str]) -> set[str]:
    return {canonicalize_name(each.name) for each in map(requirement, lines) if each}


def read_requirements(project: Tree, path: str, seen: tuple[str, ...] = ()) -> list[str]:
    """The lines of a requirements file, with those of the files that it includes. A constraint is marked `-c`."""
    lines = _lines(project.text(path).replace("\\\n", " "))
    for line in lines.copy():
        found = _INCLUDE.fullmatch(line)
        if found and path not in seen:
            included = read_requirements(project, resolve(posixpath.dirname(path), found[1]), (*seen, path))
            mark = "-c " if line.startswith(("-c", "--c")) else ""
            lines += [mark + each for each in included]
    return sorted(lines)


def read_package(project: Tree, folder: str) -> Package:
    pyproject = project.load(resolve(folder, "pyproject.toml"))
    standard = table(pyproject, "project")
    poetry = table(pyproject, "tool", "poetry")
    uv = table(pyproject, "tool", "uv")
    setup = _setup_cfg(project.text(resolve(folder, "setup.cfg")))
    setup |= _setup_py(project.text(resolve(folder, "setup.py")))

    lists: list[tuple[Kind, str, object]] = [
        ("main", "", standard.get("dependencies")),
        ("main", "", setup.get("install_requires")),
        ("group", "dev", uv.get("dev-dependencies")),
        *_poetry_lists(poetry),
    ]
    for extras in (table(standard, "optional-dependencies"), table(setup, "extras_require")):
        lists += [("extra", name, lines) for name, lines in extras.items()]
    lists += [("group", name, lines) for name, lines in table(pyproject, "dependency-groups").items()]
    groups: dict[Group, list[str]] = {}
    for kind, name, listed in lists:
        lines = _lines(listed) if isinstance(listed, str) else strings(listed)
        if lines:
            group = Group(folder=folder, kind=kind, name=str(name))
            groups[group] = sorted(groups.get(group, []) + lines)

    return Package(
        name=canonicalize_name(str(standard.get("name") or poetry.get("name") or setup.get("name") or "")),
        groups=groups,
        build=[
            only(pyproject, ("build-system",)),
            only(standard, ("scripts", "entry-points")),
            only(poetry, ("scripts", "plugins", "dependencies")),
            only(setup, ("setup_requires", "entry_points")),
        ],
        sources=[
            only(standard, ("requires-python",)),
            only(uv, _UV_SETTINGS),
            only(poetry, ("dev-dependencies", "group", "source")),
        ],
    )


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in _COMMENT.sub("", text).splitlines() if line.strip()]


def _poetry_lists(poetry: Table) -> list[tuple[Kind, str, object]]:
    """Poetry's own tables, as names alone: its lock file has the versions."""
    lists: list[tuple[Kind, str, object]] = [
        ("main", "", _poetry_names(table(poetry, "dependencies"))),
        ("group", "dev", _poetry_names(table(poetry, "dev-dependencies"))),
    ]
    for name in table(poetry, "group"):
        lists.append(("group", name, _poetry_names(table(poetry, "group", name, "dependencies"))))
    return lists + [("extra", name, lines) for name, lines in table(poetry, "extras").items()]


def _poetry_names(dependencies: Table) -> list[str]:
    """The names, with a marker on those that Poetry does not install everywhere."""
    found = []
    for name, terms in dependencies.items():
        is_conditional = isinstance(terms, list) or only(table(terms), ("optional", "markers", "python", "platform"))
        if name != "python":
            found.append(f"{name}; extra == 'some'" if is_conditional else name)
    return found


def _setup_cfg(text: str) -> dict[str, object]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {UNREADABLE: text}
    sections = {name: dict(section) for name, section in parser.items()}
    found = only(table(sections, "metadata"), ("name",)) | only(table(sections, "options"), _SETUP_KEYWORDS)
    return found | {key: sections[f"options.{key}"] for key in _SETUP_KEYWORDS if f"options.{key}" in sections}


def _setup_py(text: str) -> dict[str, object]:
    """The arguments of `setup()` that concern an install. If one is computed, the whole script stands for it."""
    try:
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            module = ast.parse(text)
    except SyntaxError, ValueError, RecursionError:
        return {UNREADABLE: text}
    assignments = (node for node in module.body if isinstance(node, ast.Assign))
    constants = {ast.unparse(node.targets[0]): node.value for node in assignments}
    found: dict[str, object] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.keyword) and node.arg in ("name", *_SETUP_KEYWORDS):
            try:
                found.setdefault(node.arg, ast.literal_eval(constants.get(ast.unparse(node.value), node.value)))
            except ValueError, TypeError:
                if node.arg != "name":
                    found[UNREADABLE] = ast.dump(module)
    return found
