"""What `diff` and `impact` give."""

from dataclasses import dataclass
from typing import Final, Literal

Severity = Literal["breaking", "unknown", "compatible"]
SEVERITIES: Final[tuple[Severity, ...]] = ("breaking", "unknown", "compatible")
"""Worst first."""
Verdict = Literal["breaks", "may_break"]
VERDICTS: Final[tuple[Verdict, ...]] = ("breaks", "may_break")
"""Worst first."""


@dataclass(frozen=True, slots=True)
class Change:
    """A change at a public path. `fullname` is the definition that was there, and `class_fullname` its class.

    `location` is `path:line` in the new snapshot. For what is gone, it is the class or the module that had it.
    It is None unless sources were read.
    """

    severity: Severity
    rule: str
    path: str
    old: str | None
    new: str | None
    fullname: str | None
    class_fullname: str | None
    location: str | None = None


@dataclass(frozen=True, slots=True)
class Impact:
    """A place that an upgrade breaks, or may. It is in `dependent`, and `evidence` says how that reaches `path`."""

    projects: tuple[str, ...]
    dependent: str
    evidence: str
    path: str
    rule: str
    old: str | None
    new: str | None
    location: str | None
    verdict: Verdict = "may_break"
    reason: str = ""


@dataclass(frozen=True, slots=True)
class ProjectImpact:
    """How many places of one project have each verdict, and how many changes cause them."""

    project: str
    breaks: int
    may_break: int
    changes: int


@dataclass(frozen=True, slots=True)
class ChangeImpact:
    """How many places one change breaks, or may, and in which projects. `reason` is that of its worst place."""

    path: str
    rule: str
    breaks: int
    may_break: int
    projects: tuple[str, ...]
    reason: str
