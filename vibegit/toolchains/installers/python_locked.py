"""What uv and Poetry have in common: a lock file that lists each package with its version."""

from functools import cached_property

from packaging.utils import canonicalize_name, canonicalize_version

from vibegit.toolchains.installers.manifests import Table, only, table, tables, without
from vibegit.toolchains.installers.python import PythonInstaller
from vibegit.toolchains.installers.python_declarations import Kind
from vibegit.toolchains.installers.tree import Tree


class LockingInstaller(PythonInstaller):
    manifests = ("pyproject.toml",)

    def declared(self, project: Tree) -> object:
        lock = project.load(self.path(self.lock_files[0]))
        return super().declared(project), self._locked(project), without(lock, "package")

    def is_installed(self) -> bool:
        return not self._outdated() and super().is_installed()

    def tidy(self) -> list[str]:
        """Commands for what an install of the wanted groups leaves: packages that are dropped, or of another group."""
        pins = [f"{name}=={min(self._versions[name])}" for name in self._outdated() if len(self._versions[name]) == 1]
        updates = [self.pip("install", "--no-deps", *pins)] if pins else []
        return [*self.uninstall_dropped(), *updates]

    def required_names(self, project: Tree) -> set[str]:
        locked = {canonicalize_name(str(package.get("name"))) for package in self._locked(project)}
        return super().required_names(project) | locked

    def wanted_names(self, kind: Kind) -> list[str]:
        """The extras, or the groups, that the verifier needs of the project and of its workspace's members."""
        own = {str(package.get("name")) for package in self._locked(self.situation.result) if _is_own(package)}
        members = [folder for folder, package in self.result.packages.items() if package.name in own]
        folders = [self.root, *members] if self.is_workspace() else [self.root]
        return sorted({group.name for group in self.wanted_groups if group.kind == kind and group.folder in folders})

    def is_workspace(self) -> bool:
        return False

    def _outdated(self) -> list[str]:
        """The packages that the user has in another version than the lock file."""
        present = {name: canonicalize_version(each.version) for name, each in self.installed.items()}
        return [name for name, versions in self._versions.items() if name in present and present[name] not in versions]

    @cached_property
    def _versions(self) -> dict[str, set[str]]:
        """The versions that the result allows for each package. The Python on PATH is not held to them."""
        versions: dict[str, set[str]] = {}
        for package in self._locked(self.situation.result):
            if self.venv and "version" in package:
                name = canonicalize_name(str(package.get("name")))
                versions.setdefault(name, set()).add(canonicalize_version(str(package["version"])))
        return versions

    def _locked(self, project: Tree) -> list[Table]:
        """The lock file's packages. The project's own count without their version."""
        packages = tables(project.load(self.path(self.lock_files[0])).get("package"))
        return [without(each, "version") if _is_own(each) else each for each in packages]


def _is_own(package: Table) -> bool:
    return bool(only(table(package, "source"), ("editable", "virtual")))
