"""What goes into an ingest, and what comes out. Light to import, unlike the rest of this layer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from typeindex.model.facts import Problem

Progress = Callable[[int, int], None]
"""Called with how much is done, and how much there is: modules for one cache, projects for several."""


@dataclass(frozen=True)
class Options:
    project: str | None = None
    label: str | None = None
    taken_at: datetime | None = None
    python: str | None = None
    """`X.Y`, `all`, or None for the one that mypy wrote last."""
    make_current: bool = True
    replace: bool = False
    first_party: tuple[str, ...] = ()
    read_sources: bool = False


@dataclass(frozen=True)
class Ingested:
    """The outcome for one snapshot, or for a cache that gave none."""

    project: str | None
    status: Literal["added", "unchanged", "failed"]
    path: str
    snapshot_id: int | None = None
    label: str | None = None
    python_version: str | None = None
    modules: int = 0
    new_modules: int = 0
    """Those that no other snapshot had brought already."""
    problems: tuple[Problem, ...] = ()
    message: str | None = None
    """Why it failed, or which other Python versions the cache has."""

    @property
    def errors(self) -> int:
        return sum(problem.severity == "error" for problem in self.problems)

    @property
    def warnings(self) -> int:
        return len(self.problems) - self.errors


@dataclass(frozen=True)
class IngestReport:
    snapshots: tuple[Ingested, ...]
    warnings: tuple[Problem, ...] = ()
    """Places that the search for caches passed over."""

    @property
    def is_complete(self) -> bool:
        """Nothing of the input was lost."""
        return all(item.status != "failed" and not item.errors for item in self.snapshots)
