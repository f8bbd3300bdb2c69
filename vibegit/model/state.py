"""What the states of all streams have in common."""

from collections.abc import Hashable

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
    def of(cls, entry: Entry) -> Origin:
        return cls(
            commit=entry.commit,
            at=entry.at,
            rank=entry.clock.rank,
            signer=entry.signer,
            actor=entry.actor,
            format=entry.format,
        )


class State(Record, frozen=True, kw_only=True, tag=True):
    id: str
    origin: Origin
    untrusted: bool = False  # the key that opened it is not enrolled
    contested: bool = False  # the sides of a fork disagree
    unsupported: bool = False  # a later format has written to it

    def outcome(self) -> Hashable:
        """The part of the state on which the sides of a fork must agree, or else be contested."""
        raise NotImplementedError

    @property
    def doubt(self) -> str | None:
        """Why nothing that the stream says can be relied on, if that is so."""
        if self.untrusted:
            return "untrusted_signer"
        if self.contested:
            return "contested"
        if self.unsupported:
            return "unsupported"
        return None

    def already_open(self) -> Refusal:
        """The refusal for a second opening event."""
        return Refusal("duplicate_id", f"{self.id} exists already", "try again, which draws a new id")
