"""What a Linux machine has that bears on a job's mounts."""

import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_SOCKET_VARIABLES = ("SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST")  # these may be served from another namespace


def read(path: str) -> str:
    """The text of one of the kernel's files, or nothing where it has no such file."""
    try:
        return os.fsdecode(Path(path).read_bytes())
    except OSError:
        return ""


def mount_points() -> list[Path]:
    escaped = [line.split(" ")[4] for line in read("/proc/self/mountinfo").split("\n") if line]
    return [Path(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), point)) for point in escaped]


def unix_sockets(env: Mapping[str, str]) -> set[Path]:
    """The unix sockets that are in use, and have a path."""
    rows = [line.split(None, 7) for line in read("/proc/net/unix").split("\n")]
    names = {row[7] for row in rows if len(row) == 8}
    for variable in _SOCKET_VARIABLES:
        names |= {each.get(variable, "").removeprefix("unix://") for each in (env, os.environ)}
    found = set()
    for name in filter(os.path.isabs, names):
        with suppress(OSError):
            if stat.S_ISSOCK(os.stat(name).st_mode):
                found.add(Path(os.path.realpath(name)))
    return found


def newest_entries(folder: Path, most: int) -> list[Path]:
    """The files and folders in it that changed last, of those that the user may read."""
    changed = {}
    for entry in folder.iterdir():
        with suppress(OSError):
            found = entry.lstat()
            if (stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode)) and os.access(entry, os.R_OK):
                changed[entry] = found.st_mtime
    return sorted(changed, key=changed.__getitem__, reverse=True)[:most]


def overlays_are_exclusive() -> bool:
    """Whether an overlay can be mounted again only once its last unmount is over.

    An unmount flushes the whole disk, which can take seconds, so a job's end does not wait for it elsewhere.
    """
    return read("/sys/module/overlay/parameters/index").strip() == "Y"
