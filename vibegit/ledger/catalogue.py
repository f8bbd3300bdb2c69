"""The part of the index that holds each stream's state, and finds and counts streams.

Streams that no selection can tell apart share a *category*. Categories are few and each keeps its own count, so the
time to count a selection, or to find its newest few, depends on the categories and not on the streams.
"""

import sqlite3
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from vibegit.model.commitment import Commitment
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import kind_of
from vibegit.model.run import Run
from vibegit.model.settlement import in_inbox, settle
from vibegit.model.stream import AnyState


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


class _Category(NamedTuple):
    kind: str
    status: str = ""
    agent: str = ""
    skill: str = ""
    findings: str = ""  # codes, with a space on either side of each
    inbox: bool = False
    sealed: bool = False


class _Row(NamedTuple):
    id: str
    reversed: str  # the id backwards, for finding it by a suffix
    rank: int
    at: int
    parent: str | None
    delivered: str | None


_CATEGORY = ", ".join(_Category._fields)
_ROW = ", ".join(_Row._fields)
TABLES = f"""
CREATE TABLE IF NOT EXISTS categories (
    category INTEGER PRIMARY KEY, {_CATEGORY}, members DEFAULT 0, UNIQUE ({_CATEGORY}));
CREATE TABLE IF NOT EXISTS streams (category INTEGER, {_ROW}, state, UNIQUE (id));
CREATE INDEX IF NOT EXISTS by_category ON streams (category, rank, id);
CREATE INDEX IF NOT EXISTS by_time ON streams (category, at, rank, id);
CREATE INDEX IF NOT EXISTS by_suffix ON streams (reversed);
CREATE INDEX IF NOT EXISTS by_parent ON streams (parent) WHERE parent NOT NULL;
CREATE INDEX IF NOT EXISTS by_delivered ON streams (delivered) WHERE delivered NOT NULL;
"""
_STATE: msgspec.msgpack.Decoder[AnyState] = msgspec.msgpack.Decoder(AnyState)


