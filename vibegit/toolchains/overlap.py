"""Tells which cases in a results file a hook has reported already.

Each JUnit writer names tests in a way of its own, so names are compared by their words. One equal name could be
chance. A file in which most are equal comes from a runner that has a hook.
"""

import re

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
        ran = [test for test, case in cases.items() if case.result != "skipped"]
        same = {test for test, case in cases.items() if self._ids.intersection((str(test), *case.aliases))}
        alike = {test for test in ran if test in same or self._is_alike(test)}
        if len(alike) * 2 > len(ran) or not ran:
            groups = {_group(test) for test in alike}
            same = {test for test in cases if _group(test) in groups or cases[test].result in ("skipped", "unloaded")}
        if not self._has_failure:
            same -= from_file.having("failed", "unloaded")
        return {test: case for test, case in cases.items() if test not in same}

    def _is_alike(self, test: TestId) -> bool:
        """Whether its own name is how some reported id ends."""
        if self._endings is None:
            names = (_words(name) for name in self._ids)
            self._endings = {" ".join(words[start:]) for words in names for start in range(len(words))}
        return " ".join(_words(str(test).split("::", 2)[-1])) in self._endings


def _group(test: TestId) -> tuple[str, str]:
    return test.file, test.name.partition("::")[0] if "::" in test.name else ""


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", _NOISE.sub("", name))[-_LONGEST_NAME:]
