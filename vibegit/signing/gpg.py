"""OpenPGP keys and signatures, through gpg."""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

BEGIN = b"-----BEGIN PGP SIGNATURE-----\n"
PUBLIC_KEY = "-----BEGIN PGP PUBLIC KEY BLOCK-----"


def _gpg(*args: str, stdin: bytes = b"", program: str = "gpg") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([program, "--batch", "--no-tty", *args], input=stdin, capture_output=True)


def export(name: str, program: str) -> str:
    """The armoured public keys that the user's keyring has under this name."""
    options = ("--armor", "--export-options", "export-minimal", "--export", "--", name)
    return _gpg(*options, program=program).stdout.decode()


def describe(public: str) -> list[tuple[str, str]]:
    """The fingerprint and first user id of each primary key in an armoured block."""
    with tempfile.TemporaryDirectory() as home:
        listing = _gpg("--homedir", home, "--no-autostart", "--with-colons", "--show-keys", stdin=public.encode())
    keys = []
    for block in ("\n" + listing.stdout.decode(errors="replace")).split("\npub:")[1:]:
        rows = [row.split(":") for row in block.splitlines()]
        fingerprint, user = (next((row[9] for row in rows if row[0] == kind), "") for kind in ("fpr", "uid"))
        keys.append((fingerprint, user))
    return keys


def signer(payload: bytes, signature: bytes, keys: Iterable[str]) -> str | None:
    """The primary fingerprint of whichever key made this signature. Expiry is ignored: power ends by ancestry."""
    with tempfile.TemporaryDirectory() as home:
        keyring = ("--homedir", home, "--no-autostart", "--ignore-time-conflict", "--ignore-valid-from")
        _gpg(*keyring, "--import", stdin="\n".join(keys).encode())
        (file := Path(home, "signature")).write_bytes(signature)
        status = _gpg(*keyring, "--status-fd=1", "--verify", str(file), "-", stdin=payload).stdout.decode("latin-1")
    valid = [line.split()[-1] for line in status.split("\n") if line.startswith("[GNUPG:] VALIDSIG ")]
    return valid[0] if len(valid) == 1 else None
