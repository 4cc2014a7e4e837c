"""The first-party code of each snapshot whose uses count, and the definitions in it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, and_, false, or_, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.nodes import SymbolKind
from typeindex.query.records import Snapshot
from typeindex.query.scope.selection import Selection

_link = t.snapshot_module.c


class OwnModule(NamedTuple):
    """A first-party module of a snapshot."""

    snapshot_id: int
    module_id: int
    name: str
    path: str
    has_all: bool
    is_test: bool
    code_set_id: int | None
    use_set_id: int | None
    import_set_id: int | None
    source_set_id: int | None
    name_set_id: int


class Candidate(NamedTuple):
    """A definition that might be unused."""

    module: OwnModule
    fullname: str
    name: str
    kind: str
    is_instance_attribute: bool
    line: int | None
    end_line: int | None
    is_public: bool

    @property
    def owner(self) -> str | None:
        """The class that it is defined in."""
        parent = self.fullname.rpartition(".")[0]
        return None if parent == self.module.name else parent


@dataclass
class Codebase:
    """The first-party modules of one snapshot, by name."""

    snapshot: Snapshot
    modules: dict[str, OwnModule] = field(default_factory=dict)

    @property
    def walked(self) -> list[OwnModule]:
        """The modules whose occurrences are known."""
        return [module for module in self.modules.values() if module.code_set_id is not None]

    @property
    def code_set_ids(self) -> set[int | None]:
        return {module.code_set_id for module in self.walked}

    @property
    def code_set_ids_without_tests(self) -> set[int | None]:
        return {module.code_set_id for module in self.walked if not module.is_test}

    @property
    def packages(self) -> set[str]:
        """The top packages that hold more than tests."""
        return {module.name.partition(".")[0] for module in self.walked if not module.is_test}

    def has_namesake(self, module: OwnModule) -> bool:
        """Whether this codebase has its own module with the name of another one's, and so means its own by it."""
        own = self.modules.get(module.name)
        return own is not None and own.code_set_id is not None and own.snapshot_id != module.snapshot_id


def read_codebases(selection: Selection, snapshots: Iterable[Snapshot]) -> dict[int, Codebase]:
    """Reads the codebase of each snapshot, by the snapshot's id."""
    found = {snapshot.snapshot_id: Codebase(snapshot) for snapshot in snapshots}
    columns = (t.module.c[name] if name in ("name", "has_all") else _link[name] for name in OwnModule._fields)
    query = select(*columns).join_from(t.snapshot_module, t.module, t.module.c.id == _link.module_id)
    for row in selection.rows(query.where(among(_link.snapshot_id, found), _link.origin == FIRST_PARTY)):
        found[row.snapshot_id].modules[row.name] = OwnModule._make(row)
    return found


def read_candidates(selection: Selection, modules: Collection[OwnModule]) -> list[Candidate]:
    symbol, source, named = t.symbol.c, t.source_symbol.c, t.public_name.c
    by_id = {module.module_id: module for module in modules}
    query = select(source.symbol_id, source.line, source.end_line)
    query = query.where(among(source.set_id, {module.source_set_id or 0 for module in modules}))
    lines = {row.symbol_id: (row.line, row.end_line) for row in selection.rows(query)}
    names = select(named.symbol_id).where(among(named.set_id, {module.name_set_id for module in modules}))
    public = set(selection.connection.scalars(names))
    symbols = select(
        symbol.id, symbol.module_id, symbol.fullname, symbol.name, symbol.kind, symbol.is_instance_attribute
    )
    rows = selection.rows(symbols.where(among(symbol.module_id, by_id), ~symbol.is_generated, ~symbol.is_local))
    return [
        Candidate(by_id[module_id], fullname, name, kind, is_on_self, *lines.get(id_, (None, None)), id_ in public)
        for id_, module_id, fullname, name, kind, is_on_self in rows
        if kind != SymbolKind.TYPE_VARIABLE or id_ in lines  # mypy's plugin for attrs invents one for each class.
    ]


def grouped(pairs: Iterable[Any]) -> defaultdict[Any, set[Any]]:
    """Groups the second values of the pairs by the first."""
    found = defaultdict(set)
    for key, value in pairs:
        found[key].add(value)
    return found


def inside(column: ColumnElement[Any], packages: Iterable[str]) -> ColumnElement[bool]:
    """The SQL condition that a dotted name is below one of the packages.

    It is written as ranges, since an index serves those on both databases.
    """
    return or_(false(), *(and_(column > f"{name}.", column < f"{name}/") for name in sorted(packages)))
