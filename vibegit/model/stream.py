"""Folds the events of one stream, forks included, into the same state on every clone.

Entries arrive in their canonical order. Each is first tried on the state that its own ancestors give, and counts
only if the rules allow it there. The sides of a fork are then laid end to end, so the merged state is always one
that the rules could have produced. It is contested while the sides disagree on the outcome.
"""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from vibegit.model import commitment_fold
from vibegit.model.commitment import Commitment, Signal
from vibegit.model.entry import Entry, advance_heads
from vibegit.model.errors import Refusal
from vibegit.model.events import Launched, Opened, Signalled, Started, Unsupported
from vibegit.model.lifecycle import Lifecycle
from vibegit.model.names import kind_of
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.state import Origin
from vibegit.model.trust import Trust

AnyState = Run | Lifecycle | Commitment | Signal
_OPENERS = (Launched, Started, Opened, Signalled)
_UNREADABLE_LAUNCH = Launched(agent="unknown", skill="unknown", base="0" * 40, terms=Terms(), timeout=0)


def step(state: AnyState | None, entry: Entry, seen: AnyState | None = None) -> AnyState:
    """The state after one event. Raises a Refusal if the stream's rules forbid it.

    Within a fork, `seen` is the state that the event's author had. The event undoes nothing beyond that.
    """
    if state is None:
        return _open(entry)
    if isinstance(entry.event, Unsupported):
        return replace(state, unsupported=True)
    if state.unsupported:
        raise Refusal("unsupported", f"a newer git-vibe has written to {state.id}", "upgrade git-vibe")
    if state.contested and entry.event.resolves:
        state = replace(state, contested=False)
    if isinstance(state, Commitment):
        return commitment_fold.apply(state, entry, seen if isinstance(seen, Commitment) else state)
    if isinstance(state, Lifecycle):
        return state.apply(entry, seen if isinstance(seen, Lifecycle) else state)
    return state.apply(entry)


def _open(entry: Entry) -> AnyState:
    """The state after a stream's first event."""
    match entry.event:
        case Launched() as event:
            return Run.open(entry, event)
        case Started() as event:
            return Lifecycle.open(entry, event)
        case Opened() as event:
            return Commitment.open(entry, event)
        case Signalled():
            return Signal(id=entry.stream, origin=Origin.of(entry))
        case Unsupported() if kind_of(entry.stream) == "run":
            return replace(Run.open(entry, _UNREADABLE_LAUNCH), unsupported=True)
    raise Refusal("unknown_id", f"nothing has opened {entry.stream}", "git vibe sync")


class _Counted(NamedTuple):
    """An entry that counts, with the outcome that it gave on its own side, and `seen` as `step` takes it."""

    entry: Entry
    outcome: Hashable
    seen: AnyState | None


class _Sequence:
    """Entries that count, laid end to end, and the state that they give."""

    def __init__(self) -> None:
        self.state: AnyState | None = None
        self._sides: list[tuple[Entry, Hashable]] = []  # each open side of a fork: its last entry, and its outcome

    def add(self, counted: _Counted, state_after: AnyState | None = None) -> None:
        entry, outcome, seen = counted
        if state_after is None:
            self._step(entry, seen)
        else:
            self.state = state_after
        if not entry.event.commutes:
            self._sides = [*self._sides_left_open(entry), (entry, outcome)]
        contested = len(self._sides) > 1 and len({outcome for _, outcome in self._sides}) > 1
        if self.state is not None and self.state.contested != contested:
            self.state = replace(self.state, contested=contested)

    def _step(self, entry: Entry, seen: AnyState | None) -> None:
        uncontested = replace(self.state, contested=False) if self.state else None
        with suppress(Refusal):  # it was allowed on its own side, but the other side got there first
            self.state = step(uncontested, entry, seen)

    def _sides_left_open(self, entry: Entry) -> list[tuple[Entry, Hashable]]:
        """An entry closes the sides that it follows, unless they disagree and it is not one that resolves that."""
        not_followed = []
        followed_outcomes = set()
        for last, outcome in self._sides:
            if entry.follows(last):
                followed_outcomes.add(outcome)
            else:
                not_followed.append((last, outcome))
        if len(followed_outcomes) > 1 and not entry.event.resolves:
            return self._sides
        return not_followed


class Fold:
    """One stream under one view of trust."""

    def __init__(self, trust: Trust, entries: Iterable[Entry] = ()) -> None:
        self.trust = trust
        self.entries: list[Entry] = []
        self.heads: list[Entry] = []
        self._counted: list[_Counted] = []
        self._sequence = _Sequence()
        self._stranger: str | None = None  # the unenrolled key whose stream this is
        ordered = sorted(entries, key=lambda entry: entry.order)
        self._has_trusted_opener = any(isinstance(each.event, _OPENERS) and self._is_trusted(each) for each in ordered)
        for entry in ordered:
            self._add(entry, None)

    @property
    def state(self) -> AnyState | None:
        state = self._sequence.state
        if state is None or not (self._stranger or self.trust.unsupported):
            return state
        unsupported = state.unsupported or self.trust.unsupported
        return replace(state, untrusted=bool(self._stranger), unsupported=unsupported)

    def extend(self, entry: Entry, state_after: AnyState | None) -> None:
        """Adds an entry that follows everything here. `state_after` is `step(self.state, entry)`, if it is known."""
        if self._stranger or self.trust.unsupported:
            state_after = None  # it carries the marks that `state` adds, which are not part of the fold
        self._add(entry, state_after)

    def counts(self, entry: Entry) -> bool:
        """A trusted key's events count. So do an unenrolled key's on a stream of its own, which reads as untrusted."""
        if self._is_trusted(entry):
            return True
        if self._sequence.state is None:
            return not self._has_trusted_opener and not isinstance(entry.event, Signalled | Unsupported)
        return entry.signer == self._stranger and entry.event.roles == ("runner",)

    def _is_trusted(self, entry: Entry) -> bool:
        return self.trust.holds(entry.signer, entry.event.roles, entry.clock)

    def _add(self, entry: Entry, state_after: AnyState | None) -> None:
        self.entries.append(entry)
        self.heads = advance_heads(self.heads, entry)
        if not self.counts(entry):
            return
        follows_everything = len(self.heads) == 1
        own_side = self._sequence if follows_everything else self._ancestors_of(entry)
        try:
            state_after = state_after or step(own_side.state, entry)
        except Refusal:
            return  # what it rested on no longer counts
        if self._sequence.state is None and not self._is_trusted(entry):
            self._stranger = entry.signer
        later_wins = follows_everything or entry.format == 1  # the first format settled a fork by the clock
        counted = _Counted(entry=entry, outcome=state_after.outcome(), seen=None if later_wins else own_side.state)
        self._counted.append(counted)
        self._sequence.add(counted, state_after if follows_everything else None)

    def _ancestors_of(self, entry: Entry) -> _Sequence:
        ancestors = _Sequence()
        for earlier in self._counted:
            if entry.follows(earlier.entry):
                ancestors.add(earlier)
        return ancestors
