"""The store in which git LFS keeps the contents of large files.

A job cannot write to the user's store, so its repository has one of its own. LFS itself fills that on demand, from the
stores of the repositories whose objects it borrows.
"""

import hashlib
import os
import re
import shutil
from pathlib import Path
from urllib.parse import quote

from vibegit.files import make_folder
from vibegit.git.repository import Repository

POINTER_LIMIT = 1024  # bytes


def store(repository: Repository) -> Path:
    return repository.common / (repository.settings.get("lfs.storage") or "lfs")


def host_settings(repository: Repository) -> dict[str, str]:
    """The settings with which git, outside the sandbox, uses the user's store and nothing else.

    The address is fixed, since otherwise a worker's `.lfsconfig` could send the user's credentials to any server.
    """
    address = "file://" + quote(os.fsencode(repository.common.resolve()))  # `as_uri` would import an HTTP client
    return {"lfs.storage": str(store(repository)), "lfs.url": address}


def fetch(repository: Repository, commit: str) -> None:
    """Fetches those of the commit's large files that the store lacks, from the first remote that has them.

    If none has, the checkout will fail.
    """
    remotes = [found[1] for key in repository.settings if (found := re.fullmatch(r"remote\.(.+)\.url", key))]
    if not remotes or not _may_be_used(repository, commit):
        return
    first = repository.settings.get("remote.lfsdefault", "origin")
    for remote in sorted(remotes, key=lambda name: name != first):
        if repository.git.maybe("lfs", "fetch", remote, commit) is not None:
            return


def is_pointer(data: bytes) -> bool:
    return len(data) < POINTER_LIMIT and data.startswith(b"version https://git-lfs.github.com/spec/")


def _may_be_used(repository: Repository, commit: str) -> bool:
    """A quick look, since most who have LFS installed do not use it in this repository."""
    if store(repository).is_dir():
        return True
    is_installed = any(key.startswith("filter.lfs.") for key in repository.settings)
    return is_installed and "filter=lfs" in (repository.git.maybe("cat-file", "blob", f"{commit}:.gitattributes") or "")


def take_objects(gitdir: Path, repository: Repository) -> None:
    """Copies what a job's git folder has stored, and the repository lacks, so that the job's commits stay whole.

    The folder must be free of links. A file whose name is not the hash of its contents is left behind.
    """
    for source in (gitdir / "lfs/objects").glob("??/??/*"):
        name = source.name
        target = store(repository) / "objects" / name[:2] / name[2:4] / name
        if source.is_file() and _sha256(source) == name and not target.exists():
            make_folder(target.parent)
            unfinished = target.with_suffix(f".{os.getpid()}")
            shutil.copyfile(source, unfinished)
            unfinished.replace(target)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
