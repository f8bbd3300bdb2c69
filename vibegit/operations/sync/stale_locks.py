"""Clears the locks that a killed fetch or push left on the refs that `sync` moves."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from vibegit.locks import clear_ref_lock
from vibegit.model.names import NOTES, SEALS

_REFTABLE_LOCK = "reftable/tables.list.lock"


def clear_own(gitdir: Path) -> bool:
    """Clears this clone's. Returns whether one has gone."""
    gone = [lock for lock in (*_locks(gitdir), gitdir / _REFTABLE_LOCK) if clear_ref_lock(lock)]
    return bool(gone)


def clear_in_remote(gitdir: Path, offered: Mapping[str, list[str]]) -> bool:
    """Clears those of a remote folder whose writer is dead. Returns whether one has gone.

    A writer may be on another machine, and as slow as it likes. But git puts a ref's new id into the lock as soon as
    it has taken it. So a lock is dead if it stays empty, and is this clone's if it holds what this clone `offered`.
    A reftable's one lock names no writer, so there only its age and the processes of this machine can tell.
    """
    gone = [clear_ref_lock(gitdir / _REFTABLE_LOCK, patience=30)]
    for lock in _locks(gitdir):
        ref = lock.relative_to(gitdir).as_posix().removesuffix(".lock")
        with suppress(OSError):
            if lock.read_text(errors="replace").strip() in ("", *offered.get(ref, ())):
                gone.append(clear_ref_lock(lock, patience=10))
    return any(gone)


def _locks(gitdir: Path) -> list[Path]:
    return [lock for pattern in ("refs/vibe/**/*", NOTES, f"{SEALS}*") for lock in gitdir.glob(f"{pattern}.lock")]
