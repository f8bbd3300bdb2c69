"""What a replay knows so far: each commit's position, and each stream as any commit sees it."""

from collections.abc import Sequence
from typing import NamedTuple

from vibegit.ledger.index import Head, Index, Node
from vibegit.model.entry import Entry, VectorClock, advance_heads, heads_of, next_clock
from vibegit.model.names import MERGES, TRUST
from vibegit.model.stream import AnyState, Fold
from vibegit.model.trust import Trust

_BATCH = 400


class Past(NamedTuple):
    """One stream as a commit sees it. `heads` are the commits that its next event must name as predecessors."""

    entries: list[Entry]
    heads: list[str]
    state: AnyState | None


class History:
    """The index, plus the changes that have not been written to it yet.

    Changes are written in batches, so call `flush` before reading the index directly.
    """

    def __init__(self, index: Index) -> None:
        self.index = index
        self._load()

    def _load(self) -> None:
        head = self.index.head()
        self.tip = head.tip
        self.root = head.root
        self.root_clock = self.index.clock(head.root)
        self.trust = Trust(self.index.entries(TRUST))
        self._lanes = list(head.lanes)
        self._trust_heads = heads_of(self.trust.entries)
        self._earlier_trust: dict[tuple[str, ...], Trust] = {}
        self._entries: dict[str, list[Entry]] = {}
        self._folds: dict[str, Fold] = {}
        self._unwritten: dict[str, tuple[Node, Entry | None]] = {}
        self._changed_streams: set[str] = set()

    def forget(self) -> None:
        """Empties the index, and starts again."""
        self.index.clear()
        self._load()

    # Commits

    @property
    def size(self) -> int:
        return sum(self._lanes)

    def node(self, commit: str) -> Node | None:
        if commit in self._unwritten:
            return self._unwritten[commit][0]
        return self.index.node(commit)

    def knows(self, commit: str) -> bool:
        return self.node(commit) is not None

    def nodes(self, commits: Sequence[str]) -> list[Node]:
        return [node for node in map(self.node, commits) if node]

    def clock(self, commit: str) -> VectorClock:
        """The clock of a commit that has been taken in."""
        node = self.node(commit)
        assert node, commit
        return node.clock

    def next_clock(self, parents: Sequence[Node], at: int) -> VectorClock:
        """The clock that a new commit with these parents would get."""
        return next_clock([parent.clock for parent in parents], at, self._lanes)

    # What a commit can see

    def trust_at(self, clock: VectorClock) -> Trust:
        """Who is trusted, going by this commit's ancestors alone."""
        if _follows_all(clock, self._trust_heads):
            return self.trust
        visible = [entry for entry in self.trust.entries if clock.follows(entry.clock)]
        key = tuple(entry.commit for entry in visible)
        if key not in self._earlier_trust:
            self._earlier_trust[key] = Trust(visible)
        return self._earlier_trust[key]

    def past(self, stream: str, clock: VectorClock) -> Past:
        if stream == MERGES:
            return Past(entries=[], heads=[], state=None)
        if stream == TRUST:
            entries = self.trust_at(clock).entries
            return Past(entries=entries, heads=commit_ids(heads_of(entries)), state=None)
        fold = self.fold_at(stream, clock)
        return Past(entries=fold.entries, heads=commit_ids(fold.heads), state=fold.state)

    def fold_at(self, stream: str, clock: VectorClock) -> Fold:
        """The fold of the stream's events among this commit's ancestors."""
        trust = self.trust_at(clock)
        fold = self._complete_fold(stream, trust)
        if fold is None or not _follows_all(clock, fold.heads):
            visible = [entry for entry in self._entries_of(stream) if clock.follows(entry.clock)]
            fold = self._folds[stream] = Fold(trust, visible)
        return fold

    def _complete_fold(self, stream: str, trust: Trust) -> Fold | None:
        """The remembered fold, if it holds every event of the stream and was made under this view of trust."""
        fold = self._folds.get(stream)
        if fold is not None and fold.trust is trust and len(fold.entries) == len(self._entries[stream]):
            return fold
        return None

    def _entries_of(self, stream: str) -> list[Entry]:
        if stream not in self._entries:
            self._entries[stream] = self.index.entries(stream)
        return self._entries[stream]

    # Remembering

    def remember_fault(self, commit: str, node: Node) -> None:
        self._remember_commit(commit, node, None)

    def remember(self, node: Node, entry: Entry, state_after: AnyState | None) -> None:
        """Adds a sound commit. `state_after` spares the fold a step, where the caller has worked it out."""
        self._remember_commit(entry.commit, node, entry)
        if entry.stream == TRUST:
            self._change_trust(entry)
        elif entry.stream != MERGES:
            self.fold_at(entry.stream, entry.clock).extend(entry, state_after)
            self._entries_of(entry.stream).append(entry)
            self._changed_streams.add(entry.stream)
        if len(self._unwritten) >= _BATCH:
            self.flush()

    def _remember_commit(self, commit: str, node: Node, entry: Entry | None) -> None:
        self._unwritten[commit] = node, entry
        if node.clock.lane == len(self._lanes):
            self._lanes.append(0)
        self._lanes[node.clock.lane] = node.clock.step

    def _change_trust(self, entry: Entry) -> None:
        """Applies a trust event, and folds again each stream in which it changes whether an event counts."""
        self.flush()
        before = self.trust
        self.trust = Trust([*before.entries, entry])
        self._trust_heads = advance_heads(self._trust_heads, entry)
        self.index.put_disowned(self.trust.disowned)
        for stream in self.index.streams_affected(before, self.trust):
            self._changed_streams.add(stream)
            if len(self._changed_streams) >= _BATCH:
                self.flush()

    def flush(self) -> None:
        """Writes the pending changes to the index."""
        changed = self._changed_streams
        self.index.put_commits(self._unwritten)
        self.index.put_states({stream: self.state_to_show(stream) for stream in changed})
        self.index.put_head(Head(tip=self.tip, root=self.root, lanes=tuple(self._lanes)))
        self._unwritten = {}
        self._changed_streams = set()
        if len(self._entries) > _BATCH:  # the streams that have just changed are the likeliest to change again
            self._entries = {stream: self._entries[stream] for stream in changed}
            self._folds = {stream: self._folds[stream] for stream in changed}

    def state_to_show(self, stream: str) -> AnyState | None:
        """The stream's latest state, as the index keeps it for queries."""
        fold = self._complete_fold(stream, self.trust)
        if fold is None:
            fold = self._folds[stream] = Fold(self.trust, self._entries_of(stream))
        return fold.state


def commit_ids(entries: Sequence[Entry]) -> list[str]:
    return sorted([entry.commit for entry in entries])


def _follows_all(clock: VectorClock, entries: Sequence[Entry]) -> bool:
    if len(entries) == 1:  # nearly always, and a generator would slow the replay
        return clock.follows(entries[0].clock)
    return all(clock.follows(entry.clock) for entry in entries)
