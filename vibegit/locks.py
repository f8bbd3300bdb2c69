"""File locks. The kernel drops ours when their holder dies. git's own stay behind, and have to be cleared."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import psutil


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[int]:
    """Holds an exclusive lock, and yields its descriptor. A child that is handed that holds the lock too.

    Without `wait`, it raises BlockingIOError if another process has the lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    access = os.O_RDWR if os.access(path, os.W_OK) or not path.exists() else os.O_RDONLY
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
    """Waits for git's lock on a ref to go, and deletes one that has stood for too long: git holds it for a moment.

    A lock that a live git has open stays: a reftable's covers every ref, and can be held for long.
    Returns whether there was a lock, and is none now.
    """
    try:
        first = lock.stat()
    except OSError:
        return False
    age = time.time() - first.st_mtime
    until = time.monotonic() + patience - max(age, 0)
    with suppress(FileNotFoundError):
        while (now := lock.stat()).st_ino == first.st_ino and now.st_mtime_ns == first.st_mtime_ns:
            if time.monotonic() < until:
                time.sleep(0.01)
            elif _is_open_in_git(lock):
                return False
            elif lock.stat().st_mtime_ns == first.st_mtime_ns:  # the search took time
                lock.unlink()
    return True


def _is_open_in_git(path: Path) -> bool:
    """Whether a git process that we can see has the file open."""
    resolved = str(path.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name().startswith("git") and any(file.path == resolved for file in process.open_files()):
                return True
    return False
