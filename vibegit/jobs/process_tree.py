"""Which process is which, and which ones belong together. A process id alone proves nothing: ids are reused."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_MARKS = "VIBE_PROCESS_MARKS"


class Identity(NamedTuple):
    """Tells a process from a later one with the same id."""

    pid: int
    born: float
    mark: str

    @classmethod
    def of(cls, pid: int) -> Identity:
        try:
            process = psutil.Process(pid)
            return cls(pid, _born(process), _environment(process).get(_MARKS, "").rpartition(" ")[2])
        except psutil.Error:
            return cls(pid, 0, "")

    @property
    def alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            return abs(_born(process) - self.born) < 0.005 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def end(self, grace: float) -> None:
        """Ends the process, if it is still the same one, and all that it started."""
        end(self.pid if self.alive else None, self.mark, signal.SIGTERM, grace)


def _born(process: psutil.Process) -> float:
    """When the process started. On Linux it counts from boot, so that setting the clock does not move it."""
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)


def _environment(process: psutil.Process) -> dict[str, str]:
    try:
        return process.environ()
    except psutil.Error, OSError:
        return {}


def marked(mark: str) -> dict[str, str]:
    """The variable that marks a process. Descendants inherit it, so those that leave the session can be found."""
    return {_MARKS: f"{os.environ.get(_MARKS, '')} {mark}".strip()}


def end(leader: int | None, mark: str, first: signal.Signals, grace: float) -> None:
    """Asks a session's processes and all marked ones to stop, and after the grace kills those that remain."""
    if not _can_see_processes():
        _end_group(leader, first, grace)
        return
    known: set[psutil.Process] = set()
    for number, patience in ((first, grace), (signal.SIGKILL, 1), (signal.SIGKILL, 1)):
        known = {each for each in {*known, *_members(leader, mark)} if _running(each)}
        if not known:
            return
        for process in sorted(known, key=_age_order):  # a shell must hear it before it sees its child end
            with suppress(psutil.Error):
                process.send_signal(number)
        until = time.monotonic() + patience
        while time.monotonic() < until and any(map(_running, known)):
            time.sleep(0.01)


def _can_see_processes() -> bool:
    """Inside an agent's sandbox, the list of processes may be withheld, or be that of another namespace."""
    try:
        if psutil.LINUX:
            return Path("/proc/self").readlink().name == str(os.getpid())
        return bool(psutil.pids())
    except psutil.Error, OSError:
        return False


def _end_group(leader: int | None, first: signal.Signals, grace: float) -> None:
    if leader is None:
        return
    until = time.monotonic() + grace
    with suppress(OSError):  # once the group is gone
        os.killpg(leader, first)
        while time.monotonic() < until:
            time.sleep(0.01)
            os.killpg(leader, 0)
        os.killpg(leader, signal.SIGKILL)


def _age_order(process: psutil.Process) -> tuple[float, int]:
    """Sorts the oldest process first. On macOS, one that has just ended can no longer tell its age."""
    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return 0, process.pid


def _running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _members(leader: int | None, mark: str) -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            session = os.getsid(pid)
            if pid == os.getpid() or session in (0, os.getsid(0)):
                continue
            process = psutil.Process(pid)
            if session == leader or (mark and mark in _environment(process).get(_MARKS, "")):
                yield process
                yield from process.children(recursive=True)


def ancestry() -> Iterator[tuple[int, dict[str, str]]]:
    """This process, its ancestors and its session's leader, each with the environment that it started with."""
    yield os.getpid(), dict(os.environ)
    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            yield process.pid, _environment(process)
    with suppress(psutil.Error, ValueError):
        yield os.getsid(0), _environment(psutil.Process(os.getsid(0)))
