"""Reads a time: a span such as `3d`, or a day with perhaps a time and a zone. What is ambiguous is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

from vibegit.model.errors import Refusal

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNIT = r"s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
_SPAN = re.compile(rf"(?P<ahead>in |\+)?(?P<number>\d{{1,6}}(\.\d+)?)[ .]?(?P<unit>{_UNIT})(?P<ago>[ .]ago)?")
_TIME = r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?|\d\d? ?[ap]m"
_ZONE = r"z|utc|[a-z]{1,4}t|[a-z]+/[a-z_/-]+|[+-]\d\d(:?\d\d)?"
_MOMENT = re.compile(rf"(?P<day>.*?)((t| | at )(?P<time>{_TIME})(\.\d+)? ?(?P<zone>{_ZONE})?)?", re.IGNORECASE)
_DAY_LAYOUTS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %Y", "%b %d %Y")
_TIME_LAYOUTS = ("%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p", "%I:%M:%S%p")
_DAYS_FROM_TODAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_LATEST = 2**35  # about the year 3000
_HINT = "write it like 2027-06-01, '2027-06-01 14:30', 2027-06-01T14:30+02:00, or a span such as 3d"


class _Ambiguous(Exception):
    """The text could mean more than one time."""


def read(text: str, now: float, *, future: bool, end_of_day: bool = False) -> int:
    """Returns seconds since the epoch. A bare span counts into the `future` or the past. A bare day is local."""
    written = " ".join(text.replace(",", " ").split())[:200]
    try:
        if written.lower() == "now":
            seconds = now
        elif span := _SPAN.fullmatch(written.lower()):
            if written[span.start("unit") : span.end("unit")] == "M":
                raise _Ambiguous("M could be months or minutes, so write 180d or 6min, for instance")
            length = float(span["number"]) * _SECONDS[span["unit"][0]]
            is_ahead = (future or span["ahead"]) and not span["ago"]
            seconds = now + length if is_ahead else now - length
        else:
            seconds = _moment(written, now, default_time=time(23, 59, 59) if end_of_day else time())
    except _Ambiguous as doubt:
        raise Refusal("bad_date", f"'{text[:80]}' is ambiguous: {doubt}", _HINT) from None
    except ValueError, OverflowError, KeyError, OSError:  # the last two are for a region that does not exist
        raise Refusal("bad_date", f"'{text[:80]}' is not a date", _HINT) from None
    if seconds >= _LATEST:
        raise Refusal("bad_date", f"'{text[:80]}' is too far off", _HINT)
    return max(int(seconds), 0)


def _moment(written: str, now: float, default_time: time) -> float:
    parts = _MOMENT.fullmatch(written)
    assert parts  # any text can stand for the day
    zone = _zone(parts["zone"]) if parts["zone"] else None
    day = _day(parts["day"].lower(), today=datetime.fromtimestamp(now, zone).date())
    if not parts["time"]:
        return datetime.combine(day, default_time).timestamp()
    (clock,) = _readings(parts["time"].replace(" ", ""), _TIME_LAYOUTS)
    moment = datetime.combine(day, clock.time(), zone)
    if moment.timestamp() != moment.replace(fold=1).timestamp():
        raise _Ambiguous("the clocks change at that hour, so give the offset")
    return moment.timestamp()


def _zone(name: str) -> tzinfo | None:
    if "/" in name:
        return ZoneInfo(name)
    if name.lower() in ("z", "utc", "gmt"):
        return UTC
    if name.isalpha():
        raise _Ambiguous(f"{name.upper()} names no one offset, so give it in numbers or as a region such as Asia/Tokyo")
    return time.fromisoformat(f"00:00{name}").tzinfo


def _day(written: str, today: date) -> date:
    if written in _DAYS_FROM_TODAY:
        return today + timedelta(days=_DAYS_FROM_TODAY[written])
    words = re.sub(r"[-/.]|(?<=\d)(st|nd|rd|th)\b", " ", written).split()
    days = sorted(reading.date() for reading in _readings(" ".join(words), _DAY_LAYOUTS))
    if len(days) > 1:
        raise _Ambiguous(f"it could be {' or '.join(map(str, days))}")
    day_and_month, year = " ".join(words[:2]), "".join(words[2:])
    if len(year) in (0, 2) and _readings(f"{day_and_month} 2000", _DAY_LAYOUTS):
        raise _Ambiguous("give the year, in four digits")
    return days[0] if days else date.fromisoformat(written)


def _readings(written: str, layouts: tuple[str, ...]) -> set[datetime]:
    """What the text means under each layout that fits it."""
    readings = set()
    for layout in layouts:
        with suppress(ValueError):
            readings.add(datetime.strptime(written, layout))
    return readings