class Catalogue:
    """In `select` and `count`, the runs in `overrides` are judged as given, in place of their stored states."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def state(self, stream: str) -> AnyState | None:
        row = self._db.execute("SELECT state FROM streams WHERE id = ?", (stream,)).fetchone()
        if row is None:
            return None
        return _STATE.decode(row[0])

    def matching(self, kinds: Collection[str], fragment: str) -> list[str]:
        """A few of the streams whose ids start or end with the fragment."""
        source = f"streams CROSS JOIN categories USING (category) WHERE +kind IN ({_placeholders(kinds)})"
        found: set[str] = set()
        for column, prefix in (("id", fragment), ("reversed", fragment[::-1])):
            query = f"SELECT id FROM {source} AND {column} BETWEEN ? AND ? LIMIT 6"
            found.update(stream for (stream,) in self._db.execute(query, (*kinds, prefix, prefix + "~")))
        return sorted(found)

    def select(self, selection: Selection, limit: int | None = None, overrides: Sequence[Run] = ()) -> list[Any]:
        """The states of the selected streams, newest first."""
        condition, values = _condition(selection)
        most_rows = -1 if limit is None else limit + len(overrides)
        query = f"SELECT rank, id FROM {_tables(selection)} WHERE {condition} ORDER BY rank DESC, id DESC LIMIT ?"
        overridden = {run.id: run for run in overrides}
        found = [(rank, id_) for rank, id_ in self._db.execute(query, (*values, most_rows)) if id_ not in overridden]
        found += [(run.origin.rank, run.id) for run in overrides if self._is_selected(selection, run)]
        found.sort(reverse=True)
        return [overridden.get(id_) or self.state(id_) for _, id_ in found[:limit]]

    def count(self, selection: Selection, overrides: Sequence[Run] = ()) -> int:
        condition, values = _condition(selection)
        if selection.since is None and selection.delivered is None:
            query = f"SELECT total(members) FROM categories WHERE {condition}"
        else:
            query = f"SELECT count(*) FROM {_tables(selection)} WHERE {condition}"
        number = int(self._db.execute(query, values).fetchone()[0])
        for run in overrides:
            if self._is_selected(selection, self.state(run.id)):
                number -= 1
            if self._is_selected(selection, run):
                number += 1
        return number

    def put_states(self, states: Mapping[str, AnyState | None]) -> None:
        """Stores or removes states. A run leaves the inbox once another takes over, so parents are filed again too."""
        former_parents = {self._remove(stream) for stream in states}
        to_file = [state for state in states.values() if state]
        parents = {_parent(state) for state in to_file}
        for stream in (former_parents | parents) - states.keys():
            if stream and (parent := self.state(stream)):
                parents.add(self._remove(stream))
                to_file.append(parent)
        self._insert(to_file, parents)

    def clear(self) -> None:
        for table in ("streams", "categories"):
            self._db.execute(f"DELETE FROM {table}")

    def _insert(self, states: list[AnyState], parents: Collection[str | None]) -> None:
        """`parents` are the runs that these states have taken over from."""
        by_category: dict[_Category, list[tuple[object, ...]]] = {}
        for state in states:
            row = (*_row(state), msgspec.msgpack.encode(state))
            by_category.setdefault(self._category(state, parents), []).append(row)
        for category, rows in by_category.items():
            number = self._add_members(category, len(rows))
            self._db.executemany(f"INSERT INTO streams VALUES ({number}, {_placeholders(rows[0])})", rows)

    def _add_members(self, category: _Category, members: int) -> int:
        """Raises a category's count, and returns its number."""
        placeholders = _placeholders(category)
        self._db.execute(
            f"INSERT INTO categories VALUES (NULL, {placeholders}, ?) "
            f"ON CONFLICT ({_CATEGORY}) DO UPDATE SET members = members + excluded.members",
            (*category, members),
        )
        query = f"SELECT category FROM categories WHERE ({_CATEGORY}) = ({placeholders})"
        return int(self._db.execute(query, category).fetchone()[0])

    def _remove(self, stream: str) -> str | None:
        """Deletes a stream's row, and returns the parent that it had."""
        row = self._db.execute("SELECT category, parent FROM streams WHERE id = ?", (stream,)).fetchone()
        if row is None:
            return None
        category: int = row[0]
        parent: str | None = row[1]
        self._db.execute("DELETE FROM streams WHERE id = ?", (stream,))
        self._db.execute("UPDATE categories SET members = members - 1 WHERE category = ?", (category,))
        return parent

    def _category(self, state: AnyState, parents: Collection[str | None] = ()) -> _Category:
        if isinstance(state, Run):
            return self._run_category(state, parents)
        if isinstance(state, Commitment):
            return _Category("commitment", status="closed" if state.closed else "open")
        if isinstance(state, Lifecycle):
            return _Category("lifecycle", skill=state.start.command)
        return _Category(kind_of(state.id))

    def _run_category(self, run: Run, parents: Collection[str | None]) -> _Category:
        bucket = settle(run).bucket
        codes = sorted({finding.code for finding in run.proof.findings})
        return _Category(
            kind="run",
            status=bucket or "live",
            agent=run.launch.agent,
            skill=run.launch.skill,
            findings=f" {' '.join(codes)} " if codes else "",
            inbox=bucket == "n" and in_inbox(run) and run.id not in parents and not self._has_child(run.id),
            sealed=bool(run.seals),
        )

    def _has_child(self, run: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM streams WHERE parent = ?", (run,)).fetchone())

    def _is_selected(self, selection: Selection, state: AnyState | None) -> bool:
        """Puts a state that need not be stored to the same SQL condition as those that are."""
        if state is None:
            return False
        columns = ", ".join(f"? AS {column}" for column in (*_Category._fields, *_Row._fields))
        condition, values = _condition(selection)
        query = f"SELECT 1 FROM (SELECT {columns}) WHERE {condition}"
        return bool(self._db.execute(query, (*self._category(state), *_row(state), *values)).fetchone())


def _parent(state: AnyState) -> str | None:
    """The run that this one took over from. An untrusted run takes over from none."""
    if isinstance(state, Run) and not state.untrusted:
        return state.launch.parent
    return None


def _row(state: AnyState) -> _Row:
    return _Row(
        id=state.id,
        reversed=state.id[::-1],
        rank=state.origin.rank,
        at=state.origin.at,
        parent=_parent(state),
        delivered=state.delivered if isinstance(state, Run) else None,
    )


def _tables(selection: Selection) -> str:
    """The join to select from. Its order and its index are fixed, since SQLite's own choice can scan every stream."""
    if selection.delivered:
        return "streams CROSS JOIN categories USING (category)"
    index = "by_category" if selection.since is None else "by_time"
    return f"categories CROSS JOIN streams INDEXED BY {index} USING (category)"


def _condition(selection: Selection) -> tuple[str, list[object]]:
    """A selection as what follows WHERE, and the values that it takes."""
    possible = {
        "kind = ?": selection.kind,
        "status = ?": selection.status,
        "agent = ?": selection.agent,
        "skill = ?": selection.skill,
        "instr(findings, ' ' || ? || ' ')": selection.finding,
        "inbox = ?": selection.inbox or None,
        "sealed = ?": selection.sealed or None,
        "at >= ?": selection.since,
        "delivered = ?": selection.delivered,
    }
    clauses = {clause: value for clause, value in possible.items() if value is not None}
    return " AND ".join(clauses), list(clauses.values())


def _placeholders(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
