"""Makes proofs that could disturb each other take turns, across the whole repository."""

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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
    """Waits until no other proof that is not isolated runs. A stop ends the wait, and the jobs then stop at once."""
    folder = _queue_of(workplace.repository)
    if folder is None or (threading.get_ident(), folder) in _held or isolates(workplace):
        yield
        return
    holder = (threading.get_ident(), folder)
    with _open_lock(folder) as descriptor:
        while descriptor is not None and not _try_lock(descriptor):
            if process.interrupted.is_set() or should_stop():
                break
            time.sleep(0.05)
        _held.add(holder)
        try:
            yield
        finally:
            _held.discard(holder)


@contextmanager
def _open_lock(folder: Path) -> Iterator[int | None]:
    """Opens what is to be locked, or yields None if the file system locks nothing here.

    That is the git folder itself, which needs no write access. A network file system locks only a writable file.
    """
    with ExitStack() as opened:
        for path, flags in ((folder, os.O_RDONLY), (folder / "vibe-turn.lock", os.O_RDWR | os.O_CREAT)):
            try:
                descriptor = os.open(path, flags, 0o666)
                opened.callback(os.close, descriptor)
                _try_lock(descriptor)
            except OSError:
                continue
            yield descriptor
            return
        yield None


def _queue_of(repository: Repository) -> Path | None:
    """The git folder whose turn to wait for, if any.

    A worker's own `check` queues with the repository that launched it. A verifier's has the turn already.
    """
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
