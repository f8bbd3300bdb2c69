"""uv."""

import shlex

from vibegit.jobs.job import Role
from vibegit.toolchains.installers.manifests import Table, resolve, table, tables
from vibegit.toolchains.installers.python_declarations import Group
from vibegit.toolchains.installers.python_locked import LockingInstaller


class Uv(LockingInstaller):
    program = "uv"
    install_commands = ("uv sync",)
    lock_files = ("uv.lock",)

    def own_environments(self) -> list[str]:
        return [resolve(self.root, self.situation.env.get("UV_PROJECT_ENVIRONMENT") or ".venv")]

    def is_wanted(self, group: Group) -> bool:
        """Adds what `uv run` would install for itself, since it may not once the proof has begun."""
        mentions = self.situation.mentions
        if group.folder == self.root and mentions.any_program(["uv"]):
            asked_for = mentions.values(f"--{group.kind}")
            if group.name in asked_for or f"--all-{group.kind}s" in mentions.words:
                return True
            if (group.kind, group.name) == ("group", "dev"):
                return True
        return super().is_wanted(group) and not self._has_rival(group)

    def is_workspace(self) -> bool:
        return "workspace" in self._settings()

    def install(self, changed: bool) -> list[str]:
        """Keeps what the user has installed by hand, such as a test runner."""
        words = ["uv", "sync", "--inexact"]
        if self.has_lock():
            words.append("--locked")
        if self.is_workspace():
            words.append("--all-packages")
        words += [f"--extra={name}" for name in self.wanted_names("extra")]
        words += [f"--group={name}" for name in self.wanted_names("group")]
        target = f"UV_PROJECT_ENVIRONMENT={shlex.quote(self.relative_prefix())}"
        return [f"{target} {shlex.join(words)}", *self.tidy()]

    def finish(self) -> list[str]:
        """Fetches what `uv run --with` will need."""
        options = [f"--with={name}" for name in self.situation.mentions.values("--with")]
        return [shlex.join(["uv", "run", "--no-sync", *options, "true"])] if options else []

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        super().attach(env, role, installs)
        if self.links() and (not self.root or self.is_used()):
            is_usual = self.venv == self.path(".venv")
            env["UV_PROJECT_ENVIRONMENT"] = ".venv" if is_usual else str(self.prefix)
        if role != "worker":
            env["UV_NO_SYNC"] = "1"  # or `uv run` would build the project again, for which it needs the network
        if self.lacks_network(role):
            env["UV_OFFLINE"] = "1"

    def _settings(self) -> Table:
        return table(self.situation.result.load(self.path("pyproject.toml")), "tool", "uv")

    def _has_rival(self, group: Group) -> bool:
        """Whether the project says that the group cannot be installed together with some other."""
        conflicts = self._settings().get("conflicts")
        rivals = [each for conflict in conflicts for each in tables(conflict)] if isinstance(conflicts, list) else []
        return any(each.get(group.kind) == group.name for each in rivals)


INSTALLER = Uv
