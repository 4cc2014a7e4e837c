"""What a scan learned of the code inside each module, as its occurrences, its uses and its constructs."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.facts import CODE, CONSTRUCTS, SOURCES, USES, FactSet
from typeindex.db.sql import among
from typeindex.ingest.draft import Findings, StoredModule
from typeindex.model.code import ModuleCode
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.source.files import is_folder


def read_code(
    connection: Connection, modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode], sources: Findings
) -> Findings:
    """Makes the sets of occurrences, uses and constructs of each first-party module.

    `sources` has the lines of the `def`s, which tell the overload that a decorator is on.
    """
    if not codes:
        return Findings()
    findings = Findings({CODE: {}, USES: {}, CONSTRUCTS: {}})
    whole: dict[int, ModuleCode] = {}
    for stored in (stored for stored in modules if stored.selected.origin == FIRST_PARTY):
        # A namespace package is a folder, and so is known to have no code.
        code = ModuleCode() if is_folder(stored.selected.file) else codes.get(stored.name)
        if code is not None:
            findings.problems += [_unknown_node(stored, kind) for kind in sorted(set(code.unknown_nodes))]
            if code.is_whole:
                whole[stored.module_id] = code
    symbol_ids = _decoratable(connection, [module_id for module_id, code in whole.items() if code.decorations])
    # The code of a stub is that of the source beside it, which has other lines.
    stubs = {stored.module_id for stored in modules if stored.selected.path.endswith(".pyi")}
    for module_id, code in whole.items():
        source_facts = {} if module_id in stubs else sources.facts.get(SOURCES, {}).get(module_id, {})
        occurrences, other_uses = _with_uses_marked(code)
        findings.facts[USES][module_id] = {t.use: other_uses}
        findings.facts[CODE][module_id] = {
            t.occurrence: occurrences,
            t.call: code.calls,
            t.call_argument: code.arguments,
            t.decorator: _decorators(code, symbol_ids.get(module_id, {}), source_facts),
        }
        if code.is_parsed:
            rows = [(number, *each) for number, each in enumerate(code.constructs)]
            findings.facts[CONSTRUCTS][module_id] = {t.construct: rows}
    return findings


def _with_uses_marked(code: ModuleCode) -> tuple[list[Row], list[Row]]:
    """The occurrences, of which the first for each use is marked, and the uses that have none."""
    unmarked: set[tuple[str, str | None]] = set(code.uses)
    occurrences: list[Row] = []
    for each in code.occurrences:
        use = each.user_fullname, each.target
        occurrences.append(each._replace(is_use=True) if use in unmarked else each)
        unmarked.discard(use)
    return occurrences, sorted(unmarked)


def _unknown_node(stored: StoredModule, kind: str) -> Problem:
    reason = f"typeindex does not know mypy's {kind}, so the names inside one are missing from its occurrences and uses"
    return Problem(stored.selected.path, stored.name, "warning", "unknown_node", reason)


def _decoratable(connection: Connection, module_ids: Collection[int]) -> dict[int, dict[str, int]]:
    """Finds the ids of the symbols that a `def` or a `class` can make, by module id and then by full name."""
    symbol = t.symbol.c
    query = select(symbol.module_id, symbol.fullname, symbol.id).where(
        among(symbol.module_id, module_ids),
        among(symbol.kind, [*FUNCTION_KINDS, SymbolKind.CLASS, SymbolKind.ENUM_MEMBER]),
    )
    found: dict[int, dict[str, int]] = defaultdict(dict)
    for module_id, fullname, symbol_id in connection.execute(query):
        found[module_id][fullname] = symbol_id
    return found


def _decorators(code: ModuleCode, symbol_ids: Mapping[str, int], source_facts: FactSet) -> list[Row]:
    signature_ids = {line: signature_id for signature_id, line, *_ in source_facts.get(t.source_signature, ())}
    # mypy stores a class that is local to a function under a name of its own making.
    known = set(symbol_ids.values())
    by_line = {line: symbol_id for symbol_id, line, *_ in source_facts.get(t.source_symbol, ()) if symbol_id in known}
    return [
        (
            decoration.occurrence,
            symbol_ids.get(decoration.fullname) or by_line.get(decoration.definition_line),
            signature_ids.get(decoration.definition_line),
            decoration.fullname,
            decoration.position,
            decoration.decorator,
            decoration.text,
            decoration.line,
        )
        for decoration in code.decorations
    ]
