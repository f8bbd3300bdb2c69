"""Small pieces of wording, and the guard that keeps other people's text from acting on a terminal."""

import re
import time
from collections.abc import Iterable

_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spells out control and direction characters as JSON does. Newlines and tabs stay."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str, limit: int = 200) -> str:
    return clip(printable(" ".join(text.split())), limit)


def headline(prompt: str, limit: int = 72) -> str:
    """A prompt's first line, as a title."""
    return one_line(prompt.strip().partition("\n")[0].lstrip("# "), limit)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def abbreviate(names: Iterable[str], limit: int = 5) -> str:
    """The first few names in order, and how many more there are."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - limit} more" if len(ordered) > limit else ""
    return ", ".join(clip(name, 160) for name in ordered[:limit]) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def timestamp(at: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
