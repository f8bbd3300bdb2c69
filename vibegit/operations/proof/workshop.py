"""A scratch repository for the trees that a proof makes up, so that none of them reaches the user's."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vibegit.git import checkout
from vibegit.git.objects import Objects
from vibegit.jobs.folders import scratch_place
from vibegit.locks import locked
from vibegit.operations.workspace import Workspace


class Workshop:
    def __init__(self, space: Workspace, folder: Path, logs: Path | None) -> None:
        self.space, self.folder, self.gitdir = space, folder, folder / "git"
        self.logs = logs or folder / "logs"
        space.checkouts.bare(self.gitdir)
        self.objects = Objects(self.gitdir)

    def tree(self, commit: str) -> str:
        self.space.checkouts.fetch_missing(commit)
        return self.objects.commit(commit).tree


@contextmanager
def workshop(space: Workspace, logs: Path | None = None) -> Iterator[Workshop]:
    """Its lock tells `gc` that it is in use."""
    parent, prefix = scratch_place(space.repository)
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        with locked(folder / "lock"):
            yield Workshop(space, folder, logs)
    finally:
        checkout.remove(folder)
