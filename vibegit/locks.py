"""File locks. The kernel drops ours when their holder dies. git's own stay behind, and have to be cleared."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[int]:
    """Holds an exclusive lock, and yields its descriptor. A child that is handed that holds the lock too.

    Without `wait`, it raises BlockingIOError if another process has the lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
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
            if time.monotonic() >= until:
                lock.unlink()
            time.sleep(0.01)
    return True
