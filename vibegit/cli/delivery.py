"""Commands that decide what becomes of work, and answer for what has landed."""

from collections.abc import Iterable

import click

from vibegit.cli import options as shared
from vibegit.cli import pager, task_text
from vibegit.cli.app import App, command, completer
from vibegit.cli.showing import show_one_or_several, show_runs, view_of
from vibegit.model.names import kind_of
from vibegit.model.run import Run
lazy from vibegit.operations import branches, status
lazy from vibegit.operations.delivery import deliver, land, log
lazy from vibegit.operations.lifecycles.standing import latest, run_to_ship
lazy from vibegit.operations.runs import control

_RUNS = click.argument("runs", nargs=-1, required=True, shell_complete=completer("ids", "run", "lifecycle"))


@command("land", "git vibe land 3fa9c1 77b0e4 --squash --push")
@_RUNS
@click.option("--squash", is_flag=True, help="Make one plain commit of each run, and no merge.")
@click.option("--push", is_flag=True, help="Push the branch too.")
@click.option("--branch", metavar="NAME", help="Make this branch, for review, and leave the target as it is.")
def land_(app: App, runs: tuple[str, ...], squash: bool, push: bool, branch: str | None) -> int:
    """Test the merge of proven runs, move their branch to it, and record the delivery."""
    space = app.space
    chosen = _distinct(run_to_ship(space, each) for each in runs)
    landed = land.land(space, chosen, squash=squash, push=push, review_branch=branch)
    dropped = {each.run.id: each for each in landed.merges.dropped}
    views = [view_of(app, space.ledger.get(Run, run.id)) | {"landed": run.id not in dropped} for run in chosen]
    for each in dropped.values():
        if not each.obstacle:
            app.console.warn(f"{each.run.id} was not landed, as {each.detail}")
    data = {"runs": views, "branch": landed.branch, "commit": landed.merges.tip, "pushed": landed.is_pushed}
    app.show("runs", data, task_text.landed)
    return 1 if dropped else 0


@command("deliver", "git vibe deliver 3fa9c1\ngit vibe deliver --all")
@click.argument("runs", nargs=-1, shell_complete=completer("ids", "run", "lifecycle"))
@click.option("--all", "everything", is_flag=True, help="Every proven run that has been merged.")
@click.option(
    "--to", metavar="BRANCH", shell_complete=shared.BRANCHES, help="The branch to look at, where none was promised."
)
def deliver_(app: App, runs: tuple[str, ...], everything: bool, to: str | None) -> int:
    """Check that a run's change is on its branch, and passes there."""
    space = app.space
    shared.require_one_of(runs, everything)
    target = branches.target(space.repository, to) if to else None
    if everything:
        done = deliver.deliver_merged(space, status.undelivered(space.ledger), target)
        show_runs(app, done)
    else:
        chosen = _distinct(run_to_ship(space, each) for each in runs)
        done = [deliver.deliver(space, run, target) for run in chosen]
        show_one_or_several(app, done)
    return 0 if all(run.checked and run.checked.found == "present" for run in done) else 1


@command("review", "git vibe review 3fa9c1 --note 'Seen. It needs no further attempt.'")
@_RUNS
@click.option("--note", required=True, metavar="TEXT", help="What you concluded.")
def review(app: App, runs: tuple[str, ...], note: str) -> None:
    """Mark runs as looked at. Their buckets stay."""
    show_one_or_several(app, control.review(app.space, _to_mark(app, runs), note))


@command("discard", "git vibe discard 3fa9c1 --reason 'We went another way.'")
@_RUNS
@click.option("--reason", required=True, metavar="TEXT", help="Why the work is not wanted.")
def discard(app: App, runs: tuple[str, ...], reason: str) -> None:
    """Mark runs as unwanted, so that they cannot be landed or sealed. Their buckets and their work stay."""
    if not reason.strip():
        raise click.BadParameter("it is empty", param_hint="--reason")
    show_one_or_several(app, control.discard(app.space, _to_mark(app, runs), reason))


@command("log", "git vibe log v1.2..main --require proven")
@click.argument("revisions", required=False, metavar="[RANGE]", shell_complete=shared.BRANCHES)
@click.option("--require", type=click.Choice(("proven", "sealed"), False), help="Exit 1 unless every commit is this.")
def log_(app: App, revisions: str | None, require: str | None) -> int:
    """Say which run each commit is the work of (default: since the last tag)."""
    revisions, commits = log.commits(app.space, revisions, require)
    gaps = sum(1 for commit in commits if commit["gap"])
    data = {"range": revisions, "require": require, "gaps": gaps, "commits": commits, "integrity": app.integrity()}
    if app.json:
        app.show("log", data, task_text.log)
    else:
        pager.page(app.space.repository, task_text.log(data))
    return 1 if require and gaps else 0


def _distinct(runs: Iterable[Run]) -> list[Run]:
    return list({run.id: run for run in runs}.values())


def _to_mark(app: App, fragments: tuple[str, ...]) -> list[Run]:
    """The runs that these ids name. A lifecycle's stands for its last write and its last stage."""
    space = app.space
    space.require_operator()
    ids = []
    for fragment in fragments:
        found = space.ledger.resolve(fragment, ["run", "lifecycle"])
        if kind_of(found) == "lifecycle":
            baton = latest(space.ledger, found)
            ids += [run.id for run in (baton.last_write, baton.run) if run]
        else:
            ids.append(found)
    return _distinct(control.recovered(space, each) for each in ids)
