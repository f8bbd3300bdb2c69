"""Has git pack the repository. libgit2 never does, and a loose run takes forty times the disk of a packed one."""

import subprocess
import threading

from vibegit.git.repository import Repository, unlocated_environment

# The first task takes time by the loose objects alone. The last joins the packs when git finds them too many.
_SCRIPT = (
    "git maintenance run --quiet --task=loose-objects && git prune-packed --quiet; git maintenance run --quiet --auto"
)


def pack_in_background(repository: Repository) -> None:
    """Starts the packing and returns, unless the user has turned git's own housekeeping off."""
    git = repository.git
    if git.maybe("config", "--bool", "maintenance.auto") == "false" or git.maybe("config", "--int", "gc.auto") == "0":
        return
    _start(repository)


def _start(repository: Repository) -> None:
    child = subprocess.Popen(
        ["nice", "sh", "-c", _SCRIPT],
        cwd=repository.common,
        env=unlocated_environment() | {"GIT_DIR": str(repository.common)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=child.wait, daemon=True).start()
