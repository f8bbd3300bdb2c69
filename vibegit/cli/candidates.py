"""What completion offers for the values that depend on the repository."""

from typing import Any

import click
from click.shell_completion import CompletionItem

from vibegit.cli.app import children, summary
from vibegit.ledger.index import Selection
from vibegit.model.commitment import Commitment
from vibegit.model.names import short
from vibegit.model.run import Run
from vibegit.model.settlement import settle
lazy from vibegit.operations.runs.agents import known

_NEWEST = 200


def ids(ctx: click.Context, fragment: str, *kinds: str) -> list[CompletionItem]:
    """Completes an id, newest first. What starts like the short form that hints print completes to that."""
    ledger = ctx.obj.space.ledger
    states = {state.id: state for kind in kinds for state in ledger.select(Selection(kind), _NEWEST)}
    if fragment and fragment.isascii():
        states |= {each: ledger.state(each) for each in ledger.read(lambda index: index.matching(kinds, fragment))}
    items = []
    for state in states.values():
        names = [name for name in (state.id, short(state.id)) if name.startswith(fragment)]
        if names:
            items.append(CompletionItem(names[0], help=_described(state)))
    return items


def _described(state: Any) -> str:
    if isinstance(state, Run):
        bucket, reason = settle(state)
        status = f"{bucket} {reason}" if bucket else "running"
        return f"{status}, {state.launch.agent}: {state.title}"
    if isinstance(state, Commitment):
        return state.spec.objective
    return str(state.manifest.name)


def agents(ctx: click.Context, fragment: str) -> list[str]:
    return [name for name in known(ctx.obj.space.config) if name.startswith(fragment)]


def branches(ctx: click.Context, fragment: str) -> list[str]:
    names = ctx.obj.space.repository.git.text(
        "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"
    )
    return [name for name in names.splitlines() if name.startswith(fragment) and not name.endswith("/HEAD")]


def commands(ctx: click.Context, fragment: str) -> list[CompletionItem]:
    """Completes the path of commands that `help` takes."""
    found = list(children(ctx.find_root()))
    for word in ctx.params["words"] or ():
        found = [below for each in found if each.info_name == word for below in children(each)]
    named = ((each.info_name or "", each.command) for each in found)
    return [CompletionItem(name, help=summary(command)) for name, command in named if name.startswith(fragment)]
