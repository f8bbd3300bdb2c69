"""The tasks that were handed to the background, as files in the git folder, so that no kill can lose one.

A task gets its run's id when it is queued. The ledger refuses an id twice, so each is launched once.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from vibegit.files import replace_file
from vibegit.git.repository import Repository
from vibegit.ledger.reader import Ledger
from vibegit.model.config import Agent
from vibegit.model.events import Launched
from vibegit.model.record import Record
from vibegit.operations.runs.run_files import Allowance


class Queued(Record, frozen=True):
    run_id: str
    position: int
    jobs: int  # how many workers may run at once, this one included
    event: Launched
    agent: Agent
    prompt: str
    holdout: str | None
    allowance: Allowance


class Queue:
    def __init__(self, repository: Repository) -> None:
        self.folder = repository.local / "queue"
        self.log = self.folder / "dispatcher.log"
        self._tasks = self.folder / "tasks"
        self._unawaited = self.folder / "unawaited"

    def add(self, task: Queued) -> None:
        replace_file(self._tasks / task.run_id, msgspec.json.encode(task), 0o600)
        self.expect(task.run_id)

    def get(self, run_id: str) -> Queued | None:
        with suppress(FileNotFoundError):
            return msgspec.json.decode((self._tasks / run_id).read_bytes(), type=Queued)
        return None

    def waiting(self, ledger: Ledger) -> list[Queued]:
        """The tasks that have not been launched, in their order."""
        found = (self.get(run_id) for run_id in _names(self._tasks) if ledger.state(run_id) is None)
        return sorted(filter(None, found), key=lambda task: task.position)

    def remove(self, run_id: str) -> None:
        """Drops a task that the ledger has."""
        for path in (self._tasks / run_id, self.error(run_id), self.lock(run_id)):
            path.unlink(missing_ok=True)

    def expect(self, run_id: str) -> None:
        """Notes a run that `await --all` owes an answer for."""
        replace_file(self._unawaited / run_id, b"")

    def unawaited(self) -> list[str]:
        return _names(self._unawaited)

    def awaited(self, run_id: str) -> None:
        with suppress(OSError):
            self.remove(run_id)
            (self._unawaited / run_id).unlink()

    def lock(self, run_id: str) -> Path:
        """Held by the process that runs the task, through all its attempts."""
        return self.folder / "locks" / run_id

    def slot(self, number: int) -> Path:
        return self.folder / "locks" / f"slot-{number}"

    def error(self, run_id: str) -> Path:
        """Says why the task could not be launched."""
        return self.folder / "errors" / run_id


def _names(folder: Path) -> list[str]:
    """The files in a folder, less those that are still being written."""
    with suppress(FileNotFoundError):
        return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    return []
