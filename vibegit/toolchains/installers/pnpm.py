"""pnpm."""

import re
from pathlib import Path

from vibegit.jobs.job import Role
from vibegit.toolchains.installers.manifests import read_installed
from vibegit.toolchains.installers.node import NodeInstaller

_RESOLUTION = re.compile(r"(?m)^ +resolution: .*")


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

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        """Keeps pnpm from hard links, through which a job would write to the store and so to the user's files."""
        super().attach(env, role, installs)
        for prefix in ("npm_config", "pnpm_config"):  # before version 11, and since
            env[f"{prefix}_package_import_method"] = "clone-or-copy"
            if role != "worker":
                env[f"{prefix}_verify_deps_before_run"] = "false"


INSTALLER = Pnpm
