"""Checks the index's invariants. The tables declare no foreign keys, so nothing else checks their references."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Table, exists, func, or_, select

from typeindex.db import tables as t
from typeindex.db.backend import Breach
from typeindex.db.facts import FACT_KINDS
from typeindex.db.structure import missing_names
from typeindex.db.uses import USE_TABLES
from typeindex.model.facts import THIRD_PARTY
from typeindex.model.nodes import SymbolKind

_Check = tuple[str, Table, ColumnElement[bool]]
"""An invariant in words, and the rows of a table that break it."""


def verify(connection: Connection) -> list[Breach]:
    if breaches := list(_structure(connection)):
        return breaches
    groups = (_references, _snapshots, _sets, _modules, _sources, _uses, _code, _slots)
    for invariant, table, is_broken in (check for group in groups for check in group()):
        if count := connection.scalar(select(func.count()).select_from(table).where(is_broken)):
            key = connection.execute(select(*table.primary_key).where(is_broken).limit(1)).one()
            example = ", ".join(f"{name} = {value}" for name, value in key._asdict().items())
            breaches.append(Breach(invariant, count, f"{table.name}: {example}"))
    return breaches


def _structure(connection: Connection) -> Iterator[Breach]:
    if connection.dialect.name == "sqlite":
        faults = connection.exec_driver_sql("PRAGMA integrity_check").scalars().all()
        if faults != ["ok"]:
            yield Breach("the SQLite file is sound", len(faults), faults[0])
            return
    if missing := missing_names(connection):
        yield Breach("every table, index and view exists", len(missing), missing[0])


def _references() -> Iterator[_Check]:
    for table in t.metadata.tables.values():
        for column in table.columns:
            if name := column.info["refers"]:
                target = t.metadata.tables[name].alias()
                is_dangling = column.is_not(None) & ~exists().where(target.c.id == column)
                yield f"{table.name}.{column.name} refers to a row of {name}", table, is_dangling


def _count(table: FromClause, *conditions: ColumnElement[bool]) -> ColumnElement[Any]:
    return select(func.count()).select_from(table).where(*conditions).scalar_subquery()


def _snapshots() -> Iterator[_Check]:
    s, link, current = t.snapshot.c, t.snapshot_module.c, t.current_module.c
    links = _count(t.snapshot_module, link.snapshot_id == s.id)
    yield "a snapshot links as many modules as it says", t.snapshot, links != s.module_count
    names = select(func.count(t.module.c.name.distinct())).where(
        link.snapshot_id == s.id, t.module.c.id == link.module_id
    )
    yield "a snapshot holds each module once", t.snapshot, names.scalar_subquery() != links
    has_error = exists().where(t.problem.c.snapshot_id == s.id, t.problem.c.severity == "error")
    yield (
        "a snapshot is complete unless it has an error",
        t.snapshot,
        (s.is_complete & has_error) | (~s.is_complete & ~has_error),
    )
    peer = t.snapshot.alias()
    shares_label = exists().where(
        peer.c.project_id == s.project_id,
        peer.c.label == s.label,
        peer.c.python_version.is_not_distinct_from(s.python_version),
        peer.c.id != s.id,
    )
    yield "a label is unique per project and Python version", t.snapshot, shares_label
    shown = _count(t.current_module, current.snapshot_id == s.id)
    yield "the views show all of a current snapshot", t.snapshot, s.is_current & (shown != s.module_count)
    original = exists().where(
        *(link[name] == current[name] for name in ("snapshot_id", "module_id", "name_set_id", "origin")),
        *(link[name].is_not_distinct_from(current[name]) for name in ("source_set_id", "code_set_id", "alias_set_id")),
        s.id == link.snapshot_id,
        s.is_current,
        t.project.c.id == s.project_id,
        t.project.c.name == current.project,
    )
    yield "the views show only current snapshots, as they were stored", t.current_module, ~original


def _sets() -> Iterator[_Check]:
    for kind in FACT_KINDS:
        tables = kind.tables[: kind.main_table_count]
        is_stored = or_(*(exists().where(table.c.set_id == kind.link) for table in tables))
        invariant = f"a link's set of rows is in {' or '.join(table.name for table in tables)}"
        yield invariant, t.snapshot_module, (kind.link != t.EMPTY_SET) & ~is_stored


def _sources() -> Iterator[_Check]:
    link, symbol, signature = t.snapshot_module.c, t.source_symbol.c, t.source_signature.c
    is_foreign = exists().where(
        symbol.set_id == link.source_set_id, t.symbol.c.id == symbol.symbol_id, t.symbol.c.module_id != link.module_id
    )
    yield "a link's source facts are about its own module", t.snapshot_module, is_foreign
    located = t.source_signature.alias()
    has_facts = exists().where(located.c.set_id == symbol.set_id, located.c.signature_id == t.signature.c.id)
    lacks_one = exists().where(t.signature.c.symbol_id == symbol.symbol_id, ~has_facts.correlate_except(located))
    yield "a function with a line has one for each `def`", t.source_symbol, lacks_one
    has_symbol = exists().where(
        t.signature.c.id == signature.signature_id,
        symbol.set_id == signature.set_id,
        symbol.symbol_id == t.signature.c.symbol_id,
    )
    yield "a `def` with a line belongs to a function with one", t.source_signature, ~has_symbol
    argument = t.source_argument.c
    stored = _count(
        t.source_argument, argument.set_id == signature.set_id, argument.signature_id == signature.signature_id
    )
    expected = select(t.signature.c.argument_count).where(t.signature.c.id == signature.signature_id)
    yield "a `def` with a line has all its parameters", t.source_signature, stored != expected.scalar_subquery()
    is_named = link.distribution.is_not(None)
    yield (
        "a distribution has a name and a version, and only third-party modules",
        t.snapshot_module,
        (is_named != link.distribution_version.is_not(None)) | (is_named & (link.origin != THIRD_PARTY)),
    )
    lacks_library = link.library.is_(None) & (is_named | link.is_lent | link.library_version.is_not(None))
    yield "a module with a distribution has a library", t.snapshot_module, lacks_library


def _uses() -> Iterator[_Check]:
    link, name = t.snapshot_module.c, t.module.c.name
    for stored in USE_TABLES:
        is_outside = func.substr(stored.table.c.user_fullname + ".", 1, func.length(name) + 1) != name + "."
        is_foreign = exists().where(stored.is_linked, t.module.c.id == link.module_id, is_outside)
        invariant = f"a link's uses in {stored.table.name} are by its own module"
        yield invariant, t.snapshot_module, stored.link.is_not(None) & is_foreign


def _code() -> Iterator[_Check]:
    link, occurrence, decorator = t.snapshot_module.c, t.occurrence.c, t.decorator.c
    has_code = link.code_set_id.is_not(None)
    yield "a link with occurrences has uses", t.snapshot_module, has_code & link.use_set_id.is_(None)
    gaps = select(func.max(occurrence.id) - func.min(occurrence.id) + 1 - func.count())
    gaps = gaps.where(occurrence.set_id == link.code_set_id)
    yield "a link's occurrences are numbered without a gap", t.snapshot_module, has_code & (gaps.scalar_subquery() != 0)
    is_foreign = exists().where(
        decorator.set_id == link.code_set_id,
        t.symbol.c.id == decorator.symbol_id,
        t.symbol.c.module_id != link.module_id,
    )
    yield "a link's decorators are on its own module's definitions", t.snapshot_module, has_code & is_foreign
    is_astray = exists().where(occurrence.id == decorator.occurrence_id, occurrence.set_id != decorator.set_id)
    yield "a decorator's occurrence is in its own set", t.decorator, is_astray
    call = t.call.c
    differs = (occurrence.set_id != call.set_id) | (occurrence.line != call.line)
    yield "a call's copies of its set and line are true", t.call, exists().where(occurrence.id == call.id, differs)


def _slots() -> Iterator[_Check]:
    symbol, named, public = t.symbol.c, t.public_name.c, t.public_slots.c

    def differs(table: Table, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        sums = {name: select(func.coalesce(func.sum(symbol[name]), 0)).where(*conditions) for name in t.SLOT_COUNTS}
        return or_(*(table.c[name] != total.scalar_subquery() for name, total in sums.items()))

    yield "a module's slots are those of its symbols", t.module, differs(t.module, symbol.module_id == t.module.c.id)
    yield (
        "a name set's slots are those of its symbols",
        t.public_slots,
        differs(t.public_slots, named.set_id == public.set_id, symbol.id == named.symbol_id),
    )
    yield "a name set's slots are counted", t.public_name, ~exists().where(public.set_id == named.set_id)
    causes = _count(t.any_slot, t.any_slot.c.symbol_id == symbol.id)
    yield "each slot with Any has its cause", t.symbol, causes != symbol.any_slots
    link, aliased, counted = t.snapshot_module.c, t.aliased_slot.c, t.aliased_count.c
    in_set = aliased.set_id == link.alias_set_id
    is_public = (named.set_id == link.name_set_id) & (named.symbol_id == aliased.symbol_id)
    found = {"slots": _count(t.aliased_slot, in_set), "public_slots": _count(t.aliased_slot, in_set, is_public)}
    stored = {name: select(counted[name]).where(counted.set_id == link.alias_set_id) for name in found}
    is_miscounted = or_(*(stored[name].scalar_subquery().is_distinct_from(found[name]) for name in found))
    yield "a link's aliased slots are counted", t.snapshot_module, (link.alias_set_id != t.EMPTY_SET) & is_miscounted


def _modules() -> Iterator[_Check]:
    m, symbol, class_ = t.module.c, t.symbol.c, t.class_.c
    for table, stored in (
        (t.symbol, m.symbol_count),
        (t.signature, m.signature_count),
        (t.cross_ref, m.cross_ref_count),
    ):
        yield f"a module has all its rows of {table.name}", t.module, _count(table, table.c.module_id == m.id) != stored
    arguments = _count(t.argument, t.argument.c.signature_id == t.signature.c.id)
    yield "a signature has all its parameters", t.signature, arguments != t.signature.c.argument_count
    yield (
        "a class's symbol has its class",
        t.symbol,
        (symbol.kind == SymbolKind.CLASS) & ~exists().where(class_.id == symbol.id),
    )
    yield "a class has an MRO", t.class_, ~exists().where(t.mro.c.class_id == class_.id, t.mro.c.position == 0)
    same_text = exists().where(
        t.type_.c.id == t.signature.c.return_type_id, t.type_.c.text == t.signature.c.return_type
    )
    yield (
        "a signature's copy of its return type is true",
        t.signature,
        t.signature.c.return_type_id.is_not(None) & ~same_text,
    )
    mentioned = exists().where(t.type_mention.c.type_id == t.type_.c.id, t.type_mention.c.name == t.type_.c.name)
    yield "a named type mentions its name", t.type_, (t.type_.c.kind == "named") & ~mentioned
