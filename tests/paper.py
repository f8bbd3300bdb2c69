"""Clones whose ledgers exist only in memory. The rules and folds are the real ones; git and signatures are left out."""

import time
from itertools import count

import pytest

from vibegit.model import rules
from vibegit.model.entry import Entry, next_clock
from vibegit.model.errors import Refusal
from vibegit.model.events import Enrolled, Founded, Key
from vibegit.model.formats import format_for
from vibegit.model.names import TRUST, new_id
from vibegit.model.proof import FORMAT
from vibegit.model.stream import Fold
from vibegit.model.trust import Trust


def refused(deed, *args, **more):
    with pytest.raises(Refusal) as caught:
        deed(*args, **more)
    return caught.value


def key(name):
    return Key(name, name, name)


class Paper:
    """It stands in for both the ledger and its writer."""

    format = FORMAT  # the latest that this client writes

    def __init__(self, signer, source=None):
        self.signer, self.entries, self.tips = signer, {}, []
        self._lanes, self._numbers = (source._lanes, source._numbers) if source else ([], count(1))
        self._states, self._trust = {}, None
        self.now = int(time.time())
        if source:
            self.pull(source)
        else:
            self.record(TRUST, Founded(key(signer), "", key("person")))

    def clone(self, signer, *, enrolled=True):
        if enrolled:
            self.record(TRUST, Enrolled(key(signer), "runner"), signer="person")
        return Paper(signer, self)

    def commit_id(self):
        return f"{next(self._numbers):040x}"

    def new_id(self, prefix):
        return new_id(prefix, 0, next(self._numbers).to_bytes(3))

    def pull(self, other):
        self.entries |= other.entries
        tips = {*self.tips, *other.tips}
        self.tips = [tip for tip in tips if not any(each != tip and each.follows(tip) for each in tips)]
        self._states, self._trust = {}, None

    def stream(self, name):
        return [entry for entry in self.entries.values() if entry.stream == name]

    def trust(self):
        self._trust = self._trust or Trust(self.stream(TRUST))
        return self._trust

    def state(self, name):
        if name not in self._states:
            self._states[name] = Fold(self.trust(), self.stream(name)).state
        return self._states[name]

    def get(self, kind, name):
        return self.state(name)

    def refresh(self):
        pass

    def record(self, stream, event, files=(), signer=None, *, checked=True):
        """Without `checked` it is a client that skips the rules of admission."""
        clock = next_clock(self.tips, self.now, self._lanes)
        named = dict.fromkeys(files, "b" * 40)
        signer, format_ = signer or self.signer, min(self.format, format_for(stream))
        entry = Entry(self.commit_id(), clock, self.now, self.signer, signer, stream, event, named, format_)
        if checked:
            rules.admit(entry, self.trust(), self.state)
        self._lanes[clock.lane : clock.lane + 1] = [clock.step]
        self.entries[entry.commit], self.tips = entry, [clock]
        self._states.pop(stream, None)
        if stream == TRUST:
            self._states, self._trust = {}, None
        return entry

    def append(self, decide):
        before = dict(self.entries), self.tips
        try:
            for draft in decide():
                self.record(draft.stream, draft.event, draft.files)
        except Exception:
            (self.entries, self.tips), self._states = before, {}
            raise
