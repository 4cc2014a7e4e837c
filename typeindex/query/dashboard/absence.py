"""Why the snapshots have no definition of a name."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Select, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.text import storable
from typeindex.query.dashboard.definitions import prefixes
from typeindex.query.dashboard.records import LostModule
from typeindex.query.scope.selection import Selection

_module, _link = t.module.c, t.snapshot_module.c


def losses(selection: Selection, name: str) -> list[LostModule]:
    """The snapshots' losses of the module that has this name, or that would define it."""
    names, problem = prefixes(storable(name)), t.problem.c
    projects = {snapshot.snapshot_id: snapshot.project for snapshot in selection.snapshots}
    query = select(problem.snapshot_id, problem.module, problem.path, problem.code, problem.reason).where(
        among(problem.snapshot_id, projects),
        among(problem.module, names),
        (problem.severity == "error") | (problem.code == "uncached"),
    )
    if not (rows := selection.rows(query.order_by(problem.snapshot_id, problem.position))):
        return []
    held = selection.rows(select(_module.name).where(among(_module.name, names), selection.holds(_module.id)))
    nearest = max((len(row.name) for row in held), default=0)
    return [LostModule(projects[snapshot_id], *rest) for snapshot_id, *rest in rows if len(rest[0]) > nearest]


def is_referred_to(selection: Selection, name: str) -> bool:
    """Whether the snapshots' code has the name: as that of something missing, or of something that mypy keeps local."""
    return any(selection.rows(query.limit(1)) for query in _traces(selection, storable(name)))


def _traces(selection: Selection, name: str) -> Iterator[Select[Any]]:
    ref, mention, occurrence = t.cross_ref.c, t.type_mention.c, t.occurrence.c
    is_chosen = among(_link.snapshot_id, selection.snapshot_ids(selection.everywhere))
    for column in (ref.target, ref.fullname):
        yield select(ref.module_id).where(column == name, selection.holds(ref.module_id))
    subclasses = select(t.class_.c.id).join(t.mro, t.mro.c.class_id == t.class_.c.id)
    yield subclasses.where(t.mro.c.ancestor == name, selection.holds(t.class_.c.module_id))
    types = select(mention.type_id).where(mention.name == name)
    signature, argument = t.signature.c, t.argument.c
    yield select(t.symbol.c.id).where(t.symbol.c.type_id.in_(types), selection.holds(t.symbol.c.module_id))
    defs = select(signature.id).where(selection.holds(signature.module_id))
    yield defs.where(signature.return_type_id.in_(types))
    yield defs.where(argument.signature_id == signature.id, argument.type_id.in_(types))
    imports = select(t.import_.c.set_id).where(t.import_.c.imported == name)
    yield select(_link.module_id).where(is_chosen, _link.import_set_id.in_(imports))
    for column in (occurrence.target, occurrence.written_path):
        yield select(_link.module_id).where(
            is_chosen, _link.code_set_id.in_(select(occurrence.set_id).where(column == name))
        )
    # What is local has no index, but can only be in a module whose name it starts with.
    is_above = among(_module.name, prefixes(name))
    code = select(_link.code_set_id).where(is_chosen, _link.module_id == _module.id, is_above)
    yield select(occurrence.id).where(occurrence.set_id.in_(code), occurrence.user_fullname == name)
    yield select(t.decorator.c.number).where(t.decorator.c.set_id.in_(code), t.decorator.c.fullname == name)
