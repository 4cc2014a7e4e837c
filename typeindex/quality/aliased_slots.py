"""The slots that have an Any only through an alias.

Ingest counts a module's slots once, for all the snapshots that hold it. What an alias stands for is a fact of each
snapshot, so these slots are stored as typed, and are found when a question is asked.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from sqlalchemy import ColumnElement, literal_column, select

from typeindex.analysis import slots
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import signatures, types
from typeindex.model.mentions import IMPLIED
from typeindex.model.nodes import Declaration
from typeindex.query.scope.selection import Selection

_symbol, _signature, _argument, _mention = t.symbol.c, t.signature.c, t.argument.c, t.type_mention.c
_IS_ALIAS: Final = _symbol.kind == literal_column("'alias'")
"""As a literal, so that the partial index on aliases serves."""

_Culprits = dict[str, int]
"""The aliases that an Any is written in, each with the mask of the snapshots where it is."""
_Place = tuple[int | None, int | None]
"""The id of a `def` unless it is a variable, and the position of a parameter."""


class AliasedSlot(NamedTuple):
    """A slot whose type leads to the Any in `alias`, in the snapshots of `mask`."""

    module_id: int
    symbol_id: int
    fullname: str
    signature_id: int | None
    position: int | None
    alias: str
    mask: int


class _Def(NamedTuple):
    """A stored `def`. Each parameter is its name, its kind, whether it is `self`, and its type's id."""

    id: int
    return_type_id: int | None
    parameters: list[tuple[str | None, str, bool, int | None]]


def aliased_slots(selection: Selection, only: Collection[int] | None = None) -> list[AliasedSlot]:
    """Those in the scope. `only` narrows it to the modules with these ids."""
    by_type = _types_with_any(selection)
    is_wanted = (_symbol.typed_slots > 0) & selection.wants(_symbol.module_id)
    if only is not None:
        is_wanted &= among(_symbol.module_id, only)
    symbols = select(_symbol.id, _symbol.module_id, _symbol.fullname, _symbol.type_id).where(is_wanted)
    functions = symbols.join(t.signature, _signature.symbol_id == _symbol.id)
    queries = (
        symbols.where(among(_symbol.type_id, by_type)),
        functions.where(among(_signature.return_type_id, by_type)),
        functions.join(t.argument, _argument.signature_id == _signature.id).where(among(_argument.type_id, by_type)),
    )
    found = {row.id: row for query in queries for row in selection.rows(query)} if by_type else {}
    if not found:
        return []
    defs, with_any = _defs(selection, found), _stored_anys(selection, found)
    masks = _masks_in_scope(selection, {id_: row.module_id for id_, row in found.items()})
    result = []
    for id_, module_id, fullname, type_id in sorted(map(tuple, found.values())):
        typed = _typed_slots(defs[id_], with_any[id_]) if id_ in defs else [[((None, None), type_id)]]
        for shared in typed:
            left = masks[id_]
            for place, shared_type_id in shared:
                for alias, mask in sorted(by_type.get(shared_type_id or 0, {}).items()):
                    if mask & left:
                        result.append(AliasedSlot(module_id, id_, fullname, *place, alias, mask & left))
                        left &= ~mask
    return result


def _types_with_any(selection: Selection) -> dict[int, _Culprits]:
    """By id, the types that name an alias with an Any in it, directly or through other aliases."""
    aliases = select(_symbol.fullname, _symbol.module_id, _symbol.type_id, _symbol.any_cause)
    rows = selection.rows(aliases.where(_IS_ALIAS, selection.holds(_symbol.module_id)))
    masks = selection.masks(row.module_id for row in rows)
    news: dict[str, _Culprits] = defaultdict(dict)
    aliases_of = defaultdict(list)
    for name, module_id, type_id, any_cause in rows:
        if any_cause:
            _add(news[name], {name: masks[module_id]})
        else:
            aliases_of[type_id].append((name, masks[module_id]))
    by_type: dict[int, _Culprits] = defaultdict(dict)
    while news:
        query = select(_mention.type_id, _mention.name).where(among(_mention.name, news), _mention.relation != IMPLIED)
        further: dict[str, _Culprits] = defaultdict(dict)
        for type_id, name in selection.rows(query):
            added = _add(by_type[type_id], news[name])
            for alias, held in aliases_of.get(type_id, ()):
                _add(further[alias], {culprit: mask & held for culprit, mask in added.items()})
        news = {name: culprits for name, culprits in further.items() if culprits}
    return by_type


