"""Makes and checks OpenSSH signatures (PROTOCOL.sshsig) as git writes them.

Ed25519 is done in process. Other kinds of key are left to ssh-keygen.
"""

import binascii
import hashlib
import struct
import subprocess
import tempfile
from collections.abc import Callable
from functools import lru_cache

lazy import nacl.bindings
lazy import nacl.exceptions

from vibegit.signing import programs

ED25519 = b"ssh-ed25519"
_BEGIN = b"-----BEGIN SSH SIGNATURE-----\n"
_END = b"-----END SSH SIGNATURE-----\n"
_LINE_LENGTH = 70
_MAGIC = b"SSHSIG"
_PREAMBLE = _MAGIC + b"\0\0\0\1"  # version 1
_NAMESPACE = b"git"
_HASHES = {b"sha256": hashlib.sha256, b"sha512": hashlib.sha512}
_KEY_SIZE = 32
_SIGNATURE_SIZE = 64
_KEY_FIELDS = {
    b"ssh-ed25519": 1,
    b"ssh-rsa": 2,
    b"ecdsa-sha2-nistp256": 2,
    b"ecdsa-sha2-nistp384": 2,
    b"ecdsa-sha2-nistp521": 2,
    b"sk-ssh-ed25519@openssh.com": 2,
    b"sk-ecdsa-sha2-nistp256@openssh.com": 3,
}
_CERTIFICATES = {
    kind.removesuffix(b"@openssh.com") + b"-cert-v01@openssh.com": (kind, count) for kind, count in _KEY_FIELDS.items()
}


def pack(*fields: bytes) -> bytes:
    """Joins fields as SSH does, each after its length."""
    return b"".join(struct.pack(">I", len(field)) + field for field in fields)


def unpack(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """Splits off that many fields, and returns them with the rest. Raises ValueError if the data ends early."""
    fields = []
    offset = 0
    for _ in range(count):
        end = offset + 4 + int.from_bytes(data[offset : offset + 4])
        if end > len(data):
            raise ValueError("the data ends inside a field")
        fields.append(data[offset + 4 : end])
        offset = end
    return fields, data[offset:]


# What comes before the part that varies. Packing these for each commit would slow a replay.
_BEFORE_KEY = pack(ED25519) + struct.pack(">I", _KEY_SIZE)
_BEFORE_SIGNATURE = pack(ED25519) + struct.pack(">I", _SIGNATURE_SIZE)
_BEFORE_DIGEST = {
    name: _MAGIC + pack(_NAMESPACE, b"", name) + struct.pack(">I", hash_().digest_size)
    for name, hash_ in _HASHES.items()
}


def armour(data: bytes) -> bytes:
    text = binascii.b2a_base64(data, newline=False)
    lines = [text[start : start + _LINE_LENGTH] + b"\n" for start in range(0, len(text), _LINE_LENGTH)]
    return b"".join((_BEGIN, *lines, _END))


def dearmour(text: bytes) -> bytes:
    """The data in an armoured signature. Raises ValueError for any text that OpenSSH would refuse."""
    if not text.startswith(_BEGIN) or not text.endswith(_END):
        raise ValueError("the armour is not whole")
    body = text[len(_BEGIN) : -len(_END)].replace(b"\n", b"")
    data = binascii.a2b_base64(body)
    if binascii.b2a_base64(data, newline=False) != body:
        raise ValueError("the base64 is not in its one proper form")
    return data


@lru_cache(maxsize=256)
def fingerprint(public: bytes) -> str:
    """A public key's fingerprint, as `ssh-keygen -l` prints it."""
    return "SHA256:" + binascii.b2a_base64(hashlib.sha256(public).digest()).decode().rstrip("=\n")


def public_line(public: bytes) -> str:
    """A key in its binary form, as OpenSSH writes it on a line."""
    (kind,), _ = unpack(public, 1)
    return f"{kind.decode()} {binascii.b2a_base64(public, newline=False).decode()}"


def key_in(signature: bytes) -> bytes:
    """The public key or certificate that a well-formed signature holds."""
    return unpack(dearmour(signature)[len(_PREAMBLE) :], 1)[0][0]


@lru_cache(maxsize=256)
def certified_key(public: bytes) -> bytes:
    """The key that a certificate is for (PROTOCOL.certkeys). Anything else is returned as it is."""
    try:
        (kind,), _ = unpack(public, 1)
        if kind not in _CERTIFICATES:
            return public
        plain_kind, count = _CERTIFICATES[kind]
        (_, _nonce, *fields), _ = unpack(public, 2 + count)
    except ValueError:
        return public
    return pack(plain_kind, *fields)


def sign(payload: bytes, public: bytes, sign_ed25519: Callable[[bytes], bytes]) -> bytes:
    """An armoured signature over the payload. `public` is the key in SSH's packed form."""
    signature = sign_ed25519(_signed_data(payload, b"sha512"))
    return armour(_PREAMBLE + pack(public, _NAMESPACE, b"", b"sha512", pack(ED25519, signature)))


def signer(payload: bytes, signature: bytes) -> str | None:
    """The fingerprint of the key that made this signature over this payload, if any did. Raises NoAnswer."""
    try:
        data = dearmour(signature)
        (public, namespace, reserved, algorithm, blob), rest = unpack(data[len(_PREAMBLE) :], 5)
    except ValueError:
        return None
    if not data.startswith(_PREAMBLE) or rest or reserved or namespace != _NAMESPACE or algorithm not in _HASHES:
        return None
    if public.startswith(_BEFORE_KEY):
        is_valid = _is_valid_ed25519(_signed_data(payload, algorithm), public, blob)
    else:
        is_valid = _ssh_keygen_accepts(payload, signature)
    return fingerprint(public) if is_valid else None


def _signed_data(payload: bytes, algorithm: bytes) -> bytes:
    return _BEFORE_DIGEST[algorithm] + _HASHES[algorithm](payload).digest()


def _is_valid_ed25519(data: bytes, public: bytes, blob: bytes) -> bool:
    """Checks with libsodium, which is twice as quick as OpenSSL. A plain append checks nothing, and never loads it."""
    if public[:-_KEY_SIZE] != _BEFORE_KEY or blob[:-_SIGNATURE_SIZE] != _BEFORE_SIGNATURE:
        return False
    try:
        nacl.bindings.crypto_sign_open(blob[-_SIGNATURE_SIZE:] + data, public[-_KEY_SIZE:])
    except ValueError, nacl.exceptions.BadSignatureError:
        return False
    return True


def _ssh_keygen_accepts(payload: bytes, signature: bytes) -> bool:
    """Asks ssh-keygen. It exits alike for a bad signature and for its own trouble, so its no is put to the test."""
    if _ask_ssh_keygen(payload, signature).returncode == 0:
        return True
    public, secret = nacl.bindings.crypto_sign_keypair()
    good = sign(b"", pack(ED25519, public), lambda data: nacl.bindings.crypto_sign(data, secret)[:_SIGNATURE_SIZE])
    if (trial := _ask_ssh_keygen(b"", good)).returncode:
        raise programs.failure(trial)
    return _ask_ssh_keygen(payload, signature).returncode == 0


def _ask_ssh_keygen(payload: bytes, signature: bytes) -> subprocess.CompletedProcess[bytes]:
    with tempfile.NamedTemporaryFile() as file:
        file.write(signature)
        file.flush()
        return programs.run("ssh-keygen", "-Y", "check-novalidate", "-n", "git", "-s", file.name, stdin=payload)
