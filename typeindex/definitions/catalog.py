"""Loads what some snapshots define, a batch of names at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Final, TypeVar, TypeVarTuple

from sqlalchemy import select

from typeindex.analysis.environment import AliasInfo, ClassInfo, Declared, FieldInfo, MemberInfo
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.db.stopping import raise_if_abandoned
from typeindex.definitions.lookup import ABSENT, IMPORTED, REFERENCE, Definitions, Target
from typeindex.definitions.stored_types import TypeLoader
from typeindex.definitions.symbols import SymbolLoader
from typeindex.definitions.variants import HeldModules, VariantLoader, Variants
from typeindex.model import types
from typeindex.model.choices import MODULE
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import parents
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.types import Type

R = TypeVar("R")
Args = TypeVarTuple("Args")
_FEW: Final = 12
"""So many misses are served one at a time, before everything like them is loaded at once."""
_symbol, _class, _cross_ref = t.symbol.c, t.class_.c, t.cross_ref.c


class MemberKinds(dict[str, str]):
    """The kind of each member that a class defines. It is hashable, so that equal ones count as one variant."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


class ClassBody:
    """What one stored class itself defines."""

    def __init__(self) -> None:
        self.targets: dict[str, Target] = {}

    @cached_property
    def kinds(self) -> MemberKinds:
        return MemberKinds({name: IMPORTED if it.kind == ABSENT else it.kind for name, it in self.targets.items()})


