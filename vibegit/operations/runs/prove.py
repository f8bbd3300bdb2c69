"""Proves a run's result and records the proof."""

from pathlib import Path

from vibegit.jobs import process
from vibegit.model.errors import Refusal
from vibegit.model.events import Proved, ResultMoved
from vibegit.model.names import RESULTS, short
from vibegit.model.proof import Terms, unverified
from vibegit.model.run import Run
from vibegit.operations.proof import holdout
from vibegit.operations.proof.baselines import Baselines
from vibegit.operations.proof.cell import Verifier
from vibegit.operations.proof.matrix import Matrix, Verdict
from vibegit.operations.proof.split import Split
from vibegit.operations.proof.terms import Options, recordable
from vibegit.operations.proof.workshop import workshop
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace


def first(space: Workspace, run: Run) -> Run:
    """The supervisor's proof. Whatever stands in its way is recorded, so that the run settles."""
    local = RunFiles(space.repository, run.id)
    try:
        verdict = _verdict(space, run, run.terms, held_out(space, run, run.terms), supervised=True)
    except Refusal as refusal:
        verdict = Verdict(unverified(refusal.message))
    local.stop.unlink(missing_ok=True)
    return _record(space, run, run.terms, verdict, "")


def again(space: Workspace, run: Run, options: Options, reason: str) -> Run:
    """Inherits the terms of the last proof, and runs every cell afresh."""
    space.require_operator()
    space.require_trusted(run.id, run.origin.signer, run.untrusted)
    run.require_settled()
    if moved := record_if_moved(space, run):
        return moved
    terms = recordable(options.over(run.terms), space.secrets)
    run.require_terms(terms, reason)
    with process.catching_interrupts():
        verdict = _verdict(space, run, terms, options.holdout or held_out(space, run, terms), supervised=False)
    process.require_uninterrupted()
    if options.holdout:
        RunFiles(space.repository, run.id).remember_holdout(options.holdout)
    return _record(space, run, terms, verdict, reason)


def record_if_moved(space: Workspace, run: Run) -> Run | None:
    """The run, now stale, if its ref has left the proven commit. An absent ref has not."""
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
    folder = RunFiles(space.repository, run.id).holdout()
    if terms.holdout and not (folder and folder.is_dir() and holdout.digest(folder) == terms.holdout):
        raise Refusal(
            "holdout_missing",
            "the held-out tests are not where they were, or have changed",
            f"git vibe prove {short(run.id)} --holdout DIR",
        )
    return folder if terms.holdout else None


def _verdict(space: Workspace, run: Run, terms: Terms, held: Path | None, *, supervised: bool) -> Verdict:
    result, local = require_result(space, run), RunFiles(space.repository, run.id)
    job = local.job() if supervised else None
    with workshop(space, local.proof_logs(len(run.history))) as shop:
        split = Split(shop.objects, shop.tree(run.launch.base), shop.tree(result), terms)
        pass_env = job.permissions if job else space.config.permissions
        verifier = Verifier(shop, terms, run.launch.base, pass_env, lambda: supervised and local.stop.exists())
        baselines = Baselines(space.repository.local / "baselines", recall=supervised, keep=True)
        return Matrix(verifier, split, baselines, held).verdict()


def _record(space: Workspace, run: Run, terms: Terms, verdict: Verdict, reason: str) -> Run:
    files = {"proof.json": verdict.record} if verdict.record else {}
    space.writer.record(run.id, Proved(run.result, terms, verdict.proof, reason), files)
    return space.ledger.get(Run, run.id)
