"""Judges the modules without occurrences, by the traces that any cache has: imports, annotations, and perhaps uses."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import Column, select

from typeindex.change.impact import calls, names
from typeindex.change.impact.findings import Affected, Cause
from typeindex.change.impact.upgrade import Fleet, Upgrade
from typeindex.db import tables as t
from typeindex.definitions.calls import callee_of
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet
from typeindex.query.references import evidence
from typeindex.query.scope.selection import Selection, joined_ids

_link = t.snapshot_module.c


class Unscanned(NamedTuple):
    """For each module, the snapshots that lack its occurrences, and those that lack its uses too."""

    occurrences: Mapping[int, SnapshotSet]
    uses: Mapping[int, SnapshotSet]
    untold: set[int]
    """Those that may reach the library with no recorded import of it: they have uses, or unknown imports."""


def unscanned_modules(selection: Selection, snapshots: SnapshotSet) -> Unscanned:
    has_uses = _link.use_set_id.is_not(None)
    keys = (_link.module_id, has_uses, _link.import_set_id.is_(None))
    query = select(*keys, joined_ids(_link.snapshot_id)).group_by(*keys)
    untold = set()
    occurrences: dict[int, SnapshotSet] = defaultdict(SnapshotSet)
    uses: dict[int, SnapshotSet] = defaultdict(SnapshotSet)
    query = query.where(evidence.links_in_scope(selection), _link.code_set_id.is_(None))
    for module_id, is_known, lacks_imports, ids in selection.rows(query):
        if where := selection.set_of(ids) & snapshots:
            occurrences[module_id] |= where
            uses[module_id] |= NOWHERE if is_known else where
            untold |= {module_id} if is_known or lacks_imports else set()
    return Unscanned(dict(occurrences), dict(uses), untold)


def judge_traces(
    selection: Selection, fleet: Fleet, unscanned: Unscanned, importers: Collection[int]
) -> Iterator[Affected]:
    wanted = unscanned.untold | (unscanned.occurrences.keys() & importers)
    if not wanted:
        return
    selection = copy.copy(selection)
    chosen = selection.wanted_modules
    selection.wanted_modules = {id_: "" for id_ in wanted if chosen is None or id_ in chosen}

    def named(column: Column[str]) -> set[str]:
        return {name for (name,) in selection.rows(select(column).where(fleet.library.is_named_by(column)).distinct())}

    imports = list(evidence.imports_of(selection, named(t.import_.c.imported)))
    imported = defaultdict(set)
    for item in imports:
        imported[item.module_id].add(item.name)
    traces = {
        "annotation": evidence.annotations_of(selection, named(t.type_mention.c.name), with_self=False),
        "subclasses": (item for item, _ in evidence.bases_with(selection, named(t.type_mention.c.name))),
        "imports": [*imports, *evidence.bindings_of(selection, named(t.cross_ref.c.target))],
        # Only modules without occurrences count here, and all their uses are in `ti_use`.
        "uses": evidence.uses_of(selection, named(t.use.c.used)),
    }
    found = [
        (kind, item) for kind, items in traces.items() for item in items if item.module_id in unscanned.occurrences
    ]
    fleet.expect(item.name for _, item in found)
    # mypy counts an import or an annotation as a use too. One row says the most telling.
    told: dict[tuple[int, str, str], SnapshotSet] = defaultdict(SnapshotSet)
    for kind, item in found:
        # Where the uses are unknown, to import a function is the best evidence of a call that there is.
        may_call = ANYWHERE if kind == "uses" else unscanned.uses[item.module_id] if kind == "imports" else NOWHERE
        where = item.snapshots & unscanned.occurrences[item.module_id]
        for part, is_call in ((where & may_call, True), (where - may_call, False)):
            for cause, snapshots in fleet.judge(part, _judge, item.name, imported[item.module_id], is_call):
                if cause and (snapshots := snapshots - told[item.module_id, item.dependent, cause.path]):
                    told[item.module_id, item.dependent, cause.path] |= snapshots
                    yield Affected(
                        cause.doubted(), item.dependent, kind, item.module_id, snapshots, item.line, item.symbol_id
                    )


def _judge(upgrade: Upgrade, fullname: str, imported: Collection[str], is_call: bool) -> Cause | None:
    """Finds why a trace of a definition may break.

    The path that the code wrote is unknown. It is taken to start at a module that the code imports.
    """
    paths = upgrade.before.paths_to(fullname)
    likely = [path for path in paths if path.rpartition(".")[0] in imported] or paths
    options = [names.follow(upgrade, path) for path in ([fullname] if fullname in imported else likely)]
    old, new, loss, _ = next((followed for followed in options if followed.new), options[0])
    if not (old and new and is_call):
        return loss if loss and loss.verdict != "deprecated" else None
    was, now = callee_of(upgrade.before, old), callee_of(upgrade.after, new)
    if not was or not now:
        return None
    path, name = calls.names_of(upgrade, old, was)
    name = name.rpartition(".")[0] if name.endswith(CONSTRUCTORS) else name
    for overload in was.overloads:
        if all(lost := [calls.lost_keywords(overload, each) for each in now.overloads]):
            reason = f"may pass {calls.listing(lost[0])}, which `{name}` no longer takes"
            return Cause(
                "may_break", "parameter_removed", path, reason, calls.parameter_text(lost[0][0]), fails="runtime"
            )
        if all(needed := [calls.newly_required(overload, each) for each in now.overloads]):
            reason = f"may not pass {calls.listing(needed[0])}, which `{name}` now requires"
            return Cause(
                "may_break", "parameter_added", path, reason, None, calls.parameter_text(needed[0][0]), "runtime"
            )
    return None
