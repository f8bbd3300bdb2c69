"""Commands that set a repository up and keep it tidy."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from vibegit.cli import output
from vibegit.cli.app import App, Command, command, completer
from vibegit.cli.options import PATH, past_time
from vibegit.cli.output import Line, paint
from vibegit.cli.run_text import View, hint, row
from vibegit.model.names import CONFIG
from vibegit.model.text import count
lazy from vibegit.cli.hooks import lines_to_add
lazy from vibegit.operations.upkeep.demo import Demo
lazy from vibegit.operations.upkeep.doctor import examine
lazy from vibegit.operations.upkeep.gc import collect
lazy from vibegit.operations.upkeep.setup import init

_READINESS = {
    True: ("ready", "f"),
    False: ("not ready", "n"),
    None: ("set up, but the tests were not seen to pass", "n"),
}
_STATUSES = {"ok": ("ok", "f"), "warn": ("warn", "n"), "fail": ("FAIL", "x"), "skipped": ("-", "dim")}


@command("demo", "git vibe demo")
@click.argument("folder", metavar="[DIR]", required=False, type=PATH)
def demo(app: App, folder: Path | None) -> None:
    """Watch honest, lying and cheating workers settle, in a throwaway repository."""
    shown = Demo(folder)
    for title, line, printed in shown.steps(colour=output.has_colour(sys.stdout) and not app.json):
        if not app.json:
            heading = [paint(f"\n# {title}", "bold")] if title else []
            output.print_lines([*heading, paint(f"$ {line}", "dim")])
            click.echo(printed, nl=False, color=True)
    data = {"repository": str(shown.repo), "runs": shown.runs, "seal": f"seal/{shown.runs['honest']}"}
    closing = f"\nLook around in {shown.repo}, then try `git vibe check` on a branch of your own."
    app.show("demo", data, lambda _: [closing])


@command("init", "git vibe init --verify 'python -m pytest -q'")
@click.option("--verify", metavar="CMD", help="The test command (default: detected).")
@click.option("--no-hooks", is_flag=True, help="Install no git hooks.")
def init_(app: App, verify: str | None, no_hooks: bool) -> None:
    """Start a ledger here, find the test command, and try it."""

    def text(data: View) -> Iterator[Line]:
        trial = data["trial"]
        yield paint(*_READINESS[trial["ok"]])
        yield row("ledger", f"{data['root'][:12]}, {'new' if data['created'] else 'as it was'}, pinned in {CONFIG}")
        yield row("verifier", "\n".join(filter(None, (data["verify"], trial["message"]))))
        if data["left_out"]:
            yield row("not run", "\n".join(data["left_out"]))
        yield row("ship key", data["ship_key"] or "none yet; `git vibe ship seal` says how to set one up")
        yield row("hooks", ", ".join(data["hooks"]) or "none")
        yield from lines_to_add(data["lines_to_add"])
        yield from hint(trial["fix"] or f"commit {CONFIG}, then: git vibe run --agent claude -p 'your task'")

    done = init(app.space, verify, with_hooks=not no_hooks)
    app.show("init", done._asdict() | {"trial": done.trial._asdict()}, text)


@command("doctor", "git vibe doctor")
@click.option("--quick", is_flag=True, help="Do not run the verifier.")
def doctor(app: App, quick: bool) -> int:
    """Check git, hooks, keys, agents and the verifier, and say how to fix each.

    Exits 1 if a check fails. A warning leaves the exit code at 0.
    """
    checks = []
    for name, found in examine(lambda: app.space, trial=not quick):
        checks.append({"name": name, **found._asdict()})
        if not app.json:
            app.console.clear()
            output.print_lines(_diagnosis(checks[-1]))
    ok = all(check["status"] != "fail" for check in checks)
    app.show("doctor", {"ok": ok, "checks": checks}, lambda _: [])
    return 0 if ok else 1


def _diagnosis(check: View) -> Iterator[Line]:
    word, tone = _STATUSES[check["status"]]
    below = "\n" + " " * 18
    yield paint(f"{word:6}", tone), f"{check['name'].replace('_', ' '):12}", check["message"].replace("\n", below)
    if check["fix"]:
        yield below[1:], paint("fix: ", "hint"), check["fix"].replace("\n", below + " " * 5)


@command("gc", "git vibe gc --transcripts 30d --results 90d")
@click.option(
    "--transcripts", metavar="WHEN", help="Also delete the logs of runs from before a date, or older than a span."
)
@click.option("--results", metavar="WHEN", help="Also delete the result refs of delivered runs from before then.")
@click.option("--undelivered", is_flag=True, help="Delete work that was never delivered too. This cannot be undone.")
def gc(app: App, transcripts: str | None, results: str | None, undelivered: bool) -> None:
    """Record lost runs, restore seals and notes, and remove leftovers."""

    def text(data: View) -> Iterator[Line]:
        yield from (f"recorded the end of {run}, and saved its work" for run in data["recorded"])
        yield from (f"restored {tag}" for tag in data["restored"])
        removed = [count(len(data[f"{kind}s"]), kind) for kind in ("checkout", "transcript", "result")]
        yield f"removed {', '.join(removed)}"
        yield from (f"kept, as it holds undelivered work: {place}" for place in data["kept"])

    transcripts_before, results_before = past_time(transcripts), past_time(results)
    app.show("gc", vars(collect(app.space, transcripts_before, results_before, undelivered=undelivered)), text)


@click.command("help", cls=Command, example="git vibe help ship start")
@click.argument("words", metavar="[COMMAND]...", nargs=-1, shell_complete=completer("commands"))
@click.pass_context
def help_(ctx: click.Context, words: tuple[str, ...]) -> None:
    """Show a command's help."""
    context = ctx.find_root()
    for word in words:
        if not isinstance(context.command, click.Group):
            raise click.UsageError(f"`{context.command_path}` has no commands", context)
        found = context.command.resolve_command(context, [word])[1]
        assert found
        context = click.Context(found, context, word)
    click.echo(context.get_help())
