"""The page that a person opens each morning."""

import sys

import click

from vibegit.cli import task_text
from vibegit.cli.app import App, command
from vibegit.operations import status

_ON_A_TERMINAL, _OTHERWISE = 10, 50


@command("status", "git vibe status")
@click.option(
    "--limit",
    type=click.IntRange(0, 2**62),
    metavar="N",
    help=f"At most this many in each section (default: {_ON_A_TERMINAL} on a terminal, else {_OTHERWISE}).",
)
def status_(app: App, limit: int | None) -> None:
    """Show what needs you, what is running, and what is ready to land or to seal."""
    if limit is None:
        limit = _ON_A_TERMINAL if sys.stdout.isatty() and not app.json else _OTHERWISE
    app.show("status", status.of(app.space, limit) | {"integrity": app.integrity()}, task_text.status)
