"""Gathers what the board shows: the same views that the commands print, with the ledger's prompts and reports."""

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
_CONTRADICTIONS = ("claim_contradicts_exit", "claim_contradicts_transcript", "claim_contradicts_proof")

Credit = Literal["upheld", "unproven", "contradicted"]


class Shown(NamedTuple):
    """One run: the `row` that lists, filters and charts need, and the `detail` that is read when it is opened."""

    row: View
    detail: View


def credit(run: Run) -> Credit | None:
    """What the evidence made of a claim that a change was completed. Read-only work has none to weigh."""
    reason = settle(run).reason
    claims_completion = run.claim is not None and run.claim.meaning == "completed"
    if not reason or run.doubt or not claims_completion or run.terms.expect == "none":
        return None
    if reason in _CONTRADICTIONS or run.status == "failed":
        return "contradicted"
    return "upheld" if run.claims_success and run.status == "passed" else "unproven"


class Board:
    def __init__(self, space: Workspace, since: float | None, limit: int) -> None:
        """Takes the newest `limit` runs since a time. `left_out` counts the others."""
        self._space = space
        self._ledger = space.ledger
        self.tip = self._ledger.tip()
        self._lives = self._ledger.select(Selection("lifecycle", since=since), limit)
        _, self.runs = settlements.listing(self._ledger, Selection(since=since), limit)
        all_open, newest_open = settlements.listing(self._ledger, Selection(inbox=True), limit)
        self.open = {run.id for run in newest_open} & {run.id for run in self.runs}
        self.left_out = {"runs": self._ledger.count(Selection()) - len(self.runs), "open": all_open - len(self.open)}

    def overview(self) -> View:
        """All that the board shows besides its runs."""
        repository = self._space.repository
        ledger = self._ledger
        commitments = commitment_view.ranked(self._space, closed_too=True)
        lives = (lifecycle_view.of(repository, standing.baton(ledger, life)) for life in self._lives)
        home = repository.common.parent if repository.common.name == ".git" else repository.common
        return {
            "name": one_line(home.name.removesuffix(".git")),
            "tip": self.tip,
            "left_out": self.left_out,
            "problems": [asdict(problem) for problem in ledger.problems()],
            "lifecycles": [{key: value for key, value in life.items() if key not in _LOCAL} for life in lives],
            "commitments": [commitment_view.of(ledger, each) for each in commitments],
        }

    def shown(self) -> Iterator[Shown]:
        """The runs, newest first."""
        for done, run in enumerate(self.runs):
            if done % 500 == 499:
                self._space.console.progress("reading reports", done / len(self.runs))
            seen = view.of(self._ledger, run)
            prompt = self._excerpt(run, run.prompt)
            report = self._excerpt(run, run.report)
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
