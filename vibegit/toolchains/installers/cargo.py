"""Cargo. Crates are kept in its own home, so an install only fetches them for a verifier that has no network."""

from vibegit.jobs.job import Role
from vibegit.toolchains import crates
from vibegit.toolchains.installer import Installer, Situation
from vibegit.toolchains.installers.manifests import is_inside, only, resolve, table, tables, without
from vibegit.toolchains.installers.tree import Tree

_LISTS = ("dependencies", "dev-dependencies", "build-dependencies")
_FOR_THIS_MACHINE = """--offline --target "$(rustc -vV | sed -n 's/^host: //p')" 2>/dev/null"""


class Cargo(Installer):
    program = "cargo"
    users = ("cargo", "cargo-nextest", "maturin")
    install_commands = ("cargo fetch",)
    manifests = ("Cargo.toml",)
    lock_files = ("Cargo.lock",)

    @classmethod
    def roots(cls, situation: Situation) -> list[str]:
        return list(crates.roots(situation.result.folders_with("Cargo.toml"), situation.result.read))

    def declared(self, project: Tree) -> object:
        """The manifests and the lock file, in which the project's own crates count without their version."""
        lock = project.load(self.path("Cargo.lock"))
        locked = [each if "source" in each else without(each, "version") for each in tables(lock.get("package"))]
        return self._manifests(project), locked, without(lock, "package")

    def is_installed(self) -> bool:
        """True only if no crate is needed. Otherwise the install runs, since only cargo can tell which it has."""
        return not self._manifests(self.situation.result)

    def install(self, changed: bool) -> list[str]:
        """Fetches the crates, unless those that this machine needs are there already."""
        fetch = "cargo fetch --locked" if changed and self.has_lock() else "cargo fetch"
        return [f"{fetch} {_FOR_THIS_MACHINE} || {fetch}"]

    def folders(self) -> list[str]:
        """The lock file, if the user has one and git does not. It is then a record of their install."""
        lock = self.path("Cargo.lock")
        is_untracked = lock not in self.situation.base.paths and (self.situation.user.checkout / lock).exists()
        return [lock] if is_untracked else []

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        if self.lacks_network(role):
            env["CARGO_NET_OFFLINE"] = "true"

    def _manifests(self, project: Tree) -> dict[str, object]:
        """What each crate that has dependencies declares."""
        found: dict[str, object] = {}
        for folder in project.folders_with("Cargo.toml"):
            if not is_inside(folder, self.root):
                continue
            manifest = project.load(resolve(folder, "Cargo.toml"))
            declared = only(manifest, (*_LISTS, "target", "patch", "replace"))
            if shared := only(table(manifest, "workspace"), ("members", "dependencies")):
                declared["workspace"] = shared
            if declared:
                found[folder] = declared | only(manifest, ("features",))
        return found


INSTALLER = Cargo
