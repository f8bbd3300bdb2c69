"""Opens the proof engine to read changes, which runs nothing and so needs no sandbox."""

from contextlib import AbstractContextManager

from vibegit.model.config import Permissions
from vibegit.operations.proving.engine import remembered_tests
from vibegit.operations.workspace import Workspace
from vibegit.proof.cell import Surroundings
from vibegit.proof.engine import Engine, open_engine
from vibegit.proof.remembered import RememberedTests


def reading_engine(space: Workspace) -> AbstractContextManager[Engine]:
    remembered = RememberedTests(remembered_tests(space.repository), recall=False, keep=False)
    return open_engine(space.checkouts, Surroundings(permissions=Permissions()), remembered)
