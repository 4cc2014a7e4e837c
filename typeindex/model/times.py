"""Times and ages as people write them. A time without a zone is UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import Final

from typeindex.errors import InputError

_CLOCK: Final = r"(?:[ ,T]+(\d{1,2}):(\d\d)(?::(\d\d))?\s*([AP]M)?)?"
_NUMERIC: Final = re.compile(rf"(\d{{1,4}})([./-])(\d{{1,2}})\2(\d{{1,4}}){_CLOCK}", re.IGNORECASE | re.ASCII)
_WITH_MONTH_NAME: Final = ("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_UNITS: Final = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


def parse_time(text: str) -> datetime:
    """ISO 8601, or a spreadsheet's spelling where that can mean only one day."""
    text = " ".join(text.split()).removesuffix(" UTC")
    for read in (datetime.fromisoformat, _numeric, _with_month_name):
        try:
            moment = read(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            continue
    raise InputError(f"{text!r} is not a time. Write it as 2025-03-01 or 2025-03-01T14:30:00Z.")


def _numeric(text: str) -> datetime:
    match = _NUMERIC.fullmatch(text)
    if not match or 4 not in (len(match[1]), len(match[4])):
        raise ValueError(text)
    first, second, third = int(match[1]), int(match[3]), int(match[4])
    if len(match[1]) == 4:
        year, month, day = first, second, third
    elif match[2] == "." or first > 12:
        year, month, day = third, second, first
    elif second > 12 or first == second:
        year, month, day = third, first, second
    else:
        raise InputError(f"{text!r} could be day/month or month/day. Write it as year-month-day.")
    hour, minute, seconds = (int(part or 0) for part in match.group(5, 6, 7))
    if match[8]:
        hour = hour % 12 + (12 if match[8].upper() == "PM" else 0)
    return datetime(year, month, day, hour, minute, seconds)


def _with_month_name(text: str) -> datetime:
    for form in (date + clock for date in _WITH_MONTH_NAME for clock in ("", " %H:%M", " %H:%M:%S")):
        try:
            return datetime.strptime(text, form)
        except ValueError:
            continue
    raise ValueError(text)


def parse_age(text: str) -> datetime:
    """The moment that `30d`, `12h` or `8w` ago was, or a time itself."""
    if match := re.fullmatch(r"(\d{1,4}) ?(h|d|w)(?:ours?|ays?|eeks?)?", text.strip(), re.ASCII):
        return datetime.now(UTC) - int(match[1]) * _UNITS[match[2]]
    try:
        return parse_time(text)
    except InputError:
        raise InputError(
            f"{text!r} is neither an age, such as 12h, 30d or 8w, nor a date, such as 2025-03-01."
        ) from None
