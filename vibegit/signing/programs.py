"""Runs the programs that check signatures. One that could not run has given no answer, neither yes nor no."""

import subprocess

from vibegit.model.errors import Refusal


class NoAnswer(Refusal):
    """A program could not read a key or check a signature. That says nothing about either."""

    def __init__(self, program: str, cause: str) -> None:
        super().__init__(
            "cannot_check_signature",
            f"{program} could not run, so keys and signatures of its kind cannot be checked: {cause}",
            f"install or mend {program}, which every clone of this ledger needs, and try again",
        )


def run(*command: str, stdin: bytes = b"", timeout: float | None = None) -> subprocess.CompletedProcess[bytes]:
    """Runs a program to its own end, whatever its exit code."""
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=timeout)
    except OSError as error:
        raise NoAnswer(command[0], error.strerror or str(error)) from None
    if done.returncode < 0:
        raise NoAnswer(command[0], f"it was killed by signal {-done.returncode}")
    return done


def failure(done: subprocess.CompletedProcess[bytes]) -> NoAnswer:
    """The refusal for a program that failed at something that it must be able to do."""
    said = done.stderr.decode(errors="replace").strip()
    return NoAnswer(done.args[0], said[-300:] or f"it exited with {done.returncode}")
