"""What names mean, snapshot by snapshot.

One stored module meets different neighbours in different snapshots: an alias that it uses may have another
target, a class other bases. So each name has variants, each with the snapshots where it holds.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Final, Generic, TypeVar, TypeVarTuple

from sqlalchemy import select

from typeindex.analysis.environment import LOST, AliasInfo, ClassInfo, Declared, MemberInfo
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import types
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.types import Type
from typeindex.query.resolve.members import MemberKinds, load_fields, load_kinds, load_members
from typeindex.query.scope.selection import Selection

V = TypeVar("V", bound=Hashable)
R = TypeVar("R")
Args = TypeVarTuple("Args")
_FEW: Final = 12
"""So many misses are served one at a time, before everything like them is loaded at once."""
_FEW_VARIANTS: Final = 8
_symbol = t.symbol.c


class Meanings(dict[V, SnapshotSet]):
    """The variants of one name, each with its snapshots. No two snapshots_of overlap."""

    anywhere = NOWHERE
    """The snapshots that have any of them."""

    def __init__(self, found: Iterable[tuple[V, SnapshotSet]] = ()) -> None:
        """Two definitions can share a full name. The first wins."""
        for value, snapshots in found:
            if snapshots := snapshots - self.anywhere:
                self[value] = self.get(value, NOWHERE) | snapshots
                self.anywhere |= snapshots

    @cached_property
    def _by_snapshot(self) -> dict[int, tuple[V, SnapshotSet]]:
        return {place: (value, snapshots) for value, snapshots in self.items() for place in snapshots}

    def one_within(self, snapshots: SnapshotSet) -> tuple[V, SnapshotSet] | None:
        """A variant that holds in some of these snapshots. To search many for it would make `cases` quadratic."""
        if len(self) > _FEW_VARIANTS:
            return self._by_snapshot.get((snapshots & self.anywhere).first)
        for variant in self.items():
            if variant[1] & snapshots:
                return variant
        return None


class Variants(Generic[V]):
    """Looks names up in bulk: the first miss also loads every name that was seen since the last."""

    def __init__(self, selection: Selection, load: Callable[[set[str]], list[tuple[str, int, V]]]) -> None:
        self._selection = selection
        self._load = load
        self.known: dict[str, Meanings[V]] = {}
        self.expected: set[str] = set()

    def of(self, name: str) -> Meanings[V]:
        if name not in self.known:
            names, self.expected = {each for each in (name, *self.expected) if each not in self.known}, set()
            found = self._load(names)
            snapshots_of = self._selection.snapshots_holding(module_id for _, module_id, _ in found)
            by_name = defaultdict(list)
            for found_name, module_id, value in found:
                by_name[found_name].append((value, snapshots_of[module_id]))
            self.known |= {each: Meanings(by_name.get(each, ())) for each in names}
        return self.known[name]


class Catalog:
    """The types, aliases, classes and members of the selected snapshots, loaded as they are needed."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.aliases = Variants(selection, self._load_aliases)
        self.classes = Variants(selection, self._load_classes)
        self._kinds = Variants(selection, self._load_kinds)
        self._members = Variants(selection, lambda names: load_members(selection, self.types, names))
        self._owners: dict[str, set[str]] = defaultdict(set)
        """The classes that are known to define each name."""
        self._required: set[str] = set()
        """The members of the protocols that were met."""
        self._kind_misses = 0
        self._member_misses: Counter[str] = Counter()
        self._types: dict[int, Type] = {}

    def cases(
        self, snapshots: SnapshotSet, judge: Callable[["World", *Args], R], *args: *Args
    ) -> Iterator[tuple[R, SnapshotSet]]:
        """Calls `judge` once for each group of snapshots that agree on all the names that it looks up."""
        while snapshots:
            world = World(self, snapshots)
            yield judge(world, *args), world.snapshots
            snapshots -= world.snapshots

    def expect(self, names: Iterable[str]) -> None:
        listed = set(names)
        self.aliases.expected |= listed
        self.classes.expected |= listed

    def expect_members(self, class_names: Collection[str], names: Collection[str]) -> None:
        """These members are about to be asked of these classes, which may inherit them."""
        self.expect(class_names)
        owners = {owner for name in class_names for info in self.classes.of(name) for owner in info.ancestors}
        self._kinds.expected |= owners
        self._members.expected.update(f"{owner}.{name}" for owner in owners for name in names)

    def types(self, type_ids: Iterable[int | None]) -> Mapping[int, Type]:
        """The result has these types, and others that were loaded before."""
        nodes: dict[int, tuple[str, str, list[int]]] = {}
        pending = {type_id for type_id in type_ids if type_id is not None} - self._types.keys()
        query = select(t.type_.c.id, t.type_.c.kind, t.type_.c.name, t.type_arg.c.arg_id)
        query = query.outerjoin(t.type_arg, t.type_arg.c.type_id == t.type_.c.id).order_by(t.type_arg.c.position)
        while pending:
            rows = self.selection.rows(query.where(among(t.type_.c.id, pending)))
            for type_id, kind, name, arg_id in rows:
                args = nodes.setdefault(type_id, (kind, name, []))[2]
                if arg_id is not None:
                    args.append(arg_id)
            pending = {row[3] for row in rows if row[3] is not None} - nodes.keys() - self._types.keys()

        def build(type_id: int) -> Type:
            if type_id not in self._types:
                kind, name, args = nodes[type_id]
                self._types[type_id] = Type(kind, name, tuple(map(build, args)))
            return self._types[type_id]

        for type_id in nodes:
            build(type_id)
        self.expect(name for kind, name, _ in nodes.values() if kind == types.NAMED)
        return self._types

    def _declared(self, symbol_ids: Iterable[int]) -> Mapping[int, tuple[Declared, ...]]:
        c = t.type_parameter.c
        query = select(c.symbol_id, c.name, c.kind, c.variance).where(among(c.symbol_id, symbol_ids)).order_by(c.number)
        result: dict[int, tuple[Declared, ...]] = defaultdict(tuple)
        for symbol_id, *declared in self.selection.rows(query):
            result[symbol_id] += (Declared(*declared),)
        return result

    def _load_aliases(self, names: set[str]) -> list[tuple[str, int, AliasInfo]]:
        query = select(_symbol.fullname, _symbol.module_id, _symbol.id, _symbol.type_id)
        query = query.where(among(_symbol.fullname, names), _symbol.kind == "alias")
        rows = self.selection.rows(query.where(self.selection.holds(_symbol.module_id)))
        targets, declared = self.types(row.type_id for row in rows), self._declared(row.id for row in rows)
        result = [(row.fullname, row.module_id, AliasInfo(targets[row.type_id], declared[row.id])) for row in rows]
        ref = t.cross_ref.c
        query_refs = select(ref.fullname, ref.module_id, ref.target).where(
            among(ref.fullname, names), ref.target != ref.fullname, self.selection.holds(ref.module_id)
        )
        return result + [
            (name, module_id, AliasInfo(types.named(target)))
            for name, module_id, target in self.selection.rows(query_refs)
        ]

    def _load_classes(self, names: set[str]) -> list[tuple[str, int, ClassInfo]]:
        c = t.class_.c
        flags = (c.is_protocol, c.is_typed_dict, c.is_tuple, c.has_unknown_base, c.is_enum, c.is_named_tuple)
        query = select(c.id, c.fullname, c.module_id, *flags, c.is_closed, c.metaclass).where(
            among(c.fullname, names), self.selection.holds(c.module_id)
        )
        rows = self.selection.rows(query.order_by(c.id))
        ids = [row.id for row in rows]
        steps = (
            select(t.mro.c.class_id, t.mro.c.ancestor).where(among(t.mro.c.class_id, ids)).order_by(t.mro.c.position)
        )
        ancestors: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for class_id, ancestor in self.selection.rows(steps):
            ancestors[class_id] += (ancestor,)
        # Whoever checks one protocol goes on to check many, each through its ancestors.
        self._kinds.expected.update(name for row in rows if row.is_protocol for name in ancestors[row.id])
        direct = (
            select(t.base.c.class_id, t.base.c.type_id).where(among(t.base.c.class_id, ids)).order_by(t.base.c.position)
        )
        base_rows = self.selection.rows(direct)
        base_types = self.types(type_id for _, type_id in base_rows)
        bases: dict[int, tuple[Type, ...]] = defaultdict(tuple)
        for class_id, type_id in base_rows:
            bases[class_id] += (base_types[type_id],)
        declared = self._declared(ids)
        records = [row.id for row in rows if row.is_typed_dict or row.is_named_tuple]
        fields = load_fields(self.selection, self.types, records)
        found = []
        for class_id, name, module_id, *facts in rows:
            info = ClassInfo(ancestors[class_id], bases[class_id], declared[class_id], *facts)
            found.append((name, module_id, info._replace(fields=fields[class_id]) if class_id in fields else info))
        return found

    def kinds_of(self, class_name: str) -> Meanings[MemberKinds]:
        if class_name not in self._kinds.known:
            self._kind_misses += 1
            # A question that has asked of several classes goes on to ask of the others that it has met.
            met = self.classes.known.values() if self._kind_misses > _FEW else [self.classes.of(class_name)]
            self._kinds.expected.update(name for variants in met for info in variants for name in info.ancestors)
        return self._kinds.of(class_name)

    def member_of(self, class_name: str, name: str) -> Meanings[MemberInfo]:
        fullname = f"{class_name}.{name}"
        if fullname not in self._members.known:
            self._member_misses[name] += 1
            if self._member_misses[name] > _FEW:
                self._members.expected.update(f"{owner}.{name}" for owner in self._owners[name])
            # A class that is compared with one protocol goes on to be compared with the others.
            own = (n for kinds in self.kinds_of(class_name) for n in kinds if n in self._required)
            self._members.expected.update(f"{class_name}.{n}" for n in own)
        return self._members.of(fullname)

    def _load_kinds(self, names: set[str]) -> list[tuple[str, int, MemberKinds]]:
        found = load_kinds(self.selection, names)
        for class_name, _, kinds in found:
            for name in kinds:
                self._owners[name].add(class_name)
            if any(info.is_protocol for info in self.classes.known.get(class_name, ())):
                self._required.update(kinds)
                self._members.expected.update(f"{class_name}.{name}" for name in kinds)
        return found


class World:
    """An environment over several snapshots, which narrows to those that agree as names are looked up."""

    def __init__(self, catalog: Catalog, snapshots: SnapshotSet) -> None:
        self.catalog = catalog
        self.snapshots = snapshots

    def pick(self, variants: Meanings[V]) -> V | None:
        if not variants or not (found := variants.one_within(self.snapshots)):
            return None
        self.snapshots &= found[1]
        return found[0]

    def alias(self, name: str) -> AliasInfo | None:
        return self.pick(self.catalog.aliases.of(name))

    def class_(self, name: str) -> ClassInfo | None:
        return self.pick(self.catalog.classes.of(name))

    def members(self, name: str) -> Mapping[str, str]:
        return self.pick(self.catalog.kinds_of(name)) or {}

    def member(self, class_name: str, name: str) -> MemberInfo | None:
        kind = self.members(class_name).get(name)
        if kind == "imported":
            return MemberInfo(kind, LOST)
        return self.pick(self.catalog.member_of(class_name, name)) if kind else None
