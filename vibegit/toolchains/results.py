"""What is asked of the test runners in one run of a command, and what they report."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Result = Literal["passed", "listed", "skipped", "failed", "unloaded"]  # from the best to the worst


class TestId(NamedTuple):
    """A test, named the same in every checkout. Without a name it stands for the whole file."""

    file: str  # from the top of the repository; empty where the runner cannot tell
    name: str = ""

    def __str__(self) -> str:
        return "::".join(part for part in self if part)


class Case(NamedTuple):
    """What became of one test. A file that could not be loaded is one `unloaded` case without a name."""

    result: Result
    message: str = ""  # of a failure; its first line is the error
    family: str = ""  # the name without its parameters, for a test that has some
    step: int | None = None  # the place in `Report.steps` of the runner that reported it
    aliases: tuple[str, ...] = ()  # other ids by which a contract or a ledger may know it


class Request(NamedTuple):
    """Which tests to run, and how. A runner may run more than is chosen, but never a known failure."""

    chosen: frozenset[TestId] | None = None  # None for all
    list_only: bool = False
    stop_at_failure: bool = False
    known_failures: tuple[str, ...] = ()  # as `proof.known_failures` has them


class TestStep(NamedTuple):
    """One start of a runner, as it was observed. It can be repeated without the rest of the command."""

    runner: str
    command: tuple[str, ...]
    folder: str
    env: dict[str, str]
    passed: bool | None  # by the runner's own account; None if it did not reach its end


@dataclass
class Report:
    """All that the runners of one command reported. Cases are in the order in which they ran."""

    cases: dict[TestId, Case] = field(default_factory=dict)
    steps: list[TestStep] = field(default_factory=list)
    verifier_files: set[str] = field(default_factory=set)  # that runners took tests, set-up or settings from
    cut_short: bool = False  # a runner did not reach its end

    def having(self, *results: Result) -> set[TestId]:
        return {test for test, case in self.cases.items() if case.result in results}

    @property
    def can_choose(self) -> bool:
        """Whether every test came from a runner that takes requests."""
        return bool(self.steps) and all(case.step is not None for case in self.cases.values())


class BrokenResults(Exception):
    """What a runner left cannot be read."""
