"""`refs --lines`: every place where code names a definition."""

from dataclasses import replace

from sqlalchemy import select, true

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.records import Answer, ReferenceLine
from typeindex.query.references.occurrences import merged, note_missing_occurrences, note_unresolved, occurrences_where
from typeindex.query.references.sought import occurrences_sql, sought
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.selection import Selection


def lines(selection: Selection, name: str) -> Answer[ReferenceLine]:
    """The call of a class is an implicit call of its constructor."""
    meant = sought(Names(selection), name)
    snapshots_of, call, occurrence = _with_inherited_keys(selection, meant.snapshots_of), t.call.c, t.occurrence.c
    found = []
    for site in occurrences_where(selection, among(occurrence.target, snapshots_of), meant.is_unresolved):
        o = site.occurrence
        key = (site.position, o.role, o.user_fullname, site.named or "", o.is_implicit)
        found.append((key, site.snapshots & snapshots_of[o.target] if o.target else site.snapshots))
    constructors = {
        fullname: snapshots
        for fullname, snapshots in snapshots_of.items()
        if fullname.rpartition(".")[2] in CONSTRUCTORS
    }
    for fullname, snapshots in constructors.items():
        is_construction = (call.id == occurrence.id) & (call.target == fullname) & (occurrence.target != fullname)
        for site in occurrences_where(selection, is_construction):
            key = (site.position, site.occurrence.role, site.occurrence.user_fullname, fullname, True)
            found.append((key, site.snapshots & snapshots))
    note_unresolved(selection, snapshots_of, meant.paths, "occurrence", true())
    note_missing_occurrences(selection)

    def sql() -> str:
        user = "o.user_fullname"
        is_named = view_sql.any_of(
            [view_sql.where_it_holds(selection, "o.target", snapshots_of), meant.is_unresolved_sql]
        )
        columns = f"role, {user}, coalesce(o.target, written_path) AS target, is_implicit"
        selects = [occurrences_sql(selection, columns, "", is_named, owner=user)]
        if constructors:
            conditions = (view_sql.where_it_holds(selection, "j.target", constructors), "o.target <> j.target")
            columns = f"role, {user}, j.target, TRUE"
            selects.append(occurrences_sql(selection, columns, "calls", *conditions, owner=user))
        return view_sql.union(*selects)

    records = [
        ReferenceLine(str(key[0]), *key[1:], selection.projects(snapshots))
        for key, snapshots in merged(found, selection.enough)
    ]
    return selection.answer(records, sql)


def _with_inherited_keys(selection: Selection, snapshots_of: dict[str, SnapshotSet]) -> dict[str, SnapshotSet]:
    """mypy copies a TypedDict's keys into each subclass, and only the occurrence of the base shows from where."""
    c, found = t.class_.c, dict(snapshots_of)
    owners = select(c.fullname).where(
        among(c.fullname, (name.rpartition(".")[0] for name in snapshots_of)), c.is_typed_dict
    )
    typed_dicts = {name for (name,) in selection.rows(owners)}
    if not typed_dicts:
        return snapshots_of
    anywhere = Selection(selection.connection, replace(selection.scope, modules=(), public=False, tests=True))
    pending = [name for name in snapshots_of if name.rpartition(".")[0] in typed_dicts]
    for name in pending:
        owner, _, key = name.rpartition(".")
        for site in occurrences_where(anywhere, (t.occurrence.c.target == owner) & (t.occurrence.c.role == "base")):
            inherited = f"{site.occurrence.user_fullname}.{key}"
            if further := (site.snapshots & found[name]) - found.get(inherited, NOWHERE):
                found[inherited] = found.get(inherited, NOWHERE) | further
                pending.append(inherited)
    return found
