"""Finds the slots that have an Any only through an alias.

A stored module counts them as typed, since what an alias stands for can differ between the snapshots that hold it.
So they are a fact of each snapshot, which coverage subtracts.

A further project on a library takes most of its sets from an earlier snapshot. So a change to what counts here must
raise `rows` in `model/rules.py`, which makes all modules new.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, literal_column, null, select, union_all

from typeindex.analysis import slots
from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.facts import ALIASED, FactSet
from typeindex.db.sql import among
from typeindex.ingest.draft import AliasSets, NameSets
from typeindex.model import signatures, types
from typeindex.model.mentions import IMPLIED
from typeindex.model.nodes import Declaration

_symbol, _signature, _argument, _mention = t.symbol.c, t.signature.c, t.argument.c, t.type_mention.c
_link = t.snapshot_module.c
_IS_ALIAS: Final = _symbol.kind == literal_column("'alias'")
"""The condition that a symbol is an alias. The kind is a literal, so that the partial index on aliases is used."""

_Place = tuple[int | None, int | None]
"""Where a slot is: the id of its `def` (None for a variable), and its position (None unless a parameter)."""


class _Candidate(NamedTuple):
    """A symbol with types that lead to an Any through an alias."""

    module_id: int
    is_overloaded: bool
    aliases: dict[_Place, str]
    """For each place with such a type, the alias that the Any is written in."""


def find_aliased_slots(connection: Connection, names: NameSets) -> AliasSets:
    """Gives each module of a snapshot its set. `names` has the modules, and tells which slots are public."""
    aliases = _aliases_with_any(connection, names.set_ids.keys())
    known = _reusable_sets(connection, names, aliases)
    candidates = _candidates(connection, names.set_ids.keys() - known.keys(), aliases)
    rows = _slot_rows(connection, candidates)
    public = _public_symbols(connection, names, rows.keys(), candidates.keys())
    found = AliasSets(dict.fromkeys(names.set_ids, t.EMPTY_SET) | known, {})
    for module_id, own in rows.items():
        facts: FactSet = {t.aliased_slot: own, t.aliased_count: [(len(own), sum(row[0] in public for row in own))]}
        set_id = ALIASED.set_id(facts)
        found.set_ids[module_id], found.new_sets[set_id] = set_id, facts
    return found


def _reusable_sets(connection: Connection, names: NameSets, aliases: Mapping[str, str]) -> dict[int, int]:
    """Finds the sets of a similar snapshot that hold here too, by module id.

    That is so where a module has the same public names, and names no alias on which the two snapshots differ.
    """
    if (snapshot_id := _similar_snapshot(connection, names.set_ids.keys())) is None:
        return {}
    query = select(_link.module_id, _link.name_set_id, _link.alias_set_id).where(_link.snapshot_id == snapshot_id)
    links = connection.execute(query).all()
    shared = {module_id: set_id for module_id, name_set, set_id in links if names.set_ids.get(module_id) == name_set}
    theirs = _aliases_with_any(connection, [link.module_id for link in links])
    for candidate in _candidates(connection, shared.keys(), dict(aliases.items() ^ theirs.items())).values():
        shared.pop(candidate.module_id, None)
    return shared


def _similar_snapshot(connection: Connection, module_ids: Collection[int]) -> int | None:
    """Finds the latest snapshot that has the largest of these modules' packages.

    Only modules that some snapshot already holds count toward a package's size.
    """
    module = t.module.c
    has_set = _link.alias_set_id.is_not(None)
    package_size = func.sum(module.symbol_count).over(partition_by=module.top_package)
    held = select(module.id).where(among(module.id, module_ids), exists().where(_link.module_id == module.id, has_set))
    largest = held.order_by(package_size.desc(), module.symbol_count.desc()).limit(1).scalar_subquery()
    latest = select(func.max(_link.snapshot_id)).where(_link.module_id == largest, has_set)
    snapshot_id: int | None = connection.scalar(latest)
    return snapshot_id


def _slot_rows(connection: Connection, candidates: Mapping[int, _Candidate]) -> dict[int, list[Row]]:
    """Makes the rows of `ti_aliased_slot`, by module id. A slot counts once, and only if it was counted as typed."""
    counted = _counted_as_any(connection, candidates)
    overloaded = _typed_slots(connection, [id_ for id_, candidate in candidates.items() if candidate.is_overloaded])
    rows: dict[int, list[Row]] = defaultdict(list)
    for symbol_id, (module_id, is_overloaded, aliases) in sorted(candidates.items()):
        shared = overloaded[symbol_id] if is_overloaded else [[place] for place in sorted(aliases, key=_slot_order)]
        still_typed = (places for places in shared if counted[symbol_id].isdisjoint(places))
        firsts = (next(filter(aliases.__contains__, places), None) for places in still_typed)
        for number, place in enumerate(filter(None, firsts)):
            rows[module_id].append((symbol_id, number, aliases[place], *place))
    return rows


def _slot_order(place: _Place) -> tuple[bool, int]:
    """Sorts the parameters by position, and then the result."""
    return place[1] is None, place[1] or 0


def _aliases_with_any(connection: Connection, module_ids: Collection[int]) -> dict[str, str]:
    """The aliases that lead to an Any, each with the nearest alias that has one written in it."""
    query = select(_symbol.module_id, _symbol.fullname, _symbol.any_cause, _mention.name)
    query = query.join(t.type_mention, _mention.type_id == _symbol.type_id)
    query = query.where(_IS_ALIAS, _symbol.any_cause.is_not(None) | (_mention.relation != IMPLIED))
    found: dict[str, str] = {}
    named_by = defaultdict(list)
    for _, alias, any_cause, name in connection.execute(query.where(among(_symbol.module_id, module_ids))).all():
        if any_cause:
            found[alias] = alias
        else:
            named_by[name].append(alias)
    pending = sorted(found)
    for name in pending:
        for alias in named_by[name]:
            if alias not in found:
                found[alias] = found[name]
                pending.append(alias)
    return found


def _types_with_any(connection: Connection, aliases: Mapping[str, str]) -> dict[int, str]:
    """The types that name one of the aliases and have no Any of their own, each with the alias to blame."""
    query = select(_mention.type_id, _mention.name).join(t.type_, t.type_.c.id == _mention.type_id)
    query = query.where(among(_mention.name, aliases), _mention.relation != IMPLIED, t.type_.c.any_cause.is_(None))
    found: dict[int, str] = {}
    for type_id, name in connection.execute(query).all():
        found[type_id] = min(aliases[name], found.get(type_id, aliases[name]))
    return found


def _candidates(
    connection: Connection, module_ids: Collection[int], aliases: Mapping[str, str]
) -> dict[int, _Candidate]:
    """Finds the symbols of the modules that name one of the aliases in a slot, by symbol id."""
    by_type = _types_with_any(connection, aliases) if module_ids and aliases else {}
    if not by_type:
        return {}
    symbols = select(_symbol.id, _symbol.module_id).where(_symbol.typed_slots > 0, among(_symbol.module_id, module_ids))
    defs = symbols.join(t.signature, _signature.symbol_id == _symbol.id)
    defs = defs.add_columns(_signature.overload_index, _signature.id)
    parameters = defs.join(t.argument, _argument.signature_id == _signature.id).where(~_argument.is_self)
    query = union_all(
        parameters.add_columns(_argument.position, _argument.type_id).where(among(_argument.type_id, by_type)),
        defs.add_columns(null(), _signature.return_type_id).where(among(_signature.return_type_id, by_type)),
        symbols.add_columns(null(), null(), null(), _symbol.type_id).where(among(_symbol.type_id, by_type)),
    )
    found: dict[int, _Candidate] = {}
    for symbol_id, module_id, overload, signature_id, position, type_id in connection.execute(query).all():
        candidate = found.setdefault(symbol_id, _Candidate(module_id, overload is not None, {}))
        candidate.aliases[signature_id, position] = by_type[type_id]
    return found


def _counted_as_any(connection: Connection, symbol_ids: Collection[int]) -> dict[int, set[_Place]]:
    """Finds the slots of each symbol that its stored module already counts as Any."""
    slot = t.any_slot.c
    query = select(slot.symbol_id, slot.signature_id, slot.position).where(among(slot.symbol_id, symbol_ids))
    found = defaultdict(set)
    for symbol_id, signature_id, position in connection.execute(query).all():
        found[symbol_id].add((signature_id, position))
    return found


def _typed_slots(connection: Connection, symbol_ids: Collection[int]) -> dict[int, list[list[_Place]]]:
    """Finds, for each overloaded function, the slots that all its overloads annotate.

    A slot is given as its places in the overloads.
    """
    parameter: tuple[ColumnElement[Any], ...] = (_argument.name, _argument.kind, _argument.is_self, _argument.type_id)
    query = select(_signature.symbol_id, _signature.id, _signature.return_type_id, *parameter)
    query = query.outerjoin(t.argument, _argument.signature_id == _signature.id)
    query = query.where(among(_signature.symbol_id, symbol_ids)).order_by(_signature.id, _argument.position)
    rows = connection.execute(query).all()
    return {symbol_id: list(_slots_typed_in_all(list(own))) for symbol_id, own in groupby(rows, key=itemgetter(0))}


def _slots_typed_in_all(rows: Sequence[Sequence[Any]]) -> Iterator[list[_Place]]:
    """Yields the slots that all overloads of one function annotate.

    Their parameters are paired by the same rule as when the slots were counted.
    """
    ids, declarations, has_self = [], [], False
    for (signature_id, return_type_id), own in groupby(rows, key=itemgetter(1, 2)):
        parameters = []
        for _, _, _, name, kind, is_self, type_id in own:
            if kind is not None:
                parameters.append(signatures.Parameter(name, kind, False, None if type_id is None else types.NONE))
                has_self |= is_self
        signature = signatures.Signature(parameters, None if return_type_id is None else types.NONE)
        declarations.append(Declaration(signature, False, False, False, None))
        ids.append(signature_id)
    for shared in slots.shared_slots(declarations, has_self):
        if all(state == slots.TYPED for state, _, _ in shared):
            yield [(ids[overload or 0], position) for _, overload, position in shared]


def _public_symbols(
    connection: Connection, names: NameSets, module_ids: Collection[int], symbol_ids: Collection[int]
) -> set[object]:
    """Gives a set with those of the symbols that have a public name, and perhaps others.

    New sets of names are not stored yet, so they are read from `names`.
    """
    set_ids = {names.set_ids[module_id] for module_id in module_ids}
    found = {row[0] for id_ in set_ids & names.new_sets.keys() for row in names.new_sets[id_][t.public_name]}
    if stored := set_ids - names.new_sets.keys():
        named = t.public_name.c
        # The sum keeps a planner from trying each pair of a set and a symbol.
        is_wanted = among(named.set_id, stored) & among(named.symbol_id + 0, symbol_ids)
        found.update(connection.scalars(select(named.symbol_id).where(is_wanted)))
    return found
