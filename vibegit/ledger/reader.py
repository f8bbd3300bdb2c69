"""Queries. A warm one opens the index and nothing heavier; a cold one replays what is new first."""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from vibegit.git.repository import Repository
from vibegit.ledger.index import FILE, Index, Selection, rerooted
from vibegit.locks import locked
from vibegit.model.commitment import Commitment
from vibegit.model.entry import Entry, Problem
from vibegit.model.errors import Refusal
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import CONFIG, LEDGER, SEEN, TRUST
from vibegit.model.run import Run
from vibegit.model.stream import AnyState
from vibegit.model.trust import Trust

if TYPE_CHECKING:
    from vibegit.git.objects import Objects
    from vibegit.ledger.replay import Progress, Replay

T = TypeVar("T")
S = TypeVar("S", Run, Lifecycle, Commitment)

INDEX_ERRORS = (sqlite3.Error, msgspec.DecodeError, UnicodeDecodeError)
_KINDS = {Run: "run", Lifecycle: "lifecycle", Commitment: "commitment"}
_LISTS = {"run": "settlements list", "lifecycle": "ship runs --all", "commitment": "commitments list"}


class Ledger:
    def __init__(
        self, repository: Repository, pin: Callable[[], str | None], progress: "Progress | None" = None
    ) -> None:
        """`pin` gives the root that the configuration names."""
        self.repository, self.pin, self.progress = repository, pin, progress
        self._path = repository.local / FILE
        self._index: Index | None = None
        self._on_disk = True
        self._fresh = False
        self._rooted = False  # the pin, which may have changed since the replay, has been checked
        self._busy = False

    def from_scratch(self) -> "Ledger":
        """The same ledger, replayed from raw objects into an index of its own."""
        other = Ledger(self.repository, self.pin, self.progress)
        other._on_disk = False
        return other

    @cached_property
    def objects(self) -> "Objects":
        from vibegit.git.objects import Objects

        return Objects(self.repository.common)

    @property
    def exists(self) -> bool:
        return bool(self.repository.ref(LEDGER) or self.repository.ref(SEEN))

    def missing(self) -> Refusal:
        if self.repository.ref(SEEN):
            broken = self.repository.common / LEDGER
            fate, first = ("damaged", f"delete {broken}, then ") if broken.exists() else ("deleted", "")
            return Refusal(
                "no_ledger", f"{LEDGER} has been {fate}", f"{first}restore it: git update-ref {LEDGER} {SEEN}"
            )
        if self.pin():
            return Refusal("no_ledger", f"this clone lacks the ledger that {CONFIG} pins", "git vibe sync")
        return Refusal("no_ledger", "this repository has no ledger", "git vibe init")

    # Questions

    def state(self, stream: str) -> AnyState | None:
        return self.read(lambda index: index.state(stream))

    def get(self, kind: type[S], fragment: str) -> S:
        """By its id, or a unique prefix or suffix of that."""
        state = self.state(self.resolve(fragment, [_KINDS[kind]]))
        assert isinstance(state, kind)
        return state

    def resolve(self, fragment: str, kinds: Sequence[str]) -> str:
        plain = fragment.strip().lower()
        found = self.read(lambda index: index.matching(kinds, plain)) if plain and plain.isascii() else []
        if len(found) == 1:
            return found[0]
        if found:
            raise Refusal("ambiguous_id", f"'{fragment}' fits {', '.join(found)}", "give more of the id")
        raise Refusal("unknown_id", f"there is no {kinds[0]} '{fragment}'", f"git vibe {_LISTS[kinds[0]]}")

    def select(self, selection: Selection, limit: int | None = None, instead: Sequence[Run] = ()) -> list[Any]:
        return self.read(lambda index: index.select(selection, limit, instead))

    def count(self, selection: Selection, instead: Sequence[Run] = ()) -> int:
        return self.read(lambda index: index.count(selection, instead))

    def entries(self, stream: str) -> list[Entry]:
        return self.read(lambda index: index.entries(stream))

    def trust(self) -> Trust:
        return Trust(self.entries(TRUST))

    def tip(self) -> str:
        return self.read(lambda index: index.head().tip or "")

    def root(self) -> str:
        return self.read(lambda index: index.head().root or "")

    def size(self) -> int:
        """How many commits it has."""
        return self.read(lambda index: sum(index.head().lanes))

    def holds(self, commit: str) -> bool:
        return self.read(lambda index: index.node(commit) is not None)

    def descends(self, commit: str, ancestor: str) -> bool:
        """For two of its own commits."""
        later, earlier = self.read(lambda index: (index.place(commit), index.place(ancestor)))
        return bool(later and earlier and later.follows(earlier))

    def problems(self, witnesses: Collection[str] = (SEEN,)) -> list[Problem]:
        """Faults that nobody has disowned, and tips that these refs recall and the ledger has lost."""
        recalled = {ref: self.repository.ref(ref) for ref in witnesses}
        if not all(self.holds(tip) for tip in recalled.values() if tip):
            self.refresh()  # another process may just have appended
        lost = [
            Problem("rewound", tip, f"the ledger no longer holds this commit, which {ref} recalls")
            for ref, tip in recalled.items()
            if tip and not self.holds(tip)
        ]
        return self.read(Index.faults) + lost

    # The index

    def refresh(self) -> None:
        """The next question looks at the ref again."""
        self._fresh = False

    def read(self, question: Callable[[Index], T]) -> T:
        """The question sees the index as of one tip, whatever other processes append meanwhile."""
        if self._busy:
            assert self._index
            return question(self._index)

        def attempt(index: Index) -> T:
            if not self._fresh:
                self._catch_up(index)
            with self._holding(index, write=False):
                return question(index)

        return self._with_index_recovery(attempt)

    def work(self, job: "Callable[[Replay], T]") -> T:
        """Runs a job as the only writer, in a transaction that is rolled back unless the job commits it."""

        def attempt(index: Index) -> T:
            with self._transaction(index, alone=True) as replay:
                return job(replay)

        try:
            return self._with_index_recovery(attempt)
        finally:
            self.refresh()

    def _catch_up(self, index: Index) -> None:
        if index.head().tip != self._ref():
            with self._transaction(index, alone=self._on_disk) as replay:
                replay.catch_up(self._ref(), self.progress)
        if not self._rooted and (pinned := self.pin()) and pinned != index.head().root:
            raise rerooted(self._ref(), pinned)
        self._fresh = self._rooted = True

    def _ref(self) -> str:
        if tip := self.repository.ref(LEDGER):
            return tip
        raise self.missing()

    @contextmanager
    def _transaction(self, index: Index, *, alone: bool) -> "Iterator[Replay]":
        from vibegit.ledger.replay import Replay

        with ExitStack() as stack:
            with suppress(OSError):  # the lock only spares writers their retries: the ref's swap decides
                if alone:
                    stack.enter_context(locked(self.repository.local / "lock"))
            stack.enter_context(self._holding(index, write=True))
            yield Replay(index, self.objects, self._expected_root)

    @contextmanager
    def _holding(self, index: Index, *, write: bool) -> Iterator[None]:
        index.begin(write=write)
        self._busy = True
        try:
            yield
        finally:
            self._busy = False
            index.rollback()

    def _with_index_recovery(self, attempt: Callable[[Index], T]) -> T:
        """A damaged index is deleted and built again. One that cannot be written gives way to a temporary copy."""
        for _ in range(2 if self._on_disk else 0):
            try:
                return attempt(self._open())
            except INDEX_ERRORS as error:
                self._close()
                if _is_damage(error):
                    with suppress(OSError):
                        self._path.unlink()
                elif getattr(error, "sqlite_errorname", "") != "SQLITE_READONLY_DBMOVED":  # another process deleted it
                    break
        if self._on_disk:
            self._on_disk = False
            with suppress(*INDEX_ERRORS):
                self._open().copy_from(self._path)
                return attempt(self._open())
            self._close()
        try:
            return attempt(self._open())
        except sqlite3.OperationalError as error:
            self._close()
            raise Refusal("write_failed", f"cannot index the ledger: {error}", "free some disk space") from None

    def _open(self) -> Index:
        if self._index is None:
            if self._on_disk:
                with suppress(OSError):  # SQLite then says that it cannot open the file
                    self.repository.local.mkdir(exist_ok=True)
            self._index = Index(self._path if self._on_disk else None)
        return self._index

    def _close(self) -> None:
        if self._index:
            self._index.close()
        self._index, self._fresh = None, False

    def _expected_root(self) -> str | None:
        """The configuration's word, else the root of the last tip that this clone saw."""
        if pinned := self.pin():
            return pinned
        seen = self.repository.ref(SEEN)
        return self.root_of(seen) if seen and seen != self.repository.ref(LEDGER) else None

    def root_of(self, commit: str) -> str:
        while parents := self.objects.commit(commit).parents:
            commit = parents[0]
        return commit


def _is_damage(error: Exception) -> bool:
    """As opposed to trouble with the disk or the file's place, which building it again would not mend."""
    return not isinstance(error, sqlite3.OperationalError) or getattr(error, "sqlite_errorcode", 1) == 1
