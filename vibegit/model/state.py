"""What the states of all streams have in common."""

from collections.abc import Hashable
from typing import Self

from vibegit.model.entry import Entry
from vibegit.model.errors import Refusal
from vibegit.model.record import Record


class Origin(Record, frozen=True, array_like=True):
    """The event that opened a stream."""

    commit: str
    at: int
    rank: int
    signer: str
    actor: str
    format: int = 1

    @classmethod
    def of(cls, entry: Entry) -> "Origin":
        return cls(entry.commit, entry.at, entry.place.rank, entry.signer, entry.actor, entry.format)


class State(Record, frozen=True, kw_only=True, tag=True):
    id: str
    origin: Origin
    untrusted: bool = False
    contested: bool = False
    unsupported: bool = False

    def apply(self, entry: Entry) -> Self:
        """The state after one more event. Raises a Refusal if the stream's own rules forbid it."""
        raise NotImplementedError

    def outcome(self) -> Hashable:
        """Two sides of a fork that agree on this are not in contest."""
        raise NotImplementedError

    @property
    def doubt(self) -> str | None:
        """Why nothing that the stream says can be relied on."""
        if self.untrusted:
            return "untrusted_signer"
        return "contested" if self.contested else "unsupported" if self.unsupported else None

    def already_open(self) -> Refusal:
        return Refusal("duplicate_id", f"{self.id} exists already", "try again, which draws a new id")
