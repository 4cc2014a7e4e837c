"""Times and ages as people write them. A time without a zone is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from typing import Final

from typeindex.errors import InputError

_EPOCH: Final = re.compile(r"@?(\d{9,10})(?: [+-]\d{4})?", re.ASCII)
_DATE_AND_HOUR: Final = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d")
# `fromisoformat` takes a fraction of an hour or a minute for one of a second, and a date's zone for its time.
_MISREAD_AS_ISO: Final = re.compile(r"\d{4}-?(\d\d-?\d\d|W\d\d-?\d?)(\+|.\d\d(:?\d\d)?[.,]0*[1-9])")
_CLOCK_OR_OFFSET: Final = re.compile(r"\d\d?:\d\d?(:\d\d?(\.\d+)?)?([+-]\d\d(:?\d\d)?$)?| [+-]\d\d(:?\d\d)?$")
_NEEDLESS_PM: Final = re.compile(r"((?:1[3-9]|2[0-3])(?<!:\d\d):\d\d(?::\d\d)?) ?PM", re.IGNORECASE)
# dateutil reads GMT+3 as POSIX does, three hours west, and most people mean east.
_SIGNED_ZONE: Final = re.compile(r"(UTC|GMT|Z) ?[+-]", re.IGNORECASE)
_DEFAULTS: Final = (datetime(2000, 1, 1), datetime(2004, 3, 28))
_LONGEST: Final = 100
_UNITS: Final = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


def parse_time(text: str) -> datetime:
    """Reads ISO 8601, seconds since 1970, or a spelling of git or a spreadsheet that can mean only one moment."""
    text = " ".join(text.split()).removesuffix(" UTC")
    if (epoch := _EPOCH.fullmatch(text)) and not _DATE_AND_HOUR.fullmatch(text):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    if len(text) <= _LONGEST and not _MISREAD_AS_ISO.match(text):
        for read in (datetime.fromisoformat, _spelled_out):
            with suppress(ValueError, ArithmeticError):
                moment = read(text)
                return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise InputError(f"{text!r} is not a time. Write it as 2025-03-01 or 2025-03-01T14:30:00Z.")


def _spelled_out(text: str) -> datetime:
    """Reads a time with dateutil.

    That guesses freely, so its reading counts only if no default and no order of day and month decided it.
    """
    from dateutil import parser  # Most commands read no such time.

    plain = _NEEDLESS_PM.sub(r"\1", text.replace(",", " "))
    numbers = re.findall(r"\d+", _CLOCK_OR_OFFSET.sub(" ", plain))
    has_two_clocks = sum(clock[0][0].isdigit() for clock in _CLOCK_OR_OFFSET.finditer(plain)) > 1
    if has_two_clocks or _SIGNED_ZONE.search(plain) or not any(len(number) == 4 for number in numbers):
        raise ValueError(text)
    is_year_first = len(numbers[0]) == 4
    is_dotted = bool(re.search(r"\d\.\d\d?\.\d{4}", plain))
    orders = (False,) if is_year_first else (True,) if is_dotted else (False, True)
    readings = [
        {parser.parse(plain, default=default, dayfirst=order, tzinfos=_zone) for default in _DEFAULTS}
        for order in orders
    ]
    if any(len(moments) > 1 for moments in readings):
        raise ValueError(text)
    moment, *others = set.union(*readings)
    written = [int(number) for number in numbers]
    whole = [moment.year, moment.month, moment.day]
    # A number that is left over was taken for an hour or a zone.
    if sorted(written) not in (sorted(whole), sorted([moment.year, moment.day])):
        raise ValueError(text)
    if is_year_first and len(written) == 3 and written != whole:
        raise ValueError(text)
    if others:
        raise InputError(f"{text!r} could be day/month or month/day. Write it as year-month-day.")
    return moment


def _zone(name: str | None, offset: int | None) -> timezone:
    """Gives dateutil a time's zone. It refuses an abbreviation such as CST or IST, which names several zones."""
    if name not in (None, "UTC", "GMT", "Z"):
        raise ValueError(name)
    return timezone(timedelta(seconds=offset or 0))


def parse_age(text: str) -> datetime:
    """Reads an age such as `30d`, `12h` or `8w` as the moment that long ago. It also reads a time itself."""
    if match := re.fullmatch(r"(\d{1,4}) ?(h|d|w)(?:ours?|ays?|eeks?)?", text.strip(), re.ASCII):
        return datetime.now(UTC) - int(match[1]) * _UNITS[match[2]]
    try:
        return parse_time(text)
    except InputError:
        raise InputError(
            f"{text!r} is neither an age, such as 12h, 30d or 8w, nor a date, such as 2025-03-01."
        ) from None
