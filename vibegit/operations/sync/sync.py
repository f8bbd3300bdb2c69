"""Brings this clone's ledger and a remote's to the same tip, without force and without publishing unpushed work."""

import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

from vibegit.git.remote import PushRefused, Remote, Unreachable
from vibegit.git.repository import Repository
from vibegit.ledger import notes
from vibegit.locks import locked
from vibegit.model.entry import Problem
from vibegit.model.errors import Refusal
from vibegit.model.names import LEDGER, NOTES, RESULTS, SEALS
from vibegit.model.run import Run
from vibegit.operations import branches
from vibegit.operations.delivery import tags
from vibegit.operations.sync import memory, pushing, redacted_results, stale_locks, unshared
from vibegit.operations.sync.outgoing import Outgoing
from vibegit.operations.sync.roots import require_same_root
from vibegit.operations.workspace import Workspace

_ATTEMPTS = 100
_RACE_ATTEMPTS = 3  # while the remote's refs stay as they are
_ALL_HISTORY = "--depth=2147483647"


@dataclass
class Synced:
    """What a sync did. `held_back` gives the reason for each ref that was not pushed."""

    remote: str
    first: bool  # this clone had no ledger before
    tip: str = ""
    received: int = 0
    sent: int = 0
    pushed: list[str] = field(default_factory=list)
    held_back: dict[str, str] = field(default_factory=dict)
    faults: list[Problem] = field(default_factory=list)


def sync(space: Workspace, name: str | None, *, adopt: bool = False, allow_secrets: bool = False) -> Synced:
    """Syncs with the named remote, or the default one.

    `adopt` takes its ledger even if that has another root. `allow_secrets` sends events whatever they seem to hold.
    """
    space.require_operator()
    remote = Remote(space.repository, name or _default_remote(space.repository))
    with exclusively(space.repository):
        redacted_results.settle_refs(space)
        return _Sync(space, remote, adopt=adopt, allow_secrets=allow_secrets).exchange()


def receive(space: Workspace) -> None:
    """Takes in the ledger of each remote that this clone syncs with, and pushes nothing.

    Raises a Refusal if a configured remote that it has synced with cannot be read. Of any other it only warns.
    """
    space.require_operator()
    repository = space.repository
    configured = branches.remotes(repository)
    with exclusively(repository):
        for remote in partners(repository):
            try:
                _Sync(space, remote).receive()
            except Refusal as refusal:
                if remote.name in configured and repository.ref(remote.tracking + "ledger"):
                    raise
                space.console.warn(f"went on without {remote.label}: {refusal.message}")


def partners(repository: Repository) -> list[Remote]:
    """The remotes that may have this ledger: those that it was synced with, and the default one."""
    configured = branches.remotes(repository)
    names = [name for name in configured if repository.ref(Remote(repository, name).tracking + "ledger")]
    with suppress(Refusal):
        names.append(_default_remote(repository))
    for known in memory.every(repository):
        if known.name == known.address or known.name in configured:
            names.append(known.name)
    return [Remote(repository, name) for name in dict.fromkeys(names)]


def exclusively(repository: Repository, *, wait: bool = True) -> AbstractContextManager[int]:
    """Keeps any other process of this clone from syncing or redacting meanwhile."""
    return locked(repository.local / "sync.lock", wait=wait)


def _default_remote(repository: Repository) -> str:
    remotes = branches.remotes(repository)
    if "origin" in remotes:
        return "origin"
    if len(remotes) == 1:
        return remotes[0]
    hint = f"name one of {', '.join(remotes)}" if remotes else "git remote add origin URL"
    raise Refusal("no_remote", "there is no remote called origin to sync with", hint)


