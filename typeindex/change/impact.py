"""Who, in other projects, depends on what a breaking change touches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from typeindex.analysis.visibility import family, top_package
from typeindex.change.dependents import Dependent, Dependents
from typeindex.change.diff import Diff
from typeindex.change.records import Change, Impact
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.query.records import Answer, Scope
from typeindex.query.references.evidence import links_in_scope
from typeindex.query.resolve.catalog import Catalog
from typeindex.query.resolve.paths import Paths
from typeindex.query.scope.results import ModuleResult, merge
from typeindex.query.scope.selection import Selection, own_by_default

EVIDENCE = ("overrides", "subclasses", "annotation", "imports", "uses")
_link = t.snapshot_module.c


class _ImpactKey(NamedTuple):
    """What makes two results of `impact` the same across snapshots. `change` is a place in the list of changes."""

    change: int
    dependent: str
    evidence: str


def impact(connection: Connection, diff: Diff, scope: Scope) -> Answer[Impact]:
    every = diff.changes()
    changes = [change for change in every if change.severity == "breaking"]
    selection = Selection(connection, own_by_default(scope))
    compared = {diff.old.snapshot.project, diff.new.snapshot.project}
    # One project can be both: an application whose own snapshots hold two versions of a library.
    is_library = any(diff.old.modules[name].origin == FIRST_PARTY for name in diff.covered & diff.old.modules.keys())
    others = sum(1 << n for n, s in enumerate(selection.snapshots) if not (is_library and s.project in compared))

    # A dependent may hold another version of the library, where the same path leads to another definition.
    paths = Paths(Catalog(selection))
    wanted = {_subject(change) for change in changes}
    for path in wanted:
        paths.expect(path)
    homes = {path: {target.fullname for target in paths.resolve(path)} for path in wanted}
    names = {name for change in changes for name in _definitions(change, homes) | _classes(change, homes)}
    packages = {top_package(change.path) for change in changes}
    modules = {name for name in diff.old.modules if top_package(name) in packages}
    dependents = Dependents(selection, names, modules)

    # A project may carry a copy of the library, which is no dependent of itself.
    namesakes = select(t.module.c.id, t.module.c.name).where(among(t.module.c.name, diff.covered))
    families = {module_id: family(name) for module_id, name in connection.execute(namesakes)}
    found = []
    for number, change in enumerate(changes):
        # mypy counts an import or an annotation as a use too. One row says the most telling.
        told: dict[tuple[str, int], int] = defaultdict(int)
        for kind, item in sorted(
            _affected(change, homes, dependents, diff), key=lambda item: EVIDENCE.index(item.kind)
        ):
            mask = item.mask & others & ~told[item.dependent, item.module_id]
            told[item.dependent, item.module_id] |= mask
            if mask and families.get(item.module_id) != family(change.path):
                facts = _ImpactKey(number, item.dependent, kind)
                found.append(ModuleResult(facts, item.module_id, item.symbol_id, mask, line=item.line))
    results = [
        Impact(
            selection.projects(result.mask),
            result.facts.dependent,
            result.facts.evidence,
            c.path,
            c.rule,
            c.old,
            c.new,
            result.location,
        )
        for result in merge(selection, found)
        for c in [changes[result.facts.change]]
    ]
    results.sort(key=lambda r: (r.projects, r.dependent, r.path, r.rule, r.evidence, r.old or "", r.new or ""))
    notes = [*diff.notes, *selection.notes, *_blind_spots(selection, dependents, others, packages)]
    if unknown := sum(change.severity == "unknown" for change in every):
        notes.append(f"{unknown:,} more changes could not be judged, and are not followed here. `diff` lists them.")
    return Answer(results, notes)


def _subject(change: Change) -> str:
    """The path of the class, for a change to a member."""
    return change.path.rpartition(".")[0] if change.class_fullname else change.path


def _classes(change: Change, homes: dict[str, set[str]]) -> set[str]:
    return {change.class_fullname, *homes[_subject(change)]} if change.class_fullname else set()


def _definitions(change: Change, homes: dict[str, set[str]]) -> set[str]:
    member = change.path.rpartition(".")[2]
    if not change.class_fullname:
        found = homes[change.path]
    elif member == "__init__" and not change.fullname:  # It had no constructor of its own to be used.
        found = _classes(change, homes)
    else:
        found = {f"{class_}.{member}" for class_ in _classes(change, homes)}
    return found | ({change.fullname} if change.fullname else set())


def _affected(change: Change, homes: dict[str, set[str]], dependents: Dependents, diff: Diff) -> Iterator[Dependent]:
    if change.rule == "module_removed":
        yield from dependents.importers[change.path]
        yield from dependents.bindings[change.path]
    elif change.class_fullname:
        yield from (item for name in _definitions(change, homes) for item in dependents.uses[name])
        yield from (
            item
            for name in _classes(change, homes)
            for item in dependents.of_member(name, change.path.rpartition(".")[2])
        )
    else:
        found = [item for name in _definitions(change, homes) for item in dependents.of_name(name)]
        if change.rule == "name_removed" and diff.lives_on(change):
            # Only this path to it is gone, which matters to those who import the path's module.
            through = {item.evidence.module_id for item in dependents.importers[change.path.rpartition(".")[0]]}
            found = [item for item in found if item.evidence.module_id in through]
        yield from found


def _blind_spots(selection: Selection, dependents: Dependents, others: int, packages: Iterable[str]) -> Iterator[str]:
    def named(mask: int) -> str:
        projects: Sequence[str] = selection.projects(mask)
        return ", ".join(projects[:20]) + (f" and {len(projects) - 20:,} more" if len(projects) > 20 else "")

    blind = 0
    for item in (item.evidence for found in dependents.importers.values() for item in found):
        blind |= item.mask & dependents.without_uses.get(item.module_id, 0)
    if blind & others:
        yield (
            f"No evidence of uses from {named(blind & others)}: they import the package, but only `scan` records calls "
            "and attribute accesses. Their imports, subclasses, overrides and annotations were checked."
        )
    c = t.import_.c
    suppressed = select(c.set_id).where(among(c.imported, packages), c.is_suppressed)
    for is_lacking, note in (
        (
            _link.import_set_id.is_(None),
            "No evidence of imports of modules, nor of uses, from {}: meta entries are missing.",
        ),
        (_link.import_set_id.in_(suppressed), "No evidence but imports from {}: mypy did not find the package there."),
    ):
        lacking = select(_link.snapshot_id).where(links_in_scope(selection), is_lacking).distinct()
        missing = sum(selection.mask_of(str(snapshot_id)) for (snapshot_id,) in selection.rows(lacking))
        if missing & others:
            yield note.format(named(missing & others))
