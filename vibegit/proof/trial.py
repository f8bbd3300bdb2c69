"""A trial is one run of the verifier, or of a part of it, on one tree. Its outcome is what was seen."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from vibegit.model.proof import Sandbox
from vibegit.toolchains.results import Report, Request, Result, TestId, TestStep

# A verifier that gives only an exit code counts as one test. That of a package has its folder for a file.
THE_VERIFIER = TestId("", "the verifier")
_NOT_FOUND = (126, 127)


def is_whole_verifier(test: TestId) -> bool:
    return test.name == THE_VERIFIER.name


@dataclass(frozen=True, kw_only=True)
class Trial:
    name: str
    tree: str
    request: Request = field(default_factory=Request)
    steps: tuple[TestStep, ...] = ()  # to run alone, in place of the whole command
    patience: float | None = None  # seconds, where that is less than the contract's timeout
    sabotage: str | None = None  # a command to run just before the verifier


@dataclass(kw_only=True)
class Outcome:
    """`infrastructure_error` says why the verifier could not be run or read, and `killed` why it did not end."""

    tree: str = ""
    exit_code: int | None = None
    report: Report | None = None
    excused: frozenset[TestId] = frozenset()  # known failures that the runner could not leave out
    seconds: float = 0
    infrastructure_error: str | None = None
    failed_step: str | None = None  # such as "install" or "set-up", where the verifier was not reached
    killed: str | None = None
    rewritten: frozenset[str] = frozenset()  # tracked files that the verifier changed
    changed_by_setup: frozenset[str] = frozenset()
    output: str = ""
    log: str | None = None  # the digest of its log
    sandbox: Sandbox = "none"

    def having(self, *results: Result) -> set[TestId]:
        return self.report.having(*results) if self.report else set()

    @cached_property
    def green(self) -> set[TestId]:
        return self.having("passed")

    @cached_property
    def red(self) -> set[TestId]:
        """The tests that failed and the files that did not load, without those that are excused."""
        return self.having("failed", "unloaded") - self.excused

    @property
    def rests_on_exit_code(self) -> bool:
        """Whether the verifier, or that of some package, gave no per-test results."""
        return self.report is None or any(map(is_whole_verifier, self.report.cases))

    @property
    def command_not_found(self) -> bool:
        return self.exit_code in _NOT_FOUND and not self.red

    @property
    def exits_cleanly(self) -> bool:
        """Whether the exit code is 0, or there are excused failures to account for it."""
        return not self.killed and (self.exit_code == 0 or (bool(self.excused) and not self.red))

    @property
    def runners_agree(self) -> bool:
        """Whether every runner reached its end, and found nothing wrong."""
        if self.report is None:
            return True
        return not self.red and not self.report.cut_short and all(step.passed for step in self.report.steps)

    @property
    def ok(self) -> bool:
        return not self.infrastructure_error and self.exits_cleanly and self.runners_agree


RunTrial = Callable[[Trial], Outcome]
