"""The columns that the catalogue files a stream under, and a query about them as SQL."""

from typing import NamedTuple

from vibegit.model import attention
from vibegit.model.run import Run
lazy from vibegit.model.stream import AnyState


class Selection(NamedTuple):
    """Which streams a query is about. A field at its default selects all."""

    kind: str = "run"
    status: str | None = None  # a bucket or `live`; for a commitment, `open` or `closed`
    agent: str | None = None
    skill: str | None = None  # for a lifecycle, its command
    since: float | None = None
    finding: str | None = None
    inbox: bool = False
    delivered: str | None = None
    sealed: bool = False
    section: attention.Section | None = None


class Category(NamedTuple):
    kind: str
    status: str = ""
    agent: str = ""
    skill: str = ""
    findings: str = ""  # codes, with a space on either side of each
    inbox: bool = False
    sealed: bool = False
    section: str = ""


class Row(NamedTuple):
    id: str
    reversed: str  # the id backwards, for finding it by a suffix
    rank: int
    at: int
    parent: str | None
    delivered: str | None
    race: str | None


def row_of(state: AnyState) -> Row:
    """A state's row. An untrusted run supersedes none."""
    run = state if isinstance(state, Run) else None
    launch = run.launch if run and not run.untrusted else None
    return Row(
        id=state.id,
        reversed=state.id[::-1],
        rank=state.origin.rank,
        at=state.origin.at,
        parent=launch.parent if launch else None,
        delivered=run.delivered if run else None,
        race=launch.race if launch else None,
    )


def marks_of(run: Run) -> list[str]:
    """What the run's work can be found by."""
    if not run.end or not run.end.result:
        return []
    prints = run.end.fingerprints
    if prints is None:
        return [run.end.result]
    return [run.end.result, prints.whole, *prints.commits[-1:], *prints.files]


def tables_for(selection: Selection) -> str:
    """The join to select from. Its order and its index are fixed, since SQLite's own choice can scan every stream."""
    if selection.delivered:
        return "streams CROSS JOIN categories USING (category)"
    index = "by_category" if selection.since is None else "by_time"
    return f"categories CROSS JOIN streams INDEXED BY {index} USING (category)"


def condition_for(selection: Selection) -> tuple[str, list[object]]:
    """A selection as what follows WHERE, and the values that it takes."""
    possible = {
        "kind = ?": selection.kind,
        "status = ?": selection.status,
        "agent = ?": selection.agent,
        "skill = ?": selection.skill,
        "instr(findings, ' ' || ? || ' ')": selection.finding,
        "inbox = ?": selection.inbox or None,
        "sealed = ?": selection.sealed or None,
        "section = ?": selection.section,
        "at >= ?": selection.since,
        "delivered = ?": selection.delivered,
    }
    clauses = {clause: value for clause, value in possible.items() if value is not None}
    return " AND ".join(clauses), list(clauses.values())
