"""OpenSSH signatures (PROTOCOL.sshsig) as git writes them. Ed25519 is done in process, the rest by ssh-keygen."""

import binascii
import hashlib
import struct
import subprocess
import tempfile
from functools import lru_cache

from nacl import bindings
from nacl.exceptions import BadSignatureError

BEGIN, END = b"-----BEGIN SSH SIGNATURE-----\n", b"-----END SSH SIGNATURE-----\n"
ED25519 = b"ssh-ed25519"
_MAGIC, _VERSION, _NAMESPACE = b"SSHSIG", b"\0\0\0\1", b"git"


def pack(*fields: bytes) -> bytes:
    return b"".join(struct.pack(">I", len(field)) + field for field in fields)


_HASHES = {b"sha256": hashlib.sha256, b"sha512": hashlib.sha512}
_SIGNED_HEADS = {
    name: _MAGIC + pack(_NAMESPACE, b"", name) + struct.pack(">I", hash_().digest_size)
    for name, hash_ in _HASHES.items()
}


def unpack(data: bytes, fields: int) -> tuple[list[bytes], bytes]:
    """That many length-prefixed fields, and what is left. Raises ValueError if the data ends early."""
    found, offset = [], 0
    for _ in range(fields):
        end = offset + 4 + int.from_bytes(data[offset : offset + 4])
        if end > len(data):
            raise ValueError("the data ends inside a field")
        found.append(data[offset + 4 : end])
        offset = end
    return found, data[offset:]


def armour(begin: bytes, data: bytes, end: bytes) -> bytes:
    text = binascii.b2a_base64(data, newline=False)
    return begin + b"".join(text[start : start + 70] + b"\n" for start in range(0, len(text), 70)) + end


def dearmour(begin: bytes, text: bytes, end: bytes) -> bytes:
    if not text.startswith(begin) or not text.endswith(end):
        raise ValueError("the armour is not whole")
    body = text[len(begin) : -len(end)].replace(b"\n", b"")
    data = binascii.a2b_base64(body)
    if binascii.b2a_base64(data, newline=False) != body:  # as OpenSSH demands
        raise ValueError("the base64 is not in its one proper form")
    return data


@lru_cache(maxsize=256)
def fingerprint(public: bytes) -> str:
    return "SHA256:" + binascii.b2a_base64(hashlib.sha256(public).digest()).decode().rstrip("=\n")


def _signed_data(payload: bytes, algorithm: bytes) -> bytes:
    return _SIGNED_HEADS[algorithm] + _HASHES[algorithm](payload).digest()


def sign(payload: bytes, secret: bytes) -> bytes:
    """`secret` is libsodium's 64 bytes: the seed, then the public key."""
    signature = bindings.crypto_sign(_signed_data(payload, b"sha512"), secret)[:64]
    fields = pack(pack(ED25519, secret[32:]), _NAMESPACE, b"", b"sha512", pack(ED25519, signature))
    return armour(BEGIN, _MAGIC + _VERSION + fields, END)


def signer(payload: bytes, signature: bytes) -> str | None:
    """The fingerprint of the key that made this signature over this payload, if any did."""
    try:
        data = dearmour(BEGIN, signature, END)
        (public, namespace, reserved, algorithm, blob), rest = unpack(data[10:], 5)
        if data[:10] != _MAGIC + _VERSION or rest or reserved or namespace != _NAMESPACE:
            return None
        if algorithm not in _HASHES:
            return None
        if not public.startswith(_ED25519_KEY):
            return _ask_ssh_keygen(payload, signature, public)
        if len(public) != len(_ED25519_KEY) + 32 or blob[:-64] != _ED25519_SIGNATURE:
            return None
        bindings.crypto_sign_open(blob[-64:] + _signed_data(payload, algorithm), public[-32:])
    except (ValueError, BadSignatureError):
        return None
    return fingerprint(public)


_ED25519_KEY = pack(ED25519, bytes(32))[:-32]
_ED25519_SIGNATURE = pack(ED25519, bytes(64))[:-64]


def _ask_ssh_keygen(payload: bytes, signature: bytes, public: bytes) -> str | None:
    with tempfile.NamedTemporaryFile() as file:
        file.write(signature)
        file.flush()
        command = ["ssh-keygen", "-Y", "check-novalidate", "-n", "git", "-s", file.name]
        done = subprocess.run(command, input=payload, capture_output=True)
    return None if done.returncode else fingerprint(public)
