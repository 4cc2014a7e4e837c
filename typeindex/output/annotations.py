"""What a review tool shows beside a line of code. `github` and `sarif` write it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Literal

from typeindex.output.formats import as_text

Level = Literal["error", "warning", "notice"]
LEVELS: Final[tuple[Level, ...]] = ("error", "warning", "notice")
"""Worst first."""


@dataclass(frozen=True, slots=True)
class FilePosition:
    """A file, named from the top of its repository. The line and the column count from 1, the column in characters."""

    path: str
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True, slots=True)
class Annotation:
    """A change, an affected place, a violation or an unused definition, as a reviewer reads it."""

    level: Level
    rule: str
    rule_description: str
    title: str
    message: str
    position: FilePosition | None
    """None if it is in no known file of the repository."""
    identity: tuple[str | None, ...]
    """The values that, with the rule, tell it from other annotations. They have no line, so they outlive edits."""


def worst_first(annotation: Annotation) -> tuple[int, bool]:
    """A sort key. Within a level, what can be shown at a line comes first."""
    return LEVELS.index(annotation.level), annotation.position is None


def row_text(row: Mapping[str, object]) -> str:
    """A violation's values, on one line."""
    return " ".join(f"{name}={as_text(value)}" for name, value in row.items() if value is not None)
