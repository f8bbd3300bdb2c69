"""pnpm."""

import re
from pathlib import Path

from vibegit.jobs import sandbox
from vibegit.jobs.job import Role
from vibegit.jobs.links import VIEWS
from vibegit.toolchains.installers.manifests import read_installed
from vibegit.toolchains.installers.node import Local, NodeInstaller

_RESOLUTION = re.compile(r"(?m)^ +resolution: .*")
_INJECTED = re.compile(r"specifier: .?workspace:.*\n +version: .*file:")
_STORE = re.compile(r'(?m)^ *"?storeDir"?: "?(/.*)/v\d+"?,?$')


class Pnpm(NodeInstaller):
    program = "pnpm"
    install_commands = ("pnpm install", "pnpm i")
    manifests = ("package.json", "pnpm-workspace.yaml")
    lock_files = ("pnpm-lock.yaml",)
    pointers = (".bin/*", ".modules.yaml", ".pnpm-workspace-state*.json")
    settings = (".npmrc", "pnpm-workspace.yaml", ".pnpmfile.cjs")

    def matches_lock(self, installed: Path) -> bool:
        present = _RESOLUTION.findall(read_installed(installed / ".pnpm/lock.yaml"))
        wanted = _RESOLUTION.findall(self.situation.result.text(self.path("pnpm-lock.yaml")))
        return set(present) <= set(wanted)

    def install(self, changed: bool) -> list[str]:
        lock = "--frozen-lockfile" if self.has_lock() else "--no-lockfile"
        return [f"pnpm install {lock} --prefer-offline --config.confirmModulesPurge=false"]

    def copies(self) -> list[Local]:
        """Adds the workspace's packages if any is injected, which is pnpm's word for copied."""
        has_injected = _INJECTED.search(self.situation.result.text(self.path("pnpm-lock.yaml")))
        return super().copies() + (self.workspace_dependencies() if has_injected else [])

    def moved(self) -> dict[Path, Path]:
        """Gives jobs a store if the sandbox cannot lend them the user's, since pnpm insists on the recorded one."""
        workplace = self.situation.workplace
        state = read_installed(self.situation.user.checkout / self.path("node_modules/.modules.yaml"))
        store = _STORE.search(state)
        mechanism = sandbox.choose(workplace.repository).mechanism
        if not store or mechanism is None or mechanism.overlays:
            return {}
        return {Path(store[1]): workplace.checkout.parent / VIEWS / "pnpm-store"}

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        """Keeps pnpm from hard links, through which a job would write to the store and so to the user's files."""
        super().attach(env, role, installs)
        stores = self.moved().values()
        for prefix in ("npm_config", "pnpm_config"):  # before version 11, and since
            env[f"{prefix}_package_import_method"] = "clone-or-copy"
            for store in stores:
                env[f"{prefix}_store_dir"] = str(store)
            if role != "worker":
                env[f"{prefix}_verify_deps_before_run"] = "false"


INSTALLER = Pnpm
