"""What npm, pnpm and yarn have in common: package.json, workspaces and node_modules."""

import shlex
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import ClassVar, NamedTuple

lazy import yaml

from vibegit.jobs.job import Role
from vibegit.model.patterns import Patterns
from vibegit.toolchains.installer import Installer, Situation, put_first
from vibegit.toolchains.installers import manifests
from vibegit.toolchains.installers.manifests import Table, resolve, strings, table
from vibegit.toolchains.installers.tree import Tree

_LINK_COPY = Path(__file__).parents[2] / "data/link-copy.sh"
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm", "npm-shrinkwrap.json": "npm"}
_REQUIRED = ("dependencies", "devDependencies")
_DECLARING = (
    *_REQUIRED,
    "optionalDependencies",
    "peerDependencies",
    "peerDependenciesMeta",
    "dependenciesMeta",
    "overrides",
    "resolutions",
    "workspaces",
    "pnpm",
    "packageManager",
)
_INSTALL_HOOKS = ("preinstall", "install", "postinstall", "prepublish", "prepare")
_NO_BUILD = ("husky", "lefthook", "simple-git-hooks", "patch-package", "npx only-allow")
_ARCHIVES = (".tgz", ".tar.gz", ".tar")


class Local(NamedTuple):
    """A dependency whose source is in the project. `folder` holds the package that asks for it."""

    folder: str
    name: str
    source: str


class _Requirement(NamedTuple):
    folder: str  # of the package that asks for it
    name: str
    version: str


class NodeInstaller(Installer):
    users = ("npm", "npx", "pnpm", "pnpx", "yarn", "node", "corepack", "jest", "vitest", "mocha", "tsc", "tsx")
    manifests: ClassVar[tuple[str, ...]] = ("package.json",)
    pointers: ClassVar[tuple[str, ...]] = (".bin/*",)
    settings: ClassVar[tuple[str, ...]] = (".npmrc",)  # files beside the lock file that have a say in the install

    @classmethod
    def roots(cls, situation: Situation) -> list[str]:
        project = situation.result
        roots: list[str] = []
        taken: set[str] = set()
        for folder in project.folders_with("package.json"):
            if folder not in taken:
                taken.update(_members(project, folder))
                roots.append(folder)
        return [root for root in roots if _manager(project, root) == cls.program]

    def locked(self, project: Tree) -> object:
        """The lock file, for comparing."""
        return [project.text(self.path(name)) for name in self.lock_files]

    def matches_lock(self, installed: Path) -> bool:
        """Whether every package in the user's node_modules is one that the result's lock file has."""
        raise NotImplementedError

    def declared(self, project: Tree) -> object:
        packages = {folder: manifests.only(_package(project, folder), _DECLARING) for folder in self._packages(project)}
        inputs = [self.path(name) for name in self.settings]
        inputs += project.under(self.path("patches"))
        sources = (local.source for local in self._local(project))
        archives = [path for path in sources if path.endswith(_ARCHIVES) and path in project.paths]
        return (
            {folder: declared for folder, declared in packages.items() if declared},
            {path: project.text(path) for path in inputs},
            {path: project.read(path) for path in archives},
            self.locked(project),
        )

    def is_installed(self) -> bool:
        result = self.situation.result
        required = list(_requirements(result, _members(result, self.root)))
        if not required:
            return True
        if not all(map(self._is_found, required)):
            return False
        return not self.has_lock() or self.matches_lock(self.situation.user.checkout / self.path("node_modules"))

    def is_used(self) -> bool:
        names = [each.name for each in _requirements(self.situation.result, [self.root])]
        mentions = self.situation.mentions
        runs_a_dependency = not self.root and (mentions.any_program(names) or mentions.folder("node_modules"))
        return runs_a_dependency or super().is_used()

    def folders(self) -> list[str]:
        return [resolve(folder, "node_modules") for folder in self._packages(self.situation.result)]

    def finish(self) -> list[str]:
        commands = []
        for folder, name, source in self.copies():
            paths = (manifests.relative(path, self.root) for path in (folder, source))
            commands.append(shlex.join(["sh", str(_LINK_COPY), name, *paths]))
        return commands

    def builds(self, words: list[str]) -> bool:
        result = self.situation.result
        scripts = [table(_package(result, folder), "scripts") for folder in _members(result, self.root)]
        hooks = [str(each[name]) for each in scripts for name in _INSTALL_HOOKS if name in each]
        runs_a_build = "--ignore-scripts" not in words and any(not hook.startswith(_NO_BUILD) for hook in hooks)
        return runs_a_build or bool(self.finish())

    def copies(self) -> list[Local]:
        """The local packages that may be installed as copies."""
        result = self.situation.result
        return [local for local in self._local(result) if _package(result, local.source)]

    def workspace_dependencies(self) -> list[Local]:
        """The packages of the workspace that another one needs."""
        result = self.situation.result
        members = _members(result, self.root)
        sources = {str(_package(result, folder).get("name")): folder for folder in members}
        return [
            Local(folder=folder, name=name, source=sources[name])
            for folder, name, version in _requirements(result, members)
            if name in sources and version.startswith("workspace:")
        ]

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        if not self.root or self.is_used():
            put_first(env, "PATH", self.situation.workplace.checkout / self.path("node_modules/.bin"))
        if self.lacks_network(role):
            env["npm_config_offline"] = "true"
            env["npm_config_update_notifier"] = "false"

    def _packages(self, project: Tree) -> list[str]:
        """The folders of the workspace's packages, and of the local packages that those name."""
        local = [each.source for each in self._local(project) if resolve(each.source, "package.json") in project.paths]
        return sorted({*_members(project, self.root), *local})

    def _local(self, project: Tree) -> Iterator[Local]:
        """The dependencies that are given by a path, at any depth."""
        folders = list(_members(project, self.root))
        for folder in folders:
            for _, name, version in _requirements(project, [folder]):
                if version.startswith(("file:", "./", "../")):
                    path = resolve(folder, version.removeprefix("file:"))
                    yield Local(folder=folder, name=name, source=path)
                    if path not in folders:
                        folders.append(path)

    def _is_found(self, requirement: _Requirement) -> bool:
        """Whether Node finds the package in the user's checkout, from the folder that asks for it."""
        checkout, start = self.situation.user.checkout, PurePosixPath(requirement.folder)
        return any((checkout / each / "node_modules" / requirement.name).exists() for each in (start, *start.parents))


