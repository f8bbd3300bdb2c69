"""The ledger commits that no remote is known to hold."""

from collections.abc import Iterable

from vibegit.git.remote import Remote, Unreachable
from vibegit.model import message
from vibegit.model.entry import Entry
from vibegit.model.errors import Refusal
from vibegit.model.names import LEDGER, REMOTES, kind_of, short
from vibegit.operations.leaks import SecretSearch
from vibegit.operations.sync import memory
from vibegit.operations.workspace import Workspace


def _shared_tips(space: Workspace) -> list[str]:
    """The commits of the ledger that each remote held when it was last seen."""
    return [tip for tip in space.repository.git.refs(f"{REMOTES}*/ledger").values() if space.ledger.holds(tip)]


def ask_remotes(space: Workspace, remotes: Iterable[Remote]) -> list[str]:
    """The tips of the ledgers that these remotes hold now. Of one that does not answer, all that it was offered."""
    tips = []
    for remote in remotes:
        for address in {remote, *remote.destinations}:
            try:
                tips += _ledger_on(space, address)
            except Unreachable:
                space.console.warn(f"{address.label} does not answer, so this goes by the last sync with it")
                tips += memory.of(space.repository, remote).offered.get(LEDGER, [])
    return [tip for tip in tips if space.objects.has(tip)]


def _ledger_on(space: Workspace, remote: Remote) -> list[str]:
    tip = remote.refs(LEDGER).get(LEDGER)
    if tip and not space.objects.has(tip):
        remote.fetch([f"+{LEDGER}:{remote.tracking}incoming"])
    return [tip] if tip else []


def entries(space: Workspace, also_shared: Iterable[str]) -> dict[str, Entry | None]:
    """The entry of each unshared commit, parents first. A faulty commit has none."""
    found: dict[str, Entry | None] = dict.fromkeys(_commits(space, space.ledger.tip(), also_shared))
    return found | space.ledger.read(
        lambda index: {each.commit: each for each in index.all_entries() if each.commit in found}
    )


def _commits(space: Workspace, tip: str, also_shared: Iterable[str] = ()) -> list[str]:
    shared = (*_shared_tips(space), *also_shared)
    return space.repository.git.text("rev-list", "--topo-order", "--reverse", tip, "--not", *shared, "--").split()


def require_no_secret(space: Workspace, tip: str) -> None:
    """Refuses if an unshared event, or a file of one, holds a secret that was not known when it was recorded."""
    search = SecretSearch(space, space.secrets.found_in)
    for id_ in _commits(space, tip):
        text = space.objects.commit(id_).message
        try:
            stream, files = message.placement(text)
        except Refusal:
            stream, files = "", {}
        blobs = [blob for blob in files.values() if space.objects.has(blob)]
        for data in (text, *map(space.objects.read, blobs)):
            for secret in search.in_bytes(data).values():
                raise _refusal(id_, stream, secret)


def _refusal(commit: str, stream: str, secret: str) -> Refusal:
    hint = "if it is no secret, or has been revoked: git vibe sync --allow-secrets"
    if stream and kind_of(stream) in ("run", "lifecycle"):
        hint = f"take it out with `git vibe redact {short(stream)}`; or, {hint}"
    return Refusal("secret_in_ledger", f"nothing was sent, as ledger commit {commit[:12]} holds {secret}", hint)
