"""The ledger's machinery, called in this process on a clone's real repository."""

import os
import time
from unittest.mock import patch

from support import ID_LENGTH

from vibegit.ledger.writer import Draft
from vibegit.model import events as ev
from vibegit.model.names import new_id
from vibegit.model.proof import Terms
from vibegit.operations.workspace import Workspace


class Notebook:
    """A console that keeps its warnings."""

    def __init__(self):
        self.warnings = []

    def warn(self, text):
        self.warnings.append(text)

    def note(self, text):
        pass

    def progress(self, text, share=None):
        pass


def enter(clone, monkeypatch):
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in clone.env.items():
        monkeypatch.setenv(name, value)
    return again(clone)


def again(clone):
    """As another process would see it."""
    return Workspace(clone.path, Notebook())


def acting(clone, deed):
    """Calls the operations in this process, as that clone's user."""
    with patch.dict(os.environ, clone.env, clear=True):
        return deed(again(clone))


def launched(agent="sh", skill="implement", **more):
    return ev.Launched(agent, skill, "0" * ID_LENGTH, Terms(), 3600.0, **more)


def failed_run(space, files=None):
    """Records a run that is x, and returns its id."""
    run = new_id("impl", time.time(), os.urandom(3))
    ended = ev.Ended("exited", 1, os.urandom(ID_LENGTH // 2).hex())
    proved = ev.Proved(ended.result, Terms(), ev.Proof())
    space.writer.append(lambda: [Draft(run, launched(), files or {}), Draft(run, ended), Draft(run, proved)])
    return run
