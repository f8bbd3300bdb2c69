"""Installs the git hooks, and takes them out again.

Our checks live in `vibe-hooks`, beside git's `hooks`. An existing hook moves there too. It keeps its name, its depth
and, through links, its neighbours, because hooks go by all three.
"""

import os
import shlex
import sys
from pathlib import Path

from vibegit.files import head, replace_file
from vibegit.git.repository import Repository
from vibegit.model.errors import Refusal

CLIENT, SERVER = ("pre-commit", "pre-push"), ("pre-receive",)
_OWN = "vibe-hooks"
_MARK = b"Installed by git vibe"
_PACKAGE = Path(__file__).parents[2]
_SOURCES = _PACKAGE / "data/hooks" if (_PACKAGE / "data/hooks").is_dir() else _PACKAGE.parent / "hooks"


def _is_ours(path: Path) -> bool:
    return path.is_file() and _MARK in head(path, 200)


def elsewhere(repository: Repository) -> Path | None:
    """The folder of hooks, if it is not ours to edit: `core.hooksPath`, or where `.git/hooks` is a link to."""
    if named := repository.settings.get("core.hookspath"):
        return Path(named).expanduser()
    return folder.resolve() if (folder := repository.common / "hooks").is_symlink() else None


def install(repository: Repository, names: tuple[str, ...]) -> dict[str, str]:
    """Where the hooks are elsewhere, returns the line to add to each."""
    folder, own, lines = repository.common / "hooks", repository.common / _OWN, {}
    for name in names:
        check = (_SOURCES / name).read_bytes().replace(b"@PYTHON@", shlex.quote(sys.executable).encode())
        replace_file(own / f"{name}.vibe", check, 0o777)
        if theirs := elsewhere(repository):
            lines[str(theirs / name)] = _line_that_calls(name)
        elif not _is_ours(folder / f"{name}.legacy"):  # there the pre-commit framework has put ours, and calls it
            if os.path.lexists(folder / name) and not _is_ours(folder / name):
                _move_aside(folder / name, own)
            replace_file(folder / name, (_SOURCES / "chain").read_bytes().replace(b"@HOOK@", name.encode()), 0o777)
    return lines


def _move_aside(hook: Path, own: Path) -> None:
    if os.path.lexists(own / hook.name):
        raise Refusal("hook_conflict", f"both {hook} and {own / hook.name} exist", "merge them into the first")
    for other in hook.parent.iterdir():
        if other.name not in (*CLIENT, *SERVER) and other.suffix != ".sample" and not os.path.lexists(own / other.name):
            (own / other.name).symlink_to(f"../hooks/{other.name}")
    hook.rename(own / hook.name)


def _line_that_calls(name: str) -> str:
    """It does nothing in a clone that lacks our hook, and leaves stdin whole for the lines after it."""
    call = f'v=$(git rev-parse --git-common-dir)/{_OWN}/{name}.vibe; [ ! -x "$v" ] || "$v" "$@"'
    if name == "pre-commit":
        return f"{call} || exit"
    return f'v=$(mktemp); cat >"$v"; exec <"$v" 9<"$v"; rm "$v"; {call} <&9 || exit'


def is_called(repository: Repository, name: str) -> bool:
    """By our own shim, by the pre-commit framework, or by a line in a hook that is elsewhere."""
    folder = repository.git.cwd / (elsewhere(repository) or repository.common / "hooks")
    if not all(os.access(path, os.X_OK) for path in (folder / name, repository.common / _OWN / f"{name}.vibe")):
        return False
    husky = [folder.parent / name] if folder.name == "_" else []  # it runs the user's hooks from the folder above
    callers = (path for path in (folder / name, folder / f"{name}.legacy", *husky) if path.is_file())
    return any(_is_ours(path) or f"{name}.vibe".encode() in path.read_bytes() for path in callers)


def uninstall(repository: Repository) -> list[str]:
    folder, own, removed = repository.common / "hooks", repository.common / _OWN, []
    for name in (*CLIENT, *SERVER):
        for hook in filter(_is_ours, (folder / name, folder / f"{name}.legacy")):
            hook.unlink()
            if os.path.lexists(own / name):
                (own / name).rename(hook)
        if (check := own / f"{name}.vibe").exists():
            check.unlink()
            removed.append(name)
    for link in own.glob("*"):
        if link.is_symlink() and link.readlink() == Path("../hooks", link.name):
            link.unlink()
    return removed
