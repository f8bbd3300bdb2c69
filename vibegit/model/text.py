"""Small pieces of wording, and the guard that keeps other people's text from acting on a terminal."""

import re
import time
from collections.abc import Iterable

_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out control and direction characters as JSON does. Newlines and tabs stay."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str, limit: int = 200) -> str:
    """The text on one printable line, cut to the limit."""
    return clip(printable(" ".join(text.split())), limit)


def headline(prompt: str, limit: int = 72) -> str:
    """A prompt's first line, as a title."""
    return one_line(prompt.strip().partition("\n")[0].lstrip("# "), limit)


def clip(text: str, limit: int) -> str:
    """The text, cut to the limit with an ellipsis."""
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def abbreviate(names: Iterable[str], limit: int = 5) -> str:
    """The first few names in order, and how many more there are."""
    ordered = sorted(names)
    shown = ", ".join(clip(name, 160) for name in ordered[:limit])
    if len(ordered) > limit:
        return f"{shown} and {len(ordered) - limit} more"
    return shown


def count(number: int, noun: str) -> str:
    """Such as `1 run` or `2,048 runs`."""
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"


def timestamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
