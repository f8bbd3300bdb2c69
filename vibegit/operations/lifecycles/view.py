"""The lifecycle view: the fold of the ledger, and what only this machine knows of the live worker."""

from pathlib import Path

from vibegit.git.repository import Repository
from vibegit.jobs.workers import read_identity
from vibegit.model import events as ev
from vibegit.model.baton import Baton, report_path
from vibegit.model.lifecycle import Move, distinct
from vibegit.model.names import RESULTS, ledger_path, report_file, short
from vibegit.model.plans import Stage
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly, settle
from vibegit.model.text import count, timestamp
from vibegit.operations.runs import view as run_view
from vibegit.operations.runs.next_step import next_step, towards_a_seal
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.view import View


def of(repository: Repository, baton: Baton) -> View:
    life, run = baton.life, baton.run
    worker, report = _worker(repository, run), _unrecorded_report(repository, run)
    dead = bool(run and not run.report and not report and not worker["alive"] and _died(repository, run))
    by = {launch.run: launch.by for launch in life.stages}
    return {
        "id": life.id,
        "title": life.start.title,
        "command": life.start.command,
        "manifest": {"name": life.manifest.name, "stages": life.manifest.order, "controls": life.manifest.controls},
        "at": timestamp(life.origin.at),
        "state": baton.phase,
        "doubt": life.doubt,
        "stage": baton.stage.id if baton.stage else None,
        "run_id": run.id if run else None,
        "baton": {
            "next_stage": baton.next_stage,
            "next_agent": baton.next_agent,
            "reports": [report_path(each) for each in baton.carried],
            "missing": [report_path(each) for each in baton.missing],
            "dou_index": baton.dou_index,
        },
        "dou_index": _dou_index(baton, report),
        "accepted_dou": distinct(life.acceptances),
        "accepted_since_write": baton.accepted,
        "worker": worker,
        "worker_dead_without_report": dead,
        "stages": [
            {
                "stage": stage.id, "phase": stage.phase, "run_id": each.id, "agent": each.launch.agent,
                "launched_by": by[each.id], "bucket": settle(each).bucket, "clean": ended_cleanly(each),
                "sent_back_to": baton.sends_back(stage, each), "current": baton.is_current(stage, each),
                "fact": ending(baton, stage, each), "report_path": report_path(each) if each.report else None,
            }
            for stage, each in baton.legs
        ],
        "operator_actions": [action for move in life.moves if (action := action_of(move))],
        "ref": RESULTS + baton.last_write.id if baton.last_write and baton.last_write.result else None,
        "seal_needs": _seal_needs(baton),
        "commitment": life.start.commitment,
        "next": _next_step(baton, dead, worker["alive"]),
    }  # fmt: skip


def ending(baton: Baton, stage: Stage, run: Run) -> str:
    """How a leg stands, in a few words."""
    if not ended_cleanly(run):
        return run_view.fact(run)
    how = "proven" if stage.phase == "write" else "ended cleanly"
    if run.claim and run.claim.open_findings:
        how += f" with {count(run.claim.open_findings, 'open finding')}"
    if back := baton.sends_back(stage, run):
        return f"{how}, and sent the work back to {back}"
    asked = baton.steers_to(run)
    return f"{how}, and steered on to {asked}" if asked not in (None, baton.life.manifest.after(stage.id)) else how


def action_of(move: Move) -> View | None:
    details: View
    match event := move.event:
        case ev.Steered(action=verb):
            action, details = str(verb), {"stage": event.stage} if event.stage else {}
            if event.forced is not None:
                details |= {
                    "force": True,
                    "forced_missing_reports": [ledger_path(run, "report.md") for run in event.forced],
                }
        case ev.FindingAccepted():
            action, details = "accept-dou", {"finding": event.finding}
        case ev.SteeringRefused():
            action, details = event.action, {"message": event.message}
        case _:
            return None
    refused = event.code if isinstance(event, ev.SteeringRefused) else None
    return {
        "action": action, "at": timestamp(move.at), "actor": move.actor, "reason": event.reason or None,
        "details": details, "refused": refused,
    }  # fmt: skip


def _worker(repository: Repository, run: Run | None) -> View:
    identity = read_identity(RunFiles(repository, run.id).worker_file) if run else None
    if identity is None:
        return {"pid": None, "alive": False}
    from vibegit.jobs.process_tree import Identity

    return {"pid": identity[0], "alive": Identity(*identity).alive}


def _died(repository: Repository, run: Run) -> bool:
    """For a run whose process is gone. One that an operator stopped did not die, nor did one that is yet to start."""
    if run.end:
        return run.execution != "interrupted"
    local = RunFiles(repository, run.id)
    job = (
        local.worker_setup()
    )  # the set-up runs before the report's template is there, and the supervisor clears up after
    return bool(job and (Path(job.checkout) / report_file(run.id)).exists() and read_identity(local.worker_file))


def _unrecorded_report(repository: Repository, run: Run | None) -> bytes | None:
    """What a worker whose end is not in the ledger has written so far."""
    job = RunFiles(repository, run.id).worker_setup() if run and run.history[-1].event == "launched" else None
    if not run or not job:
        return None
    from vibegit.operations.runs.reports import written

    return written(run, Path(job.checkout))


def _dou_index(baton: Baton, live_report: bytes | None) -> int | None:
    if live_report:
        from vibegit.config import report

        if (claim := report.read(live_report).claim) and claim.dou_index is not None:
            return claim.open_findings
    return baton.dou_index


def _seal_needs(baton: Baton) -> list[str] | None:
    """None for a lifecycle that only reads."""
    if baton.last_write:
        return [gap.cause for gap in baton.gaps()]
    return ["no write stage has run"] if any(each.phase == "write" for each in baton.life.manifest.stages) else None


def _next_step(baton: Baton, dead: bool, alive: bool) -> str | None:
    life, stage, run = baton.life, baton.stage, baton.run
    if not stage or not run:
        return baton.approve
    if baton.live or alive:  # a worker can outlive its supervisor
        return life.command("await" if baton.live and not dead else "interrupt")
    if life.contested:
        return baton.again(stage.id)
    if run.doubt:
        return next_step(run).command
    if baton.phase == "completed":
        return _once_completed(baton)
    onward = baton.clean or baton.steers_to(run) or (baton.falls_back and not dead)
    if life.steered_to or (baton.next_stage and onward):
        return baton.approve
    if stage.phase == "write" and run.claims_success and any(finding.options for finding in run.proof.findings):
        return next_step(run).command
    return baton.again(stage.id)


def _once_completed(baton: Baton) -> str | None:
    write, commitment = baton.last_write, baton.life.start.commitment
    if write is None:
        return f"git vibe commitments evaluate {short(commitment)}" if commitment else None
    if settle(write).bucket != "f":
        return next_step(write).command
    gaps = baton.gaps()
    return gaps[0].remedy if gaps else towards_a_seal(write).command
