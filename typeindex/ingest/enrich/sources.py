"""Lines, docstrings and defaults, from the source files. A file counts only if it is the one that mypy read."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from typeindex.cache.meta import source_matches
from typeindex.db import tables as t
from typeindex.db.facts import SOURCES, FactSet
from typeindex.db.sql import among
from typeindex.ingest.draft import Draft, Findings, StoredModule
from typeindex.ingest.enrich.missing_packages import name_missing_packages
from typeindex.model import types
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.signatures import Parameter
from typeindex.model.text import python_order
from typeindex.source.facts import Facts, StoredSignature, StoredSymbol, read_facts
from typeindex.source.files import is_folder, read_regular


def is_what_mypy_read(stored: StoredModule, content: bytes | None) -> bool:
    meta = stored.selected.entry.meta
    if meta is None or content is None:
        return False
    if source_matches(meta.source_hash, content):
        return True
    # A checkout may have converted the line endings, which moves no line.
    unix = content.replace(b"\r\n", b"\n")
    return source_matches(meta.source_hash, unix) or source_matches(meta.source_hash, unix.replace(b"\n", b"\r\n"))


def read_sources(connection: Connection, draft: Draft, modules: Sequence[StoredModule]) -> Findings:
    """From the stored rows, so a module that was not decoded this time gets its facts too."""
    result = Findings()
    if not draft.reads_sources:
        return result
    python = python_order(draft.python_version)
    found: dict[int, Facts] = {}
    contents = {}
    own = [stored for stored in modules if stored.selected.origin == FIRST_PARTY]
    symbols = _stored_symbols(connection, [stored.module_id for stored in own])
    for stored in own:
        file = stored.selected.file
        if is_folder(file):  # a namespace package
            continue
        content = read_regular(file)
        if content is None:
            code, cause = "no_source", "it is missing or cannot be read"
        elif stored.selected.entry.meta is None:
            code, cause = "source_mismatch", "no meta entry tells whether it is the file that mypy read"
        elif not is_what_mypy_read(stored, content):
            code, cause = "source_mismatch", "it has changed since mypy read it"
        else:
            try:
                facts = read_facts(content, symbols[stored.module_id], python, file.suffix == ".pyi")
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                code, cause = "source_unparsed", f"the Python that runs typeindex cannot parse it ({error})"
            else:
                found[stored.module_id] = facts
                contents[stored.module_id] = content
                continue
        reason = f"{cause}, so the module has no lines, defaults or docstrings"
        result.problems.append(Problem(stored.selected.path, stored.name, "warning", code, reason))
    name_missing_packages(connection, modules, contents, found)
    result.facts[SOURCES] = {module_id: _rows(facts) for module_id, facts in found.items()}
    return result


def _rows(facts: Facts) -> FactSet:
    return {
        t.source_symbol: facts.symbols,
        t.source_signature: facts.signatures,
        t.source_argument: facts.arguments,
        t.source_missing: facts.missing,
    }


def _printed_as(text: str | None) -> types.Type | None:
    """A signature needs only a type's text, and a type variable prints as its name."""
    return None if text is None else types.Type(types.VARIABLE, text)


def _stored_symbols(connection: Connection, module_ids: Sequence[int]) -> dict[int, list[StoredSymbol]]:
    """By module id. What mypy generated has no source."""
    s, d, a = t.symbol.c, t.signature.c, t.argument.c
    result: dict[int, list[StoredSymbol]] = defaultdict(list)
    symbols: dict[int, StoredSymbol] = {}
    written = select(s.module_id, s.id, s.class_id, s.name, s.kind).where(
        among(s.module_id, module_ids), ~s.is_generated
    )
    for module_id, symbol_id, class_id, name, kind in connection.execute(written.order_by(s.id)):
        symbols[symbol_id] = StoredSymbol(symbol_id, class_id, name, kind)
        result[module_id].append(symbols[symbol_id])
    signatures: dict[int, StoredSignature] = {}
    defs = select(d.id, d.symbol_id, d.overload_index, d.is_async, d.return_type).where(among(d.module_id, module_ids))
    for signature_id, symbol_id, index, is_async, returns in connection.execute(defs.order_by(d.id)):
        signatures[signature_id] = StoredSignature(signature_id, index is not None, is_async, _printed_as(returns))
        if symbol_id in symbols:
            symbols[symbol_id].signatures.append(signatures[signature_id])
    parameters = (
        select(a.signature_id, a.name, a.kind, a.has_default, t.type_.c.text)
        .select_from(t.signature.join(t.argument, a.signature_id == d.id).outerjoin(t.type_, t.type_.c.id == a.type_id))
        .where(among(d.module_id, module_ids))
    )
    for signature_id, name, kind, has_default, text in connection.execute(parameters.order_by(d.id, a.position)):
        signatures[signature_id].parameters.append(Parameter(name, kind, has_default, _printed_as(text)))
    return result
