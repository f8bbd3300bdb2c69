"""Attaches the plugin where `sitecustomize` did not load, as under `PYTHONPATH=src pytest` or `python -I`.

`$PYTEST_ADDOPTS` holds `--vibe-hook` and this folder. On its first reading of the options pytest does not know that
one, takes the folder for a path to test, and loads this file. From then on the folder is only the option's value.
"""

from __future__ import annotations

import os
import shlex
import sys
from importlib import import_module
from typing import Any


def pytest_addoption(parser: Any, pluginmanager: Any) -> None:
    parser.addoption("--vibe-hook", help="set by git vibe")
    config = pluginmanager.get_plugin("pytestconfig")
    given = config.invocation_params.args
    words = [*config.getini("addopts"), *shlex.split(os.environ["PYTEST_ADDOPTS"]), *map(str, given)]

    hooks = os.path.dirname(os.path.dirname(__file__))
    sys.path.append(hooks)
    journal = import_module("vibe_hooks.pytest_start").start(given)
    if journal is not None:
        pluginmanager.register(import_module("vibe_hooks.pytest_plugin").Plugin(journal))
    sys.path[:] = [entry for entry in sys.path if entry != hooks]

    # This folder stood in the way of the project's own first conftests.
    config.known_args_namespace.file_or_dir = parser.parse_known_args(words).file_or_dir
    config.pytest_load_initial_conftests(config)
