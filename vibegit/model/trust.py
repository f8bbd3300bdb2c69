"""Works out which keys are believed, from the events of the trust stream.

- Enrolment reaches back: it vouches for what the key signed before.
- Power ends by ancestry. What a revoked key signed counts only if the revocation follows it.
- Where two endings of power would each void the other, that of the earlier enrolled key stands.
- A runner key holds no other role, a revocation is final, and the last ship key stays.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vibegit.model.entry import Entry, VectorClock
from vibegit.model.errors import Refusal
from vibegit.model.events import Disowned, Enrolled, Event, Founded, Key, Revoked, Role, TrustEvent, Unsupported

_LIST_KEYS = "git vibe trust list"


class Member(NamedTuple):
    """An enrolled key."""

    key: Key
    roles: frozenset[Role]
    revocations: tuple[Entry, ...] = ()


class Trust:
    """The enrolled keys and the disowned commits that a set of trust events gives."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = sorted(entries, key=lambda entry: entry.order)
        self.founder = self.entries[0].signer if self.entries else None
        self.members: dict[str, Member] = {}
        self.disowned: set[str] = set()
        self.unsupported = False  # a later format has changed trust
        powers = _Powers(self.entries, self.founder)
        endings = powers.valid_endings()
        for entry in powers.valid_entries(endings):
            self._apply(entry, endings)

    def _apply(self, entry: Entry, endings: Sequence[Entry]) -> None:
        for key, role in grants_of(entry.event):
            member = self.members.get(key.id, Member(key, roles=frozenset()))
            self.members[key.id] = member._replace(roles=member.roles | {role})
        match entry.event:
            case Revoked(key=revoked) if entry in endings and revoked in self.members:
                member = self.members[revoked]
                self.members[revoked] = member._replace(revocations=(*member.revocations, entry))
            case Disowned(commit=commit):
                self.disowned.add(commit)
            case Unsupported():
                self.unsupported = True

    def roles_at(self, signer: str, clock: VectorClock) -> frozenset[Role]:
        """The roles in which a commit that this key signed counts."""
        member = self.members.get(signer)
        if member is None:
            return frozenset()
        for revocation in member.revocations:
            if not revocation.clock.follows(clock):
                return frozenset()
        return member.roles

    def is_enrolled(self, signer: str, clock: VectorClock) -> bool:
        return bool(self.roles_at(signer, clock))

    def holds(self, signer: str, roles: Iterable[Role], clock: VectorClock) -> bool:
        """Whether the key has one of these roles at that commit."""
        return not self.roles_at(signer, clock).isdisjoint(roles)

    def active(self, role: Role) -> list[str]:
        """The keys that have this role now."""
        return [id_ for id_, member in self.members.items() if role in member.roles and not member.revocations]

    def authorities(self) -> list[str]:
        """The keys that may change trust now: the ship keys, or the founder until there is one."""
        ship_keys = self.active("ship")
        if self.founder and not ship_keys:
            return [self.founder]
        return ship_keys

    def check(self, signer: str, event: TrustEvent) -> None:
        """Raises a Refusal unless this key may record this change of trust."""
        if isinstance(event, Founded):
            self._check_founding(signer, event)
            return
        if signer not in self.authorities():
            who = "a ship key" if self.active("ship") else "the runner that founded the ledger"
            raise Refusal("not_authorised", f"only {who} may change trust", f"ask its holder: {_LIST_KEYS}")
        if isinstance(event, Enrolled):
            self._check_enrolment(event)
        if isinstance(event, Revoked):
            self._check_revocation(event)

    def _check_founding(self, signer: str, event: Founded) -> None:
        is_also_ship_key = event.ship is not None and event.ship.id == signer
        if self.entries or signer != event.runner.id or is_also_ship_key:
            raise Refusal("bad_founding", "a ledger is founded once, by a runner key with no other role", _LIST_KEYS)

    def _check_enrolment(self, event: Enrolled) -> None:
        member = self.members.get(event.key.id)
        if member is None:
            return
        if member.revocations:
            raise Refusal("key_revoked", "that key was revoked, which is final", "enrol a new key")
        if event.role in member.roles:
            raise Refusal("already_enrolled", f"that key has the role {event.role} already", _LIST_KEYS)
        if "runner" in member.roles | {event.role}:
            raise Refusal("role_conflict", "a runner key never holds another role", "use a separate key")

    def _check_revocation(self, event: Revoked) -> None:
        if event.key not in self.members or self.members[event.key].revocations:
            raise Refusal("not_enrolled", f"{event.key} is not an enrolled key", _LIST_KEYS)
        if self.authorities() == [event.key]:
            raise Refusal(
                "last_ship_key",
                "that is the last key that may change trust",
                "first enrol another: git vibe trust add --role ship KEY",
            )


