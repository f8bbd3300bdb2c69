"""Where the checkouts of jobs are kept."""

import hashlib
import os
import re
import tempfile
from pathlib import Path

from vibegit.files import user_folder
from vibegit.git.repository import Repository


def checkout_name(repository: Repository) -> str:
    """That of the user's checkout, made plain: pytest refuses brackets, and a colon would split PYTHONPATH."""
    return re.sub(r"[^\w.-]", "_", repository.top.name if repository.top else "checkout")


def _tag(repository: Repository) -> str:
    return hashlib.sha256(os.fsencode(repository.common.resolve())).hexdigest()[:10]


def workers_folder(repository: Repository) -> Path:
    """Outside the user's checkout, whose parents' configuration tools would find, and safe from a reboot."""
    return user_folder("XDG_STATE_HOME", ".local/state").resolve() / _tag(repository)


def scratch_place(repository: Repository) -> tuple[Path, str]:
    """The folder, and the start of the name, of everything temporary that belongs to this repository."""
    return Path(tempfile.gettempdir()).resolve(), f"git-vibe-{_tag(repository)}-"
