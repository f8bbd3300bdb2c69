"""The part of the index that holds each stream's state, and finds and counts streams.

Streams that no selection can tell apart share a *category*. Categories are few and each keeps its own count, so the
time to count a selection, or to find its newest few, depends on the categories and not on the streams.
"""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from vibegit.ledger.selection import Category, Row, Selection, condition_for, marks_of, row_of, tables_for
from vibegit.model import attention
from vibegit.model.run import Run
from vibegit.model.settlement import in_inbox, settle
lazy from vibegit.model.baton import Baton
lazy from vibegit.model.commitment import Commitment, Signal
lazy from vibegit.model.lifecycle import Lifecycle
lazy from vibegit.model.stream import AnyState


class _TakenOver(NamedTuple):
    """What a batch of states, which is not stored yet, supersedes."""

    parents: Collection[str | None] = ()
    races: Collection[str | None] = ()  # that one of them has won


_CATEGORY = ", ".join(Category._fields)
_ROW = ", ".join(Row._fields)
TABLES = f"""
CREATE TABLE IF NOT EXISTS categories (
    category INTEGER PRIMARY KEY, {_CATEGORY}, members DEFAULT 0, UNIQUE ({_CATEGORY}));
CREATE TABLE IF NOT EXISTS streams (category INTEGER, {_ROW}, state, UNIQUE (id));
CREATE INDEX IF NOT EXISTS by_category ON streams (category, rank, id);
CREATE INDEX IF NOT EXISTS by_time ON streams (category, at, rank, id);
CREATE INDEX IF NOT EXISTS by_suffix ON streams (reversed);
CREATE INDEX IF NOT EXISTS by_parent ON streams (parent) WHERE parent NOT NULL;
CREATE INDEX IF NOT EXISTS by_delivered ON streams (delivered) WHERE delivered NOT NULL;
CREATE INDEX IF NOT EXISTS by_race ON streams (race) WHERE race NOT NULL;
CREATE TABLE IF NOT EXISTS marks (mark, stream, PRIMARY KEY (mark, stream)) WITHOUT ROWID;
"""


