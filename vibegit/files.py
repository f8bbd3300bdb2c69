"""Writes files atomically, and reads parts and digests of large ones."""

import os
from pathlib import Path
lazy import hashlib


def replace_file(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Writes a file so that nobody sees it half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def digest(path: Path) -> str | None:
    """The SHA-256 of a file, or None if there is no such file."""
    try:
        with path.open("rb") as file:
            return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def head(path: Path, size: int) -> bytes:
    """The first bytes of a file."""
    with path.open("rb") as file:
        return file.read(size)


def tail(path: Path, size: int) -> bytes:
    """The last bytes of a file."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read(size)


def user_folder(variable: str, default: str) -> Path:
    """This program's folder under an XDG base directory."""
    return Path(os.environ.get(variable) or Path.home() / default) / "git-vibe"
