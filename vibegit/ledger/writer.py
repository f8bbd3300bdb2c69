"""The one way into the ledger: build the commit, replay it, then move the ref by compare-and-swap."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from vibegit.git.objects import commit_text, parse_commit
from vibegit.git.packing import pack_in_background
from vibegit.ledger import notes, walk
from vibegit.ledger.reader import INDEX_ERRORS, Ledger
from vibegit.ledger.replay import Replay, believed_trees
from vibegit.model import message
from vibegit.model.entry import Entry, Problem
from vibegit.model.errors import Refusal
from vibegit.model.events import Event, Founded, Merged
from vibegit.model.formats import format_for
from vibegit.model.names import LEDGER, MERGES, SEEN, TRUST, folder
from vibegit.model.secrets import Secrets

_FREE_TEXT = frozenset({
    "note", "reason", "message", "detail", "finding", "learned", "objective", "brief", "options",
    "status", "claim_status", "next_stage", "next_agent", "dou_index", "agent_error", "skill",
})  # fmt: skip
_TEXT_LIMIT = 20_000
_PACK_EVERY = 256  # commits


class Signer(Protocol):
    id: str

    def sign_commit(self, payload: bytes) -> bytes: ...


class Draft(NamedTuple):
    stream: str
    event: Event
    files: Mapping[str, bytes] = {}
    at: float | None = None


class _Raced(Exception):
    """Something that does not take our lock, such as a push, moved the ref."""


class Writer:
    def __init__(self, ledger: Ledger, runner: Signer, secrets: Secrets, warn: Callable[[str], None]) -> None:
        self._ledger, self._runner, self._secrets, self._warn = ledger, runner, secrets, warn
        self._repository, self._objects = ledger.repository, ledger.objects

    def record(self, stream: str, event: Event, files: Mapping[str, bytes] = {}, signer: Signer | None = None) -> None:
        self.append(lambda: [Draft(stream, event, files)], signer)

    def append(self, decide: Callable[[], Iterable[Draft]], signer: Signer | None = None) -> None:
        """Records all of the drafts or none. `decide` sees the latest state, and may be called again after a race."""

        def extend(replay: Replay) -> None:
            for draft in decide():
                self._commit(replay, draft, signer or self._runner)

        self._transact(extend)

    def found(self, event: Founded) -> None:
        def extend(replay: Replay) -> None:
            if not replay.tip:
                self._commit(replay, Draft(TRUST, event), self._runner)

        self._transact(extend, may_start=True)

    def join(self, tips: Iterable[str]) -> list[Problem]:
        """Joins other tips of this ledger to ours. Returns the faults that they bring."""
        faults: list[Problem] = []

        def extend(replay: Replay) -> None:
            faults[:] = [fault for tip in tips for fault in self._join(replay, tip)]

        self._transact(extend, may_start=True, annotate=False)
        return faults

    def _transact(self, extend: Callable[[Replay], None], *, may_start: bool = False, annotate: bool = True) -> None:
        def job(replay: Replay) -> None:
            index, old, seen = replay.index, self._repository.ref(LEDGER), self._repository.ref(SEEN)
            if tip := old or seen:
                self._objects.read(tip)  # the index may remember a commit that the disk has lost
                replay.catch_up(tip, self._ledger.progress)
            elif may_start:
                replay.forget()
            else:
                raise self._ledger.missing()
            # A writer that was killed before it got to `SEEN` may owe notes too.
            noted = index.place(seen) or index.place(tip)
            if seen and not replay.node(seen):
                self._warn(f"the ledger was rewound or rewritten, and {seen[:12]} is being joined back")
                self._join(replay, seen)
            extend(replay)
            if replay.tip != old and not self._objects.swap(LEDGER, old, replay.tip):
                raise _Raced
            # It is recorded. Whatever fails from here on can be rebuilt, and must not look like a failed append.
            with self._best_effort("the notes were not updated"):
                index.commit()
                if annotate:
                    notes.update_since(self._ledger, noted)
            with self._best_effort(f"{SEEN} was not moved"):
                self._objects.set_ref(SEEN, replay.tip)
            if replay.size // _PACK_EVERY != (sum(noted.clock) if noted else 0) // _PACK_EVERY:
                with self._best_effort("git was not asked to pack"):
                    pack_in_background(self._repository)

        while True:
            with suppress(_Raced):
                return self._ledger.work(job)

    @contextmanager
    def _best_effort(self, failure: str) -> Iterator[None]:
        try:
            yield
        except (*INDEX_ERRORS, Refusal, OSError) as error:
            self._warn(f"it is recorded, but {failure}: {error}")

    def _join(self, replay: Replay, other: str) -> list[Problem]:
        if replay.tip is None:
            replay.move_to(other, self._ledger.progress)
            return replay.index.faults()
        faults = replay.take(other, self._ledger.progress)
        ours, theirs = replay.place(replay.tip), replay.place(other)
        if not theirs.follows(replay.place(replay.root or other)):
            raise Refusal("ledger_mismatch", f"{other[:12]} belongs to another ledger", "git vibe sync --adopt")
        if theirs.follows(ours):
            replay.tip = other
        elif not ours.follows(theirs):
            self._commit(replay, Draft(MERGES, Merged()), self._runner, other)
        replay.flush()
        return faults

    def _commit(self, replay: Replay, draft: Draft, signer: Signer, *joined: str) -> None:
        stream, event, at = draft.stream, self._masked(draft.event), int(draft.at or time.time())
        parents = [replay.tip, *joined] if replay.tip else []
        nodes = [node for node in map(replay.node, parents) if node]
        place = replay.next_place(nodes, at)
        past = replay.past(stream, place)
        blobs = {
            name: self._objects.write("blob", self._secrets.mask_bytes(data)) for name, data in draft.files.items()
        }
        # A dry run gives the verdict for the subject, and spares a person a prompt for an event that is refused.
        entry = Entry("0" * 40, place, at, "", signer.id, stream, event, {}, format_for(stream))
        files = {replay.file_name(entry, past, name, blob): blob for name, blob in blobs.items()}
        entry = replace(entry, files=files)
        after = replay.admit(entry, past)
        text = message.write(message.Message(stream, tuple(past.heads), files, event, entry.format), after)
        if len(text) > message.LIMIT:
            raise Refusal("event_too_large", f"the event '{event.name}' would be over 1 MB", "shorten its longest list")
        tree = replay.trees.grow(believed_trees(nodes), folder(stream), files, write=True)
        if not parents:
            self._objects.write("tree", b"")
        raw = signer.sign_commit(commit_text(tree, parents, self._repository.identity, at, text))
        commit = self._objects.write("commit", raw)
        replay.root = replay.root or commit
        if refusal := replay.add(walk.check(commit, parse_commit(raw))):
            raise refusal
        if after and not replay.fold_at(stream, place).counts(entry):
            self._warn("your runner key is not enrolled, so this counts for nothing yet: see `git vibe trust key`")
        replay.tip = commit
        replay.flush()

    def _masked(self, event: Event) -> Event:
        def clean(value: Any, free: bool) -> Any:
            if isinstance(value, dict):
                return {key: clean(item, key in _FREE_TEXT) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [clean(item, free) for item in value]
            if not isinstance(value, str):
                return value
            if free and len(value) > _TEXT_LIMIT:
                raise Refusal("text_too_long", f"a text is over {_TEXT_LIMIT:,} characters", "shorten it")
            text = value.encode(errors="replace").decode()
            return self._secrets.mask(text) if free else text

        try:
            masked: Event = msgspec.convert(clean(msgspec.to_builtins(event), False), type(event))
        except msgspec.ValidationError as error:
            raise Refusal("bad_value", f"'{event.name}' cannot hold this: {error}", "correct that value") from None
        return masked
