"""The snapshots that have a definition, and which of them agree on its types."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.lookup import Target
from typeindex.query.navigate.show import targets_of
from typeindex.query.records import Answer, Snapshot
from typeindex.query.scope.selection import Selection


class Holder(NamedTuple):
    """A snapshot that has a definition."""

    snapshot: Snapshot
    target: Target
    release: str | None
    """The package that it is from or that its stub describes, with the project's version if that is known."""
    has_source: bool
    shape: Hashable
    """Equal where its types are, whether or not the source was read. That of a class leaves out the members."""


def holders(selection: Selection, name: str, prefers_module: bool) -> Answer[Holder]:
    """In the order of their projects."""
    targets = targets_of(selection, name, prefers_module)
    link = t.snapshot_module.c
    query = select(link.snapshot_id, link.module_id, link.library, link.library_version, link.source_set_id)
    query = query.where(
        among(link.module_id, {target.module_id for target in targets} - {None}),
        among(link.snapshot_id, selection.snapshot_ids(selection.everywhere)),
    )
    links = {(row.snapshot_id, row.module_id): row for row in selection.rows(query)}
    types = _types(selection, (target.symbol_id for target in targets if target.symbol_id is not None))
    by_id = {snapshot.snapshot_id: snapshot for snapshot in selection.snapshots}
    found = []
    for target, snapshots in targets.items():
        shape = (target.fullname, target.kind, *(types[target.symbol_id] if target.symbol_id is not None else ()))
        for snapshot_id in selection.snapshot_ids(snapshots):
            if row := links.get((snapshot_id, target.module_id)):
                release = f"{row.library} {row.library_version}" if row.library_version else row.library
                found.append(Holder(by_id[snapshot_id], target, release, row.source_set_id is not None, shape))
    return selection.answer(sorted(found, key=lambda holder: holder.snapshot.project))


def _types(selection: Selection, symbol_ids: Iterable[int]) -> dict[int, list[Hashable]]:
    symbol, signature = t.symbol.c, t.signature.c
    query = select(symbol.id, symbol.type, symbol.value, symbol.deprecation_message, signature.signature)
    query = query.outerjoin(t.signature, signature.symbol_id == symbol.id).where(among(symbol.id, symbol_ids))
    found: dict[int, list[Hashable]] = defaultdict(list)
    for symbol_id, *facts in selection.rows(query.order_by(signature.id)):
        found[symbol_id] += facts
    return found
