"""Writes the end of the ledger again, for `redact`. Each commit goes through the rules, as when it was appended."""

from collections.abc import Callable, Mapping, Sequence

from vibegit.ledger.replay import Replay
from vibegit.ledger.writer import Draft, Writer
from vibegit.model.entry import Entry
from vibegit.model.errors import Refusal
from vibegit.model.events import Unsupported
from vibegit.model.names import LEDGER, SEEN
from vibegit.model.rules import StateOf
from vibegit.model.texts import with_texts_changed


class Rewriter(Writer):
    """Its ledger must be one `from_scratch`, which knows nothing of the commits that are being replaced."""

    def rewrite(
        self,
        commits: Mapping[str, Entry | None],
        changes: Mapping[str, Draft],
        last: Sequence[Draft],
        before_moving: Callable[[StateOf], None],
    ) -> None:
        """Replaces the commits that have `changes`, signs all that follow them again, and appends the `last` events.

        `commits` are the unshared ones, parents first and the tip last. A faulty one has no entry. `before_moving`
        sees the new states, and may refuse them.
        """
        old_tip = list(commits)[-1]

        def attempt(replay: Replay) -> None:
            if self._repository.ref(LEDGER) != old_tip:
                raise _moved()
            untouched = self._sign_again(replay, commits, changes)
            for draft in last:
                self._commit(replay, draft, self._runner)
            before_moving(replay.state_to_show)
            # The next writer would join the old commits back, if `SEEN` were left at them; or the new, if it ran ahead.
            self._objects.set_ref(SEEN, untouched)
            if not self._objects.swap(LEDGER, old_tip, replay.tip):
                raise _moved()
            self._objects.set_ref(SEEN, replay.tip)

        self._ledger.work(attempt)

    def _sign_again(self, replay: Replay, commits: Mapping[str, Entry | None], changes: Mapping[str, Draft]) -> str:
        """Takes the replay to the new end of the ledger. Returns a commit that the old ledger holds too."""
        successors: dict[str, str] = {}
        untouched = None
        for commit, entry in commits.items():
            parents = self._objects.commit(commit).parents
            if commit not in changes and successors.keys().isdisjoint(parents):
                continue
            if entry is None or entry.signer != self._runner.id or isinstance(entry.event, Unsupported):
                raise _not_ours(commit, entry)
            first, *others = (successors.get(parent, parent) for parent in parents)
            for parent in (first, *others):
                if not replay.knows(parent):
                    replay.take(parent, self._ledger.progress)
            untouched = untouched or first
            draft = changes.get(commit) or as_it_was(entry, self._objects.read)
            event = with_texts_changed(draft.event, lambda text: successors.get(text, text))
            replay.tip = first
            self._commit(replay, draft._replace(event=event), self._runner, *others)
            successors[commit] = replay.tip
        if untouched is None:  # there was no text to take out
            untouched = list(commits)[-1]
            replay.move_to(untouched, self._ledger.progress)
        return untouched


def as_it_was(entry: Entry, read: Callable[[str], bytes]) -> Draft:
    """The draft that gives this entry again. `read` gives a blob's content."""
    files = {name: read(blob) for name, blob in entry.files.items()}
    return Draft(stream=entry.stream, event=entry.event, files=files, at=entry.at, format=entry.format)


def _moved() -> Refusal:
    return Refusal("ledger_moved", "another command wrote to the ledger meanwhile, so nothing changed", "try again")


def _not_ours(commit: str, entry: Entry | None) -> Refusal:
    what = f"'{entry.event.name}' of {entry.stream}" if entry else "a faulty one"
    return Refusal(
        "not_redactable",
        f"the later ledger commit {commit[:12]} ({what}) is not this runner's, so it cannot be signed again",
        "revoke the secret, or keep this clone from syncing",
    )
