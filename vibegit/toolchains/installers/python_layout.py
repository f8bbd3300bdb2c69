"""Which Python projects and requirements files share an environment."""

import posixpath
import re
import shutil
from collections.abc import Collection
from functools import cached_property, lru_cache

from vibegit.toolchains.installer import Situation
from vibegit.toolchains.installers.manifests import is_sample, nearest, resolve, table
from vibegit.toolchains.installers.python_declarations import (
    PROJECT_FILES,
    Group,
    Package,
    read_package,
    read_requirements,
)
from vibegit.toolchains.installers.python_environment import is_virtual
from vibegit.toolchains.installers.tree import Tree

_TOOLS = ("uv", "poetry")
VENV_NAMES = (".venv", "venv", "env")
_REQUIREMENTS = re.compile(r"(?:^|/)(?:(?:[^/]*[-_.])?requirements(?:[-_.][^/]*)?|requirements/[^/]+)\.txt$")
_RELATIVE_PATH = re.compile(r"(?:^|(?<=[ :=]))\.{1,2}(?:/[^\s\[;]*|(?=\[|$))")


@lru_cache(maxsize=1)
def python_roots(situation: Situation) -> dict[str, str]:
    """The folders that have an environment of their own, with the tool of each. pip stands in for a missing one."""
    project = situation.result
    roots = {"": "pip"}
    for folder in project.folders_with(*PROJECT_FILES, "requirements.txt"):
        tool = _tool(situation, folder)
        if tool and shutil.which(tool, path=situation.env.get("PATH")):
            roots[folder] = tool
        elif any(is_virtual(situation.user.checkout / folder / name) for name in VENV_NAMES):
            roots[folder] = "pip"
    return roots


def _tool(situation: Situation, folder: str) -> str | None:
    """uv or Poetry, if one manages the folder. Below the top, only a lock file says so."""
    project = situation.result
    pyproject = project.load(resolve(folder, "pyproject.toml"))
    if not pyproject:
        return None
    if locked := [tool for tool in _TOOLS if resolve(folder, f"{tool}.lock") in project.paths]:
        return _first_run(situation, locked) or locked[0]
    if folder:
        return None
    if table(pyproject, "tool", "poetry", "dependencies"):
        return "poetry"
    return _first_run(situation, _TOOLS) if table(pyproject, "project") else None


def _first_run(situation: Situation, tools: Collection[str]) -> str | None:
    return next((tool for tool in tools if situation.mentions.any_program([tool])), None)


class Layout:
    """The projects under `root`, in one tree, that belong to none of the other `roots`.

    `with_files` says that requirements files count too.
    """

    def __init__(self, project: Tree, root: str, roots: Collection[str], *, with_files: bool) -> None:
        self._project, self._root, self._roots, self._with_files = project, root, roots, with_files

    @cached_property
    def packages(self) -> dict[str, Package]:
        folders = filter(self._owns, self._project.folders_with(*PROJECT_FILES))
        return {folder: read_package(self._project, folder) for folder in folders}

    @cached_property
    def groups(self) -> dict[Group, list[str]]:
        groups = {group: lines for package in self.packages.values() for group, lines in package.groups.items()}
        if not self._with_files:
            return groups
        texts = (path for path in self._project.under(self._root) if path.endswith(".txt"))
        for path in filter(_REQUIREMENTS.search, texts):
            folder = posixpath.dirname(path).removesuffix("requirements").removesuffix("/")
            if self._owns(folder):
                groups[Group(folder=folder, kind="file", name=path)] = read_requirements(self._project, path)
        return groups

    @cached_property
    def own_names(self) -> set[str]:
        return {package.name for package in self.packages.values()}

    @property
    def has_manifests(self) -> bool:
        """Whether there is anything to install. A pyproject.toml may hold nothing but the settings of tools."""
        return bool(self.groups) or any(each.name or any(each.build) for each in self.packages.values())

    def declared(self) -> object:
        settings = {folder: [*each.build, *each.sources] for folder, each in self.packages.items()}
        return self.groups, {folder: values for folder, values in settings.items() if any(values)}, self.archives()

    def archives(self) -> dict[str, bytes | None]:
        """The content of each tracked wheel or source archive that a requirement names."""
        return {path: self._project.read(path) for path in self._local_paths() if path in self._project.paths}

    @cached_property
    def copied_folders(self) -> set[str]:
        """The projects that another one names by their path, other than for an editable install."""
        found = set(self._local_paths())
        for folder in self.packages:
            tools = table(self._project.load(resolve(folder, "pyproject.toml")), "tool")
            for source in (*table(tools, "uv", "sources").values(), *table(tools, "poetry", "dependencies").values()):
                terms = table(source)
                if "path" in terms and not terms.get("editable") and not terms.get("develop"):
                    found.add(resolve(folder, str(terms["path"])))
        return found

    def source_folder(self, folder: str, modules: list[str]) -> str:
        """Where a project keeps the modules that it installs. With none known, where most projects do."""
        sources = [path for path in self._project.under(folder) if path.endswith(".py")]
        for module in modules:
            if copies := [path for path in sources if f"/{path}".endswith(f"/{module}")]:
                outermost = min(copies, key=len)
                return outermost.removesuffix(module).removesuffix("/")
        src = resolve(folder, "src")
        return src if any(path.startswith(f"{src}/") for path in sources) else folder

    def _local_paths(self) -> list[str]:
        """The wheels and folders that requirements name by a relative path, other than for an editable install."""
        paths = []
        for group, lines in self.groups.items():
            copied = (line for line in lines if not line.startswith("-"))
            paths += [resolve(group.folder, path) for line in copied for path in _RELATIVE_PATH.findall(line)]
        return paths

    def _owns(self, folder: str) -> bool:
        return folder == self._root or (nearest(folder, self._roots) == self._root and not is_sample(folder))
