"""The index: what a replay has worked out, kept in SQLite. It is disposable, and holds the ancestors of one tip."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from vibegit.ledger.catalogue import TABLES, Catalogue
from vibegit.ledger.selection import Selection as Selection
from vibegit.model.entry import Entry, Problem, VectorClock
from vibegit.model.errors import Refusal
from vibegit.model.names import MERGES, TRUST
from vibegit.model.record import Record
lazy from vibegit.model.trust import Trust

INDEX_ERRORS = (sqlite3.Error, msgspec.DecodeError, UnicodeDecodeError)

_TABLES = f"""
{TABLES}
CREATE TABLE IF NOT EXISTS commits (
    position INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, node BLOB, stream, signer, entry BLOB);
CREATE INDEX IF NOT EXISTS commits_by_stream ON commits (stream);
CREATE INDEX IF NOT EXISTS commits_by_signer ON commits (signer);
CREATE TABLE IF NOT EXISTS faults (id TEXT PRIMARY KEY, code, message, disowned DEFAULT 0);
CREATE TABLE IF NOT EXISTS head (value BLOB);
"""
_LANE_SIZE = 1 << 40  # a commit's position is its lane times this, plus its step
_LOCK_TIMEOUT = 3600  # seconds
_PAGE_SIZE = 4096  # as a block of the disk. SQLite notices a page that is lost whole, but not a half of one
_encode = msgspec.msgpack.Encoder().encode


class Head(Record, frozen=True):
    """The tip and the root that the index stands for, and the length of each lane of its vector clocks."""

    tip: str | None = None
    root: str | None = None
    lanes: tuple[int, ...] = ()


class Node(Record, frozen=True, array_like=True):
    """A commit's position in the history, and the trees whose union is believed there. See `belief`."""

    clock: VectorClock
    trees: tuple[str, ...]
    alternative: tuple[str, ...] = ()


def rerooted(tip: str, root: str) -> Refusal:
    """The refusal for a ledger that belongs to another project."""
    return Refusal(
        "ledger_rerooted",
        f"the ledger at {tip[:12]} does not grow from this project's root, {root[:12]}",
        "see `git vibe verify`; `git vibe sync --adopt` sets it aside and takes the remote's",
    )


