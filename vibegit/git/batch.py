"""git commands that stay running, and answer one request after another."""

import os
import subprocess
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from vibegit.git.repository import Git


class Batch:
    """One such command. It starts on first use, and again if it has ended or this process has forked."""

    def __init__(self, git: Git, *args: str, keep_errors: bool = False) -> None:
        """`keep_errors` suits a command that ends at its first error. Any other could fill the pipe."""
        self._git = git
        self._args = args
        self._errors = subprocess.PIPE if keep_errors else subprocess.DEVNULL
        self._end: Callable[[], object] = lambda: None
        self._reset()

    def _reset(self) -> None:
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None

    @contextmanager
    def asking(self, request: bytes) -> Iterator[subprocess.Popen[bytes]]:
        """Sends a request, and yields the process to read the answer from. If the reader raises, it is ended."""
        if self._owner != os.getpid():
            self._reset()
        with self._lock:
            child = self._running()
            try:
                with suppress(BrokenPipeError):  # the reader then finds no answer
                    os.write(input_of(child).fileno(), request)
                yield child
            except BaseException:  # the rest of this answer must not pass for the next one
                self._end()
                self._child = None
                raise

    def _running(self) -> subprocess.Popen[bytes]:
        if self._child and self._child.poll() is not None:
            self._end()
            self._child = None
        if self._child is None:
            self._child = self._git.start(*self._args, stderr=self._errors)
            self._end = weakref.finalize(self, _end_if_ours, self._child, self._owner)
        return self._child


def input_of(child: subprocess.Popen[bytes]) -> IO[bytes]:
    assert child.stdin
    return child.stdin


def output_of(child: subprocess.Popen[bytes]) -> IO[bytes]:
    assert child.stdout
    return child.stdout


def end(child: subprocess.Popen[bytes]) -> None:
    """Kills a process, and closes its pipes. It might never see them close, since a fork can hold them too."""
    with child:
        child.kill()


def _end_if_ours(child: subprocess.Popen[bytes], owner: int) -> None:
    if owner == os.getpid():
        end(child)
