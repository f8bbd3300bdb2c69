"""Brings this clone's ledger and a remote's to the same tip, without force and without publishing unpushed work."""

import random
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from vibegit.files import replace_file
from vibegit.ledger import notes
from vibegit.locks import clear_ref_lock, locked
from vibegit.model.entry import Problem
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG, LEDGER, NOTES, REMOTES, RESULTS, SEALS, SEEN
from vibegit.model.run import Run
from vibegit.operations import branches
from vibegit.operations.delivery import tags
from vibegit.operations.remote import Remote
from vibegit.operations.sync.outgoing import Outgoing
from vibegit.operations.workspace import Workspace

_ATTEMPTS = 100
_REFS_A_PUSH = 2000
_CONTENDED = re.compile(
    r"cannot lock ref|failed to (?:lock|update ref)|fetch first|non-fast-forward|atomic transaction failed"
)


@dataclass
class Synced:
    remote: str
    first: bool  # this clone had no ledger before
    tip: str = ""
    received: int = 0
    sent: int = 0
    pushed: list[str] = field(default_factory=list)
    held_back: dict[str, str] = field(default_factory=dict)
    faults: list[Problem] = field(default_factory=list)


def sync(space: Workspace, name: str | None, *, adopt: bool = False) -> Synced:
    space.require_operator()
    remote = Remote(space.repository, name or _default_remote(space))
    with locked(space.repository.local / "sync.lock"):
        return _Sync(space, remote, adopt).run()


def _default_remote(space: Workspace) -> str:
    remotes = branches.remotes(space.repository)
    if "origin" in remotes or len(remotes) == 1:
        return "origin" if "origin" in remotes else remotes[0]
    hint = f"name one of {', '.join(remotes)}" if remotes else "git remote add origin URL"
    raise Refusal("no_remote", "there is no remote called origin to sync with", hint)


def _clear_locks(gitdir: Path, patience: float) -> bool:
    """Those that a killed fetch or push left on the refs that `sync` moves."""
    locks = [lock for pattern in ("refs/vibe/**/*", NOTES, f"{SEALS}*") for lock in gitdir.glob(f"{pattern}.lock")]
    return sum(clear_ref_lock(lock, patience) for lock in locks) > 0


