"""What the proof asks of a package manager."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import ClassVar

from vibegit.jobs.job import Role, Workplace
from vibegit.toolchains.installers.tree import Tree
lazy from vibegit.toolchains.mentions import Mentions


@dataclass(frozen=True, kw_only=True, eq=False)
class Situation:
    """What every installer of one checkout is told.

    `user` is the user's checkout as it stands on disk, and `env` what a job gets before installers have a say.
    """

    result: Tree
    base: Tree
    user: Tree
    workplace: Workplace
    env: Mapping[str, str]
    mentions: Mentions


class Installer:
    """One package manager, for the package or workspace in the folder `root`, which is "" at the top.

    Patterns read as in `.gitignore`. Paths start at the top of the checkout, and commands run in `root`.
    """

    program: ClassVar[str]
    users: ClassVar[tuple[str, ...]]  # programs that need what it installs
    install_commands: ClassVar[tuple[str, ...]]  # how commands that do nothing but install begin
    manifests: ClassVar[tuple[str, ...]]  # patterns
    lock_files: ClassVar[tuple[str, ...]] = ()  # names
    pointers: ClassVar[tuple[str, ...]] = ()  # patterns for installed text files that hold absolute paths

    def __init__(self, root: str, situation: Situation) -> None:
        self.root, self.situation = root, situation

    @classmethod
    def roots(cls, situation: Situation) -> list[str]:
        """The folders of the result in which it installs."""
        raise NotImplementedError

    def declared(self, project: Tree) -> object:
        """All that decides what gets installed, for comparing. Layout, scripts and the project's version do not."""
        raise NotImplementedError

    def is_installed(self) -> bool:
        """Whether what the user has installed is what the result asks for."""
        raise NotImplementedError

    def install(self, changed: bool) -> list[str]:
        """The commands of the locked install. `changed` says that the work has changed what is declared."""
        raise NotImplementedError

    def finish(self) -> list[str]:
        """Commands that make installed copies of the project's own packages follow their source."""
        return []

    def builds(self, words: list[str]) -> bool:
        """Whether this install command of the user's also builds or copies the project's source."""
        return False

    def folders(self) -> list[str]:
        """The paths that it installs into."""
        return []

    def links(self) -> list[str]:
        """What the user has installed, of which jobs need a view."""
        return [path for path in self.folders() if (self.situation.user.checkout / path).exists()]

    def moved(self) -> dict[Path, Path]:
        """Folders outside the checkout that installed files name, each with the one that jobs have instead."""
        return {}

    def prepare(self) -> None:
        """Makes whatever else jobs need, before the first one runs."""

    def attach(self, env: dict[str, str], role: Role, installs: bool) -> None:
        """Changes `env` so that a job finds what is installed. `installs` says that the install is run."""

    def is_used(self) -> bool:
        """Whether the verifier runs anything that needs it."""
        mentions = self.situation.mentions
        return mentions.any_program(self.users) and (not self.root or mentions.folder(self.root))

    def path(self, name: str) -> str:
        """The path, from the top of the checkout, of a file under `root`."""
        return str(PurePosixPath(self.root, name))

    def has_lock(self) -> bool:
        return any(self.path(name) in self.situation.result.paths for name in self.lock_files)

    def lacks_network(self, role: Role) -> bool:
        return role == "verifier" and not self.situation.workplace.permissions.network


def put_first(env: dict[str, str], variable: str, folder: Path) -> None:
    """Puts a folder at the start of a search path."""
    others = [entry for entry in env.get(variable, "").split(":") if entry not in ("", str(folder))]
    env[variable] = ":".join([str(folder), *others])
