"""Shows long output through the user's pager, with colour as git would give it."""

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

from vibegit.cli import output
from vibegit.cli.output import Line
from vibegit.git.repository import Repository


def page(repository: Repository, lines: Iterable[Line], *, colour: bool | None = None) -> None:
    is_terminal = sys.stdout.isatty()
    if colour is None:
        colour = output.has_colour(sys.stdout)
        if colour and is_terminal:
            colour = repository.git.maybe("config", "--get-colorbool", "color.diff", "true") != "false"
    program = repository.git.maybe("var", "GIT_PAGER") if is_terminal else None
    if program in (None, "", "cat"):
        output.print_lines(lines, colour=colour)
        return
    env = {"LESS": "FRX", "LV": "-c"} | dict(os.environ)
    pager = subprocess.Popen(["sh", "-c", f"{program}"], stdin=subprocess.PIPE, env=env, errors="backslashreplace")
    with suppress(BrokenPipeError, KeyboardInterrupt), pager:  # the reader may leave early
        output.print_lines(lines, pager.stdin, colour=colour)
    while pager.returncode is None:  # Ctrl-C is for the pager, which still has the terminal
        with suppress(KeyboardInterrupt):
            pager.wait()