class _Sync:
    def __init__(self, space: Workspace, remote: Remote, adopt: bool) -> None:
        self._space, self._remote, self._adopt = space, remote, adopt
        self._repository, self._ledger, self._objects = space.repository, space.ledger, space.objects
        self._tracked = remote.tracking + "ledger"  # the remote's tip as of the last sync
        self._done = Synced(remote.name, first=not space.ledger.exists)

    def run(self) -> Synced:
        theirs, unchanged = self._listing(), 0
        for attempt in range(_ATTEMPTS):
            try:
                self._send(self._receive(theirs))
                break
            except Refusal as refusal:
                if refusal.code not in ("push_refused", "remote_unreachable") or attempt == _ATTEMPTS - 1:
                    raise
                if _clear_locks(self._repository.common, 3):
                    continue
                if refusal.code != "push_refused":
                    raise
                time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2)))
                before, theirs = theirs, self._listing()
                unchanged = unchanged + 1 if theirs == before else 0
                stuck = unchanged > (3 if _CONTENDED.search(refusal.message) else 0)
                if stuck and not ((gitdir := self._remote_gitdir()) and _clear_locks(gitdir, 10)):
                    raise
        self._done.tip = self._ledger.tip()
        return self._done

    def _remote_gitdir(self) -> Path | None:
        """Where the remote is a folder, the process that writes to it is ours, and dies with us."""
        url = self._repository.git.text("ls-remote", "--get-url", "--", self._remote.name)
        folder = self._repository.git.cwd / url.removeprefix("file://")
        return next((each for each in (folder / ".git", folder) if (each / "refs").is_dir()), None)

    def _listing(self) -> dict[str, str]:
        self._space.console.progress(f"asking {self._remote.name}")
        return self._remote.refs(LEDGER, NOTES, f"{RESULTS}*", f"{SEALS}*", "refs/heads/*")

    def _receive(self, listed: dict[str, str]) -> dict[str, str]:
        """Returns the remote's refs as they were when fetched."""
        repository, ledger, remote = self._repository, self._ledger, self._remote
        if LEDGER not in listed and not ledger.exists:
            pinned = ledger.pin()
            hint = "run `git vibe sync` in the clone that ran `init`" if pinned else "git vibe init"
            raise Refusal("no_ledger", f"neither this clone nor {remote.name} has a ledger", hint)
        landings = {LEDGER: remote.tracking + "incoming", NOTES: remote.tracking + "notes"}
        cut = self._is_cut_short()
        wanted = {
            ref: to for ref, to in landings.items() if ref in listed and (cut or repository.ref(to) != listed[ref])
        }
        self._space.console.progress(f"fetching from {remote.name}")
        remote.fetch((f"+{ref}:{to}" for ref, to in wanted.items()), *(["--depth=2147483647"] if cut else []))
        theirs = listed | {ref: repository.ref(to) or "" for ref, to in wanted.items()}
        tip, earlier = theirs.get(LEDGER), repository.ref(self._tracked)
        if tip and tip != earlier:
            self._require_same_root(tip)
            earlier = repository.ref(self._tracked)
        before = ledger.size() if repository.ref(LEDGER) else 0
        faults = self._space.writer.join([each for each in (earlier, tip) if each])
        self._done.faults += faults
        self._done.received += ledger.size() - before - (ledger.tip() != tip and ledger.size() > before)
        if earlier and earlier != tip and not (tip and ledger.descends(tip, earlier)):
            self._space.console.warn(f"the ledger on {remote.name} was rewound or rewritten; it is being joined back")
        self._objects.set_ref(self._tracked, tip)
        self._fetch_work(theirs)
        return theirs

    def _is_cut_short(self) -> bool:
        """Whether the ledger was fetched with a depth."""
        if not (self._repository.common / "shallow").exists() or not self._repository.ref(LEDGER):
            return False
        try:
            self._ledger.tip()
        except Refusal as refusal:
            return refusal.code == "history_missing"
        return False

    def _require_same_root(self, tip: str) -> None:
        ledger, repository = self._ledger, self._repository
        mine = repository.ref(SEEN) or repository.ref(LEDGER)
        if mine and not self._adopt and repository.git.maybe("merge-base", mine, tip):
            return
        root = ledger.root_of(tip)
        roots = {ledger.root_of(each) for each in (repository.ref(SEEN), repository.ref(LEDGER)) if each} | {
            ledger.pin() or root
        }
        if roots == {root}:
            return
        if not self._adopt:
            cause = "two clones each ran `git vibe init`" if mine else f"it is not the one that {CONFIG} pins"
            raise Refusal(
                "ledger_mismatch",
                f"{self._remote.name} has another ledger, with the root {root[:12]}: {cause}",
                "to take the remote's, run `git vibe sync --adopt`; yours is kept under refs/vibe/set-aside/",
            )
        self._set_aside(root)

    def _set_aside(self, root: str) -> None:
        from vibegit.config import config_file

        repository, objects = self._repository, self._objects
        for ref, tip in repository.git.refs(LEDGER, SEEN, f"{REMOTES}*/ledger").items():
            if self._ledger.root_of(tip) != root:
                objects.set_ref(f"refs/vibe/set-aside/{tip[:12]}", tip)
                objects.set_ref(ref, None)
        if repository.top and (path := repository.top / CONFIG).exists() and self._ledger.pin() != root:
            replace_file(path, config_file.with_ledger(path.read_text("utf-8-sig"), root).encode())
            vars(self._space).pop("config", None)
            self._space.console.note(f"{CONFIG} now pins the remote's ledger")

    def _fetch_work(self, theirs: dict[str, str]) -> None:
        """Only what the ledger names is taken. Where two clones sealed a run at once, the remote's tag prevails."""
        ours, wanted = self._repository.git.refs(RESULTS, SEALS), []
        for ref, id_ in theirs.items() - ours.items():
            run = self._ledger.state(ref.rpartition("/")[2])
            if not isinstance(run, Run):
                continue
            if ref == RESULTS + run.id and ref not in ours and run.result == id_ and not run.untrusted:
                wanted.append(f"{ref}:{ref}")
            elif ref == SEALS + run.id and tags.names(run, id_) and tags.names(run, ours.get(ref, id_)):
                wanted.append(f"+{ref}:{ref}")
        self._remote.fetch(wanted)
        tags.restore(self._ledger)

    def _send(self, theirs: dict[str, str]) -> None:
        ledger, tip = self._ledger, self._ledger.tip()
        known = ledger.read(lambda index: index.place(theirs.get(LEDGER)))
        unsent = ledger.read(lambda index: index.beyond(known))
        notes.update_since(ledger, known, onto=theirs.get(NOTES))
        outgoing = Outgoing(self._space, self._remote, theirs)
        updates = {LEDGER: tip, NOTES: self._repository.ref(NOTES), **outgoing.refs()}
        refspecs = [f"{new}:{ref}" for ref, new in updates.items() if new and new != theirs.get(ref)]
        self._space.console.progress(f"pushing to {self._remote.name}")
        for start in range(0, len(refspecs), _REFS_A_PUSH):
            self._remote.push(refspecs[start : start + _REFS_A_PUSH])
        for landing, new in (("ledger", tip), ("incoming", tip), ("notes", updates[NOTES])):
            self._objects.set_ref(self._remote.tracking + landing, new)
        self._done.sent, self._done.held_back = len(unsent), outgoing.held_back
        self._done.pushed = [refspec.partition(":")[2] for refspec in refspecs]
