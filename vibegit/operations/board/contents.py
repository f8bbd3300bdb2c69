"""Chooses the runs, lifecycles and commitments of a board, and takes their views from the commands' own code.

The page is made to be shared, so it has each as the ledger does, without the excerpts that only this clone keeps.
"""

import time
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

from msgspec.structs import asdict

from vibegit.ledger.index import Selection
from vibegit.model import rules
from vibegit.model.names import RESULTS
from vibegit.model.run import Run
from vibegit.model.text import headline, one_line
from vibegit.operations import status
from vibegit.operations.board import clones
from vibegit.operations.board.credit import credit
from vibegit.operations.board.texts import Texts
from vibegit.operations.commitments import view as commitment_view
from vibegit.operations.lifecycles import standing
from vibegit.operations.lifecycles import view as lifecycle_view
from vibegit.operations.runs import ranking, settlements, view
from vibegit.operations.runs.queue import Queue
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace

_IN_ROW = (
    "bucket", "cause", "agent", "skill", "stage", "lifecycle", "delivery", "cost_usd", "size", "attempt",
    "parent_run_id", "superseded_by", "race", "discarded", "reviewed", "waived",
)  # fmt: skip


class Shown(NamedTuple):
    """One run: the `row` that lists, filters and charts need, and the `detail` that its panel and the search read."""

    row: View
    detail: View


class Board:
    """What one page shows of the ledger."""

    def __init__(self, space: Workspace, since: float | None, limit: int) -> None:
        """Takes the newest `limit` runs and lifecycles since a time. `left_out` counts the other runs."""
        self._space = space
        self._ledger = ledger = space.ledger
        self._texts = Texts(space.objects)
        self.tip = ledger.tip()
        self.written = int(time.time())
        _, newest = settlements.listing(ledger, Selection(since=since), limit)
        self.runs = {run.id: run for run in newest}
        self._lives = {life.id: life for life in ledger.select(Selection("lifecycle", since=since), limit)}
        self._commitments = {each.commitment.id: each for each in commitment_view.ranked(space, closed_too=True)}
        _, newest_open = settlements.listing(ledger, Selection(inbox=True, since=since), limit)
        self.open = {run.id for run in newest_open} & self.runs.keys()
        all_open = settlements.tally(ledger).open
        self.left_out = {"runs": ledger.count(Selection()) - len(newest), "open": all_open - len(self.open)}
        queued = len(Queue(space.repository).waiting(ledger))
        sections = status.of(space, len(newest) + len(self._lives) + len(self._commitments) + queued)
        self.counts: dict[str, int] = sections["counts"]
        self._sections = {name: list(filter(self._holds, sections[name])) for name in status.SECTIONS}
        self._waiting = {_id(seen): seen for views in self._sections.values() for seen in views}

    def most_wanted(self) -> list[Run]:
        """The runs in the order in which their diffs matter: what waits, a section in turn; then the newest."""
        turns = zip_longest(*(self._sections[name] for name in ("needs_you", "ready", "to_seal")))
        waiting = [_work_of(seen) for seen in chain.from_iterable(turns) if seen]
        ids = dict.fromkeys([*waiting, *self.runs])
        return [self.runs[id_] for id_ in ids if id_ in self.runs]

    def shown(self) -> Iterator[Shown]:
        """The runs, newest first."""
        for done, run in enumerate(self.runs.values()):
            if done and done % 500 == 0:
                self._space.console.progress("reading reports", done / len(self.runs))
            seen = self._waiting.get(run.id) or view.of(self._ledger, run)
            texts = self._texts.of(run)
            step = {"next": seen["next"], "why": seen["why"], "clone": clones.needed(self._ledger, seen["next"], run)}
            overrides = [
                each | {"clone": clones.needed(self._ledger, each["command"], run)} for each in seen["overrides"]
            ]
            row = {key: seen[key] for key in _IN_ROW} | {
                "id": run.id,
                "at": run.origin.at,
                "title": run.launch.title or headline(texts["prompt"] or "") or seen["title"],
                "fact": one_line(seen["fact"], 160) if seen["bucket"] in ("x", "n") else None,
                "terms_changed": bool(seen["changed_terms"]),
                "open": run.id in self.open,
                "credit": credit(run),
            }
            if run.id in self._waiting:
                row |= step
            yield Shown(row, seen | texts | step | {"overrides": overrides})

    def overview(self) -> View:
        """All that the board shows besides its runs. Call it after `shown`, which finds what must be cut short."""
        repository = self._space.repository
        home = repository.common.parent if repository.common.name == ".git" else repository.common
        queued = [seen for seen in self._sections["running"] if seen["type"] == "queued"]
        return {
            "name": one_line(home.name.removesuffix(".git")),
            "tip": self.tip,
            "written": self.written,
            "left_out": self.left_out | {"texts": self._texts.shortened},
            "problems": [asdict(problem) for problem in self._ledger.problems()],
            "counts": self.counts,
            "sections": {name: list(map(_id, views)) for name, views in self._sections.items()},
            "races": self._races(),
            "queued": list(map(self._queued, queued)),
            "lifecycles": list(map(self._lifecycle, self._lives)),
            "commitments": list(map(self._commitment, self._commitments)),
        }

    def _holds(self, seen: View) -> bool:
        """Whether the page has what a view of `status` is of."""
        return seen["type"] not in ("run", "lifecycle") or _id(seen) in self.runs or _id(seen) in self._lives

    def _races(self) -> dict[str, list[str]]:
        """Each racer's last attempt, best first, by race."""
        retried = {run.launch.parent for run in self.runs.values()}
        races: dict[str, list[Run]] = {}
        for run in reversed(self.runs.values()):
            if run.launch.race and run.id not in retried:
                races.setdefault(run.launch.race, []).append(run)
        return {race: [run.id for run in ranking.best_first(runs)] for race, runs in races.items()}

    def _queued(self, seen: View) -> View:
        """A queued task, with its title masked: the ledger, which would do that, has not seen it yet."""
        title = self._space.secrets.mask(seen["title"])
        return seen | {"id": seen["run_id"], "title": title, "clone": clones.QUEUED}

    def _lifecycle(self, id_: str) -> View:
        repository, ledger = self._space.repository, self._ledger
        seen = self._waiting.get(id_) or lifecycle_view.of(repository, standing.baton(ledger, self._lives[id_]))
        agent = self._lives[id_].start.agent
        return self._with_work(seen) | {"type": "lifecycle", "agent": agent, "worker": None}

    def _commitment(self, id_: str) -> View:
        seen = self._waiting.get(id_) or commitment_view.of(self._ledger, self._commitments[id_])
        return self._with_work(seen) | {"type": "commitment"}

    def _with_work(self, seen: View) -> View:
        """Adds the run that holds the work of a lifecycle or a commitment."""
        work = _work_of(seen)
        run = rules.find(self._ledger.state, Run, work) if work else None
        return seen | {"work": work, "clone": clones.needed(self._ledger, seen["next"], run)}


def _id(seen: View) -> str:
    id_: str = seen.get("id") or seen["run_id"]
    return id_


def _work_of(seen: View) -> str | None:
    """The run whose result is the work of a run, a lifecycle or a commitment."""
    if "ref" not in seen:
        return _id(seen)
    return seen["ref"].removeprefix(RESULTS) if seen["ref"] else None
