"""What stays on the machine that launched a run, and what that says about whether the run still lives."""

import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import msgspec

from vibegit.files import make_folder
from vibegit.git.repository import Repository
from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.locks import is_held
from vibegit.model.config import Agent, Permissions
from vibegit.model.record import Record
from vibegit.model.run import Run


class Allowance(Record, frozen=True):
    """What the operator allows a task, from this attempt on."""

    attempts: int = 1
    budget: Decimal | None = None  # in dollars
    opened: Permissions = Permissions()  # by options, beyond the configuration


class WorkerSetup(Record, frozen=True):
    """What the supervisor needs and the ledger must not hold."""

    agent: Agent
    checkout: str
    subject: str
    permissions: Permissions = Permissions()
    allowance: Allowance = Allowance()


class RunFiles:
    """The files of one run. A lifecycle has such a folder too, for its held-out tests."""

    def __init__(self, repository: Repository, run_id: str) -> None:
        self.folder = repository.local / "runs" / run_id
        self.lock = self.folder / "supervisor.lock"  # held for as long as the supervisor lives
        self.stop = self.folder / "stop"
        self.brief = self.folder / "brief.md"
        self.transcript = self.folder / "transcript.log"
        self.gitdir = self.folder / "git"  # the snapshot's own index and settings, out of the worker's reach
        self.kept = self.folder / "kept"  # what was left out of the snapshot
        self.worker_file = repository.local / "workers" / run_id
        self.setup_file = self.folder / "job.json"
        self.supplied = self.folder / "supplied"  # the paths in the checkout that hold dependencies
        self.set_up_tree = self.folder / "set-up-tree"  # the id of the tree that the set-up left

    def worker_setup(self) -> WorkerSetup | None:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self.setup_file.read_bytes(), type=WorkerSetup)
        return None

    def ask_to_stop(self) -> None:
        make_folder(self.folder)
        self.stop.touch()

    def holdout(self) -> Path | None:
        link = self.folder / "holdout"
        return link.readlink() if link.is_symlink() else None

    def remember_holdout(self, folder: Path) -> None:
        make_folder(self.folder)
        (self.folder / "holdout").unlink(missing_ok=True)
        (self.folder / "holdout").symlink_to(folder.resolve())

    def proof_logs(self, attempt: int) -> Path:
        return self.folder / f"proof-{attempt:03}"

    def cell_log(self, cell: str) -> Path | None:
        return max((path for path in self.folder.glob("proof-*/*.log") if path.stem == cell), default=None)


def is_orphan(ledger: Ledger, run: Run) -> bool:
    """Whether the ledger has the run as live, and nothing is left to finish it."""
    if not run.live:
        return False
    held = is_held(RunFiles(ledger.repository, run.id).lock)
    if held is None:
        return time.time() > run.deadline
    if held:
        return False
    ledger.refresh()  # the supervisor may have finished between the two looks
    return ledger.state(run.id) == run


def as_it_stands(ledger: Ledger, run: Run) -> Run:
    """The run in its latest state, and shown as lost if it is an orphan."""
    if is_orphan(ledger, run):
        return run.orphaned()
    latest = ledger.state(run.id) if run.live else run
    return latest if isinstance(latest, Run) else run


def find(ledger: Ledger, fragment: str) -> Run:
    return as_it_stands(ledger, ledger.get(Run, fragment))


def orphans(ledger: Ledger) -> list[Run]:
    """The runs that nothing is left to finish, as the ledger has them: still live."""
    return [run for run in ledger.select(Selection(status="live")) if is_orphan(ledger, run)]
