"""`ship`, `dou` and `audit`: three names for one set of verbs."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vibegit.cli import options as shared
from vibegit.cli import output
from vibegit.cli.app import App, Callback, Group, command, id_argument, stack
from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View, hint, row
from vibegit.ledger.index import Selection
from vibegit.model.baton import Baton
from vibegit.model.plans import Verb
from vibegit.model.text import count, one_line
from vibegit.operations.lifecycles import standing, view

if TYPE_CHECKING:
    from vibegit.operations.proving.options import Options

_LIFE = id_argument("id", "lifecycle", required=False)
_TONES = {"completed": "f", "failed": "x", "running": "bold"}
_RECENT_ACTIONS = 5

_AWAIT = click.option("--await", "wait", is_flag=True, help="Run stage after stage, for as long as none needs you.")

_STEERING: dict[Verb, tuple[str, str, Callback]] = {
    "approve": (
        "Launch the stage that the baton holds.", "",
        stack(
            click.option("--force", is_flag=True, help="Stop a live stage, and go on without missing reports."), _AWAIT
        ),
    ),
    "interrupt": ("Stop the live stage, and keep its work.", " --reason 'Wrong approach.'", stack()),
    "force-audit": ("Point the baton at the audit stage.", " --reason 'The evidence is thin.'", stack()),
    "accept-dou": (
        "Accept one open finding for this release.", " --finding 'No changelog entry yet.'",
        click.option("--finding", required=True, metavar="TEXT", help="What is left undone."),
    ),
    "fallback": (
        "Point the baton at an earlier stage.", " --stage implement",
        click.option("--stage", required=True, metavar="STAGE", help="The stage to run next."),
    ),
}  # fmt: skip


def _mark(leg: View | None) -> tuple[str, str]:
    if leg is None:
        return "○", "dim"
    if not leg["bucket"]:
        return "●", "bold"
    return ("✗", "n") if not leg["clean"] else ("↩", "n") if leg["sent_back_to"] else ("✓", "f")


def _progress(data: View) -> Iterator[str]:
    """Each stage of the manifest, marked by how it last ended. What looked at an earlier write is to do again."""
    latest = {each["stage"]: each for each in data["stages"]}
    written = False
    for position, name in enumerate(data["manifest"]["stages"]):
        leg = latest.get(name)
        overtaken = written and leg and not leg["current"] and leg["run_id"] != data["run_id"]
        written = written or bool(leg and leg["phase"] == "write" and leg["current"])
        mark, tone = _mark(None if overtaken else leg)
        times = sum(each["stage"] == name for each in data["stages"])
        yield paint(" → " * bool(position), "dim")
        yield paint(f"{mark} {name}{f' ({times})' * (times > 1)}", tone)


def _heading(data: View) -> Iterator[Line]:
    state = data["state"] + f" ({data['doubt']})" * bool(data["doubt"])
    title = f"  {one_line(data['title'])}" * bool(data["title"])
    yield paint(data["id"], "bold"), "  ", paint(state, _TONES.get(state, "n")), title
    yield ("   ", *_progress(data))


def _baton(data: View) -> str:
    baton, missing = data["baton"], len(data["baton"]["missing"])
    coming = sum(not each["bucket"] and not each["report_path"] for each in data["stages"])
    onward = f"next is {baton['next_stage']}, by {baton['next_agent']}" if baton["next_stage"] else "no next stage"
    lacking = f", {missing - coming} missing" * (missing > coming)
    return f"{one_line(onward)}; holds {count(len(baton['reports']) - missing, 'report')}{lacking}"


def _dou(data: View) -> str:
    index, counted = data["dou_index"], len(data["accepted_since_write"])
    lapsed = len(data["accepted_dou"]) - counted
    if index is None and not data["accepted_dou"]:
        return ""
    earlier = f" ({lapsed} more for an earlier write)" * bool(lapsed)
    return f"{'unknown' if index is None else f'{index} open'}, {counted} accepted{earlier}"


def _status(data: View) -> Iterator[Line]:
    leg, actions = next(reversed(data["stages"]), None), data["operator_actions"]
    recent = (each["action"] + " (refused)" * bool(each["refused"]) for each in actions[-_RECENT_ACTIONS:])
    alive = data["worker"]["alive"] and f"alive, pid {data['worker']['pid']}"
    rows = {
        "stage": leg and f"{leg['stage']}, by {one_line(leg['agent'])}: {leg['run_id']}\n{one_line(leg['fact'])}",
        "worker": "dead, without a report" if data["worker_dead_without_report"] else alive,
        "report": leg and leg["report_path"] and f"git show vibe/ledger:{leg['report_path']}",
        "baton": _baton(data),
        "dou": _dou(data),
        "steered": "… " * (len(actions) > _RECENT_ACTIONS) + ", ".join(recent),
        "because": data["state"] == "failed" and "it used up its launches without completing",
        "no seal": data["state"] == "completed" and "\n".join(data["seal_needs"] or ()),
    }
    yield from _heading(data)
    yield from (row(label, text) for label, text in rows.items() if text)
    yield from hint(data["next"])


def _show(app: App, baton: Baton, *, awaited: bool = False) -> int:
    """Returns the exit code of a command that launches."""
    app.show("lifecycle", view.of(app.space.repository, baton), _status)
    return 3 if awaited and baton.phase != "completed" else 0


def _group(name: str, summary: str) -> click.Group:
    group, prefix = Group(name, help=summary), f"git vibe {name}"

    def find(app: App, id: str | None) -> Baton:
        return standing.baton(app.space.ledger, standing.find(app.space.ledger, name, id))

    @command("start", f"{prefix} start --agent claude -f task.md --await", group)
    @shared.prompt
    @shared.agent
    @click.option("--manifest", metavar="FILE", type=shared.PATH, help="The stages, in place of the built-in ones.")
    @shared.proof
    @shared.deliver_to
    @shared.commitment
    @shared.timeout
    @_AWAIT
    def start(app: App, prompt: str, agent: str | None, manifest: Path | None, options: "Options", **rest: Any) -> int:
        """Start a lifecycle, and launch its first stage."""
        from vibegit.operations.lifecycles import stages

        if name == "ship" and not (prompt.strip() or manifest or rest["commitment"]):
            raise click.UsageError("say what to do, with -p TEXT or -f FILE")
        app.space.open_to_jobs(options.opening(app.space.config.permissions))
        baton = stages.start(app.space, name, prompt, agent, manifest, options.for_task(prompt), **rest)
        return _show(app, baton, awaited=rest["wait"])

    @command("runs", f"{prefix} runs --all", group)
    @click.option("--all", "every", is_flag=True, help="Include the other commands' lifecycles.")
    @click.option("--limit", type=click.IntRange(0, 2**62), metavar="N", help="At most this many.")
    def runs(app: App, every: bool, limit: int | None) -> None:
        """List lifecycles, newest first."""
        ledger = app.space.ledger
        lives = ledger.select(Selection("lifecycle", skill=None if every else name), limit)
        views = [view.of(app.space.repository, standing.baton(ledger, life)) for life in lives]
        lines = [line for each in views for line in _heading(each)]
        app.show("lifecycles", {"lifecycles": views}, lambda _: lines or ["no lifecycles"])

    @command("status", f"{prefix} status", group)
    @_LIFE
    def status(app: App, id: str | None) -> None:
        """Show where a lifecycle stands, and what to type next."""
        _show(app, find(app, id))

    @command("await", f"{prefix} await", group)
    @_LIFE
    def await_(app: App, id: str | None) -> int:
        """Wait until the live stage has ended."""
        from vibegit.model.settlement import ended_cleanly
        from vibegit.operations.runs import control

        baton = find(app, id)
        clean = baton.run is not None and ended_cleanly(control.wait(app.space, baton.run.id))
        _show(app, standing.latest(app.space.ledger, baton.life.id))
        return 0 if clean else 3

    @command("export", f"{prefix} export -o handover/", group)
    @_LIFE
    @click.option(
        "-o", "--output", "folder", required=True, metavar="DIR", type=shared.PATH, help="Where to write them."
    )
    def export(app: App, id: str | None, folder: Path) -> None:
        """Write state.json, report.md and transcript.log."""
        from vibegit.operations.lifecycles import export

        baton = find(app, id)
        data = view.of(app.space.repository, baton)
        export.export(app.space, baton, output.as_json("lifecycle", data), folder)
        files = [str(folder / each) for each in export.FILES]
        app.show("lifecycle", data | {"files": files}, lambda _: [f"wrote {each}" for each in files])

    for verb in _STEERING:
        _add_verb(group, name, verb)
    return group


def _add_verb(group: click.Group, name: str, verb: Verb) -> None:
    summary, arguments, own_options = _STEERING[verb]

    @command(verb, f"git vibe {name} {verb}{arguments}", group, help=summary)
    @_LIFE
    @own_options
    @click.option("--reason", default="", metavar="TEXT", help="Why, for the record.")
    def steer(app: App, id: str | None, reason: str, **details: Any) -> int:
        from vibegit.operations.lifecycles.verbs import steer

        baton = steer(app.space, standing.find(app.space.ledger, name, id), verb, reason, **details)
        return _show(app, baton, awaited=details.get("wait", False))


ship = _group("ship", "Take a task through plan, implement, review, audit and dou; seal work.")
dou = _group("dou", "List what is still undone, as a lifecycle.")
audit = _group("audit", "Try to disprove a claim, as a lifecycle.")


@command("seal", "git vibe ship seal 3fa9c1", ship)
@id_argument("run", "run", "lifecycle")
def seal(app: App, run: str) -> None:
    """Prove a delivered run afresh, then sign its tag with your own key."""
    from vibegit.cli.runs import show_run
    from vibegit.operations.delivery import seal

    show_run(app, seal.ship(app.space, run))
