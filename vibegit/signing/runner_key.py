"""The key that signs routine events: Ed25519 in an OpenSSH key file, made on first use, outside the repository."""

import os
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from vibegit.files import user_folder
from vibegit.git.commits import with_signature
from vibegit.model.errors import Refusal
from vibegit.signing import sshsig


class RunnerKey:
    def __init__(self, private_key: Ed25519PrivateKey) -> None:
        self._private_key = private_key
        self._public_blob = sshsig.pack(sshsig.ED25519, private_key.public_key().public_bytes_raw())
        self.id = sshsig.fingerprint(self._public_blob)
        self.public = sshsig.public_line(self._public_blob)

    @classmethod
    def load(cls) -> RunnerKey:
        """Reads the file that VIBE_KEY names, or else the user's own, which is made if need be."""
        if named := os.environ.get("VIBE_KEY"):
            # The variable may hold the key itself by mistake, so its value is never repeated.
            return cls(_read(Path(named).expanduser(), shown_as="the file that VIBE_KEY names"))
        path = user_folder("XDG_DATA_HOME", ".local/share") / "runner_key"
        if not path.exists():
            _create(path)
        return cls(_read(path, shown_as=str(path)))

    def sign_commit(self, payload: bytes) -> bytes:
        return with_signature(payload, sshsig.sign(payload, self._public_blob, self._private_key.sign))


def _read(path: Path, shown_as: str) -> Ed25519PrivateKey:
    try:
        key = serialization.load_ssh_private_key(path.read_bytes(), password=None)
    except OSError as error:
        cause = error.strerror
    except TypeError:  # the library's way to ask for a password
        cause = "it has a passphrase"
    except ValueError, UnsupportedAlgorithm:
        cause = "it is not a whole OpenSSH private key"
    else:
        if isinstance(key, Ed25519PrivateKey):
            return key
        cause = "it is not an Ed25519 key"
    raise Refusal(
        "bad_runner_key",
        f"cannot read the runner key in {shown_as}: {cause}",
        "it must be a file made like this: ssh-keygen -t ed25519 -N '' -f FILE",
    )


def _create(path: Path) -> None:
    """Writes a new key. Of several processes that race to do so, the first to link its file wins."""
    text = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(text)
            file.flush()
            os.fsync(file)
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
