"""Held-out tests: a folder, laid out like the repository, that the worker never sees."""

import hashlib
import os
from pathlib import Path

from vibegit import files
from vibegit.git.objects import Item, Objects
from vibegit.model.errors import Refusal
from vibegit.toolchains import dependencies


def digest(folder: Path) -> str:
    """Stands for the folder's content in the ledger."""
    listing = "".join(f"{files.digest(path)} {name}\0" for name, path in _files(folder).items())
    return "sha256:" + hashlib.sha256(os.fsencode(listing)).hexdigest()


def items(folder: Path, objects: Objects) -> dict[str, Item]:
    """Stores the folder's files, and returns them by path."""
    return {
        name: objects.write_file(path.read_bytes(), executable=os.access(path, os.X_OK))
        for name, path in _files(folder).items()
    }


def _files(folder: Path) -> dict[str, Path]:
    found = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    kept = {
        name: path for name, path in found.items() if ".git" not in name.split("/") and not dependencies.is_cache(name)
    }
    if not kept:
        raise Refusal("bad_holdout", f"{folder} is not a folder with files in it", "lay it out like the repository")
    return kept