def _add(known: _Culprits, more: _Culprits) -> _Culprits:
    """Gives what was new. So a recursive alias comes to an end."""
    added = {name: new for name, mask in more.items() if (new := mask & ~known.get(name, 0))}
    known |= {name: known.get(name, 0) | mask for name, mask in added.items()}
    return added


def _masks_in_scope(selection: Selection, modules: Mapping[int, int]) -> dict[int, int]:
    """For each symbol, given its module: the snapshots in which the scope has it."""
    holdings = selection.holdings(modules.values())
    public = None
    if selection.scope.public:
        named = t.public_name.c
        sets = {holding.name_set_id for module_id in modules.values() for holding in holdings[module_id]}
        public = set(map(tuple, selection.rows(select(named.set_id, named.symbol_id).where(among(named.set_id, sets)))))
    return {
        id_: sum(
            h.mask for h in holdings[module_id] if h.is_wanted and (public is None or (h.name_set_id, id_) in public)
        )
        for id_, module_id in modules.items()
    }


def _defs(selection: Selection, symbol_ids: Collection[int]) -> dict[int, list[_Def]]:
    parameter: tuple[ColumnElement[Any], ...] = (_argument.name, _argument.kind, _argument.is_self, _argument.type_id)
    query = select(_signature.symbol_id, _signature.id, _signature.return_type_id, *parameter)
    query = query.outerjoin(t.argument, _argument.signature_id == _signature.id)
    query = query.where(among(_signature.symbol_id, symbol_ids)).order_by(_signature.id, _argument.position)
    found: dict[int, list[_Def]] = {}
    for symbol_id, id_, return_type_id, name, kind, is_self, type_id in selection.rows(query):
        defs = found.setdefault(symbol_id, [])
        if not defs or defs[-1].id != id_:
            defs.append(_Def(id_, return_type_id, []))
        if kind is not None:
            defs[-1].parameters.append((name, kind, is_self, type_id))
    return found


def _stored_anys(selection: Selection, symbol_ids: Collection[int]) -> dict[int, set[_Place]]:
    c = t.any_slot.c
    query = select(c.symbol_id, c.signature_id, c.position).where(among(c.symbol_id, symbol_ids))
    found = defaultdict(set)
    for symbol_id, signature_id, position in selection.rows(query):
        found[symbol_id].add((signature_id, position))
    return found


def _typed_slots(defs: Sequence[_Def], with_any: Collection[_Place]) -> Iterator[list[tuple[_Place, int | None]]]:
    """Each slot that was counted as typed, as its places and their types in all the overloads that share it."""
    declarations = []
    for def_ in defs:
        parameters = [signatures.Parameter(name, kind, False, None) for name, kind, _, _ in def_.parameters]
        declarations.append(Declaration(signatures.Signature(parameters, types.NONE), False, False, False, None))
    has_self = any(is_self for def_ in defs for _, _, is_self, _ in def_.parameters[:1])
    for shared in slots.shared_slots(declarations, has_self):
        places: list[tuple[_Place, int | None]] = []
        for _, overload, position in shared:
            def_ = defs[overload or 0]
            places.append(
                ((def_.id, position), def_.return_type_id if position is None else def_.parameters[position][3])
            )
        if all(type_id is not None and place not in with_any for place, type_id in places):
            yield places
