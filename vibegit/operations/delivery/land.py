"""Lands proven runs: tests their merge, moves the branch only then, and records the delivery."""

from typing import NamedTuple

from vibegit.git import branches as moving
from vibegit.git.remote import PushRefused, Remote
from vibegit.jobs import process
from vibegit.locks import locked
from vibegit.model import rules
from vibegit.model.attempts import with_earlier_attempts
from vibegit.model.errors import Refusal
from vibegit.model.events import DeliveryChecked
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import short
from vibegit.model.plans import Target
from vibegit.model.run import Run
from vibegit.operations import branches, leaks
from vibegit.operations.delivery.deliver import deliver
from vibegit.operations.delivery.merge_queue import Dropped, MergeQueue, Merges
from vibegit.operations.proving.engine import engine
from vibegit.operations.runs import attempts, prove
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace

_MOST_RACES = 5  # that it loses to other writers of the branch, before it gives up


class Landed(NamedTuple):
    branch: str  # that was moved
    is_pushed: bool
    merges: Merges


def land(space: Workspace, runs: list[Run], *, squash: bool, push: bool, review_branch: str | None) -> Landed:
    """Lands the runs in order. With `review_branch` it makes that branch instead, and the target stays as it is."""
    space.require_operator()
    runs = [_landable(space, run, push=push) for run in runs]
    target = _target(space, runs)
    remote = _remote(space, target) if push else None
    branch = _new_branch(space, review_branch) if review_branch else target.branch
    logs = RunFiles(space.repository, runs[0].id).proof_logs(len(runs[0].history))
    with locked(space.repository.local / "land.lock"):
        space.ledger.refresh()
        with (
            process.catching_interrupts(),
            engine(space, space.config.permissions, target=target, logs=logs, memory=("recall", "keep")) as proofs,
        ):
            merges = _move(space, MergeQueue(space, proofs, squash=squash), runs, target, branch, remote)
        _record_obstacles(space, merges.dropped, target, None if review_branch else merges.tip)
        if not review_branch and (push or not target.remote):
            for run in merges.merged:
                deliver(space, space.ledger.get(Run, run.id), target)
    return Landed(branch, bool(remote and merges.merged), merges)


def _move(
    space: Workspace, queue: MergeQueue, runs: list[Run], target: Target, branch: str, remote: Remote | None
) -> Merges:
    """Builds the merges and moves the branch to them, again if it has moved meanwhile."""
    repository = space.repository
    for _ in range(_MOST_RACES):
        local = repository.git.commit(f"refs/heads/{branch}")
        theirs = branches.tip_now(repository, target) if remote else branches.last_seen(repository, target)
        merges = queue.build(_later(space, target, local, theirs), runs)
        process.require_uninterrupted()
        if not merges.merged:
            return merges
        if remote is None:
            if moving.fast_forward(repository, branch, local, merges.tip):
                return merges
        elif _push(space, remote, branch, merges.tip, target, theirs):
            _follow_the_push(space, branch, local, merges.tip)
            return merges
    raise Refusal("branch_moving", f"{branch} moved each time that its merge was tested", "try again")


def _later(space: Workspace, target: Target, local: str | None, theirs: str | None) -> str:
    """Of the local branch and the target, the one that holds the other."""
    known = [commit for commit in (local, theirs) if commit]
    for commit in known:
        if all(space.objects.contains(commit, other) for other in known):
            return commit
    if not known:
        raise Refusal("no_branch", f"this clone has no branch {target}", "create it, or fetch it")
    raise Refusal("diverged", f"{target.branch} and {target} have diverged", "join them first, as with `git pull`")


def _push(space: Workspace, remote: Remote, branch: str, commit: str, target: Target, expected: str | None) -> bool:
    """Returns False if someone else has pushed first."""
    try:
        remote.push([f"{commit}:refs/heads/{branch}"])
    except PushRefused:
        if branches.tip_now(space.repository, target) == expected:
            raise
        return False
    return True


def _follow_the_push(space: Workspace, branch: str, old: str | None, new: str) -> None:
    try:
        if not moving.fast_forward(space.repository, branch, old, new):
            space.console.warn(f"it is pushed, but {branch} has moved here meanwhile; `git pull` joins the two")
    except Refusal as refusal:
        space.console.warn(f"it is pushed, and `git pull` brings it here, where {refusal.message}")


def _record_obstacles(space: Workspace, dropped: list[Dropped], target: Target, tip: str | None) -> None:
    for run, obstacle, detail in dropped:
        event = DeliveryChecked(target=target, found="unproven", commit=tip, detail=detail, obstacle=obstacle)
        if obstacle and event != run.checked:
            space.writer.record(run.id, event)


def _landable(space: Workspace, run: Run, *, push: bool) -> Run:
    space.require_trusted(run.id, run.origin.signer, run.untrusted)
    run = prove.record_if_moved(space, run) or run
    run.require_deliverable(run.target)
    run.require_undoubted()
    run.require_wanted()
    attempts.require_standing(space, run, "land")
    if life := rules.find(space.ledger.state, Lifecycle, run.launch.lifecycle or ""):
        rules.baton_of(life, space.ledger.state).require_sealable(run)
    prove.require_result(space, run)
    if push:
        _require_nothing_private(space, run)
    return run


def _require_nothing_private(space: Workspace, run: Run) -> None:
    """Refuses to push a secret, or work of the user's that a worker took from another branch."""
    hint = f"see `git vibe diff {short(run.id)}`; if that may be published, land without --push, and push it yourself"
    if secret := leaks.in_result(space, run):
        raise Refusal("holds_a_secret", f"{run.id} adds {secret}", hint)
    for attempt in with_earlier_attempts(space.ledger.state, run):
        for commit in attempt.end.borrowed if attempt.end else ():
            if not space.repository.git.maybe("for-each-ref", "--count=1", f"--contains={commit}", "refs/remotes"):
                raise Refusal("holds_private_work", f"{run.id} took in your unpushed commit {commit[:12]}", hint)


def _target(space: Workspace, runs: list[Run]) -> Target:
    """The one branch that the runs were promised to, or else the one that is checked out."""
    targets = {run.target for run in runs if run.target}
    if len(targets) > 1:
        names = " and ".join(sorted(map(str, targets)))
        raise Refusal("several_targets", f"these runs were promised to {names}", "land each branch's runs apart")
    if targets:
        return targets.pop()
    if current := moving.current(space.repository):
        return branches.target(space.repository, current)
    raise Refusal("no_target", "these runs were promised to no branch", "check out the branch to land them on")


def _remote(space: Workspace, target: Target) -> Remote:
    name = target.remote or "origin"
    if name not in branches.remotes(space.repository):
        raise Refusal("no_remote", f"this clone has no remote '{name}' to push to", "leave --push out")
    return Remote(space.repository, name)


def _new_branch(space: Workspace, name: str) -> str:
    branch = branches.target(space.repository, f"refs/heads/{name}").branch
    if space.repository.git.commit(f"refs/heads/{branch}"):
        raise Refusal("branch_exists", f"the branch {branch} exists already", "choose another name, or delete it")
    return branch
