"""Commands that start runs, send them back, and watch them."""

import shutil
import sys
lazy from decimal import Decimal

import click

from vibegit.cli import options as shared
from vibegit.cli import output
from vibegit.cli.app import App, command, completer, id_argument
from vibegit.cli.showing import exit_code, show_run, show_runs, view_of
from vibegit.model.config import MOST_JOBS, Permissions
lazy from vibegit.cli import step_text, task_text
lazy from vibegit.jobs.process import catching_interrupts
lazy from vibegit.model.commitment import Commitment
lazy from vibegit.model.run import Run
lazy from vibegit.model.text import abbreviate
lazy from vibegit.operations import status
lazy from vibegit.operations.commitments import episodes
lazy from vibegit.operations.proving.options import Options
lazy from vibegit.operations.runs import (
    attempts,
    control,
    dispatch,
    logs,
    many,
    ranking,
    run_files,
    supervisor,
    tasks,
    worktree,
)
lazy from vibegit.operations.runs.queue import Queue

RUN = id_argument("run", "run")
_PROGRAM = click.argument("program", nargs=-1, metavar="[-- CMD...]")
_DETACH = click.option("--detach", is_flag=True, help="Return at once, and let the work go on.")


@command("run", "git vibe run --agent claude -p 'Fix the rounding in half()'")
@click.option(
    "--agent",
    "agents",
    metavar="NAME",
    multiple=True,
    shell_complete=completer("agents"),
    help="A preset, or an agent from the configuration. Several race each other.",
)
@click.option("--skill", default="implement", metavar="NAME", help="What kind of task it is (default: implement).")
@shared.prompts
@click.option(
    "--base",
    default="HEAD",
    metavar="REV",
    shell_complete=shared.BRANCHES,
    help="The commit to start from (default: HEAD).",
)
@shared.attempts
@click.option("--jobs", type=click.IntRange(1, MOST_JOBS), metavar="N", help="Workers at once (default: `jobs`, or 4).")
@shared.proof
@shared.deliver_to
@shared.commitment
@shared.timeout
@_DETACH
@_PROGRAM
def run(
    app: App,
    agents: tuple[str, ...],
    skill: str,
    prompts: list[str],
    base: str,
    most_attempts: int | None,
    budget: Decimal | None,
    jobs: int | None,
    options: Options,
    deliver_to: str | None,
    commitment: str | None,
    timeout: float,
    detach: bool,
    program: tuple[str, ...],
) -> int:
    """Run a worker in a throwaway checkout, prove its work, and settle it."""
    _require_a_task(prompts, program, commitment)
    is_many = len(prompts) > 1 or len(agents) > 1
    if commitment and (is_many or most_attempts or budget):
        raise click.UsageError("an episode is one run, within its commitment's own budget")
    space = app.space
    order = tasks.Order(
        agents=agents,
        program=program,
        skill=skill,
        base=base,
        options=options,
        deliver_to=deliver_to,
        timeout=timeout,
        allowance=_allowance(app, 1 if commitment else most_attempts, budget, options),
        is_episode=bool(commitment),
    )
    requests = tasks.requests(space, order, prompts)
    if base == "HEAD" and not commitment and (unseen := worktree.uncommitted(space.repository)):
        app.console.warn(f"the worker starts from HEAD, without your uncommitted changes to {abbreviate(unseen, 3)}")
    if is_many:
        ids = dispatch.enqueue(space, requests, jobs or space.config.jobs)
        return _hand_off(app, ids) if detach else _await_many(app, ids, is_race=len(prompts) == 1)
    if commitment:
        space.open_to_jobs(options.opening(space.config.permissions))
        started = episodes.start(space, space.ledger.get(Commitment, commitment), requests[0][0], detach=detach)
    else:
        started = attempts.start(space, requests[0][0], detach=detach)
    return _show_started(app, started, detach=detach)


@command("retry", "git vibe retry 3fa9c1 -p 'Keep the old signature.'")
@RUN
@shared.agent
@shared.prompt
@click.option("--onto", metavar="REV", shell_complete=shared.BRANCHES, help="Move the task to this newer base.")
@shared.attempts
@shared.proof
@shared.timeout_again
@_DETACH
@_PROGRAM
def retry(
    app: App,
    run: str,
    agent: str | None,
    prompt: str,
    onto: str | None,
    most_attempts: int | None,
    budget: Decimal | None,
    options: Options,
    timeout: float | None,
    detach: bool,
    program: tuple[str, ...],
) -> int:
    """Send a run back: a worker goes on from its result, and is told its findings."""
    _require_a_program(program)
    space = app.space
    changes = attempts.Changes(note=prompt, agent=agent, program=program, onto=onto, options=options, timeout=timeout)
    allowance = _allowance(app, most_attempts, budget, options)
    request = attempts.next_attempt(space, control.recovered(space, run), changes, allowance)
    return _show_started(app, attempts.start(space, request, detach=detach), detach=detach)


