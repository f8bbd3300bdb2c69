"""Reads manifests and lock files, which the work may have left in any state."""

import json
import posixpath
import tomllib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

Table = Mapping[str, Any]
UNREADABLE = "unreadable text"  # the only key of a file that cannot be parsed
_SAMPLES = frozenset(
    ("fixtures", "__fixtures__", "testdata", "test-data", "templates", "vendor", "third_party", "node_modules")
)


@lru_cache(maxsize=2048)
def parse(text: str, is_json: bool) -> Table:
    if not text:
        return {}
    try:
        value = json.loads(text) if is_json else tomllib.loads(text)
    except ValueError, RecursionError:
        return {UNREADABLE: text}
    return value if isinstance(value, dict) else {UNREADABLE: text}


def table(value: object, *keys: str) -> Table:
    """The table under these keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, Mapping) else {}


def tables(value: object) -> list[Table]:
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def only(source: Table, keys: Iterable[str]) -> dict[str, Any]:
    """These keys of a table, where they hold something. A file that cannot be parsed keeps its text."""
    return {key: source[key] for key in (*keys, UNREADABLE) if source.get(key)}


def without(source: Table, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in source.items() if key not in keys}


def is_sample(folder: str) -> bool:
    """Whether the folder holds test data or others' code, whose manifests are not meant to be installed."""
    return not _SAMPLES.isdisjoint(folder.split("/"))


def is_inside(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def nearest(path: str, folders: Iterable[str]) -> str | None:
    """The innermost of the folders that holds the path."""
    return max((folder for folder in folders if is_inside(path, folder)), key=len, default=None)


def resolve(folder: str, relative: str) -> str:
    """A path that a manifest in `folder` names, from the top of the checkout."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def read_installed(file: Path) -> str:
    """The text of a file that a package manager keeps for itself. It is empty if there is no such file."""
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
