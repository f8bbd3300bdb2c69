"""Commands that start, watch and judge runs."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
lazy from msgspec.structs import asdict

from vibegit.cli import options as shared
from vibegit.cli import output, run_text
from vibegit.cli.app import App, command, completer, id_argument
lazy from vibegit.cli import step_text
lazy from vibegit.jobs.process import catching_interrupts
lazy from vibegit.model.commitment import Commitment
lazy from vibegit.model.events import Launched
lazy from vibegit.model.run import Run
lazy from vibegit.model.text import abbreviate, one_line
lazy from vibegit.operations.commitments import episodes
lazy from vibegit.operations.lifecycles.standing import run_to_ship
lazy from vibegit.operations.proving.options import Options
lazy from vibegit.operations.runs import agents, control, launch, supervisor, worktree

_BY_BUCKET = {"f": 0, "x": 1, "n": 3, None: 0}
_BY_PROOF = {"passed": 0, "failed": 1}
_BRANCHES = completer("branches")
RUN = id_argument("run", "run")


def show_run(app: App, run: Run) -> int:
    """Prints a run, and returns the exit code of its bucket."""
    from vibegit.operations.runs import view

    data = view.of(run)
    app.show("run", data, run_text.run)
    return _BY_BUCKET[data["bucket"]]


@command("run", "git vibe run --agent claude -p 'Fix the rounding in half()'")
@shared.agent
@click.option("--skill", default="implement", metavar="NAME", help="What kind of task it is (default: implement).")
@shared.prompt
@click.option(
    "--base", default="HEAD", metavar="REV", shell_complete=_BRANCHES, help="The commit to start from (default: HEAD)."
)
@shared.proof
@shared.deliver_to
@shared.commitment
@shared.timeout
@click.option("--detach", is_flag=True, help="Return at once, and let the run go on.")
@click.argument("program", nargs=-1, metavar="[-- CMD...]")
def run(
    app: App,
    agent: str | None,
    skill: str,
    prompt: str,
    base: str,
    options: Options,
    deliver_to: str | None,
    commitment: str | None,
    timeout: float,
    detach: bool,
    program: tuple[str, ...],
) -> int:
    """Run a worker in a throwaway checkout, prove its work, and settle it."""
    _require_a_task(prompt, program, commitment)
    space, options = app.space, options.for_task(prompt)
    space.open_to_jobs(options.opening(space.config.permissions))
    commit = space.repository.commit(base)
    terms, target = launch.contract(space, options, deliver_to)
    name, chosen = agents.choose(space.config, agent, program)
    event = Launched(
        agent=one_line(name, 64),
        skill=one_line(skill, 64) or "implement",
        base=commit,
        terms=terms,
        timeout=timeout,
        target=target,
    )
    request = launch.LaunchRequest(event=event, agent=chosen, prompt=prompt, holdout=options.holdout)
    if base == "HEAD" and not commitment and (unseen := worktree.uncommitted(space.repository)):
        app.console.warn(f"the worker starts from HEAD, without your uncommitted changes to {abbreviate(unseen, 3)}")
    if commitment:
        started = episodes.start(space, space.ledger.get(Commitment, commitment), request, detach=detach)
    else:
        started = launch.start(space, request, detach=detach)
    exit_code = show_run(app, started)
    return 0 if detach else exit_code


def _require_a_task(prompt: str, program: tuple[str, ...], commitment: str | None) -> None:
    if not (prompt.strip() or program or commitment):
        raise click.UsageError("say what to do, with -p TEXT or -f FILE")
    if program and "--" not in sys.argv and not shutil.which(program[0]):
        raise click.UsageError(f"'{program[0]}' is no program: a task goes after -p, and a command after --")


@command("supervise", "", hidden=True)
@click.argument("run")
def supervise(app: App, run: str) -> None:
    """Be the supervisor of a detached run. The run's lock is inherited."""
    app.space.require_operator()
    with catching_interrupts():
        episodes.conclude(app.space, supervisor.supervise(app.space, run))


