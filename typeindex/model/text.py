"""Text that both databases can hold, and that is safe to show."""

import re
from collections.abc import Sequence

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Escape NUL, which PostgreSQL refuses, and lone surrogates, which UTF-8 cannot encode."""
    if text.isprintable():
        return text
    return _UNSTORABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable(text: str) -> str:
    """Escapes control characters, so that text cannot move a terminal's cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def constant_source(value: object) -> str:
    """A constant as Python source."""
    # Python refuses to print integers of more than 4,300 digits in decimal.
    if isinstance(value, int) and value.bit_length() > 14_000:
        return hex(value)
    return repr(value)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent_of(part: int, whole: int) -> float | None:
    """A share, rounded down to a tenth, so that 100 means all. None if there is no whole."""
    return part * 1000 // whole / 10 if whole else None


def listed(names: Sequence[str], most: int = 3) -> str:
    """Joins the first names, and counts the rest: `a, b, c and 2 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def python_order(version: str | None) -> tuple[int, ...]:
    """Gives the key that sorts Python versions, so that 3.9 comes before 3.10."""
    return tuple(int(part) for part in version.split(".")) if version else ()
