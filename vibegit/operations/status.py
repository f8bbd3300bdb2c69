"""What is running, and what waits for a person. The command line and the board both show this."""

from collections.abc import Iterator
from typing import get_args

from vibegit.ledger.index import Selection
from vibegit.ledger.reader import Ledger
from vibegit.model import attention
from vibegit.model.attention import Section
from vibegit.model.run import Run
from vibegit.model.settlement import settle
from vibegit.operations.runs import view
from vibegit.operations.runs.queue import Queue, Queued
from vibegit.operations.runs.run_files import orphans
from vibegit.operations.runs.view import View
from vibegit.operations.workspace import Workspace
lazy from vibegit.model.lifecycle import Lifecycle
lazy from vibegit.operations.commitments import view as commitment_view
lazy from vibegit.operations.lifecycles import standing
lazy from vibegit.operations.lifecycles import view as lifecycle_view

SECTIONS: tuple[Section, ...] = get_args(Section)


def of(space: Workspace, limit: int | None) -> View:
    """Each section's newest views, and how many it has in all. A view's `type` says what it is of."""
    ledger = space.ledger
    lost = [run.orphaned() for run in orphans(ledger)]
    views: dict[Section, list[View]] = {section: [] for section in SECTIONS}
    counts = dict.fromkeys(SECTIONS, 0)
    for section, row in (*_commitments(space), *_running_lifecycles(space)):
        views[section].append(row)
        counts[section] += 1
    for section in SECTIONS:
        if section != "running":
            lives = Selection("lifecycle", section=section)
            views[section] += [_lifecycle(space, life)[1] for life in ledger.select(lives, limit)]
            counts[section] += ledger.count(lives)
        runs = Selection(section=section)
        views[section] += [{"type": "run", **view.of(ledger, run)} for run in ledger.select(runs, limit, lost)]
        counts[section] += ledger.count(runs, lost)
    waiting = Queue(space.repository).waiting(ledger)
    views["running"] += map(of_queued, waiting)
    counts["running"] += len(waiting)
    return {**{section: views[section][:limit] for section in SECTIONS}, "counts": counts}


def undelivered(ledger: Ledger) -> list[Run]:
    """The proven work that waits to be landed or has failed to, oldest first."""
    runs: list[Run] = []
    for section in ("ready", "needs_you"):
        runs += ledger.select(Selection(status="f", section=section))
        batons = (standing.baton(ledger, life) for life in ledger.select(Selection("lifecycle", section=section)))
        runs += [baton.last_write for baton in batons if baton.last_write and baton.phase == "completed"]
    proven = [run for run in runs if settle(run).bucket == "f" and not run.delivered]
    return sorted(proven, key=lambda run: run.origin.rank)


def of_queued(task: Queued) -> View:
    """The view of a task that the ledger does not have yet."""
    return {
        "type": "queued",
        "run_id": task.run_id,
        "title": task.event.title,
        "agent": task.event.agent,
        "bucket": None,
        "execution": "queued",
        "size": None,
        "cause": "queued",
        "next": "git vibe await --all",
        "why": "this follows the queue, and starts it again if it was killed",
    }


def _running_lifecycles(space: Workspace) -> Iterator[tuple[Section, View]]:
    """Those that the ledger has as running. One whose supervisor has died needs a person instead."""
    for life in space.ledger.select(Selection("lifecycle", section="running")):
        section, row = _lifecycle(space, life)
        if section:
            yield section, row


def _lifecycle(space: Workspace, life: Lifecycle) -> tuple[Section | None, View]:
    baton = standing.baton(space.ledger, life)
    seen = lifecycle_view.of(space.repository, baton)
    work = view.of(space.ledger, baton.last_write) if baton.last_write else {}
    cause = f"{baton.phase} at {seen['stage']}"
    if baton.phase == "completed":
        gaps = baton.gaps() if work else baton.objections
        cause = "; ".join(gap.cause for gap in gaps) or work.get("cause", "completed")
    row = {"type": "lifecycle", "agent": life.start.agent, "size": work.get("size"), "cause": cause}
    return attention.of_lifecycle(baton), row | seen


def _commitments(space: Workspace) -> Iterator[tuple[Section, View]]:
    if not space.ledger.count(Selection("commitment", status="open")):
        return  # which spares most queries the imports
    for each in commitment_view.ranked(space):
        seen = commitment_view.of(space.ledger, each)
        if seen["attention"]:
            cause = seen["withheld"] or seen["why"]
            yield seen["attention"], {"type": "commitment", "agent": None, "size": None, "cause": cause} | seen
