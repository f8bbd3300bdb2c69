"""The ledger commits that no remote is known to hold."""

from vibegit.model import message
from vibegit.model.errors import Refusal
from vibegit.model.names import REMOTES, kind_of, short
from vibegit.operations.leaks import SecretSearch
from vibegit.operations.workspace import Workspace


def shared_tips(space: Workspace) -> list[str]:
    """The commits of the ledger that each remote held when it was last seen."""
    return [tip for tip in space.repository.git.refs(f"{REMOTES}*/ledger").values() if space.ledger.holds(tip)]


def require_no_secret(space: Workspace, tip: str) -> None:
    """Refuses if an unshared event, or a file of one, holds a secret that was not known when it was recorded."""
    search = SecretSearch(space, space.secrets.found_in)
    for id_ in space.repository.git.text("rev-list", tip, "--not", *shared_tips(space), "--").split():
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
