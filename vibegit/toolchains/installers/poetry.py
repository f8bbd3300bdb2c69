"""Poetry."""

import base64
import hashlib
import os
import shlex
import sys
from pathlib import Path

from vibegit.jobs.job import Role
from vibegit.toolchains.installers.manifests import parse, read_installed, table
from vibegit.toolchains.installers.python_locked import LockingInstaller


class Poetry(LockingInstaller):
    program = "poetry"
    install_commands = ("poetry install", "poetry sync")
    lock_files = ("poetry.lock",)

    def own_environments(self) -> list[str]:
        """`.venv`, then those in Poetry's own folder, which are named after a hash of the project's path."""
        project = (self.situation.user.checkout / self.root).resolve()
        tag = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project)).digest()).decode()[:8]
        kept = sorted(self._environments_folder(project).glob(f"*-{tag}-py*"), key=os.path.getmtime, reverse=True)
        return [self.path(".venv"), *map(str, kept), *self.activated()]

    def install(self, changed: bool) -> list[str]:
        """`poetry install` refuses a stale lock file, and keeps what the user has installed by hand."""
        words = ["poetry", "install", "--no-interaction"]
        words += [f"--extras={name}" for name in self.wanted_names("extra")]
        groups = self.wanted_names("group")
        if self.is_fresh:
            words += [f"--with={name}" for name in groups]
        else:
            words += [f"--only={name}" for name in ("main", *groups)]
            if self.result.packages[self.root].name not in self.installed:
                words.append("--no-root")
        target = "" if self.is_fresh else f'"$PWD"/{shlex.quote(self.relative_prefix())}'
        return [f"VIRTUAL_ENV={target} {shlex.join(words)}", *self.tidy()]

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        super().attach(env, role, installs)
        env["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
        env["POETRY_VIRTUALENVS_CREATE"] = "true"
        if "CONDA_DEFAULT_ENV" in env:
            env["CONDA_DEFAULT_ENV"] = ""  # in conda's base environment, Poetry would ignore VIRTUAL_ENV

    def _environments_folder(self, project: Path) -> Path:
        """Where Poetry keeps environments, by its settings: the variables, then the project's file, then the user's."""
        env = self.situation.env
        config = Path(env.get("POETRY_CONFIG_DIR") or self._user_folder("CONFIG", "Application Support"))
        files = (project / "poetry.toml", config / "config.toml")
        settings = [parse(read_installed(file), is_json=False) for file in files]
        caches = [env.get("POETRY_CACHE_DIR"), *(each.get("cache-dir") for each in settings)]
        paths = [env.get("POETRY_VIRTUALENVS_PATH"), *(table(each, "virtualenvs").get("path") for each in settings)]
        cache = next(filter(None, caches), self._user_folder("CACHE", "Caches"))
        path = next(filter(None, paths), "{cache-dir}/virtualenvs")
        return project / Path(str(path).replace("{cache-dir}", str(cache))).expanduser()

    def _user_folder(self, kind: str, on_macos: str) -> Path:
        if folder := self.situation.env.get(f"XDG_{kind}_HOME"):
            return Path(folder, "pypoetry")
        if sys.platform == "darwin":
            return Path.home() / "Library" / on_macos / "pypoetry"
        return Path.home() / f".{kind.lower()}" / "pypoetry"


INSTALLER = Poetry
