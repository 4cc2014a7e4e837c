"""`returns` and `accepts`: the functions and callable variables that give a type, or take it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, select

from typeindex.analysis.matching import Matcher
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import Definitions
from typeindex.errors import InputError
from typeindex.model import types
from typeindex.model.choices import MATCHES, Match
from typeindex.model.nodes import VARIABLE_KINDS
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.types import Type
from typeindex.query.by_type import anchors
from typeindex.query.by_type.callables import callable_variables
from typeindex.query.records import Answer, Hit, ParameterHit
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import ModuleResult, in_sets, merge_sorted
from typeindex.query.scope.selection import Selection

_symbol, _signature, _argument = t.symbol.c, t.signature.c, t.argument.c
_FUNCTIONS = select(
    _signature.module_id,
    _signature.symbol_id,
    _signature.id,
    _signature.fullname,
    _signature.overload_index,
    _signature.signature,
    _symbol.kind,
).join(t.symbol, _symbol.id == _signature.symbol_id)


class _MatchKey(NamedTuple):
    """What makes two results the same across snapshots. The closest match sorts first."""

    closeness: int
    """The place in `MATCHES` of the way in which it matches."""
    fullname: str
    overload: int
    signature: str
    kind: str
    position: int = 0
    parameter: str = ""


class _TypeQuestion:
    """One `returns` or `accepts`: the wanted type, and the results so far."""

    def __init__(self, selection: Selection, text: str, widest: Match, is_parameter: bool) -> None:
        if widest not in MATCHES:
            raise InputError(f"{widest!r} is not a way to match. Use one of: {', '.join(MATCHES)}.")
        self.selection = selection
        reader = Names(selection)
        self.catalog = catalog = reader.catalog
        self.wanted = reader.type(text)
        self.widest = widest
        self.is_parameter = is_parameter
        names = anchors.heads(catalog, self.wanted)
        if names and widest in ("hierarchy", "nested"):
            names = (anchors.with_ancestors if is_parameter else anchors.with_subclasses)(catalog, names)
        self.anchors = names and anchors.with_aliases(catalog, names)
        self.found: list[ModuleResult[_MatchKey]] = []
        self._matches: dict[Type, list[tuple[int, SnapshotSet]]] = {}
        self._variables: dict[tuple[str, str], SnapshotSet] = defaultdict(SnapshotSet)
        """The snapshots where callable variables match, by their type and the signature that it reads as."""

    def matches(self, declared: Type) -> list[tuple[int, SnapshotSet]]:
        """Tells how closely a type matches, with the snapshots where it does."""
        if declared not in self._matches:
            cases = self.catalog.cases(self.selection.everywhere, self._match, declared)
            self._matches[declared] = [(MATCHES.index(found), snapshots) for found, snapshots in cases if found]
        return self._matches[declared]

    def _match(self, definitions: Definitions, declared: Type) -> Match | None:
        return Matcher(definitions, self.wanted, self.widest, self.is_parameter).match(declared)

    def matching_types(self, type_id: ColumnElement[Any], *conditions: ColumnElement[bool]) -> dict[int, Type]:
        """Finds the types in a column that match in some snapshot, by their ids."""
        query = select(type_id).where(anchors.mentions_any(type_id, self.anchors), *conditions).distinct()
        type_ids = [row[0] for row in self.selection.rows(query)]
        declared = self.catalog.types.load(type_ids)
        return {type_id: declared[type_id] for type_id in type_ids if self.matches(declared[type_id])}

    def add_closest(
        self, options: Iterable[tuple[_MatchKey, SnapshotSet]], module_id: int, symbol_id: int, signature_id: int | None
    ) -> SnapshotSet:
        """Adds, for each snapshot, the closest way in which a signature matches. Gives the snapshots that got one."""
        taken = NOWHERE
        for facts, snapshots in sorted(options):
            if snapshots - taken:
                self.found.append(ModuleResult(facts, module_id, symbol_id, snapshots - taken, signature_id))
                taken |= snapshots
        return taken

    def add_variables(self) -> None:
        for variable in callable_variables(self.selection, self.catalog, self.anchors):
            if self.is_parameter:
                slots = [(n, p.name or f"_{n}", p.type) for n, p in enumerate(variable.signature.parameters) if p.type]
            else:
                slots = [(0, "", result) for result in variable.results]
            options = [
                (
                    _MatchKey(
                        closeness, variable.fullname, variable.overload, variable.text, variable.kind, position, name
                    ),
                    snapshots & variable.snapshots,
                )
                for position, name, type_ in slots
                for closeness, snapshots in self.matches(type_)
            ]
            if taken := self.add_closest(options, variable.module_id, variable.symbol_id, None):
                self._variables[variable.declared.text, variable.text] |= taken

    def sql(self, source: str, prefix: str, column: str, used: Iterable[tuple[str, Type]], *conditions: str) -> str:
        """Writes the question over the views, by listing the types that matched.

        `column` of `source` has the type, and `used` pairs each function with its type that matched.
        """
        plain: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        generic: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        users: dict[Type, list[str]] = defaultdict(list)
        for fullname, type_ in used:
            users[type_].append(fullname)
        functions: set[str] = set()
        for type_, fullnames in users.items():
            # Two variables with one name may have other bounds, so their text alone does not tell.
            is_generic = any(part.kind == types.VARIABLE for part in type_.walk())
            functions.update(fullnames if is_generic else ())
            (generic if is_generic else plain)[type_.text] |= SnapshotSet.union(
                snapshots for _, snapshots in self.matches(type_)
            )
        selection = self.selection
        options = [view_sql.where_it_holds(selection, column, plain)]
        if generic:
            options.append(
                f"{view_sql.where_it_holds(selection, column, generic)} AND {view_sql.one_of('fullname', functions)}"
            )
        columns = f"DISTINCT fullname, public_name, {prefix}kind, signature"
        selects = [
            view_sql.select(
                selection, columns, source, f"({view_sql.any_of(options)})" if generic else options[0], *conditions
            )
        ]
        if self._variables:
            selects.append(self._variables_sql())
        return view_sql.union(*selects)

    def _variables_sql(self) -> str:
        """Selects the callable variables. No view has their signatures, so it lists those beside their types."""
        selection = self.selection
        pairs = ",\n    ".join(f"({', '.join(map(view_sql.literal, pair))})" for pair in sorted(self._variables))
        source = f"{view_sql.view(selection, 'symbols')}\nJOIN (VALUES {pairs}) v ON v.column1 = type"
        by_text = {f"{type_} {signature}": snapshots for (type_, signature), snapshots in self._variables.items()}
        conditions = [view_sql.one_of("kind", VARIABLE_KINDS)]
        if any(snapshots != selection.everywhere for snapshots in by_text.values()):
            conditions.append(view_sql.where_it_holds(selection, "type || ' ' || v.column2", by_text))
        return view_sql.select(selection, "fullname, public_name, kind, v.column2", source, *conditions)


def returns(selection: Selection, text: str, widest: Match) -> Answer[Hit]:
    question = _TypeQuestion(selection, text, widest, is_parameter=False)
    matching = question.matching_types(_signature.return_type_id)
    query = _FUNCTIONS.add_columns(_signature.return_type_id)
    rows = selection.rows(
        query.where(among(_signature.return_type_id, matching), selection.wants(_signature.module_id))
    )
    matches = {type_id: question.matches(type_) for type_id, type_ in matching.items()}
    for module_id, symbol_id, signature_id, fullname, overload, signature, kind, type_id in rows:
        for closeness, snapshots in matches[type_id]:
            facts = _MatchKey(closeness, fullname, overload or 0, signature, kind)
            question.found.append(ModuleResult(facts, module_id, symbol_id, snapshots, signature_id))
    question.add_variables()
    records = [
        Hit(
            item.facts.fullname,
            item.public_name,
            item.facts.kind,
            item.signature or item.facts.signature,
            MATCHES[item.facts.closeness],
            selection.projects(item.snapshots),
            item.location,
        )
        for item in merge_sorted(selection, question.found)
    ]
    return selection.answer(
        records,
        lambda: question.sql(
            "functions", "", "return_type", ((row.fullname, matching[row.return_type_id]) for row in rows)
        ),
    )


def accepts(selection: Selection, text: str, widest: Match) -> Answer[ParameterHit]:
    question = _TypeQuestion(selection, text, widest, is_parameter=True)
    matching = question.matching_types(_argument.type_id, ~_argument.is_self)
    query = _FUNCTIONS.add_columns(_argument.type_id, _argument.position, _argument.name)
    query = query.join(t.argument, _argument.signature_id == _signature.id)
    rows = selection.rows(
        query.where(among(_argument.type_id, matching), ~_argument.is_self, selection.wants(_signature.module_id))
    )
    matches = {type_id: question.matches(type_) for type_id, type_ in matching.items()}
    source_names = _source_names(selection, [(row.module_id, row.id) for row in rows if row.name is None])
    options: dict[tuple[int, int, int], list[tuple[_MatchKey, SnapshotSet]]] = defaultdict(list)
    for module_id, symbol_id, signature_id, fullname, overload, signature, kind, type_id, position, name in rows:
        name = name or source_names.get((signature_id, position), f"_{position}")
        for closeness, snapshots in matches[type_id]:
            facts = _MatchKey(closeness, fullname, overload or 0, signature, kind, position, name)
            options[module_id, symbol_id, signature_id].append((facts, snapshots))
    for ids, ways in options.items():
        question.add_closest(ways, *ids)
    question.add_variables()

    def sql() -> str:
        source = view_sql.joined(selection, "functions", "arguments", "signature_id")
        used = ((row.fullname, matching[row.type_id]) for row in rows)
        return question.sql(source, "a.", "b.type", used, "NOT b.is_self")

    records = [
        ParameterHit(
            item.facts.fullname,
            item.public_name,
            item.facts.kind,
            item.facts.parameter,
            item.signature or item.facts.signature,
            MATCHES[item.facts.closeness],
            selection.projects(item.snapshots),
            item.location,
        )
        for item in merge_sorted(selection, question.found)
    ]
    return selection.answer(records, sql)


def _source_names(selection: Selection, unnamed: list[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """Reads the parameters' names that only the source has, by signature and position.

    `unnamed` has pairs of a module's id and a signature's id.
    """
    module_ids = {module_id for module_id, _ in unnamed}
    holdings = selection.holdings(module_ids)
    sets = (holding.source_set_id for module_id in module_ids for holding in holdings[module_id])
    rows = in_sets(selection, t.source_argument, sets, t.source_argument.c.signature_id, (id_ for _, id_ in unnamed))
    return {(row.signature_id, row.position): row.name for row in rows}