@command("await", "git vibe await 3fa9c1\ngit vibe await --all")
@id_argument("run", "run", required=False)
@click.option("--all", "everything", is_flag=True, help="All of this clone's tasks. A killed queue goes on.")
def await_(app: App, run: str | None, everything: bool) -> int:
    """Wait until a run has settled."""
    space = app.space
    shared.require_one_of(run, everything)
    if run is None:
        return _await_many(app, many.outstanding(space), is_race=False)
    if task := many.queued(space, run):
        return show_run(app, _follow(app, [task.run_id])[0])
    settled = control.wait(space, space.ledger.resolve(run, ["run"]))
    Queue(space.repository).awaited(settled.id)
    return show_run(app, attempts.latest(space, settled))


@command("logs", "git vibe logs 3fa9c1 --follow")
@RUN
@click.option("--follow", is_flag=True, help="Keep printing until the worker has ended.")
@click.option("--cell", metavar="NAME", help="The verifier's output in one cell, such as proof or control.")
@click.option("--raw", is_flag=True, help="An agent's events in full, as it printed them.")
def logs_(app: App, run: str, follow: bool, cell: str | None, raw: bool) -> None:
    """Show what a worker did."""
    found = run_files.find(app.space.ledger, run)
    path = logs.locate(app.space, found, cell)
    if app.json:
        output.print_json("logs", {"run_id": found.id, "log_path" if cell else "transcript_path": str(path)})
        return
    for step in logs.steps(app.space, found, path, follow=follow, raw=raw or bool(cell)):
        output.print_lines(step_text.lines(step))


@command("stop", "git vibe stop 3fa9c1")
@id_argument("run", "run", required=False)
@click.option("--all", "everything", is_flag=True, help="All of this clone's runs, and its queue.")
def stop(app: App, run: str | None, everything: bool) -> int:
    """Stop a run and keep its work."""
    space = app.space
    shared.require_one_of(run, everything)
    stopped = many.stop_all(space) if run is None else [many.stop_one(space, run)]
    if any(each.launch.commitment for each in stopped):
        episodes.conclude_abandoned(space)
    return show_runs(app, stopped) if everything else show_run(app, stopped[0])


@command("supervise", "", hidden=True)
@click.argument("run")
def supervise(app: App, run: str) -> None:
    """Be the supervisor of a detached run. The run's lock is inherited."""
    app.space.require_operator()
    with catching_interrupts():
        settled = supervisor.supervise(app.space, run)
        episodes.conclude(app.space, settled)
        attempts.carry_on(app.space, settled)


@command("dispatch", "", hidden=True)
@click.argument("runs", nargs=-1)
def dispatch_(app: App, runs: tuple[str, ...]) -> None:
    """Be the dispatcher of these queued tasks."""
    app.space.require_operator()
    dispatch.dispatch(app.space.repository, list(runs), app.console)


def _require_a_task(prompts: list[str], program: tuple[str, ...], commitment: str | None) -> None:
    if not (prompts[0].strip() or program or commitment):
        raise click.UsageError("say what to do, with -p TEXT or -f FILE")
    _require_a_program(program)


def _require_a_program(program: tuple[str, ...]) -> None:
    if program and "--" not in sys.argv and not shutil.which(program[0]):
        hint = "a task goes after -p, each file after its own -f, and a command after --"
        raise click.UsageError(f"'{program[0]}' is no program: {hint}")


def _allowance(app: App, most_attempts: int | None, budget: Decimal | None, options: Options) -> run_files.Allowance:
    number = most_attempts or app.space.config.attempts
    return run_files.Allowance(attempts=number, budget=budget, opened=options.opening(Permissions()))


def _show_started(app: App, started: Run, *, detach: bool) -> int:
    if detach:
        Queue(app.space.repository).expect(started.id)
    code = show_run(app, started)
    return 0 if detach else code


def _hand_off(app: App, ids: list[str]) -> int:
    queued = filter(None, map(Queue(app.space.repository).get, ids))
    views = [status.of_queued(task) for task in queued]
    dispatch.in_background(app.space, ids, [])
    app.show("runs", {"runs": views}, task_text.runs)
    return 0


def _await_many(app: App, ids: list[str], *, is_race: bool) -> int:
    runs = _follow(app, ids)
    if not is_race:
        return show_runs(app, runs)
    views = [view_of(app, run) for run in ranking.best_first(runs)]
    best = views[0]["run_id"] if views[0]["bucket"] == "f" else None
    app.show("runs", {"runs": views, "best": best}, task_text.runs)
    return exit_code(views[0])


def _follow(app: App, ids: list[str]) -> list[Run]:
    """Shows the tasks as they go, and returns the last attempt of each."""
    rows: list[many.Progress] = []
    try:
        for rows in many.follow(app.space, ids):
            app.console.table(task_text.live(rows))
    except KeyboardInterrupt:
        app.console.note("the tasks go on: `git vibe await --all` follows them, and `git vibe stop --all` stops them")
        raise
    return [row.run for row in rows if row.run]
