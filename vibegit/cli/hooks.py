"""Commands for git's hooks, and for the agents' end-of-turn hook."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress

import click

from vibegit.cli import output
from vibegit.cli.app import App, Group, command
from vibegit.cli.output import Line
from vibegit.cli.run_text import hint
from vibegit.model.errors import Refusal
lazy from vibegit.agents.registry import STOP_HOOKS
lazy from vibegit.operations.hooks import gate, git_hooks, stop_hook

_AGENTS = click.Choice(("claude", "codex", "gemini"), case_sensitive=False)


@click.group(cls=Group)
def hooks() -> None:
    """Guard reports, seals and the ledger, and check an agent's every turn."""


def lines_to_add(lines: Mapping[str, str]) -> Iterator[Line]:
    for hook, line in lines.items():
        yield f"your hooks are not in .git/hooks, so add this line at the top of {hook}:\n  {line}"


def _set_stop_hook(app: App, agent: str, *, installed: bool) -> None:
    changed = stop_hook.set_installed(app.space.repository, agent, installed=installed)
    settings = STOP_HOOKS[agent]
    lines: list[Line]
    if installed and changed:
        lines = [f"added the stop hook to {settings.path}", *hint(settings.next_step)]
    elif installed:
        lines = [f"{settings.path} has the stop hook already"]
    elif changed:
        lines = [f"removed the stop hook from {settings.path}"]
    else:
        lines = [f"{settings.path} has no stop hook"]
    data = {"agent": agent, "settings": settings.path, "installed": installed, "changed": changed}
    app.show("hooks", data, lambda _: lines)


@command("install", "git vibe hooks install\ngit vibe hooks install --agent claude", hooks)
@click.option("--server", is_flag=True, help="Install pre-receive, for a bare repository.")
@click.option("--agent", type=_AGENTS, help="Instead, add `hooks stop` to this agent's settings in the project.")
def install(app: App, server: bool, agent: str | None) -> None:
    """Install pre-commit and pre-push. An existing hook keeps running, and keeps its veto."""
    if agent and server:
        raise click.UsageError("give --agent or --server, not both")
    app.space.require_operator()
    if agent:
        _set_stop_hook(app, agent, installed=True)
        return
    names = git_hooks.SERVER if server else git_hooks.CLIENT
    lines = git_hooks.install(app.space.repository, names)
    data = {"hooks": names, "lines_to_add": lines}
    app.show("hooks", data, lambda _: lines_to_add(lines) if lines else [f"installed {', '.join(names)}"])


@command("uninstall", "git vibe hooks uninstall", hooks)
@click.option("--agent", type=_AGENTS, help="Instead, take `hooks stop` out of this agent's settings.")
def uninstall(app: App, agent: str | None) -> None:
    """Remove the hooks, and put back what was there."""
    app.space.require_operator()
    if agent:
        _set_stop_hook(app, agent, installed=False)
        return
    removed = git_hooks.uninstall(app.space.repository)
    app.show("hooks", {"removed": removed}, lambda _: [f"removed {', '.join(removed) or 'nothing'}"])


@command("stop", """echo '{"session_id": "1"}' | git vibe hooks stop""", hooks)
def stop(app: App) -> None:
    """Be an agent's end-of-turn hook: send it back, three times at most, while `check` does not pass."""
    try:
        turn = stop_hook.Turn.read(b"" if sys.stdin.isatty() else sys.stdin.buffer.read())
        with suppress(OSError, ValueError):
            os.chdir(turn.cwd or ".")
        reply = stop_hook.answer(app.space, turn)
    except (Refusal, OSError) as error:  # some agents take any exit code but 0 for "block", and never stop
        app.console.warn(str(error))
        advice = f"; {error.hint}" if isinstance(error, Refusal) else ""
        reply = {"systemMessage": f"git vibe could not check this turn: {error}{advice}"}
    if app.json:
        output.print_json("hooks-stop", reply)
    else:
        output.print_lines([json.dumps(reply)])  # Codex refuses a reply with a key that it does not know


@command("run", "", hooks, hidden=True)
@click.argument("name", type=click.Choice(("pre-commit", "pre-push", "pre-receive")))
@click.argument("remote", required=False)
def run(app: App, name: str, remote: str | None) -> int:
    """What the installed hooks call."""
    if name == "pre-commit":
        objections = gate.staged(app.space)
    else:
        updates = []
        for words in filter(None, map(str.split, sys.stdin)):
            if remote:  # a line starts with what the user typed, which may hold spaces
                *_, new, ref, old = words
            else:
                old, new, ref = words
            updates.append(gate.Update.of(ref, old, new))
        objections = gate.pushed(app.space, updates, remote)
    for objection in objections:
        app.console.say("error", objection)
    return 1 if objections else 0
