"""`uses`: the code that uses a definition, or the definitions that some code uses."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.facts import USES
from typeindex.db.sql import among
from typeindex.db.uses import USE_TABLES
from typeindex.definitions.lookup import ABSENT, Target, by_name
from typeindex.model.choices import MODULE
from typeindex.model.code import UNTRACKED_MODULES
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import storable
from typeindex.query.records import Answer, Usage
from typeindex.query.references.evidence import Evidence, uses_of, uses_sql, uses_where
from typeindex.query.resolve.names import Names
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import ModuleResult, merge_sorted
from typeindex.query.scope.selection import Selection

_link = t.snapshot_module.c


class _UsageKey(NamedTuple):
    """What makes two results of `uses` the same across snapshots."""

    user: str
    used: str


def uses(selection: Selection, name: str, outgoing: bool) -> Answer[Usage]:
    targets = _targets(selection, name)
    fullnames = by_name(targets)
    if outgoing:
        found = _used_by(selection, targets)
        module_ids = {target.module_id for target in targets if target.module_id is not None}
        selection.add_gaps(selection.gap_finder().missing_facts_of(USES, module_ids))
    else:
        found = [_result(item, fullnames[item.name]) for item in uses_of(selection, fullnames)]
        selection.add_gaps(selection.gap_finder().missing_facts(USES))
        if untracked := sorted({used.partition(".")[0] for used in fullnames} & UNTRACKED_MODULES):
            selection.notes.append(f"`uses` leaves out what {untracked[0]} defines. `refs --lines` lists it.")

    def sql() -> str:
        condition = (
            _used_by_sql(selection, targets) if outgoing else view_sql.where_it_holds(selection, "used", fullnames)
        )
        return uses_sql(selection, "user_fullname, used", condition)

    merged = merge_sorted(selection, found)
    records = [Usage(*item.facts, selection.projects(item.snapshots), item.location) for item in merged]
    return selection.answer(records, sql)


def _result(item: Evidence, snapshots: SnapshotSet) -> ModuleResult[_UsageKey]:
    return ModuleResult(
        _UsageKey(item.dependent, item.name), item.module_id, item.symbol_id, item.snapshots & snapshots
    )


def _targets(selection: Selection, name: str) -> dict[Target, SnapshotSet]:
    """Finds what a name means.

    A name that code uses is accepted even where nothing defines it, as after an upgrade that removed it.
    """
    names, path = Names(selection), storable(name.strip())
    queries = (select(stored.used).where(stored.used == path, stored.is_use).limit(1) for stored in USE_TABLES)
    if not any(map(selection.rows, queries)):
        return names.find(name)
    found = names.catalog.resolve(path)
    return found | {Target(path, ABSENT): selection.everywhere - SnapshotSet.union(found.values())}


def _used_by(selection: Selection, targets: Mapping[Target, SnapshotSet]) -> list[ModuleResult[_UsageKey]]:
    """Finds what the targets' code uses. A class stands for its members too, and a module for all its code."""
    by_module = defaultdict(list)
    for target, snapshots in targets.items():
        if target.module_id is not None:
            by_module[target.module_id].append((target, snapshots))
    return [
        _result(item, snapshots)
        for item in uses_where(selection, lambda _: among(_link.module_id, by_module))
        for target, snapshots in by_module[item.module_id]
        if target.kind == MODULE or f"{item.dependent}.".startswith(f"{target.fullname}.")
    ]


def _used_by_sql(selection: Selection, targets: Mapping[Target, SnapshotSet]) -> str:
    conditions = []
    for target, snapshots in targets.items():
        if target.kind == MODULE:
            conditions.append(view_sql.where_it_holds(selection, "module", {target.fullname: snapshots}))
        elif target.module_id is not None:
            prefix = f"{target.fullname}."
            start = f"substr(user_fullname || '.', 1, {len(prefix)})"
            conditions.append(view_sql.where_it_holds(selection, start, {prefix: snapshots}))
    return view_sql.any_of(dict.fromkeys(conditions))
