"""Runs the judges, and turns what they find into rows and notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, select

from typeindex.change.diff import Diff
from typeindex.change.gaps import compared_gaps
from typeindex.change.impact.findings import Affected, Cause
from typeindex.change.impact.library import Library, LibraryHolders
from typeindex.change.impact.overlay import Overlay
from typeindex.change.impact.places import judge_places
from typeindex.change.impact.stubbed import StubbedProjects
from typeindex.change.impact.subclasses import judge_subclasses
from typeindex.change.impact.traces import judge_traces, unscanned_modules
from typeindex.change.impact.upgrade import Fleet, Upgrade
from typeindex.change.records import Impact
from typeindex.db import tables as t
from typeindex.db.facts import CODE, IMPORTS
from typeindex.db.sql import among
from typeindex.model import text
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.paths import nearest_module
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.baseline import AcceptedViolation
from typeindex.query.records import Answer, Gap, Scope
from typeindex.query.references import evidence
from typeindex.query.references.evidence import Evidence
from typeindex.query.scope.results import ModuleResult, merge
from typeindex.query.scope.selection import Selection, joined_ids, own_by_default

_link = t.snapshot_module.c


class _Row(NamedTuple):
    """What makes two results the same. Projects share none, since each has its own lines."""

    snapshot: SnapshotSet
    module_id: int
    line: int | None
    dependent: str
    evidence: str
    cause: Cause


class JudgedPlaces:
    """The projects, modules and paths of the library that one run of `impact` judged."""

    def __init__(
        self, selection: Selection, library: Library, snapshots: SnapshotSet, unscanned: Sequence[str]
    ) -> None:
        self._selection, self._library, self._snapshots = selection, library, snapshots
        self.unscanned = unscanned
        """The releases, as requirements, that projects run and of which the index has only added stubs."""

    def has(self, entry: AcceptedViolation) -> bool:
        """Whether the run would have found a baseline's entry, if its place still broke."""
        project, dependent, path = (str(entry.row.get(key)) for key in ("project", "dependent", "path"))
        if project not in self._selection.projects(self._snapshots) or self._selection.scope.public:
            return False
        modules = self._modules[project]
        home = nearest_module(dependent, modules)
        is_in_scope = home is None or modules[home]
        return is_in_scope and self._library.has(path) and self._library.covers(path)

    @cached_property
    def _modules(self) -> dict[str, dict[str, bool]]:
        """Whether each module is in the scope, by project and name."""
        selection, module = self._selection, t.module.c
        keys = (module.id, module.name, _link.origin, _link.is_test)
        query = select(*keys, joined_ids(_link.snapshot_id)).join(t.snapshot_module, _link.module_id == module.id)
        query = query.where(among(_link.snapshot_id, selection.snapshot_ids(self._snapshots))).group_by(*keys)
        scope, chosen = selection.scope, selection.wanted_modules
        found: dict[str, dict[str, bool]] = defaultdict(dict)
        for id_, name, origin, is_test, ids in selection.rows(query):
            is_wanted = origin in scope.origins and (scope.tests or not is_test) and (chosen is None or id_ in chosen)
            for project in selection.projects(selection.set_of(ids)):
                found[project][name] = is_wanted
        return found


