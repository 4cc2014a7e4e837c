"""The note on code that the index has not seen."""

from collections.abc import Iterable

from sqlalchemy import func, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.text import counted
from typeindex.query.records import Snapshot
from typeindex.query.scope.selection import Selection

_MOST_NAMED = 10


def note_missing_occurrences(selection: Selection, snapshots: Iterable[Snapshot], consequence: str) -> None:
    projects = {snapshot.snapshot_id: snapshot.project for snapshot in snapshots}
    link = t.snapshot_module.c
    query = select(link.snapshot_id, func.count(), func.count(link.code_set_id)).group_by(link.snapshot_id)
    rows = selection.rows(query.where(among(link.snapshot_id, projects), link.origin == FIRST_PARTY))
    # Whole projects first: the others mostly lack only their stubs.
    lacking = sorted((walked > 0, projects[id_], total - walked) for id_, total, walked in rows if walked < total)
    names = [f"{project} ({counted(count, 'module')})" if some else project for some, project, count in lacking]
    if names:
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        selection.notes.append(
            f"The index has no occurrences for {', '.join(names[:_MOST_NAMED])}{more}, {consequence}. "
            "`scan` records them, for all but stubs; `modules.has_occurrences` says which."
        )
