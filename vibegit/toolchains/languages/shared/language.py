"""Makes a `Language` of a language's rules."""

from collections import Counter
from collections.abc import Callable

from vibegit.toolchains.language import SourceChange, TestFileChange, Unparsable
from vibegit.toolchains.languages.shared import loading, tripwire
from vibegit.toolchains.languages.shared.comparison import Comparison
from vibegit.toolchains.languages.shared.rules import Rules
from vibegit.toolchains.languages.shared.syntax import Source, line
from vibegit.toolchains.mixed import Mixed


class SyntaxLanguage:
    """A `Language` that gets every answer from a syntax tree."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules

    def compare(self, path: str, before: bytes, after: bytes) -> SourceChange:
        if before == after or path.endswith(self._rules.inert_suffixes):
            return SourceChange()
        return self._compared(path, before, after, lambda rules, old, new: Comparison(rules, old, new).change())

    def compare_tests(self, path: str, before: bytes, after: bytes) -> TestFileChange:
        if before == after or path.endswith(self._rules.inert_suffixes):
            return TestFileChange()
        return self._compared(path, before, after, loading.compare_tests)

    def suspicious(self, path: str, source: bytes) -> set[str]:
        return tripwire.suspicious(self._rules, self._parsed(path, source))

    def exits_on_loading(self, path: str, source: bytes) -> bool:
        return loading.exits_on_loading(self._rules, self._parsed(path, source))

    def inline_tests(self, *, doctests: bool) -> Mixed | None:
        return self._rules.inline_tests(doctests=doctests)

    def _parsed(self, path: str, data: bytes) -> Source:
        return Source(self._rules.grammar_for(path), path, data)

    def _compared[Change](
        self, path: str, before: bytes, after: bytes, compare: Callable[[Rules, Source, Source], Change]
    ) -> Change:
        old, new = self._parsed(path, before), self._parsed(path, after)
        _require_same_errors(new, old, "line")
        if after:
            _require_same_errors(old, new, "its earlier version's line")
        try:
            return compare(self._rules, old, new)
        except RecursionError:
            raise Unparsable(f"{path} is nested too deeply") from None


def _require_same_errors(source: Source, other: Source, place: str) -> None:
    """Raises Unparsable for a line that the grammar cannot read, unless the other version has that line too."""
    errors = source.errors()
    if not errors:
        return
    shared = Counter(tuple(other.whole_lines(error).split()) for error in other.errors())
    for error in errors:
        words = tuple(source.whole_lines(error).split())
        if not shared[words]:
            raise Unparsable(f"{source.path} cannot be read at {place} {line(error)}")
        shared[words] -= 1
