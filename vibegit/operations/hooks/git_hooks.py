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

CLIENT = ("pre-commit", "pre-push")
SERVER = ("pre-receive",)
_OWN = "vibe-hooks"
_SECTION = "hook.vibe"  # of git's configuration
_MARK = b"Installed by git vibe"
_PACKAGE = Path(__file__).parents[2]
_SOURCES = _PACKAGE / "data/hooks" if (_PACKAGE / "data/hooks").is_dir() else _PACKAGE.parent / "hooks"


def _is_ours(path: Path) -> bool:
    return path.is_file() and _MARK in head(path, 200)


def elsewhere(repository: Repository) -> Path | None:
    """The folder of hooks, if it is not ours to edit: `core.hooksPath`, or where `.git/hooks` is a link to."""
    if named := repository.settings.get("core.hookspath"):
        return Path(named).expanduser()
    folder = repository.common / "hooks"
    return folder.resolve() if folder.is_symlink() else None


def install(repository: Repository, names: tuple[str, ...]) -> dict[str, str]:
    """Installs these hooks. Where the user's are elsewhere, it returns the line to add to each."""
    folder = repository.common / "hooks"
    own = repository.common / _OWN
    lines = {}
    for name in names:
        check = (_SOURCES / name).read_bytes().replace(b"@PYTHON@", shlex.quote(sys.executable).encode())
        replace_file(own / f"{name}.vibe", check, 0o777)
        if theirs := elsewhere(repository):
            lines[str(_written_by_hand(theirs) / name)] = _line_that_calls(name)
        elif name == "pre-push" and _can_leave_the_file_to_lfs(repository):
            _put_back(folder, own, name)
            repository.git.raw("config", f"{_SECTION}.command", _call(name))
            repository.git.raw("config", "--replace-all", f"{_SECTION}.event", name)
        elif not _is_ours(folder / f"{name}.legacy"):  # there the pre-commit framework has put ours, and calls it
            if os.path.lexists(folder / name) and not _is_ours(folder / name):
                _move_aside(folder / name, own)
            replace_file(folder / name, (_SOURCES / "chain").read_bytes().replace(b"@HOOK@", name.encode()), 0o777)
    return lines


def _written_by_hand(folder: Path) -> Path:
    """Where the user writes hooks. husky generates those in its folder `_`, and they run the ones above it."""
    return folder.parent if folder.name == "_" else folder


def _can_leave_the_file_to_lfs(repository: Repository) -> bool:
    """Whether LFS, which refuses to share `pre-push`, is installed, and git can run ours from its configuration."""
    return _runs_configured_hooks(repository) and repository.git.maybe("lfs", "version") is not None


def _runs_configured_hooks(repository: Repository) -> bool:
    trial = repository.git.using(config={"hook.trial.event": "pre-push", "hook.trial.command": "true"})
    return b"trial" in trial.call("hook", "list", "pre-push", hooks=True).stdout.split()


def _move_aside(hook: Path, own: Path) -> None:
    """Moves the user's hook into our folder, with links to the files that stood beside it."""
    if os.path.lexists(own / hook.name) and not _are_equal(hook, own / hook.name):
        raise Refusal("hook_conflict", f"both {hook} and {own / hook.name} exist", "merge them into the first")
    for other in hook.parent.iterdir():
        if other.name not in (*CLIENT, *SERVER) and other.suffix != ".sample" and not os.path.lexists(own / other.name):
            (own / other.name).symlink_to(f"../hooks/{other.name}")
    hook.rename(own / hook.name)


def _are_equal(one: Path, other: Path) -> bool:
    """Whether they are copies, as when a tool has written its hook again over ours."""
    return one.is_file() and other.is_file() and one.read_bytes() == other.read_bytes()


def _put_back(folder: Path, own: Path, name: str) -> None:
    """Takes our shim out of git's folder, and returns the hook that was there."""
    for hook in filter(_is_ours, (folder / name, folder / f"{name}.legacy")):
        hook.unlink()
        if os.path.lexists(own / name):
            (own / name).rename(hook)


def _call(name: str) -> str:
    """Shell text that calls our hook if the clone has it. The arguments follow."""
    return f'v=$(git rev-parse --git-common-dir)/{_OWN}/{name}.vibe; [ ! -x "$v" ] || "$v"'


def _line_that_calls(name: str) -> str:
    """A line of shell that calls our hook if the clone has it, and leaves stdin whole for the lines after it."""
    call = f'{_call(name)} "$@"'
    if name == "pre-commit":
        return f"{call} || exit"
    return f'v=$(mktemp); cat >"$v"; exec <"$v" 9<"$v"; rm "$v"; {call} <&9 || exit'


def is_called(repository: Repository, name: str) -> bool:
    """Whether git reaches our check: by its configuration, our shim, the pre-commit framework or the user's hook."""
    if not os.access(repository.common / _OWN / f"{name}.vibe", os.X_OK):
        return False
    if repository.settings.get(f"{_SECTION}.event") == name and _runs_configured_hooks(repository):
        return True
    folder = repository.git.cwd / (elsewhere(repository) or repository.common / "hooks")
    if not os.access(folder / name, os.X_OK):
        return False
    callers = [folder / name, folder / f"{name}.legacy", _written_by_hand(folder) / name]
    return any(_is_ours(path) or f"{name}.vibe".encode() in path.read_bytes() for path in callers if path.is_file())


def uninstall(repository: Repository) -> list[str]:
    """Removes our hooks, puts back what was there, and returns the names of those removed."""
    folder = repository.common / "hooks"
    own = repository.common / _OWN
    removed = []
    repository.git.maybe("config", "--remove-section", _SECTION)
    for name in (*CLIENT, *SERVER):
        _put_back(folder, own, name)
        if (check := own / f"{name}.vibe").exists():
            check.unlink()
            removed.append(name)
    for link in own.glob("*"):
        if link.is_symlink() and link.readlink() == Path("../hooks", link.name):
            link.unlink()
    return removed
