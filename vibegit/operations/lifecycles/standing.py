"""Finds a lifecycle, and works out where it stands with its lost runs taken into account."""

from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.model import rules
from vibegit.model.baton import Baton
from vibegit.model.errors import Refusal
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import kind_of
from vibegit.model.run import Run
from vibegit.operations.runs import control
from vibegit.operations.runs.run_files import as_it_stands
from vibegit.operations.workspace import Workspace


def find(ledger: Ledger, command: str, fragment: str | None) -> Lifecycle:
    """The lifecycle with this id, or without one, the newest that the command started."""
    if fragment:
        return ledger.get(Lifecycle, fragment)
    newest: list[Lifecycle] = ledger.select(Selection("lifecycle", skill=command), 1)
    if not newest:
        raise Refusal("unknown_id", f"no {command} lifecycle has been started", f"git vibe {command} start -p '…'")
    return newest[0]


def baton(ledger: Ledger, life: Lifecycle) -> Baton:
    """Where the lifecycle stands. A run whose supervisor has gone counts as lost, even before that is recorded."""

    def run(run_id: str) -> Run | None:
        recorded = rules.find(ledger.state, Run, run_id)
        return as_it_stands(ledger, recorded) if recorded else None

    return Baton(life, run)


def latest(ledger: Ledger, life_id: str) -> Baton:
    """Where the lifecycle stands now, with what other processes have recorded meanwhile."""
    ledger.refresh()
    return baton(ledger, ledger.get(Lifecycle, life_id))


def run_to_ship(space: Workspace, fragment: str) -> Run:
    """The run that an id names. A lifecycle's id stands for its last write."""
    ledger = space.ledger
    found = ledger.resolve(fragment, ["run", "lifecycle"])
    if kind_of(found) == "lifecycle":
        held = latest(ledger, found)
        if not held.last_write:
            raise Refusal("no_write", f"{found} has no write stage's work to ship", held.life.command("status"))
        found = held.last_write.id
    return control.recovered(space, found)
