"""npm."""

from pathlib import Path

from vibegit.toolchains.installers.manifests import Table, parse, read_installed, table, without
from vibegit.toolchains.installers.node import Local, NodeInstaller
from vibegit.toolchains.installers.tree import Tree


class Npm(NodeInstaller):
    program = "npm"
    install_commands = ("npm ci", "npm clean-install", "npm install", "npm i")
    lock_files = ("npm-shrinkwrap.json", "package-lock.json")

    def locked(self, project: Tree) -> object:
        """The lock file, without the names and versions of the project's own packages."""
        lock = self._lock(project)
        packages = {
            path: entry if "node_modules/" in path else without(table(entry), "version", "name", "license")
            for path, entry in table(lock, "packages").items()
        }
        return packages, without(lock, "packages", "version", "name")

    def matches_lock(self, installed: Path) -> bool:
        wanted = table(self._lock(self.situation.result), "packages")
        present = table(parse(read_installed(installed / ".package-lock.json"), is_json=True), "packages")
        if not wanted:  # the oldest format has no such table
            return True
        fetched = (path for path in present if "node_modules/" in path)
        return all(table(present, path).get("version") == table(wanted, path).get("version") for path in fetched)

    def install(self, changed: bool) -> list[str]:
        verb = "ci" if self.has_lock() else "install --no-package-lock"
        return [f"npm {verb} --include=dev --prefer-offline --no-audit --no-fund"]

    def copies(self) -> list[Local]:
        """None, unless `.npmrc` tells npm to copy local packages where it would link them."""
        return super().copies() if "install-links" in self.situation.result.text(self.path(".npmrc")) else []

    def _lock(self, project: Tree) -> Table:
        locks = (project.load(self.path(name)) for name in self.lock_files)
        return next(filter(None, locks), {})


INSTALLER = Npm
