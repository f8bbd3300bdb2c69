"""Yarn, both version 1 and its successors, which are called Berry."""

import re
from pathlib import Path

from vibegit.toolchains.installers.manifests import parse, read_installed, table
from vibegit.toolchains.installers.node import NodeInstaller

_BERRY_PACKAGE = re.compile(r'(?m)^"([^"]+@npm:[^"]+)":$')
_BERRY_OUTPUT = (".pnp.cjs", ".pnp.loader.mjs", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz")


class Yarn(NodeInstaller):
    program = "yarn"
    install_commands = ("yarn install", "yarn")
    lock_files = ("yarn.lock",)
    settings = (".npmrc", ".yarnrc", ".yarnrc.yml")

    def matches_lock(self, installed: Path) -> bool:
        if self._is_berry():
            present = _BERRY_PACKAGE.findall(read_installed(installed / ".yarn-state.yml"))
        else:
            state = parse(read_installed(installed / ".yarn-integrity"), is_json=True)
            present = [str(address) for address in table(state, "lockfileEntries").values() if address]
        lock = self._lock()
        return all(package in lock for package in present)

    def install(self, changed: bool) -> list[str]:
        if self._is_berry():
            return ["yarn install --immutable" if self.has_lock() else "yarn install --no-immutable"]
        lock = "--frozen-lockfile" if self.has_lock() else "--no-lockfile"
        return [f"yarn install {lock} --production=false --prefer-offline --non-interactive"]

    def folders(self) -> list[str]:
        own = [self.path(name) for name in _BERRY_OUTPUT] if self._is_berry() else []
        return super().folders() + own

    def links(self) -> list[str]:
        """Leaves out Plug'n'Play's map. Its paths hold only where it was written, so each proof installs its own."""
        return [path for path in super().links() if not Path(path).name.startswith(".pnp.")]

    def _lock(self) -> str:
        return self.situation.result.text(self.path("yarn.lock"))

    def _is_berry(self) -> bool:
        named = str(self.situation.result.load(self.path("package.json")).get("packageManager", "yarn@1."))
        return "\n__metadata:" in self._lock() or not named.startswith("yarn@1.")


INSTALLER = Yarn
