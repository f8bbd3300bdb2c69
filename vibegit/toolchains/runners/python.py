"""What pytest and unittest have in common."""

import os
import re
import shutil
from pathlib import Path

INTERPRETER = re.compile(r"(?:.*/)?(?:python|pypy)[\d.]*")

_HOOKS = Path(__file__).parent / "hooks/python"


def attach_hooks(env: dict[str, str], folder: Path) -> Path:
    """Has every Python load the hooks, and returns where they are. They are copied, so that any job can read them."""
    hooks = folder / "python"
    if not hooks.exists():
        shutil.copytree(_HOOKS, hooks, ignore=shutil.ignore_patterns("__pycache__"))
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(hooks), env.get("PYTHONPATH"))))
    return hooks
