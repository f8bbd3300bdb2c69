"""Tries the verifier in a clean checkout of HEAD, as every proof will run it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.git import submodules
from vibegit.jobs import process
from vibegit.model.config import Permissions
from vibegit.model.names import CONFIG
from vibegit.model.proof import Terms
from vibegit.model.text import abbreviate, count
from vibegit.operations.proving.engine import engine
from vibegit.operations.workspace import Workspace
from vibegit.proof import excerpts
from vibegit.proof.diagnosis import NETWORK
from vibegit.proof.observations import Lack
from vibegit.proof.trial import Outcome

PATIENCE = 60  # seconds


class Tried(NamedTuple):
    """How the try went. `ok` is None if it was not waited for. `lacking` are ignored files that it seems to need."""

    ok: bool | None
    message: str
    fix: str = ""
    lacking: tuple[str, ...] = ()


class _Seen(NamedTuple):
    outcome: Outcome
    problem: str | None
    lacks: list[Lack]
    ignored: list[str]
    empty_submodules: Sequence[str] = ()


def try_verifier(space: Workspace, terms: Terms) -> Tried:
    if not terms.verify:
        return Tried(False, "no test command was found, so no run can be proven", fix="git vibe init --verify CMD")
    seen = _run(space, terms, space.config.permissions)
    outcome = seen.outcome
    if outcome.killed and outcome.seconds >= PATIENCE and terms.timeout > PATIENCE:
        return Tried(None, f"it was still running after {PATIENCE} s, and was not waited for")
    if seen.problem is None:
        return Tried(True, _passed(outcome))
    if not seen.lacks and _needs_network(space, terms, outcome):
        return _failed(seen, [NETWORK])
    return _failed(seen, seen.lacks)


def _needs_network(space: Workspace, terms: Terms, failed: Outcome) -> bool:
    """Whether a verifier that failed offline passes online. HEAD is the user's own code, so it may try that once."""
    permissions = space.config.permissions
    if failed.sandbox == "none" or permissions.network or failed.failed_step:
        return False
    return _run(space, terms, replace(permissions, network=True)).problem is None


def _run(space: Workspace, terms: Terms, permissions: Permissions) -> _Seen:
    head = space.repository.commit("HEAD")
    with process.catching_interrupts(), engine(space, permissions, recorded=False) as proofs:
        examined = proofs.examine("trial", head, proofs.tree(head), terms, patience=PATIENCE)
        if examined.fails:
            failure = examined.diagnosis()
            seen = _Seen(
                examined.outcome,
                excerpts.failure(examined.outcome),
                lacks=failure.lacks,
                ignored=failure.ignored,
                empty_submodules=failure.empty_submodules,
            )
        else:
            seen = _Seen(examined.outcome, examined.shows_nothing, lacks=[], ignored=[])
    process.require_uninterrupted()
    return seen


def _passed(outcome: Outcome) -> str:
    how = count(len(outcome.green), "test") if outcome.report else "by its exit code alone"
    message = f"passes in a clean checkout ({how}, {outcome.seconds:.1f} s)"
    if skipped := outcome.having("skipped"):
        message += f"\n{count(len(skipped), 'test')} skipped there, and cannot be evidence: {excerpts.names(skipped)}"
    return message


def _failed(seen: _Seen, lacks: list[Lack]) -> Tried:
    message = f"in a clean checkout, {seen.problem}"
    if seen.empty_submodules:
        message += f"\nsubmodules that your clone lacks: {abbreviate(seen.empty_submodules)}"
        return Tried(False, message, submodules.INITIALISE)
    if lacks:
        message += "".join(f"\nit seems to lack {lack.what}" for lack in lacks)
        fix = f"add to {CONFIG}: " + "; ".join(lack.setting for lack in lacks)
        return Tried(False, message, fix, tuple(lack.path for lack in lacks if lack.path))
    if seen.ignored:
        message += f"\nignored files that your checkout has and a clean one lacks: {abbreviate(seen.ignored)}"
    if seen.outcome.having("failed"):
        return Tried(False, message, "make these tests pass, or give that task to the first run")
    return Tried(False, message, f"correct proof.verify in {CONFIG}, or supply what it needs with proof.setup")