class Index(Catalogue):
    def __init__(self, path: Path | None) -> None:
        """Opens or creates the index. Without a path it lives in a temporary file, as long as this object does."""
        super().__init__(sqlite3.connect(path or "", isolation_level=None, timeout=_LOCK_TIMEOUT))
        try:
            self._db.execute(f"PRAGMA synchronous = {'NORMAL' if path else 'OFF'}")
            self._db.execute("PRAGMA cache_size = -60000")
            if not self._value("SELECT 1 FROM sqlite_master WHERE name = 'head'"):
                self._db.executescript(f"PRAGMA page_size = {_PAGE_SIZE}; BEGIN IMMEDIATE; {_TABLES} COMMIT")
        except sqlite3.Error:
            self.close()
            raise

    def copy_from(self, path: Path) -> None:
        """Replaces the contents with those of another index, which is only read."""
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=_LOCK_TIMEOUT)) as source:
            source.execute("SELECT value FROM head")  # fails unless it is an index
            source.backup(self._db)

    def close(self) -> None:
        self._db.close()

    def begin(self, *, write: bool = True) -> None:
        self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def commit(self) -> None:
        self._db.commit()

    def rollback(self) -> None:
        self._db.rollback()

    # Reading

    def _value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def head(self) -> Head:
        value = self._value("SELECT value FROM head")
        if not value:
            return Head()
        return msgspec.msgpack.decode(value, type=Head)

    def node(self, commit: str) -> Node | None:
        value = self._value("SELECT node FROM commits WHERE id = ?", bytes.fromhex(commit))
        if not value:
            return None
        return msgspec.msgpack.decode(value, type=Node)

    def clock(self, commit: str | None) -> VectorClock | None:
        if commit and (node := self.node(commit)):
            return node.clock
        return None

    def entries(self, stream: str) -> list[Entry]:
        """A stream's events, in their canonical order."""
        rows = self._db.execute("SELECT entry FROM commits WHERE stream = ?", (stream,))
        entries = [msgspec.msgpack.decode(value, type=Entry) for (value,) in rows]
        return sorted(entries, key=lambda entry: entry.order)

    def all_entries(self) -> Iterator[Entry]:
        for (value,) in self._db.execute("SELECT entry FROM commits WHERE entry NOT NULL"):
            yield msgspec.msgpack.decode(value, type=Entry)

    def all_files(self) -> Iterator[str]:
        """The blob of each file that an event names."""
        decode = msgspec.msgpack.Decoder(list[msgspec.Raw]).decode  # which spares unpacking each event
        place = Entry.__struct_fields__.index("files")
        for (value,) in self._db.execute("SELECT entry FROM commits WHERE entry NOT NULL"):
            yield from msgspec.msgpack.decode(decode(value)[place]).values()

    def signed_by(self, key: str) -> list[str]:
        """The sound commits that a key has signed."""
        return [id_.hex() for (id_,) in self._db.execute("SELECT id FROM commits WHERE signer = ?", (key,))]

    def streams_after(self, clock: VectorClock | None) -> list[str | None]:
        """The stream of each commit that the clock has not seen. A faulty commit has none."""
        seen = dict(enumerate(clock.steps)) if clock else {}
        query = "SELECT stream FROM commits WHERE position > ? AND position < ?"
        streams: list[str | None] = []
        for lane in range(len(self.head().lanes)):
            start = lane * _LANE_SIZE
            rows = self._db.execute(query, (start + seen.get(lane, 0), start + _LANE_SIZE))
            streams += [stream for (stream,) in rows]
        return streams

    def streams_affected(self, before: Trust, after: Trust) -> set[str]:
        """The streams that hold an event which counts under one view of trust and not under the other."""
        if before.unsupported != after.unsupported:
            return {stream for stream in self.streams_after(None) if stream} - {TRUST, MERGES}
        streams = set()
        for key in before.members.keys() | after.members.keys():
            if before.members.get(key) == after.members.get(key):
                continue
            for stream, node in self._db.execute("SELECT stream, node FROM commits WHERE signer = ?", (key,)):
                clock = msgspec.msgpack.decode(node, type=Node).clock
                if before.roles_at(key, clock) != after.roles_at(key, clock):
                    streams.add(stream)
        return streams - {TRUST, MERGES}

    def faults(self, *, disowned: bool = False) -> list[Problem]:
        rows = self._db.execute("SELECT code, id, message FROM faults WHERE disowned = ? ORDER BY rowid", (disowned,))
        return [Problem(code=code, commit=commit, message=message) for code, commit, message in rows]

    def is_fault(self, commit: str) -> bool:
        return bool(self._value("SELECT 1 FROM faults WHERE id = ?", commit))

    # Writing, inside a transaction

    def clear(self) -> None:
        super().clear()
        for table in ("head", "commits", "faults"):
            self._db.execute(f"DELETE FROM {table}")

    def put_head(self, head: Head) -> None:
        self._db.execute("REPLACE INTO head (rowid, value) VALUES (1, ?)", (_encode(head),))

    def put_commits(self, commits: Mapping[str, tuple[Node, Entry | None]]) -> None:
        """Adds commits by their ids. A faulty one has no entry."""
        rows = []
        for commit, (node, entry) in commits.items():
            position = node.clock.lane * _LANE_SIZE + node.clock.step
            event = (entry.stream, entry.signer, _encode(entry)) if entry else (None, None, None)
            rows.append((position, bytes.fromhex(commit), _encode(node), *event))
        self._db.executemany("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)", rows)

    def put_fault(self, fault: Problem) -> None:
        self._db.execute("INSERT INTO faults VALUES (?, ?, ?, 0)", (fault.commit, fault.code, fault.message))

    def put_disowned(self, commits: Collection[str]) -> None:
        """Marks exactly these faults as disowned."""
        self._db.execute("UPDATE faults SET disowned = 0")
        self._db.executemany("UPDATE faults SET disowned = 1 WHERE id = ?", [(commit,) for commit in commits])
