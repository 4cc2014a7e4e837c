"""What `diff` and `impact` give."""

from dataclasses import dataclass
from typing import Final, Literal

Severity = Literal["breaking", "unknown", "compatible"]
SEVERITIES: Final[tuple[Severity, ...]] = ("breaking", "unknown", "compatible")
"""Worst first."""


@dataclass(frozen=True, slots=True)
class Change:
    """A change at a public path. `fullname` is the definition that was there, and `class_fullname` its class."""

    severity: Severity
    rule: str
    path: str
    old: str | None
    new: str | None
    fullname: str | None
    class_fullname: str | None


@dataclass(frozen=True, slots=True)
class Impact:
    """A module or definition that depends on what a breaking change touches. `evidence` says how."""

    projects: tuple[str, ...]
    dependent: str
    evidence: str
    path: str
    rule: str
    old: str | None
    new: str | None
    location: str | None
