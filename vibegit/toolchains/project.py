"""One tree of a project, as toolchains see it."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple


class Project(NamedTuple):
    """`read` gives a tracked file, or None. `checkout` is the user's, which has what git does not track."""

    paths: Collection[str]
    read: Callable[[str], bytes | None]
    checkout: Path
