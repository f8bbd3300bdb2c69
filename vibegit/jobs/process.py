"""The one supervisor: for workers, verifiers, set-up commands and probes."""

import os
import select
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal, NamedTuple

from vibegit.jobs import process_tree
from vibegit.model.proof import Sandbox

LOG_HEAD, LOG_TAIL = 64 << 20, 4 << 20
GRACE_SECONDS = 3
_TICK = 0.1

interrupted = threading.Event()


@contextmanager
def catching_interrupts() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal stop supervised processes and leave this one to record that."""
    numbers = [
        each for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, lambda *_: interrupted.set()) for number in {*numbers, signal.SIGINT}}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def require_uninterrupted() -> None:
    """For work that has nothing to record if it was cut short."""
    if interrupted.is_set():
        raise KeyboardInterrupt


class Exit(NamedTuple):
    """A negative `code` is a signal."""

    how: Literal["exited", "interrupted", "timed_out", "flooded", "launch_failed"]
    code: int | None
    seconds: float
    cause: str = ""
    sandbox: Sandbox = "none"


class _Log(threading.Thread):
    """Copies a pipe to a file. Past the limit it keeps only the end."""

    def __init__(self, pipe: IO[bytes], file: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._pipe, self._file = pipe.fileno(), file
        self._tail: deque[bytes] = deque()
        self._held = self.size = 0
        self._until: float | None = None

    def run(self) -> None:
        while self._until is None or time.monotonic() < self._until:
            if not select.select([self._pipe], [], [], _TICK)[0]:
                continue
            if not (chunk := os.read(self._pipe, 1 << 20)):
                break
            self._take(chunk)
        if dropped := max(self.size - LOG_HEAD - self._held, 0):
            self._write(f"\n[git vibe: {dropped:,} bytes left out]\n".encode())
        self._write(b"".join(self._tail))

    def _take(self, chunk: bytes) -> None:
        room = max(LOG_HEAD - self.size, 0)
        self.size += len(chunk)
        self._write(chunk[:room])
        if rest := chunk[room:]:
            self._tail.append(rest)
            self._held += len(rest)
            while self._held - len(self._tail[0]) >= LOG_TAIL:
                self._held -= len(self._tail.popleft())

    def _write(self, data: bytes) -> None:
        with suppress(OSError):  # on a full disk the pipe must still be drained, or the process would hang
            self._file.write(data)

    def finish(self) -> None:
        """Something that escaped may hold the pipe open for ever."""
        self._until = time.monotonic() + 1
        self.join()


def supervise(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    timeout: float,
    stdin: Path | None = None,
    flood_limit: int | None = None,
    stop_with: signal.Signals = signal.SIGTERM,
    on_start: Callable[[int], None] = lambda pid: None,
    should_stop: Callable[[float], bool] = lambda seconds: False,
) -> Exit:
    """Runs a command in a session of its own, appending its output to `log`. Nothing it started outlives it."""
    mark, began = os.urandom(8).hex(), time.monotonic()
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab", buffering=0) as file, (stdin or Path(os.devnull)).open("rb") as source:
        try:
            child = subprocess.Popen(
                command, cwd=cwd, env={**env, **process_tree.marked(mark)}, stdin=source,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True,
            )  # fmt: skip
        except (OSError, ValueError) as error:
            return Exit("launch_failed", None, 0, f"{command[0]}: {getattr(error, 'strerror', error)}")
        assert child.stdout
        output, waiter = _Log(child.stdout, file), threading.Thread(target=child.wait, daemon=True)
        output.start()
        waiter.start()
        how: Literal["exited", "interrupted", "timed_out", "flooded"] = "exited"
        try:
            on_start(child.pid)
            while how == "exited":
                waiter.join(_TICK)
                seconds = time.monotonic() - began
                if flood_limit and output.size > flood_limit:
                    how = "flooded"
                elif not waiter.is_alive():
                    break
                elif interrupted.is_set() or should_stop(seconds):
                    how = "interrupted"
                elif seconds > timeout:
                    how = "timed_out"
        finally:
            process_tree.end(child.pid, mark, stop_with, GRACE_SECONDS)
            waiter.join()
            output.finish()
            child.stdout.close()
    return Exit(how, child.returncode, seconds)


def detach(command: Sequence[str], cwd: Path, env: Mapping[str, str], log: Path, keep: Sequence[int] = ()) -> None:
    """Starts a process that outlives this one, with the descriptors in `keep`."""
    with log.open("ab") as file:
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=file, stderr=file,
            start_new_session=True, pass_fds=keep,
        )  # fmt: skip
    threading.Thread(target=child.wait, daemon=True).start()