class _Powers:
    """Decides which trust events are valid, when clones have changed trust without seeing each other.

    An *ending* is an event that ends a key's power over trust: a revocation, or the founder's first ship key.
    """

    def __init__(self, entries: list[Entry], founder: str | None) -> None:
        self._entries = entries
        self._founder = founder

    def valid_entries(self, endings: Sequence[Entry]) -> list[Entry]:
        """The entries that count if these endings do."""
        endings_of: dict[str | None, list[Entry]] = {}
        for ending in endings:
            endings_of.setdefault(self._key_ended_by(ending), []).append(ending)
        valid: list[Entry] = []
        ship_grants: dict[str, list[Entry]] = {}
        is_runner: dict[str, bool] = {}
        for entry in self._entries:
            before_its_end = all(ending.follows(entry) for ending in endings_of.get(entry.signer, ()))
            if before_its_end and self._had_power(entry, ship_grants) and _keeps_roles_apart(entry.event, is_runner):
                valid.append(entry)
                for key in _ship_keys([entry]):
                    ship_grants.setdefault(key, []).append(entry)
        return valid

    def valid_endings(self) -> list[Entry]:
        """The endings that stand. One that no other voids goes first; in a cycle, the senior signer's does."""
        waiting = self._endings_by_seniority()
        valid_under = {ending.commit: _commits(self.valid_entries([ending])) for ending in waiting}
        accepted: list[Entry] = []
        while waiting:
            ending = _first_unvoided(waiting, valid_under)
            waiting.remove(ending)
            trial = [*accepted, ending]
            valid = self.valid_entries(trial)
            still_valid = _commits(valid)
            if _commits(trial) <= still_valid and self._leaves_a_ship_key(trial, valid):
                accepted = trial
                waiting = [other for other in waiting if other.commit in still_valid]
        return accepted

    def _key_ended_by(self, entry: Entry) -> str | None:
        match entry.event:
            case Revoked(key=key):
                return key
            case Enrolled(role="ship") if entry.signer == self._founder:
                return self._founder
        return None

    def _had_power(self, entry: Entry, ship_grants: dict[str, list[Entry]]) -> bool:
        """The founder has power until it sees a ship key. Any other key has it once it sees its own enrolment."""
        if entry.signer == self._founder:
            return not any(entry.follows(grant) for grants in ship_grants.values() for grant in grants)
        return any(entry.follows(grant) for grant in ship_grants.get(entry.signer, ()))

    def _endings_by_seniority(self) -> list[Entry]:
        seniority = {self._founder: -1}
        for position, entry in enumerate(self._entries):
            for key in _ship_keys([entry]):
                seniority.setdefault(key, position)
        endings = [entry for entry in self.valid_entries(()) if self._key_ended_by(entry)]
        return sorted(endings, key=lambda entry: seniority[entry.signer])

    def _leaves_a_ship_key(self, endings: Sequence[Entry], valid: Sequence[Entry]) -> bool:
        """Whether a ship key is left after these endings, if there ever was one."""
        ship_keys = _ship_keys(valid)
        ended = {self._key_ended_by(ending) for ending in endings}
        return not ship_keys or not ship_keys <= ended


def _first_unvoided(endings: list[Entry], valid_under: dict[str, set[str]]) -> Entry:
    """The first ending that stays valid under each of the others. If there is none, the first."""
    for ending in endings:
        if all(ending.commit in valid_under[other.commit] for other in endings):
            return ending
    return endings[0]


def _keeps_roles_apart(event: Event, is_runner: dict[str, bool]) -> bool:
    """Whether the event gives no runner key another role, nor the reverse. Notes each new key in `is_runner`."""
    for key, role in grants_of(event):
        as_runner = role == "runner"
        if is_runner.setdefault(key.id, as_runner) != as_runner:
            return False
    return True


def _ship_keys(entries: Iterable[Entry]) -> set[str]:
    return {key.id for entry in entries for key, role in grants_of(entry.event) if role == "ship"}


def _commits(entries: Iterable[Entry]) -> set[str]:
    return {entry.commit for entry in entries}


def grants_of(event: Event) -> list[tuple[Key, Role]]:
    """The keys that an event enrols, each with its role."""
    match event:
        case Founded(runner=runner, ship=Key() as ship):
            return [(runner, "runner"), (ship, "ship")]
        case Founded(runner=runner):
            return [(runner, "runner")]
        case Enrolled(key=key, role=role):
            return [(key, role)]
    return []