@command("check", "git vibe check --base main --verify 'python -m pytest -q'")
@click.option(
    "--base",
    metavar="REV",
    shell_complete=_BRANCHES,
    help="What to compare with (default: where HEAD left the default branch).",
)
@shared.proof
@shared.accept
@click.option("--reason", metavar="TEXT", expose_value=False, help="Taken as `prove` takes it, and not recorded.")
def check(app: App, base: str | None, options: Options) -> int:
    """Prove the working tree. It needs no set-up and records nothing."""
    from vibegit.operations.proving import check, view

    checked = check.check(app.space, base, options)
    arguments = options.as_arguments()
    if base:
        arguments = ["--base", base, *arguments]
    app.show("check", view.of_check(checked.base, checked.proof, checked.terms, arguments), run_text.checked)
    return _BY_PROOF.get(checked.status, 3)


@command("await", "git vibe await 3fa9c1")
@RUN
def await_(app: App, run: str) -> int:
    """Wait until a run has settled."""
    return show_run(app, control.wait(app.space, app.space.ledger.resolve(run, ["run"])))


@command("logs", "git vibe logs 3fa9c1 --follow")
@RUN
@click.option("--follow", is_flag=True, help="Keep printing until the worker has ended.")
@click.option("--cell", metavar="NAME", help="The verifier's output in one cell, such as proof or control.")
@click.option("--raw", is_flag=True, help="An agent's events in full, as it printed them.")
def logs(app: App, run: str, follow: bool, cell: str | None, raw: bool) -> None:
    """Show what a worker did."""
    from vibegit.operations.runs import logs, run_files

    found = run_files.find(app.space.ledger, run)
    path = logs.locate(app.space, found, cell)
    if app.json:
        output.print_json("logs", {"run_id": found.id, "log_path" if cell else "transcript_path": str(path)})
        return
    for step in logs.steps(app.space, found, path, follow=follow, raw=raw or bool(cell)):
        output.print_lines(step_text.lines(step))


@command("stop", "git vibe stop 3fa9c1")
@RUN
def stop(app: App, run: str) -> int:
    """Stop a run and keep its work."""
    stopped = control.stop(app.space, app.space.ledger.get(Run, run))
    if stopped.launch.commitment:
        episodes.conclude_abandoned(app.space)
    return show_run(app, stopped)


@command("prove", "git vibe prove 3fa9c1 --expect preserve")
@RUN
@shared.proof
@shared.accept
@click.option("--reason", default="", metavar="TEXT", help="Why the terms change, or why a failure does not count.")
def prove(app: App, run: str, options: Options, reason: str) -> int:
    """Prove a run again. Changed terms go on the record."""
    from vibegit.operations.runs import control, prove

    return show_run(app, prove.again(app.space, control.recovered(app.space, run), options, reason))


@command("review", "git vibe review 3fa9c1 --note 'Seen. Superseded by a new run.'")
@RUN
@click.option("--note", required=True, metavar="TEXT", help="What you concluded.")
def review(app: App, run: str, note: str) -> None:
    """Mark a run as looked at. Its bucket stays."""
    show_run(app, control.review(app.space, run, note))


@command("deliver", "git vibe deliver 3fa9c1")
@id_argument("run", "run", "lifecycle")
@click.option(
    "--to", metavar="BRANCH", shell_complete=_BRANCHES, help="The branch to look at, where none was promised."
)
def deliver(app: App, run: str, to: str | None) -> int:
    """Check that a run's change is on its branch, and passes there."""
    from vibegit.operations.delivery.deliver import deliver

    done = deliver(app.space, run_to_ship(app.space, run), to)
    show_run(app, done)
    return 0 if done.checked and done.checked.found == "present" else 1


@command("lint", "git vibe lint .vibe/reports/*.md")
@click.argument("files", nargs=-1, required=True, type=shared.PATH)
def lint(app: App, files: tuple[Path, ...]) -> int:
    """Check reports against the frontmatter contract."""
    from vibegit.operations.runs.reports import lint

    def text(data: dict[str, Any]) -> Iterator[output.Line]:
        for file in data["files"]:
            for error in file["errors"]:
                yield f"{file['path']}:{error['line']}: ", output.paint(error["code"], "x"), f": {error['message']}"
            if not file["errors"]:
                yield f"{file['path']}: ", output.paint("ok", "f")

    linted = [{"path": str(path), "errors": [asdict(error) for error in lint(path)]} for path in files]
    app.show("lint", {"files": linted}, text)
    return 1 if any(file["errors"] for file in linted) else 0
