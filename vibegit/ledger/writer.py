"""Appends to the ledger: builds the commit, replays it, then moves the ref by compare-and-swap."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple, Protocol

from vibegit.git.commits import commit_text, parse_commit
from vibegit.git.packing import pack_in_background
from vibegit.ledger import checks, notes, originals, walk
from vibegit.ledger.belief import believed_trees
from vibegit.ledger.history import Past
from vibegit.ledger.index import INDEX_ERRORS
from vibegit.ledger.masking import Keep, masked, masked_file
from vibegit.ledger.reader import Ledger
from vibegit.ledger.replay import Replay
from vibegit.model import message
from vibegit.model.entry import Entry, Problem, VectorClock
from vibegit.model.errors import Refusal
from vibegit.model.events import Event, Founded, Merged
from vibegit.model.formats import format_for
from vibegit.model.names import LEDGER, MERGES, SEEN, TRUST, folder
from vibegit.model.secrets import Secrets
from vibegit.model.stream import AnyState

_PACK_EVERY = 256  # commits


class Signer(Protocol):
    id: str

    def sign_commit(self, payload: bytes) -> bytes: ...


class Draft(NamedTuple):
    """An event that is about to be recorded, with the contents of its files."""

    stream: str
    event: Event
    files: Mapping[str, bytes] = {}
    at: float | None = None
    format: int | None = None  # of an event that is written again


class _LostRace(Exception):
    """Something that does not take our lock, such as a push, moved the ref."""


class Writer:
    def __init__(self, ledger: Ledger, runner: Signer, secrets: Secrets, warn: Callable[[str], None]) -> None:
        self._ledger = ledger
        self._repository = ledger.repository
        self._objects = ledger.objects
        self._runner = runner
        self._secrets = secrets
        self._warn = warn

    def record(self, stream: str, event: Event, files: Mapping[str, bytes] = {}, signer: Signer | None = None) -> None:
        """Records one event. The runner signs it, unless another signer is given."""
        self.append(lambda: [Draft(stream, event, files)], signer)

    def append(self, decide: Callable[[], Iterable[Draft]], signer: Signer | None = None) -> None:
        """Records all of the drafts or none. `decide` sees the latest state, and may be called again after a race."""

        def extend(replay: Replay) -> None:
            for draft in decide():
                self._commit(replay, draft, signer or self._runner)

        self._transact(extend)

    def found(self, event: Founded) -> None:
        """Starts the ledger, unless another process just has."""

        def extend(replay: Replay) -> None:
            if not replay.tip:
                self._commit(replay, Draft(TRUST, event), self._runner)

        self._transact(extend, may_start=True)

    def join(self, tips: Iterable[str]) -> list[Problem]:
        """Joins other tips of this ledger to ours. Returns the faults that they bring."""
        faults: list[Problem] = []

        def extend(replay: Replay) -> None:
            faults.clear()
            for tip in tips:
                faults.extend(self._join(replay, tip))

        self._transact(extend, may_start=True, write_notes=False)
        return faults

    def _transact(self, extend: Callable[[Replay], None], *, may_start: bool = False, write_notes: bool = True) -> None:
        """Lets `extend` add commits to the latest tip, and moves the ref to them. Tries again if it loses a race."""

        def attempt(replay: Replay) -> None:
            old_tip = self._repository.ref(LEDGER)
            seen = self._repository.ref(SEEN)
            self._catch_up(replay, old_tip or seen, may_start=may_start)
            # A writer that was killed before it moved `SEEN` may owe notes too.
            finished = replay.index.clock(seen) or replay.index.clock(replay.tip)
            if seen and not replay.knows(seen):
                self._warn(f"the ledger was rewound or rewritten, and {seen[:12]} is being joined back")
                self._join(replay, seen)
            extend(replay)
            if replay.tip != old_tip and not self._objects.swap(LEDGER, old_tip, replay.tip):
                raise _LostRace
            self._finish(replay, since=finished, write_notes=write_notes)

        while True:
            with suppress(_LostRace):
                return self._ledger.work(attempt)

    def _catch_up(self, replay: Replay, tip: str | None, *, may_start: bool) -> None:
        if tip:
            self._objects.read(tip)  # the index may remember a commit that the disk has lost
            replay.catch_up(tip, self._ledger.progress)
        elif may_start:
            replay.forget()
        else:
            raise self._ledger.missing()

    def _finish(self, replay: Replay, since: VectorClock | None, *, write_notes: bool) -> None:
        """Does what follows an append. All of it can be redone, so a failure must not look like a failed append."""
        with self._best_effort("the notes were not updated"):
            replay.index.commit()
            if write_notes:
                notes.update_since(self._ledger, since)
        with self._best_effort(f"{SEEN} was not moved"):
            self._objects.set_ref(SEEN, replay.tip)
        size_before = sum(since.steps) if since else 0
        if replay.size // _PACK_EVERY != size_before // _PACK_EVERY:
            with self._best_effort("git was not asked to pack"):
                pack_in_background(self._repository)

    @contextmanager
    def _best_effort(self, failure: str) -> Iterator[None]:
        try:
            yield
        except (*INDEX_ERRORS, Refusal, OSError) as error:
            self._warn(f"it is recorded, but {failure}: {error}")

    def _join(self, replay: Replay, other: str) -> list[Problem]:
        """Fast-forwards to another tip, or merges it."""
        if replay.tip is None:
            replay.move_to(other, self._ledger.progress)
            return replay.index.faults()
        faults = replay.take(other, self._ledger.progress)
        ours = replay.clock(replay.tip)
        theirs = replay.clock(other)
        if not theirs.follows(replay.clock(replay.root or other)):
            raise Refusal("ledger_mismatch", f"{other[:12]} belongs to another ledger", "git vibe sync --adopt")
        if theirs.follows(ours):
            replay.tip = other
        elif not ours.follows(theirs):
            self._commit(replay, Draft(MERGES, Merged()), self._runner, other)
        replay.flush()
        return faults

    def _commit(self, replay: Replay, draft: Draft, signer: Signer, *other_parents: str) -> None:
        """Writes a draft as a commit on the replay's tip, and takes it in like any other."""
        parents = [replay.tip, *other_parents] if replay.tip else []
        nodes = replay.nodes(parents)
        at = int(draft.at or time.time())
        clock = replay.next_clock(nodes, at)
        past = replay.past(draft.stream, clock)
        keep = partial(originals.keep, self._repository, draft.stream)
        event = masked(draft.event, self._secrets, keep)
        enrolled = replay.trust_at(clock).is_enrolled(signer.id, clock)
        entry = Entry(
            commit=self._objects.hash.zero,
            clock=clock,
            at=at,
            actor="",
            signer=signer.id,
            stream=draft.stream,
            event=event,
            files=self._write_files(draft.files, past, keep, enrolled=enrolled),
            format=draft.format or format_for(draft.stream),
        )
        # This dry run gives the bucket for the subject, and spares a person a prompt for an event that is refused.
        state_after = checks.admit(replay, entry, past)
        text = _message_text(entry, past, state_after)
        tree = replay.trees.grow(believed_trees(nodes), folder(entry.stream), entry.files, write=True)
        if not parents:
            self._objects.write("tree", b"")
        checked = self._write_signed(commit_text(tree, parents, self._repository.identity, at, text), signer)
        replay.root = replay.root or checked.id
        if refusal := replay.add(checked):
            raise refusal
        if state_after and not replay.fold_at(entry.stream, clock).counts(entry):
            self._warn("your runner key is not enrolled, so this counts for nothing yet: see `git vibe trust key`")
        replay.tip = checked.id
        replay.flush()

    def _write_files(self, files: Mapping[str, bytes], past: Past, keep: Keep, *, enrolled: bool) -> dict[str, str]:
        """Stores the files, masked. Returns each one's blob under the name that it may take."""
        blobs = {}
        for name, data in files.items():
            blob = self._objects.write("blob", masked_file(data, self._secrets, keep))
            blobs[checks.file_name(name, blob, past, enrolled=enrolled)] = blob
        return blobs

    def _write_signed(self, payload: bytes, signer: Signer) -> walk.Checked:
        """Signs and stores a commit. A person's signature comes from another program, so it is verified."""
        raw = signer.sign_commit(payload)
        id_ = self._objects.write("commit", raw)
        if signer is self._runner:
            return walk.Checked(id=id_, commit=parse_commit(raw), signer=signer.id)
        return walk.check(id_, parse_commit(raw))


def _message_text(entry: Entry, past: Past, state_after: AnyState | None) -> bytes:
    content = message.Message(
        stream=entry.stream, after=tuple(past.heads), files=entry.files, event=entry.event, format=entry.format
    )
    text = message.write(content, state_after)
    if len(text) > message.LIMIT:
        cause = f"the event '{entry.event.name}' would be over 1 MB"
        raise Refusal("event_too_large", cause, "shorten its longest list")
    return text
