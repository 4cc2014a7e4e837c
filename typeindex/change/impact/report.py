"""Puts together the answer of `impact`: what the index finds, what mypy finds, and what neither could judge."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property

from sqlalchemy import select

from typeindex.change.impact import changes
from typeindex.change.impact.errors import ProjectErrors
from typeindex.change.impact.findings import Cause
from typeindex.change.impact.library_upgrade import LibraryUpgrade, named
from typeindex.change.impact.plan import Plan
from typeindex.change.impact.requirements import ruled_out_by
from typeindex.change.impact.rows import Row, impacts, located
from typeindex.change.impact.upgrade import Upgrade
from typeindex.change.records import Impact, ImpactAnswer, JudgedProject
from typeindex.db import tables as t
from typeindex.db.facts import IMPORTS
from typeindex.db.sql import among
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import nearest_module
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import percent_of
from typeindex.query.baseline import AcceptedViolation
from typeindex.query.records import Gap
from typeindex.query.scope.selection import joined_ids
from typeindex.scan.recipes import NewError, Rechecked

_link = t.snapshot_module.c


class Report:
    """The answer for a plan. `checks` has the result for each selected snapshot, or none if no check was wanted."""

    def __init__(self, plan: Plan, checks: Mapping[SnapshotSet, Rechecked]) -> None:
        self._plan, self._selection, self._checks = plan, plan.selection, checks
        self._asked = SnapshotSet.union(step.asked for step in plan.steps) if plan.steps else plan.selection.everywhere
        self._rechecked = SnapshotSet.union(snapshot for snapshot, check in checks.items() if check.failure is None)

    def answer(self, notes: Sequence[str]) -> ImpactAnswer:
        selection, steps = self._selection, self._plan.steps
        found = [step.findings() for step in steps]
        rows = defaultdict(list, located(selection, (item for each in found for item in each.places)))
        retyped = located(selection, (item for each in found for item in each.retyped))
        failing = SnapshotSet.union(snapshot for snapshot, check in self._checks.items() if check.errors)
        touched = located(
            selection, (it._replace(snapshots=it.snapshots & failing) for each in found for it in each.touched)
        )
        for snapshot in map(SnapshotSet.only, self._rechecked):
            changed = [*touched.get(snapshot, ()), *retyped.get(snapshot, ())]
            rows[snapshot] = self._with_errors(snapshot, rows[snapshot], self._checks[snapshot].errors, changed)
        unfollowed = SnapshotSet.union(retyped) - self._rechecked
        for snapshot in map(SnapshotSet.only, unfollowed):
            rows[snapshot] += [row._replace(cause=row.cause.as_use()) for row in retyped[snapshot]]
        places = impacts(selection, (row for own in rows.values() for row in own), self._ruled_out())

        finder = selection.gap_finder(self._asked)
        # A lost module, or one whose imports are unknown, may be the only one of its project to use the library.
        gaps = [*finder.lost_modules(), *finder.missing_facts(IMPORTS), *self._plan.gaps()]
        gaps += [gap for step in steps for gap in step.gaps({place.path for place in places})]
        lacks_facts = any(gap.kind == "missing_facts" for gap in gaps)
        notes = [*notes, *selection.notes, *(note for step in steps for note in step.notes(lacks_facts=lacks_facts))]
        notes += self._plan.notes()
        for told in self._unchecked(unfollowed):
            (gaps.append(told) if isinstance(told, Gap) else notes.append(told))
        answer = ImpactAnswer(places, notes, gaps=gaps)
        answer.judged = self._judged()
        return answer

    def _with_errors(
        self, snapshot: SnapshotSet, rows: Sequence[Row], errors: Sequence[NewError], changed: Sequence[Row]
    ) -> list[Row]:
        steps = [step for step in self._plan.steps if snapshot & step.users]
        library = steps[0].library
        path = library.name if library.is_python else min(library.roots, key=lambda root: (root.startswith("_"), root))
        what = " and ".join(step.library.new.snapshot.project for step in steps)
        unknown = Cause("breaks", "type_changed", path or "", f"the types of {what} have changed")
        stubs = [
            row
            for row in self._plan.dependencies(snapshot).values()
            if row.stubs_name and row.name in self._plan.upgraded_in(snapshot)
        ]
        has_added = any(self._plan.dependencies(snapshot)[row.stubs_name or ""].source == "added" for row in stubs)
        doubt = "only stubs that the scan added say so" if has_added else None

        @cache
        def changed_class(name: str) -> Cause | None:
            return next(filter(None, (_changed_class(step, snapshot, name) for step in steps)), None)

        merged = ProjectErrors(self._selection, snapshot, errors, changed).merged(rows, changed_class, unknown, doubt)
        known = set(rows)
        return [row for row in merged if row in known or any(step.library.covers(row.cause.path) for step in steps)]

    def _ruled_out(self) -> Iterator[Impact]:
        for step in (step for step in self._plan.asked if step.library.is_python):
            for snapshot in map(SnapshotSet.only, step.asked):
                project, python = self._selection.first(snapshot).project, step.library.new.snapshot.python_version
                yield from ruled_out_by(
                    python or "", project, self._plan.dependencies(snapshot), self._plan.upgraded_in(snapshot)
                )

    def _unchecked(self, unfollowed: SnapshotSet) -> Iterator[Gap | str]:
        """Tells of the projects that mypy did not check again. The `unfollowed` have a row that it would settle."""
        by_failure: dict[tuple[str, bool], SnapshotSet] = defaultdict(SnapshotSet)
        for snapshot, check in self._checks.items():
            if check.failure:
                by_failure[check.failure, check.is_at_hand or bool(snapshot & unfollowed)] |= snapshot
        for (failure, is_gap), snapshots in by_failure.items():
            (gap,) = self._selection.gap_finder(snapshots).unchecked(failure)
            yield gap if is_gap else gap.description
        if left_out := unfollowed - SnapshotSet.union(self._checks):
            projects = named(self._selection, left_out)
            yield f"mypy did not check {projects} again, so each use of a value whose type has changed is may_break."

    def _judged(self) -> list[JudgedProject]:
        selection, c = self._selection, t.snapshot.c
        judged = SnapshotSet.union(step.judged for step in self._plan.steps)
        query = select(c.id, c.resolved_members, c.members).where(among(c.id, selection.snapshot_ids(judged)))
        shares = {id_: percent_of(resolved or 0, members or 0) for id_, resolved, members in selection.rows(query)}
        found = [
            JudgedProject(record.project, shares[record.snapshot_id], bool(SnapshotSet.only(number) & self._rechecked))
            for number, record in zip(judged, selection.records(judged), strict=True)
        ]
        return sorted(found, key=lambda it: (it.is_rechecked, it.resolved_percent or 0, it.project))

    def has_judged(self, entry: AcceptedViolation) -> bool:
        """Whether the run would have found a baseline's entry, if its place still broke."""
        project, dependent, path = (str(entry.row.get(key)) for key in ("project", "dependent", "path"))
        if self._selection.scope.public:
            return False
        steps = [step for step in self._plan.steps if project in self._selection.projects(step.asked)]
        if entry.rule == "python_unsupported":
            return any(step.library.is_python for step in steps)
        if not any((it.library.has(path) or path == it.library.name) and it.library.covers(path) for it in steps):
            return False
        modules = self._modules[project]
        home = nearest_module(dependent, modules)
        return home is None or modules[home]

    @cached_property
    def _modules(self) -> dict[str, dict[str, bool]]:
        """Whether each module is in the scope, by project and name."""
        selection, module = self._selection, t.module.c
        keys = (module.id, module.name, _link.origin, _link.is_test)
        query = select(*keys, joined_ids(_link.snapshot_id)).join(t.snapshot_module, _link.module_id == module.id)
        query = query.where(among(_link.snapshot_id, selection.snapshot_ids(self._asked))).group_by(*keys)
        scope, chosen = selection.scope, selection.wanted_modules
        found: dict[str, dict[str, bool]] = defaultdict(dict)
        for id_, name, origin, is_test, ids in selection.rows(query):
            is_wanted = origin in scope.origins and (scope.tests or not is_test) and (chosen is None or id_ in chosen)
            for project in selection.projects(selection.set_of(ids)):
                found[project][name] = is_wanted
        return found


def _changed_class(step: LibraryUpgrade, snapshot: SnapshotSet, name: str) -> Cause | None:
    """The change of the library's class of that name, if it has one."""
    fullname = step.library.only_definition(name, SymbolKind.CLASS)
    return next(step.fleet.judge(snapshot, _class_change, fullname))[0] if fullname else None


def _class_change(upgrade: Upgrade, new_class: str) -> Cause | None:
    old = next(filter(None, map(upgrade.before.follow, upgrade.after.paths_to(new_class))), None)
    old_class = upgrade.before.class_of(old)
    change = changes.of_class(upgrade, old, old_class, new_class) if old and old_class else None
    return change and change.cause
