"""Names the missing package behind a slot's Any. The cache does not, but the annotation and the imports do."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Final

from sqlalchemy import Connection, select

from typeindex.analysis import slots
from typeindex.analysis.reexports import follow_reexports
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.ingest.draft import StoredModule
from typeindex.model.paths import is_package
from typeindex.source import names
from typeindex.source.facts import Facts, MissingFact
from typeindex.source.outline import parse

_MOST_DOTS: Final = 50
"""A circle of imports can make a path longer at each step, and so never repeat it."""


def name_missing_packages(
    connection: Connection, modules: Sequence[StoredModule], contents: Mapping[int, bytes], facts: Mapping[int, Facts]
) -> None:
    """Adds to `facts`. Both it and `contents` are by module id, for the sources that were read."""
    slot, symbol = t.any_slot.c, t.symbol.c
    query = select(symbol.module_id, slot.symbol_id, slot.number, slot.signature_id, slot.position)
    query = query.join_from(t.symbol, t.any_slot, slot.symbol_id == symbol.id)
    query = query.where(among(symbol.module_id, facts), slot.cause == slots.MISSING_IMPORT)
    wanted = defaultdict(list)
    for module_id, *row in connection.execute(query.order_by(slot.symbol_id, slot.number)):
        wanted[module_id].append(row)
    imports = _Imports(modules, contents)
    for stored in (stored for stored in modules if stored.module_id in wanted):
        known = facts[stored.module_id]
        statements = names.definitions_by_line(parse(contents[stored.module_id]))
        symbol_lines = {fact.symbol_id: fact.line for fact in known.symbols}
        def_lines = {fact.signature_id: fact.line for fact in known.signatures}
        for symbol_id, number, signature_id, position in wanted[stored.module_id]:
            line = symbol_lines.get(symbol_id) if signature_id is None else def_lines.get(signature_id)
            expression = names.typed_by(statements[line], position) if line in statements else None
            if package := imports.first_missing(stored, expression) if expression else None:
                known.missing.append(MissingFact(symbol_id, number, package))


class _Imports:
    """What the import statements of a snapshot's source files bind."""

    def __init__(self, modules: Sequence[StoredModule], contents: Mapping[int, bytes]) -> None:
        self._modules = {stored.name: stored for stored in modules}
        self._contents = contents
        metas = (stored.selected.entry.meta for stored in modules)
        suppressed = {item.imported for meta in metas if meta for item in meta.imports if item.is_suppressed}
        self._lacking = suppressed - self._modules.keys()
        self._bound: dict[int, dict[str, str]] = {}

    def first_missing(self, stored: StoredModule, expression: ast.expr) -> str | None:
        """Through the modules that only pass a name on, as a `compat` module does."""
        for name in names.dotted_names(expression):
            end = follow_reexports(f"{stored.name}.{name}", self._imported_as, self._missing_part).name
            if missing := self._missing_part(end):
                return slots.missing_package(missing, self._modules)
        return None

    def _imported_as(self, path: str) -> str | None:
        """`app.np.ndarray` is `numpy.ndarray`, if `app` imports that as `np`."""
        owner = next((part for part in reversed(slots.parents(path)) if part in self._modules), None)
        if owner is None or path.count(".") > _MOST_DOTS:
            return None
        first, dot, rest = path[len(owner) + 1 :].partition(".")
        target = self._bindings(self._modules[owner]).get(first)
        return target and target + dot + rest

    def _missing_part(self, path: str) -> str | None:
        return next((part for part in (*slots.parents(path), path) if part in self._lacking), None)

    def _bindings(self, stored: StoredModule) -> dict[str, str]:
        if stored.module_id not in self._bound:
            tree = parse(self._contents.get(stored.module_id, b""))
            self._bound[stored.module_id] = names.imported_names(tree, stored.name, is_package(stored.selected.path))
        return self._bound[stored.module_id]
