"""Makes each module's set of entry points, with the edges and spans that `frameworks/` finds beside them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from sqlalchemy import Connection, Table, select

from typeindex.cache.faults import MAX_NAME_BYTES
from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.db.facts import ENTRY_POINTS, SOURCES
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import Definitions
from typeindex.definitions.variants import ModuleList
from typeindex.frameworks.find import find_all
from typeindex.frameworks.project import Module, Project
from typeindex.ingest.draft import Findings, StoredModule
from typeindex.ingest.enrich.secrets import Secrets
from typeindex.ingest.enrich.sources import is_what_mypy_read
from typeindex.model import runtime
from typeindex.model.code import ModuleCode
from typeindex.model.entry_points import Edge, EntryPoint, Finding, Span
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.paths import code_path
from typeindex.model.secrets import hidden_text
from typeindex.model.text import storable
from typeindex.source.files import is_folder, read_regular

_TABLES: Mapping[type, Table] = {EntryPoint: t.start, Edge: t.edge, Span: t.span}


def find_entry_points(
    connection: Connection,
    modules: Sequence[StoredModule],
    codes: Mapping[str, ModuleCode],
    scripts: Collection[str],
    secrets: Secrets,
    sources: Findings,
) -> Findings:
    """Gives a set for each module that has occurrences, except those whose entry points could not be found."""
    if not codes:
        return Findings()
    own = {stored.name: stored for stored in modules if stored.selected.origin == FIRST_PARTY}
    walked = {name: _module(stored, codes[name], sources) for name, stored in own.items() if name in codes}
    walked = {name: module for name, module in walked.items() if module.code.is_whole}
    held = ModuleList(connection, [stored.module_id for stored in modules])
    definitions, known = Definitions(Catalog(held), held.everywhere), cache(secrets.in_types)
    project = Project(
        walked,
        _kinds(connection, own.values()),
        definitions,
        scripts,
        is_secret_variable=secrets.in_sources.is_secret,
        is_secret_string=lambda module, string: string in known(module),
    )
    found, unknown = find_all(project)
    names = [name for name, stored in own.items() if name in walked or is_folder(stored.selected.file)]
    rows: dict[str, dict[Table, set[Row]]] = {name: {table: set() for table in _TABLES.values()} for name in names}
    for each in found:
        rows[each.module][_TABLES[type(each)]].add(_row(each))
    sets = {
        own[name].module_id: {
            table: [(number, *row) for number, row in enumerate(sorted(of_table, key=repr))]
            for table, of_table in tables.items()
        }
        for name, tables in rows.items()
        if name not in unknown
    }
    problems = [
        Problem(own[name].selected.path, name, "warning", "source_unparsed", f"its entry points are unknown: {cause}")
        for name, cause in unknown.items()
    ]
    return Findings({ENTRY_POINTS: {**sets}}, problems)


def _module(stored: StoredModule, code: ModuleCode, sources: Findings) -> Module:
    selected = stored.selected
    has_lines = code.outline is not None and selected.file.suffix != ".pyi"
    symbols = code.outline.symbols if code.outline and has_lines else {}
    by_fullname = {f"{stored.name}.{path}": symbol for path, symbol in symbols.items()}
    read = cache(partial(_source, stored))
    facts = sources.facts.get(SOURCES, {}).get(stored.module_id, {}).get(t.source_runtime, ())
    in_templates = {str(name): str(path) for kind, name, path in facts if kind == runtime.IN_TEMPLATE}
    return Module(stored.name, code_path(selected.path), selected.is_test, code, by_fullname, read, in_templates)


def _source(stored: StoredModule) -> bytes:
    file = stored.selected.file
    if not stored.selected.may_read_source:
        return b""
    if file.suffix == ".pyi":
        beside = Path(code_path(str(file)))
        return b"" if beside.is_symlink() else read_regular(beside) or b""
    content = read_regular(file)
    return content if content and is_what_mypy_read(stored, content) else b""


def _kinds(connection: Connection, modules: Collection[StoredModule]) -> dict[str, str]:
    symbol = t.symbol.c
    query = select(symbol.fullname, symbol.kind).where(among(symbol.module_id, (each.module_id for each in modules)))
    return dict(connection.execute(query.where(~symbol.is_generated).order_by(symbol.fullname)).all())


def _row(finding: Finding) -> Row:
    """A finding without its module, with texts that hold no secret and that both databases can index."""
    if isinstance(finding, EntryPoint):
        finding = finding._replace(detail=hidden_text(finding.detail) if finding.detail else None)
    return tuple(_bounded(each) if isinstance(each, str) else each for each in finding[1:])


def _bounded(text: str) -> str:
    if len(text) <= MAX_NAME_BYTES // 4 and text.isprintable():
        return str(text)
    return storable(text).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
