"""Who is believed, as a fold of the trust stream.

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

_LIST = "git vibe trust list"


class Member(NamedTuple):
    key: Key
    roles: frozenset[Role]
    revocations: tuple[Entry, ...] = ()


class Trust:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = sorted(entries, key=lambda entry: entry.order)
        self.founder = self.entries[0].signer if self.entries else None
        self.members: dict[str, Member] = {}
        self.disowned: set[str] = set()
        self.unsupported = False
        endings = self._endings()
        for entry in self._standing(endings):
            for key, role in grants_of(entry.event):
                member = self.members.get(key.id, Member(key, frozenset()))
                self.members[key.id] = member._replace(roles=member.roles | {role})
            match entry.event:
                case Revoked(key=revoked) if entry in endings and revoked in self.members:
                    member = self.members[revoked]
                    self.members[revoked] = member._replace(revocations=(*member.revocations, entry))
                case Disowned(commit=commit):
                    self.disowned.add(commit)
                case Unsupported():
                    self.unsupported = True

    def roles_at(self, signer: str, place: VectorClock) -> frozenset[Role]:
        """The roles in which what this key signed at that place counts."""
        member = self.members.get(signer)
        if member is None or not all(revocation.place.follows(place) for revocation in member.revocations):
            return frozenset()
        return member.roles

    def holds(self, signer: str, roles: Iterable[Role], place: VectorClock) -> bool:
        return not self.roles_at(signer, place).isdisjoint(roles)

    def active(self, role: Role) -> list[str]:
        return [id_ for id_, member in self.members.items() if role in member.roles and not member.revocations]

    def authorities(self) -> list[str]:
        """The keys that may change trust now."""
        return self.active("ship") or ([self.founder] if self.founder else [])

    def check(self, signer: str, event: TrustEvent) -> None:
        if isinstance(event, Founded):
            if self.entries or signer != event.runner.id or (event.ship and event.ship.id == signer):
                raise Refusal("bad_founding", "a ledger is founded once, by a runner key with no other role", _LIST)
            return
        if signer not in self.authorities():
            who = "a ship key" if self.active("ship") else "the runner that founded the ledger"
            raise Refusal("not_authorised", f"only {who} may change trust", f"ask its holder: {_LIST}")
        if isinstance(event, Enrolled) and (member := self.members.get(event.key.id)):
            if member.revocations:
                raise Refusal("key_revoked", "that key was revoked, which is final", "enrol a new key")
            if event.role in member.roles:
                raise Refusal("already_enrolled", f"that key has the role {event.role} already", _LIST)
            if "runner" in member.roles | {event.role}:
                raise Refusal("role_conflict", "a runner key never holds another role", "use a separate key")
        if isinstance(event, Revoked):
            if event.key not in self.members or self.members[event.key].revocations:
                raise Refusal("not_enrolled", f"{event.key} is not an enrolled key", _LIST)
            if self.authorities() == [event.key]:
                raise Refusal(
                    "last_ship_key",
                    "that is the last key that may change trust",
                    "first enrol another: git vibe trust add --role ship KEY",
                )

    def _ends(self, entry: Entry) -> str | None:
        """The key whose power over trust this entry ends. The founder's ends with the first ship key."""
        match entry.event:
            case Revoked(key=key):
                return key
            case Enrolled(role="ship") if entry.signer == self.founder:
                return self.founder
        return None

    def _standing(self, endings: Sequence[Entry]) -> list[Entry]:
        """The entries that count if these endings of power do."""
        ended: dict[str | None, list[Entry]] = {}
        for ending in endings:
            ended.setdefault(self._ends(ending), []).append(ending)
        standing: list[Entry] = []
        ships: dict[str, list[Entry]] = {}
        is_runner: dict[str, bool] = {}
        for entry in self.entries:
            if entry.signer == self.founder:
                empowered = not any(entry.follows(grant) for grants in ships.values() for grant in grants)
            else:
                empowered = any(entry.follows(grant) for grant in ships.get(entry.signer, ()))
            if not empowered or not all(ending.follows(entry) for ending in ended.get(entry.signer, ())):
                continue
            grants = grants_of(entry.event)
            if all(is_runner.setdefault(key.id, role == "runner") == (role == "runner") for key, role in grants):
                standing.append(entry)
                for key, role in grants:
                    if role == "ship":
                        ships.setdefault(key.id, []).append(entry)
        return standing

    def _endings(self) -> list[Entry]:
        """The endings of power that stand. One that nothing voids goes first; in a cycle, seniority does."""
        seniority = {self.founder: -1}
        for position, entry in enumerate(self.entries):
            for key, role in grants_of(entry.event):
                if role == "ship":
                    seniority.setdefault(key.id, position)
        waiting = [entry for entry in self._standing(()) if self._ends(entry)]
        waiting.sort(key=lambda entry: seniority[entry.signer])
        spared = {ending.commit: _commits(self._standing([ending])) for ending in waiting}
        accepted: list[Entry] = []
        while waiting:
            safe = set.intersection(*(spared[ending.commit] for ending in waiting))
            ending = next((ending for ending in waiting if ending.commit in safe), waiting[0])
            waiting.remove(ending)
            trial = [*accepted, ending]
            standing = self._standing(trial)
            ships = {key.id for entry in standing for key, role in grants_of(entry.event) if role == "ship"}
            stands = _commits(standing)
            if _commits(trial) <= stands and (not ships or ships - set(map(self._ends, trial))):
                accepted = trial
                waiting = [other for other in waiting if other.commit in stands]
        return accepted


def _commits(entries: Iterable[Entry]) -> set[str]:
    return {entry.commit for entry in entries}


def grants_of(event: Event) -> list[tuple[Key, Role]]:
    match event:
        case Founded(runner=runner, ship=ship):
            return [(runner, "runner"), (ship, "ship")] if ship else [(runner, "runner")]
        case Enrolled(key=key, role=role):
            return [(key, role)]
    return []
