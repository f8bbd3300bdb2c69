"""Makes proofs that could disturb each other take turns, across the whole repository."""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vibegit.git.repository import Repository
from vibegit.jobs import process
from vibegit.jobs.environment import LAUNCHERS
from vibegit.jobs.sandbox.choice import choose
lazy from vibegit.jobs.job import Workplace

_held: set[tuple[int, Path]] = set()  # by which thread, and for which git folder


def isolates(workplace: Workplace) -> bool:
    """Whether verifiers there share no port, file or socket with any other."""
    mechanism = choose(workplace.repository).mechanism
    permissions = workplace.permissions
    shares = permissions.network or permissions.write or permissions.sockets
    return mechanism is not None and mechanism.name == "bubblewrap" and not shares


@contextmanager
def turn(workplace: Workplace, should_stop: Callable[[], bool] = lambda: False) -> Iterator[None]:
    """Waits until no other proof that is not isolated runs. A stop ends the wait, and the jobs then stop at once.

    The lock is on the git folder itself, which needs no write access.
    """
    folder = _queue_of(workplace.repository)
    if folder is None or (threading.get_ident(), folder) in _held or isolates(workplace):
        yield
        return
    holder = (threading.get_ident(), folder)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        while not _try_lock(descriptor) and not process.interrupted.is_set() and not should_stop():
            time.sleep(0.05)
        _held.add(holder)
        yield
    finally:
        _held.discard(holder)
        os.close(descriptor)


def _queue_of(repository: Repository) -> Path | None:
    """A worker's own `check` queues with the repository that launched it. A verifier's has the turn already."""
    launchers = [Path(line) for line in os.environ.get(LAUNCHERS, "").splitlines()]
    if len(launchers) == 1 and "VIBE_RUN_ID" in os.environ and os.access(launchers[0], os.R_OK):
        return launchers[0]
    own = repository.common.resolve()
    return None if own in launchers else own


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
