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
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.model.signatures import CONSTRUCTORS, KEYWORD_ONLY
from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet
from typeindex.model.text import counted, listed
from typeindex.query.navigate.hierarchy import select_subclasses
from typeindex.query.references.occurrences import RecordedCall, calls_where, occurrences_where
from typeindex.query.references.written_names import WrittenName, look_up
from typeindex.query.resolve.names import TYPE_KINDS, Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import in_sets
from typeindex.query.scope.selection import Selection

_CALLABLE_KINDS: Final = frozenset(FUNCTION_KINDS) - {SymbolKind.PROPERTY}
_call, _occurrence, _symbol = t.call.c, t.occurrence.c, t.symbol.c


class CalleeParameter(NamedTuple):
    """A parameter of a callee, in some `snapshots`."""

    callee: str
    overload_index: int | None
    position: int | None
    name: str | None
    kind: str
    is_nameless: bool
    """Whether mypy has no name for it, so that calls bind to it by position. A `name` is then from the source."""
    snapshots: SnapshotSet


class Callees:
    """The functions and classes that a name means. Each mapping gives the snapshots where a name counts."""

    def __init__(self, selection: Selection, name: str) -> None:
        self._selection = selection
        self.names = Names(selection)
        self.written = self._through_aliases(name, look_up(self.names, name))
        if all(target.kind == MODULE for target in self.written.targets):
            raise InputError(f"{name} is a module, which cannot be called. Name a function or a class in it.")
        self.classes = by_name(
            {target: snapshots for target, snapshots in self.written.targets.items() if target.kind == SymbolKind.CLASS}
        )
        self.functions: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        """The functions of which every call counts."""
        self.inherited: dict[str, dict[str, SnapshotSet]] = defaultdict(lambda: defaultdict(SnapshotSet))
        """The constructors that the class only inherits, each with the classes whose calls of it count."""
        self.functions.update(
            {name: snapshots for name, snapshots in self.written.fullnames.items() if name not in self.classes}
        )
        for class_, snapshots in self.classes.items():
            self._add_constructor(class_, snapshots)

    def _through_aliases(self, name: str, written: WrittenName) -> WrittenName:
        if any(target.kind == SymbolKind.ALIAS for target in written.targets):
            others = {
                target: snapshots for target, snapshots in written.targets.items() if target.kind not in TYPE_KINDS
            }
            return written._replace(targets=others | self.names.classes(name))
        return written

    def _add_constructor(self, class_: str, snapshots: SnapshotSet) -> None:
        for found, where in self.names.catalog.cases(snapshots, find_constructor, class_):
            if found and found.owner == class_:
                self.functions[found.fullname] |= where
            elif found:
                for subclass, held in ((class_, ANYWHERE), *self._subclasses(class_)):
                    self.inherited[found.fullname][subclass] |= where & held

    def _subclasses(self, class_: str) -> list[tuple[str, SnapshotSet]]:
        rows = self._selection.rows(select_subclasses([class_]).where(self._selection.holds(t.class_.c.module_id)))
        held = self._selection.snapshots_holding(row.module_id for row in rows)
        return [(row.fullname, held[row.module_id]) for row in rows if held[row.module_id]]

    def calls(self) -> list[RecordedCall]:
        classes = {*self.classes, *(subclass for subclasses in self.inherited.values() for subclass in subclasses)}
        conditions = (
            among(_call.target, self.functions),
            among(_occurrence.target, classes),
            self.written.is_unresolved,
        )
        found = (call.within(self._counts_in(call)) for call in calls_where(self._selection, *conditions))
        return [call for call in found if call.site.snapshots]

    def _counts_in(self, call: RecordedCall) -> SnapshotSet:
        """The snapshots in which a call is one of those that were asked for."""
        target, callee = call.site.occurrence.target, call.callee or ""
        if target is None:
            return ANYWHERE
        inherited = self.inherited.get(callee, {}).get(target, NOWHERE)
        return self.functions.get(callee, NOWHERE) | self.classes.get(target, NOWHERE) | inherited

    def calls_sql(self) -> str:
        """Writes `calls` as a condition on the views `occurrences o` and `calls j`."""

        def holds(column: str, values: Mapping[str, SnapshotSet]) -> str:
            return view_sql.where_it_holds(self._selection, column, values)

        conditions = [
            holds("j.target", self.functions),
            holds("o.target", self.classes),
            self.written.is_unresolved_sql,
        ]
        conditions += [
            f"j.target = {view_sql.literal(constructor)} AND {holds('o.target', subclasses)}"
            for constructor, subclasses in self.inherited.items()
        ]
        return view_sql.any_of(condition for condition in conditions if condition != "FALSE")

    def note_overrides(self) -> None:
        """Notes the subclasses' methods that override the callee, since their calls are not listed."""
        members = [(class_, name) for class_ in self.classes for name in CONSTRUCTORS]
        members += [name.rpartition(".")[::2] for name in self.written.fullnames if name not in self.classes]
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
        """Notes the places that take the function as a value.

        Whoever gets that value may call it, and only the calls through a variable are followed.
        """
        functions = by_name(
            {target: snapshots for target, snapshots in self.written.targets.items() if target.kind in _CALLABLE_KINDS}
        )
        is_read = among(_occurrence.target, functions) & (_occurrence.role == "read")
        sites = occurrences_where(self._selection, is_read)
        if places := {site.position for site in sites if site.snapshots & functions[site.occurrence.target or ""]}:
            self._selection.notes.append(
                f"It is passed or stored as a value in {counted(len(places), 'place')}, first at {min(places)}. "
                "Its calls from there are listed only if they go through a variable that it was assigned to."
            )

    def parameters(self) -> list[CalleeParameter] | None:
        """Reads the parameters of all the callees.

        It gives None if the index has no signature for any, as for a variable or a name from a missing package.
        """
        callees = {**dict.fromkeys(self.inherited, ANYWHERE), **self.functions}
        signature = t.signature.c
        query = select(signature.id, signature.module_id, signature.fullname, signature.overload_index)
        query = query.join(t.symbol, _symbol.id == signature.symbol_id).where(_symbol.kind != SymbolKind.PROPERTY)
        query = query.where(among(signature.fullname, callees), self._selection.holds(signature.module_id))
        signatures = {row.id: row for row in self._selection.rows(query)}
        if not signatures:
            return list(self._typed_dict_keys()) or None
        holdings = self._selection.holdings(row.module_id for row in signatures.values())
        sets = {holding.source_set_id for row in signatures.values() for holding in holdings[row.module_id]}
        sources = in_sets(self._selection, t.source_argument, sets, t.source_argument.c.signature_id, signatures)
        source_names = {(row.set_id, row.signature_id, row.position): row.name for row in sources}
        found = []
        for row in self._selection.rows(select(t.argument).where(among(t.argument.c.signature_id, signatures))):
            _, module_id, callee, overload_index = signatures[row.signature_id]
            for holding in holdings[module_id]:
                name = row.name or source_names.get((holding.source_set_id, row.signature_id, row.position))
                if snapshots := holding.snapshots & callees[callee]:
                    found.append(
                        CalleeParameter(callee, overload_index, row.position, name, row.kind, not row.name, snapshots)
                    )
        return found

    def _typed_dict_keys(self) -> Iterator[CalleeParameter]:
        """Gives a TypedDict's keys, which its call takes as keywords."""
        c = t.class_.c
        ids: Collection[int] = {target.symbol_id for target in self.written.targets if target.symbol_id}
        query = select(c.fullname, t.field.c.name).join(t.field, t.field.c.class_id == c.id)
        for fullname, name in self._selection.rows(query.where(among(c.id, ids), c.is_typed_dict)):
            yield CalleeParameter(fullname, None, None, name, KEYWORD_ONLY, False, ANYWHERE)
