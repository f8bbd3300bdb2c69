"""One tree of a project, as toolchains see it."""

from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple


class Project(NamedTuple):
    """The tracked files of one tree.

    `read` gives a tracked file, or None. `checkout` is the user's, which has what git does not track.
    `package` is the folder whose tests are sought, and in which their command will start. It is empty for the top.
    """

    paths: Collection[str]
    read: Callable[[str], bytes | None]
    checkout: Path
    package: str = ""

    def text(self, path: str) -> str:
        """A tracked file's text, with plain line ends. It is empty if there is no such file."""
        return as_text(self.read(path))

    def from_package(self, folder: str) -> str | None:
        """The folder as the package's command names it: empty for its own, and None for one outside it."""
        path = PurePosixPath(folder)
        if not path.is_relative_to(self.package):
            return None
        return "/".join(path.relative_to(self.package).parts)


def as_text(data: bytes | None) -> str:
    """Decodes a project's file, whatever it holds, and drops its byte-order mark and carriage returns."""
    return (data or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
