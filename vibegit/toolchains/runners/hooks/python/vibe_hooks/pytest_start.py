"""Adds the plugin to each pytest that this process starts, before any option is read."""

from __future__ import annotations

import os
import sys
from typing import Any

from .journal import Journal, without_hook_option

_RUN_NO_TESTS = {"--version", "-V", "--help", "-h"}


def attach(config_module: Any, controller_journal: str | None = None) -> None:
    """Has pytest load the plugin. In a worker of pytest-xdist, `controller_journal` is the journal to add to."""
    prepare = config_module._prepareconfig

    def prepare_with_plugin(args: Any = None, plugins: Any = None, **options: Any) -> Any:
        journal: Journal | None
        if controller_journal:
            journal = Journal(controller_journal)
            config_module._prepareconfig = prepare  # a pytest that a test starts is no part of this run
        else:
            journal = start(args)
            config_module._prepareconfig = prepare_with_plugin
        if journal is None:
            if "PYTEST_ADDOPTS" in os.environ:
                os.environ["PYTEST_ADDOPTS"] = without_hook_option(os.environ["PYTEST_ADDOPTS"])
            return prepare(args, plugins, **options)
        from .pytest_plugin import Plugin

        try:
            return prepare(args, [*(plugins or ()), Plugin(journal)], **options)
        except BaseException:
            journal.close()
            raise

    config_module._prepareconfig = prepare_with_plugin


def start(args: object) -> Journal | None:
    words = args if isinstance(args, (list, tuple)) else sys.argv[1:]
    if _RUN_NO_TESTS.intersection(words):
        return None
    return Journal.start("pytest")
