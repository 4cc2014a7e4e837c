"""The last step of a question: from stored symbols to results, each with its public name, projects and place."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Row, Table, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.query.scope.selection import Holding, Selection

F = TypeVar("F", bound=Hashable)


class ModuleResult(NamedTuple, Generic[F]):
    """A result in one stored module."""

    facts: F
    """Results with equal facts are merged across snapshots."""
    module_id: int
    symbol_id: int | None
    mask: int = -1
    signature_id: int | None = None
    public_name: str | None = None
    """For a result that is no symbol."""
    line: int | None = None
    """If it is known without sources."""


@dataclass(slots=True)
class MergedResult(Generic[F]):
    """A result, with all the snapshots that have it."""

    facts: F
    public_name: str | None
    mask: int
    location: str | None
    signature: str | None
    """With the names and defaults that only the source has."""


def in_sets(
    selection: Selection,
    table: Table,
    set_ids: Iterable[int | None],
    key: ColumnElement[Any],
    ids: Iterable[int | None],
) -> Sequence[Row[*tuple[Any, ...]]]:
    """The rows for some ids, in some of the sets that links share."""
    if not (sets := set(set_ids) - {None}):
        return []
    # `+ 0` keeps the planners from probing the key for every pair of a set and an id.
    return selection.rows(select(table).where(among(table.c.set_id, sets), among(key.op("+")(0), set(ids) - {None})))


class PublicNames:
    """The public names of some symbols, given as pairs of a module's id and a symbol's."""

    def __init__(self, selection: Selection, symbols: Sequence[tuple[int, int | None]]) -> None:
        module_ids = {module_id for module_id, _ in symbols}
        self._holdings = selection.holdings(module_ids)
        self.holdings = [holding for module_id in module_ids for holding in self._holdings[module_id]]
        sets = (holding.name_set_id for holding in self.holdings)
        rows = in_sets(selection, t.public_name, sets, t.public_name.c.symbol_id, (symbol for _, symbol in symbols))
        self._names: dict[tuple[int, int | None], str] = {(set_id, symbol): name for set_id, symbol, name in rows}

    def all(self, module_id: int, symbol_id: int | None, mask: int = -1) -> Iterator[tuple[str | None, Holding]]:
        for holding in self._holdings[module_id]:
            if holding.mask & mask:
                yield self._names.get((holding.name_set_id, symbol_id)), holding


def source_paths(selection: Selection, wanted: Iterable[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """For pairs of a snapshot's id and a module's."""
    pairs = set(wanted)
    link = t.snapshot_module.c
    query = select(link.snapshot_id, link.module_id, link.path)
    query = query.where(
        among(link.snapshot_id, (s for s, _ in pairs)), among(link.module_id.op("+")(0), (m for _, m in pairs))
    )
    return {(snapshot_id, module_id): path for snapshot_id, module_id, path in selection.rows(query)} if pairs else {}


def merge_sorted(selection: Selection, found: Sequence[ModuleResult[F]]) -> list[MergedResult[F]]:
    return sorted(merge(selection, found), key=lambda item: (item.facts, item.public_name or ""))


def merge(selection: Selection, found: Sequence[ModuleResult[F]]) -> list[MergedResult[F]]:
    """Applies `--module`, `--origin` and `--public` too."""
    scope, modules = selection.scope, selection.wanted_modules
    found = [item for item in found if modules is None or item.module_id in modules]
    public_names = PublicNames(selection, [(item.module_id, item.symbol_id) for item in found])
    sets = {holding.source_set_id for holding in public_names.holdings}
    symbols = in_sets(selection, t.source_symbol, sets, t.source_symbol.c.symbol_id, (item.symbol_id for item in found))
    defs = in_sets(
        selection, t.source_signature, sets, t.source_signature.c.signature_id, (i.signature_id for i in found)
    )
    symbol_lines = {(row.set_id, row.symbol_id): row.line for row in symbols}
    def_facts = {(row.set_id, row.signature_id): (row.line, row.signature) for row in defs}

    masks: dict[tuple[F, str | None], int] = defaultdict(int)
    places: dict[tuple[F, str | None], tuple[int, int, int, str | None]] = {}
    for item in found:
        for name, holding in public_names.all(item.module_id, item.symbol_id, item.mask):
            key = (item.facts, name or item.public_name)
            if (scope.public and not key[1]) or not holding.is_wanted:
                continue
            mask = holding.mask & item.mask
            masks[key] |= mask
            line, signature = def_facts.get((holding.source_set_id, item.signature_id), (None, None))
            if line := line or item.line or symbol_lines.get((holding.source_set_id, item.symbol_id)):
                place = (mask & -mask, item.module_id, line, signature)
                places[key] = min(place, places.get(key, place), key=lambda place: place[0])

    paths = source_paths(
        selection, ((selection.first(bit).snapshot_id, module) for bit, module, _, _ in places.values())
    )
    merged = []
    for key, mask in masks.items():
        location = signature = None
        if key in places:
            bit, module_id, line, signature = places[key]
            location = f"{paths[selection.first(bit).snapshot_id, module_id]}:{line}"
        merged.append(MergedResult(*key, mask, location, signature))
    return merged
