"""What the library's modules are when they run, which may be more or less than mypy saw of them."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Row, select

from typeindex.change.surface import ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import Definitions
from typeindex.definitions.variants import Variants
from typeindex.model import runtime
from typeindex.model.runtime import RuntimeName
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.scope.selection import Selection, joined_ids

_link, _module = t.snapshot_module.c, t.module.c


class Presence(IntEnum):
    """Whether a module has a name when it runs."""

    ABSENT = 0
    UNKNOWN = 1
    PRESENT = 2


class Standing(NamedTuple):
    """A name's presence, with the warning or the error of the module's `__getattr__`."""

    presence: Presence
    note: str = ""


class RunningModule:
    """The stored facts on one version of a module."""

    def __init__(self, selection: Selection, link: Row[*tuple[Any, ...]]) -> None:
        self._rows, self._link = selection.rows, link
        self.name: str = link.name
        self.is_stub: bool = link.is_stub
        self.has_names = link.runtime_set_id is not None

    @cached_property
    def _unexported(self) -> set[str]:
        """The names that a stub imports only for its own use."""
        c = t.cross_ref.c
        query = select(c.name).where(c.module_id == self._link.id, c.class_id.is_(None), ~c.is_exported)
        return {name for (name,) in self._rows(query) if not name.startswith("_")} if self.is_stub else set()

    @cached_property
    def _names(self) -> Mapping[str, RuntimeName]:
        c = t.runtime_name.c
        query = select(c.name, c.state, c.note).where(c.set_id == self._link.runtime_set_id)
        return {row.name: RuntimeName(*row) for row in self._rows(query)} if self.has_names else {}

    @cached_property
    def warnings(self) -> Mapping[str, str]:
        """The definitions that warn of their deprecation, by their path in the module. Only a release's are known."""
        return self._facts(runtime.DEPRECATED)

    @cached_property
    def _type_only(self) -> Mapping[str, str]:
        return self._facts(runtime.TYPE_ONLY)

    def _facts(self, kind: str) -> Mapping[str, str]:
        c = t.source_runtime.c
        query = select(c.name, c.value).where(c.set_id == self._link.source_set_id, c.kind == kind)
        return {row.name: row.value for row in self._rows(query)} if self._link.source_set_id is not None else {}

    def only_declares(self, side: Definitions, name: str) -> bool:
        """Whether a declared name is one that the module's source does not bind, and no submodule either."""
        if name.startswith("__") or side.module(f"{self.name}.{name}"):
            return False
        if self.has_names:
            return name not in self._names and self._names[runtime.ANY_OTHER].state == runtime.REFUSED
        return name in self._type_only

    def standing(self, side: Definitions, name: str) -> Standing:
        """A declared name counts as present, unless `__getattr__` has an error for that very name."""
        path, row = f"{self.name}.{name}", self._names.get(name)
        if row and not side.module(path):
            return Standing(Presence.ABSENT if row.state == runtime.REFUSED else Presence.PRESENT, row.note)
        if side.module(path) or (side.follow(path) and name not in self._unexported):
            return Standing(Presence.PRESENT)
        if self.has_names:
            is_open = self._names[runtime.ANY_OTHER].state == runtime.OPEN
        else:
            is_open = side.follow(f"{self.name}.__getattr__") is not None
        return Standing(Presence.UNKNOWN if is_open else Presence.ABSENT)


class RunningModules:
    """The versions of each module in some snapshots. For those that run one of the `releases`, it has the last word."""

    def __init__(self, selection: Selection, releases: Sequence[tuple[ComparedSnapshot, SnapshotSet]] = ()) -> None:
        self._selection = selection
        self._releases = [(RunningModules(release.selection), snapshots) for release, snapshots in releases]
        self._known: dict[str, Variants[RunningModule]] = {}

    def of(self, name: str) -> Variants[RunningModule]:
        if name not in self._known:
            selection = self._selection
            keys = (_module.id, _module.name, _module.is_stub, _link.runtime_set_id, _link.source_set_id)
            query = (
                select(*keys, joined_ids(_link.snapshot_id).label("ids")).group_by(*keys).where(_module.name == name)
            )
            query = query.where(among(_link.snapshot_id.op("+")(0), selection.snapshot_ids(selection.everywhere)))
            rows = selection.rows(query.join(t.snapshot_module, _link.module_id == _module.id))
            found = [(module, snapshots) for release, snapshots in self._releases for module in release.of(name)]
            found += [(RunningModule(selection, row), selection.set_of(row.ids)) for row in rows]
            self._known[name] = Variants(found)
        return self._known[name]
