"""An event together with its position in the ledger's history."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from vibegit.model.events import Event
from vibegit.model.record import Record


class VectorClock(Record, frozen=True, array_like=True):
    """A commit's position, which answers "is that commit my ancestor?" without a walk.

    History is cut into lanes, each a chain of ancestors, and `steps` says how far along each lane this commit
    can see. Lanes differ from clone to clone. `rank` does not: it is the commit's time, pushed past its parents'.
    """

    lane: int
    steps: tuple[int, ...]
    rank: int

    @property
    def step(self) -> int:
        """How far along its own lane the commit is."""
        return self.steps[self.lane]

    def follows(self, other: VectorClock) -> bool:
        """Whether the other commit is an ancestor of this one, or this one itself."""
        lane = other.lane
        return lane < len(self.steps) and self.steps[lane] >= other.steps[lane]


def next_clock(parents: Sequence[VectorClock], at: int, lanes: Sequence[int]) -> VectorClock:
    """The clock of a new commit. `lanes` holds each lane's length so far.

    The commit extends the first lane whose end is its ancestor, or else starts a new one.
    """
    rank = at * 1000
    if len(parents) == len(lanes) == 1 and parents[0].steps[0] == lanes[0]:  # a ledger that has never forked
        return VectorClock(lane=0, steps=(lanes[0] + 1,), rank=max(rank, parents[0].rank + 1))
    steps = [0] * len(lanes)
    for parent in parents:
        steps = [max(pair) for pair in zip_longest(steps, parent.steps, fillvalue=0)]
        rank = max(rank, parent.rank + 1)
    for lane, length in enumerate(lanes):
        if steps[lane] == length:
            steps[lane] += 1
            return VectorClock(lane=lane, steps=tuple(steps), rank=rank)
    return VectorClock(lane=len(lanes), steps=(*steps, 1), rank=rank)


class File(Record, frozen=True, array_like=True):
    """A file that an event added to the ledger's tree."""

    name: str
    blob: str


class Entry(Record, frozen=True, array_like=True):
    """One sound commit of the ledger."""

    commit: str
    clock: VectorClock
    at: int
    actor: str  # the committer's name
    signer: str
    stream: str
    event: Event
    files: dict[str, str]  # blobs by name
    format: int = 1  # whose rules judge the event

    @property
    def order(self) -> tuple[int, str]:
        """A sort key that is the same on every clone, and puts ancestors first."""
        return self.clock.rank, self.commit

    def follows(self, other: Entry) -> bool:
        return self.clock.follows(other.clock)

    def file(self, stem: str) -> File | None:
        """The first of its files whose name starts with the stem."""
        for name, blob in self.files.items():
            if name.startswith(stem):
                return File(name=name, blob=blob)
        return None


def advance_heads(heads: Iterable[Entry], entry: Entry) -> list[Entry]:
    """The entries that nothing follows, once this one is added."""
    return [head for head in heads if not entry.clock.follows(head.clock)] + [entry]


def heads_of(entries: Iterable[Entry]) -> list[Entry]:
    """The entries that no other follows. Ancestors must come first."""
    heads: list[Entry] = []
    for entry in entries:
        heads = advance_heads(heads, entry)
    return heads


class Problem(Record, frozen=True):
    """Something that is wrong with the ledger, and the commit at which it shows."""

    code: str
    commit: str
    message: str
