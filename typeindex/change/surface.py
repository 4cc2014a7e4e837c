"""One snapshot as a diff reads it: whole modules, with their public paths and what their sources add."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, select

from typeindex.analysis.environment import ClassInfo
from typeindex.analysis.inheritance import find_constructor, find_member
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import Definitions, Target
from typeindex.definitions.symbols import StoredSignature, StoredSymbol
from typeindex.model import types
from typeindex.model.nodes import SymbolKind
from typeindex.model.signatures import Parameter
from typeindex.model.types import Type
from typeindex.query.records import Scope
from typeindex.query.scope.selection import Selection

_link, _symbol = t.snapshot_module.c, t.symbol.c


class ApiModule(NamedTuple):
    """A module of a compared snapshot."""

    id: int
    name: str
    is_public: bool
    has_all: bool
    origin: str
    mypy_version: str | None
    name_set_id: int
    source_set_id: int | None
    is_test: bool
    is_stub: bool


class ApiParameter(NamedTuple):
    """A parameter of a compared `def`."""

    parameter: Parameter
    is_self: bool
    default: str | None
    """As the source has it."""


class ComparedSnapshot:
    """The old or the new snapshot of a diff, whose definitions are loaded as they are needed."""

    def __init__(self, connection: Connection, snapshot: str) -> None:
        self.selection = Selection(connection, Scope(snapshots=[snapshot]))
        (self.snapshot,) = self.selection.snapshots
        self.catalog = Catalog(self.selection)
        self.definitions = Definitions(self.catalog, self.selection.everywhere)
        self._rows = self.selection.rows
        module = t.module.c
        query = select(
            *module["id", "name", "is_public", "has_all"],
            *_link["origin", "mypy_version", "name_set_id", "source_set_id", "is_test"],
            module.is_stub,
        )
        query = query.join(t.snapshot_module, _link.module_id == module.id)
        rows = self._rows(query.where(_link.snapshot_id == self.snapshot.snapshot_id))
        self.by_id = {row.id: ApiModule(*row) for row in rows}
        self.modules = {module.name: module for module in self.by_id.values()}
        self._loaded: set[int] = set()
        self._definitions: dict[str, StoredSymbol | None] = {}
        self._defaults: dict[int | None, dict[tuple[int, int], str]] = {}
        self._signature_texts: dict[int, str] = {}
        self._runtime: dict[int | None, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))

    def load(self, module_ids: Iterable[int]) -> None:
        """Loads whole modules, with what their sources add."""
        new = set(module_ids) - self._loaded
        self._loaded |= new
        classes = [
            symbol.fullname for symbol in self.catalog.symbols.load_modules(new) if symbol.kind == SymbolKind.CLASS
        ]
        self.catalog.expect_types(classes)
        self.catalog.expect_definitions(classes)
        sets = {self.by_id[module_id].source_set_id for module_id in new} - {None}
        facts = select(t.source_runtime).where(among(t.source_runtime.c.set_id, sets))
        for set_id, kind, name, value in self._rows(facts.order_by(t.source_runtime.c.value)):
            self._runtime[set_id][kind][name] = value
        source = t.source_signature.c
        texts = select(source.signature_id, source.signature).where(among(source.set_id, sets))
        self._signature_texts |= {row.signature_id: row.signature for row in self._rows(texts)}

    def symbol(self, symbol_id: int) -> StoredSymbol:
        self._need(symbol_id >> t.MODULE_ID_SHIFT)
        return self.catalog.symbols[symbol_id]

    def symbol_at(self, target: Target | None) -> StoredSymbol | None:
        return self.symbol(target.symbol_id) if target and target.symbol_id is not None else None

    def globals_of(self, module: ApiModule) -> Mapping[str, StoredSymbol]:
        """What the module itself defines, by name."""
        self._need(module.id)
        return self.catalog.symbols.scope(module.id)

    def written(self, signature: StoredSignature) -> str:
        """A signature's text, with the names and defaults that only the source has."""
        return self._signature_texts.get(signature.id, signature.text)

    def runtime_facts(self, module: ApiModule, kind: str) -> Mapping[str, str]:
        """One kind of fact that mypy does not record, by name. Empty where the source was not read."""
        self._need(module.id)
        return self._runtime[module.source_set_id][kind]

    def runtime_fact(self, symbol: StoredSymbol, kind: str) -> str | None:
        module = self.by_id[symbol.module_id]
        return self.runtime_facts(module, kind).get(symbol.fullname.removeprefix(f"{module.name}."))

    def _need(self, module_id: int) -> None:
        if module_id not in self._loaded:
            self.load([module_id])

    def public_paths(self, modules: Iterable[ApiModule]) -> dict[str, int]:
        c = t.public_path.c
        query = select(c.path, c.symbol_id).where(among(c.set_id, (module.name_set_id for module in modules)))
        return {row.path: row.symbol_id for row in self._rows(query)}

    def public_name(self, symbol: StoredSymbol) -> str | None:
        c = t.public_name.c
        query = select(c.public_name).where(
            c.set_id == self.by_id[symbol.module_id].name_set_id, c.symbol_id == symbol.id
        )
        return next((str(row[0]) for row in self._rows(query)), None)

    def resolve(self, path: str) -> Target | None:
        self.catalog.expect_path(path)
        return self.definitions.follow(path)

    def is_listed_import(self, path: str) -> bool | None:
        """Whether the import that binds this name is in `__all__`. None if no import does."""
        c, module = t.cross_ref.c, self.modules.get(path.rpartition(".")[0])
        query = select(c.is_listed).where(c.fullname == path, c.module_id == (module.id if module else None))
        return next((bool(row[0]) for row in self._rows(query)), None)

    def definition(self, fullname: str) -> StoredSymbol | None:
        if fullname not in self._definitions:
            self._definitions[fullname] = self.symbol_at(self.definitions.definition(fullname))
        return self._definitions[fullname]

    def class_(self, name: str) -> ClassInfo | None:
        return self.definitions.class_(name)

    def own_members(self, name: str) -> Mapping[str, StoredSymbol]:
        """What a class itself defines. It is read from the class's module, which a diff has loaded anyway."""
        class_ = self.definition(name)
        return class_.members if class_ else {}

    def find_member(self, class_: StoredSymbol, name: str) -> StoredSymbol | None:
        """The class's own or inherited member of that name."""
        found = find_member(self, class_.fullname, name)
        return self.own_members(found.owner)[found.name] if found else None

    def find_constructor(self, class_: StoredSymbol) -> StoredSymbol | None:
        found = find_constructor(self, class_.fullname)
        return self.own_members(found.owner)[found.name] if found else None

    def lineage(self, class_: StoredSymbol) -> list[StoredSymbol | None]:
        """The MRO, with None for a class that the snapshot lacks."""
        info = self.class_(class_.fullname)
        return [class_, *map(self.definition, info.ancestors[1:] if info else ())]

    def type(self, type_id: int | None) -> Type | None:
        return self.catalog.types.get(type_id)

    def arguments(self, symbol: StoredSymbol, signature: StoredSignature) -> list[ApiParameter]:
        defaults = self._defaults_in(self.by_id[symbol.module_id].source_set_id)
        return [
            ApiParameter(*stored, defaults.get((signature.id, position)))
            for position, stored in enumerate(symbol.parameters(signature))
        ]

    def _defaults_in(self, source_set_id: int | None) -> Mapping[tuple[int, int], str]:
        """The defaults in one source file, by the signature's id and the parameter's position."""
        if source_set_id not in self._defaults:
            source = t.source_argument.c
            query = select(source.signature_id, source.position, source.default_value)
            rows = self._rows(query.where(source.set_id == source_set_id)) if source_set_id is not None else []
            self._defaults[source_set_id] = {(id_, position): default for id_, position, default in rows}
        return self._defaults[source_set_id]

    def is_dataclass(self, class_: StoredSymbol) -> bool:
        return class_.id in self._dataclasses

    @cached_property
    def _dataclasses(self) -> set[int]:
        c = t.class_.c
        return {row.id for row in self._rows(select(c.id).where(c.is_dataclass, among(c.module_id, self.by_id)))}

    def required_keys(self, class_: StoredSymbol) -> set[str]:
        return {
            row.name
            for row in self._rows(select(t.field.c.name).where(t.field.c.class_id == class_.id, t.field.c.is_required))
        }

    def aliases(self) -> Mapping[str, str]:
        """The text of every alias's target."""
        query = select(_symbol.fullname, _symbol.type).where(
            _symbol.kind == SymbolKind.ALIAS, among(_symbol.module_id, self.by_id)
        )
        return {row.fullname: row.type for row in self._rows(query)}

    def as_class(self, symbol: StoredSymbol) -> StoredSymbol:
        """The class, if the symbol is only another name for one."""
        target = self.type(symbol.type_id) if symbol.kind == SymbolKind.ALIAS else None
        if (
            target
            and target.kind == types.NAMED
            and all(arg.kind in (types.ANY, types.VARIABLE) for arg in target.args)
        ):
            found = self.definition(target.name)
            return found if found and found.kind == SymbolKind.CLASS else symbol
        return symbol
