"""Loaded by every Python that a job starts, so that it imports the code of the job's checkout and never the user's.

A virtual environment that jobs get a view of needs none of this. It is for editable installs elsewhere: in conda, the
system's Python or the user's site folder. It runs after their `.pth` files, under any interpreter from 3.7 on.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_OWN = os.environ.get("VIBE_CHECKOUT", "")
_OTHERS = os.environ.get("VIBE_OTHER_CHECKOUTS", "").splitlines()


def _moved(path: str) -> str | None:
    """The same place in this checkout, for a path in one of the user's that is not a part of Python itself."""
    real = os.path.realpath(path) + os.sep
    library = os.path.join(os.path.realpath(sys.base_prefix), "lib")
    if path.startswith(_OWN) or real.startswith(library) or "/site-packages/" in real:
        return None
    for other in _OTHERS:
        if real.startswith(other + os.sep):
            return os.path.normpath(os.path.join(_OWN, real[len(other) + 1 :]))
    return None


class _Redirected:
    """Stands in for the import hook of an editable install."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        origin = _moved(spec.origin) if spec and spec.origin else None
        if origin is None:
            return spec
        return spec_from_file_location(name, origin) if os.path.exists(origin) else None


def _redirect_imports() -> None:
    """A folder that this checkout lacks is lost with it, unless PYTHONPATH asks for the user's."""
    asked_for = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    for position, entry in enumerate(sys.path):
        moved = _moved(entry) if os.path.isabs(entry) else None
        if moved and (os.path.exists(moved) or entry not in asked_for):
            sys.path[position] = moved
    for position, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[position] = _Redirected(finder)


def _load_the_one_this_shadows() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


if _OWN:
    _redirect_imports()
_load_the_one_this_shadows()
