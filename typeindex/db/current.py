"""Makes a snapshot the current one of its project, which is the one that the views show."""

from sqlalchemy import Connection, delete, insert, literal, select, update

from typeindex.db import tables as t

_snapshot = t.snapshot.c


def make_current(connection: Connection, snapshot_id: int) -> None:
    query = select(_snapshot.project_id, _snapshot.is_current, t.project.c.name).where(_snapshot.id == snapshot_id)
    project_id, is_current, project = connection.execute(
        query.join(t.project, t.project.c.id == _snapshot.project_id)
    ).one()
    if is_current:
        return
    connection.execute(delete(t.current_module).where(t.current_module.c.project == project))
    connection.execute(
        update(t.snapshot).where(_snapshot.project_id == project_id, _snapshot.is_current).values(is_current=False)
    )
    connection.execute(update(t.snapshot).where(_snapshot.id == snapshot_id).values(is_current=True))
    link = t.snapshot_module.c
    columns = t.current_module.c.keys()
    links = select(*(literal(project, t.TEXT) if name == "project" else link[name] for name in columns))
    connection.execute(insert(t.current_module).from_select(columns, links.where(link.snapshot_id == snapshot_id)))
