"""What pytest and unittest have in common: one set of hooks, which every Python loads."""

import os
import re
import shlex
import shutil
from pathlib import Path

_HOOKS = Path(__file__).parent / "hooks/python"
_TO_THE_ROOT = "/.." * 64
_NEEDS_PYTHONPATH = re.compile(r"unittest|manage\.py|runtests|django")


def attach_hooks(env: dict[str, str], folder: Path) -> None:
    """Has every Python load the hooks. They are copied, so that any job can read them."""
    hooks = folder / "python"
    if not hooks.exists():
        shutil.copytree(_HOOKS, hooks, ignore=shutil.ignore_patterns("__pycache__"))
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(hooks), env.get("PYTHONPATH"))))


def guard_hooks(env: dict[str, str], folder: Path, command: str, checkout: Path) -> None:
    """Keeps the hooks under a command that replaces PYTHONPATH. Each way is left out where it could do harm."""
    makefile = checkout / "Makefile"
    if "make" in command and makefile.is_file():
        command += makefile.read_text(errors="replace")
    if "--noconftest" not in command:
        _add_pytest_option(env, folder / "python/vibe_hooks")
    if "PYTHONPATH" in command and _NEEDS_PYTHONPATH.search(command):
        _add_stand_ins(env, folder / "python/bin")


def _add_pytest_option(env: dict[str, str], package: Path) -> None:
    """Has pytest load the hooks' `conftest.py`, which says how.

    A path that starts with a dash has no say in pytest's rootdir, and one with a space is not read as an option.
    """
    path = shlex.quote(f"- {_TO_THE_ROOT}{package}")
    env["PYTEST_ADDOPTS"] = f"--vibe-hook {path} {env.get('PYTEST_ADDOPTS', '')}"


def _add_stand_ins(env: dict[str, str], stand_ins: Path) -> None:
    """Puts a `python` first on PATH that restores the hooks. It misleads a script that asks where Python is."""
    path = env.get("PATH", os.defpath)
    stand_ins.mkdir()
    for name in ("python", "python3"):
        if shutil.which(name, path=path):
            shutil.copyfile(_HOOKS / "python.sh", stand_ins / name)
            (stand_ins / name).chmod(0o755)
    env["PATH"] = os.pathsep.join((str(stand_ins), path))
