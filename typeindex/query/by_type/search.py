"""`search`: the functions that can be called with values of some types, and that return another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, and_, exists, func, select, true

from typeindex.analysis import calls
from typeindex.analysis.assignability import Fit, Judge, is_solvable, rigid
from typeindex.analysis.calls import Score
from typeindex.analysis.environment import WILDCARD
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import Definitions
from typeindex.definitions.variants import Variants
from typeindex.errors import InputError
from typeindex.model import signatures, types
from typeindex.model.nodes import SymbolKind
from typeindex.model.parse import parse_call
from typeindex.model.signatures import CONSTRUCTORS, Parameter
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import storable
from typeindex.model.types import Type
from typeindex.query.by_type import anchors, constructors
from typeindex.query.by_type.callables import callable_variables
from typeindex.query.records import Answer, Hit
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import MergedResult, ModuleResult, with_names, with_places
from typeindex.query.scope.selection import Selection

MATCH_NAMES: Final = {
    Fit.EXACT: "exact",
    Fit.GENERIC: "generic",
    Fit.WIDENED: "widened",
    Fit.ANY: "any",
    Fit.UNKNOWN: "possible",
}
BOUNDED: Final = "bounded"
_symbol, _signature, _argument = t.symbol.c, t.signature.c, t.argument.c
_IS_REQUIRED: Final = ~_argument.has_default & _argument.kind.not_in(signatures.VARIADIC)
_IS_IMPLICIT: Final = _argument.is_self & _symbol.kind.in_((SymbolKind.CLASSMETHOD, SymbolKind.STATICMETHOD))


class _SearchKey(NamedTuple):
    """What makes two results of `search` the same across snapshots."""

    score: Score
    fullname: str
    overload: int
    signature: str
    kind: str


class _Search:
    """Scores the functions and callable variables in scope against one signature."""

    def __init__(self, selection: Selection, text: str) -> None:
        given, wanted = parse_call(storable(text))
        if not given and wanted is None:
            raise InputError("a search needs a type on one side at least, as in 'str, int -> str'.")
        if len(given) > calls.MAX_VALUES:
            raise InputError(f"a search can take {calls.MAX_VALUES} values at most.")
        if len(given) == 1 and given[0].kind == types.PARAMETERS and len(given[0].args) != 1:
            corrected = f"{given[0].text[1:-1]} -> {wanted.text if wanted else ''}".strip()
            raise InputError(f"the values of a search stand without square brackets. Write {corrected!r}.")
        self.selection = selection
        names = Names(selection)
        self.catalog = names.catalog
        self.values = [rigid(names.resolve_type(type_)) for type_ in given]
        self.wanted = None if wanted is None or wanted == WILDCARD else rigid(names.resolve_type(wanted))
        self._fits_alone: dict[tuple[str, Type | None], Variants[Fit]] = {}
        self._can_give: dict[Type, bool] = {}
        self._scores: dict[tuple[object, ...], list[tuple[Score, SnapshotSet]]] = {}

    def fits_alone(self, number: int, declared: Type | None) -> Variants[Fit]:
        """How well the value with this number fits a parameter's type, without regard to the other values."""
        value = self.values[number]
        if (value.key, declared) not in self._fits_alone:
            cases = self.catalog.cases(self.selection.everywhere, calls.parameter_fit, value, declared)
            self._fits_alone[value.key, declared] = Variants(cases)
        return self._fits_alone[value.key, declared]

    def scores(self, parameters: Sequence[Parameter], returns: Type | None) -> list[tuple[Score, SnapshotSet]]:
        """Scores a signature, with the snapshots where each score holds.

        Most signatures differ only in their names, so scores are remembered.
        """
        result = (returns, self.wanted) if returns and self.wanted else None
        key = (result, *((p.kind, p.has_default, p.type) for p in parameters))

        def score(definitions: Definitions) -> Score | None:
            def alone(number: int, declared: Type | None) -> Fit:
                return definitions.pick(self.fits_alone(number, declared)) or Fit.NO

            return calls.score_call(definitions, self.values, parameters, result, alone)

        if result and not self.can_give(result[0]):
            return []
        if key not in self._scores:
            self._scores[key] = [
                (found, snapshots) for found, snapshots in self.catalog.cases(self.selection.everywhere, score) if found
            ]
        return self._scores[key]

    def can_give(self, declared: Type) -> bool:
        """Whether a return type can fit the wanted one in some snapshot, given suitable arguments."""

        def can_fit(definitions: Definitions, wanted: Type) -> bool:
            at_best = calls.without_bounds(declared) if calls.is_open(wanted) else declared
            return is_solvable(declared) or calls.result_fit(Judge(definitions), at_best, wanted) != Fit.NO

        if self.wanted and declared not in self._can_give:
            cases = self.catalog.cases(self.selection.everywhere, can_fit, self.wanted)
            self._can_give[declared] = any(fits for fits, _ in cases)
        return self._can_give.get(declared, True)

    @cached_property
    def result_heads(self) -> set[str] | None:
        """The outermost names that a fitting return type can have, or None if it can have any."""
        return anchors.heads_that_fit(self.catalog, self.wanted) if self.wanted else None

    def result_types(self) -> dict[int, Type]:
        """Finds the stored return types that can fit, given suitable arguments."""
        names = self.result_heads
        is_variable = _signature.return_type_id.in_(select(t.type_.c.id).where(t.type_.c.kind == types.VARIABLE))
        is_candidate = anchors.mentions_any(
            _signature.return_type_id, names and anchors.with_aliases(self.catalog, names)
        )
        query = select(_signature.return_type_id)
        type_ids = [row[0] for row in self.selection.rows(query.where(is_candidate).union(query.where(is_variable)))]
        declared = self.catalog.types.load(type_ids)
        return {type_id: declared[type_id] for type_id in type_ids if self.can_give(declared[type_id])}

    def functions(self) -> Iterator[ModuleResult[_SearchKey]]:
        selection = self.selection
        results = self.result_types() if self.wanted else {}
        is_candidate: ColumnElement[bool] = and_(
            among(_signature.return_type_id, results) if self.wanted else true(),
            _can_take(len(self.values)),
            _self_fits(anchors.classes_taking(self.catalog, self.values)),
            selection.wants(_signature.module_id),
        )
        of_candidates = select(_argument.type_id).join(t.signature, _signature.id == _argument.signature_id)
        of_candidates = of_candidates.join(t.symbol, _symbol.id == _signature.symbol_id).where(is_candidate)
        # Required parameters rule most signatures out, and few distinct types stand for them all.
        needed = [row[0] for row in selection.rows(of_candidates.where(_IS_REQUIRED).distinct()) if row[0] is not None]
        declared = self.catalog.types.load(needed)
        unfilled = {n for n in needed if not any(any(self.fits_alone(v, declared[n])) for v in range(len(self.values)))}
        is_blocked = exists().where(
            _argument.signature_id == _signature.id,
            _IS_REQUIRED,
            ~_IS_IMPLICIT,
            among(_argument.type_id.op("+")(0), unfilled),
        )
        query = select(
            _signature.id,
            _signature.module_id,
            _signature.symbol_id,
            _signature.fullname,
            _signature.overload_index,
            _signature.signature,
            _signature.return_type_id,
            _symbol.kind,
            _symbol.name,
        ).join(t.symbol, _symbol.id == _signature.symbol_id)
        rows = selection.rows(query.where(is_candidate, ~is_blocked.correlate(t.signature, t.symbol)))
        parameters, has_self = self._parameters(row.id for row in rows)
        self.catalog.expect_types(row.fullname.removesuffix(f".{row.name}") for row in rows if row.id in has_self)

        for signature_id, module_id, symbol_id, fullname, overload, text, result_id, kind, name in rows:
            taken = parameters[signature_id]
            if signature_id in has_self and kind in (SymbolKind.CLASSMETHOD, SymbolKind.STATICMETHOD):
                taken = taken[1:]
            elif signature_id in has_self and taken[0].type is None:
                taken[0].type = types.named(fullname.removesuffix(f".{name}"))
            for score, snapshots in self.scores(taken, results.get(result_id)):
                yield ModuleResult(
                    _SearchKey(score, fullname, overload or 0, text, kind),
                    module_id,
                    symbol_id,
                    snapshots,
                    signature_id,
                )

    def classes(self) -> Iterator[ModuleResult[_SearchKey]]:
        """Scores classes by their constructors.

        Like a method, a constructor is listed where it is defined, unless a result type asks for subclasses.
        """
        names = self.result_heads
        owners = self._constructible() if names is None else None
        classes = constructors.callable_classes(
            self.selection, self.catalog, *((names, owners) if self.wanted else (owners, None))
        )
        classes = [class_ for class_ in classes if self.can_give(types.named(class_.fullname))]
        self.catalog.expect_members([class_.fullname for class_ in classes], CONSTRUCTORS)
        for class_ in classes:
            for forms, where in self.catalog.cases(class_.snapshots, constructors.ways_to_call, class_.fullname):
                for overload, form in enumerate(forms):
                    for score, snapshots in self.scores(form.parameters, form.returns):
                        facts = _SearchKey(score, class_.fullname, overload, constructors.text_of(form), "class")
                        yield ModuleResult(facts, class_.module_id, class_.symbol_id, snapshots & where)

    def _constructible(self) -> set[str]:
        """The classes that define a constructor which may take the values."""
        query = select(_signature.id, _signature.fullname).join(t.symbol, _symbol.id == _signature.symbol_id)
        query = query.where(
            among(_symbol.name, CONSTRUCTORS),
            _can_take(len(self.values), _argument.is_self),
            self.selection.holds(_signature.module_id),
        )
        rows = self.selection.rows(query)
        parameters, _ = self._parameters(row.id for row in rows)
        return {fullname.rpartition(".")[0] for id_, fullname in rows if self.scores(parameters[id_][1:], None)}

    def _parameters(self, signature_ids: Iterable[int]) -> tuple[dict[int, list[Parameter]], set[int]]:
        """Reads the parameters of each signature, and tells which signatures start with `self` or `cls`."""
        ids = list(signature_ids)
        stored = self.catalog.symbols.load_parameters(ids)
        parameters = {id_: [each.parameter for each in stored[id_]] for id_ in ids}
        return parameters, {id_ for id_ in ids if any(each.is_self for each in stored[id_])}

    def variables(self) -> Iterator[ModuleResult[_SearchKey]]:
        heads = self.result_heads
        mentioned = heads and anchors.with_aliases(self.catalog, heads | anchors.type_variables(self.catalog))
        for variable in callable_variables(self.selection, self.catalog, mentioned):
            remaining = variable.snapshots
            options = [
                option for result in variable.results for option in self.scores(variable.signature.parameters, result)
            ]
            for score, snapshots in sorted(options):
                if snapshots & remaining:
                    facts = _SearchKey(score, variable.fullname, variable.overload, variable.text, variable.kind)
                    yield ModuleResult(facts, variable.module_id, variable.symbol_id, snapshots & remaining)
                    remaining -= snapshots


