"""The steering verbs, written once for every lifecycle command. Each leaves a trace, even when it is refused."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from vibegit.ledger.writer import Draft
from vibegit.model import gates
from vibegit.model.baton import Baton
from vibegit.model.errors import Refusal
from vibegit.model.events import FindingAccepted, Steered, SteeringRefused
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.plans import Verb
from vibegit.model.run import Run
from vibegit.model.text import clip
from vibegit.operations.authorization import require_authorized
from vibegit.operations.lifecycles import standing
from vibegit.operations.runs import control
from vibegit.operations.workspace import Workspace
lazy from vibegit.operations.lifecycles import stages


def steer(
    space: Workspace,
    life: Lifecycle,
    verb: Verb,
    reason: str,
    *,
    force: bool = False,
    wait: bool = False,
    stage: str = "",
    finding: str = "",
) -> Baton:
    """Applies one verb, and returns where the lifecycle then stands."""
    with _recording_refusals(space, life, verb, reason):
        life.require_verb(verb)
        match verb:
            case "approve":
                _approve(space, life, reason, force=force, wait=wait)
            case "accept-dou":
                _accept(space, life, finding.strip(), reason)
            case "interrupt":
                _interrupt(space, life, reason)
            case "force-audit":
                space.writer.record(life.id, Steered(action=verb, reason=reason, stage="audit"))
            case "fallback":
                space.writer.record(life.id, Steered(action=verb, reason=reason, stage=stage.strip().lower()))
    if wait:
        return stages.drive(space, life.id)
    return standing.latest(space.ledger, life.id)


@contextmanager
def _recording_refusals(space: Workspace, life: Lifecycle, verb: Verb, reason: str) -> Iterator[None]:
    writer = space.writer
    try:
        yield
    except Refusal as refusal:
        message = clip(refusal.message, 2000)
        event = SteeringRefused(action=verb, code=refusal.code, message=message, reason=clip(reason, 2000))
        with suppress(Refusal):
            writer.record(life.id, event)
        raise


def _approve(space: Workspace, life: Lifecycle, reason: str, *, force: bool, wait: bool) -> None:
    """Launches the next stage. `life` is as the operator saw it, so an overtaken approve does nothing."""
    require_authorized(space, life)
    for _, run in standing.baton(space.ledger, life).legs:
        control.recovered(space, run.id)
    baton = standing.baton(space.ledger, life)
    if force and baton.live:
        stages.upcoming(space, baton)  # whatever would refuse the launch must not cost the live stage
        for run in baton.live:
            control.stop(space, run)
        baton = standing.baton(space.ledger, life)
    forced = tuple(run.id for run in baton.missing) if force else None
    event = Steered(action="approve", reason=reason, stage=baton.next_stage, forced=forced)
    baton.check_steering(event)
    stages.launch_next(space, baton, "approve", [Draft(life.id, event)], detach=not wait)


def _accept(space: Workspace, life: Lifecycle, given: str, reason: str) -> None:
    """Accepts the one finding that has this text or number."""
    if not given:
        raise Refusal("empty_finding", "the finding is empty", "give --finding the text or the number of one")
    baton = standing.baton(space.ledger, life)
    finding = gates.choose(baton.verdicts, space.secrets.mask(given))
    write = baton.last_write.id if baton.last_write else None
    event = FindingAccepted(
        finding=finding.text or given, reason=reason, write=write, report=finding.run.id, number=finding.number
    )
    space.writer.record(life.id, event)


def _interrupt(space: Workspace, life: Lifecycle, reason: str) -> None:
    """Stops the live stage. The event comes first, so that `--await` launches no more; a later stage is left alone."""
    launched: list[str] = []

    def decide() -> list[Draft]:
        launches = space.ledger.get(Lifecycle, life.id).stages
        launched[:] = [each.run for each in launches]
        stage = launches[-1].stage if launches else None
        return [Draft(life.id, Steered(action="interrupt", reason=reason, stage=stage))]

    space.writer.append(decide)
    for run in map(space.ledger.state, launched):
        if isinstance(run, Run) and run.live:
            try:
                control.stop(space, run)
            except Refusal as refusal:
                if refusal.code != "not_here":
                    raise
                space.console.warn(f"{refusal.message}, and goes on until it is stopped there")
