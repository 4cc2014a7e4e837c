"""`refs --lines`: every place where code names a definition."""

from dataclasses import replace

from sqlalchemy import select, true

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.records import Answer, ReferenceLine
from typeindex.query.references.occurrences import (
    merged,
    note_missing_code,
    note_unresolved,
    occurrences_sql,
    occurrences_where,
)
from typeindex.query.references.possible import PossiblePlaces
from typeindex.query.references.written_names import look_up
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.selection import Selection


def lines(selection: Selection, name: str, possible: bool = False) -> Answer[ReferenceLine]:
    """Finds the occurrences of a name. The call of a class counts as an implicit call of its constructor."""
    written = look_up(names := Names(selection), name)
    fullnames, call, occurrence = _with_inherited_keys(selection, written.fullnames), t.call.c, t.occurrence.c
    found = []
    for site in occurrences_where(selection, among(occurrence.target, fullnames), written.is_unresolved):
        o = site.occurrence
        key = (site.position, o.role, o.user_fullname, site.named or "", o.is_implicit, True, site.resolution)
        found.append((key, site.snapshots & fullnames[o.target] if o.target else site.snapshots))
    constructors = {
        fullname: snapshots for fullname, snapshots in fullnames.items() if fullname.rpartition(".")[2] in CONSTRUCTORS
    }
    for fullname, snapshots in constructors.items():
        is_construction = (call.id == occurrence.id) & (call.target == fullname) & (occurrence.target != fullname)
        for site in occurrences_where(selection, is_construction):
            o = site.occurrence
            key = (site.position, o.role, o.user_fullname, fullname, True, True, site.resolution)
            found.append((key, site.snapshots & snapshots))
    places = PossiblePlaces(names, written)
    if possible:
        for site in occurrences_where(selection, *places.conditions):
            o = site.occurrence
            key = (site.position, o.role, o.user_fullname, site.named or o.name, o.is_implicit, False, site.resolution)
            found.append((key, places.holds_in(site)))
    else:
        places.note_bases(occurrences_where(selection, places.is_through_base), "occurrence")
        note_unresolved(selection, fullnames, written.paths, "occurrence", true())
    note_missing_code(selection)

    def sql() -> str:
        columns = "role, o.user_fullname, coalesce(o.target, written_path) AS target, is_implicit,"
        columns += "\n  TRUE AS is_certain, o.resolution"
        selects = [occurrences_sql(selection, columns, written.is_named_sql(selection, fullnames))]
        if constructors:
            conditions = (view_sql.where_it_holds(selection, "j.target", constructors), "o.target <> j.target")
            columns = "role, o.user_fullname, j.target, TRUE, TRUE, o.resolution"
            selects.append(occurrences_sql(selection, columns, *conditions, joined="calls"))
        if possible:
            columns = "role, o.user_fullname, coalesce(o.target, written_path, o.name), is_implicit,"
            columns += " FALSE, o.resolution"
            selects.append(occurrences_sql(selection, columns, places.sql()))
        return view_sql.union(*selects)

    records = [
        ReferenceLine(str(key[0]), *key[1:-2], selection.projects(snapshots), key[-2], key[-1] or None)
        for key, snapshots in merged(found, selection.rows_needed)
    ]
    return selection.answer(records, sql)


def _with_inherited_keys(selection: Selection, fullnames: dict[str, SnapshotSet]) -> dict[str, SnapshotSet]:
    """Adds, for each key of a TypedDict among the names, the same key in its subclasses.

    mypy copies a TypedDict's keys into each subclass, and only the occurrence of the base shows where they come from.
    """
    c, found = t.class_.c, dict(fullnames)
    owners = select(c.fullname).where(
        among(c.fullname, (name.rpartition(".")[0] for name in fullnames)), c.is_typed_dict
    )
    typed_dicts = {name for (name,) in selection.rows(owners)}
    if not typed_dicts:
        return fullnames
    unnarrowed = Selection(selection.connection, replace(selection.scope, modules=(), public=False, tests=True))
    pending = [name for name in fullnames if name.rpartition(".")[0] in typed_dicts]
    for name in pending:
        owner, _, key = name.rpartition(".")
        for site in occurrences_where(unnarrowed, (t.occurrence.c.target == owner) & (t.occurrence.c.role == "base")):
            inherited = f"{site.occurrence.user_fullname}.{key}"
            if further := (site.snapshots & found[name]) - found.get(inherited, NOWHERE):
                found[inherited] = found.get(inherited, NOWHERE) | further
                pending.append(inherited)
    return found
