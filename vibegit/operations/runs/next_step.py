"""What to do next about a run."""

import shlex

from vibegit.model.baton import report_path
from vibegit.model.names import CONFIG, RESULTS, short
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly, settle
from vibegit.operations.proving import view as proof_view
from vibegit.operations.proving.view import NextStep


def next_step(run: Run) -> NextStep:
    name = short(run.id)
    bucket, reason = settle(run)
    if bucket is None:
        return NextStep(f"git vibe await {name}")
    if run.doubt:
        return _about_a_doubt(run.doubt, name)
    if run.launch.lifecycle and run.delivery == "unverified" and ended_cleanly(run):
        return NextStep(f"git vibe ship status {short(run.launch.lifecycle)}")
    if bucket == "f":
        return towards_a_seal(run)
    if run.claims_success and run.proof.blocking:
        return _about_the_proof(run, name)
    return _about_a_reason(run, reason, name)


def towards_a_seal(run: Run) -> NextStep:
    name, target = short(run.id), run.target
    if run.delivery == "sealed":
        return NextStep(None)
    if run.delivery == "delivered":
        return NextStep(f"git vibe ship seal {name}")
    steps = [f"git merge {RESULTS}{run.id}"]
    if target is None:
        return NextStep(f'{steps[0]} && git vibe deliver {name} --to "$(git branch --show-current)"')
    if target.remote:
        steps.append(f"git push {shlex.quote(target.remote)}")
    return NextStep(" && ".join([*steps, f"git vibe deliver {name}"]))


def _about_a_doubt(doubt: str, name: str) -> NextStep:
    if doubt == "contested":
        return NextStep(f"git vibe prove {name}", "a new proof settles which side is right")
    if doubt == "unsupported":
        return NextStep(None, "upgrade git-vibe")
    enrol = (
        "if you trust its signer, give the output of their `git vibe trust key` to `git vibe trust add --role runner`"
    )
    return NextStep("git vibe trust list", enrol)


def _about_the_proof(run: Run, name: str) -> NextStep:
    prove, code = f"git vibe prove {name}", run.proof.blocking[0].code
    if supplying := proof_view.supplying(run.proof, prove):
        return supplying
    why = proof_view.remedy(run.proof)
    match code:
        case "result_moved":
            return NextStep(f"git update-ref {RESULTS}{run.id} {run.result} && {prove}", "this puts the result back")
        case "could_not_verify" | "flaky":
            return NextStep(prove, why)
        case "no_change":
            return NextStep(f"git vibe logs {name}", why)
        case "verifier_failed" | "no_tests_ran" | "install_failed" | "product_rewritten":
            return NextStep(f"git vibe logs {name} --cell proof", f"{why}, which takes a new run")
    return NextStep(f"git diff {run.launch.base[:12]} {RESULTS}{run.id}", f"{why}, which takes a new run")


def _about_a_reason(run: Run, reason: str | None, name: str) -> NextStep:
    match reason:
        case "execution_lost" if not run.result and run.history[-1].event == "launched":
            return NextStep("git vibe gc", "this records its end, and saves its work")
        case "launch_failed":
            return NextStep("git vibe doctor")
        case "delivery_invalidated":
            return NextStep(f"git vibe deliver {name}", "land it again first")
        case "proof_undeclared" if run.terms.expect == "none":
            return NextStep(f"git vibe review {name} --note 'Read.'", "read its report first")
        case "proof_undeclared":
            return NextStep(None, f"name a verifier: `git vibe prove {name} --verify CMD`, or proof.verify in {CONFIG}")
    if _has_reported(run) and reason != "claim_contradicts_transcript":
        return NextStep(f"git show vibe/ledger:{report_path(run)}")
    return NextStep(f"git vibe logs {name}")


def _has_reported(run: Run) -> bool:
    """Whether the worker exited 0 and left a report."""
    return bool(run.report and run.end and run.end.exit_code == 0)
