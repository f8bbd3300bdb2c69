"""Starts lifecycles and launches their stages."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from vibegit.jobs import process
from vibegit.ledger import originals
from vibegit.ledger.writer import Draft
from vibegit.model.baton import Baton
from vibegit.model.commitment import Commitment
from vibegit.model.config import Agent
from vibegit.model.errors import Refusal
from vibegit.model.events import Exhausted, Launched, LifecycleLinked, StageLaunched, Started, Steered
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.plans import Manifest, Stage, Target
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.secrets import MASK
from vibegit.model.state import Origin
from vibegit.model.text import headline
from vibegit.operations.lifecycles import brief, standing, view
from vibegit.operations.proving.options import Options
from vibegit.operations.runs import agents, feedback, launch, prove, starting_point
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.starting_point import StartingPoint
from vibegit.operations.workspace import Workspace
lazy from vibegit.config import manifest
lazy from vibegit.operations.commitments import record, runs


def start(
    space: Workspace,
    command: str,
    prompt: str,
    agent: str | None,
    manifest_file: Path | None,
    options: Options,
    *,
    commitment: str | None,
    timeout: float,
    deliver_to: str | None,
    wait: bool,
) -> Baton:
    """Starts a lifecycle and launches its first stage. With `wait` it goes on for as long as no operator is needed."""
    space.require_operator()
    plan = manifest.read(manifest_file or manifest.BUILT_IN / f"{command}.yaml")
    space.ledger.require()
    terms, target = launch.terms(space, options), launch.target(space, deliver_to)
    _require_runnable(space, plan, terms, agent)
    state = space.ledger.get(Commitment, commitment) if commitment else None
    life_id = space.new_id(f"life-{command}")
    point = _starting_point(space, plan, state, target)
    if point.previous and not options.holdout:  # what rejected work was held to still holds
        options = options._replace(holdout=prove.held_out(space, point.previous, point.previous.terms))
        terms = launch.terms(space, options)
    if state and not prompt.strip():
        prompt = state.spec.objective
        originals.keep(space.repository, life_id, prompt, originals.restored(space.repository, state).spec.objective)
    event = Started(
        command=command,
        manifest=plan,
        agent=agent or space.config.agent or plan.stages[0].agent or "",
        agents=tuple(agents.known(space.config)),
        base=point.base,
        start=point.start if point.start != point.base else None,
        terms=terms,
        timeout=timeout,
        target=target,
        commitment=state.id if state else None,
        title=headline(space.secrets.mask(prompt)),
    )
    unrecorded = Origin(commit="", at=0, rank=0, signer=space.runner.id, actor="")
    life = Lifecycle(id=life_id, origin=unrecorded, start=event)
    files = {"prompt.md": prompt.encode(errors="replace")} if prompt else {}
    drafts = [Draft(life.id, event, files)]
    if event.commitment:
        drafts.append(Draft(event.commitment, LifecycleLinked(life.id)))
    if options.holdout:
        RunFiles(space.repository, life.id).remember_holdout(options.holdout)
    baton = standing.baton(space.ledger, life)
    launch_next(space, baton, "start", drafts, detach=not wait, prompt=prompt, previous=point.previous)
    return drive(space, life.id) if wait else standing.latest(space.ledger, life.id)


def _starting_point(space: Workspace, plan: Manifest, state: Commitment | None, target: Target | None) -> StartingPoint:
    """Where a new lifecycle begins: at its commitment's latest work, or else at HEAD."""
    head = space.repository.commit("HEAD")
    writes = any(stage.phase == "write" for stage in plan.stages)
    if state and writes:
        return record.starting_at(space, state, head, target)
    if state:  # it must read the commit that is to be evaluated
        work = state.chosen or record.latest_work(space, state)
        run = runs.holder(space.ledger, state)
        base = run.launch.base if run and run.result == work else work
        return StartingPoint(base=base, start=work)
    return starting_point.at(space, head, target) if writes else StartingPoint(head)


def _require_runnable(space: Workspace, plan: Manifest, terms: Terms, agent: str | None) -> None:
    """Refuses, before the first stage, what would otherwise only fail at a later one."""
    for stage in plan.stages:
        try:
            agents.choose(space.config, stage.agent or agent)
        except Refusal as refusal:
            raise Refusal(refusal.code, f"stage '{stage.id}': {refusal.message}", refusal.hint) from None
    write = next((stage.id for stage in plan.stages if stage.phase == "write"), None)
    if write and terms.expect == "none":
        raise Refusal(
            "bad_expectation",
            f"stage '{write}' writes, and --expect none is for read-only work",
            "leave --expect out, or use a manifest whose stages all read",
        )
    if write and not terms.verify:
        space.console.warn(f"no verifier is declared, so stage '{write}' cannot end cleanly: give one with --verify")


