"""Finds a project's row, or makes it."""

from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.db.writer import Writer
from typeindex.errors import InputError
from typeindex.ingest.inputs.projects import ProjectName


def find_project(connection: Connection, wanted: ProjectName) -> int | None:
    """Refuses a default name that another repository has taken."""
    row = connection.execute(select(t.project).where(t.project.c.name == wanted.name)).first()
    if row and wanted.is_default and not wanted.is_same_repository(row.remote, row.folder):
        raise InputError(
            f"the project name {wanted.name!r} belongs to another repository ({row.remote or row.folder}). "
            f"Pass `project=` with a new name, or with {wanted.name!r} if it is the same project."
        )
    return None if row is None else int(row.id)


def add_project(writer: Writer, project: ProjectName, project_id: int) -> int:
    writer.insert(t.project, [(project_id, project.name, project.remote, project.folder)])
    return project_id
