"""Reads OpenPGP keys and checks their signatures, through gpg."""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

BEGIN = b"-----BEGIN PGP SIGNATURE-----\n"
PUBLIC_KEY = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
PUBLIC_KEY_END = "-----END PGP PUBLIC KEY BLOCK-----"


class PrimaryKey(NamedTuple):
    fingerprint: str
    user: str


def run(
    *args: str, stdin: bytes = b"", program: str = "gpg", timeout: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([program, "--batch", "--no-tty", *args], input=stdin, capture_output=True, timeout=timeout)


def status_lines(output: bytes, keyword: str) -> list[list[str]]:
    """The words of each line with this keyword in what gpg wrote to its `--status-fd`."""
    lines = output.decode("latin-1").split("\n")
    return [line.split() for line in lines if line.startswith(f"[GNUPG:] {keyword} ")]


def export(name: str, program: str) -> str:
    """The armoured public keys that the user's keyring has under this name."""
    return run("--armor", "--export-options", "export-minimal", "--export", "--", name, program=program).stdout.decode()


def describe(public: str) -> list[PrimaryKey]:
    """The fingerprint and first user id of each primary key in an armoured block."""
    with tempfile.TemporaryDirectory() as home:
        listing = run("--homedir", home, "--no-autostart", "--with-colons", "--show-keys", stdin=public.encode())
    blocks = ("\n" + listing.stdout.decode(errors="replace")).split("\npub:")[1:]
    return [PrimaryKey(fingerprint=_first_value(block, "fpr"), user=_first_value(block, "uid")) for block in blocks]


def _first_value(listing: str, record_type: str) -> str:
    for line in listing.splitlines():
        fields = line.split(":")
        if fields[0] == record_type:
            return fields[9]
    return ""


def signer(payload: bytes, signature: bytes, keys: Iterable[str]) -> str | None:
    """The primary fingerprint of whichever key made this signature. Expiry is ignored: power ends by ancestry."""
    with tempfile.TemporaryDirectory() as home:
        keyring = ("--homedir", home, "--no-autostart", "--ignore-time-conflict", "--ignore-valid-from")
        run(*keyring, "--import", stdin="\n".join(keys).encode())
        signature_file = Path(home, "signature")
        signature_file.write_bytes(signature)
        status = run(*keyring, "--status-fd=1", "--verify", str(signature_file), "-", stdin=payload).stdout
    valid = status_lines(status, "VALIDSIG")
    if len(valid) != 1:
        return None
    return valid[0][-1]
