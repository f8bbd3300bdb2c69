"""Tells which enrolled key made a signature, also once its holder has renewed a certificate or added a subkey."""

import binascii
from collections.abc import Callable
from contextlib import suppress

from vibegit.git.commits import Commit
from vibegit.model.events import Key
from vibegit.model.trust import Member, Trust
from vibegit.signing import gpg, sshsig


def enrolled_form(key: Key, trust: Trust) -> Key:
    """The key as it was enrolled, or as it is if it never was."""
    member = trust.members.get(key.id) or _same_ssh_key(packed(key), trust)
    return member.key if member else key


def packed(key: Key) -> bytes:
    """An SSH key or certificate in its binary form. Any other key has none."""
    if key.is_ssh:
        with suppress(ValueError):
            return binascii.a2b_base64(key.public.rpartition(" ")[2])
    return b""


def ssh_signer(fingerprint: str, signature: bytes, trust: Trust) -> str:
    """The id under which the maker of a good SSH signature is enrolled, or else its fingerprint."""
    if fingerprint not in trust.members and (member := _same_ssh_key(sshsig.key_in(signature), trust)):
        return member.key.id
    return fingerprint


def _same_ssh_key(public: bytes, trust: Trust) -> Member | None:
    """The member that has this key, whatever certificate either comes in. One that is not revoked goes first."""
    if not public:
        return None
    key = sshsig.certified_key(public)
    same = [member for member in trust.members.values() if sshsig.certified_key(packed(member.key)) == key]
    return min(same, key=lambda member: bool(member.revocations), default=None)


def gpg_signer(
    payload: bytes, signature: bytes, commit: Commit, trust: Trust, program: Callable[[], str]
) -> str | None:
    """The enrolled OpenPGP key that made a signature in the commit, if one did."""
    keys = {id_: member.key.public for id_, member in trust.members.items() if gpg.PUBLIC_KEY in member.key.public}
    if not keys or not signature.startswith(gpg.BEGIN):
        return None
    return gpg.signer(payload, signature, keys, renewed=commit.header(gpg.RENEWED_KEY), program=program())
