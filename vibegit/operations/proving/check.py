"""A verdict on the working tree. It needs no ledger, and writes nothing to the repository."""

import hashlib
from collections.abc import Callable, Collection
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from vibegit.git import snapshot
from vibegit.git.repository import Repository
from vibegit.jobs import process, workers
from vibegit.model import kinds
from vibegit.model.config import Config
from vibegit.model.names import CONFIG
from vibegit.model.packages import Package
from vibegit.model.proof import Expect, Finding, Proof, Status, Terms
from vibegit.model.text import abbreviate
from vibegit.operations import branches
from vibegit.operations.proving import here
from vibegit.operations.proving.engine import engine
from vibegit.operations.proving.options import Options
from vibegit.operations.proving.pinned import Pinned
from vibegit.operations.workspace import Workspace
from vibegit.proof import packages
from vibegit.proof.change import Change
from vibegit.proof.engine import Engine
from vibegit.proof.observations import Obligations
from vibegit.toolchains.detection import detect
from vibegit.toolchains.runner import Detected


class Checked(NamedTuple):
    base: str
    terms: Terms
    proof: Proof
    changed: bool
    key: str  # the same for the same base, working tree and terms

    @property
    def status(self) -> Status:
        return self.proof.status(self.terms)


def check(
    space: Workspace,
    revision: str | None,
    options: Options,
    *,
    leave_out: Collection[str] = (),
    first_finding: bool = False,
    proven: Callable[[str], bool] = lambda key: False,
) -> Checked:
    """Proves the working tree. One whose key the caller knows as `proven` counts as unchanged."""
    repository, pinned = space.repository, Pinned.read(space.repository.gitdir)
    if pinned:
        workers.recover_variables()
    contract = _contract(space, revision, pinned)
    base, terms = contract.base, options.over(contract.terms)
    permissions = options.opening(contract.permissions)
    with (
        process.catching_interrupts(),
        engine(
            space, permissions, target=contract.target, held_out=options.holdout, memory=("recall",), recorded=False
        ) as proofs,
    ):
        before = proofs.tree(base)
        detected = None if terms.verify else detect(proofs.project(before))
        unwanted = [*terms.link, *(detected.link if detected else ()), *_unshared(repository, base), *leave_out]
        taken = snapshot.of_working_tree(repository, proofs.gitdir, unwanted, into_submodules=not pinned)
        package = here.package(proofs.project(taken.tree), terms, options.verify)
        if not terms.verify:
            terms, detected = _detected_for(proofs, proofs.change(before, taken.tree, terms), package, detected)
            terms = with_detected(space, terms, detected)
        elif package and options.verify:
            terms = here.verifying(terms, package, terms.verify, options.setup)
        if not options.expect and not pinned:
            terms = replace(terms, expect=kind_of_commits(proofs, base, repository.commit("HEAD"), taken.tree, terms))
        key = hashlib.sha256(msgspec.json.encode((before, taken.tree, terms))).hexdigest()
        if proven(key):
            return Checked(base=base, terms=terms, proof=Proof(), changed=False, key=key)
        change = proofs.narrowed(proofs.change(before, taken.tree, terms))
        proof = proofs.prover(base, change, options.holdout).verdict(Obligations(first_finding=first_finding)).proof
    process.require_uninterrupted()
    proof = replace(proof, findings=(*proof.findings, *_remarks(taken, detected, of_worker=bool(pinned))))
    return Checked(base=base, terms=change.terms, proof=proof, changed=bool(change.paths), key=key)


def _contract(space: Workspace, revision: str | None, pinned: Pinned | None) -> Pinned:
    """A worker's own, or else the base's: the work must have no say in how it is checked."""
    repository = space.repository
    if pinned:
        return replace(pinned, base=repository.commit(revision)) if revision else pinned
    base = branches.base_of_work(repository, revision)
    space.checkouts.fetch_missing(base)
    config = space.config_at(base) or Config()
    target = branches.promised(repository, config.deliver_to)
    return Pinned(base=base, terms=config.terms, permissions=config.permissions, target=target)


def _unshared(repository: Repository, base: str) -> list[str]:
    """`init` leaves its file for the user to commit. Until then it is no part of the work."""
    is_tracked = repository.git.paths("ls-files", f"--with-tree={base}", CONFIG)
    return [] if is_tracked else [CONFIG]


def _detected_for(
    proofs: Engine, change: Change, package: str, whole: Detected | None
) -> tuple[Terms, Detected | None]:
    """Detects the tests of the package that we are in, and of others that the change is in, if those cover it.

    Otherwise the tests are the `whole` project's. The terms list the packages, if any.
    """
    base, result = proofs.project(change.base), proofs.project(change.given)
    if package and (near := here.detect_near(package, change.paths, base, result)):
        terms = packages.only(change.terms, [Package(folder, each.command) for folder, each in near.items()])
        if not packages.uncovered(proofs.change(change.base, change.given, terms)):
            link = tuple(path for each in near.values() for path in each.link)
            left_out = tuple(reason for each in near.values() for reason in each.left_out)
            return terms, Detected(terms.verify, link=link, left_out=left_out)
    return change.terms, whole if whole and whole.command else detect(result)


def with_detected(space: Workspace, terms: Terms, detected: Detected | None) -> Terms:
    """The terms, with the verifier that was detected, if any. It says so."""
    if detected is None or not detected.command:
        return terms
    space.console.note(f"no verifier is configured, so using: {detected.command}")
    links = tuple(dict.fromkeys((*terms.link, *detected.link)))
    return replace(terms, verify=detected.command, link=links)


def kind_of_commits(proofs: Engine, base: str, head: str, tree: str, terms: Terms) -> Expect:
    """The strictest kind among the commits from the base to the head, and the work that the tree adds to them."""
    whole = proofs.kind(proofs.tree(base), tree, terms)
    found: list[Expect] = []
    for commit in proofs.objects.commits_since(base, head):
        claim = kinds.claimed(commit.message.decode(errors="replace"))
        if claim == "change":
            return claim
        if len(commit.parents) == 1 and whole != "chore" and "change" not in found:
            diff = proofs.kind(proofs.tree(commit.parents[0]), commit.tree, terms)
            found.append(kinds.of_commit(claim, diff))
    if whole == "chore":
        return whole
    found.append(proofs.kind(proofs.tree(head), tree, terms))
    # A merge can bring logic that is in none of these diffs.
    return whole if kinds.strictest(found) == "chore" and whole == "change" else kinds.strictest(found)


def _remarks(taken: snapshot.Snapshot, detected: Detected | None, *, of_worker: bool) -> list[Finding]:
    remarks = []
    if taken.dirty_submodules:
        fate = "cannot be part of a run's result" if of_worker else "was checked, but no commit here will hold it"
        remarks.append(
            Finding("left_out", f"uncommitted work in the submodule {abbreviate(taken.dirty_submodules)} {fate}")
        )
    if taken.too_large:
        remarks.append(Finding("left_out", f"too large to take: {abbreviate(taken.too_large)}"))
    if detected and detected.left_out:
        remarks.append(Finding("not_run", "the verifier leaves out: " + "; ".join(detected.left_out)))
    return remarks
