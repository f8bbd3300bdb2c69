"""Tells which cases in a results file a hook has reported already.

Each JUnit writer names tests in a way of its own, so names are compared by their words. One equal name could be
chance. A file in which most are equal comes from a runner that has a hook.
"""

import re
from collections.abc import Iterable

from vibegit.toolchains.results import Case, Report, TestId

_NOISE = re.compile(r"(?<= at )0x[0-9a-f]*|@\w+$")  # an address, or a group of pytest-xdist
_LONGEST_NAME = 40  # words


class Overlap:
    def __init__(self, from_hooks: Report) -> None:
        self._ids = {name for test, case in from_hooks.cases.items() for name in (str(test), *case.aliases)}
        self._has_failure = bool(from_hooks.having("failed", "unloaded"))
        self._endings: set[str] | None = None

    def new_cases(self, from_file: Report) -> dict[TestId, Case]:
        """A failure is never dropped in favour of hooks that saw none."""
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
        if self._endings is None:
            names = (_words(name) for name in self._ids)
            self._endings = {" ".join(words[start:]) for words in names for start in range(len(words))}
        return " ".join(_words(str(test).split("::", 2)[-1])) in self._endings


def _in_groups_of(some: set[TestId], tests: Iterable[TestId]) -> set[TestId]:
    groups = set(map(_group, some))
    return {test for test in tests if _group(test) in groups}


def _group(test: TestId) -> tuple[str, str]:
    return test.file, test.name.partition("::")[0] if "::" in test.name else ""


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _NOISE.sub("", name))[-_LONGEST_NAME:]
