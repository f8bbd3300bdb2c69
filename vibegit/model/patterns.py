"""Path patterns, which read as in `.gitignore`."""

import re
from collections.abc import Sequence
from functools import cache

from pathspec import PathSpec
from pathspec.pattern import Pattern

from vibegit.model.errors import Refusal

_SIMPLE = re.compile(r"!?[\w.*?/-]+")


class Patterns:
    """There are hundreds of built-in ones, so a simple pattern is compiled only once a path holds its longest word."""

    def __init__(self, patterns: Sequence[str]) -> None:
        plain = [each.removeprefix("./") for each in patterns]
        self._last_first = [(_longest_word(each), each) for each in reversed(plain)]
        for word, pattern in self._last_first:
            if not word:
                _compiled(pattern)  # which refuses a faulty one

    def decides(self, path: str) -> bool | None:
        """What the last pattern that fits says, if any fits."""
        for word, pattern in self._last_first:
            if word in path and (answer := _compiled(pattern).check_file(path).include) is not None:
                return answer
        return None

    def matches(self, path: str) -> bool:
        return bool(self.decides(path))


def _longest_word(pattern: str) -> str:
    """Text that every path which fits the pattern holds. It is empty unless the pattern is simple."""
    if not _SIMPLE.fullmatch(pattern):
        return ""
    return max(re.split("[!*?/]", pattern), key=len)


@cache
def _compiled(pattern: str) -> PathSpec[Pattern]:
    try:
        return PathSpec.from_lines("gitignore", [pattern], backend="simple")
    except ValueError, re.PatternError:
        raise Refusal("bad_config", f"{pattern!r} is not a pattern", "write it as you would in .gitignore") from None


_reports = cache(Patterns)


def is_report(path: str, patterns: tuple[str, ...]) -> bool:
    """Only Markdown can be a report, so no pattern can hide code from the proof."""
    if not path.lower().endswith((".md", ".markdown")):
        return False
    return _reports(patterns).matches(path) or _reports(patterns).matches(path.lower())
