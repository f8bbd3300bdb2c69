"""One start of a runner through its stand-in: what was asked of it, and its file in the journal."""

import os
import re
import signal
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

import msgspec

from vibegit.toolchains import journal
from vibegit.toolchains.results import Result, TestId


class Step:
    """Holds the request, and writes the journal.

    `env` is for the real program. It hides the journal, so that a runner which a test starts is not reported.
    """

    def __init__(self, stand_in: str, program: str, arguments: list[str]) -> None:
        self.program, self.arguments = program, arguments
        self._stand_in = Path(stand_in).absolute()
        folder = Path(os.environ[journal.VARIABLE])
        self._journal = folder / f"{time.time_ns()}-{os.getpid()}.jsonl"
        self.request = msgspec.json.decode((folder / "request.json").read_bytes(), type=journal.RequestFile)
        self.checkout = Path(self.request.checkout).resolve()
        self.chosen = None if self.request.chosen is None else frozenset(self.request.chosen)
        self._chosen_files = {test.file for test in self.chosen or ()}
        self.env = {name: value for name, value in os.environ.items() if name != journal.VARIABLE}
        path = (entry for entry in os.get_exec_path() if entry != str(self._stand_in.parent))
        self.env["PATH"] = os.pathsep.join(path)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)

    def start(self, runner: str) -> None:
        command = tuple(map(_valid, (str(self._stand_in), *self.arguments)))
        env = {_valid(name): _valid(value) for name, value in os.environ.items()}
        self._write(journal.Started(runner=runner, command=command, folder=_valid(str(Path.cwd())), env=env))

    def report(
        self, test: TestId, result: Result, message: str = "", *, family: str = "", aliases: tuple[str, ...] = ()
    ) -> None:
        message = journal.without_colour(message).strip()[:1000]
        self._write(
            journal.Tested(
                file=test.file, name=test.name, result=result, message=message, family=family, aliases=aliases
            )
        )

    def used(self, files: Iterable[str]) -> None:
        if paths := sorted(set(files) - {""}):
            self._write(journal.Used(paths=paths))

    def end(self, *, passed: bool) -> None:
        self._write(journal.Ended(passed=passed))

    def hand_over(self) -> NoReturn:
        """Becomes the real program, with the arguments as they were given, and reports nothing."""
        self._journal.unlink(missing_ok=True)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execve(self.program, [self.program, *self.arguments], self.env)

    def scratch_file(self, suffix: str) -> Path:
        return self._journal.with_suffix(suffix)

    def relative(self, path: Path) -> str:
        """The path from the top of the checkout. Empty for one outside it."""
        resolved = path.resolve()
        if not resolved.is_relative_to(self.checkout):
            return ""
        return _valid(str(resolved.relative_to(self.checkout)))

    def is_chosen(self, test: TestId) -> bool:
        return self.chosen is None or test in self.chosen or TestId(test.file) in self.chosen

    def has_chosen_in(self, file: str) -> bool:
        return self.chosen is None or file in self._chosen_files

    def is_left_out(self, test: TestId, *aliases: str) -> bool:
        pattern = self.request.leave_out
        return pattern is not None and any(re.match(pattern, name) for name in (str(test), *aliases))

    def is_wanted(self, test: TestId, *aliases: str) -> bool:
        return self.is_chosen(test) and not self.is_left_out(test, *aliases)

    @property
    def wants_every_test(self) -> bool:
        return self.chosen is None and self.request.leave_out is None

    def write_script(self, suffix: str, lines: Iterable[str]) -> Path:
        """Writes a shell script beside the journal."""
        script = self.scratch_file(suffix)
        script.write_bytes(os.fsencode("\n".join(("#!/bin/sh", *lines, ""))))
        script.chmod(0o755)
        return script

    def _write(self, line: journal.Line) -> None:
        with self._journal.open("ab") as file:
            file.write(msgspec.json.encode(line) + b"\n")


def _valid(text: str) -> str:
    """Replaces the bytes that are not UTF-8, which JSON cannot hold."""
    return os.fsencode(text).decode(errors="replace")
