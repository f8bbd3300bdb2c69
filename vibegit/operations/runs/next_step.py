"""What to do next about a run: one command that runs as pasted, and the reason for it."""

import shlex

from vibegit.model.names import CONFIG, RESULTS, short
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations.proving import view as proof_view
from vibegit.operations.proving.view import NextStep
from vibegit.operations.runs.feedback import can_be_mended


def next_step(run: Run, superseded_by: str | None = None) -> NextStep:
    name = short(run.id)
    bucket, reason = settle(run)
    if bucket is None:
        return NextStep(f"git vibe await {name}", "it has not settled yet")
    if run.doubt:
        return _about_a_doubt(run.doubt, name)
    if run.discarded:
        return NextStep(None, "it was discarded")
    if superseded_by and not run.delivered:
        return NextStep(f"git vibe settlements inspect {short(superseded_by)}", "that run has taken its place")
    if run.launch.lifecycle and run.delivery == "unverified" and not _lacks_only_a_proof(run):
        return NextStep(f"git vibe ship status {short(run.launch.lifecycle)}", "it is a stage of that lifecycle")
    if bucket == "f" or reason == "delivery_invalidated":
        return towards_a_seal(run)
    if run.claims_success and run.proof.blocking:
        return _about_the_proof(run, name)
    return _about_a_reason(run, reason, name)


def towards_a_seal(run: Run) -> NextStep:
    """The next step for proven work."""
    name, target = short(run.id), run.target
    if run.delivery == "sealed":
        return NextStep(None)
    if run.delivery == "delivered":
        return NextStep(f"git vibe ship seal {name}", "a ship key can now vouch for it")
    if run.checked and run.obstacle and not (run.launch.lifecycle or run.launch.commitment):
        trouble = "conflicts" if run.obstacle == "merge_conflicts" else "fails the verifier"
        onto = shlex.quote(run.checked.target.branch)
        return _send_back(
            run, f"its merge {trouble}, so it must be moved to the branch as it is now", f" --onto {onto}"
        )
    if run.checked and run.checked.found == "unproven":
        return NextStep(f"git vibe deliver {name}", "mend what fails on the branch, then look again")
    why = f"this tests the merge, then moves {target.branch if target else 'the current branch'}"
    if run.delivery == "invalidated":
        why = "it was taken off the branch, so discard it if that was meant; otherwise " + why
    if target and target.remote:
        return NextStep(f"git vibe land {name} --push", f"{why} and pushes it")
    return NextStep(f"git vibe land {name}", why)


def _lacks_only_a_proof(run: Run) -> bool:
    """Whether proving it again is the way on, and no other worker."""
    return run.claims_success and bool(run.proof.blocking) and not can_be_mended(run)


def _send_back(run: Run, why: str, options: str = "") -> NextStep:
    name = short(run.id)
    if run.launch.commitment:
        return NextStep(f"git vibe commitments show {short(run.launch.commitment)}", why)
    if run.redacted:
        return NextStep(None, f"{why}; give the task again: `git vibe retry {name}{options} -p TEXT`")
    if run.execution == "external":
        ways = f"commit that and record it again, or hand it over with `git vibe retry {name} --agent NAME`"
        return NextStep(f"git vibe diff {name}", f"{why}; {ways}")
    return NextStep(f"git vibe retry {name}{options}", why)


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
    prove = f"git vibe prove {name}"
    if supplying := proof_view.supplying(run.proof, prove):
        return supplying
    why = proof_view.remedy(run.proof)
    if run.proof.has("result_moved"):
        return NextStep(f"git update-ref {RESULTS}{run.id} {run.result} && {prove}", "this puts the result back")
    if run.proof.has("could_not_verify") or run.proof.has("flaky"):
        return NextStep(prove, why)
    if can_be_mended(run):
        return _send_back(run, why)
    if not run.proof.has("tests_changed"):
        return NextStep(f"git vibe diff {name}", why)
    return NextStep(
        f"git vibe diff {name}", f"read the changed expectations, then accept them or use `git vibe retry {name}`"
    )


def _about_a_reason(run: Run, reason: str | None, name: str) -> NextStep:
    match reason:
        case "execution_lost" if run.history[-1].event == "launched":
            return _send_back(run, "this saves the work that it left, and goes on from there")
        case "launch_failed":
            return _send_back(run, "mend the cause first; `git vibe doctor` looks for it")
        case "proof_undeclared" if run.terms.expect == "none":
            return NextStep(f"git vibe review {name} --note 'Read.'", "read its report first")
        case "proof_undeclared":
            return NextStep(None, f"name a verifier: `git vibe prove {name} --verify CMD`, or proof.verify in {CONFIG}")
        case "claim_blocked":
            answer = f"read what it lacks, then answer with `git vibe retry {name} -p TEXT`"
            return NextStep(f"git show vibe/ledger:{run.report_path}", answer)
    return _send_back(run, f"this goes on from what it left; `git vibe logs {name}` shows what happened")
