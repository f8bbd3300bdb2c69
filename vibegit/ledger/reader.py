"""Answers questions about the ledger. A warm query opens the index and nothing heavier; a cold one replays first."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

from vibegit.git.repository import Repository
from vibegit.ledger import index_file
from vibegit.ledger.index import Index, Selection, rerooted
from vibegit.ledger.recovery import RecoveringIndex
from vibegit.locks import locked
from vibegit.model.entry import Entry, Problem
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG, LEDGER, SEEN, TRUST
from vibegit.model.run import Run
lazy from vibegit.git.objects import Objects
lazy from vibegit.ledger.replay import Progress, Replay, ReplayOfSeals
lazy from vibegit.model.commitment import Commitment
lazy from vibegit.model.lifecycle import Lifecycle
lazy from vibegit.model.stream import AnyState
lazy from vibegit.model.trust import Trust
lazy from vibegit.signing import gpg

_LIST_COMMANDS = {"run": "settlements list", "lifecycle": "ship runs --all", "commitment": "commitments list"}


class Ledger:
    def __init__(
        self, repository: Repository, pinned_root: Callable[[], str | None], progress: Progress | None = None
    ) -> None:
        """`pinned_root` gives the root commit that the configuration names."""
        self.repository = repository
        self.pinned_root = pinned_root
        self.progress = progress
        self._index = RecoveringIndex(repository.local / index_file.name())
        self._caught_up: Index | None = None  # the index, while it can be read without a look at the ref
        self._in_transaction: Index | None = None
        self._root_checked = False  # against the pin, which may have changed since the replay
        self._only_seals = False

    def from_scratch(self, *, only_seals: bool = False) -> Ledger:
        """The same ledger, replayed from raw objects into an index of its own.

        With `only_seals` that is quicker, and the only states that it can give are those of sealed runs.
        """
        other = Ledger(self.repository, self.pinned_root, self.progress)
        other._index = RecoveringIndex(None)
        other._only_seals = only_seals
        return other

    @cached_property
    def objects(self) -> Objects:
        return Objects.of(self.repository)

    @property
    def exists(self) -> bool:
        return bool(self.repository.ref(LEDGER) or self.repository.ref(SEEN))

    def missing(self) -> Refusal:
        """The refusal for a repository whose ledger ref is absent, with the way to get one."""
        if self.repository.ref(SEEN):
            restore = f"restore it: git update-ref {LEDGER} {SEEN}"
            ref_file = self.repository.common / LEDGER
            if ref_file.exists():
                return Refusal("no_ledger", f"{LEDGER} has been damaged", f"delete {ref_file}, then {restore}")
            return Refusal("no_ledger", f"{LEDGER} has been deleted", restore)
        if self.pinned_root():
            return Refusal("no_ledger", f"this clone lacks the ledger that {CONFIG} pins", "git vibe sync")
        return Refusal("no_ledger", "this repository has no ledger", "git vibe init")

    def require(self) -> None:
        """Raises a Refusal unless there is a ledger, and it is this project's."""
        self.tip()

    # Questions

    def state(self, stream: str) -> AnyState | None:
        return self.read(lambda index: index.state(stream))

    def get[S: (Run, Lifecycle, Commitment)](self, kind: type[S], fragment: str) -> S:
        """Finds a state by its id, or by a unique prefix or suffix of that."""
        state = self.state(self.resolve(fragment, [kind.__name__.lower()]))
        assert isinstance(state, kind)
        return state

    def resolve(self, fragment: str, kinds: Sequence[str]) -> str:
        """The one id of these kinds that starts or ends with the fragment."""
        plain = fragment.strip().lower()
        found = []
        if plain and plain.isascii():
            found = self.read(lambda index: index.matching(kinds, plain))
        if len(found) == 1:
            return found[0]
        if found:
            raise Refusal("ambiguous_id", f"'{fragment}' fits {', '.join(found)}", "give more of the id")
        raise Refusal("unknown_id", f"there is no {kinds[0]} '{fragment}'", f"git vibe {_LIST_COMMANDS[kinds[0]]}")

    def select(self, selection: Selection, limit: int | None = None, overrides: Sequence[Run] = ()) -> list[Any]:
        """The selected states, newest first. The runs in `overrides` stand in for their recorded states."""
        return self.read(lambda index: index.select(selection, limit, overrides))

    def count(self, selection: Selection, overrides: Sequence[Run] = ()) -> int:
        return self.read(lambda index: index.count(selection, overrides))

    def entries(self, stream: str) -> list[Entry]:
        return self.read(lambda index: index.entries(stream))

    def trust(self) -> Trust:
        return Trust(self.entries(TRUST))

    def tip(self) -> str:
        return self.read(lambda index: index.head().tip or "")

    def root(self) -> str:
        return self.read(lambda index: index.head().root or "")

    def size(self) -> int:
        """How many commits the ledger has."""
        return self.read(lambda index: sum(index.head().lanes))

    def holds(self, commit: str) -> bool:
        return self.read(lambda index: index.node(commit) is not None)

    def descends(self, commit: str, ancestor: str) -> bool:
        """Whether both commits are in the ledger, and the first follows the second."""
        later, earlier = self.read(lambda index: (index.clock(commit), index.clock(ancestor)))
        return later is not None and earlier is not None and later.follows(earlier)

    def problems(self, witnesses: Collection[str] = (SEEN,)) -> list[Problem]:
        """Faults that nobody has disowned, and tips that the witness refs recall but the ledger has lost."""
        recalled = {ref: tip for ref in witnesses if (tip := self.repository.ref(ref))}
        if not all(map(self.holds, recalled.values())):
            self.refresh()  # another process may just have appended
        lost = [
            Problem(code="rewound", commit=tip, message=f"the ledger no longer holds this commit, which {ref} recalls")
            for ref, tip in recalled.items()
            if not self.holds(tip)
        ]
        return self.read(Index.faults) + lost

    def root_of(self, commit: str) -> str:
        """The root that a commit's first parents lead to. It reads raw objects, so it suits any ledger's commit."""
        while parents := self.objects.commit(commit).parents:
            commit = parents[0]
        return commit

    # The index

    def refresh(self) -> None:
        """Makes the next question look at the ref again."""
        self._caught_up = None

    def read[T](self, question: Callable[[Index], T]) -> T:
        """Puts a question to the index as of one tip, whatever other processes append meanwhile."""
        if self._in_transaction:
            return question(self._in_transaction)

        def attempt(index: Index) -> T:
            if index is not self._caught_up:
                self._catch_up(index)
            with self._transaction(index, write=False):
                return question(index)

        return self._index.use(attempt)

    def work[T](self, action: Callable[[Replay], T]) -> T:
        """Runs an action as the only writer, in a transaction that is rolled back unless the action commits it."""

        def attempt(index: Index) -> T:
            with self._replay(index, take_lock=True) as replay:
                return action(replay)

        try:
            return self._index.use(attempt)
        finally:
            self.refresh()

    def _catch_up(self, index: Index) -> None:
        if index.head().tip != self._ref_target():
            with self._replay(index, take_lock=self._index.is_shared) as replay:
                replay.catch_up(self._ref_target(), self.progress)
        if not self._root_checked:
            pinned = self.pinned_root()
            if pinned and pinned != index.head().root:
                raise rerooted(self._ref_target(), pinned)
            self._root_checked = True
        self._caught_up = index

    def _ref_target(self) -> str:
        if tip := self.repository.ref(LEDGER):
            return tip
        raise self.missing()

    @contextmanager
    def _replay(self, index: Index, *, take_lock: bool) -> Iterator[Replay]:
        with ExitStack() as stack:
            if take_lock:
                with suppress(OSError):  # the lock only spares writers their retries: the ref's swap decides
                    stack.enter_context(locked(self.repository.local / "lock"))
            stack.enter_context(self._transaction(index, write=True))
            kind = ReplayOfSeals if self._only_seals else Replay
            yield kind(index, self.objects, self._expected_root, lambda: gpg.program_of(self.repository.settings))

    @contextmanager
    def _transaction(self, index: Index, *, write: bool) -> Iterator[None]:
        index.begin(write=write)
        self._in_transaction = index
        try:
            yield
        finally:
            self._in_transaction = None
            index.rollback()

    def _expected_root(self) -> str | None:
        """The root that the configuration pins, else that of the last tip that this clone saw."""
        if pinned := self.pinned_root():
            return pinned
        seen = self.repository.ref(SEEN)
        if seen and seen != self.repository.ref(LEDGER):
            return self.root_of(seen)
        return None
