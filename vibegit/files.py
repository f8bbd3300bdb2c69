"""Writes files atomically, and reads parts and digests of large ones.

In a folder that a group shares, as `git init --shared` makes them, what is made here is shared too, whatever the umask.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
lazy import hashlib

_PUBLIC = 0o666  # the mode of a file that is nobody's secret, before the umask
_SHARED = stat.S_ISGID | stat.S_IWGRP


def make_folder(path: Path) -> None:
    """Makes a folder and those above it, where they are missing."""
    if path.is_dir():
        return
    make_folder(path.parent)
    path.mkdir(exist_ok=True)
    _share(path, stat.S_ISGID | 0o777)


def make_file(path: Path) -> None:
    """Makes an empty file, unless there is one."""
    make_folder(path.parent)
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
        _share(path, _PUBLIC)


def _share(path: Path, bits: int) -> None:
    """Gives a new file these bits of its folder's mode, if the folder is shared."""
    mode = path.parent.stat().st_mode
    if mode & _SHARED == _SHARED:
        with suppress(PermissionError):  # another member made it first
            path.chmod(mode & bits)


def replace_file(path: Path, data: bytes, mode: int = _PUBLIC) -> None:
    """Writes a file so that nobody sees it half written."""
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        if mode == _PUBLIC:
            _share(draft, _PUBLIC)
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
