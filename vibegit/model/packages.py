"""The packages of a monorepo, each with a verifier that runs in its own folder."""

import shlex
from collections.abc import Iterable

from vibegit.model.record import Record


class Package(Record, frozen=True):
    """`uses` are patterns for what it depends on outside itself.

    `folder` is empty for the top of the repository, which alone may have a set-up and no verifier.
    """

    folder: str
    verify: str | None = None
    setup: str | None = None
    uses: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.folder or "."

    def holds(self, path: str) -> bool:
        return not self.folder or path == self.folder or path.startswith(f"{self.folder}/")


def whole_verifier(packages: Iterable[Package]) -> str | None:
    """One command, for the top of the repository, that passes if the verifier of each package does."""
    return " && ".join(in_folder(each.folder, each.verify) for each in packages if each.verify) or None


def whole_setup(packages: Iterable[Package]) -> str | None:
    """One command, for the top of the repository, that runs the set-up of each package."""
    return " && ".join(in_folder(each.folder, each.setup) for each in packages if each.setup) or None


def in_folder(folder: str, command: str) -> str:
    """The command in a shell of its own, which starts in the folder, or fails if that is missing."""
    if "#" in command or "\n" in command:  # a comment or a here-document would take in the bracket
        command += "\n"
    if not folder:
        return f"( {command} )"
    enter = "cd " + shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    if any(separator in command.replace("&&", "") for separator in ";&|\n"):
        return f"({enter} || exit; {command})"
    return f"({enter} && {command})"
