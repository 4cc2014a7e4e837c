"""`coverage --blame --uses`: what to annotate first, by the uses of members that its Any hides."""

from collections import Counter, defaultdict
from collections.abc import Collection

from sqlalchemy import exists, func, select

from typeindex.db import tables as t
from typeindex.db.facts import CODE
from typeindex.db.sql import among
from typeindex.model.code import CAUSES_THAT_NO_ANNOTATION_MENDS
from typeindex.model.facts import FIRST_PARTY
from typeindex.quality.coverage import in_scope
from typeindex.quality.records import HiddenUses
from typeindex.query.records import Answer
from typeindex.query.scope.selection import Selection

_link, _occurrence = t.snapshot_module.c, t.occurrence.c


def hidden_uses(selection: Selection) -> Answer[HiddenUses]:
    """Ranks the projects' own definitions by the unresolved uses that their Any hides.

    The scope chooses the code whose uses count. With `public`, only culprits that have a public name stay.
    """
    projects = {snapshot.snapshot_id: snapshot.project for snapshot in selection.snapshots}
    keys = (_occurrence.hidden_by, _link.snapshot_id, _link.path)
    query = select(*keys, func.min(_occurrence.line), func.count()).group_by(*keys)
    query = query.join_from(t.snapshot_module, t.occurrence, _occurrence.set_id == _link.code_set_id)
    query = query.where(in_scope(selection, t.snapshot_module), _occurrence.hidden_by.is_not(None))
    is_mendable = ~among(func.coalesce(_occurrence.cause, ""), CAUSES_THAT_NO_ANNOTATION_MENDS)
    query = query.where(_occurrence.target.is_(None), is_mendable)
    query = query.where(_occurrence.receiver_type.is_not(None), ~_occurrence.is_implicit)
    # A class hides members by a base that is unknown, and there is nothing in it to annotate.
    query = query.where(~exists().where(t.class_.c.fullname == _occurrence.hidden_by))
    counts: Counter[str] = Counter()
    places = defaultdict(list)
    for culprit, snapshot_id, path, line, count in selection.rows(query):
        counts[culprit] += count
        places[culprit].append((projects[snapshot_id], path, line))
    ranked = sorted(counts.keys() - _of_libraries(selection, counts), key=lambda culprit: (-counts[culprit], culprit))
    ranked = ranked if selection.scope.public else ranked[: selection.rows_needed]
    locations, public = _definitions(selection, ranked)
    found = []
    for culprit in ranked:
        if culprit in public or not selection.scope.public:
            project, path, line = min(places[culprit])
            names = tuple(sorted({name for name, _, _ in places[culprit]}))
            found.append(
                HiddenUses(counts[culprit], culprit, locations.get((project, culprit)), f"{path}:{line}", names)
            )
    selection.add_gaps(selection.gap_finder().missing_facts(CODE, "so the uses that are hidden there are not counted"))
    return selection.answer(found)


def _of_libraries(selection: Selection, fullnames: Collection[str]) -> set[str]:
    """Those of the definitions that are first-party in none of the selected snapshots."""
    symbol, links = t.symbol.c, selection.links.c
    query = select(symbol.fullname, links.origin).join_from(
        t.symbol, selection.links, links.module_id == symbol.module_id
    )
    rows = selection.rows(query.where(among(symbol.fullname, fullnames), selection.is_chosen).distinct())
    return {name for name, _ in rows} - {name for name, origin in rows if origin == FIRST_PARTY}


def _definitions(selection: Selection, fullnames: Collection[str]) -> tuple[dict[tuple[str, str], str], set[str]]:
    """Finds the locations of definitions, by project and name, and tells which of them have a public name."""
    projects = {snapshot.snapshot_id: snapshot.project for snapshot in selection.snapshots}
    symbol, source, named = t.symbol.c, t.source_symbol.c, t.public_name.c
    query = (
        select(_link.snapshot_id, symbol.fullname, _link.path, source.line, named.public_name)
        .join_from(t.symbol, t.snapshot_module, _link.module_id == symbol.module_id)
        .outerjoin(t.source_symbol, (source.set_id == _link.source_set_id) & (source.symbol_id == symbol.id))
        .outerjoin(t.public_name, (named.set_id == _link.name_set_id) & (named.symbol_id == symbol.id))
        .where(among(symbol.fullname, fullnames))
    )
    rows = [
        row for row in selection.rows(query.where(selection.holds(symbol.module_id))) if row.snapshot_id in projects
    ]
    locations = {(projects[row.snapshot_id], row.fullname): f"{row.path}:{row.line}" for row in rows if row.line}
    return locations, {row.fullname for row in rows if row.public_name}
