"""Options that several commands take."""

import math
import sys
import time
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from vibegit.cli.app import Callback, completer, stack
from vibegit.model.errors import Refusal
from vibegit.model.proof import Expect, Waivable
lazy from vibegit.config import dates
lazy from vibegit.operations.proving.options import Options

PROMPT_LIMIT = 1 << 20
PATH = click.Path(path_type=Path)


def past_time(text: str | None) -> int | None:
    """Reads an option's date, or its span back from now. Returns None if the option was not given."""
    if not text:
        return None
    return dates.read(text, time.time(), future=False)


def _a_number(context: click.Context, option: click.Parameter, seconds: float) -> float:
    if math.isnan(seconds):  # which is within any range
        raise click.BadParameter("it is not a number")
    return seconds


timeout = click.option(
    "--timeout",
    type=click.FloatRange(0, 30 * 86400, min_open=True),
    default=7200,
    metavar="SECONDS",
    callback=_a_number,
    help="Stop a worker after this long (default: 7200).",
)
agent = click.option(
    "--agent", metavar="NAME", shell_complete=completer("agents"), help="A preset, or an agent from the configuration."
)
deliver_to = click.option(
    "--deliver-to",
    metavar="BRANCH",
    shell_complete=completer("branches"),
    help="Where the work is promised: main, or origin/main.",
)
accept = click.option(
    "--accept",
    type=click.Choice(get_args(Waivable), False),
    multiple=True,
    help="Waive this finding. The verdict and the seal say so.",
)
commitment = click.option(
    "--commitment",
    metavar="ID",
    shell_complete=completer("ids", "commitment"),
    help="The commitment that this works on.",
)


def proof(callback: Callback) -> Callback:
    """Hands the callback one `options`."""

    @wraps(callback)
    def call(*args: Any, **given: Any) -> Any:
        chosen = {name: given.pop(name) for name in Options._fields if name in given}
        return callback(*args, options=Options(**chosen), **given)

    return stack(
        click.option("--verify", metavar="CMD", help="The shell command that checks the work."),
        click.option("--setup", metavar="CMD", help="Run this in each checkout first."),
        click.option("--link", metavar="PATH", multiple=True, help="Give each checkout a copy of this untracked path."),
        click.option(
            "--expect", type=click.Choice(get_args(Expect), False), help="The kind of work that it is held to be."
        ),
        click.option("--accept-test-changes", is_flag=True, help="Accept changes to the tests that were there."),
        click.option("--holdout", metavar="DIR", type=PATH, help="Tests that the worker never sees."),
        click.option("--network", is_flag=True, help="Let the verifier reach the network."),
        click.option("--allow-read", metavar="PATH", multiple=True, help="Show jobs this hidden path."),
        click.option("--allow-write", metavar="PATH", multiple=True, help="Let jobs write to this path."),
        click.option("--allow-socket", metavar="PATH", multiple=True, help="Let jobs reach this unix socket."),
        click.option("--pass-env", metavar="NAME", multiple=True, help="Give the verifier this secret variable."),
    )(call)


def prompt(callback: Callback) -> Callback:
    """Hands the callback one `prompt`, which may be empty."""

    @wraps(callback)
    def call(*args: Any, prompt: str | None, file: Path | None, **given: Any) -> Any:
        if prompt is not None and file:
            raise click.UsageError("give the task with -p or with -f, not both")
        return callback(*args, prompt=_read(file) if file else prompt or "", **given)

    return stack(
        click.option("-p", "--prompt", metavar="TEXT", help="The task."),
        click.option("-f", "--file", metavar="FILE", type=PATH, help="A file that holds the task; - is stdin."),
    )(call)


def _read(file: Path) -> str:
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
        data = source.read(PROMPT_LIMIT + 1)
    if len(data) > PROMPT_LIMIT:
        raise Refusal("bad_prompt", f"{file} is over 1 MB", "put the bulk in the repository, and point to it")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise Refusal("bad_prompt", f"{file} is not UTF-8", "save it as UTF-8") from None
