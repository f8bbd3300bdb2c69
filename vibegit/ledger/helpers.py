"""Starts the processes that do a part of a long replay on another core."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO


def start(
    stack: ExitStack,
    module: str,
    *args: str,
    stdin: IO[str] | None = None,
    stdout: IO[str] | None = None,
    pass_fds: Sequence[int] = (),
) -> subprocess.Popen[str]:
    """Runs a module until it ends, or the stack does. Its answers come on a pipe, unless `stdout` is a file."""
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *args],
        stdin=stdin or subprocess.DEVNULL,
        stdout=stdout or subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        pass_fds=pass_fds,
    )
    stack.enter_context(child)
    stack.callback(child.kill)
    return child
