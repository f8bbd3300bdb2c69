"""Reads the `.env` files of the user's checkout, whose secrets a worker or a test may come to repeat."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vibegit import files
from vibegit.git.repository import Git

_ASSIGNMENT = re.compile(r"""(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*("[^"\n]*"|'[^'\n]*'|\S*)""")
_SHARED = {"example", "sample", "template", "dist", "defaults", "test", "ci"}  # such files are meant to be committed


def variables(file: Path) -> dict[str, str]:
    """What the file assigns. One that cannot be read assigns nothing."""
    with suppress(OSError):
        if file.is_file():
            text = files.head(file, 1 << 16).decode("utf-8-sig", errors="replace")
            return {name: value.strip("\"'") for name, value in _ASSIGNMENT.findall(text)}
    return {}


def private_variables(top: Path | None, paths: Iterable[str] = ()) -> list[tuple[str, str]]:
    """The names and values in the files at the top of a checkout, and in those among these paths.

    A value that a shared file gives too, such as `.env.example`, is a default and is left out. A file
    that git ignores is never shared, nor is one with `local` in its name, such as `.env.test.local`.
    """
    if top is None:
        return []
    private: list[tuple[str, str]] = []
    defaults: set[str] = set()
    for file in (*top.glob(".env*"), *top.glob("?*.env"), *(top / path for path in paths)):
        words = re.split("[.-]", file.name)
        if "env" not in words and "envrc" not in words:
            continue
        if "local" in words or _SHARED.isdisjoint(words) or _is_ignored(top, file):
            private += variables(file).items()
        else:
            defaults.update(variables(file).values())
    return [(name, value) for name, value in private if value not in defaults and not value.startswith("$")]


def _is_ignored(top: Path, file: Path) -> bool:
    return Git(top).maybe("check-ignore", "--quiet", "--", str(file)) is not None
