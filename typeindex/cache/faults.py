"""Why an entry cannot be read, and the limits that keep a bad one from exhausting the machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from typeindex.model.facts import Problem

# With torch and numpy, the largest entry is 7 MB as JSON and 1.8 MB as binary, and the deepest nests 28 levels.
MAX_JSON_BYTES: Final = 64 << 20
MAX_BINARY_BYTES: Final = 16 << 20
MAX_VALUES: Final = 4_000_000
MAX_RECORDS: Final = MAX_VALUES // 4
MAX_NESTING: Final = 250
MAX_TYPE_TEXT: Final = 64 << 20
"""The limit on characters in all of a module's types. A small entry can print large, as text repeats at each depth."""
MAX_NAME_BYTES: Final = 2_000
"""The limit for one name. PostgreSQL cannot index more than 2,704 bytes."""


class Fault(Exception):
    """The reason why an entry cannot be used, with the code of the problem that it becomes."""

    def __init__(self, reason: str, code: str = "unreadable") -> None:
        super().__init__(reason, code)
        self.reason = reason
        self.code = code

    def problem(self, path: str, module: str | None = None) -> Problem:
        return Problem(path, module, "error", self.code, self.reason)


def over_limit(what: str) -> Fault:
    return Fault(f"it is past typeindex's limit of {what}", "over_limit")


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise over_limit(f"{limit >> 20} MiB for one entry")


@contextmanager
def errors_as_faults() -> Iterator[None]:
    """Turns the errors that damaged content causes into a `Fault`.

    Damage can put any value in any field, so decoders trust the shape and let this name the failure.
    """
    try:
        yield
    except RecursionError:
        raise over_limit(f"{MAX_NESTING} levels of nesting") from None
    except KeyError as error:
        raise Fault(f"it is damaged or of an unknown format: {str(error)[:80]} is missing or unknown") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise Fault(f"it is damaged or of an unknown format: {str(error)[:200]}") from None
