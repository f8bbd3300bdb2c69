"""Carries the user's clean and smudge filters over to a throwaway repository.

A filter's keys are in the user's git folder, as git-crypt's are. And git runs it outside the sandbox too, where any
code that it loads must be the user's, never a worker's. So it starts in the user's checkout.
"""

import re
import shlex
from pathlib import Path

from vibegit.git.repository import LOCATORS, Repository

_COMMAND = re.compile(r"filter\.(?!lfs\.).+\.(clean|smudge|process)")  # each repository has an LFS store of its own
_FILE_NAME = re.compile(r"""%%|(['"]?)%f\1""")

# A filter should read its input, but some open the file by its name, and would find the user's version. So one that
# leaves its input unread is run again, with the name of a copy of that.
_EITHER_WAY = """
folder=$(mktemp -d) || exit; trap 'rm -rf "$folder"' EXIT
name=%f; copy=$folder/copy-${{name##*/}}; cat >"$copy" || exit
cat "$copy" | {{ ( {with_name}
) >"$folder/output" 2>"$folder/errors"; echo $? >"$folder/status"; cat >"$folder/unread"; }}
if test -s "$copy" && ! test -s "$folder/unread"; then
    cat "$folder/errors" >&2; cat "$folder/output" && exit "$(cat "$folder/status")"
else ( {with_copy}
) <"$copy"
fi
"""


def settings(repository: Repository) -> dict[str, str]:
    """The user's settings for filters, with each command tied to their repository."""
    found = {key: value for key, value in repository.settings.items() if key.startswith("filter.")}
    for key, command in found.items():
        if command and _COMMAND.fullmatch(key):
            found[key] = _tied(command, repository, expands=not key.endswith(".process"))
    return found


def _tied(command: str, repository: Repository, *, expands: bool) -> str:
    """The command, started in the user's checkout. Where git `expands` it, `%f` is the file's name."""

    def quoted(path: Path) -> str:
        return shlex.quote(str(path).replace("%", "%%") if expands else str(path))

    with_copy = _FILE_NAME.sub(lambda found: "%%" if found[0] == "%%" else '"$copy"', command)
    if expands and with_copy != command:
        command = _EITHER_WAY.format(with_name=command, with_copy=with_copy)
    start = f"unset {' '.join(LOCATORS)}; export GIT_DIR={quoted(repository.gitdir)}"
    return f"{start}; cd {quoted(repository.top or repository.gitdir)} || exit; {command}"
