"""The environment variables that a job gets."""

import os
import sys
from collections.abc import Collection
from functools import cache
from pathlib import Path

from vibegit.git.repository import Repository, unlocated_environment
from vibegit.jobs.links import user_checkouts
from vibegit.model.secrets import is_secret_name

LAUNCHERS = "VIBE_LAUNCHED_BY"  # the git folders of the repositories that this process is a job of, innermost first
_SHIM = Path(__file__).parents[1] / "data/shim"
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "PATH")
# The runner key, what an enclosing run or test left behind, and a build folder that would be shared between cells.
_NEVER_PASSED = frozenset({
    "VIBE_KEY", "VIBE_RUN_ID", "VIBE_AGENT", "VIBE_SKILL", "VIBE_REPORT", "VIBE_BRIEF", "VIBE_STAGE",
    "VIBE_JUNIT", "VIBE_JEST_JSON", "PYTEST_CURRENT_TEST", "OLDPWD", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR",
})  # fmt: skip


def environment(repository: Repository, checkout: Path, pass_env: Collection[str]) -> dict[str, str]:
    """The user's environment, less their keys and secrets, and with this checkout wherever it pointed into theirs."""
    withheld = {"SSH_AUTH_SOCK", *secret_variables()}.difference(pass_env) | _NEVER_PASSED
    env = {name: value for name, value in unlocated_environment().items() if name not in withheld}
    theirs = user_checkouts(repository)
    for name in _SEARCH_PATHS:
        entries = [_moved(entry, theirs, checkout) for entry in env.get(name, "").split(os.pathsep) if entry]
        if entries := _with_ours(name, entries):
            env[name] = os.pathsep.join(dict.fromkeys(entries))
    _prepend(env, "VIBE_OTHER_CHECKOUTS", theirs)
    _prepend(env, LAUNCHERS, [repository.common.resolve()])
    if setting := repository.settings.get("vibe.sandbox"):
        env.setdefault("VIBE_SANDBOX", setting)  # for a worker's `check`, whose repository lacks the setting
    return env | {"PWD": str(checkout), "VIBE_CHECKOUT": str(checkout)}


def secret_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if is_secret_name(name)}


def _with_ours(name: str, entries: list[str]) -> list[str]:
    """Adds the import shim to PYTHONPATH, and `git vibe` itself to PATH."""
    if name == "PYTHONPATH":
        return [str(_SHIM), *entries]
    if name == "PATH" and (program := Path(sys.executable).with_name("git-vibe")).exists():
        return [*entries, str(program.parent)]
    return entries


def _prepend(env: dict[str, str], name: str, paths: list[Path]) -> None:
    env[name] = "\n".join([*map(str, paths), *env.get(name, "").splitlines()])


@cache
def _real(entry: str) -> Path:
    """Where an entry leads. It is kept, since each trial asks several times for every entry of PATH."""
    return Path(os.path.realpath(entry))


def _moved(entry: str, users_checkouts: list[Path], checkout: Path) -> str:
    """An entry of a search path, in the job's checkout if it was in the user's and the job's has it too."""
    if not Path(entry).is_absolute():
        return entry
    path = _real(entry)
    for theirs in users_checkouts:
        if path.is_relative_to(theirs) and (own := checkout / path.relative_to(theirs)).exists():
            return entry if own.resolve() == path else str(own)
    return entry
