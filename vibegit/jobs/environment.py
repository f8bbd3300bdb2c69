"""The environment variables that a job gets."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from vibegit.git.repository import Repository, unlocated_environment

LAUNCHERS = "VIBE_LAUNCHED_BY"
_SHIM = Path(__file__).parents[1] / "data/shim"
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "PATH")
# Keys, what an enclosing run or test left behind, and a build folder that would be shared between cells.
_WITHHELD = frozenset({
    "VIBE_KEY", "SSH_AUTH_SOCK", "VIBE_RUN_ID", "VIBE_AGENT", "VIBE_SKILL", "VIBE_REPORT", "VIBE_BRIEF", "VIBE_STAGE",
    "VIBE_JUNIT", "VIBE_JEST_JSON", "PYTEST_CURRENT_TEST", "OLDPWD", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR",
})  # fmt: skip


def environment(
    repository: Repository, checkout: Path, links: Collection[str], pass_env: Collection[str]
) -> dict[str, str]:
    """The user's environment, less their keys, and with this checkout wherever it pointed into theirs."""
    withheld = _WITHHELD - (set(pass_env) & {"SSH_AUTH_SOCK"})
    env = {name: value for name, value in unlocated_environment().items() if name not in withheld}
    homes = [repository.top] if repository.top else []
    homes += [repository.common.parent] if repository.common.name == ".git" else []
    for name in _SEARCH_PATHS:
        entries = [_moved(entry, homes, checkout) for entry in env.get(name, "").split(os.pathsep) if entry]
        if name == "PYTHONPATH":
            entries = [str(_SHIM), *(entry for entry in entries if entry != str(_SHIM))]
        if name == "PATH" and (own := Path(sys.executable).with_name("git-vibe")).exists():
            entries.append(str(own.parent))
        if entries:
            env[name] = os.pathsep.join(dict.fromkeys(entries))
    _extend(env, "VIBE_OTHER_CHECKOUTS", homes)
    _extend(env, LAUNCHERS, [repository.common.resolve()])
    if ".venv" in links:
        env["UV_NO_SYNC"] = "1"  # uv would point the user's editable install at a folder that is about to go
    return env | {"PWD": str(checkout), "VIBE_CHECKOUT": str(checkout)}


def _extend(env: dict[str, str], name: str, paths: list[Path]) -> None:
    env[name] = "\n".join([*map(str, paths), *env.get(name, "").splitlines()])


def _moved(entry: str, homes: list[Path], checkout: Path) -> str:
    path = Path(entry)
    for home in homes if path.is_absolute() else ():
        if path.resolve().is_relative_to(home) and (own := checkout / path.resolve().relative_to(home)).exists():
            return entry if own.resolve() == path.resolve() else str(own)
    return entry
