"""An event together with its place in the history."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from vibegit.model.events import Event
from vibegit.model.record import Record


class VectorClock(Record, frozen=True, array_like=True):
    """Answers "is that commit my ancestor?" without a walk.

    History is cut into lanes, each a chain of ancestors, and `clock` says how far along each lane this commit
    can see. Lanes differ from clone to clone. `rank` does not: it is the commit's time, pushed past its parents'.
    """

    lane: int
    clock: tuple[int, ...]
    rank: int

    @property
    def step(self) -> int:
        return self.clock[self.lane]

    def follows(self, other: "VectorClock") -> bool:
        """True for an ancestor, and for the place itself."""
        lane = other.lane
        return lane < len(self.clock) and self.clock[lane] >= other.clock[lane]


def next_place(parents: Sequence[VectorClock], at: int, lanes: Sequence[int]) -> VectorClock:
    """`lanes` holds the length of each lane so far. The first whose end is an ancestor is extended."""
    if len(parents) == len(lanes) == 1 and parents[0].clock[0] == lanes[0]:  # a ledger that has never forked
        return VectorClock(0, (lanes[0] + 1,), max(at * 1000, parents[0].rank + 1))
    clock = [0] * len(lanes)
    rank = at * 1000
    for parent in parents:
        clock = [max(pair) for pair in zip_longest(clock, parent.clock, fillvalue=0)]
        rank = max(rank, parent.rank + 1)
    lane = next((lane for lane, length in enumerate(lanes) if clock[lane] == length), len(lanes))
    if lane == len(lanes):
        clock.append(0)
    clock[lane] += 1
    return VectorClock(lane, tuple(clock), rank)


class File(Record, frozen=True, array_like=True):
    name: str
    blob: str


class Entry(Record, frozen=True, array_like=True):
    commit: str
    place: VectorClock
    at: int
    actor: str
    signer: str
    stream: str
    event: Event
    files: dict[str, str]
    format: int = 1  # whose rules judge the event

    @property
    def order(self) -> tuple[int, str]:
        """The same on every clone, and ancestors come first."""
        return self.place.rank, self.commit

    def follows(self, other: "Entry") -> bool:
        return self.place.follows(other.place)

    def file(self, stem: str) -> File | None:
        return next((File(name, blob) for name, blob in self.files.items() if name.startswith(stem)), None)


def advance(heads: Iterable[Entry], entry: Entry) -> list[Entry]:
    """The entries that nothing follows, once this one is added."""
    return [head for head in heads if not entry.place.follows(head.place)] + [entry]


class Problem(Record, frozen=True):
    code: str
    commit: str
    message: str
