"""Runs a real program for a stand-in, and reads its output as it comes."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, NoReturn

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT)
_NEVER = float("inf")
_LINGER = 0.5  # seconds to go on reading after the program's end, if a child of its own still holds the pipes


class Line(NamedTuple):
    text: str
    is_error: bool = False  # it came on stderr

    def show(self) -> None:
        stream = sys.stderr if self.is_error else sys.stdout
        stream.buffer.write(self.text.encode())
        stream.buffer.flush()


class Process:
    """A running program.

    A signal that stops the stand-in is passed on, and then ends the stand-in too, before it can report an end.
    """

    def __init__(self, command: Sequence[str], env: Mapping[str, str], folder: str | None = None) -> None:
        pipe = subprocess.PIPE  # other descriptors stay open for make's job server
        self._child = subprocess.Popen(command, env=env, cwd=folder, stdout=pipe, stderr=pipe, close_fds=False)
        self._stop_at = _NEVER
        self._signal: int | None = None
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._pass_on)

    def lines(self) -> Iterator[Line]:
        """Both streams, until the program has ended."""
        unfinished = {False: bytearray(), True: bytearray()}
        for data, is_error in self._chunks():
            *whole, rest = data.split(b"\n")
            for piece in whole:
                yield Line((unfinished[is_error] + piece).decode(errors="replace") + "\n", is_error)
                unfinished[is_error].clear()
            unfinished[is_error] += rest
        for is_error, held in unfinished.items():
            if held:
                yield Line(held.decode(errors="replace") + "\n", is_error)

    def stop_in(self, seconds: float) -> None:
        self._stop_at = min(self._stop_at, time.monotonic() + seconds)

    def wait(self) -> int:
        """The exit code, or minus the signal that ended the program."""
        code = self._child.wait()
        if self._signal is not None:
            _die_by(self._signal)
        for number in _STOP_SIGNALS:
            if signal.getsignal(number) == self._pass_on:
                signal.signal(number, signal.SIG_DFL)
        return code

    def exit_code(self) -> int:
        """Waits for the runner itself. If a signal ended it, the same signal ends the stand-in."""
        code = self.wait()
        if code < 0:
            _die_by(-code)
        return code

    def _chunks(self) -> Iterator[tuple[bytes, bool]]:
        assert self._child.stdout and self._child.stderr
        with selectors.DefaultSelector() as selector, self._child.stdout as output, self._child.stderr as errors:
            selector.register(output, selectors.EVENT_READ, False)
            selector.register(errors, selectors.EVENT_READ, True)
            give_up_at = _NEVER
            while selector.get_map():
                if time.monotonic() > self._stop_at:
                    self._child.terminate()  # so that it can end its own children
                is_last_round = time.monotonic() > give_up_at
                if self._child.poll() is not None:
                    give_up_at = min(give_up_at, time.monotonic() + _LINGER)
                for key, _ in selector.select(timeout=0.05):
                    if data := os.read(key.fd, 1 << 20):
                        yield data, key.data
                    else:
                        selector.unregister(key.fileobj)
                if is_last_round:
                    return

    def _pass_on(self, number: int, _frame: object) -> None:
        self._signal = number
        self._child.send_signal(number)


def output_of(command: Sequence[str], env: Mapping[str, str], folder: str | None = None) -> str | None:
    """What a quick query prints, or None if it fails."""
    done = subprocess.run(command, env=env, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode != 0:
        return None
    return done.stdout.decode(errors="replace")


def _die_by(number: int) -> NoReturn:
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    sys.exit(128 + number)
