"""The variants of a name across snapshots.

One stored module meets different neighbours in different snapshots: an alias that it uses may have another target, and
a class other bases. So each name has variants, each with the snapshots where it holds.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, Final, Generic, Protocol, TypeVar

from sqlalchemy import ColumnElement, Connection, Executable, Row

from typeindex.db.sql import among
from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet

V = TypeVar("V", bound=Hashable)
_FEW_VARIANTS: Final = 8


class HeldModules(Protocol):
    """Some snapshots, and the stored modules that they hold. A question's `Selection` is one."""

    @property
    def everywhere(self) -> SnapshotSet:
        """All of the snapshots."""

    def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]: ...

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        """The SQL condition that one of the snapshots holds the module."""

    def snapshots_holding(self, module_ids: Iterable[int]) -> dict[int, SnapshotSet]: ...


class ModuleList:
    """The stored modules of a snapshot that is still being made."""

    everywhere = SnapshotSet.only(0)

    def __init__(self, connection: Connection, module_ids: Iterable[int]) -> None:
        self._connection, self._ids = connection, frozenset(module_ids)

    def rows(self, statement: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        return self._connection.execute(statement).all()

    def holds(self, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
        return among(module_id.op("+")(0), self._ids)  # `+ 0` keeps the planners from starting at each module.

    def snapshots_holding(self, module_ids: Iterable[int]) -> dict[int, SnapshotSet]:
        return {module_id: self.everywhere if module_id in self._ids else NOWHERE for module_id in module_ids}


class Variants(dict[V, SnapshotSet]):
    """The variants of one name, each with its snapshots. No snapshot has two."""

    anywhere = NOWHERE
    """The snapshots that have any of them."""
    undisputed: V | None = None
    """The only variant, if all the snapshots have it. That is so for most names, and needs no narrowing."""

    def __init__(self, found: Iterable[tuple[V, SnapshotSet]] = (), everywhere: SnapshotSet = ANYWHERE) -> None:
        """Where two definitions in one snapshot share a full name, the first wins."""
        for value, snapshots in found:
            if snapshots := snapshots - self.anywhere:
                self[value] = self.get(value, NOWHERE) | snapshots
                self.anywhere |= snapshots
        if len(self) == 1 and self.anywhere == everywhere:
            (self.undisputed,) = self

    @cached_property
    def _by_snapshot(self) -> dict[int, tuple[V, SnapshotSet]]:
        return {number: (value, snapshots) for value, snapshots in self.items() for number in snapshots}

    def one_within(self, snapshots: SnapshotSet) -> tuple[V, SnapshotSet] | None:
        """A variant that holds in some of these snapshots, with all the snapshots where it does."""
        if len(self) > _FEW_VARIANTS:  # A search through many would make `Catalog.cases` quadratic.
            return self._by_snapshot.get((snapshots & self.anywhere).first)
        for variant in self.items():
            if variant[1].overlaps(snapshots):
                return variant
        return None


class VariantLoader(Generic[V]):
    """Loads the variants of names in bulk: a name that is not `known` is loaded with all that are `expected`."""

    def __init__(self, held: HeldModules, load: Callable[[set[str]], list[tuple[str, int, V]]]) -> None:
        """For some names, `load` gives each variant with its name and the id of its module."""
        self._held = held
        self._load = load
        self.known: dict[str, Variants[V]] = {}
        self.expected: set[str] = set()

    def of(self, name: str) -> Variants[V]:
        if name not in self.known:
            names, self.expected = {each for each in (name, *self.expected) if each not in self.known}, set()
            found = self._load(names)
            holding = self._held.snapshots_holding(module_id for _, module_id, _ in found)
            by_name = defaultdict(list)
            for found_name, module_id, value in found:
                by_name[found_name].append((value, holding[module_id]))
            self.known |= {each: Variants(by_name.get(each, ()), self._held.everywhere) for each in names}
        return self.known[name]
