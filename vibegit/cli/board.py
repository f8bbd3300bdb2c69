"""The command that writes the board."""

import sys
from pathlib import Path
lazy import webbrowser

import click

from vibegit.cli import options as shared
from vibegit.cli.app import App, command
from vibegit.cli.options import past_time
from vibegit.model.text import count
lazy from vibegit.cli.page import render
lazy from vibegit.operations.board import changes
lazy from vibegit.operations.board.contents import Board


@command("board", "git vibe board --open\ngit vibe board --since 30d --no-source -o public/index.html")
@click.option("-o", "--output", "file", metavar="FILE", type=shared.PATH, help="Where to write it; - is stdout.")
@click.option("--open", "launch", is_flag=True, help="Show it in the browser.")
@click.option("--since", metavar="WHEN", help="Only runs launched since a date, or within a span such as 30d.")
@click.option(
    "--limit",
    type=click.IntRange(1, 2**62),
    default=20_000,
    metavar="N",
    help="At most this many runs, the newest (default: 20000).",
)
@click.option(
    "--diffs",
    type=click.IntRange(1, 2**62),
    default=100,
    metavar="N",
    help="At most this many diffs, first those of work that waits (default: 100).",
)
@click.option(
    "--no-source", is_flag=True, help="Leave the diffs out, so that the page holds only what the ledger does."
)
def board(
    app: App, file: Path | None, launch: bool, since: str | None, limit: int, diffs: int, no_source: bool
) -> None:
    """Write the status, and each run with its diff, as one self-contained HTML page.

    Without -o, the page goes to stdout if that is redirected, and otherwise to .git/vibe/board.html.
    """
    to_stdout = _goes_to_stdout(file, needs_file=app.json or launch)
    since_time = past_time(since)
    made = Board(app.space, since_time, limit)
    source = None if no_source else changes.read(app.space, made.most_wanted(), diffs)
    page = render(made, source)
    integrity = app.integrity()
    if made.left_out["runs"] and len(made.runs) == limit:
        app.console.warn(f"the page leaves out {count(made.left_out['runs'], 'older run')}; --limit takes in more")
    if source and source.shown:
        app.console.note(f"the page holds source code, in {count(source.shown, 'diff')}; --no-source leaves it out")
    if to_stdout:
        app.console.clear()
        sys.stdout.buffer.write(page)
        return
    path = (file or app.space.repository.local / "board.html").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(page)
    data = {
        "path": str(path),
        "tip": made.tip,
        "runs": len(made.runs),
        "open": len(made.open),
        "counts": made.counts,
        "diffs": source.shown if source else 0,
        "diffs_left_out": len(source.left_out) if source else None,
        "left_out": made.left_out,
        "integrity": integrity,
    }
    summary = f"{count(len(made.runs), 'run')}; needs you: {made.counts['needs_you']:,}; {path.as_uri()}"
    app.show("board", data, lambda _: [summary])
    if launch:
        _open_in_browser(app, path)


def _goes_to_stdout(file: Path | None, *, needs_file: bool) -> bool:
    if file is None:
        return not needs_file and not sys.stdout.isatty()
    if str(file) != "-":
        return False
    if needs_file:
        raise click.UsageError("--json and --open need a file, and -o - names none")
    return True


def _open_in_browser(app: App, path: Path) -> None:
    if not webbrowser.open(path.as_uri()):
        app.console.warn("no browser was found; BROWSER can name one")
