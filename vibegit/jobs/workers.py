"""Tells whether this process was started by a worker of the repository."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from vibegit.git.repository import Repository
lazy from vibegit.jobs.environment import LAUNCHERS
lazy from vibegit.jobs.process_tree import Identity, ancestry


def inside_worker(repository: Repository) -> bool:
    """Whether a worker started this process. Ancestors count too, so it cannot hide by clearing its environment."""
    recorded = filter(None, map(read_identity, (repository.local / "workers").glob("*")))
    workers = {identity.pid for identity in map(Identity._make, recorded) if identity.alive}
    launcher = str(repository.common.resolve())
    return any(pid in workers or launcher in env.get(LAUNCHERS, "").splitlines() for pid, env in ancestry())


def recover_variables() -> None:
    """Takes back our variables from the worker that started this process, if its agent has stripped them.

    Gemini CLI does so in CI. They say how jobs are confined, and which proofs must wait for each other.
    """
    for _, env in ancestry():
        if "VIBE_RUN_ID" in env:
            os.environ.update({name: env[name] for name in env if name.startswith("VIBE_") and name not in os.environ})
            return


def read_identity(path: Path) -> tuple[int, float, str] | None:
    """The fields of a recorded `process_tree.Identity`. That module loads psutil, which a query must not pay for."""
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=tuple[int, float, str])
    return None
