"""Path patterns, which read as in `.gitignore`."""

from collections.abc import Sequence
from functools import cache

from pathspec import PathSpec

from vibegit.model.errors import Refusal


class Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        try:
            self._spec = PathSpec.from_lines(
                "gitignore", [each.removeprefix("./") for each in patterns], backend="simple"
            )
        except ValueError as error:
            raise Refusal("bad_config", str(error), "write it as you would in .gitignore") from None

    def decides(self, path: str) -> bool | None:
        """What the last pattern that fits says, if any fits."""
        return self._spec.check_file(path).include

    def matches(self, path: str) -> bool:
        return bool(self.decides(path))


_compiled = cache(Patterns)


def is_report(path: str, patterns: tuple[str, ...]) -> bool:
    """Only Markdown can be a report, so no pattern can hide code from the proof."""
    if not path.lower().endswith((".md", ".markdown")):
        return False
    return _compiled(patterns).matches(path) or _compiled(patterns).matches(path.lower())