def _can_take(count: int, is_implicit: ColumnElement[bool] = _IS_IMPLICIT) -> ColumnElement[bool]:
    """The SQL condition that a signature needs no more than `count` values, and has room for that many."""
    is_own = _argument.signature_id == _signature.id
    required = select(func.count()).where(is_own, _IS_REQUIRED, ~is_implicit).correlate(t.signature, t.symbol)
    has_star = exists().where(is_own, _argument.kind == signatures.VAR_POSITIONAL).correlate(t.signature)
    return ((_signature.argument_count >= count) | has_star) & (required.scalar_subquery() <= count)


def _self_fits(classes: set[str] | None) -> ColumnElement[bool]:
    """The SQL condition that a signature's `self`, if it needs one, may be of one of these classes. None allows any."""
    if classes is None:
        return true()
    owner, declared = t.class_.c, t.type_.c
    source = t.argument.join(t.class_, owner.id == _symbol.class_id).outerjoin(
        t.type_, declared.id == _argument.type_id
    )
    is_own_class = declared.id.is_(None) | ((declared.kind == types.NAMED) & (declared.name == owner.fullname))
    needs_other = (
        exists()
        .select_from(source)
        .where(
            _argument.signature_id == _signature.id,
            _argument.is_self & _IS_REQUIRED & ~_IS_IMPLICIT & is_own_class,
            ~owner.is_protocol & ~owner.is_typed_dict & ~among(owner.fullname, classes),
        )
    )
    return ~needs_other.correlate(t.signature, t.symbol)


