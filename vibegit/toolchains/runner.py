"""What the proof asks of a test runner."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from vibegit.toolchains.mixed import Mixed
from vibegit.toolchains.project import Project


class Detected(NamedTuple):
    """One part of a project's gate. With no command, it is a part that cannot run here, and `left_out` says why."""

    command: str | None
    link: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()


class Collected(NamedTuple):
    """What a project's settings make into tests, beyond the runner's defaults."""

    patterns: tuple[str, ...] = ()
    doctests: bool = False


class Runner(Protocol):
    """One test runner. Its patterns read as in `.gitignore`."""

    @property
    def name(self) -> str: ...

    @property
    def test_files(self) -> tuple[str, ...]:
        """Patterns for the files that hold its tests, unless it is told otherwise."""

    @property
    def configuration(self) -> tuple[str, ...]:
        """Patterns for the files that have a say in what it runs."""

    @property
    def mixed_files(self) -> Mapping[str, Mixed]:
        """Files of which only a part configures it, by name."""

    @property
    def builds_to_list(self) -> bool:
        """Whether it must compile the project to list its tests, so that a second checkout would be dear."""

    @property
    def build_folders(self) -> tuple[str, ...]:
        """Patterns for output that it keeps up to date itself, and that may stay from one tree to the next."""

    def is_started_by(self, words: list[str]) -> bool:
        """Whether a simple command, as its words, starts this runner to run tests."""

    def collected(self, project: Project, command: str) -> Collected:
        """What the project's settings and the command make into tests, beyond `test_files`."""

    def detect(self, project: Project) -> list[Detected]:
        """Its part of the project's gate. Empty if the project does not use it."""

    def attach(self, env: dict[str, str], folder: Path) -> None:
        """Changes `env` so that the runner, however it is started, obeys the request and writes to the journal."""
