"""Where each change shows in the new snapshot's files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from typeindex.change.records import Change
from typeindex.change.surface import ApiModule, ComparedSnapshot
from typeindex.db import tables as t
from typeindex.definitions.symbols import StoredSymbol
from typeindex.query.scope.results import in_sets, source_paths


def with_locations(new: ComparedSnapshot, changes: Mapping[Change, Sequence[StoredSymbol]]) -> list[Change]:
    """Gives each change its location. `changes` has the definitions of `new` that can show it, best first.

    It is put at the first of those whose line is known, or else at the top of the module that offers its path.
    """
    symbols = {symbol for own in changes.values() for symbol in own}
    sets = {new.by_id[symbol.module_id].source_set_id for symbol in symbols}
    rows = in_sets(new.selection, t.source_symbol, sets, t.source_symbol.c.symbol_id, (s.id for s in symbols))
    lines = {row.symbol_id: row.line for row in rows}
    read = ((new.snapshot.snapshot_id, m.id) for m in new.modules.values() if m.source_set_id is not None)
    files = {module_id: path for (_, module_id), path in source_paths(new.selection, read).items()}

    def location(change: Change) -> str | None:
        for symbol in changes[change]:
            if symbol.id in lines:
                return f"{files[symbol.module_id]}:{lines[symbol.id]}"
        module = _offering_module(new, change)
        return f"{files[module.id]}:1" if module and module.id in files else None

    return [replace(change, location=location(change)) for change in changes]


def _offering_module(new: ComparedSnapshot, change: Change) -> ApiModule | None:
    """The module that has a change's path. For a module that is gone, the nearest package that is left."""
    # A function can have the path of the submodule that it hides.
    name = change.path if change.rule == "module_added" else change.path.rpartition(".")[0]
    while name and name not in new.modules:
        name = name.rpartition(".")[0]
    return new.modules.get(name)
