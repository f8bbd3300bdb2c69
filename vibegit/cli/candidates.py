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

_NEWEST = 200


def ids(ctx: click.Context, fragment: str, *kinds: str) -> list[CompletionItem]:
    """Newest first. What starts like the short form of a recent id, as hints print it, completes to that."""
    ledger = ctx.obj.space.ledger
    states = {state.id: state for kind in kinds for state in ledger.select(Selection(kind), _NEWEST)}
    if fragment and fragment.isascii():
        states |= {each: ledger.state(each) for each in ledger.read(lambda index: index.matching(kinds, fragment))}
    return [
        CompletionItem(name, help=_described(state))
        for state in states.values()
        if (name := next((name for name in (state.id, short(state.id)) if name.startswith(fragment)), None))
    ]


def _described(state: Any) -> str:
    if isinstance(state, Run):
        bucket, reason = settle(state)
        return f"{bucket} {reason}, {state.launch.agent}" if bucket else f"running, {state.launch.agent}"
    return str(state.spec.objective if isinstance(state, Commitment) else state.manifest.name)


def agents(ctx: click.Context, fragment: str) -> list[str]:
    from vibegit.operations.runs.agents import known

    return [name for name in known(ctx.obj.space.config) if name.startswith(fragment)]


def branches(ctx: click.Context, fragment: str) -> list[str]:
    names = ctx.obj.space.repository.git.text(
        "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes"
    )
    return [name for name in names.splitlines() if name.startswith(fragment) and not name.endswith("/HEAD")]


def commands(ctx: click.Context, fragment: str) -> list[CompletionItem]:
    """For `help`, which takes a path of commands."""
    found = list(children(ctx.find_root()))
    for word in ctx.params["words"] or ():
        found = [below for each in found if each.info_name == word for below in children(each)]
    named = ((each.info_name or "", each.command) for each in found)
    return [CompletionItem(name, help=summary(command)) for name, command in named if name.startswith(fragment)]
