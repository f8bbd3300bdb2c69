"""Questions about the ledger's runs."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial

import click

from vibegit.cli import run_text
from vibegit.cli.app import App, Group, command, completer, id_argument
from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View
from vibegit.cli.showing import view_of
from vibegit.ledger.index import Selection
from vibegit.operations.runs import run_files, view
from vibegit.operations.runs import settlements as queries
lazy from vibegit.cli.options import past_time

_SCREENFUL = 50


@click.group(cls=Group, invoke_without_command=True)
@click.option("--json", is_flag=True, help="Print one JSON object.")
@click.pass_context
def settlements(ctx: click.Context, json: bool) -> None:
    """Count, list and inspect runs. Without a command, the summary."""
    ctx.meta["json"] = json
    if not ctx.invoked_subcommand:
        ctx.invoke(summary)


@command("summary", "git vibe settlements summary", settlements)
def summary(app: App) -> None:
    """Count the runs in each bucket."""

    def text(data: View) -> Iterator[Line]:
        for bucket, meaning in (
            ("f", "finalized"),
            ("x", "failed"),
            ("n", f"not proven; open: {data['open']:,}"),
        ):
            yield paint(bucket, bucket), f" {data['counts'][bucket]:7,}  {meaning}"
        if data["running"]:
            yield paint("·", "dim"), f" {data['running']:7,}  running"
        yield from run_text.hint("git vibe status" if data["open"] else None)

    tally = queries.tally(app.space.ledger)
    app.show("settlements", {**tally._asdict(), "integrity": app.integrity()}, text)


@command("list", "git vibe settlements list --bucket n --since 7d", settlements)
@click.option("--bucket", type=click.Choice(("f", "x", "n"), False), help="Only this bucket.")
@click.option("--agent", metavar="NAME", shell_complete=completer("agents"), help="Only this agent's runs.")
@click.option("--skill", metavar="NAME", help="Only runs of this skill.")
@click.option("--since", metavar="WHEN", help="Only runs launched since a date, or within a span such as 7d.")
@click.option("--finding", metavar="CODE", help="Only runs with this finding.")
@click.option("--open", "inbox", is_flag=True, help="The inbox: n runs that nobody has reviewed, by cause.")
@click.option(
    "--limit",
    type=click.IntRange(0, 2**62),
    metavar="N",
    help=f"At most this many (default: {_SCREENFUL} on a terminal, else all).",
)
def list_(
    app: App,
    bucket: str | None,
    agent: str | None,
    skill: str | None,
    since: str | None,
    finding: str | None,
    inbox: bool,
    limit: int | None,
) -> None:
    """List runs, newest first."""
    if limit is None and not app.json and sys.stdout.isatty():
        limit = _SCREENFUL
    after = past_time(since)
    selection = Selection(status=bucket, agent=agent, skill=skill, since=after, finding=finding, inbox=inbox)
    matched, runs = queries.listing(app.space.ledger, selection, limit)
    see = partial(view.of, app.space.ledger)
    data = {"matched": matched, "runs": map(see, runs), "integrity": app.integrity()}
    if inbox:
        groups: dict[str, list[str]] = {}
        for each in map(see, runs):
            groups.setdefault(each["cause"], []).append(each["run_id"])
        data["groups"] = groups
    app.show("settlements", data, _listing)


def _listing(data: View) -> Iterator[Line]:
    shown = 0
    for heading, runs in _under_headings(data):
        if heading:
            yield paint(heading, "bold")
        for run in runs:
            yield from run_text.listed(run)
            shown += 1
    if data["matched"] > shown:
        yield paint(f"and {data['matched'] - shown:,} more; --limit shows them", "dim")
    elif not shown:
        yield "nothing needs attention" if "groups" in data else "no runs match"


def _under_headings(data: View) -> Iterator[tuple[str | None, Iterable[View]]]:
    """The inbox's runs under their causes, and any other list's under no heading."""
    if "groups" not in data:
        yield None, data["runs"]
        return
    by_id = {run["run_id"]: run for run in data["runs"]}
    for cause, ids in data["groups"].items():
        yield f"{cause} ({len(ids)})", [by_id[run_id] for run_id in ids]


@command("inspect", "git vibe settlements inspect 3fa9c1", settlements)
@id_argument("run", "run")
def inspect(app: App, run: str) -> None:
    """Show one run in full."""
    found = view_of(app, run_files.find(app.space.ledger, run))
    app.show("settlements", found | {"integrity": app.integrity()}, run_text.inspected)


@command("revalidatable", "git vibe settlements revalidatable", settlements)
def revalidatable(app: App) -> None:
    """List runs whose report and transcript still match their digests."""
    runs = [
        view_of(app, run_files.as_it_stands(app.space.ledger, run)) for run in queries.revalidatable(app.space.ledger)
    ]
    app.show("settlements", {"matched": len(runs), "runs": runs, "integrity": app.integrity()}, _listing)
