"""Options that several commands take."""

import math
import re
import sys
import time
from decimal import Decimal
from functools import partial, wraps
from pathlib import Path
from typing import Any, get_args

import click

from vibegit.cli.app import Callback, completer, stack
from vibegit.model.config import MOST_ATTEMPTS
from vibegit.model.errors import Refusal
from vibegit.model.proof import Expect, Waivable
lazy from vibegit.config import dates
lazy from vibegit.operations.proving.options import Options

PROMPT_LIMIT = 1 << 20
MOST_TASKS = 1000
BRANCHES = completer("branches")
PATH = click.Path(path_type=Path)


def past_time(text: str | None) -> int | None:
    """Reads an option's date, or its span back from now. Returns None if the option was not given."""
    if not text:
        return None
    return dates.read(text, time.time(), future=False)


def require_one_of(runs: object, everything: bool) -> None:
    if bool(runs) == everything:
        raise click.UsageError("name a run, or give --all")


def _a_number(context: click.Context, option: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and math.isnan(seconds):  # which is within any range
        raise click.BadParameter("it is not a number")
    return seconds


def _dollars(context: click.Context, option: click.Parameter, text: str | None) -> Decimal | None:
    if text is None:
        return None
    if not re.fullmatch(r"\$?(?:\d{1,9}(?:\.\d{0,6})?|\.\d{1,6})", text, re.ASCII):
        raise click.BadParameter("write it in dollars, like 5 or 0.50")
    return Decimal(text.removeprefix("$"))


def _only_one[T](context: click.Context, option: click.Parameter, values: tuple[T, ...]) -> T | None:
    """Refuses an option that is repeated, where click would silently keep the last."""
    if len(values) > 1:
        raise click.BadParameter("this command takes only one; `git vibe run` takes several")
    return values[0] if values else None


_timeout = partial(
    click.option,
    "--timeout",
    type=click.FloatRange(0, 30 * 86400, min_open=True),
    metavar="SECONDS",
    callback=_a_number,
)
timeout = _timeout(default=7200, help="Stop a worker after this long (default: 7200).")
timeout_again = _timeout(help="Stop a worker after this long (default: as for the last attempt).")
agent = click.option(
    "--agent",
    metavar="NAME",
    multiple=True,
    callback=_only_one,
    shell_complete=completer("agents"),
    help="A preset, or an agent from the configuration.",
)
attempts = stack(
    click.option(
        "--attempts",
        "most_attempts",
        type=click.IntRange(1, MOST_ATTEMPTS),
        metavar="N",
        help="Send the work back until it is f, for up to this many runs (default: `attempts`, or 1).",
    ),
    click.option(
        "--budget", metavar="USD", callback=_dollars, help="Start no further attempt once a task has cost this."
    ),
)
deliver_to = click.option(
    "--deliver-to",
    metavar="BRANCH",
    shell_complete=BRANCHES,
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
_prompt = click.option("-p", "--prompt", metavar="TEXT", help="The task.")
_file = partial(click.option, "-f", "--file", metavar="FILE", type=PATH, multiple=True)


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
        if not file:
            return callback(*args, prompt=prompt or "", **given)
        _refuse_beside_a_file(prompt)
        return callback(*args, prompt=_read(file), **given)

    return stack(_prompt, _file(callback=_only_one, help="A file that holds the task; - is stdin."))(call)


def prompts(callback: Callback) -> Callback:
    """Hands the callback `prompts`: one, which may be empty, or one for each of several files."""

    @wraps(callback)
    def call(*args: Any, prompt: str | None, file: tuple[Path, ...], **given: Any) -> Any:
        if not file:
            return callback(*args, prompts=[prompt or ""], **given)
        _refuse_beside_a_file(prompt)
        return callback(*args, prompts=_read_all(file), **given)

    files = _file(help="A file that holds a task, or a folder of such files; - is stdin. Several make a queue.")
    return stack(_prompt, files)(call)


def _refuse_beside_a_file(prompt: str | None) -> None:
    if prompt is not None:
        raise click.UsageError("give the task with -p or with -f, not both")


def _read_all(paths: tuple[Path, ...]) -> list[str]:
    """The task in each file, and in each file of each folder."""
    files = []
    for path in paths:
        files += _tasks_in(path) if path.is_dir() else [path]
    if len(files) > MOST_TASKS:
        raise Refusal("bad_prompt", f"these are over {MOST_TASKS:,} tasks", "queue them in parts")
    texts = {file: _read(file) for file in dict.fromkeys(files)}
    empty = [file for file, text in texts.items() if not text.strip()]
    if empty and len(texts) > 1:
        raise Refusal("bad_prompt", f"{empty[0]} is empty", "write its task, or leave it out")
    return list(texts.values())


def _tasks_in(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".md", ".txt"))
    if not files:
        raise Refusal("bad_prompt", f"{folder} holds no .md or .txt file", "give each task a file of its own")
    return files


def _read(file: Path) -> str:
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
        data = source.read(PROMPT_LIMIT + 1)
    if len(data) > PROMPT_LIMIT:
        raise Refusal("bad_prompt", f"{file} is over 1 MB", "put the bulk in the repository, and point to it")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise Refusal("bad_prompt", f"{file} is not UTF-8", "save it as UTF-8") from None
