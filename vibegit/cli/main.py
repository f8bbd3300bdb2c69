"""The entry point, and the one place where errors become exit codes, so that a bug never looks like a verdict."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from itertools import takewhile
from typing import NamedTuple, NoReturn
lazy import traceback

import click

from vibegit.cli import output
from vibegit.cli.app import App, Group, children, summary
from vibegit.model.errors import Refusal

USAGE = 2
REFUSED = 4
BUG = 70
INTERRUPTED = 130
PIPE_CLOSED = 141

# Each command as `module:name`, under the heading that help gives it. A module is imported only when it is used.
SECTIONS = {
    "Start": "setup:demo proofs:check setup:init",
    "Every day": "runs:run status:status proofs:diff runs:retry delivery:land delivery:discard proofs:record",
    "Runs": "runs:await runs:logs runs:stop proofs:prove delivery:review delivery:deliver proofs:lint",
    "The record": "delivery:log settlements:settlements board:board team:verify team:sync team:redact team:trust",
    "Longer work": "lifecycles:ship lifecycles:dou lifecycles:audit commitments:commitments",
    "Upkeep": "setup:doctor hooks:hooks setup:gc completion:completion setup:help",
    "": "runs:supervise runs:dispatch completion:complete",
}


class _Listing(NamedTuple):
    section: str
    module: str


_COMMANDS = {
    name: _Listing(section=title, module=module)
    for title, entries in SECTIONS.items()
    for module, name in (entry.split(":") for entry in entries.split())
}


class _Commands(Group):
    """The top-level commands, each imported when it is first needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        found = vars(import_module(f"vibegit.cli.{_COMMANDS[cmd_name].module}")).values()
        return next(each for each in found if isinstance(each, click.Command) and each.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in sections(ctx).items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.info_name:11}", summary(each.command)) for each in commands])


def sections(root: click.Context) -> dict[str, list[click.Context]]:
    """The commands that help shows, by heading."""
    found: dict[str, list[click.Context]] = {}
    for each in children(root):
        found.setdefault(_COMMANDS[each.info_name or ""].section, []).append(each)
    return found


@click.group(
    "git vibe",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    example="git vibe demo\ngit vibe help run",
)
@click.version_option(package_name="git-vibe", prog_name="git-vibe")
def cli() -> None:
    """Run coding agents, prove their work, and settle each run as f, x or n in a signed git ledger."""


def main() -> NoReturn:
    gc.disable()  # the imports to come make nothing that a collection could free
    output.prepare_streams()
    app = App()
    args = sys.argv[1:]
    app.json = "--json" in takewhile(lambda arg: arg != "--", args)  # so that a usage error is JSON too
    try:
        code = _call(app, args)
    except BrokenPipeError:
        code = PIPE_CLOSED
    except (Exception, KeyboardInterrupt) as error:
        code, refusal = _explained(error)
        app.console.say("error", refusal.message)
        app.console.say("hint", refusal.hint)
        if app.json:
            with suppress(OSError):
                told = {"code": refusal.code, "message": refusal.message, "hint": refusal.hint}
                output.print_json("error", {"error": told})
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)  # Python's own way out is slow, and replaces the code if a stream is broken


def _call(app: App, args: list[str]) -> int:
    """Runs a command and returns its exit code. click's own `main` would answer a closed pipe with 1, a verdict."""
    try:
        with cli.make_context("git vibe", args, obj=app) as context:
            code = int(cli.invoke(context) or 0)
    except click.exceptions.Exit as done:
        code = done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        output.warn_raw(error.format_message())
        code = USAGE
    sys.stdout.flush()
    return code


def _explained(error: BaseException) -> tuple[int, Refusal]:
    """The exit code for an error, and what to tell the user."""
    match error:
        case Refusal():
            return REFUSED, error
        case click.UsageError():
            path = error.ctx.command_path if error.ctx else "git vibe"
            return USAGE, Refusal("usage", error.format_message(), f"{path} -h")
        case KeyboardInterrupt() | click.Abort():
            return INTERRUPTED, Refusal("interrupted", "interrupted", "what was recorded before stays recorded")
        case OSError():
            cause = ": ".join(str(each) for each in (error.filename, error.strerror or error) if each)
            hint = "check that it exists, that you may use it, and that the disk has room"
            return REFUSED, Refusal("system_error", cause, hint)
    output.warn_raw(traceback.format_exc())
    return BUG, Refusal("bug", f"this is a bug in git-vibe: {error!r}", "please report it with the lines above")
