"""Which calls a name stands for, and which parameters they can pass."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Final, NamedTuple

from sqlalchemy import select

from typeindex.analysis.inheritance import find_constructor
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import by_name
from typeindex.errors import InputError
from typeindex.model.choices import MODULE
from typeindex.model.nodes import FUNCTION_KINDS
from typeindex.model.signatures import CONSTRUCTORS, KEYWORD_ONLY
from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet
from typeindex.model.text import counted, listed
from typeindex.query.references.occurrences import RecordedCall, calls_where, occurrences_where
from typeindex.query.references.sought import Sought, sought
from typeindex.query.resolve.names import TYPE_KINDS, Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import in_sets
from typeindex.query.scope.selection import Selection

_CALLED: Final = frozenset(FUNCTION_KINDS) - {"property"}
_call, _occurrence, _symbol = t.call.c, t.occurrence.c, t.symbol.c


class CalleeParameter(NamedTuple):
    """A parameter of a callee, in some `snapshots`."""

    callee: str
    overload_index: int | None
    position: int | None
    name: str | None
    kind: str
    is_nameless: bool
    """Calls bind to it by position alone. Its `name`, if any, is from the source."""
    snapshots: SnapshotSet


class Callees:
    """The functions and classes that a name means. Each mapping gives the snapshots where a name counts."""

    def __init__(self, selection: Selection, name: str) -> None:
        self._selection = selection
        self._names = Names(selection)
        self.meant = self._through_aliases(name, sought(self._names, name))
        if all(target.kind == MODULE for target in self.meant.targets):
            raise InputError(f"{name} is a module, which cannot be called. Name a function or a class in it.")
        self.classes = by_name(
            {target: snapshots for target, snapshots in self.meant.targets.items() if target.kind == "class"}
        )
        self.functions: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        """Every call of these counts."""
        self.inherited: dict[str, dict[str, SnapshotSet]] = defaultdict(lambda: defaultdict(SnapshotSet))
        """For a constructor that the class only inherits: the classes whose calls of it count."""
        self.functions.update(
            {name: snapshots for name, snapshots in self.meant.snapshots_of.items() if name not in self.classes}
        )
        for class_, snapshots in self.classes.items():
            self._add_constructor(class_, snapshots)

    def _through_aliases(self, name: str, meant: Sought) -> Sought:
        if any(target.kind == "alias" for target in meant.targets):
            others = {target: snapshots for target, snapshots in meant.targets.items() if target.kind not in TYPE_KINDS}
            return meant._replace(targets=others | self._names.classes(name))
        return meant

    def _add_constructor(self, class_: str, snapshots: SnapshotSet) -> None:
        for found, where in self._names.catalog.cases(snapshots, find_constructor, class_):
            if found and found.owner == class_:
                self.functions[found.fullname] |= where
            elif found:
                for heir, held in ((class_, ANYWHERE), *self._heirs(class_)):
                    self.inherited[found.fullname][heir] |= where & held

    def _heirs(self, class_: str) -> list[tuple[str, SnapshotSet]]:
        c, step = t.class_.c, t.mro.c
        query = select(c.fullname, c.module_id).join(t.mro, step.class_id == c.id)
        query = query.where(step.ancestor == class_, step.position > 0)
        rows = self._selection.rows(query.where(self._selection.holds(c.module_id)))
        snapshots_of = self._selection.snapshots_holding(row.module_id for row in rows)
        return [(fullname, snapshots_of[module_id]) for fullname, module_id in rows if snapshots_of[module_id]]

    def calls(self) -> list[RecordedCall]:
        classes = {*self.classes, *(heir for heirs in self.inherited.values() for heir in heirs)}
        conditions = (among(_call.target, self.functions), among(_occurrence.target, classes), self.meant.is_unresolved)
        found = (call.within(self._meant_in(call)) for call in calls_where(self._selection, *conditions))
        return [call for call in found if call.site.snapshots]

    def _meant_in(self, call: RecordedCall) -> SnapshotSet:
        target, callee = call.site.occurrence.target, call.callee or ""
        if target is None:
            return ANYWHERE
        inherited = self.inherited.get(callee, {}).get(target, NOWHERE)
        return self.functions.get(callee, NOWHERE) | self.classes.get(target, NOWHERE) | inherited

    def sql(self) -> str:
        """A condition on `occurrences o` and `calls j`."""

        def holds(column: str, snapshots_of: Mapping[str, SnapshotSet]) -> str:
            return view_sql.where_it_holds(self._selection, column, snapshots_of)

        conditions = [holds("j.target", self.functions), holds("o.target", self.classes), self.meant.is_unresolved_sql]
        conditions += [
            f"j.target = {view_sql.literal(constructor)} AND {holds('o.target', heirs)}"
            for constructor, heirs in self.inherited.items()
        ]
        return view_sql.any_of(condition for condition in conditions if condition != "FALSE")

    def note_overrides(self) -> None:
        """Their calls are not listed, which nobody should have to guess."""
        members = [(class_, name) for class_ in self.classes for name in CONSTRUCTORS]
        members += [name.rpartition(".")[::2] for name in self.meant.snapshots_of if name not in self.classes]
        step = t.mro.c
        query = select(_symbol.fullname).join_from(t.mro, t.symbol, _symbol.class_id == step.class_id)
        query = query.where(among(step.ancestor, (owner for owner, _ in members)), step.position > 0)
        query = query.where(among(_symbol.name.concat(""), (name for _, name in members)))
        query = query.where(self._selection.holds(_symbol.module_id))
        if names := sorted({name for (name,) in self._selection.rows(query)}):
            self._selection.notes.append(
                f"The calls of what overrides it in subclasses are not listed: {listed(names)}."
            )

    def note_values(self) -> None:
        """Whoever gets a function as a value may call it, and only a variable's calls are followed."""
        functions = by_name(
            {target: snapshots for target, snapshots in self.meant.targets.items() if target.kind in _CALLED}
        )
        is_read = among(_occurrence.target, functions) & (_occurrence.role == "read")
        sites = occurrences_where(self._selection, is_read)
        if places := {site.position for site in sites if site.snapshots & functions[site.occurrence.target or ""]}:
            self._selection.notes.append(
                f"It is passed or stored as a value in {counted(len(places), 'place')}, first at {min(places)}. "
                "Its calls from there are listed only if they go through a variable that it was assigned to."
            )

    def parameters(self) -> list[CalleeParameter] | None:
        """None if the index has no signature for it, as for a variable or a name from a missing package."""
        snapshots_of = {**dict.fromkeys(self.inherited, ANYWHERE), **self.functions}
        signature = t.signature.c
        query = select(signature.id, signature.module_id, signature.fullname, signature.overload_index)
        query = query.join(t.symbol, _symbol.id == signature.symbol_id).where(_symbol.kind != "property")
        query = query.where(among(signature.fullname, snapshots_of), self._selection.holds(signature.module_id))
        signatures = {row.id: row for row in self._selection.rows(query)}
        if not signatures:
            return list(self._keys()) or None
        holdings = self._selection.holdings(row.module_id for row in signatures.values())
        sets = {holding.source_set_id for row in signatures.values() for holding in holdings[row.module_id]}
        sources = in_sets(self._selection, t.source_argument, sets, t.source_argument.c.signature_id, signatures)
        source_names = {(row.set_id, row.signature_id, row.position): row.name for row in sources}
        found = []
        for row in self._selection.rows(select(t.argument).where(among(t.argument.c.signature_id, signatures))):
            _, module_id, callee, overload_index = signatures[row.signature_id]
            for holding in holdings[module_id]:
                name = row.name or source_names.get((holding.source_set_id, row.signature_id, row.position))
                if snapshots := holding.snapshots & snapshots_of[callee]:
                    found.append(
                        CalleeParameter(callee, overload_index, row.position, name, row.kind, not row.name, snapshots)
                    )
        return found

    def _keys(self) -> Iterator[CalleeParameter]:
        """A TypedDict takes its keys."""
        c = t.class_.c
        ids: Collection[int] = {target.symbol_id for target in self.meant.targets if target.symbol_id}
        query = select(c.fullname, t.field.c.name).join(t.field, t.field.c.class_id == c.id)
        for fullname, name in self._selection.rows(query.where(among(c.id, ids), c.is_typed_dict)):
            yield CalleeParameter(fullname, None, None, name, KEYWORD_ONLY, False, ANYWHERE)
