"""Proves a run's result and records the proof."""

import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from vibegit.jobs import process
from vibegit.model.config import Permissions
from vibegit.model.errors import Refusal
from vibegit.model.events import Proved, ResultMoved
from vibegit.model.names import RESULTS, short
from vibegit.model.proof import Finding, Terms, unverified
from vibegit.model.run import Run
from vibegit.operations import leaks
from vibegit.operations.proving.engine import engine
from vibegit.operations.proving.options import Options, recordable
from vibegit.operations.runs.result import omissions
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace
from vibegit.proof import holdout
from vibegit.proof.observations import Obligations
from vibegit.proof.record import Verdict


def first(space: Workspace, run: Run, permissions: Permissions) -> Run:
    """Makes the supervisor's proof. Whatever stands in its way is recorded, so that the run settles."""
    files, until = RunFiles(space.repository, run.id), time.monotonic() + run.terms.time_for_proof

    def should_stop() -> bool:
        return files.stop.exists() or time.monotonic() > until

    try:
        verdict = _verdict(space, run, run.terms, held_out(space, run, run.terms), permissions, should_stop)
    except Refusal as refusal:
        verdict = Verdict(unverified(refusal.message))
    if time.monotonic() > until:
        verdict = Verdict(
            unverified(f"the proof was stopped after {run.terms.time_for_proof:.0f} s; `prove` has no limit")
        )
    files.stop.unlink(missing_ok=True)
    return _record(space, run, run.terms, verdict, reason="")


def again(space: Workspace, run: Run, options: Options, reason: str) -> Run:
    """Proves the run afresh, under the terms of its last proof and these options."""
    space.require_operator()
    space.require_trusted(run.id, run.origin.signer, run.untrusted)
    run.require_settled()
    if moved := record_if_moved(space, run):
        return moved
    terms = recordable(options.over(run.terms), space.secrets)
    run.require_terms(terms, reason)
    held = options.holdout or held_out(space, run, terms)
    with process.catching_interrupts():
        verdict = _verdict(space, run, terms, held, options.opening(space.config.permissions), supervisor_stops=None)
    process.require_uninterrupted()
    if options.holdout:
        RunFiles(space.repository, run.id).remember_holdout(options.holdout)
    return _record(space, run, terms, verdict, reason)


def record_if_moved(space: Workspace, run: Run) -> Run | None:
    """Records that the run's ref has left the proven commit, if it has, and returns the stale run."""
    now = space.repository.ref(RESULTS + run.id)
    if run.live or not run.result or now in (None, run.result):
        return None
    if now and not run.proof.has("result_moved"):
        space.writer.record(run.id, ResultMoved(now))
    return space.ledger.get(Run, run.id)


def require_result(space: Workspace, run: Run) -> str:
    if not run.result:
        cause = f": {run.end.detail}" if run.end and run.end.detail else ""
        raise Refusal("no_result", f"{run.id} left no result{cause}", "start a new run")
    if not (space.objects.has(run.result) and space.objects.has(run.launch.base)):
        raise Refusal(
            "result_missing",
            f"this clone does not have the result of {run.id}",
            f"run `git vibe sync`, which carries the results of f runs, or fetch {RESULTS}{run.id} from its clone",
        )
    return run.result


def held_out(space: Workspace, run: Run, terms: Terms) -> Path | None:
    """The folder of the run's held-out tests, if it has any. They must be those that the terms name."""
    if not terms.holdout:
        return None
    folder = RunFiles(space.repository, run.id).holdout()
    if not (folder and folder.is_dir() and holdout.digest(folder) == terms.holdout):
        raise Refusal(
            "holdout_missing",
            "the held-out tests are not where they were, or have changed",
            f"git vibe prove {short(run.id)} --holdout DIR",
        )
    return folder


def _verdict(
    space: Workspace,
    run: Run,
    terms: Terms,
    held: Path | None,
    permissions: Permissions,
    supervisor_stops: Callable[[], bool] | None,
) -> Verdict:
    """Proves the result. Only a supervisor's proof relies on what earlier proofs remember."""
    result = require_result(space, run)
    with engine(
        space,
        permissions,
        target=run.target,
        held_out=held,
        logs=RunFiles(space.repository, run.id).proof_logs(len(run.history)),
        memory=("recall", "keep") if supervisor_stops else ("keep",),
        should_stop=supervisor_stops or (lambda: False),
    ) as proofs:
        change = proofs.narrowed(proofs.change(proofs.tree(run.launch.base), proofs.tree(result), terms))
        obligations = Obligations(every_function=run.origin.format > 1)
        return proofs.prover(run.launch.base, change, held).verdict(obligations)


def _record(space: Workspace, run: Run, terms: Terms, verdict: Verdict, reason: str) -> Run:
    files = {"proof.json": verdict.record} if verdict.record else {}
    leaks.learn_linked_secrets(space, terms.link)
    proof = leaks.recordable_proof(space, run.id, verdict)
    proof = replace(proof, findings=(*proof.findings, *_left_out(space, run)))
    space.writer.record(run.id, Proved(result=run.result, terms=terms, proof=proof, reason=reason), files)
    return space.ledger.get(Run, run.id)


def _left_out(space: Workspace, run: Run) -> list[Finding]:
    """The remark that the result lacks some of the worker's work. Another clone takes it from the last proof."""
    files = RunFiles(space.repository, run.id)
    if noted := omissions(files):
        if files.kept.exists():
            noted.append(f"kept in the git folder, under {files.kept.relative_to(space.repository.common)}")
        return [Finding("left_out", "\n".join(noted))]
    return [finding for finding in run.proof.findings if finding.code == "left_out"]
