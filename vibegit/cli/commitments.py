"""Commands for commitments."""

from pathlib import Path
from typing import Any, get_args

import click

from vibegit.cli import commitment_text as text
from vibegit.cli import options as shared
from vibegit.cli.app import App, Group, command, completer, id_argument
from vibegit.cli.run_text import hint
from vibegit.ledger import originals
from vibegit.model.commitment import Commitment
from vibegit.model.plans import Verdict, Wake
from vibegit.model.schedule import Standing
from vibegit.operations.commitments import view
lazy from vibegit.model.events import Resumed
lazy from vibegit.operations.commitments import record, waking, work


def _not_empty(context: click.Context, option: click.Parameter, note: str) -> str:
    if not note.strip():
        context.fail("--note is empty")
    return note.strip()


_ID = id_argument("id", "commitment")
_AT = click.option(
    "--at",
    metavar="REV",
    shell_complete=completer("branches"),
    help="The commit in question (default: its latest result, else HEAD).",
)
_NOTE = click.option("--note", required=True, metavar="TEXT", help="For the record.", callback=_not_empty)
_NOTHING = "nothing can run; `git vibe commitments list` says why"


@click.group(cls=Group)
def commitments() -> None:
    """Keep obligations that outlive a run and close only on evidence."""


def _view(app: App, state: Commitment) -> dict[str, Any]:
    return _with_excerpts(app, view.standing_of(app.space, state))


def _with_excerpts(app: App, standing: Standing) -> dict[str, Any]:
    """The view, with the test output that only this clone has."""
    state = originals.with_excerpts(app.space.repository, standing.commitment)
    return view.of(app.space.ledger, standing._replace(commitment=state))


def _worked(app: App, state: Commitment, stopped: str | None) -> dict[str, Any]:
    """The view, with why `work` stopped where the ledger gives no reason."""
    data = _view(app, state)
    return data | {"withheld": data["withheld"] or stopped}


def _show(app: App, state: Commitment) -> None:
    app.show("commitment", _view(app, state), text.full)


def _find(app: App, id: str) -> Commitment:
    return app.space.ledger.get(Commitment, id)


@command("open", "git vibe commitments open -f iso-weeks.yaml", commitments)
@click.option("-f", "--file", required=True, metavar="FILE", type=shared.PATH, help="The spec.")
def open_(app: App, file: Path) -> None:
    """Open a commitment."""
    _show(app, record.open_(app.space, file))


@command("list", "git vibe commitments list", commitments)
@click.option("--open", "only_open", is_flag=True, help="Leave out the closed ones.")
def list_(app: App, only_open: bool) -> None:
    """List commitments in rank order, with each score's parts and each hold's reason."""
    views = [_with_excerpts(app, each) for each in view.ranked(app.space, closed_too=not only_open)]
    lines = (line for each in views for line in text.listed(each))
    app.show("commitments", {"commitments": views}, lambda _: lines if views else ["no commitments"])


@command("show", "git vibe commitments show 7be204", commitments)
@_ID
def show(app: App, id: str) -> None:
    """Show one commitment."""
    _show(app, _find(app, id))


@command("next", "git vibe commitments next", commitments)
def next_(app: App) -> None:
    """Show the commitment that should be worked on next."""
    standing = view.best(app.space)
    best = _with_excerpts(app, standing) if standing else None
    app.show("commitments", {"commitment": best}, lambda _: text.full(best) if best else [_NOTHING])


@command("tick", "git vibe commitments tick", commitments)
def tick(app: App) -> None:
    """Wake and expire what is due. It starts no agent, and is safe to run from cron."""
    ticked = waking.tick(app.space)._asdict()
    app.show("tick", ticked, lambda _: [f"{what} {name}" for what, names in ticked.items() for name in names])


@command("work", "git vibe commitments work 7be204 --agent codex", commitments)
@id_argument("id", "commitment", required=False)
@shared.agent
@shared.timeout
def work_(app: App, id: str | None, agent: str | None, timeout: float) -> int:
    """Run episodes until a commitment is fulfilled or withheld; without an id, until none can run."""
    if id:
        views = [_worked(app, *work.one(app.space, _find(app, id).id, agent, timeout))]
        app.show("commitment", views[0], text.full)
    else:
        views = [_worked(app, state, stopped) for state, stopped in work.every(app.space, agent, timeout)]
        lines = [line for each in views for line in text.full(each)]
        app.show("commitments", {"commitments": views}, lambda _: lines or [_NOTHING])
    return 0 if all(each["verdict"] == "fulfilled" for each in views) else 3


