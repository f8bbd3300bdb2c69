"""Deals with a remote whose ledger has another root than this clone's."""

from vibegit.files import replace_file
from vibegit.ledger.reader import Ledger
from vibegit.model.errors import Refusal
from vibegit.model.names import CONFIG, LEDGER, REMOTES, SEEN
from vibegit.operations.workspace import Workspace
lazy from vibegit.config import config_file


def require_same_root(space: Workspace, remote: str, their_tip: str, *, adopt: bool) -> None:
    """Refuses another ledger. With `adopt` it sets ours aside instead."""
    repository = space.repository
    our_tip = repository.ref(SEEN) or repository.ref(LEDGER)
    if our_tip and not adopt and repository.git.maybe("merge-base", our_tip, their_tip):
        return
    their_root = space.ledger.root_of(their_tip)
    if _our_roots(space.ledger) <= {their_root}:
        return
    if adopt:
        _set_ours_aside(space.ledger, their_root)
        _pin(space, their_root)
        return
    cause = "two clones each ran `git vibe init`" if our_tip else f"it is not the one that {CONFIG} pins"
    raise Refusal(
        "ledger_mismatch",
        f"{remote} has another ledger, with the root {their_root[:12]}: {cause}",
        "to take the remote's, run `git vibe sync --adopt`; yours is kept under refs/vibe/set-aside/",
    )


def _our_roots(ledger: Ledger) -> set[str]:
    """Each root that this clone's refs or configuration stand for."""
    tips = [ledger.repository.ref(SEEN), ledger.repository.ref(LEDGER)]
    roots = {ledger.root_of(tip) for tip in tips if tip}
    if pinned := ledger.pinned_root():
        roots.add(pinned)
    return roots


def _set_ours_aside(ledger: Ledger, their_root: str) -> None:
    for ref, tip in ledger.repository.git.refs(LEDGER, SEEN, f"{REMOTES}*/ledger").items():
        if ledger.root_of(tip) != their_root:
            ledger.objects.set_ref(f"refs/vibe/set-aside/{tip[:12]}", tip)
            ledger.objects.set_ref(ref, None)


def _pin(space: Workspace, root: str) -> None:
    """Makes the configuration, if there is one, name this root."""
    top = space.repository.top
    if not top or not (top / CONFIG).exists() or space.ledger.pinned_root() == root:
        return
    text = (top / CONFIG).read_text("utf-8-sig")
    replace_file(top / CONFIG, config_file.with_ledger(text, root).encode())
    space.forget_config()
    space.console.note(f"{CONFIG} now pins the remote's ledger")
