"""A verdict on the working tree. It needs no ledger, and writes nothing to the repository."""

import hashlib
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from vibegit.git import snapshot
from vibegit.jobs import process
from vibegit.model.config import Permissions
from vibegit.model.names import CONFIG
from vibegit.model.proof import Finding, Proof, Status, Terms
from vibegit.model.text import abbreviate
from vibegit.operations import branches
from vibegit.operations.proof import detect
from vibegit.operations.proof.baselines import Baselines
from vibegit.operations.proof.cell import Verifier
from vibegit.operations.proof.matrix import Matrix
from vibegit.operations.proof.split import Split
from vibegit.operations.proof.terms import Options
from vibegit.operations.proof.workshop import Workshop, workshop
from vibegit.operations.workspace import Workspace

PINNED = "vibe-contract.json"  # in a worker's git directory: the base and terms of its run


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
    proven: Callable[[str], bool] = lambda key: False,
) -> Checked:
    """A tree whose key the caller knows as `proven` is not run again, and counts as unchanged."""
    repository, pinned = space.repository, _pinned(space.repository.gitdir)
    base = repository.commit(revision) if revision else pinned[0] if pinned else branches.fork_point(repository)
    with process.catching_interrupts(), workshop(space) as shop:
        before = shop.tree(base)
        config = None if pinned else space.config_at(base)
        terms = options.over(pinned[1] if pinned else config.terms if config else Terms())
        if not terms.verify:
            terms = _detected(shop, before, terms)
        # `init` leaves its file for the user to commit. Until then it is no part of the work.
        unshared = [CONFIG] if not config and not pinned and not repository.git.paths("ls-files", CONFIG) else []
        taken = snapshot.of_working_tree(repository, shop.gitdir, [*terms.link, *unshared, *leave_out])
        if not terms.verify:
            terms = _detected(shop, taken.tree, terms)
        key = hashlib.sha256(msgspec.json.encode((before, taken.tree, terms))).hexdigest()
        if proven(key):
            return Checked(base, terms, Proof(), False, key)
        split = Split(shop.objects, before, taken.tree, terms)
        baselines = Baselines(repository.local / "baselines", recall=True, keep=False)
        verifier = Verifier(shop, terms, base, config.permissions if config else Permissions())
        proof = Matrix(verifier, split, baselines, options.holdout).verdict().proof
    if taken.too_large:
        proof = replace(
            proof, findings=(*proof.findings, Finding("left_out", f"too large to take: {abbreviate(taken.too_large)}"))
        )
    return Checked(base, terms, proof, bool(split.paths), key)


def _pinned(gitdir: Path) -> tuple[str, Terms] | None:
    """Held-out tests stay out of a worker's reach."""
    path = gitdir / PINNED
    if "VIBE_RUN_ID" not in os.environ or not path.exists():
        return None
    base, terms = msgspec.json.decode(path.read_bytes(), type=tuple[str, Terms])
    return base, replace(terms, holdout=None)


def _detected(shop: Workshop, tree: str, terms: Terms) -> Terms:
    objects = shop.objects
    found = detect.detect(
        detect.Project(objects.files(tree), lambda path: objects.file(tree, path), shop.space.repository.checkout)
    )
    if found is None:
        return terms
    shop.space.console.note(f"no verifier is configured, so using: {found.terms.verify}")
    links = tuple(dict.fromkeys((*terms.link, *found.terms.link)))
    return replace(
        terms, verify=found.terms.verify, setup=terms.setup or found.terms.setup, link=links, junit=found.terms.junit
    )
