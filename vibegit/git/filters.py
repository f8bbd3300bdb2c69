"""Carries the user's clean and smudge filters over to a throwaway repository.

A filter's keys are in the user's git folder, as git-crypt's are. And git runs it outside the sandbox too, where a
script that it names must be the user's, never a worker's.
"""

import re
import shlex
from pathlib import Path

from vibegit.git.repository import LOCATORS, Repository

_COMMAND = re.compile(r"filter\.(?!lfs\.).+\.(clean|smudge|process)")  # each repository has an LFS store of its own
_RELATIVE_PATH = re.compile(r"(?<!\S)[\w.-]*[./][\w./-]+(?![^\s;|&)])")


def settings(repository: Repository) -> dict[str, str]:
    """The user's settings for filters, with each command tied to their repository."""
    found = {key: value for key, value in repository.settings.items() if key.startswith("filter.")}
    for key, command in found.items():
        if command and _COMMAND.fullmatch(key):
            found[key] = _tied(command, repository, expands=not key.endswith(".process"))
    return found


def _tied(command: str, repository: Repository, *, expands: bool) -> str:
    """The command, started in the user's checkout. One that is given the file's name may open it, and so stays."""
    top = repository.top or repository.gitdir

    def quoted(path: Path) -> str:
        return shlex.quote(str(path).replace("%", "%%") if expands else str(path))

    def users_own(word: re.Match[str]) -> str:
        return quoted(top / word[0]) if (top / word[0]).is_file() else word[0]

    start = f"unset {' '.join(LOCATORS)}; export GIT_DIR={quoted(repository.gitdir)}"
    if expands and "%f" in command:
        return f"{start}; {_RELATIVE_PATH.sub(users_own, command)}"
    return f"{start}; cd {quoted(top)} || exit; {command}"
