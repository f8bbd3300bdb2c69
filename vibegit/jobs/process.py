"""Runs one command to its end, keeps its output, and stops all that it started."""

import os
import select
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal, NamedTuple

from vibegit.jobs import process_tree
from vibegit.model.proof import Sandbox

LOG_HEAD, LOG_TAIL = 64 << 20, 4 << 20
GRACE_SECONDS = 3
_TICK = 0.1

How = Literal["exited", "interrupted", "timed_out", "flooded", "launch_failed"]

interrupted = threading.Event()


@contextmanager
def catching_interrupts() -> Iterator[None]:
    """Makes Ctrl-C, SIGTERM and a closed terminal stop supervised commands, and leaves this process to record that."""
    numbers = [signal.SIGINT]
    numbers += [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: interrupted.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def require_uninterrupted() -> None:
    """Raises KeyboardInterrupt if one was caught. It is for work that has nothing to record once it is cut short."""
    if interrupted.is_set():
        raise KeyboardInterrupt


@dataclass(frozen=True, kw_only=True)
class Command:
    """What to run, and when to stop it. `should_stop` is asked ten times a second, and is given the seconds so far."""

    words: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    log: Path
    timeout: float
    stdin: Path | None = None
    descriptors: Sequence[int] = ()
    flood_limit: int | None = None
    stop_with: signal.Signals = signal.SIGTERM
    on_start: Callable[[int], None] = lambda pid: None
    should_stop: Callable[[float], bool] = lambda seconds: False
    mark: str = field(default_factory=lambda: os.urandom(8).hex())  # by which its processes are found


class Exit(NamedTuple):
    """How a command ended. A negative `code` is a signal."""

    how: How
    code: int | None
    seconds: float
    cause: str = ""
    sandbox: Sandbox = "none"


class _Log(threading.Thread):
    """Copies a pipe to a file. Past the limit it keeps only the end."""

    def __init__(self, pipe: IO[bytes], file: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._pipe, self._file = pipe.fileno(), file
        self._finishing, self._finish = os.pipe()
        self._until = float("inf")
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self.size = 0

    def run(self) -> None:
        while time.monotonic() < self._until:
            if self._pipe not in select.select([self._pipe, self._finishing], [], [])[0]:
                break
            if not (chunk := os.read(self._pipe, 1 << 20)):
                break
            self._take(chunk)
        if dropped := max(self.size - LOG_HEAD - self._tail_size, 0):
            self._write(f"\n[git vibe: {dropped:,} bytes left out]\n".encode())
        self._write(b"".join(self._tail))

    def finish(self) -> None:
        """Copies what is still in the pipe. It does not wait for the end, since something may hold the pipe open."""
        self._until = time.monotonic() + 1
        os.close(self._finish)
        self.join()
        os.close(self._finishing)

    def _take(self, chunk: bytes) -> None:
        room = max(LOG_HEAD - self.size, 0)
        self.size += len(chunk)
        self._write(chunk[:room])
        if rest := chunk[room:]:
            self._tail.append(rest)
            self._tail_size += len(rest)
            while self._tail_size - len(self._tail[0]) >= LOG_TAIL:
                self._tail_size -= len(self._tail.popleft())

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # on a full disk the pipe must still be drained, or the process would hang
            self._file.write(data)


def run(command: Command) -> Exit:
    """Runs a command in a session of its own, and appends its output to the log. Nothing it started outlives it."""
    began = time.monotonic()
    command.log.parent.mkdir(parents=True, exist_ok=True)
    with command.log.open("ab", buffering=0) as log, (command.stdin or Path(os.devnull)).open("rb") as stdin:
        try:
            child = subprocess.Popen(
                command.words,
                cwd=command.cwd,
                env={**command.env, **process_tree.marked(command.mark)},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=command.descriptors,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Exit("launch_failed", None, 0, f"{command.words[0]}: {getattr(error, 'strerror', error)}")
        assert child.stdout
        output = _Log(child.stdout, log)
        output.start()
        waiter = threading.Thread(target=child.wait, daemon=True)
        waiter.start()
        try:
            command.on_start(child.pid)
            how = _watch(command, waiter, output, began)
            seconds = time.monotonic() - began
        finally:
            # What a shell has left in the background ignores an interrupt, and would use up the grace.
            first = command.stop_with if waiter.is_alive() else signal.SIGTERM
            process_tree.end(child.pid, command.mark, first, GRACE_SECONDS)
            waiter.join()
            output.finish()
            child.stdout.close()
    return Exit(how, child.returncode, seconds)


def _watch(command: Command, waiter: threading.Thread, output: _Log, began: float) -> How:
    """Waits until the command has exited, or there is a reason to stop it."""
    while True:
        waiter.join(_TICK)
        seconds = time.monotonic() - began
        if command.flood_limit and output.size > command.flood_limit:
            return "flooded"
        if not waiter.is_alive():
            return "exited"
        if interrupted.is_set() or command.should_stop(seconds):
            return "interrupted"
        if seconds > command.timeout:
            return "timed_out"


def detach(command: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path, keep: Sequence[int] = ()) -> None:
    """Starts a process that outlives this one, with the descriptors in `keep`."""
    with log.open("ab") as file:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
            pass_fds=keep,
        )
    threading.Thread(target=child.wait, daemon=True).start()
