"""What pytest and unittest have in common: one set of hooks, which every Python loads."""

import os
import re
import shutil
from pathlib import Path

_HOOKS = Path(__file__).parent / "hooks/python"
_NEEDS_PYTHONPATH = re.compile(r"unittest|manage\.py|runtests|django")


def attach_hooks(env: dict[str, str], folder: Path) -> Path:
    """Has every Python load the hooks, and returns where they are. They are copied, so that any job can read them."""
    hooks = folder / "python"
    if not hooks.exists():
        shutil.copytree(_HOOKS, hooks, ignore=shutil.ignore_patterns("__pycache__"))
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(hooks), env.get("PYTHONPATH"))))
    return hooks


def guard_hooks(env: dict[str, str], folder: Path, command: str, checkout: Path) -> None:
    """Keeps unittest's hook under `PYTHONPATH=src python -m unittest`, by a stand-in for `python` on PATH.

    A script can be misled by where it finds `python`, so only a command or makefile that needs the stand-in gets it.
    """
    makefile = checkout / "Makefile"
    if "make" in command and makefile.is_file():
        command += makefile.read_text(errors="replace")
    if "PYTHONPATH" not in command or not _NEEDS_PYTHONPATH.search(command):
        return
    path, stand_ins = env.get("PATH", os.defpath), folder / "python/bin"
    stand_ins.mkdir()
    for name in ("python", "python3"):
        if shutil.which(name, path=path):
            shutil.copyfile(_HOOKS / "python.sh", stand_ins / name)
            (stand_ins / name).chmod(0o755)
    env["PATH"] = os.pathsep.join((str(stand_ins), path))
