"""Starts lifecycles and launches their stages."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from vibegit.jobs import process
from vibegit.ledger.writer import Draft
from vibegit.model.baton import Baton
from vibegit.model.commitment import Commitment
from vibegit.model.config import Agent
from vibegit.model.errors import Refusal
from vibegit.model.events import Exhausted, Launched, LifecycleLinked, StageLaunched, Started, Steered
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.plans import Manifest, Stage
from vibegit.model.proof import Terms
from vibegit.model.state import Origin
from vibegit.model.text import headline
from vibegit.operations.lifecycles import brief, standing, view
from vibegit.operations.proving.options import Options
from vibegit.operations.runs import agents, launch
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace


def start(
    space: Workspace, command: str, prompt: str, agent: str | None, manifest_file: Path | None, options: Options,
    *, commitment: str | None, timeout: float, deliver_to: str | None, wait: bool,
) -> Baton:  # fmt: skip
    from vibegit.config import manifest

    space.require_operator()
    plan = manifest.read(manifest_file or manifest.BUILT_IN / f"{command}.yaml")
    terms, target = launch.contract(space, options, deliver_to)
    _require_runnable(space, plan, terms, agent)
    base = begin = space.repository.commit("HEAD")
    linked = space.ledger.get(Commitment, commitment) if commitment else None
    if linked:
        from vibegit.operations.commitments import record
        from vibegit.operations.commitments.brief import for_a_lifecycle

        base, begin = record.base_and_start(space, linked, base)
        prompt = f"{prompt.strip() or linked.spec.objective}\n\n{for_a_lifecycle(linked, begin)}"
    event = Started(
        command, plan, agent or space.config.agent or plan.stages[0].agent or "", tuple(agents.known(space.config)),
        base, terms, timeout, target, linked.id if linked else None, begin if begin != base else None,
        headline(space.secrets.mask(prompt)),
    )  # fmt: skip
    life = Lifecycle(id=space.new_id(f"life-{command}"), origin=Origin("", 0, 0, space.runner.id, ""), start=event)
    drafts = [Draft(life.id, event, {"prompt.md": prompt.encode(errors="replace")} if prompt else {})]
    drafts += [Draft(linked.id, LifecycleLinked(life.id))] if linked else []
    if options.holdout:
        RunFiles(space.repository, life.id).remember_holdout(options.holdout)
    launch_next(space, standing.baton(space.ledger, life), "start", drafts, detach=not wait, prompt=prompt)
    return drive(space, life.id) if wait else standing.latest(space.ledger, life.id)


def _require_runnable(space: Workspace, plan: Manifest, terms: Terms, agent: str | None) -> None:
    """What would only show some stages in is said before the first."""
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
    life = baton.life
    if process.interrupted.is_set():
        if baton.phase == "waiting" and "interrupt" in life.manifest.controls:
            stage = baton.stage.id if baton.stage else None
            space.writer.record(life.id, Steered("interrupt", "the process that awaited it was interrupted", stage))
    elif baton.moves_on and life.exhausted:
        space.writer.record(life.id, Exhausted())
    elif baton.moves_on:
        launch_next(space, baton, "await", detach=False)
        return True
    return False


def upcoming(space: Workspace, baton: Baton) -> tuple[Stage, str, Agent]:
    """The stage that the baton holds and its agent, if this clone can launch it."""
    life = baton.life
    space.require_trusted(life.id, life.origin.signer, life.untrusted)
    baton.require_next()
    for commit in (life.start.base, baton.work):
        if not space.objects.has(commit):
            raise Refusal(
                "result_missing",
                f"this clone lacks the work so far ({commit[:12]})",
                "steer it from the clone that has it",
            )
    return life.manifest.stage(baton.next_stage or ""), *agents.choose(space.config, baton.next_agent)


def launch_next(
    space: Workspace,
    baton: Baton,
    by: Literal["start", "approve", "await"],
    first: Sequence[Draft] = (),
    *,
    detach: bool,
    prompt: str | None = None,
) -> None:
    """`first` is recorded with the launch, or not at all."""
    life, started = baton.life, baton.life.start
    stage, name, agent = upcoming(space, baton)
    writes, work = stage.phase == "write", baton.work
    event = Launched(
        name, stage.id, started.base if writes else work,
        started.terms if writes else replace(started.terms, expect="none", holdout=None),
        started.timeout, started.target, work if writes and work != started.base else None,
        baton.run.id if baton.run else None, life.id, stage.id,
    )  # fmt: skip
    if prompt is None:
        prompt = space.objects.read(life.prompt.blob).decode(errors="replace") if life.prompt else ""

    def with_the_baton(run_id: str) -> Iterable[Draft]:
        now = space.ledger.state(life.id)
        if isinstance(now, Lifecycle) and now.outcome() != life.outcome():
            raise Refusal("baton_moved", "another command moved the baton first", life.command("status"))
        return [*first, Draft(life.id, StageLaunched(stage.id, run_id, name, by))]

    reasons = [each.event.reason for each in first if isinstance(each.event, Steered)]
    holdout = RunFiles(space.repository, life.id).holdout() if writes else None
    order = launch.LaunchRequest(event, agent, prompt, brief.compose(space, baton, stage, reasons), holdout)
    launch.start(space, order, detach=detach, first=with_the_baton)
