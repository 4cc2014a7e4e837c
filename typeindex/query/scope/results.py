"""The last step of a question: from stored symbols to results, each with its public name, projects and place."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Row, Table, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet
from typeindex.query.scope.selection import Holding, Selection

F = TypeVar("F", bound=Hashable)


class ModuleResult(NamedTuple, Generic[F]):
    """A result in one stored module."""

    facts: F
    """Results with equal facts are merged across snapshots."""
    module_id: int
    symbol_id: int | None
    snapshots: SnapshotSet = ANYWHERE
    signature_id: int | None = None
    public_name: str | None = None
    """The public name of a result that is no symbol, and so has none stored."""
    line: int | None = None
    """The line, if it is known without the source files."""


@dataclass(slots=True)
class MergedResult(Generic[F]):
    """A result, with all the snapshots that have it."""

    facts: F
    public_name: str | None
    snapshots: SnapshotSet = NOWHERE
    location: str | None = None
    signature: str | None = None
    """The signature with the names and defaults that only the source has."""
    sources: list[tuple[ModuleResult[F], Holding]] = field(default_factory=list)
    """The results that were merged into this one and whose line may be known."""


def in_sets(
    selection: Selection,
    table: Table,
    set_ids: Iterable[int | None],
    key: ColumnElement[Any],
    ids: Iterable[int | None],
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Reads the rows of a table of facts that are in one of the sets, and whose `key` is one of the ids."""
    sets, wanted = set(set_ids) - {None}, set(ids) - {None}
    if not sets or not wanted:
        return []
    # `+ 0` keeps the planners from probing the key for every pair of a set and an id.
    return selection.rows(select(table).where(among(table.c.set_id, sets), among(key.op("+")(0), wanted)))


class PublicNames:
    """The public names of some symbols, given as pairs of a module's id and a symbol's."""

    def __init__(self, selection: Selection, symbols: Sequence[tuple[int, int | None]]) -> None:
        module_ids = {module_id for module_id, _ in symbols}
        self._holdings = selection.holdings(module_ids)
        self.holdings = [holding for module_id in module_ids for holding in self._holdings[module_id]]
        sets = (holding.name_set_id for holding in self.holdings)
        rows = in_sets(selection, t.public_name, sets, t.public_name.c.symbol_id, (symbol for _, symbol in symbols))
        self._names: dict[tuple[int, int | None], str] = {(set_id, symbol): name for set_id, symbol, name in rows}

    def all(
        self, module_id: int, symbol_id: int | None, snapshots: SnapshotSet = ANYWHERE
    ) -> Iterator[tuple[str | None, Holding]]:
        """Gives a symbol's public name, or None, for each way in which the snapshots hold its module."""
        for holding in self._holdings[module_id]:
            if holding.snapshots.overlaps(snapshots):
                yield self._names.get((holding.name_set_id, symbol_id)), holding


def source_paths(selection: Selection, wanted: Iterable[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """Looks up the path for each pair of a snapshot's id and a module's id."""
    pairs = set(wanted)
    link = t.snapshot_module.c
    query = select(link.snapshot_id, link.module_id, link.path)
    query = query.where(
        among(link.snapshot_id, (s for s, _ in pairs)), among(link.module_id.op("+")(0), (m for _, m in pairs))
    )
    return {(snapshot_id, module_id): path for snapshot_id, module_id, path in selection.rows(query)} if pairs else {}


def merge(selection: Selection, found: Sequence[ModuleResult[F]]) -> list[MergedResult[F]]:
    """Merges all the results across snapshots, in no order and whatever the limit."""
    return with_places(selection, with_names(selection, found))


def merge_sorted(selection: Selection, found: Sequence[ModuleResult[F]]) -> list[MergedResult[F]]:
    """Merges the results across snapshots, in the order of their facts, and no more than the limit needs."""
    merged: list[MergedResult[F]] = []
    for batch in _batches(found, selection.rows_needed):
        merged += sorted(with_names(selection, batch), key=lambda item: (item.facts, item.public_name or ""))
        if selection.has_enough(merged):
            break
    return with_places(selection, merged[: selection.rows_needed])


def _batches(found: Sequence[ModuleResult[F]], size: int | None) -> Iterator[Sequence[ModuleResult[F]]]:
    """Yields the results with the first `size` facts, then ever larger batches, as the scope may drop any number."""
    if size is None:
        yield found
        return
    by_facts: dict[Any, list[ModuleResult[F]]] = defaultdict(list)
    for item in found:
        by_facts[item.facts].append(item)
    waiting = sorted(by_facts)
    while waiting:
        yield [item for facts in waiting[:size] for item in by_facts[facts]]
        waiting, size = waiting[size:], size * 8


def with_names(selection: Selection, found: Sequence[ModuleResult[F]]) -> list[MergedResult[F]]:
    """Merges results, and gives them public names. Applies `--module`, `--origin` and `--public` too."""
    scope, modules = selection.scope, selection.wanted_modules
    found = [item for item in found if modules is None or item.module_id in modules]
    public_names = PublicNames(selection, [(item.module_id, item.symbol_id) for item in found])
    merged: dict[tuple[F, str | None], MergedResult[F]] = {}
    for item in found:
        for name, holding in public_names.all(item.module_id, item.symbol_id, item.snapshots):
            key = (item.facts, name or item.public_name)
            if (scope.public and not key[1]) or not holding.is_wanted:
                continue
            if (result := merged.get(key)) is None:
                result = merged[key] = MergedResult(*key)
            result.snapshots |= holding.snapshots & item.snapshots
            if item.line or holding.source_set_id is not None:
                result.sources.append((item, holding))
    return list(merged.values())


class _Place(NamedTuple):
    """Where a result is, in the first snapshot that has its line."""

    snapshot_id: int
    module_id: int
    line: int
    signature: str | None


def with_places(selection: Selection, merged: Sequence[MergedResult[F]]) -> list[MergedResult[F]]:
    """Gives merged results their locations, and their signatures as the source has them."""
    sources = [source for result in merged for source in result.sources]
    sets = {holding.source_set_id for _, holding in sources}
    symbol_ids, signature_ids = {item.symbol_id for item, _ in sources}, {item.signature_id for item, _ in sources}
    symbols = in_sets(selection, t.source_symbol, sets, t.source_symbol.c.symbol_id, symbol_ids)
    defs = in_sets(selection, t.source_signature, sets, t.source_signature.c.signature_id, signature_ids)
    symbol_lines = {(row.set_id, row.symbol_id): row.line for row in symbols}
    def_facts = {(row.set_id, row.signature_id): (row.line, row.signature) for row in defs}

    def place_of(result: MergedResult[F]) -> _Place | None:
        for item, holding in sorted(
            result.sources, key=lambda source: (source[0].snapshots & source[1].snapshots).first
        ):
            line, signature = def_facts.get((holding.source_set_id, item.signature_id), (None, None))
            if line := line or item.line or symbol_lines.get((holding.source_set_id, item.symbol_id)):
                return _Place(
                    selection.first(item.snapshots & holding.snapshots).snapshot_id, item.module_id, line, signature
                )
        return None

    places = [place_of(result) if result.sources else None for result in merged]
    paths = source_paths(selection, (place[:2] for place in places if place))
    return [
        MergedResult(
            result.facts, result.public_name, result.snapshots, f"{paths[place[:2]]}:{place.line}", place.signature
        )
        if place
        else result
        for result, place in zip(merged, places, strict=True)
    ]
