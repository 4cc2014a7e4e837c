"""What the questions about the code inside modules give."""

from dataclasses import dataclass

from typeindex.model.choices import Confidence


@dataclass(frozen=True, slots=True)
class Unused:
    """A definition that no indexed code uses, but perhaps tests. `confidence` is `high`, `medium` or `low`."""

    confidence: Confidence
    fullname: str
    kind: str
    location: str
    reason: str
    project: str


@dataclass(frozen=True, slots=True)
class HiddenUses:
    """A definition or a missing package whose Any leaves `uses` members unresolved, the first of them at `example`.

    `location` is where a definition is, if its source was read.
    """

    uses: int
    culprit: str
    location: str | None
    example: str
    projects: tuple[str, ...]


def percent_typed(typed: int, slots: int) -> float | None:
    """The share of slots that are typed, rounded down to a tenth, so that 100 means all. None without slots."""
    return typed * 1000 // slots / 10 if slots else None
