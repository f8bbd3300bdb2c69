"""Commands that judge work, and show it."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
lazy from msgspec.structs import asdict

from vibegit.cli import options as shared
from vibegit.cli import output, run_text
from vibegit.cli.app import App, command, id_argument
from vibegit.cli.showing import show_run, view_of
lazy from vibegit.cli import ci_text, diff_text, pager
lazy from vibegit.operations.lifecycles.standing import run_to_ship
lazy from vibegit.operations.proving import check, view
lazy from vibegit.operations.proving.options import Options
lazy from vibegit.operations.proving.reading import reading_engine
lazy from vibegit.operations.runs import control, diff, external, prove, reports

_BY_PROOF = {"passed": 0, "failed": 1}
_MARKDOWN = click.option("--markdown", is_flag=True, help="Print Markdown, for a job summary or a comment.")
_BASE = click.option(
    "--base",
    metavar="REV",
    shell_complete=shared.BRANCHES,
    help="What to compare with (default: where the work left the default branch).",
)


@command("check", "git vibe check --base main --verify 'python -m pytest -q'")
@_BASE
@shared.proof
@shared.accept
@click.option("--reason", metavar="TEXT", expose_value=False, help="Taken as `prove` takes it, and not recorded.")
@_MARKDOWN
def check_(app: App, base: str | None, options: Options, markdown: bool) -> int:
    """Prove the working tree. It needs no set-up and records nothing."""
    checked = check.check(app.space, base, options)
    arguments = options.as_arguments()
    if base:
        arguments = ["--base", base, *arguments]
    seen = view.of_check(checked.base, checked.proof, checked.terms, arguments)
    app.show("check", seen, ci_text.checked if markdown else run_text.checked)
    ci_text.annotate(seen)
    return _BY_PROOF.get(checked.status, 3)


@command("prove", "git vibe prove 3fa9c1 --expect preserve")
@id_argument("run", "run")
@shared.proof
@shared.accept
@click.option("--reason", default="", metavar="TEXT", help="Why the terms change, or why a failure does not count.")
def prove_(app: App, run: str, options: Options, reason: str) -> int:
    """Prove a run again. Changed terms go on the record."""
    return show_run(app, prove.again(app.space, control.recovered(app.space, run), options, reason))


@command("record", "git vibe record origin/fix-rounding --agent copilot")
@click.argument("rev", default="HEAD", shell_complete=shared.BRANCHES)
@_BASE
@click.option("--agent", default="external", metavar="NAME", help="Who did the work (default: external).")
@shared.prompt
@shared.proof
@shared.deliver_to
def record(
    app: App, rev: str, base: str | None, agent: str, prompt: str, options: Options, deliver_to: str | None
) -> int:
    """Prove commits that were made elsewhere, such as a pull request, and settle them as a run."""
    return show_run(app, external.record(app.space, rev, base, agent, prompt, options, deliver_to))


@command("diff", "git vibe diff 3fa9c1 -- src/")
@id_argument("run", "run", "lifecycle")
@click.option("--stat", is_flag=True, help="Only the files, their sizes and their evidence.")
@click.option("--color/--no-color", "colour", default=None, help="Colour it or not (default: as git diff does).")
@_MARKDOWN
@click.argument("paths", nargs=-1, metavar="[-- PATH...]")
def diff_(app: App, run: str, stat: bool, colour: bool | None, markdown: bool, paths: tuple[str, ...]) -> None:
    """Show a run's change, with each function's evidence, and changed expectations first."""
    space = app.space
    found = run_to_ship(space, run)
    with reading_engine(space) as proofs:
        files = diff.files(space, proofs, found, paths, stat=stat)
    seen = view_of(app, found) | {"files": files}
    if app.json or markdown:
        app.show("diff", seen, ci_text.diff)
    else:
        lines = diff_text.stat(seen) if stat else diff_text.patch(seen, is_for_reading=sys.stdout.isatty())
        pager.page(space.repository, lines, colour=colour)
    ci_text.annotate(seen)


@command("lint", "git vibe lint .vibe/reports/*.md")
@click.argument("files", nargs=-1, required=True, type=shared.PATH)
def lint(app: App, files: tuple[Path, ...]) -> int:
    """Check reports against the frontmatter contract."""

    def text(data: dict[str, Any]) -> Iterator[output.Line]:
        for file in data["files"]:
            for error in file["errors"]:
                yield f"{file['path']}:{error['line']}: ", output.paint(error["code"], "x"), f": {error['message']}"
            if not file["errors"]:
                yield f"{file['path']}: ", output.paint("ok", "f")

    linted = [{"path": str(path), "errors": [asdict(error) for error in reports.lint(path)]} for path in files]
    app.show("lint", {"files": linted}, text)
    return 1 if any(file["errors"] for file in linted) else 0
