"""Variables that can be called, which the questions by type list beside functions."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import select

from typeindex.analysis.environment import call_signatures
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.model import signatures
from typeindex.model.nodes import VARIABLE_KINDS
from typeindex.model.signatures import Signature
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.types import Type
from typeindex.query.by_type import anchors
from typeindex.query.scope.selection import Selection

_symbol = t.symbol.c


class CallableVariable(NamedTuple):
    """One way to call a variable, in some `snapshots`."""

    module_id: int
    symbol_id: int
    fullname: str
    kind: str
    overload: int
    declared: Type
    signature: Signature
    snapshots: SnapshotSet

    @property
    def text(self) -> str:
        return signatures.signature_text(self.signature.parameters, self.signature.returns)

    @property
    def results(self) -> set[Type]:
        """The types that a call may give: as declared, and awaited, since an `async def` may be behind it."""
        returns = self.signature.returns
        return {returns, signatures.awaited(returns)} if returns else set()


def callable_variables(
    selection: Selection, catalog: Catalog, mentioning: set[str] | None
) -> Iterator[CallableVariable]:
    """Finds the variables in scope that can be called, and whose type mentions one of the names if any are given."""
    query = select(_symbol.module_id, _symbol.id, _symbol.fullname, _symbol.kind, _symbol.type_id).where(
        anchors.mentions_any(_symbol.type_id, mentioning),
        anchors.mentions_any(_symbol.type_id.op("+")(0), anchors.with_aliases(catalog, ["Callable"])),
        among(_symbol.kind, VARIABLE_KINDS),
        selection.wants(_symbol.module_id),
    )
    rows = selection.rows(query)
    declared = catalog.types.load(row.type_id for row in rows)
    cases = {
        type_id: list(catalog.cases(selection.everywhere, call_signatures, declared[type_id]))
        for type_id in {row.type_id for row in rows}
    }
    for module_id, symbol_id, fullname, kind, type_id in rows:
        for found, snapshots in cases[type_id]:
            for overload, signature in enumerate(found):
                yield CallableVariable(
                    module_id, symbol_id, fullname, kind, overload, declared[type_id], signature, snapshots
                )
