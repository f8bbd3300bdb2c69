"""The contract of a run, kept in its worker's git folder, so that the worker's own `check` gives the same verdict."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from vibegit.model.config import Permissions
from vibegit.model.plans import Target
from vibegit.model.proof import Terms
from vibegit.model.record import Record

_FILE = "vibe-contract.json"


class Pinned(Record, frozen=True, kw_only=True):
    base: str
    terms: Terms
    permissions: Permissions
    target: Target | None = None

    def write(self, gitdir: Path) -> None:
        """Leaves out the held-out tests, which a worker cannot reach."""
        (gitdir / _FILE).write_bytes(msgspec.json.encode(replace(self, terms=replace(self.terms, holdout=None))))

    @classmethod
    def read(cls, gitdir: Path) -> Pinned | None:
        """The contract, if this is a worker's git folder. No variable is asked, since an agent may strip them all."""
        if not (gitdir / _FILE).exists():
            return None
        return msgspec.json.decode((gitdir / _FILE).read_bytes(), type=cls)
