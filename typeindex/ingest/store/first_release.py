"""Recognises the input of a snapshot that the first release made.

That stored no digest of the inputs, so the rows that it did store are compared.
"""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, exists, select

from typeindex.db import tables as t
from typeindex.db.facts import CODE, DIAGNOSTICS, IMPORTS, SOURCES, FactSet
from typeindex.db.sql import among
from typeindex.ingest.draft import StoredModule
from typeindex.ingest.store.links import LinkRows
from typeindex.ingest.store.modules import module_digest
from typeindex.model.code import CallSite, Occurrence
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.model.rules import Rules
from typeindex.model.secrets import may_be_same

_link = t.snapshot_module.c


def has_same_inputs(connection: Connection, snapshot_id: int, links: LinkRows, *, is_labelled: bool) -> bool:
    """Whether a snapshot of the first release was made from the same input as `links`.

    A call that the snapshot does not show may be an edit, or of a kind that the first release left out.

    Without a label it counts as an edit, since a needless snapshot loses nothing. With one, that would fail a rerun.
    For the same reason, a labelled scan with added stubs is not judged by what stubs change: which libraries mypy
    reads, and the types and imports that it finds. That release added none.
    """
    content = links.content
    query = select(t.snapshot_module, t.module.c.name, t.module.c.digest).where(_link.snapshot_id == snapshot_id)
    old = {row.name: row for row in connection.execute(query.join(t.module, t.module.c.id == _link.module_id))}
    new = {stored.name: stored for stored in content.modules}
    old_versions = {(row.distribution, row.distribution_version) for row in old.values() if row.distribution}
    dependencies = content.packages.dependencies
    gains_stubs = is_labelled and any(row.source == "added" for row in dependencies)
    if gains_stubs:
        if not old_versions <= {(row.name, row.version) for row in dependencies}:
            return False
    elif old_versions != set(content.packages.distributions.values()):
        return False
    is_scan = content.is_scan
    if is_scan:  # Its inputs are its own sources, and the versions of the rest.
        old = {name: row for name, row in old.items() if row.origin == FIRST_PARTY}
        new = {name: stored for name, stored in new.items() if stored.selected.origin == FIRST_PARTY}
    if old.keys() != new.keys():
        return False

    for name, stored in new.items():
        row = old[name]
        digest = module_digest(stored.content_digest, stored.selected.path, Rules().rows)
        if row.origin != stored.selected.origin or (row.digest != digest and not gains_stubs):
            return False
        pairs = [] if gains_stubs else [(row.import_set_id, _first_release_import_set(stored))]
        if not is_scan:  # A scan's flags, and so its errors, are ours.
            pairs.append((row.diagnostic_set_id, links.set_ids[DIAGNOSTICS].get(stored.module_id)))
        if any(then != now and None not in (then, now) for then, now in pairs):
            return False
        code = content.facts.get(CODE, {}).get(stored.module_id)
        if code and not _functions_used(connection, row.use_set_id) <= _names_in(code):
            return False
        if code and not is_labelled and _has_further_calls(connection, row.use_set_id, code):
            return False
    had_sources = any(row.source_set_id is not None for row in old.values())
    if had_sources != bool(content.facts.get(SOURCES)):
        return False
    before = _source_details(
        connection, [_stored_sources(connection, [row.source_set_id for row in old.values()])], is_scan
    )
    after = _source_details(connection, content.facts.get(SOURCES, {}).values(), is_scan)
    fields = (pair for key in before.keys() & after.keys() for pair in zip(before[key], after[key], strict=True))
    return all(may_be_same(str(then), str(now)) for then, now in fields)  # That release hid no secrets.


def _first_release_import_set(stored: StoredModule) -> int | None:
    """Gives the id that a module's set of imports had in the first release.

    That stored the imports that mypy lists, with their first four fields.
    """
    meta = stored.selected.entry.meta
    return IMPORTS.set_id({t.import_: [item[:4] for item in meta.imports]}) if meta else None


def _functions_used(connection: Connection, use_set_id: int | None) -> set[str]:
    """Gives the last names of the functions that a module's functions used. An edit to a body shows in nothing else.

    That release also listed what the code does not spell: special methods, and the classes behind an alias.
    """
    use = t.use.c
    are_functions = [
        exists().where(t.symbol.c.fullname == name, t.symbol.c.kind.in_(FUNCTION_KINDS))
        for name in (use.user_fullname, use.used)
    ]
    used = connection.scalars(select(use.used).where(use.set_id == use_set_id, *are_functions))
    return {name.rpartition(".")[2] for name in used if not name.endswith("__")}


def _has_further_calls(connection: Connection, use_set_id: int | None, code: FactSet) -> bool:
    """Whether the code has a call that the stored uses do not show. A class stands for its special methods."""
    use = t.use.c
    then = set(map(tuple, connection.execute(select(use.user_fullname, use.used).where(use.set_id == use_set_id))))
    occurrences = list(map(Occurrence._make, code[t.occurrence]))
    for call in map(CallSite._make, code[t.call]):
        found = occurrences[call.occurrence]
        if (
            call.target
            and not call.is_inferred
            and then.isdisjoint((found.user_fullname, used) for used in (call.target, found.target))
        ):
            return True
    return False


def _names_in(code: FactSet) -> set[str]:
    """Gives the names that the code spells, and the last names of what they stand for."""
    occurrences = [Occurrence._make(row) for row in code[t.occurrence]]
    return {name.rpartition(".")[2] for found in occurrences for name in (found.name, found.target) if name}


def _stored_sources(connection: Connection, set_ids: Sequence[int | None]) -> FactSet:
    return {
        table: [
            row[1:] for row in connection.execute(select(table).where(among(table.c.set_id, set(set_ids) - {None})))
        ]
        for table in (t.source_symbol, t.source_argument)
    }


def _source_details(
    connection: Connection, sets: Iterable[FactSet], is_scan: bool
) -> Mapping[tuple[object, ...], tuple[object, ...]]:
    """The line and first docstring line of each definition, and the name and default of each parameter.

    They are filed by name, since ids differ between the rules.
    """
    listed = list(sets)
    symbols = [row for facts in listed for row in facts[t.source_symbol]]
    arguments = [row for facts in listed for row in facts[t.source_argument]]
    symbol, signature = t.symbol.c, t.signature.c
    of_symbols = select(symbol.id, symbol.fullname).where(among(symbol.id, (row[0] for row in symbols)))
    if is_scan:  # Of the statements that bind a variable, that release took the first, and mypy's tree may not.
        of_symbols = of_symbols.where(symbol.kind.not_in([SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE]))
    of_defs = select(signature.id, signature.fullname, signature.overload_index)
    of_defs = of_defs.where(among(signature.id, (row[0] for row in arguments)))
    symbol_keys, def_keys = ({row[0]: row[1:] for row in connection.execute(query)} for query in (of_symbols, of_defs))
    return {
        **{symbol_keys[symbol_id]: (line, doc) for symbol_id, line, doc, *_ in symbols if symbol_id in symbol_keys},
        **{(*def_keys[def_id], position): (name, default) for def_id, position, name, default, *_ in arguments},
    }