class _Sync:
    """One exchange with one remote."""

    def __init__(self, space: Workspace, remote: Remote, *, adopt: bool = False, allow_secrets: bool = False) -> None:
        self._space = space
        self._repository = space.repository
        self._ledger = space.ledger
        self._remote = remote
        self._adopt = adopt
        self._allow_secrets = allow_secrets
        self._tracked = remote.tracking + "ledger"  # the remote's tip as of the last sync
        self._done = Synced(remote=remote.label, first=not space.ledger.exists)
        self._listed: dict[str, str] = {}  # the remote's refs
        self._their_tips: list[str | None] = []  # of the ledger, at each attempt to send
        self._offered_before = memory.of(space.repository, remote).offered  # by syncs that did not reach their end
        self._refusals_without_change = 0

    def exchange(self) -> Synced:
        """Receives and then sends."""
        self._until_done(lambda: self._send(self._receive()))
        self._done.tip = self._ledger.tip()
        return self._done

    def receive(self) -> None:
        self._until_done(self._receive)

    def _until_done(self, action: Callable[[], object]) -> None:
        """Does something, and starts it again for as long as other clones get their pushes in first."""
        self._list_remote()
        memory.note_address(self._space, self._remote)
        for attempt in range(_ATTEMPTS):
            try:
                action()
                return
            except (PushRefused, Unreachable) as refusal:
                if attempt == _ATTEMPTS - 1 or not self._prepare_retry(refusal, attempt):
                    raise

    def _prepare_retry(self, refusal: PushRefused | Unreachable, attempt: int) -> bool:
        """Clears what may have been in the way. Returns whether another attempt could end differently."""
        if stale_locks.clear_own(self._repository.common):
            return True
        if isinstance(refusal, Unreachable):
            return False
        time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2)))
        before = self._listed
        self._list_remote()
        if any(self._listed.get(ref) != before.get(ref) for ref in (LEDGER, NOTES)):
            self._refusals_without_change = 0
            return True
        self._refusals_without_change += 1
        if refusal.may_be_race and self._refusals_without_change <= _RACE_ATTEMPTS:
            return True
        return self._clear_remote_locks()

    def _clear_remote_locks(self) -> bool:
        """Clears dead locks in a remote that is a folder. Returns whether one has gone.

        There the process that writes to the remote is ours, so its locks stay if we are killed.
        """
        gitdir = self._remote.local_gitdir()
        return gitdir is not None and stale_locks.clear_in_remote(gitdir, self._offered_before)

    def _list_remote(self) -> None:
        self._space.console.progress(f"asking {self._remote.label}")
        self._listed = self._remote.refs()

    # Receiving

    def _receive(self) -> dict[str, str]:
        """Takes in the remote's ledger and the work that it names. Returns the remote's refs as they were fetched."""
        if LEDGER not in self._listed and not self._ledger.exists:
            hint = "run `git vibe sync` in the clone that ran `init`" if self._ledger.pinned_root() else "git vibe init"
            raise Refusal("no_ledger", f"neither this clone nor {self._remote.name} has a ledger", hint)
        theirs = self._listed | self._fetch_ledger()
        tip = theirs.get(LEDGER)
        if tip and tip != self._repository.ref(self._tracked):
            require_same_root(self._space, self._remote.name, tip, adopt=self._adopt)
        self._join(tip)
        self._fetch_work(theirs)
        return theirs

    def _fetch_ledger(self) -> dict[str, str]:
        """Fetches the ledger and the notes, if they are new. Returns what came, which may be newer than was listed."""
        repository = self._repository
        is_shallow = self._is_shallow()
        landings = {}
        for ref, name in ((LEDGER, "incoming"), (NOTES, "notes")):
            landing = self._remote.tracking + name
            if ref in self._listed and (is_shallow or repository.ref(landing) != self._listed[ref]):
                landings[ref] = landing
        options = [_ALL_HISTORY] if is_shallow else []
        self._space.console.progress(f"fetching from {self._remote.name}")
        self._remote.fetch([f"+{ref}:{landing}" for ref, landing in landings.items()], *options)
        return {ref: repository.ref(landing) or "" for ref, landing in landings.items()}

    def _is_shallow(self) -> bool:
        """Whether the ledger was fetched with a depth."""
        if not (self._repository.common / "shallow").exists() or not self._repository.ref(LEDGER):
            return False
        try:
            self._ledger.tip()
        except Refusal as refusal:
            return refusal.code == "history_missing"
        return False

    def _join(self, tip: str | None) -> None:
        """Joins the remote's tip to ours, and its tip of last time too, in case it has lost that since."""
        ledger = self._ledger
        last_time = self._repository.ref(self._tracked)
        size_before = ledger.size() if self._repository.ref(LEDGER) else 0
        self._done.faults += self._space.writer.join([each for each in (last_time, tip) if each])
        gained = ledger.size() - size_before
        if gained > 0 and ledger.tip() != tip:
            gained -= 1  # our own merge
        self._done.received += gained
        if last_time and not (tip and ledger.descends(tip, last_time)):
            warning = f"the ledger on {self._remote.name} was rewound or rewritten; it is being joined back"
            self._space.console.warn(warning)
        ledger.objects.set_ref(self._tracked, tip)

    def _fetch_work(self, theirs: dict[str, str]) -> None:
        """Fetches the results and seals that the ledger names, and no others."""
        ours = self._repository.git.refs(RESULTS, SEALS)
        refspecs = []
        for ref, id_ in theirs.items() - ours.items():
            run = self._ledger.state(ref.rpartition("/")[2])
            if isinstance(run, Run) and (refspec := _refspec_for(run, ref, id_, ours.get(ref))):
                refspecs.append(refspec)
        self._remote.fetch(refspecs)
        tags.restore(self._ledger)

    # Sending

    def _send(self, theirs: dict[str, str]) -> None:
        ledger, repository, remote = self._ledger, self._repository, self._remote
        tip = ledger.tip()
        if tip != theirs.get(LEDGER) and not self._allow_secrets:
            unshared.require_no_secret(self._space, tip)
        unsent = ledger.read(lambda index: index.streams_after(index.clock(theirs.get(LEDGER))))
        self._done.sent = max(self._done.sent, len(unsent))  # an earlier attempt's ledger may have got through alone
        self._update_notes(theirs)
        outgoing = Outgoing(self._space, remote, theirs)
        ours = {LEDGER: tip, NOTES: repository.ref(NOTES), **outgoing.refs()}
        to_push = {ref: id_ for ref, id_ in ours.items() if id_ and id_ != theirs.get(ref)}
        refused = self._push(to_push)
        if LEDGER in to_push:
            for destination in remote.destinations:
                ledger.objects.set_ref(destination.tracking + "ledger", tip)
        for name, ref in (("incoming", LEDGER), ("notes", NOTES)):
            ledger.objects.set_ref(remote.tracking + name, ours[ref])
        memory.forget_offers(repository, remote)
        self._done.pushed = [ref for ref in to_push if ref not in refused]
        self._done.held_back = outgoing.held_back | refused

    def _update_notes(self, theirs: dict[str, str]) -> None:
        """Writes the notes that the remote lacked at the first attempt, since its ledger may have got through alone."""
        self._their_tips.append(theirs.get(LEDGER))
        clock = self._ledger.read(lambda index: index.clock(self._their_tips[0]))
        notes.update_since(self._ledger, clock, onto=theirs.get(NOTES))

    def _push(self, refs: dict[str, str]) -> dict[str, str]:
        """Pushes these ids, by ref. Returns the reason for each result, seal or note that the remote refused."""
        if not refs:
            return {}
        self._space.console.progress(f"pushing to {self._remote.label}")
        memory.note_offer(self._repository, self._remote, refs)
        refused = pushing.push(self._remote, refs)
        if refused and self._clear_remote_locks():
            return pushing.push(self._remote, {ref: refs[ref] for ref in refused})
        return refused


def _refspec_for(run: Run, ref: str, theirs: str, ours: str | None) -> str | None:
    """How to fetch a run's ref, if it is to be. Where two clones sealed a run at once, the remote's tag prevails."""
    if ref == RESULTS + run.id and ours is None and run.result == theirs and not run.untrusted:
        return f"{ref}:{ref}"
    if ref == SEALS + run.id and tags.names(run, theirs) and tags.names(run, ours or theirs):
        return f"+{ref}:{ref}"
    return None
