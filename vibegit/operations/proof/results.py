"""Per-test results, whichever runner gave them."""

import re
from dataclasses import dataclass, field
from typing import Literal

Result = Literal["passed", "skipped", "failed", "unloaded"]
LIMIT = 64 << 20  # bytes of results from one run of a verifier

_WORST: tuple[Result, ...] = ("passed", "skipped", "failed", "unloaded")
_COLOUR = re.compile(r"(?:\x1b|#x1B)\[[0-9;?]*[A-Za-z]")
_UNSTABLE = re.compile(r" \(line \d+\)|(?<= at )0x[0-9a-f]{6,}")  # parts of an id that differ between checkouts


def without_colour(text: str) -> str:
    """Runners colour their output, and pytest spells the escape character out in XML."""
    return _COLOUR.sub("", text)


class BrokenResults(Exception):
    pass


@dataclass
class Results:
    """`unloaded` is the stand-in case for a file that the runner could not load. A message's first line sums it up."""

    cases: dict[str, Result] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    cut_short: bool = False  # the runner stopped in the middle of a test

    def add(self, test: str, result: Result, message: str = "") -> None:
        """Of two cases with one id, the worse stands."""
        test = _UNSTABLE.sub("", test)
        self.cases[test] = max(result, self.cases.get(test, result), key=_WORST.index)
        if result in ("failed", "unloaded") and (message := message.strip()):
            self.messages[test] = message[:1000]

    def named(self, *results: Result) -> set[str]:
        return {test for test, result in self.cases.items() if result in results}
