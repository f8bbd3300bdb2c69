"""File locks. The kernel drops ours when their holder dies. git's own stay behind, and have to be cleared."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import psutil

from vibegit.files import make_file
from vibegit.model.errors import Refusal

_LONGEST_WAIT = 60  # seconds, for a live git
_MOVE_REFS = ("receive-pack", "update-ref", "fetch", "pack-refs")


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[int]:
    """Holds an exclusive lock, and yields its descriptor. A child that is handed that holds the lock too.

    Without `wait`, it raises BlockingIOError if another process has the lock.
    """
    make_file(path)
    access = os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY  # NFS locks only what is open for writing
    descriptor = os.open(path, access | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


def is_held(path: Path) -> bool | None:
    """Whether a process holds the lock now. None if nobody on this machine ever took it."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return None
    except BlockingIOError:
        return True
    return False


def clear_ref_lock(lock: Path, patience: float = 3) -> bool:
    """Waits for git's lock on a ref to go. Deletes one that has stood for too long, unless a live git may hold it.

    Returns whether there was a lock, and is none now.
    """
    try:
        first = lock.stat()
    except OSError:
        return False

    def is_still_there() -> bool:
        now = lock.stat()
        return now.st_ino == first.st_ino and now.st_mtime_ns == first.st_mtime_ns

    started = time.monotonic()
    until = started + patience - max(time.time() - first.st_mtime, 0)
    with suppress(FileNotFoundError):
        while is_still_there():
            if time.monotonic() < until:
                time.sleep(0.01)
            elif not _may_be_held(lock.resolve(), first.st_mtime):
                if is_still_there():  # the search took time
                    lock.unlink()
            elif time.monotonic() < started + _LONGEST_WAIT:
                time.sleep(0.2)
            else:
                raise Refusal("ref_locked", f"another git process holds {lock}", "try again once it has ended")
    return True


def _may_be_held(lock: Path, made_at: float) -> bool:
    """Whether a git that we can see has the lock open, or has been moving refs in its repository since it was made.

    git keeps a reftable's lock open. It closes that of a ref in a file, and only then runs its hooks.
    """
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if not process.name().startswith("git"):
                continue
            if any(file.path == str(lock) for file in process.open_files()):
                return True
            moves_refs = any(word.endswith(_MOVE_REFS) for word in process.cmdline())
            if moves_refs and lock.is_relative_to(process.cwd()) and process.create_time() <= made_at + 1:
                return True
    return False
