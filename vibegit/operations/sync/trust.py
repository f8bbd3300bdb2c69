"""Enrols and revokes keys, and disowns faulty commits."""

import time
from collections.abc import Iterator

from vibegit.ledger.index import Index
from vibegit.ledger.reader import Ledger
from vibegit.model.errors import Refusal
from vibegit.model.events import Disowned, Enrolled, Key, Revoked, Role, TrustEvent
from vibegit.model.names import TRUST
from vibegit.operations.workspace import Workspace
lazy from vibegit.signing import members, sshsig
lazy from vibegit.signing.person_key import read_key


def add(space: Workspace, name: str, role: Role) -> None:
    """Enrols the key that a file, an OpenSSH line or a GPG name gives."""
    key = _read(space, name)
    if role == "runner" and not key.public.startswith("ssh-ed25519 "):
        raise Refusal("bad_key", "a runner key is an Ed25519 SSH key", "its holder prints it with `git vibe trust key`")
    if role != "runner" and sshsig.fingerprint(sshsig.certified_key(members.packed(key))) == space.runner.id:
        raise Refusal("role_conflict", "a runner key never holds another role", "use your git signing key")
    _record(space, Enrolled(key=key, role=role))
    if not key.is_ssh:
        space.console.note("this is a GPG key, so every clone needs gpg to read the ledger once it has signed")


def _read(space: Workspace, name: str) -> Key:
    return members.enrolled_form(read_key(space.repository, name), space.ledger.trust())


def revoke(space: Workspace, name: str, reason: str) -> None:
    """Revokes a key, named as for `add` or by its fingerprint."""
    enrolled = space.ledger.trust().members
    as_gpg_fingerprint = name.replace(" ", "").upper()
    if name in enrolled:
        key = name
    elif as_gpg_fingerprint in enrolled:
        key = as_gpg_fingerprint
    else:
        key = _read(space, name).id
    _record(space, Revoked(key=key, reason=reason))


def disown(space: Workspace, revision: str, reason: str) -> None:
    """Acknowledges a faulty commit, so that `verify` no longer reports it."""
    commit = space.repository.commit(revision)
    if commit not in {fault.commit for fault in space.ledger.read(Index.faults)}:
        raise Refusal(
            "not_a_fault", f"{commit[:12]} is not an open fault, and nothing else can be disowned", "git vibe verify"
        )
    _record(space, Disowned(commit=commit, reason=reason))


def _record(space: Workspace, event: TrustEvent) -> None:
    """Records a change of trust. A person signs it, or the founding runner while there is no ship key."""
    writer = space.writer
    signer = space.person if space.ledger.trust().active("ship") else None
    writer.record(TRUST, event, signer=signer)


def allowed_signers(ledger: Ledger) -> list[str]:
    """The lines of a `gpg.ssh.allowedSignersFile`. git knows only dates, so there a revoked key ends at a time."""
    lines = []
    for key, roles, revocations in ledger.trust().members.values():
        if not key.is_ssh:
            continue
        options = 'namespaces="git"'
        if revocations:
            revoked_at = time.gmtime(min(revocation.at for revocation in revocations))
            options += f',valid-before="{time.strftime("%Y%m%d%H%M%SZ", revoked_at)}"'
        forms = [key.public] if "runner" in roles else dict.fromkeys([key.public, *_forms_used(ledger, key)])
        lines += [f"{key.owner} {options} {form}" for form in forms]
    return lines


def _forms_used(ledger: Ledger, key: Key) -> Iterator[str]:
    """The OpenSSH line of each certificate, or bare key, with which this key has signed. git tells them apart."""
    for commit in ledger.read(lambda index: index.signed_by(key.id)):
        if signature := ledger.objects.commit(commit).signature:
            yield sshsig.public_line(sshsig.key_in(signature))
