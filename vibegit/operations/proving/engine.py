"""Opens the proof engine on the user's repository."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from vibegit.git.repository import Repository
from vibegit.jobs import sandbox
from vibegit.model.config import Permissions
from vibegit.model.plans import Target
from vibegit.operations import branches
from vibegit.operations.workspace import Workspace
from vibegit.proof.cell import Surroundings
from vibegit.proof.engine import Engine, open_engine
from vibegit.proof.remembered import RememberedTests


def remembered_tests(repository: Repository) -> Path:
    return repository.local / "baselines"


def engine(
    space: Workspace,
    permissions: Permissions,
    *,
    target: Target | None = None,
    held_out: Path | None = None,
    logs: Path | None = None,
    memory: tuple[Literal["recall", "keep"], ...] = (),
    recorded: bool = True,
    should_stop: Callable[[], bool] = lambda: False,
) -> AbstractContextManager[Engine]:
    """Opens the engine, or refuses if jobs cannot be confined.

    `target` is the branch that the work is for, if not the default one. `memory` is about what earlier proofs saw.
    A `recorded` result goes into the ledger, so it cannot rest on a sandbox that someone else has put around us.
    """
    repository = space.repository
    sandbox.require(repository, recorded=recorded)
    surroundings = Surroundings(
        permissions=permissions,
        branches=branches.names_in_a_checkout(target or branches.promised(repository, None)),
        hidden=(held_out.resolve(),) if held_out else (),
        logs=logs,
        progress=space.console.progress,
        should_stop=should_stop,
    )
    remembered = RememberedTests(remembered_tests(repository), recall="recall" in memory, keep="keep" in memory)
    return open_engine(space.checkouts, surroundings, remembered)