def drive(space: Workspace, life_id: str) -> Baton:
    """Moves on while stages end cleanly or have a fallback, and leaves the rest to the operator."""
    with process.catching_interrupts():
        while True:
            baton = standing.latest(space.ledger, life_id)
            if baton.stage and baton.run:
                space.console.note(f"{baton.stage.id}: {view.ending(baton, baton.stage, baton.run)}")
            try:
                if not _move_on(space, baton):
                    break
            except Refusal as refusal:
                if refusal.code not in ("baton_moved", "stage_live"):  # else an operator got there first
                    space.console.warn(f"{baton.next_stage} was not launched: {refusal.message}")
                break
    return standing.latest(space.ledger, life_id)


def _move_on(space: Workspace, baton: Baton) -> bool:
    """Runs the next stage if no operator is needed for that. Returns whether it did."""
    life = baton.life
    if process.interrupted.is_set():
        if baton.phase == "waiting" and "interrupt" in life.manifest.controls:
            stage = baton.stage.id if baton.stage else None
            reason = "the process that awaited it was interrupted"
            space.writer.record(life.id, Steered(action="interrupt", reason=reason, stage=stage))
        return False
    if not baton.moves_on or _is_stuck(space, baton):
        return False
    if life.exhausted:
        space.writer.record(life.id, Exhausted())
        return False
    launch_next(space, baton, "await", detach=False)
    return True


def _is_stuck(space: Workspace, baton: Baton) -> bool:
    """Whether a write went wrong in a way that sending it back would not help, and the manifest has no other way."""
    stage, run = baton.stage, baton.run
    if not stage or not run or baton.clean or stage.fallback:
        return False
    return run.discarded or not feedback.can_be_mended(run) or not feedback.changed_something(space.objects, run)


def upcoming(space: Workspace, baton: Baton) -> tuple[Stage, str, Agent]:
    """The stage that the baton holds and its agent, if this clone can launch it."""
    life = baton.life
    space.require_trusted(life.id, life.origin.signer, life.untrusted)
    baton.require_next()
    if baton.redacted:
        raise Refusal("redacted", f"{life.id} was redacted, so no stage can be told its task", "start a new lifecycle")
    for commit in (life.start.base, baton.work):
        if not space.objects.has(commit):
            raise Refusal(
                "result_missing",
                f"this clone lacks the work so far ({commit[:12]})",
                "run `git vibe sync` on the clone that has it, and then here",
            )
    name, agent = agents.choose(space.config, baton.next_agent)
    return life.manifest.stage(baton.next_stage or ""), name, agent


def launch_next(
    space: Workspace,
    baton: Baton,
    by: Literal["start", "approve", "await"],
    first: Sequence[Draft] = (),
    *,
    detach: bool,
    prompt: str | None = None,
    previous: Run | None = None,
) -> None:
    """Launches the stage that the baton holds. The drafts in `first` are recorded with the launch, or not at all.

    The first stage is given the `prompt`, which is not in the ledger yet, and any `previous` run that it takes over.
    """
    life = baton.life
    stage, name, agent = upcoming(space, baton)
    if prompt is None:
        prompt = space.objects.read(life.prompt.blob).decode(errors="replace") if life.prompt else ""

    def move_the_baton(run_id: str) -> Iterable[Draft]:
        latest = space.ledger.state(life.id)
        if isinstance(latest, Lifecycle) and latest.outcome() != life.outcome():
            raise Refusal("baton_moved", "another command moved the baton first", life.command("status"))
        event = StageLaunched(stage=stage.id, run=run_id, agent=name, by=by, answers=baton.to_answer(stage.id))
        return [*first, Draft(life.id, event)]

    reasons = [draft.event.reason for draft in first if isinstance(draft.event, Steered)]
    request = launch.LaunchRequest(
        event=_launch_event(baton, stage, name, baton.run or previous),
        agent=agent,
        prompt=prompt,
        typed=_as_typed(space, life, prompt),
        context=brief.compose(space.ledger, baton, stage, reasons),
        holdout=RunFiles(space.repository, life.id).holdout() if stage.phase == "write" else None,
    )
    launch.start(space, request, detach=detach, first=move_the_baton)


def _as_typed(space: Workspace, life: Lifecycle, recorded: str) -> str:
    """The task as it was typed. Another clone has only the record, and says so if that lacks a part."""
    task = originals.text(space.repository, life.id, recorded.encode(errors="replace"))
    if MASK in task:
        space.console.warn(f"a part of the task reads {MASK} on this clone; say what it stands for with --reason")
    return task


def _launch_event(baton: Baton, stage: Stage, agent: str, parent: Run | None) -> Launched:
    """A write is judged against the lifecycle's base. A read is judged against the work so far, and may change none."""
    started = baton.life.start
    event = Launched(
        agent=agent,
        skill=stage.id,
        base=started.base,
        terms=started.terms,
        timeout=started.timeout,
        target=started.target,
        parent=parent.id if parent else None,
        lifecycle=baton.life.id,
        stage=stage.id,
    )
    if stage.phase == "read":
        return replace(event, base=baton.work, terms=replace(started.terms, expect="none", holdout=None))
    if baton.work != started.base:
        return replace(event, start=baton.work)
    return event