class Catalogue:
    """In `select` and `count`, the runs in `overrides` are judged as given, in place of their stored states."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def state(self, stream: str) -> AnyState | None:
        query = "SELECT kind, state FROM streams CROSS JOIN categories USING (category) WHERE id = ?"
        row = self._db.execute(query, (stream,)).fetchone()
        if row is None:
            return None
        kind, data = row
        return msgspec.msgpack.decode(data, type=_state_type(kind))

    def matching(self, kinds: Collection[str], fragment: str) -> list[str]:
        """A few of the streams whose ids start or end with the fragment."""
        source = f"streams CROSS JOIN categories USING (category) WHERE +kind IN ({_placeholders(kinds)})"
        found: set[str] = set()
        for column, prefix in (("id", fragment), ("reversed", fragment[::-1])):
            query = f"SELECT id FROM {source} AND {column} BETWEEN ? AND ? LIMIT 6"
            found.update(stream for (stream,) in self._db.execute(query, (*kinds, prefix, prefix + "~")))
        return sorted(found)

    def successors(self, run: Run) -> list[str]:
        """The runs that supersede this one, newest first: those that took over from it, or the winner of its race."""
        query = "SELECT id FROM streams WHERE parent = ? ORDER BY rank DESC"
        found = self._db.execute(query, (run.id,)).fetchall()
        if not found and run.launch.race and not run.delivered:
            query = "SELECT id FROM streams INDEXED BY by_race WHERE race = ? AND delivered NOT NULL"
            found = self._db.execute(query, (run.launch.race,)).fetchall()
        return [stream for (stream,) in found]

    def marked(self, marks: Collection[str]) -> dict[str, list[str]]:
        """The runs that have each of these as their result or as a fingerprint, by that mark."""
        query = "SELECT mark, stream FROM marks WHERE mark IN (SELECT value FROM json_each(?))"
        found: dict[str, list[str]] = {}
        for mark, stream in self._db.execute(query, (msgspec.json.encode(list(marks)).decode(),)):
            found.setdefault(mark, []).append(stream)
        return found

    def select(self, selection: Selection, limit: int | None = None, overrides: Sequence[Run] = ()) -> list[Any]:
        """The states of the selected streams, newest first."""
        condition, values = condition_for(selection)
        most_rows = -1 if limit is None else limit + len(overrides)
        query = f"SELECT rank, id FROM {tables_for(selection)} WHERE {condition} ORDER BY rank DESC, id DESC LIMIT ?"
        overridden = {run.id: run for run in overrides}
        found = [(rank, id_) for rank, id_ in self._db.execute(query, (*values, most_rows)) if id_ not in overridden]
        found += [(run.origin.rank, run.id) for run in overrides if self._is_selected(selection, run)]
        found.sort(reverse=True)
        return [overridden.get(id_) or self.state(id_) for _, id_ in found[:limit]]

    def count(self, selection: Selection, overrides: Sequence[Run] = ()) -> int:
        condition, values = condition_for(selection)
        if selection.since is None and selection.delivered is None:
            query = f"SELECT total(members) FROM categories WHERE {condition}"
        else:
            query = f"SELECT count(*) FROM {tables_for(selection)} WHERE {condition}"
        number = int(self._db.execute(query, values).fetchone()[0])
        for run in overrides:
            if self._is_selected(selection, self.state(run.id)):
                number -= 1
            if self._is_selected(selection, run):
                number += 1
        return number

    def put_states(self, states: Mapping[str, AnyState | None]) -> None:
        """Stores or removes states, and files again those whose category depends on them."""
        related = {other for stream in states for other in self._remove(stream)}
        to_file = [state for state in states.values() if state]
        related.update(other for state in to_file for other in self._depending_on(state))
        for stream in related - states.keys():
            if stream and (state := self.state(stream)):
                self._remove(stream)
                to_file.append(state)
        rows = [row_of(state) for state in to_file]
        taken_over = _TakenOver(
            parents={row.parent for row in rows}, races={row.race for row in rows if row.race and row.delivered}
        )
        runs = [state for state in to_file if isinstance(state, Run)]
        self._insert(runs, taken_over)
        self._insert((state for state in to_file if not isinstance(state, Run)), taken_over)  # these look runs up
        marks = [(mark, run.id) for run in runs for mark in marks_of(run)]
        self._db.executemany("INSERT OR IGNORE INTO marks VALUES (?, ?)", marks)

    def clear(self) -> None:
        for table in ("streams", "categories", "marks"):
            self._db.execute(f"DELETE FROM {table}")

    def _depending_on(self, state: AnyState) -> list[str | None]:
        if not isinstance(state, Run):
            return []
        rivals = self._in_race(state.launch.race) if state.delivered else []
        return [state.launch.parent, state.launch.lifecycle, *rivals]

    def _in_race(self, race: str | None) -> list[str]:
        if race is None:
            return []
        return [stream for (stream,) in self._db.execute("SELECT id FROM streams WHERE race = ?", (race,))]

    def _insert(self, states: Iterable[AnyState], taken_over: _TakenOver) -> None:
        by_category: dict[Category, list[tuple[object, ...]]] = {}
        for state in states:
            row = (*row_of(state), msgspec.msgpack.encode(state))
            by_category.setdefault(self._category(state, taken_over), []).append(row)
        for category, rows in by_category.items():
            number = self._add_members(category, len(rows))
            self._db.executemany(f"INSERT INTO streams VALUES ({number}, {_placeholders(rows[0])})", rows)

    def _add_members(self, category: Category, members: int) -> int:
        """Raises a category's count, and returns its number."""
        placeholders = _placeholders(category)
        self._db.execute(
            f"INSERT INTO categories VALUES (NULL, {placeholders}, ?) "
            f"ON CONFLICT ({_CATEGORY}) DO UPDATE SET members = members + excluded.members",
            (*category, members),
        )
        query = f"SELECT category FROM categories WHERE ({_CATEGORY}) = ({placeholders})"
        return int(self._db.execute(query, category).fetchone()[0])

    def _remove(self, stream: str) -> list[str | None]:
        """Deletes a stream's row, and returns the runs that it superseded."""
        query = "SELECT category, parent, race, delivered FROM streams WHERE id = ?"
        row = self._db.execute(query, (stream,)).fetchone()
        if row is None:
            return []
        category, parent, race, delivered = row
        self._db.execute("DELETE FROM streams WHERE id = ?", (stream,))
        self._db.execute("UPDATE categories SET members = members - 1 WHERE category = ?", (category,))
        return [parent, *self._in_race(race)] if delivered else [parent]

    def _category(self, state: AnyState, taken_over: _TakenOver) -> Category:
        if isinstance(state, Run):
            return self._run_category(state, taken_over)
        if isinstance(state, Commitment):
            return Category("commitment", status="closed" if state.closed else "open")
        if isinstance(state, Lifecycle):
            section = attention.of_lifecycle(Baton(state, self._run))
            return Category("lifecycle", skill=state.start.command, section=section or "")
        return Category("signal")

    def _run(self, stream: str) -> Run | None:
        state = self.state(stream)
        return state if isinstance(state, Run) else None

    def _run_category(self, run: Run, taken_over: _TakenOver) -> Category:
        bucket = settle(run).bucket
        inbox, section = bucket == "n" and in_inbox(run), attention.of_run(run)
        if bucket and (inbox or section) and self._is_superseded(run, taken_over):
            inbox, section = False, None
        codes = sorted({finding.code for finding in run.proof.findings})
        return Category(
            kind="run",
            status=bucket or "live",
            agent=run.launch.agent,
            skill=run.launch.skill,
            findings=f" {' '.join(codes)} " if codes else "",
            inbox=inbox,
            sealed=bool(run.seals),
            section=section or "",
        )

    def _is_superseded(self, run: Run, taken_over: _TakenOver) -> bool:
        has_lost = run.launch.race in taken_over.races and not run.delivered
        return has_lost or run.id in taken_over.parents or bool(self.successors(run))

    def _is_selected(self, selection: Selection, state: AnyState | None) -> bool:
        """Puts a state that need not be stored to the same SQL condition as those that are."""
        if state is None:
            return False
        columns = ", ".join(f"? AS {column}" for column in (*Category._fields, *Row._fields))
        condition, values = condition_for(selection)
        query = f"SELECT 1 FROM (SELECT {columns}) WHERE {condition}"
        return bool(self._db.execute(query, (*self._category(state, _TakenOver()), *row_of(state), *values)).fetchone())


def _state_type(kind: str) -> type[AnyState]:
    """The class of one kind's states. Only that one is imported, since most queries meet only runs."""
    match kind:
        case "run":
            return Run
        case "lifecycle":
            return Lifecycle
        case "commitment":
            return Commitment
    return Signal


def _placeholders(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))