def impact(
    connection: Connection, diff: Diff, scope: Scope, packages: Sequence[str], globs: Sequence[str], *, has_old: bool
) -> tuple[Answer[Impact], JudgedPlaces]:
    """Finds the places that an upgrade breaks, and says which places it judged.

    Without `has_old`, only the diff's new side counts. `packages` and `globs` chose the diff's modules.
    """
    library = Library(diff, has_old=has_old, is_narrowed=bool(packages or globs))
    selection = Selection(connection, own_by_default(scope))
    holders = LibraryHolders(selection, library)
    others = selection.where(lambda snapshot: snapshot.project not in library.projects)
    importers = _importers(selection, library, holders)
    # Where mypy did not find the library, or found a lent copy, the old snapshot stands in for it.
    unfound = (SnapshotSet.union(importers.values()) & others) - holders.any - holders.ahead
    holding = (holders.any & others) - holders.ahead
    stubbed = StubbedProjects(connection, selection, library, holding)
    lacking = unfound | stubbed.without_stand_in
    judged = holding | lacking if library.old else holding - lacking
    before = Overlay(selection, library, holders, library.old, lacking) if library.old and lacking else None
    for release, snapshots in stubbed.stand_ins:
        before = Overlay(selection, library, holders, release, snapshots, before)
    fleet = Fleet(library, before or selection, Overlay(selection, library, holders, library.new, judged))

    unscanned = unscanned_modules(selection, judged)
    subclasses = _subclasses(selection, library, judged)
    found = [
        *judge_places(selection, fleet, judged, {subclass.dependent for subclass in subclasses}),
        *judge_traces(selection, fleet, unscanned, importers),
    ]
    for item in judge_subclasses(fleet, subclasses):
        blind = unscanned.occurrences.get(item.module_id, NOWHERE)
        found += [
            item._replace(snapshots=item.snapshots - blind),
            item._replace(cause=item.cause.doubted(), snapshots=item.snapshots & blind),
        ]
    rows = _rows(selection, _wanted(fleet, holders, found))
    notes = [*diff.notes, *selection.notes]
    doubted = {library.doubted[row.path] for row in rows if row.path in library.doubted}
    asked = others - holders.ahead
    gaps = [
        *compared_gaps(diff, [diff.old, diff.new] if has_old else [diff.new], packages, globs),
        *diff.new.selection.gap_finder().unconfirmed_removals(doubted),
        *_gaps(selection, library, holders, asked=asked, judged=judged, unfound=unfound),
        *stubbed.gaps(),
    ]
    if ahead := holders.ahead & others:
        limit = "the old version, and so not judged; `to=` judges each from its own" if has_old else "that version"
        notes.append(f"Already past {limit}: {_named(selection, ahead)}.")
    without_lines = SnapshotSet.union(
        snapshots & unscanned.occurrences.get(id_, NOWHERE) for id_, snapshots in importers.items()
    )
    if without_lines and not any(gap.kind == "missing_facts" for gap in gaps):
        notes.append(
            f"Stubs and installed packages have no occurrences, so their rows are may_break: "
            f"{_named(selection, without_lines)}."
        )
    if idle := (_having(selection, library) & others) - holders.any - holders.ahead - unfound:
        notes.append(f"These have the package, and their code does not import it: {_named(selection, idle)}.")
    elif not holders.any & others and not unfound:
        notes.append(f"No other project has {' or '.join(sorted(library.roots)[:5]) or 'the library'}.")
    return Answer(rows, notes, gaps=gaps), JudgedPlaces(selection, library, asked, list(stubbed.unscanned))


def _gaps(
    selection: Selection,
    library: Library,
    holders: LibraryHolders,
    *,
    asked: SnapshotSet,
    judged: SnapshotSet,
    unfound: SnapshotSet,
) -> Iterator[Gap]:
    """What keeps the projects from being judged in full.

    A lost module, or one whose imports are unknown, may be the only one of its project to use the library.
    """
    finder = selection.gap_finder(asked)
    yield from finder.lost_modules()
    yield from finder.lost_modules(lambda loss: loss.origin != FIRST_PARTY and library.has(loss.module or ""))
    yield from finder.missing_facts(IMPORTS)
    traces = "so only their imports, subclasses, overrides, annotations and uses were checked, and give may_break"
    yield from selection.gap_finder(judged).missing_facts(CODE, traces)
    has_old = library.old is not None
    yield from selection.gap_finder(unfound - holders.lent).missing_library(library.roots, has_old=has_old)
    yield from selection.gap_finder(unfound & holders.lent).missing_library(
        library.roots, has_old=has_old, is_lent=True
    )