class Catalog:
    """The modules, symbols, aliases, classes and types of some snapshots, loaded as they are needed.

    The methods named `expect…` change no answer. They say what will be asked, so that it is loaded in one batch.
    """

    def __init__(self, held: HeldModules) -> None:
        self.held = held
        self.types = TypeLoader(held, self.expect_types)
        self.symbols = SymbolLoader(held, self.types)
        self.modules = VariantLoader(held, self._load_modules)
        self.bindings = VariantLoader(held, self._load_bindings)
        """What each full name is bound to: a definition, or a reference to another name."""
        self.aliases = VariantLoader(held, self._load_aliases)
        self.classes = VariantLoader(held, self._load_classes)
        self.bodies = VariantLoader(held, self._load_bodies)
        self._members = VariantLoader(held, self._load_members)
        self._kinds: dict[str, Variants[MemberKinds]] = {}
        self._owners: dict[str, set[str]] = defaultdict(set)
        """The classes that are known to define each name."""
        self._required: set[str] = set()
        """The members of the protocols that were met."""
        self._body_misses = 0
        self._member_misses: Counter[str] = Counter()

    def cases(
        self, snapshots: SnapshotSet, judge: Callable[[Definitions, *Args], R], *args: *Args
    ) -> Iterator[tuple[R, SnapshotSet]]:
        """Calls `judge` once for each group of snapshots that agree on all the names that it looks up."""
        while snapshots:
            raise_if_abandoned()  # A long judgement may need no further statement.
            definitions = Definitions(self, snapshots)
            yield judge(definitions, *args), definitions.snapshots
            snapshots -= definitions.snapshots

    def resolve(self, path: str) -> dict[Target, SnapshotSet]:
        """Each thing that a dotted path names, with the snapshots where it does."""
        self.expect_path(path)
        found: dict[Target, SnapshotSet] = {}
        for target, snapshots in self.cases(self.held.everywhere, Definitions.follow, path):
            if target:
                found[target] = found.get(target, NOWHERE) | snapshots
        return found

    def expect_path(self, path: str) -> None:
        prefixes = {*parents(path), path}
        self.modules.expected |= prefixes
        self.bindings.expected |= prefixes

    def expect_definitions(self, fullnames: Iterable[str]) -> None:
        self.bindings.expected.update(fullnames)

    def expect_types(self, names: Iterable[str]) -> None:
        listed = set(names)
        self.aliases.expected |= listed
        self.classes.expected |= listed

    def expect_members(self, class_names: Collection[str], names: Collection[str]) -> None:
        self.expect_types(class_names)
        owners = {owner for name in class_names for info in self.classes.of(name) for owner in info.ancestors}
        self.bodies.expected |= owners
        self._members.expected.update(f"{owner}.{name}" for owner in owners for name in names)

    def member_kinds(self, class_name: str) -> Variants[MemberKinds]:
        if class_name not in self._kinds:
            if class_name not in self.bodies.known:
                self._body_misses += 1
                # A question that has asked of several classes goes on to ask of the others that it has met.
                met = self.classes.known.values() if self._body_misses > _FEW else [self.classes.of(class_name)]
                self.bodies.expected.update(name for variants in met for info in variants for name in info.ancestors)
            bodies = self.bodies.of(class_name)
            kinds = ((body.kinds, snapshots) for body, snapshots in bodies.items())
            self._kinds[class_name] = Variants(kinds, self.held.everywhere)
        return self._kinds[class_name]

    def member_of(self, class_name: str, name: str) -> Variants[MemberInfo]:
        fullname = f"{class_name}.{name}"
        if fullname not in self._members.known:
            self._member_misses[name] += 1
            if self._member_misses[name] > _FEW:
                self._members.expected.update(f"{owner}.{name}" for owner in self._owners[name])
            # A class that is compared with one protocol goes on to be compared with the others.
            own = (n for kinds in self.member_kinds(class_name) for n in kinds if n in self._required)
            self._members.expected.update(f"{class_name}.{n}" for n in own)
        return self._members.of(fullname)

    def owners_of(self, names: Collection[str]) -> dict[str, set[str]]:
        """The classes that themselves define each of the names, in any of the snapshots."""
        query = select(_symbol.name, _class.fullname).join(t.class_, _class.id == _symbol.class_id)
        owners: dict[str, set[str]] = {name: set() for name in names}
        for name, owner in self.held.rows(query.where(among(_symbol.name, names), self.held.holds(_symbol.module_id))):
            owners[name].add(owner)
        return owners

    def descendants_of(self, class_name: str) -> list[str]:
        """The full names of the classes that descend from one, in any of the snapshots."""
        query = select(_class.fullname).join(t.mro, t.mro.c.class_id == _class.id)
        query = query.where(t.mro.c.ancestor == class_name, self.held.holds(_class.module_id))
        names = sorted({name for (name,) in self.held.rows(query)} - {class_name})
        self.expect_types(names)
        return names

    def classes_in(self, module_names: Collection[str]) -> list[str]:
        """The full names of the classes that some modules define, in any of the snapshots."""
        self.modules.expected.update(module_names)
        ids = [module.module_id for name in module_names for module in self.modules.of(name)]
        names = sorted(
            {name for (name,) in self.held.rows(select(_class.fullname).where(among(_class.module_id, ids)))}
        )
        self.expect_types(names)
        return names

    def _load_modules(self, names: set[str]) -> list[tuple[str, int, Target]]:
        module = t.module.c
        query = select(module.name, module.id).where(among(module.name, names), self.held.holds(module.id))
        return [(name, module_id, Target(name, MODULE, module_id)) for name, module_id in self.held.rows(query)]

    def _load_bindings(self, names: set[str]) -> list[tuple[str, int, Target]]:
        defined = select(_symbol.fullname, _symbol.kind, _symbol.module_id, _symbol.id).order_by(_symbol.id)
        symbols = self.held.rows(defined.where(among(_symbol.fullname, names), self.held.holds(_symbol.module_id)))
        references = self._references(names)
        self.modules.expected.update(target for _, _, target in references)
        self.bindings.expected.update(target for _, _, target in references)
        return [
            *((row.fullname, row.module_id, Target(*row)) for row in symbols),
            *((name, module_id, Target(target, REFERENCE)) for name, module_id, target in references),
        ]

    def _references(self, names: set[str]) -> list[tuple[str, int, str]]:
        """Those of the names that imports bind, each with its module's id and the name that it points at."""
        query = select(_cross_ref.fullname, _cross_ref.module_id, _cross_ref.target)
        query = query.where(among(_cross_ref.fullname, names), self.held.holds(_cross_ref.module_id))
        return [(name, module_id, target) for name, module_id, target in self.held.rows(query) if target is not None]

    def _load_aliases(self, names: set[str]) -> list[tuple[str, int, AliasInfo]]:
        query = select(_symbol.fullname, _symbol.module_id, _symbol.id, _symbol.type_id)
        query = query.where(among(_symbol.fullname, names), _symbol.kind == SymbolKind.ALIAS)
        rows = self.held.rows(query.where(self.held.holds(_symbol.module_id)))
        targets = self.types.load(row.type_id for row in rows)
        declared = self._type_parameters(row.id for row in rows)
        return [
            *((row.fullname, row.module_id, AliasInfo(targets[row.type_id], declared[row.id])) for row in rows),
            *((name, id_, AliasInfo(types.named(to))) for name, id_, to in self._references(names) if to != name),
        ]

    def _type_parameters(self, symbol_ids: Iterable[int]) -> Mapping[int, tuple[Declared, ...]]:
        c = t.type_parameter.c
        query = select(c.symbol_id, c.name, c.kind, c.variance).where(among(c.symbol_id, symbol_ids)).order_by(c.number)
        result: dict[int, tuple[Declared, ...]] = defaultdict(tuple)
        for symbol_id, *declared in self.held.rows(query):
            result[symbol_id] += (Declared(*declared),)
        return result

    def _load_classes(self, names: set[str]) -> list[tuple[str, int, ClassInfo]]:
        flags = _class["is_protocol", "is_typed_dict", "is_tuple", "has_unknown_base", "is_enum", "is_named_tuple"]
        query = select(_class.id, _class.fullname, _class.module_id, *flags, _class.is_closed, _class.metaclass)
        query = query.where(among(_class.fullname, names), self.held.holds(_class.module_id))
        rows = self.held.rows(query.order_by(_class.id))
        ids = [row.id for row in rows]
        ancestors, bases, declared = self._ancestors(ids), self._bases(ids), self._type_parameters(ids)
        fields = self._fields([row.id for row in rows if row.is_typed_dict or row.is_named_tuple])
        # Whoever checks one protocol goes on to check many, each through its ancestors.
        self.bodies.expected.update(name for row in rows if row.is_protocol for name in ancestors[row.id])
        found = []
        for class_id, name, module_id, *facts in rows:
            info = ClassInfo(ancestors[class_id], bases[class_id], declared[class_id], *facts)
            found.append((name, module_id, info._replace(fields=fields[class_id]) if class_id in fields else info))
        return found

    def _ancestors(self, class_ids: list[int]) -> Mapping[int, tuple[str, ...]]:
        step = t.mro.c
        query = select(step.class_id, step.ancestor).where(among(step.class_id, class_ids)).order_by(step.position)
        ancestors: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for class_id, ancestor in self.held.rows(query):
            ancestors[class_id] += (ancestor,)
        return ancestors

    def _bases(self, class_ids: list[int]) -> Mapping[int, tuple[Type, ...]]:
        base = t.base.c
        query = select(base.class_id, base.type_id).where(among(base.class_id, class_ids)).order_by(base.position)
        rows = self.held.rows(query)
        known = self.types.load(type_id for _, type_id in rows)
        bases: dict[int, tuple[Type, ...]] = defaultdict(tuple)
        for class_id, type_id in rows:
            bases[class_id] += (known[type_id],)
        return bases

    def _fields(self, class_ids: list[int]) -> Mapping[int, tuple[FieldInfo, ...]]:
        field = t.field.c
        query = select(field.class_id, field.name, field.type_id, field.is_required, _symbol.is_read_only)
        query = query.outerjoin(t.symbol, (_symbol.class_id == field.class_id) & (_symbol.name == field.name))
        query = query.where(among(field.class_id, class_ids)).order_by(field.position, field.name)
        rows = self.held.rows(query) if class_ids else []
        known = self.types.load(row.type_id for row in rows)
        found = defaultdict(list)
        for class_id, name, type_id, is_required, is_read_only in rows:
            type_ = known.get(type_id, types.OTHER_ANY)
            found[class_id].append(FieldInfo(name, type_, is_required, bool(is_read_only)))
        return {class_id: tuple(fields) for class_id, fields in found.items()}

    def _load_bodies(self, names: set[str]) -> list[tuple[str, int, ClassBody]]:
        classes = select(_class.fullname, _class.module_id)
        classes = classes.where(among(_class.fullname, names), self.held.holds(_class.module_id))
        defined = classes.add_columns(_symbol.name, _symbol.kind, _symbol.id)
        is_in_class = (_cross_ref.module_id == _class.module_id) & (_cross_ref.class_id == _class.id)
        imported = classes.add_columns(_cross_ref.name).join(t.cross_ref, is_in_class)
        bodies: dict[tuple[str, int], ClassBody] = defaultdict(ClassBody)
        for owner, module_id, name, kind, id_ in self.held.rows(defined.join(t.symbol, _symbol.class_id == _class.id)):
            bodies[owner, module_id].targets[name] = Target(f"{owner}.{name}", kind, module_id, id_)
        for owner, module_id, name in self.held.rows(imported):
            bodies[owner, module_id].targets[name] = Target(f"{owner}.{name}", ABSENT)
        for (owner, _), body in bodies.items():
            for name in body.targets:
                self._owners[name].add(owner)
            if any(info.is_protocol for info in self.classes.known.get(owner, ())):
                self._required.update(body.targets)
                self._members.expected.update(target.fullname for target in body.targets.values())
        return [(owner, module_id, body) for (owner, module_id), body in bodies.items()]

    def _load_members(self, fullnames: set[str]) -> list[tuple[str, int, MemberInfo]]:
        return [(symbol.fullname, symbol.module_id, symbol.as_member()) for symbol in self.symbols.named(fullnames)]
