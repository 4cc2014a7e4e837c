"""What inference finds of a member that mypy left open. The records survive a round trip through JSON."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from typeindex.model.code import Cause


class Meaning(NamedTuple):
    """A definition that a member is."""

    target: str
    written_path: str
    callee: str | None = None
    """If the member is called, the function that runs, as in `CallSite.target`."""
    bindings: Sequence[Sequence[Any]] = ()
    """The position of each argument that a parameter takes, with that parameter's name and position."""


class Finding(NamedTuple):
    """What the member at one place means, or else why that is not known."""

    line: int
    col: int
    meaning: Meaning | None = None
    cause: str = Cause.UNANNOTATED
    culprit: str | None = None
    is_guessed: bool = False
    """Only a value whose class was guessed from its members has that meaning."""

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Finding":
        line, col, meaning, *rest = row
        return cls(line, col, Meaning._make(meaning) if meaning else None, *rest)
