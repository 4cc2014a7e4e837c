"""Every error that typeindex raises on purpose. Each message is complete enough to show to a user.

A message names an argument of the Python API as `name=`, or as `name=True`. The command line shows its flag instead.
"""

from collections.abc import Sequence
from typing import Final

SIGNS_OF_BUGS: Final = (AssertionError, AttributeError, LookupError, TypeError, ValueError)
"""What a mistake in typeindex's own logic raises, as opposed to a failure of the database or the disk."""


class TypeIndexError(Exception):
    """The root of typeindex's errors."""


class InputError(TypeIndexError):
    """A path, an option or a piece of text that cannot be used."""


class IncompleteAnswerError(InputError):
    """A baseline was not updated, because the answer has gaps. The message names them."""


class DatabaseError(TypeIndexError):
    """The database cannot be opened, is not an index, or failed."""


class QueryError(TypeIndexError):
    """The database rejected a user's SQL."""


class UnknownNameError(TypeIndexError):
    """A type, symbol, project or snapshot that the index does not hold."""

    def __init__(self, message: str, suggestions: Sequence[str] = ()) -> None:
        hint = f" Did you mean {', '.join(suggestions)}?" if suggestions else ""
        super().__init__(message + hint)
        self.suggestions = tuple(suggestions)


class AmbiguousNameError(TypeIndexError):
    """A short name that fits several definitions equally well."""

    def __init__(self, name: str, candidates: Sequence[str]) -> None:
        super().__init__(f"{name!r} is ambiguous. Use one of: {', '.join(candidates)}.")
        self.candidates = tuple(candidates)
