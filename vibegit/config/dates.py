"""Times as people type them. What could mean two things is refused, never guessed."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo

from vibegit.model.errors import Refusal

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = re.compile(
    r"(in |\+)?(\d{1,6}(?:\.\d+)?)[ .]?"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)([ .]ago)?"
)
_COMPACT = re.compile(r"^(\d{8})t(\d\d)(\d\d)(\d\d)?")
_CLOCK = re.compile(
    r"(?:\bat )?(?<![\d:+-])(\d{1,2})(?=:\d\d| ?[ap]\.?m\b)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)?)?(?: ?([ap])\.?m\b\.?)?"
)
_OFFSET = re.compile(r"(?:(?<![a-z])(?:utc|gmt|z)(?![a-z])|(?<!\S)(?=[+-]\d))(?: ?([+-])(\d\d?)(?::?(\d\d))?\b)?")
_REGION = re.compile(r"\[?\b([A-Za-z]+(?:/[A-Za-z_-]+){1,2})\]?$")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = re.compile(rf"^({'|'.join(_WEEKDAYS)})[a-z]*\.? ")
_DAYS = (
    "%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%Y %B %d", "%d %b %Y", "%b %d %Y", "%Y %b %d",
)  # fmt: skip
_NAMED_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


class _Ambiguous(Exception):
    pass


def read(text: str, now: float, *, future: bool, end_of_day: bool = False) -> int:
    """Seconds since the epoch. Without a zone the time is local, and a span counts from now in the given direction."""
    written = " ".join(text.replace(",", " ").split())
    if written.lower() == "now":
        return int(now)
    try:
        if span := _SPAN.fullmatch(written.lower()):
            seconds = float(span[2]) * _UNITS[span[3][0]]
            moment = now + seconds if (future or span[1]) and not span[4] else now - seconds
        else:
            moment = _moment(written[:200], now, end_of_day)
        if moment < 2**35:
            return max(int(moment), 0)
        cause = "is too far off"
    except _Ambiguous as doubt:
        cause = f"is ambiguous: {doubt}"
    except (ValueError, OverflowError):
        cause = "is not a date"
    hint = "write it like 2027-06-01, '2027-06-01 14:30', 2027-06-01T14:30+02:00, or a span such as 3d"
    raise Refusal("bad_date", f"'{text[:80]}' {cause}", hint)


def _moment(written: str, now: float, end_of_day: bool) -> float:
    written, zone = _region(written)
    words = re.sub(r"(?<=\d)t(?=\d\d?:)", " ", _COMPACT.sub(_spread, written.lower()))
    clock = _CLOCK.search(words)
    words = words.replace(clock[0], " ", 1) if clock else words
    if offset := _OFFSET.search(words):
        shift = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        zone, words = timezone(-shift if offset[1] == "-" else shift), words.replace(offset[0], " ", 1)
    day = _day(" ".join(words.split()), datetime.fromtimestamp(now, zone).date())
    moment = datetime.combine(day, _time(clock) if clock else time(23, 59, 59) if end_of_day else time(), zone)
    if clock and moment.timestamp() != moment.replace(fold=1).timestamp():
        raise _Ambiguous("the clocks change at that hour, so give the offset")
    return moment.timestamp()


def _spread(compact: re.Match[str]) -> str:
    return f"{compact[1]} {compact[2]}:{compact[3]}:{compact[4] or '00'}"


def _region(written: str) -> tuple[str, tzinfo | None]:
    """Takes a name such as Europe/Warsaw off the end."""
    if not (named := _REGION.search(written)):
        return written, None
    from zoneinfo import ZoneInfo

    try:
        return written[: named.start()], ZoneInfo(named[1])
    except (KeyError, OSError):
        raise ValueError(named[1]) from None


def _time(clock: re.Match[str]) -> time:
    hour, half = int(clock[1]), clock[4]
    if half and not 1 <= hour <= 12:
        raise ValueError(hour)
    return time(hour % 12 + 12 * (half == "p") if half else hour, int(clock[2] or 0), int(clock[3] or 0))


def _day(words: str, today: date) -> date:
    if words in _NAMED_DAYS:
        return today + timedelta(days=_NAMED_DAYS[words])
    weekday = _WEEKDAY.match(words)
    plain = re.sub(r"[-/.]|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|the)\b", " ", words[weekday.end() if weekday else 0 :])
    plain = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", " ".join(plain.split())).replace("sept ", "sep ")
    readings = _readings(plain)
    if len(readings) > 1:
        raise _Ambiguous(f"it could be {' or '.join(sorted(map(str, readings)))}")
    if readings:
        day = readings.pop()
        if weekday and weekday[1] != _WEEKDAYS[day.weekday()]:
            raise _Ambiguous(f"{day} is a {day:%A}")
        return day
    rest, _, last = plain.rpartition(" ")
    if re.fullmatch("[a-z]{1,4}t", last) and _readings(rest):
        raise _Ambiguous(f"{last.upper()} names no one offset, so give it in numbers or as a region such as Asia/Tokyo")
    if _readings(f"{plain} 2000") or (len(last) == 2 and _readings(f"{rest} 20{last}")):
        raise _Ambiguous("give the year, in four digits")
    raise ValueError(words)


def _readings(plain: str) -> set[date]:
    readings = set()
    for layout in _DAYS:
        with suppress(ValueError):
            readings.add(datetime.strptime(plain, layout).date())
    return readings
