"""`ship`, `dou` and `audit`: three names for one set of verbs."""

from pathlib import Path
from typing import Any, NamedTuple

import click

from vibegit.cli import lifecycle_text, output
from vibegit.cli import options as shared
from vibegit.cli.app import App, Callback, Group, command, id_argument, stack
from vibegit.ledger.index import Selection
from vibegit.model.baton import Baton
from vibegit.model.errors import Refusal
from vibegit.model.plans import Verb
from vibegit.operations.lifecycles import standing, view
lazy from vibegit.cli.showing import show_run
lazy from vibegit.model.settlement import ended_cleanly
lazy from vibegit.operations.delivery import seal as sealing
lazy from vibegit.operations.lifecycles import export as exporting
lazy from vibegit.operations.lifecycles import stages, verbs
lazy from vibegit.operations.proving.options import Options
lazy from vibegit.operations.runs import control
lazy from vibegit.operations.sync.sync import receive

_LIFE = id_argument("id", "lifecycle", required=False)
_AWAIT = click.option("--await", "wait", is_flag=True, help="Run stage after stage, for as long as none needs you.")


class _VerbHelp(NamedTuple):
    summary: str
    example_arguments: str
    options: Callback


_FORCE = click.option("--force", is_flag=True, help="Stop a live stage, and go on without missing reports.")
_FINDING = click.option("--finding", required=True, metavar="TEXT", help="Its text, or its number in `status`.")
_STAGE = click.option("--stage", required=True, metavar="STAGE", help="The stage to run next.")
_STEERING: dict[Verb, _VerbHelp] = {
    "approve": _VerbHelp("Launch the stage that the baton holds.", "", stack(_FORCE, _AWAIT)),
    "interrupt": _VerbHelp("Stop the live stage, and keep its work.", " --reason 'Wrong approach.'", stack()),
    "force-audit": _VerbHelp("Point the baton at the audit stage.", " --reason 'The evidence is thin.'", stack()),
    "accept-dou": _VerbHelp(
        "Accept one finding of the audit's or the dou stage's report.", " --finding 'No changelog entry yet.'", _FINDING
    ),
    "fallback": _VerbHelp("Point the baton at an earlier stage.", " --stage implement", _STAGE),
}


def _show(app: App, baton: Baton, *, awaited: bool = False) -> int:
    """Prints a lifecycle's status, and returns the exit code for a command that launches."""
    app.show("lifecycle", view.of(app.space.repository, baton), lifecycle_text.status)
    return 3 if awaited and baton.phase != "completed" else 0


def _find(app: App, name: str, id: str | None) -> Baton:
    return standing.baton(app.space.ledger, standing.find(app.space.ledger, name, id))


def _group(name: str, summary: str) -> click.Group:
    """One of the three commands, with all the verbs."""
    group = Group(name, help=summary)
    _add_start(group, name)
    _add_queries(group, name)
    for verb in _STEERING:
        _add_verb(group, name, verb)
    return group


def _add_start(group: click.Group, name: str) -> None:
    @command("start", f"git vibe {name} start --agent claude -f task.md --await", group)
    @shared.prompt
    @shared.agent
    @click.option("--manifest", metavar="FILE", type=shared.PATH, help="The stages, in place of the built-in ones.")
    @shared.proof
    @shared.deliver_to
    @shared.commitment
    @shared.timeout
    @_AWAIT
    def start(app: App, prompt: str, agent: str | None, manifest: Path | None, options: Options, **rest: Any) -> int:
        """Start a lifecycle, and launch its first stage."""
        if name == "ship" and not (prompt.strip() or manifest or rest["commitment"]):
            raise click.UsageError("say what to do, with -p TEXT or -f FILE")
        app.space.open_to_jobs(options.opening(app.space.config.permissions))
        baton = stages.start(app.space, name, prompt, agent, manifest, options.for_task(prompt), **rest)
        return _show(app, baton, awaited=rest["wait"])


def _add_queries(group: click.Group, name: str) -> None:
    @command("runs", f"git vibe {name} runs --all", group)
    @click.option("--all", "every", is_flag=True, help="Include the other commands' lifecycles.")
    @click.option("--limit", type=click.IntRange(0, 2**62), metavar="N", help="At most this many.")
    def runs(app: App, every: bool, limit: int | None) -> None:
        """List lifecycles, newest first."""
        ledger = app.space.ledger
        lives = ledger.select(Selection("lifecycle", skill=None if every else name), limit)
        views = [view.of(app.space.repository, standing.baton(ledger, life)) for life in lives]
        lines = [line for each in views for line in lifecycle_text.heading(each)]
        app.show("lifecycles", {"lifecycles": views}, lambda _: lines or ["no lifecycles"])

    @command("status", f"git vibe {name} status", group)
    @_LIFE
    def status(app: App, id: str | None) -> None:
        """Show where a lifecycle stands, and what to type next."""
        _show(app, _find(app, name, id))

    @command("await", f"git vibe {name} await", group)
    @_LIFE
    def await_(app: App, id: str | None) -> int:
        """Wait until the live stage has ended."""
        baton = _find(app, name, id)
        clean = baton.run is not None and ended_cleanly(control.wait(app.space, baton.run.id))
        _show(app, standing.latest(app.space.ledger, baton.life.id))
        return 0 if clean else 3

    @command("export", f"git vibe {name} export -o handover/", group)
    @_LIFE
    @click.option(
        "-o", "--output", "folder", required=True, metavar="DIR", type=shared.PATH, help="Where to write them."
    )
    def export(app: App, id: str | None, folder: Path) -> None:
        """Write state.json, report.md and transcript.log."""
        baton = _find(app, name, id)
        data = view.of(app.space.repository, baton)
        exporting.export(app.space, baton, output.as_json("lifecycle", data), folder)
        files = [str(folder / each) for each in exporting.FILES]
        app.show("lifecycle", data | {"files": files}, lambda _: [f"wrote {each}" for each in files])


def _add_verb(group: click.Group, name: str, verb: Verb) -> None:
    shown = _STEERING[verb]

    @command(verb, f"git vibe {name} {verb}{shown.example_arguments}", group, help=shown.summary)
    @_LIFE
    @shown.options
    @click.option("--reason", default="", metavar="TEXT", help="Why, for the record.")
    def steer(app: App, id: str | None, reason: str, **details: Any) -> int:
        baton = verbs.steer(app.space, standing.find(app.space.ledger, name, id), verb, reason, **details)
        return _show(app, baton, awaited=details.get("wait", False))


ship = _group("ship", "Take a task through plan, implement, review, audit and dou; seal work.")
dou = _group("dou", "List what is still undone, as a lifecycle.")
audit = _group("audit", "Try to disprove a claim, as a lifecycle.")


@command("seal", "git vibe ship seal 3fa9c1", ship)
@id_argument("run", "run", "lifecycle")
@click.option("--offline", is_flag=True, help="Do not ask the remote first, whatever teammates have recorded there.")
def seal(app: App, run: str, offline: bool) -> None:
    """Prove a delivered run afresh, then sign its tag with your own key."""
    if not offline:
        _ask_the_remote(app)
    show_run(app, sealing.ship(app.space, run))


def _ask_the_remote(app: App) -> None:
    """Takes in what teammates have synced, since it may hold an objection."""
    try:
        receive(app.space)
    except Refusal as refusal:
        if refusal.code != "remote_unreachable":
            raise
        hint = "a teammate's objection may be there; try again, or seal without asking: add --offline"
        raise Refusal(refusal.code, refusal.message, hint) from None
