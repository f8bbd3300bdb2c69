"""Reads OpenPGP keys and checks their signatures, through gpg."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vibegit.signing import programs

BEGIN = b"-----BEGIN PGP SIGNATURE-----\n"
PUBLIC_KEY = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
PUBLIC_KEY_END = "-----END PGP PUBLIC KEY BLOCK-----"
RENEWED_KEY = b"signing-key"  # the header of a commit that holds its signer's key, with subkeys that are not enrolled


class PrimaryKey(NamedTuple):
    fingerprint: str
    user: str
    can_sign: bool  # now, by itself or by a subkey
    parts: dict[str, int]  # when it and each subkey was made, by fingerprint


def program_of(settings: Mapping[str, str]) -> str:
    """The program with which git signs, going by git's settings."""
    name = settings.get("gpg.openpgp.program") or settings.get("gpg.program") or "gpg"
    return str(Path(name).expanduser()) if name.startswith("~") else name


def run(
    *args: str, stdin: bytes = b"", program: str, timeout: float | None = None
) -> subprocess.CompletedProcess[bytes]:
    return programs.run(program, "--batch", "--no-tty", *args, stdin=stdin, timeout=timeout)


def status_lines(output: bytes, keyword: str) -> list[list[str]]:
    """The words of each line with this keyword in what gpg wrote to its `--status-fd`."""
    lines = output.decode("latin-1").split("\n")
    return [line.split() for line in lines if line.startswith(f"[GNUPG:] {keyword} ")]


# The user's keyring


def export(name: str, program: str) -> str:
    """The armoured public keys that the user's keyring has under this name."""
    return run("--armor", "--export-options", "export-minimal", "--export", "--", name, program=program).stdout.decode()


def signing_key(name: str, program: str) -> str | None:
    """The fingerprint of the key that gpg would sign with under this name: the first secret one that can."""
    listing = run("--with-colons", "--list-secret-keys", "--", name, program=program).stdout
    return next((key.fingerprint for key in _listed(listing) if key.can_sign), None)


def _listed(listing: bytes) -> list[PrimaryKey]:
    """Reads what gpg lists under `--with-colons`. doc/DETAILS in its source describes the fields."""
    blocks: list[list[list[str]]] = []
    for line in listing.decode(errors="replace").split("\n"):
        fields = line.split(":")
        if fields[0] in ("pub", "sec"):
            blocks.append([])
        if blocks:
            blocks[-1].append(fields)
    return [_primary_key(records) for records in blocks]


def _primary_key(records: list[list[str]]) -> PrimaryKey:
    made = [int(fields[5]) for fields in records if fields[0] in ("pub", "sec", "sub", "ssb")]
    fingerprints = [fields[9] for fields in records if fields[0] == "fpr"]
    return PrimaryKey(
        fingerprint=fingerprints[0],
        user=next((fields[9] for fields in records if fields[0] == "uid"), ""),
        can_sign="S" in records[0][11],
        parts=dict(zip(fingerprints, made, strict=False)),
    )


# Keyrings of our own


class _Keyring:
    """An empty keyring. Expiry is ignored in it: only a revocation in the ledger ends a key's power."""

    def __init__(self, home: str, program: str) -> None:
        self._home = home
        self._program = program

    def _run(self, *args: str, stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        options = ("--homedir", self._home, "--no-autostart", "--ignore-time-conflict", "--ignore-valid-from")
        return run(*options, "--status-fd=1", *args, stdin=stdin, program=self._program)

    def describe(self, public: str) -> list[PrimaryKey]:
        done = self._run("--with-colons", "--show-keys", stdin=public.encode())
        if not done.stdout:  # it reports even a block that it cannot read
            raise programs.failure(done)
        return _listed(done.stdout)

    def add_enrolled(self, keys: Mapping[str, str]) -> None:
        done = self._run("--import", stdin="\n".join(keys.values()).encode())
        if not keys.keys() <= {words[-1] for words in status_lines(done.stdout, "IMPORT_OK")}:
            raise programs.failure(done)

    def add(self, key: bytes) -> None:
        self._run("--import", stdin=key)

    def made(self, subkey: str) -> int:
        """When a subkey in the keyring was made."""
        keys = _listed(self._run("--with-colons", "--list-keys", stdin=b"").stdout)
        return min((key.parts[subkey] for key in keys if subkey in key.parts), default=0)

    def verify(self, payload: bytes, signature: bytes) -> tuple[str, str] | None:
        """The fingerprints of the subkey that made the signature and of its primary key, if it is good."""
        done = self._verify(payload, signature)
        if not done.stdout and not self._verify(b"", b"").stdout:  # it reports that there is no signature, if it runs
            raise programs.failure(done)
        valid = status_lines(done.stdout, "VALIDSIG")
        if len(valid) != 1:
            return None
        return valid[0][2], valid[0][-1]

    def _verify(self, payload: bytes, signature: bytes) -> subprocess.CompletedProcess[bytes]:
        file = Path(self._home, "signature")
        file.write_bytes(signature)
        return self._run("--verify", str(file), "-", stdin=payload)


@contextmanager
def _keyring(program: str) -> Iterator[_Keyring]:
    """A temporary keyring. Plain gpg keeps it where that runs, since the user's program may only be able to sign."""
    if program != "gpg" and shutil.which("gpg") and programs.run("gpg", "--version").returncode == 0:
        program = "gpg"
    with tempfile.TemporaryDirectory() as home:
        yield _Keyring(home, program)


def describe(public: str, program: str) -> list[PrimaryKey]:
    """The primary keys in an armoured block."""
    with _keyring(program) as keyring:
        return keyring.describe(public)


def signer(
    payload: bytes, signature: bytes, keys: Mapping[str, str], renewed: bytes | None, program: str
) -> str | None:
    """The fingerprint of whichever of the enrolled keys made this signature.

    `renewed` is a later form of that key, from anyone. gpg takes a subkey from it only if its primary key vouches
    for it. It must also be no older than all that was enrolled, or it could be one that its holder had withdrawn.
    """
    with _keyring(program) as keyring:
        keyring.add_enrolled(keys)
        if renewed:
            keyring.add(renewed)
        fingerprints = keyring.verify(payload, signature)
        if fingerprints is None:
            return None
        subkey, primary = fingerprints
        if primary not in keys:
            return None
        if not renewed:
            return primary
        enrolled = keyring.describe(keys[primary])[0].parts
        if subkey in enrolled or keyring.made(subkey) >= max(enrolled.values()):
            return primary
    return None
