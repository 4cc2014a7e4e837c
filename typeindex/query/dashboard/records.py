"""What the dashboard's questions take and give."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple, Protocol

from packaging.version import InvalidVersion, Version

from typeindex.definitions.lookup import Target
from typeindex.query.records import Snapshot

Group = Literal["own", "libraries"]
"""The projects that are no libraries, or those that are."""
GROUPS: Final[tuple[Group, ...]] = ("own", "libraries")

Record = dict[str, Any]
"""One row, by column."""


@dataclass(frozen=True)
class Window:
    """The part of a list that a reader asks for."""

    size: int
    number: int = 1
    """The page, from 1. One past the end gives the last."""
    sort: str | None = None
    """A column. Rows without a value come last, and equal rows keep the list's own order."""
    is_descending: bool = False
    words: tuple[str, ...] = ()
    """Each must be in some column of a row, in any case."""

    def pages(self, total: int) -> int:
        return max(1, -(-total // self.size))


class ListPage(NamedTuple):
    """The rows in a window."""

    records: list[Record]
    number: int
    total: int
    """How many rows pass the filter, on all pages."""


class Listing(Protocol):
    """A list that gives one page at a time."""

    @property
    def columns(self) -> Sequence[str]: ...

    def page(self, window: Window) -> ListPage: ...


@dataclass(frozen=True)
class Package:
    """A distribution, a project of that name, or else a package by the name that code imports."""

    name: str
    roots: Sequence[str]
    """Its outermost modules, such as `pytest` and `_pytest`. They may be unknown if no scan could fetch it."""
    is_distribution: bool
    own_snapshots: Sequence[Snapshot]
    """The snapshots whose first-party code it is."""


class Release(NamedTuple):
    """A version of a package, with a snapshot that shows it."""

    version: str | None
    """None for a project's current snapshot that has no label."""
    snapshot_id: int
    packages: tuple[str, ...]
    """What `diff` and `impact` need as `packages=`. Empty if it is the snapshot's own code."""


def version_order(version: str | None) -> tuple[int, Version | str]:
    """A sort key: PEP 440's order, and then the labels that are no versions. `v1.0` and `1.0.0` are equal."""
    try:
        return 0, Version(version or "")
    except InvalidVersion:
        return (1, version) if version else (2, "")


@dataclass(frozen=True)
class Dependents:
    """The projects that have, pin or import a package: of all current snapshots, or of a `group`, or one `snapshot`."""

    package: Package
    snapshot: Snapshot | None = None
    group: Group | None = None
    version: str | None = None


@dataclass(frozen=True)
class DeprecatedUses:
    """Where the current snapshots use one deprecated name."""

    projects: Listing
    modules: Listing
    lines: Listing
    notes: Sequence[str]


class Holder(NamedTuple):
    """A snapshot that has a definition."""

    snapshot: Snapshot
    target: Target
    release: str | None
    """The package that it is from or that its stub describes, with the project's version if that is known."""
    has_source: bool
    shape: Hashable
    """A key that is equal where the types are, whether or not the source was read. A class's has no members."""


class AppliedDecorator(NamedTuple):
    """A decorator as the source has it. `decorator` is its full name, if that is known."""

    text: str
    decorator: str | None
    line: int


class Parent(NamedTuple):
    """A package, module or class that a definition is in."""

    fullname: str
    kind: str | None
    """`module` or `class`; None if the snapshot lacks it."""


class Details(NamedTuple):
    """A definition or a module, in one snapshot."""

    origin: str
    is_test: bool
    is_protocol: bool
    parents: Sequence[Parent]
    """From the top package down."""
    docstring: str | None
    decorators: Sequence[AppliedDecorator]


class LostModule(NamedTuple):
    """A module that a snapshot should have had."""

    project: str
    module: str
    path: str
    code: str
    reason: str


class NameIn(NamedTuple):
    """A dotted path in a snapshot."""

    snapshot_id: int
    name: str
