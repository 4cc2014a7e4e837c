"""What goes into a resolution of dependencies, and what comes out."""

from dataclasses import dataclass, field
from datetime import datetime

from typeindex.model.facts import Problem
from typeindex.scan.dependencies.checkouts import Checkout
from typeindex.scan.dependencies.store import Wheel
from typeindex.scan.records import Batch
from typeindex.source.declared.needs import Needs
from typeindex.source.packages import Fetched


@dataclass(frozen=True)
class ResolutionRequest:
    """The requirements to resolve, with the user's choices."""

    needs: Needs
    pip_constraints: Needs
    """The constraints in pip's configuration. They rule versions out, even pinned ones."""
    as_of: datetime | None = None
    any_index: bool = False
    batch: Batch = field(default_factory=dict)
    prefers_checkouts: bool = False
    given: Wheel | None = None
    """A wheel that is taken for its package, whatever is asked."""


@dataclass(frozen=True)
class Resolution:
    """What the project gets, by name, and what is missing or at odds."""

    wheels: dict[str, Wheel]
    checkouts: dict[str, Checkout]
    problems: list[Problem]
    notes: list[str]
    by_url: list[str]
    """The packages that were left out since they are given by URL."""
    sought_in_batch: list[str]
    """The names for which a checkout of the batch served, or would have."""
    fetched: Fetched
