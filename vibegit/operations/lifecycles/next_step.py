"""What to do next about a lifecycle. Work is sent back by the command; accepting a finding is only described."""

from vibegit.model import gates
from vibegit.model.baton import Baton
from vibegit.model.gates import Gap
from vibegit.model.names import short
from vibegit.model.plans import Stage
from vibegit.model.run import Run
from vibegit.operations.commitments.work_steps import awaits_acceptance, towards_acceptance, towards_landing
from vibegit.operations.proving.view import NextStep, supplying
from vibegit.operations.runs import next_step as run_steps
from vibegit.operations.runs.feedback import can_be_mended


def next_step(baton: Baton, *, dead: bool, alive: bool) -> NextStep:
    """The lifecycle's next step. `dead` and `alive` are what this machine knows of the last stage's worker."""
    life, stage, run = baton.life, baton.stage, baton.run
    if life.unsupported:
        return NextStep(None, "upgrade git-vibe")
    if stage is None or run is None:
        return _approve(baton)
    if baton.live and not dead:
        return NextStep(life.command("await"))
    if baton.live or alive:  # a worker can outlive its supervisor
        stop = life.command("interrupt") if "interrupt" in life.manifest.controls else f"git vibe stop {short(run.id)}"
        return NextStep(stop, "this ends what is left of the stage, and saves its work")
    if life.contested:
        return _run(baton, life.steered_to or stage.id, "two clones steered it differently, and this settles that")
    if run.doubt:
        return run_steps.next_step(run)
    if baton.phase == "completed":
        return _once_completed(baton)
    return _while_waiting(baton, stage, run, dead=dead)


def _approve(baton: Baton, why: str | None = None) -> NextStep:
    """Launches the stage that the baton holds."""
    if baton.redacted:
        return NextStep(None, "it was redacted, so only a new lifecycle can go on")
    if "approve" not in baton.life.manifest.controls:
        return NextStep(None, "its manifest does not allow approve, so only a new lifecycle can go on")
    command = baton.life.command("approve")
    return NextStep(f"{command} --force" if baton.missing else command, why)


def _run(baton: Baton, stage: str, why: str | None = None) -> NextStep:
    """Launches this stage, pointing the baton at it first where that is needed."""
    life = baton.life
    approve = _approve(baton, why)
    if stage == baton.next_stage or not approve.command:
        return approve
    if stage == "audit" and "force-audit" in life.manifest.controls:
        return NextStep(f"{life.command('force-audit')} && {approve.command}", why)
    if "fallback" in life.manifest.controls:
        return NextStep(f"{life.command('fallback')} --stage {stage} && {approve.command}", why)
    return NextStep(None, f"{stage} must run again, and its manifest does not allow fallback")


def _while_waiting(baton: Baton, stage: Stage, run: Run, *, dead: bool) -> NextStep:
    """Goes on if it may, else sends the work back, else runs the stage again."""
    if baton.life.steered_to or (baton.clean and baton.next_stage):
        return _approve(baton)
    if run.claim and run.claim.meaning == "blocked":
        answer = f"{stage.id} is blocked: read its report, and answer in the --reason of the next approve"
        return NextStep(f"git show vibe/ledger:{run.report_path}", answer)
    if stage.phase == "write" and baton.fallback and not dead:
        return _about_a_write(baton, run)
    if not dead and (baton.fallback or gates.steers_to(baton.life.manifest, run)):
        return _approve(baton)
    return _run(baton, stage.id)


def _about_a_write(baton: Baton, run: Run) -> NextStep:
    """Sends a write back, unless what it lacks is an option, a verifier or a person's judgement."""
    name = short(run.id)
    if run.discarded:
        return _approve(baton, "this does the stage again, without the discarded work")
    with_an_option = supplying(run.proof, f"git vibe prove {name}")
    if run.claims_success and with_an_option:
        return with_an_option
    if awaits_acceptance(run):
        return towards_acceptance(run, send_back=baton.life.command("approve"))
    if run.claims_success and not run.terms.verify:
        return NextStep(None, f"name a verifier with `git vibe prove {name} --verify`")
    if run.claims_success and run.proof.blocking and not can_be_mended(run):
        return run_steps.next_step(run)
    return _approve(baton, f"this sends the work back, with the findings in `git vibe settlements inspect {name}`")


def _once_completed(baton: Baton) -> NextStep:
    write = baton.last_write
    if write and write.doubt:
        return run_steps.next_step(write)
    if write and write.delivery == "sealed":
        return NextStep(None)
    if gaps := baton.gaps():
        return _closing(baton, gaps[0])
    if write:
        return towards_landing(write)
    if commitment := baton.life.start.commitment:
        return NextStep(f"git vibe commitments show {short(commitment)}")
    return NextStep(None)


def _closing(baton: Baton, gap: Gap) -> NextStep:
    """Runs the stage that could close the gap."""
    why = gap.cause
    has_open_findings = any(report.open for report in baton.verdicts)
    if has_open_findings and "accept-dou" in baton.life.manifest.controls:
        why = f"have the findings mended, or accept each with `{baton.life.command('accept-dou')} --finding`"
    return _run(baton, gap.stage, why) if gap.stage else NextStep(None, why)