def _requirements(project: Tree, folders: list[str]) -> Iterator[_Requirement]:
    """The dependencies of these packages that are not optional."""
    for folder in folders:
        for key in _REQUIRED:
            for name, version in table(_package(project, folder), key).items():
                yield _Requirement(folder=folder, name=name, version=str(version))


def _package(project: Tree, folder: str) -> Table:
    return project.load(resolve(folder, "package.json"))


def _manager(project: Tree, root: str) -> str:
    """The package manager that package.json names, else the one whose lock file is there."""
    named = str(_package(project, root).get("packageManager")).partition("@")[0]
    if named in _LOCKS.values():
        return named
    signs = _LOCKS | {"pnpm-workspace.yaml": "pnpm"}
    return next((manager for name, manager in signs.items() if resolve(root, name) in project.paths), "npm")


@lru_cache(maxsize=16)
def _members(project: Tree, root: str) -> list[str]:
    """The folder of a package, and those of its workspace's packages."""
    listed = _package(project, root).get("workspaces")
    globs = strings(listed) + strings(table(listed).get("packages")) + _pnpm_globs(project, root)
    if not globs:
        return [root]
    patterns = Patterns([_manifest_pattern(root, glob) for glob in globs])
    folders = project.folders_with("package.json")
    return [root, *(each for each in folders if each != root and patterns.matches(f"{each}/package.json"))]


def _manifest_pattern(root: str, glob: str) -> str:
    sign = "!" if glob.startswith("!") else ""
    return f"{sign}/{resolve(root, glob.removeprefix('!'))}/package.json"


def _pnpm_globs(project: Tree, root: str) -> list[str]:
    text = project.text(resolve(root, "pnpm-workspace.yaml"))
    if not text:
        return []
    try:
        return strings(table(yaml.load(text, yaml.BaseLoader)).get("packages"))
    except yaml.YAMLError:
        return []
