"""One snapshot's definitions, loaded as a diff comes to need them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import types
from typeindex.model.signatures import Parameter
from typeindex.model.types import Type
from typeindex.query.records import Scope
from typeindex.query.resolve.catalog import Catalog, World
from typeindex.query.resolve.paths import Paths, Target
from typeindex.query.scope.selection import Selection

_link, _symbol, _signature = t.snapshot_module.c, t.symbol.c, t.signature.c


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


class Def(NamedTuple):
    """A `def`, less its parameters, which only the few that changed need."""

    id: int
    text: str
    return_type_id: int | None
    decorated_type_id: int | None
    type_params: str | None
    is_async: bool
    deprecation: str | None


@dataclass(slots=True, eq=False)
class ApiSymbol:
    """A definition of a compared snapshot, with its `def`s and members."""

    id: int
    module_id: int
    class_id: int | None
    name: str
    fullname: str
    kind: str
    type_id: int | None
    type: str | None
    value: str | None
    setter_type_id: int | None
    deprecation: str | None
    is_final: bool
    is_abstract: bool
    is_read_only: bool
    is_generated: bool
    is_listed: bool
    is_instance_attribute: bool
    defs: list[Def] = field(default_factory=list)
    members: dict[str, "ApiSymbol"] = field(default_factory=dict)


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
        self.world = World(self.catalog, self.selection.everywhere)
        self.paths = Paths(self.catalog)
        self._rows = self.selection.rows
        m = t.module.c
        query = select(
            m.id,
            m.name,
            m.is_public,
            m.has_all,
            _link.origin,
            _link.mypy_version,
            _link.name_set_id,
            _link.source_set_id,
            _link.is_test,
            m.is_stub,
        )
        query = query.join(t.snapshot_module, _link.module_id == m.id).where(
            _link.snapshot_id == self.snapshot.snapshot_id
        )
        self.by_id = {row.id: ApiModule(*row) for row in self.selection.rows(query)}
        self.modules = {module.name: module for module in self.by_id.values()}
        self._symbols: dict[int, ApiSymbol] = {}
        self._loaded: set[int] = set()
        self._arguments: dict[int, dict[int, list[ApiParameter]]] = {}
        self._lineages: dict[int, list[ApiSymbol | None]] = {}
        self._runtime: dict[int | None, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
        self._globals: dict[int, dict[str, ApiSymbol]] = defaultdict(dict)

    def load(self, module_ids: Iterable[int]) -> None:
        new = set(module_ids) - self._loaded
        self._loaded |= new
        columns = "id module_id class_id name fullname kind type_id type value setter_type_id deprecation_message"
        flags = "is_final is_abstract is_read_only is_generated is_listed is_instance_attribute"
        query = select(*(_symbol[name] for name in f"{columns} {flags}".split())).where(among(_symbol.module_id, new))
        classes = []
        for row in self._rows(query.order_by(_symbol.id)):
            symbol = self._symbols[row[0]] = ApiSymbol(*row)
            if symbol.class_id is not None:
                self._symbols[symbol.class_id].members[symbol.name] = symbol
            else:
                self._globals[symbol.module_id][symbol.name] = symbol
            if symbol.kind == "class":
                classes.append(symbol.fullname)
        self.catalog.expect(classes)
        self.paths.expect_definitions(classes)
        defs = select(
            _signature.symbol_id,
            _signature.id,
            _signature.signature,
            _signature.return_type_id,
            *(
                _signature.decorated_type_id,
                _signature.type_params,
                _signature.is_async,
                _signature.deprecation_message,
            ),
        )
        source = t.source_signature.c
        sets = {self.by_id[module_id].source_set_id for module_id in new} - {None}
        for set_id, kind, name, value in self._rows(
            select(t.source_runtime).where(among(t.source_runtime.c.set_id, sets)).order_by(t.source_runtime.c.value)
        ):
            self._runtime[set_id][kind][name] = value
        texts = {
            row[0]: row[1]
            for row in self._rows(select(source.signature_id, source.signature).where(among(source.set_id, sets)))
        }
        for symbol_id, id_, text, *rest in self._rows(
            defs.where(among(_signature.module_id, new)).order_by(_signature.id)
        ):
            self._symbols[symbol_id].defs.append(Def(id_, texts.get(id_, text), *rest))

    def symbol(self, symbol_id: int) -> ApiSymbol:
        if symbol_id not in self._symbols:
            self.load([symbol_id >> t.MODULE_ID_SHIFT])
        return self._symbols[symbol_id]

    def globals_of(self, module: ApiModule) -> Mapping[str, ApiSymbol]:
        """What the module itself defines, by name."""
        self._need(module.id)
        return self._globals[module.id]

    def runtime_facts(self, module: ApiModule, kind: str) -> Mapping[str, str]:
        """The values by name. Empty where the source was not read."""
        self._need(module.id)
        return self._runtime[module.source_set_id][kind]

    def runtime_fact(self, symbol: ApiSymbol, kind: str) -> str | None:
        module = self.by_id[symbol.module_id]
        return self.runtime_facts(module, kind).get(symbol.fullname.removeprefix(f"{module.name}."))

    def _need(self, module_id: int) -> None:
        if module_id not in self._loaded:
            self.load([module_id])

    def public_paths(self, modules: Iterable[ApiModule]) -> dict[str, int]:
        c = t.public_path.c
        query = select(c.path, c.symbol_id).where(among(c.set_id, (module.name_set_id for module in modules)))
        return {row.path: row.symbol_id for row in self._rows(query)}

    def public_name(self, symbol: ApiSymbol) -> str | None:
        c = t.public_name.c
        query = select(c.public_name).where(
            c.set_id == self.by_id[symbol.module_id].name_set_id, c.symbol_id == symbol.id
        )
        return next((str(row[0]) for row in self._rows(query)), None)

    def resolve(self, path: str) -> Target | None:
        self.paths.expect(path)
        return self.paths.follow(self.world, path)

    def is_listed_import(self, path: str) -> bool | None:
        """Whether the import that binds this name is in `__all__`. None if no import does."""
        c, module = t.cross_ref.c, self.modules.get(path.rpartition(".")[0])
        query = select(c.is_listed).where(c.fullname == path, c.module_id == (module.id if module else None))
        return next((bool(row[0]) for row in self._rows(query)), None)

    def definition(self, fullname: str) -> ApiSymbol | None:
        target = self.paths.lookup(self.world, fullname)
        return self.symbol(target.symbol_id) if target and target.symbol_id is not None else None

    def lineage(self, class_: ApiSymbol) -> list[ApiSymbol | None]:
        """The MRO, with None for a class that the snapshot lacks."""
        if class_.id not in self._lineages:
            info = self.world.class_(class_.fullname)
            self._lineages[class_.id] = [class_, *map(self.definition, info.ancestors[1:] if info else ())]
        return self._lineages[class_.id]

    def type(self, type_id: int | None) -> Type | None:
        return None if type_id is None else self.catalog.types([type_id])[type_id]

    def arguments(self, symbol: ApiSymbol, def_: Def) -> list[ApiParameter]:
        if symbol.module_id not in self._arguments:
            c, source = t.argument.c, t.source_argument.c
            query = select(t.argument, source.default_value).join(t.signature, _signature.id == c.signature_id)
            is_same = (source.signature_id == c.signature_id) & (source.position == c.position)
            query = query.outerjoin(
                t.source_argument, is_same & (source.set_id == self.by_id[symbol.module_id].source_set_id)
            )
            rows = list(self._rows(query.where(_signature.module_id == symbol.module_id).order_by(c.position)))
            declared = self.catalog.types(row.type_id for row in rows)
            found = self._arguments[symbol.module_id] = defaultdict(list)
            for signature_id, _, name, kind, has_default, is_self, type_id, default in rows:
                found[signature_id].append(
                    ApiParameter(Parameter(name, kind, has_default, declared.get(type_id)), is_self, default)
                )
        return self._arguments[symbol.module_id][def_.id]

    def member(self, class_: ApiSymbol, name: str) -> ApiSymbol | None:
        """Its own or an inherited one."""
        return next((step.members[name] for step in self.lineage(class_) if step and name in step.members), None)

    def is_dataclass(self, class_: ApiSymbol) -> bool:
        return class_.id in self._dataclasses

    @cached_property
    def _dataclasses(self) -> set[int]:
        c = t.class_.c
        return {row.id for row in self._rows(select(c.id).where(c.is_dataclass, among(c.module_id, self.by_id)))}

    def required_keys(self, class_: ApiSymbol) -> set[str]:
        return {
            row.name
            for row in self._rows(select(t.field.c.name).where(t.field.c.class_id == class_.id, t.field.c.is_required))
        }

    def aliases(self) -> Mapping[str, str]:
        """The text of every alias's target."""
        query = select(_symbol.fullname, _symbol.type).where(
            _symbol.kind == "alias", among(_symbol.module_id, self.by_id)
        )
        return {row.fullname: row.type for row in self._rows(query)}

    def as_class(self, symbol: ApiSymbol) -> ApiSymbol:
        """The class, if the symbol is only another name for one."""
        target = self.type(symbol.type_id) if symbol.kind == "alias" else None
        if (
            target
            and target.kind == types.NAMED
            and all(arg.kind in (types.ANY, types.VARIABLE) for arg in target.args)
        ):
            found = self.definition(target.name)
            return found if found and found.kind == "class" else symbol
        return symbol
