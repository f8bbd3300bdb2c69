"""The hooks for Python's test runners. They run in the project's interpreter: 3.8 or later, with nothing installed.

This module loads with every Python, so it imports nothing that is not loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# As the process was started, before the project's code could change them.
ENVIRONMENT = dict(os.environ)
try:
    FOLDER = os.getcwd()
except OSError:
    FOLDER = "/"

_HOOKS = {
    "_pytest.config": "pytest_start",
    "unittest": "unittest_start",
    "django.test.runner": "django_start",
}


def watch_imports() -> None:
    if not any(isinstance(finder, _Watcher) for finder in sys.meta_path):  # a verifier may run a proof in its turn
        sys.meta_path.insert(0, _Watcher())


class _Watcher:
    """An import hook that hands a runner's module, once it has loaded, to the `attach` of its hook."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _HOOKS:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        for finder in others:
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                loader: Any = _Loader(spec.loader)
                spec.loader = loader
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        __import__(f"{__name__}.{_HOOKS[module.__name__]}", fromlist=["attach"]).attach(module)