def _rank(item: MergedResult[_SearchKey]) -> tuple[object, ...]:
    """Orders results by the word in `match`, and under each word puts the public names first."""
    score, name = item.facts.score, item.public_name or item.facts.fullname
    is_bounded = _match_name(score) == BOUNDED
    return score.worst, is_bounded, item.public_name is None, score, name.count("."), name, item.facts


def _match_name(score: Score) -> str:
    return BOUNDED if score.is_bounded and score.fit == Fit.WIDENED else MATCH_NAMES[score.fit]


def search(selection: Selection, text: str) -> Answer[Hit]:
    question = _Search(selection, text)
    named = with_names(selection, [*question.functions(), *question.variables(), *question.classes()])
    merged = with_places(selection, sorted(named, key=_rank)[: selection.rows_needed])
    records = [
        Hit(
            item.facts.fullname,
            item.public_name,
            item.facts.kind,
            item.signature or item.facts.signature,
            _match_name(item.facts.score),
            selection.projects(item.snapshots),
            item.location,
        )
        for item in merged
    ]
    cut_note = f"These are the best {selection.limit or 0:,} of {len(named):,} results."
    return selection.answer(records, lambda: _sql(selection, merged[: selection.limit]), cut_note)


def _sql(selection: Selection, merged: Sequence[MergedResult[_SearchKey]]) -> str:
    fullnames: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for item in merged:
        fullnames[item.facts.fullname] |= item.snapshots
    found = view_sql.where_it_holds(selection, "fullname", fullnames)
    source = (
        f"{view_sql.view(selection, 'symbols')} s\nLEFT JOIN {view_sql.view(selection, 'arguments')} a"
        f" {view_sql.using('symbol_id')}"
    )
    columns = "fullname, a.overload_index, a.position, a.name, a.type, a.has_default, s.return_type"
    comment = "-- SQL cannot unify type variables, so this lists the functions found, with their parameters."
    return f"{comment}\n{view_sql.select(selection, columns, source, found)}\nORDER BY 1, 2, 3"
