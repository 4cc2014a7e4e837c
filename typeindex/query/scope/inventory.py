"""Which projects and snapshots the index holds."""

import difflib
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import UnknownNameError
from typeindex.model.text import percent_of, python_order, storable
from typeindex.query.records import Project, Snapshot

_c = t.snapshot.c
_SNAPSHOTS = (
    select(
        _c.id,
        t.project.c.name,
        _c.label,
        _c.python_version,
        _c.taken_at,
        _c.is_current,
        _c.is_complete,
        _c.module_count,
        _c.rules,
        _c.git_commit,
        _c.is_library,
    )
    .join(t.project, t.project.c.id == _c.project_id)
    .order_by(t.project.c.name, _c.id)
)


def _snapshots(connection: Connection, *conditions: ColumnElement[bool]) -> list[Snapshot]:
    return [Snapshot(*row) for row in connection.execute(_SNAPSHOTS.where(*conditions))]


def snapshots(connection: Connection, projects: Sequence[str] = ()) -> list[Snapshot]:
    if not projects:
        return _snapshots(connection)
    found = _snapshots(connection, among(t.project.c.name, map(storable, projects)))
    for name in sorted(set(projects) - {snapshot.project for snapshot in found}):
        known = connection.scalars(select(t.project.c.name)).all()
        raise UnknownNameError(f"there is no project {name!r}.", difflib.get_close_matches(name, known, cutoff=0.5))
    return found


def releases(connection: Connection) -> dict[str, int]:
    """The id of the latest snapshot with each label, by the requirement that it stands for, such as `click==8.1.7`."""
    from packaging.utils import canonicalize_name  # Few commands need it.

    labelled = sorted((it for it in snapshots(connection) if it.label), key=lambda it: it.snapshot_id)
    return {f"{canonicalize_name(it.project)}=={it.label}": it.snapshot_id for it in labelled}


def current_snapshots(connection: Connection) -> list[Snapshot]:
    return _snapshots(connection, _c.is_current)


def projects(connection: Connection) -> list[Project]:
    counts = select(_c.project_id, func.count().label("snapshots")).group_by(_c.project_id).subquery()
    current = (_c.id, _c.label, _c.python_version, _c.taken_at, _c.is_complete, _c.module_count)
    source = t.project.join(counts, counts.c.project_id == t.project.c.id)
    source = source.outerjoin(t.snapshot, (_c.project_id == t.project.c.id) & _c.is_current)
    query = select(t.project.c.name, counts.c.snapshots, *current, _c.resolved_members, _c.members, _c.advice)
    rows = connection.execute(query.select_from(source).order_by(t.project.c.name))
    return [
        replace(Project(*fields), resolved_percent=percent_of(resolved, members), advice=advice)
        for *fields, resolved, members, advice in rows
    ]


def named_snapshots(connection: Connection, name: str) -> list[Snapshot]:
    """All that `PROJECT`, `PROJECT@LABEL` or `@ID` names. A label can cover several Python versions."""
    project, has_label, label = name.partition("@")
    if has_label and not project:
        is_id = label.isascii() and label.isdigit() and len(label) < 19
        if found := _snapshots(connection, _c.id == int(label)) if is_id else []:
            return found
        raise UnknownNameError(f"there is no snapshot {name}. `typeindex snapshots` lists them.")
    is_named = _c.label == storable(label) if has_label else _c.is_current
    if found := _snapshots(connection, t.project.c.name == storable(project), is_named):
        return found
    own = snapshots(connection, [project])
    names = list(dict.fromkeys(f"{project}@{s.label}" if s.label else f"@{s.snapshot_id}" for s in reversed(own)))
    lack = f"snapshot labelled {label!r}" if has_label else "current snapshot"
    raise UnknownNameError(
        f"the project {project!r} has no {lack}.", difflib.get_close_matches(name, names) or names[:3]
    )


def find_snapshot(connection: Connection, name: str) -> Snapshot:
    return max(named_snapshots(connection, name), key=lambda snapshot: python_order(snapshot.python_version))
