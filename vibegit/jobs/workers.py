"""Tells whether this process was started by a worker of the repository."""

from contextlib import suppress
from pathlib import Path

import msgspec

from vibegit.git.repository import Repository
from vibegit.jobs.environment import LAUNCHERS
from vibegit.jobs.process_tree import Identity, ancestry


def inside_worker(repository: Repository) -> bool:
    """Whether a worker started this process. Ancestors count too, so it cannot hide by clearing its environment."""
    recorded = map(read_identity, (repository.local / "workers").glob("*"))
    workers = {identity.pid for identity in recorded if identity and identity.alive}
    launcher = str(repository.common.resolve())
    return any(pid in workers or launcher in env.get(LAUNCHERS, "").splitlines() for pid, env in ancestry())


def read_identity(path: Path) -> Identity | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=Identity)
    return None
