"""Pushes a sync's refs: all at once where the remote allows, and otherwise the ledger first."""

import itertools
from collections.abc import Mapping

from vibegit.git.remote import PushRefused, Remote
from vibegit.model.names import LEDGER, NOTES
from vibegit.model.text import one_line

_REFS_A_PUSH = 2000
_MOST_REFUSALS = 24  # in the search for the refs that a remote will take


def push(remote: Remote, refs: Mapping[str, str]) -> dict[str, str]:
    """Pushes these ids, by ref. Returns the reason for each ref that was refused, or raises if the ledger was.

    The refs must start with the ledger and the notes, if those are among them. Earlier ones are tried first.
    """
    unsent = dict(refs)
    for batch in itertools.batched(refs, _REFS_A_PUSH, strict=False):
        if _refusal(remote, {ref: unsent[ref] for ref in batch}, atomic=True):
            return _push_in_steps(remote, unsent)
        for ref in batch:
            del unsent[ref]
    return {}


def _push_in_steps(remote: Remote, refs: dict[str, str]) -> dict[str, str]:
    """Pushes the ledger, and then what it names. So the remote never holds a seal that its ledger lacks."""
    if LEDGER in refs:
        remote.push([f"{refs.pop(LEDGER)}:{LEDGER}"], atomic=False)
    refused = {}
    if NOTES in refs and (refusal := _refusal(remote, {NOTES: refs.pop(NOTES)})):
        if refusal.may_be_race:
            raise refusal
        refused[NOTES] = _reason(remote, refusal)
    return refused | _push_what_is_taken(remote, refs)


def _push_what_is_taken(remote: Remote, refs: dict[str, str]) -> dict[str, str]:
    """Halves a refused push until the cause stands alone, since a server's hook refuses all of a push for one ref."""
    refused: dict[str, str] = {}
    waiting = list(itertools.batched(refs, _REFS_A_PUSH, strict=False))
    refusals = 0
    while waiting and refusals < _MOST_REFUSALS:
        batch = waiting.pop(0)
        if refusal := _refusal(remote, {ref: refs[ref] for ref in batch}):
            refusals += 1
            half = len(batch) // 2
            if half:
                waiting[:0] = batch[:half], batch[half:]
            else:
                refused[batch[0]] = _reason(remote, refusal)
    untried = f"{remote.label} refused too many pushes for this ref to be tried alone"
    return refused | {ref: untried for batch in waiting for ref in batch}


def _refusal(remote: Remote, refs: Mapping[str, str], *, atomic: bool = False) -> PushRefused | None:
    """Pushes, and returns the refusal if there is one."""
    try:
        remote.push([f"{id_}:{ref}" for ref, id_ in refs.items()], atomic=atomic)
    except PushRefused as refusal:
        return refusal
    return None


def _reason(remote: Remote, refusal: PushRefused) -> str:
    return f"{remote.label} refused it: {one_line(refusal.reason, 600)}"
