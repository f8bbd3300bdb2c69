"""Makes what a job has left safe for git, and for us, to read from outside the sandbox.

Opening a FIFO waits for ever, a link may lead to files that the job could not read, and a git folder's settings can
start programs.
"""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from vibegit.jobs.walk import files_under

_POINT_ELSEWHERE = ("commondir", "config.worktree", "objects/info/http-alternates")
_TRUSTED = ("config", "objects/info/alternates")


def remove_fifos(folder: Path, *, links_too: bool = False) -> None:
    """Deletes the FIFOs beneath a folder. Other special files stay: an overlay marks a deleted file with one."""
    for entry in files_under(folder):
        with suppress(OSError):
            if _is_fifo(entry) or (links_too and entry.is_symlink()):
                _remove(Path(entry.path))


def disarm(gitdir: Path, trusted: Path) -> bool:
    """Gives a job's git folder the settings of a trusted one. Returns whether it may now be read."""
    if gitdir.is_symlink() or not gitdir.is_dir():
        return False
    try:
        _open_up(gitdir)
        remove_fifos(gitdir, links_too=True)
        for name in (*_POINT_ELSEWHERE, *_TRUSTED):
            (gitdir / name).unlink(missing_ok=True)
        for name in _TRUSTED:
            shutil.copyfile(trusted / name, gitdir / name)
    except OSError:
        return False
    return True


def _is_fifo(entry: os.DirEntry[str]) -> bool:
    if entry.is_file(follow_symlinks=False):  # the listing tells this, and spares most entries a system call
        return False
    return stat.S_ISFIFO(entry.stat(follow_symlinks=False).st_mode)


def _open_up(folder: Path) -> None:
    """Lets us list and change every folder. One that can only be passed through could hide a link."""
    folder.chmod(folder.stat().st_mode | 0o700)
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if not path.is_symlink():
                path.chmod(path.stat().st_mode | 0o700)


def _remove(path: Path) -> None:
    try:
        path.unlink()
    except PermissionError:
        path.parent.chmod(0o700)
        path.unlink()
