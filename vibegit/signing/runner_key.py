"""The runner's key: Ed25519 in OpenSSH's own file format, made on first use, kept outside the repository."""

import binascii
import os
from contextlib import suppress
from pathlib import Path

from nacl import bindings

from vibegit.files import user_folder
from vibegit.git.objects import with_signature
from vibegit.model.errors import Refusal
from vibegit.signing import sshsig

_BEGIN, _END = b"-----BEGIN OPENSSH PRIVATE KEY-----\n", b"-----END OPENSSH PRIVATE KEY-----\n"
_HEADER = b"openssh-key-v1\0" + sshsig.pack(b"none", b"none", b"") + b"\0\0\0\1"  # no cipher, one key


class RunnerKey:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        public = sshsig.pack(sshsig.ED25519, secret[32:])
        self.id = sshsig.fingerprint(public)
        self.public = f"ssh-ed25519 {binascii.b2a_base64(public, newline=False).decode()}"

    @classmethod
    def load(cls) -> "RunnerKey":
        named = os.environ.get("VIBE_KEY")
        path = Path(named).expanduser() if named else user_folder("XDG_DATA_HOME", ".local/share") / "runner_key"
        if not named and not path.exists():
            _create(path)
        try:
            return cls(_secret_in(path.read_bytes()))
        except (OSError, ValueError) as error:
            # The variable may hold the key itself by mistake, so its value is not repeated.
            cause = error.strerror if isinstance(error, OSError) else str(error)
            raise Refusal(
                "bad_runner_key",
                f"cannot read the runner key in {'the file that VIBE_KEY names' if named else path}: {cause}",
                "it must be a file made like this: ssh-keygen -t ed25519 -N '' -f FILE",
            ) from None

    def sign_commit(self, payload: bytes) -> bytes:
        return with_signature(payload, sshsig.sign(payload, self._secret))


def _secret_in(file: bytes) -> bytes:
    data = sshsig.dearmour(_BEGIN, b"\n".join(map(bytes.strip, file.strip().splitlines())) + b"\n", _END)
    if not data.startswith(_HEADER):
        raise ValueError("it has a passphrase")
    (_, private), _ = sshsig.unpack(data[len(_HEADER) :], 2)
    (kind, _, secret), _ = sshsig.unpack(private[8:], 3)
    if kind != sshsig.ED25519 or len(secret) != 64:
        raise ValueError("it is not an Ed25519 key")
    return bindings.crypto_sign_seed_keypair(secret[:32])[1]


def _create(path: Path) -> None:
    """Of several processes that race to make the key, the first to link its file wins."""
    public, secret = bindings.crypto_sign_keypair()
    private = os.urandom(4) * 2 + sshsig.pack(sshsig.ED25519, public, secret, b"git-vibe runner")
    private += bytes(range(1, 1 + -len(private) % 8))
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(sshsig.armour(_BEGIN, _HEADER + sshsig.pack(sshsig.pack(sshsig.ED25519, public), private), _END))
            file.flush()
            os.fsync(file)
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
