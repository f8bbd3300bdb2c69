"""Tells which cases in a results file a hook has reported already.

Each JUnit writer names tests in a way of its own, so names are compared by their words. One equal name could be
chance. A file in which most are equal comes from a runner that has a hook.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from vibegit.toolchains.results import Case, Report, TestId

_NOISE = re.compile(r"(?<= at )0x[0-9a-f]*|@\w+$")  # an address, or a group of pytest-xdist
_LONGEST_NAME = 40  # words


class Overlap:
    def __init__(self, from_hooks: Report) -> None:
        self._ids = {name for test, case in from_hooks.cases.items() for name in (str(test), *case.aliases)}
        self._has_failure = bool(from_hooks.having("failed", "unloaded"))

    def new_cases(self, from_file: Report) -> dict[TestId, Case]:
        """The file's cases that no hook has reported. A failure is never dropped in favour of hooks that saw none."""
        cases = from_file.cases
        same = self._with_same_id(cases)
        ran = cases.keys() - from_file.having("skipped")
        alike = {test for test in ran if test in same or self._is_alike(test)}
        if len(alike) * 2 > len(ran) or not ran:
            same = _in_groups_of(alike, cases) | from_file.having("skipped", "unloaded")
        if not self._has_failure:
            same -= from_file.having("failed", "unloaded")
        return {test: case for test, case in cases.items() if test not in same}

    def _with_same_id(self, cases: dict[TestId, Case]) -> set[TestId]:
        return {test for test, case in cases.items() if self._ids.intersection((str(test), *case.aliases))}

    def _is_alike(self, test: TestId) -> bool:
        """Whether its own name is how some reported id ends."""
        return " ".join(_words(str(test).split("::", 2)[-1])) in self._endings

    @cached_property
    def _endings(self) -> set[str]:
        endings: set[str] = set()
        for words in map(_words, self._ids):
            endings.update(" ".join(words[start:]) for start in range(len(words)))
        return endings


def _in_groups_of(some: set[TestId], tests: Iterable[TestId]) -> set[TestId]:
    groups = set(map(_group, some))
    return {test for test in tests if _group(test) in groups}


def _group(test: TestId) -> tuple[str, str]:
    """The test's file, and its class or suite if it has one."""
    suite, separator, _ = test.name.partition("::")
    return (test.file, suite) if separator else (test.file, "")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _NOISE.sub("", name))[-_LONGEST_NAME:]
