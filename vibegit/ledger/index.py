"""The disposable memory of a replay, in SQLite. It holds exactly the ancestors of one tip."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from vibegit.ledger.catalogue import TABLES, Catalogue
from vibegit.ledger.catalogue import Selection as Selection
from vibegit.model.entry import Entry, Problem, VectorClock
from vibegit.model.errors import Refusal
from vibegit.model.names import MERGES, TRUST
from vibegit.model.record import Record
from vibegit.model.trust import Trust

# Any change to the tables, the states or the rules takes a new name, so that no release reads another's index.
FILE = "index-4.sqlite"

_TABLES = f"""
{TABLES}
CREATE TABLE IF NOT EXISTS commits (
    position INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, node BLOB, stream, signer, entry BLOB);
CREATE INDEX IF NOT EXISTS commits_by_stream ON commits (stream);
CREATE INDEX IF NOT EXISTS commits_by_signer ON commits (signer);
CREATE TABLE IF NOT EXISTS faults (id TEXT PRIMARY KEY, code, message, disowned DEFAULT 0);
CREATE TABLE IF NOT EXISTS head (value BLOB);
"""
_LANE = 1 << 40


class Head(Record, frozen=True):
    tip: str | None = None
    root: str | None = None
    lanes: tuple[int, ...] = ()


class Node(Record, frozen=True, array_like=True):
    """`trees` add up to what is believed at this commit: its own tree, or for a fault, its parents'."""

    place: VectorClock
    trees: tuple[str, ...]


def rerooted(tip: str, root: str) -> Refusal:
    return Refusal(
        "ledger_rerooted",
        f"the ledger at {tip[:12]} does not grow from this project's root, {root[:12]}",
        "see `git vibe verify`; `git vibe sync --adopt` sets it aside and takes the remote's",
    )


_encode = msgspec.msgpack.Encoder().encode


class Index(Catalogue):
    def __init__(self, path: Path | None) -> None:
        """Without a path it lives in a temporary file for as long as this object does."""
        super().__init__(sqlite3.connect(path or "", isolation_level=None, timeout=3600))
        try:
            self._db.execute(f"PRAGMA synchronous = {'NORMAL' if path else 'OFF'}")
            self._db.execute("PRAGMA cache_size = -60000")
            if not self._one("SELECT 1 FROM sqlite_master WHERE name = 'head'"):
                self._db.executescript(f"PRAGMA page_size = 8192; BEGIN IMMEDIATE; {_TABLES} COMMIT")
        except sqlite3.Error:
            self.close()
            raise

    def copy_from(self, path: Path) -> None:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=3600)) as source:
            source.execute("SELECT value FROM head")
            source.backup(self._db)

    def close(self) -> None:
        self._db.close()

    def begin(self, *, write: bool = True) -> None:
        self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def commit(self) -> None:
        self._db.commit()

    def rollback(self) -> None:
        self._db.rollback()

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def head(self) -> Head:
        value = self._one("SELECT value FROM head")
        return msgspec.msgpack.decode(value, type=Head) if value else Head()

    def node(self, commit: str) -> Node | None:
        value = self._one("SELECT node FROM commits WHERE id = ?", bytes.fromhex(commit))
        return msgspec.msgpack.decode(value, type=Node) if value else None

    def place(self, commit: str | None) -> VectorClock | None:
        node = self.node(commit) if commit else None
        return node.place if node else None

    def entries(self, stream: str) -> list[Entry]:
        rows = self._db.execute("SELECT entry FROM commits WHERE stream = ?", (stream,))
        return sorted((msgspec.msgpack.decode(value, type=Entry) for (value,) in rows), key=lambda entry: entry.order)

    def all_entries(self) -> Iterator[Entry]:
        for (value,) in self._db.execute("SELECT entry FROM commits WHERE entry NOT NULL"):
            yield msgspec.msgpack.decode(value, type=Entry)

    def beyond(self, place: VectorClock | None) -> list[str | None]:
        """The stream of each commit that a place does not follow, or None for a fault."""
        seen = place.clock if place else ()
        query = "SELECT stream FROM commits WHERE position > ? AND position < ?"
        return [
            stream
            for lane in range(len(self.head().lanes))
            for (stream,) in self._db.execute(
                query, (lane * _LANE + (seen[lane] if lane < len(seen) else 0), (lane + 1) * _LANE)
            )
        ]

    def retrusted(self, before: Trust, after: Trust) -> set[str]:
        """The streams that hold an event whose standing differs between two views of trust."""
        if before.unsupported != after.unsupported:
            return {stream for stream in self.beyond(None) if stream} - {TRUST, MERGES}
        streams = set()
        for key in before.members.keys() | after.members.keys():
            if before.members.get(key) != after.members.get(key):
                for stream, node in self._db.execute("SELECT stream, node FROM commits WHERE signer = ?", (key,)):
                    place = msgspec.msgpack.decode(node, type=Node).place
                    if before.roles_at(key, place) != after.roles_at(key, place):
                        streams.add(stream)
        return streams - {TRUST, MERGES}

    def faults(self, *, disowned: bool = False) -> list[Problem]:
        query = "SELECT code, id, message FROM faults WHERE disowned = ? ORDER BY rowid"
        return [Problem(*row) for row in self._db.execute(query, (disowned,))]

    def is_fault(self, commit: str) -> bool:
        return bool(self._one("SELECT 1 FROM faults WHERE id = ?", commit))

    # Writing, inside a transaction

    def clear(self) -> None:
        super().clear()
        for table in ("head", "commits", "faults"):
            self._db.execute(f"DELETE FROM {table}")

    def put_head(self, head: Head) -> None:
        self._db.execute("REPLACE INTO head (rowid, value) VALUES (1, ?)", (_encode(head),))

    def put_commits(self, commits: Iterable[tuple[str, Node, Entry | None]]) -> None:
        self._db.executemany(
            "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)",
            [
                (node.place.lane * _LANE + node.place.step, bytes.fromhex(commit), _encode(node),
                 entry and entry.stream, entry and entry.signer, entry and _encode(entry))
                for commit, node, entry in commits
            ],
        )  # fmt: skip

    def put_fault(self, fault: Problem) -> None:
        self._db.execute("INSERT INTO faults VALUES (?, ?, ?, 0)", (fault.commit, fault.code, fault.message))

    def put_disowned(self, commits: Collection[str]) -> None:
        self._db.execute("UPDATE faults SET disowned = 0")
        self._db.executemany("UPDATE faults SET disowned = 1 WHERE id = ?", ((commit,) for commit in commits))