def _having(selection: Selection, library: Library) -> SnapshotSet:
    """The snapshots whose projects have or declare the library, whether or not mypy read any of it."""
    query = select(t.dependency.c.snapshot_id).where(t.dependency.c.name == library.version(library.new)[0])
    ids = set(selection.snapshot_ids(selection.everywhere))
    return SnapshotSet.union(selection.set_of(str(id_)) for (id_,) in selection.rows(query) if id_ in ids)


def _importers(selection: Selection, library: Library, holders: LibraryHolders) -> dict[int, SnapshotSet]:
    """The modules that import the library, each with its snapshots."""
    c = t.import_.c
    sets = {set_id for (set_id,) in selection.rows(select(c.set_id).where(library.is_named_by(c.imported)).distinct())}
    query = select(_link.module_id, joined_ids(_link.snapshot_id)).group_by(_link.module_id)
    rows = selection.rows(query.where(among(_link.import_set_id, sets), evidence.links_in_scope(selection)))
    namesakes = SnapshotSet.union(holders.namesakes.values()) - holders.any - holders.lent
    return {id_: selection.set_of(ids) - namesakes - holders.modules.get(id_, NOWHERE) for id_, ids in rows}


def _subclasses(selection: Selection, library: Library, snapshots: SnapshotSet) -> list[Evidence]:
    ancestor = t.mro.c.ancestor
    query = select(ancestor).join(t.class_, t.class_.c.id == t.mro.c.class_id).distinct()
    query = query.where(library.is_named_by(ancestor), selection.wants(t.class_.c.module_id))
    bases = [name for (name,) in selection.rows(query)]
    classes = {subclass.symbol_id: subclass for subclass in evidence.subclasses_of(selection, bases)}
    snapshots_of = selection.snapshots_holding(subclass.module_id for subclass in classes.values())
    subclasses = (
        subclass._replace(snapshots=snapshots_of[subclass.module_id] & snapshots) for subclass in classes.values()
    )
    return [subclass for subclass in subclasses if subclass.snapshots and not library.has(subclass.dependent)]


def _wanted(fleet: Fleet, holders: LibraryHolders, found: Iterable[Affected]) -> Iterator[Affected]:
    for item in found:
        # A project may carry a copy of the library, which is no dependent of itself.
        snapshots = item.snapshots - holders.modules.get(item.module_id, NOWHERE)
        for is_covered, where in fleet.judge(snapshots, _is_covered, item.cause.path):
            if is_covered:
                yield item._replace(snapshots=where)


def _is_covered(upgrade: Upgrade, path: str) -> bool:
    if upgrade.library.covers(path):
        return True
    target = upgrade.before.follow(path)
    return target is not None and upgrade.library.covers(target.fullname)


def _rows(selection: Selection, found: Iterable[Affected]) -> list[Impact]:
    results = []
    for item in found:
        for snapshot in map(SnapshotSet.only, item.snapshots):
            row = _Row(snapshot, item.module_id, item.line, item.dependent, item.evidence, item.cause)
            results.append(ModuleResult(row, item.module_id, item.symbol_id, snapshot, line=item.line))
    snapshots_of: dict[Impact, SnapshotSet] = defaultdict(SnapshotSet)
    for result in merge(selection, results):
        _, _, _, dependent, how, (verdict, rule, path, reason, old, new) = result.facts
        snapshots_of[Impact((), dependent, how, path, rule, old, new, result.location, verdict, reason)] |= (
            result.snapshots
        )
    return sorted(
        (replace(row, projects=selection.projects(snapshots)) for row, snapshots in snapshots_of.items()), key=_order
    )


def _order(row: Impact) -> tuple[object, ...]:
    path, _, line = (row.location or ":0").rpartition(":")
    return row.projects, row.verdict, path, int(line), row.dependent, row.path, row.reason, row.evidence


def _named(selection: Selection, snapshots: SnapshotSet) -> str:
    return text.listed(selection.projects(snapshots), 20)