@command("evaluate", "git vibe commitments evaluate 7be204 --at main", commitments)
@_ID
@_AT
def evaluate(app: App, id: str, at: str | None) -> int:
    """Check every criterion that the runtime can. Exits 1 if a required one fails, and 3 if one could not run."""
    data = _view(app, record.evaluate(app.space, _find(app, id), at))
    app.show("commitment", data, text.full)
    results = {each["result"] for each in data["criteria"] if each["required"]}
    if "failed" in results:
        return 1
    if "unknown" in results:
        return 3
    return 0


@command(
    "assert",
    "git vibe commitments assert 7be204 readable --note 'See the example.' --cite examples/weeks.py",
    commitments,
)
@_ID
@click.argument("criterion")
@_NOTE
@click.option("--cite", metavar="PATH", help="A file at that commit which bears the statement out.")
@_AT
def assert_(app: App, id: str, criterion: str, note: str, cite: str | None, at: str | None) -> None:
    """State that a criterion holds. No statement passes one that the runtime can check."""
    _show(app, record.assert_(app.space, _find(app, id), criterion, note, cite, at))


@command("attest", "git vibe commitments attest 7be204 legal --note 'Approved on the 4th.'", commitments)
@_ID
@click.argument("criterion")
@_NOTE
@_AT
def attest(app: App, id: str, criterion: str, note: str, at: str | None) -> None:
    """Vouch for a criterion with your own signing key."""
    _show(app, record.attest(app.space, _find(app, id), criterion, note, at))


@command("suspend", "git vibe commitments suspend 7be204 --until 2027-06-01", commitments)
@_ID
@click.option("--question", metavar="TEXT", help="Until someone answers, with resume.")
@click.option("--until", metavar="WHEN", help="Until a time, or for a span such as 3d.")
@click.option("--cron", metavar="EXPR", help="Until a schedule next comes round.")
@click.option("--criterion", metavar="C", help="Until this criterion passes.")
@click.option(
    "--after", metavar="ID", shell_complete=completer("ids", "commitment"), help="Until another commitment closes."
)
@click.option("--signal", metavar="NAME", help="Until this signal is sent.")
def suspend(app: App, id: str, **conditions: Any) -> None:
    """Hold a commitment until one condition is met."""
    given: dict[Any, str] = {kind: subject for kind, subject in conditions.items() if subject is not None}
    if len(given) != 1:
        raise click.UsageError(f"give exactly one of {', '.join(f'--{kind}' for kind in conditions)}")
    kind, subject = given.popitem()
    _show(app, waking.suspend(app.space, _find(app, id), Wake(kind=kind, subject=subject)))


@command("resume", "git vibe commitments resume 7be204 --note 'Round half to even.'", commitments)
@_ID
@_NOTE
def resume(app: App, id: str, note: str) -> None:
    """End a suspension, a block or a stall. Later episodes are given the note."""
    _show(app, record.record(app.space, _find(app, id), Resumed(note)))


@command("signal", "git vibe commitments signal vendor-ready", commitments)
@click.argument("name")
def signal(app: App, name: str) -> None:
    """Record an outside event. The next tick wakes what waits for it."""
    waking.send(app.space, name)
    app.show("signal", {"signal": name}, lambda _: [f"sent {name}", *hint("git vibe commitments tick")])


@command("amend", "git vibe commitments amend 7be204 -f more-budget.yaml", commitments)
@_ID
@click.option("-f", "--file", metavar="FILE", type=shared.PATH, help="The keys of the spec that change.")
@click.option("--pin/--unpin", "pinned", default=None, help="Put it first in the schedule, or take that back.")
def amend(app: App, id: str, file: Path | None, pinned: bool | None) -> None:
    """Add criteria, move the budget, deadline or pin, or clear a stall."""
    _show(app, record.amend(app.space, _find(app, id), file, pinned))


@command("close", "git vibe commitments close 7be204 --verdict fulfilled", commitments)
@_ID
@click.option(
    "--verdict", required=True, type=click.Choice(get_args(Verdict), False), help="Only fulfilled needs evidence."
)
@click.option(
    "--by", metavar="ID", shell_complete=completer("ids", "commitment"), help="The commitment that supersedes it."
)
@click.option("--note", default="", metavar="TEXT", help="For the record.")
@_AT
def close(app: App, id: str, verdict: Verdict, by: str | None, note: str, at: str | None) -> None:
    """Close a commitment for good."""
    _show(app, record.close(app.space, _find(app, id), verdict, by=by, note=note, revision=at))
