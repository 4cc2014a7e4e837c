"""The arguments of a request."""

from collections.abc import Sequence
from typing import TypeVar

from flask import request

from typeindex.errors import InputError

Word = TypeVar("Word", bound=str)


def argument(key: str) -> str | None:
    """The value of an argument. None if it is absent or empty, as a form's unfilled field is."""
    return request.args.get(key, "").strip() or None


def one_of(key: str, choices: Sequence[Word]) -> Word | None:
    given = argument(key)
    if given and given not in choices:
        raise InputError(f"{given!r} is not a {key}. Use one of: {', '.join(choices)}.")
    return next((choice for choice in choices if choice == given), None)


def names(key: str) -> list[str]:
    """The names in an argument, which can be repeated, and can hold several with spaces or commas between."""
    return list(dict.fromkeys(" ".join(request.args.getlist(key)).replace(",", " ").split()))
