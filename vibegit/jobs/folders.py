"""Where the checkouts of jobs are kept. They lie in two folders, so that a sandbox can hide all but a job's own."""

import hashlib
import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from vibegit.files import user_folder
from vibegit.git.repository import Repository


def checkout_name(repository: Repository) -> str:
    """The name of the user's checkout, made plain: pytest refuses brackets, and a colon would split PYTHONPATH."""
    return re.sub(r"[^\w.-]", "_", repository.top.name if repository.top else "checkout")


def state_folder() -> Path:
    return user_folder("XDG_STATE_HOME", ".local/state").resolve()


def workers_folder(repository: Repository) -> Path:
    """Where workers have their folders. It outlasts a reboot, and no tool finds the user's project above it."""
    return state_folder() / _tag(repository)


def temporary_folder() -> Path:
    return Path(tempfile.gettempdir()).resolve()


def _plain_temporary_folder() -> Path:
    """The user's, or `/tmp` if theirs has a character that test runners and makefiles stumble over."""
    folder = temporary_folder()
    if not re.fullmatch(r"[\w/.@+-]+", str(folder)):
        with suppress(OSError), tempfile.TemporaryFile(dir="/tmp"):
            return Path("/tmp").resolve()
    return folder


def scratch_container() -> Path | None:
    """Makes the folder that holds all our temporary folders. Returns None if someone else has taken its name."""
    folder = _plain_temporary_folder() / f"git-vibe-{os.getuid()}"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return None
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid():
        return folder
    return None


def scratch_folder() -> Path:
    return scratch_container() or temporary_folder()


def scratch_place(repository: Repository) -> tuple[Path, str]:
    """The folder, and the start of the name, of everything temporary that belongs to this repository."""
    return scratch_folder(), f"git-vibe-{_tag(repository)}-"


def own_folder(path: Path) -> Path | None:
    """The temporary folder, or the worker's folder, that holds this path."""
    scratch, state = scratch_container(), state_folder()
    for folder in path.resolve().parents:
        if folder.parent == scratch or folder.parent.parent == state:
            return folder
    return None


def _tag(repository: Repository) -> str:
    return hashlib.sha256(os.fsencode(repository.common.resolve())).hexdigest()[:10]
