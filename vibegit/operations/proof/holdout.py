"""Tests that the worker never saw."""

import hashlib
import os
from pathlib import Path

from vibegit import files
from vibegit.git.objects import Item, Objects
from vibegit.model.errors import Refusal

_NOISE = {".git", "__pycache__", ".pytest_cache", ".DS_Store"}


def _files(folder: Path) -> dict[str, Path]:
    found = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    named = {name.as_posix(): path for name, path in found.items() if _NOISE.isdisjoint(name.parts)}
    if not named:
        raise Refusal("bad_holdout", f"{folder} is not a folder with files in it", "lay it out like the repository")
    return named


def digest(folder: Path) -> str:
    listing = "".join(f"{files.digest(path)} {name}\0" for name, path in _files(folder).items())
    return "sha256:" + hashlib.sha256(os.fsencode(listing)).hexdigest()


def items(folder: Path, objects: Objects) -> dict[str, Item]:
    return {
        name: objects.write_file(path.read_bytes(), executable=os.access(path, os.X_OK))
        for name, path in _files(folder).items()
    }
