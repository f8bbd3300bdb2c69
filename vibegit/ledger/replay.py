"""Takes commits into an index, one at a time, judging each by what its own parents know.

Appends, queries, `sync`, `verify` and the hooks all come through here.
"""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from vibegit.git.objects import Objects
from vibegit.ledger import walk
from vibegit.ledger.index import Head, Index, Node, rerooted
from vibegit.ledger.trees import Trees
from vibegit.model import events as ev
from vibegit.model import message, rules, seal
from vibegit.model.entry import Entry, Problem, VectorClock, advance, next_place
from vibegit.model.errors import Refusal
from vibegit.model.names import MERGES, TRUST, folder
from vibegit.model.stream import AnyState, Fold
from vibegit.model.trust import Trust
from vibegit.signing import gpg, sshsig

Progress = Callable[[int, int], None]

_BATCH = 400
_COMMITTER = re.compile(rb"([^<>]{0,200})<[^<>]*> (\d{1,11}) [+-]\d{4}")


class Past(NamedTuple):
    """One stream as a place sees it. `heads` are the commits that its next event must name as predecessors."""

    entries: list[Entry]
    heads: list[str]
    state: AnyState | None


def _fault(code: str, text: str) -> Refusal:
    return Refusal(code, text, "git vibe verify")


class Replay:
    """Holds changes back and writes them in batches: call `flush` before reading the index."""

    def __init__(self, index: Index, objects: Objects, root: Callable[[], str | None]) -> None:
        self.index, self.objects, self.trees = index, objects, Trees(objects)
        self._expected_root = root
        self._load()

    def _load(self) -> None:
        head = self.index.head()
        self.tip, self.root, self._lanes = head.tip, head.root, list(head.lanes)
        self.trust = Trust(self.index.entries(TRUST))
        self._trust_heads = _heads(self.trust.entries)
        self._past_trust: dict[tuple[str, ...], Trust] = {}
        self._origin = self.index.node(head.root) if head.root else None
        self._new: dict[str, tuple[Node, Entry | None]] = {}
        self._entries: dict[str, list[Entry]] = {}
        self._folds: dict[str, Fold] = {}
        self._changed: set[str] = set()

    @property
    def size(self) -> int:
        return sum(self._lanes)

    def forget(self) -> None:
        self.index.clear()
        self._load()

    def next_place(self, parents: Sequence[Node], at: int) -> VectorClock:
        return next_place([parent.place for parent in parents], at, self._lanes)

    def node(self, commit: str) -> Node | None:
        held = self._new.get(commit)
        return held[0] if held else self.index.node(commit)

    def place(self, commit: str) -> VectorClock:
        node = self.node(commit)
        assert node, commit
        return node.place

    def move_to(self, tip: str, progress: Progress | None = None) -> None:
        """Makes the index that of this tip. One that is not a descendant of the last starts it again."""
        self.take(tip, progress)
        if self.tip and not self.place(tip).follows(self.place(self.tip)):
            self.forget()
            self.take(tip, progress)
        if self._origin is None:
            raise rerooted(tip, self.root or "")
        self.tip = tip
        self.flush()

    def catch_up(self, tip: str, progress: Progress | None = None) -> None:
        """Moves to the tip for good, whatever becomes of the rest of the transaction."""
        if tip != self.tip:
            self.move_to(tip, progress)
            self.index.commit()
            self.index.begin()

    def take(self, tip: str, progress: Progress | None = None) -> list[Problem]:
        """Takes in a tip's unknown ancestors, and returns the faults among them."""
        known = (lambda commit: self.node(commit) is not None) if self._lanes else None
        commits = walk.Walk(self.objects, tip, known)
        faults = []
        for number, checked in enumerate(commits):
            if refusal := self.add(checked):
                faults.append(Problem(refusal.code, checked.id, refusal.message))
                self.index.put_fault(faults[-1])
            if progress and number % 500 == 0:
                progress(number, len(commits))
        return faults

    def add(self, checked: walk.Checked) -> Refusal | None:
        """Takes in one commit whose parents are known. Returns why it is faulty, if it is."""
        commit = checked.commit
        parents = [node for node in map(self.node, commit.parents) if node]
        committer = _COMMITTER.fullmatch(commit.committer)
        actor, at = (committer[1].decode(errors="replace").strip(), int(committer[2])) if committer else ("", 0)
        place = self.next_place(parents, at)
        self._lanes[place.lane : place.lane + 1] = [place.step]
        believed = believed_trees(parents)
        if not commit.parents and self.root is None:
            self.root = self._expected_root() or checked.id
        if checked.id == self.root:
            self._origin = Node(place, ())
        try:
            entry, after = self._judge(checked, place, actor, at, believed)
        except Refusal as refusal:
            if refusal.code == "object_unreadable":  # this clone's trouble, not the commit's
                raise
            self._new[checked.id] = Node(place, believed), None
            return refusal
        self._new[checked.id] = Node(place, (commit.tree,)), entry
        self._record(entry, after)
        if len(self._new) >= _BATCH:
            self.flush()
        return None

    def _judge(
        self, checked: walk.Checked, place: VectorClock, actor: str, at: int, believed: tuple[str, ...]
    ) -> tuple[Entry, AnyState | None]:
        commit = checked.commit
        if self._origin is None or not place.follows(self._origin.place):
            raise _fault("foreign_history", "it does not grow from the ledger's root")
        trust = self.trust_at(place)
        if not commit.signature:
            raise _fault("unsigned", "it is not signed")
        signer = checked.signer or _gpg_signer(commit.payload, commit.signature, trust)
        if not signer:
            raise _fault("bad_signature", "its signature does not match its content")
        stream, follows, files, event, format_ = message.read(commit.message)
        entry = Entry(checked.id, place, at, actor, signer, stream, event, files, format_)
        parents = 2 if stream == MERGES else 0 if isinstance(event, ev.Founded) else 1
        if len(commit.parents) != parents:
            raise _fault("bad_parents", f"it has {len(commit.parents)} parents, and '{event.name}' takes {parents}")
        grown = believed and believed == checked.grown_from
        if not grown and self.trees.grow(believed, folder(stream), files) != commit.tree:
            raise _fault("bad_tree", "its tree is not its parents' plus the files that it names")
        past = self.past(stream, place)
        if isinstance(event, ev.Unsupported) or trust.unsupported or (past.state and past.state.unsupported):
            return entry, None  # a later format has a say in what the rules are here
        if sorted(follows) != past.heads:
            raise _fault("bad_predecessor", f"it does not name the latest events of {stream} before it")
        if any(self.file_name(entry, past, name, blob) != name for name, blob in files.items()):
            raise _fault("path_taken", "it names a path that belongs to another event")
        if isinstance(event, ev.Disowned):
            self._require_fault(event.commit, place)
        after = self.admit(entry, past)
        if isinstance(event, ev.Sealed):
            self._require_signed_tag(entry, event, trust)
        message.check_summary(commit.message, stream, event, after)
        return entry, after

    def file_name(self, entry: Entry, past: Past, name: str, blob: str) -> str:
        """A plain name goes to the first enrolled key to ask. Other files carry their own id, so they displace none."""
        stem, _, suffix = name.partition(".")
        free = all(name not in earlier.files for earlier in past.entries)
        if stem.endswith(f"-{blob[:12]}") or (free and self.trust_at(entry.place).roles_at(entry.signer, entry.place)):
            return name
        return f"{stem}-{blob[:12]}.{suffix}"

    def admit(self, entry: Entry, past: Past) -> AnyState | None:
        def world(stream: str) -> AnyState | None:
            return past.state if stream == entry.stream else self.fold_at(stream, entry.place).state

        return rules.admit(entry, self.trust_at(entry.place), world)

    def _require_fault(self, commit: str, place: VectorClock) -> None:
        node = self.node(commit)
        if not node or not place.follows(node.place) or not self.index.is_fault(commit):
            raise _fault("not_a_fault", f"{commit[:12]} is not a faulty commit of the ledger, so it cannot be disowned")

    def _require_signed_tag(self, entry: Entry, event: ev.Sealed, trust: Trust) -> None:
        tag = event.tag.encode()
        start = tag.rfind(b"\n-----BEGIN ") + 1
        payload, signature = tag[:start], tag[start:]
        if (sshsig.signer(payload, signature) or _gpg_signer(payload, signature, trust)) != entry.signer:
            raise _fault("bad_seal_signature", "its tag is not signed by the ship key that recorded it")
        named = seal.field(event.tag, "Ledger") or ""
        node = self.node(named) if re.fullmatch("[0-9a-f]{40}", named) else None
        if not node or not entry.place.follows(node.place):
            raise _fault("seal_mismatch", "its tag names a ledger commit that is not its ancestor")

    # What a place can see

    def trust_at(self, place: VectorClock) -> Trust:
        if _follows_all(place, self._trust_heads):
            return self.trust
        seen = [entry for entry in self.trust.entries if place.follows(entry.place)]
        key = tuple(entry.commit for entry in seen)
        if key not in self._past_trust:
            self._past_trust[key] = Trust(seen)
        return self._past_trust[key]

    def past(self, stream: str, place: VectorClock) -> Past:
        if stream in (TRUST, MERGES):
            entries = self.trust_at(place).entries if stream == TRUST else []
            return Past(entries, sorted([head.commit for head in _heads(entries)]), None)
        fold = self.fold_at(stream, place)
        return Past(fold.entries, sorted([head.commit for head in fold.heads]), fold.state)

    def fold_at(self, stream: str, place: VectorClock) -> Fold:
        trust, fold = self.trust_at(place), self._folds.get(stream)
        if fold is None or not self._is_whole(stream, fold, trust) or not _follows_all(place, fold.heads):
            fold = self._folds[stream] = Fold(
                trust, [each for each in self._stream(stream) if place.follows(each.place)]
            )
        return fold

    def _is_whole(self, stream: str, fold: Fold, trust: Trust) -> bool:
        return fold.trust is trust and len(fold.entries) == len(self._entries[stream])

    def _stream(self, stream: str) -> list[Entry]:
        if stream not in self._entries:
            self._entries[stream] = self.index.entries(stream)
        return self._entries[stream]

    # Remembering

    def _record(self, entry: Entry, after: AnyState | None) -> None:
        if entry.stream == TRUST:
            self._retrust(entry)
        elif entry.stream != MERGES:
            self.fold_at(entry.stream, entry.place).extend(entry, after)
            self._stream(entry.stream).append(entry)
            self._changed.add(entry.stream)

    def _retrust(self, entry: Entry) -> None:
        """Folds again each stream that holds an event whose standing this entry changes."""
        self.flush()
        before, self.trust = self.trust, Trust([*self.trust.entries, entry])
        self._trust_heads = advance(self._trust_heads, entry)
        self.index.put_disowned(self.trust.disowned)
        for stream in self.index.retrusted(before, self.trust):
            self._changed.add(stream)
            if len(self._changed) >= _BATCH:
                self.flush()

    def flush(self) -> None:
        self.index.put_commits((commit, node, entry) for commit, (node, entry) in self._new.items())
        self.index.put({stream: self._state(stream) for stream in self._changed})
        self.index.put_head(Head(self.tip, self.root, tuple(self._lanes)))
        changed, self._new, self._changed = self._changed, {}, set()
        if len(self._entries) > _BATCH:  # the streams that have just changed are the likeliest to change again
            self._entries = {stream: self._entries[stream] for stream in changed}
            self._folds = {stream: self._folds[stream] for stream in changed}

    def _state(self, stream: str) -> AnyState | None:
        fold = self._folds.get(stream)
        if fold is None or not self._is_whole(stream, fold, self.trust):
            fold = self._folds[stream] = Fold(self.trust, self._stream(stream))
        return fold.state


def believed_trees(parents: Sequence[Node]) -> tuple[str, ...]:
    if len(parents) == 1:
        return parents[0].trees
    return tuple(dict.fromkeys(tree for parent in parents for tree in parent.trees))


def _heads(entries: Sequence[Entry]) -> list[Entry]:
    return reduce(advance, entries, [])


def _follows_all(place: VectorClock, entries: Sequence[Entry]) -> bool:
    return place.follows(entries[0].place) if len(entries) == 1 else all(place.follows(each.place) for each in entries)


def _gpg_signer(payload: bytes, signature: bytes, trust: Trust) -> str | None:
    if not signature.startswith(gpg.BEGIN):
        return None
    keys = [member.key.public for member in trust.members.values() if gpg.PUBLIC_KEY in member.key.public]
    return gpg.signer(payload, signature, keys) if keys else None
