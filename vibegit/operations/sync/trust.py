"""Changes to who is believed."""

from vibegit.ledger.index import Index
from vibegit.model.errors import Refusal
from vibegit.model.events import Disowned, Enrolled, Revoked, Role, TrustEvent
from vibegit.model.names import TRUST
from vibegit.model.text import timestamp
from vibegit.model.trust import Trust
from vibegit.operations.workspace import Workspace


def add(space: Workspace, name: str, role: Role) -> None:
    from vibegit.signing.person_key import read_key

    key = read_key(space.repository, name)
    if role == "runner" and not key.public.startswith("ssh-ed25519 "):
        raise Refusal("bad_key", "a runner key is an Ed25519 SSH key", "its holder prints it with `git vibe trust key`")
    if role != "runner" and key.id == space.runner.id:
        raise Refusal("role_conflict", "a runner key never holds another role", "use your git signing key")
    _record(space, Enrolled(key, role))


def revoke(space: Workspace, name: str, reason: str) -> None:
    """`name` may also be a fingerprint as `trust list` shows it."""
    from vibegit.signing.person_key import read_key

    members = space.ledger.trust().members
    known = next((each for each in (name, name.replace(" ", "").upper()) if each in members), None)
    _record(space, Revoked(known or read_key(space.repository, name).id, reason))


def disown(space: Workspace, revision: str, reason: str) -> None:
    commit = space.repository.commit(revision)
    if commit not in {fault.commit for fault in space.ledger.read(Index.faults)}:
        raise Refusal(
            "not_a_fault", f"{commit[:12]} is not an open fault, and nothing else can be disowned", "git vibe verify"
        )
    _record(space, Disowned(commit, reason))


def _record(space: Workspace, event: TrustEvent) -> None:
    writer = space.writer
    writer.record(TRUST, event, signer=space.person if space.ledger.trust().active("ship") else None)


def allowed_signers(trust: Trust) -> list[str]:
    """For `gpg.ssh.allowedSignersFile`. git knows only clocks, so there a revoked key ends at a time."""
    lines = []
    for key, _, revocations in trust.members.values():
        if key.is_ssh:
            ends = [timestamp(each.at).translate(str.maketrans("", "", "-T:")) for each in revocations]
            until = f',valid-before="{min(ends)}"' if ends else ""
            lines.append(f'{key.owner} namespaces="git"{until} {key.public}')
    return lines
