"""What the board shows: the same views that the commands print, with the ledger's prompts and reports."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec.structs import asdict

from vibegit.git.objects import Unreadable
from vibegit.ledger.index import Selection
from vibegit.model.entry import File
from vibegit.model.names import ledger_path
from vibegit.model.run import Run
from vibegit.model.settlement import ended_cleanly, settle
from vibegit.model.text import headline, one_line
from vibegit.operations.commitments import view as commitment_view
from vibegit.operations.lifecycles import standing
from vibegit.operations.lifecycles import view as lifecycle_view
from vibegit.operations.runs import settlements, view
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace

EXCERPT = 20_000  # bytes of a prompt or a report
_IN_ROW = ("bucket", "cause", "agent", "skill", "stage", "delivery", "cost_usd", "reviewed")
_LOCAL = ("worker", "worker_dead_without_report", "dou_index")  # these look at a live worker, not at the ledger

Credit = Literal["upheld", "unproven", "contradicted"]


class Shown(NamedTuple):
    """`row` is what lists, filters and charts need. `detail` is read only when the run is opened."""

    row: View
    detail: View


def credit(run: Run) -> Credit | None:
    """What the evidence made of a claim that a change was completed. Read-only work has none to weigh."""
    reason = settle(run).reason
    if not reason or run.doubt or not run.claim or run.claim.meaning != "completed" or run.terms.expect == "none":
        return None
    if reason.startswith("claim_contradicts_") or run.status == "failed":
        return "contradicted"
    return "upheld" if run.claims_success and run.status == "passed" else "unproven"


class Board:
    def __init__(self, space: Workspace, since: float | None, limit: int) -> None:
        """`left_out` counts the runs that are older than `since`, or beyond the newest `limit`."""
        self._space, self._ledger = space, space.ledger
        self.tip, self._lives = self._ledger.tip(), self._ledger.select(Selection("lifecycle", since=since), limit)
        self.runs = settlements.listing(self._ledger, Selection(since=since), limit)[1]
        all_open, newest_open = settlements.listing(self._ledger, Selection(inbox=True), limit)
        self.open = {run.id for run in newest_open} & {run.id for run in self.runs}
        self.left_out = {"runs": self._ledger.count(Selection()) - len(self.runs), "open": all_open - len(self.open)}

    def overview(self) -> View:
        repository, ledger = self._space.repository, self._ledger
        lives = (lifecycle_view.of(repository, standing.baton(ledger, life)) for life in self._lives)
        home = repository.common.parent if repository.common.name == ".git" else repository.common
        return {
            "name": one_line(home.name.removesuffix(".git")),
            "tip": self.tip,
            "left_out": self.left_out,
            "problems": [asdict(problem) for problem in ledger.problems()],
            "lifecycles": [{key: value for key, value in life.items() if key not in _LOCAL} for life in lives],
            "commitments": [commitment_view.of(each) for each in commitment_view.ranked(self._space, closed_too=True)],
        }

    def shown(self) -> Iterator[Shown]:
        """Newest first."""
        for done, run in enumerate(self.runs):
            if done % 500 == 499:
                self._space.console.progress("reading reports", done / len(self.runs))
            seen = view.of(run)
            prompt, report = self._excerpt(run, run.prompt), self._excerpt(run, run.report)
            row = {key: seen[key] for key in _IN_ROW} | {
                "id": run.id,
                "at": run.origin.at,
                "task": headline(prompt or "", 120),
                "clean": bool(run.launch.lifecycle) and ended_cleanly(run),
                "fact": one_line(seen["fact"], 160) if seen["bucket"] != "f" else None,
                "findings": [finding.code for finding in run.proof.findings],
                "open": run.id in self.open,
                "credit": credit(run),
            }
            yield Shown(row, seen | {"prompt": prompt, "report": report})

    def _excerpt(self, run: Run, file: File | None) -> str | None:
        if file is None:
            return None
        whole = f"git show vibe/ledger:{ledger_path(run.id, file.name)}"
        try:
            data = self._space.objects.read(file.blob)
        except Unreadable:  # as in a partial clone
            return f"[this clone does not hold it; try: {whole}]"
        text = data[:EXCERPT].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        return text if len(data) <= EXCERPT else f"{text}\n[cut short; for all of it: {whole}]"
