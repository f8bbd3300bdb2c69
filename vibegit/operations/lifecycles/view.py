"""Describes a lifecycle for output: what the ledger says, and what only this machine knows of the live worker."""

from pathlib import Path

from vibegit.git.repository import Repository
from vibegit.jobs.workers import read_identity
from vibegit.model import events as ev
from vibegit.model import gates
from vibegit.model.baton import Baton, is_clean
from vibegit.model.lifecycle import Move, distinct
from vibegit.model.names import RESULTS, ledger_path, report_file
from vibegit.model.plans import Stage
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly, settle
from vibegit.model.text import count, one_line, timestamp
from vibegit.operations.lifecycles.next_step import next_step
from vibegit.operations.runs.facts import fact
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.runs.view import View
lazy from vibegit.config import report
lazy from vibegit.jobs.process_tree import Identity
lazy from vibegit.operations.runs.reports import written


def of(repository: Repository, baton: Baton) -> View:
    life = baton.life
    run = baton.run
    worker = _worker(repository, run)
    live_report = _unrecorded_report(repository, run)
    dead = not live_report and not worker["alive"] and _died_without_report(repository, run)
    step = next_step(baton, dead=dead, alive=worker["alive"])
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
        "baton": _baton(baton),
        "dou_index": _dou_index(baton, live_report),
        "accepted_dou": distinct(life.acceptances),
        "accepted_since_write": accepted(baton),
        "findings": _findings(baton),
        "open_findings": sum(each.open for each in baton.verdicts),
        "worker": worker,
        "worker_dead_without_report": dead,
        "stages": _legs(baton),
        "operator_actions": [action for action in map(action_of, life.moves) if action],
        "ref": RESULTS + baton.last_write.id if baton.last_write and baton.last_write.result else None,
        "seal_needs": _seal_needs(baton),
        "commitment": life.start.commitment,
        "next": step.command,
        "why": step.why,
    }


def _baton(baton: Baton) -> View:
    return {
        "next_stage": baton.next_stage,
        "next_agent": baton.next_agent,
        "reports": [run.report_path for run in baton.carried],
        "missing": [run.report_path for run in baton.missing],
        "dou_index": baton.dou_index,
    }


def accepted(baton: Baton) -> list[str]:
    """The accepted findings that count for the seal."""
    return [text for each in baton.verdicts for text in each.accepted.values()]


def _findings(baton: Baton) -> list[View]:
    return [
        {
            "number": number,
            "text": finding.text,
            "accepted": finding.accepted,
            "stage": finding.run.launch.stage,
            "run_id": finding.run.id,
        }
        for number, finding in gates.numbered(baton.verdicts)
    ]


def _legs(baton: Baton) -> list[View]:
    launched_by = {launch.run: launch.by for launch in baton.life.stages}
    return [
        {
            "stage": stage.id,
            "phase": stage.phase,
            "run_id": run.id,
            "agent": run.launch.agent,
            "launched_by": launched_by[run.id],
            "bucket": settle(run).bucket,
            "outcome": _outcome(baton, stage, run),
            "clean": is_clean(run),
            "sent_back_to": gates.sends_back(baton.life.manifest, stage, run),
            "current": baton.is_current(stage, run),
            "fact": ending(baton, stage, run),
            "report_path": run.report_path if run.report else None,
        }
        for stage, run in baton.legs
    ]


def _outcome(baton: Baton, stage: Stage, run: Run) -> str:
    """How a leg stands now. Only `passed` is a success."""
    manifest = baton.life.manifest
    if run.live:
        return "running"
    if not is_clean(run):
        return "failed"
    if gates.sends_back(manifest, stage, run):
        return "sent_back"
    if stage in baton.gate_stages and gates.objection(manifest, baton.report_of(stage, run)):
        return "objected"
    return "outdated" if _is_outdated(baton, stage, run) else "passed"


def _is_outdated(baton: Baton, stage: Stage, run: Run) -> bool:
    """Whether the leg is a write that was done again, or a stage after the last write that has not read it."""
    write = baton.last_write
    if write is None or baton.is_current(stage, run):
        return False
    order = baton.life.manifest.order
    return stage in baton.gate_stages or order.index(stage.id) >= order.index(write.launch.stage or "")


def ending(baton: Baton, stage: Stage, run: Run) -> str:
    """How a leg stands, in a few words."""
    manifest = baton.life.manifest
    if run.discarded:
        return "discarded"
    if not ended_cleanly(run):
        return fact(run)
    how = "proven" if stage.phase == "write" else "ended cleanly"
    if run.claim and run.claim.open_findings:
        how += f" with {count(run.claim.open_findings, 'open finding')}"
    if back := gates.sends_back(manifest, stage, run):
        return f"{how}, and sent the work back to {back}"
    asked = gates.steers_to(manifest, run)
    if asked and asked != manifest.after(stage.id):
        return f"{how}, and steered on to {asked}"
    if run.claim and run.claim.next_stage and not asked:
        return f"{how}, and steered to '{one_line(run.claim.next_stage, 60)}', which is not a stage"
    return how


def action_of(move: Move) -> View | None:
    """Describes a move if it is an operator's action."""
    event = move.event
    action: str
    details: View = {}
    refused = None
    match event:
        case ev.Steered():
            action = event.action
            if event.stage:
                details["stage"] = event.stage
            if event.forced is not None:
                details["force"] = True
                details["forced_missing_reports"] = [ledger_path(run, "report.md") for run in event.forced]
        case ev.FindingAccepted():
            action = "accept-dou"
            details["finding"] = event.finding
        case ev.SteeringRefused():
            action = event.action
            details["message"] = event.message
            refused = event.code
        case _:
            return None
    return {
        "action": action,
        "at": timestamp(move.at),
        "actor": move.actor,
        "reason": event.reason or None,
        "details": details,
        "refused": refused,
    }


def _worker(repository: Repository, run: Run | None) -> View:
    identity = read_identity(RunFiles(repository, run.id).worker_file) if run else None
    if identity is None:
        return {"pid": None, "alive": False}
    return {"pid": identity[0], "alive": Identity(*identity).alive}


def _died_without_report(repository: Repository, run: Run | None) -> bool:
    """Whether a worker that has no process died. One that an operator stopped did not, nor one that is yet to start."""
    if run is None or run.report:
        return False
    if run.end:
        return run.execution != "interrupted"
    files = RunFiles(repository, run.id)
    job = files.worker_setup()
    if job is None or read_identity(files.worker_file) is None:
        return False
    # The report's template is there only between the end of the set-up and the supervisor's clearing up.
    return (Path(job.checkout) / report_file(run.id)).exists()


def _unrecorded_report(repository: Repository, run: Run | None) -> bytes | None:
    """What a worker whose end is not in the ledger has written so far."""
    if run is None or run.history[-1].event != "launched":
        return None
    job = RunFiles(repository, run.id).worker_setup()
    if not job:
        return None
    return written(run, Path(job.checkout))


def _dou_index(baton: Baton, live_report: bytes | None) -> int | None:
    """How many findings are open, by the live worker's report if that says so already."""
    if live_report and (claim := report.read(live_report).claim) and claim.counts_findings:
        return claim.open_findings
    return baton.dou_index


def _seal_needs(baton: Baton) -> list[str] | None:
    """What stands between the work and a seal. None for a lifecycle that only reads."""
    if baton.last_write:
        return [gap.cause for gap in baton.gaps()]
    if any(stage.phase == "write" for stage in baton.life.manifest.stages):
        return ["no write stage has run"]
    return None
