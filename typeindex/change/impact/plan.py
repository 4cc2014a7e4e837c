"""All that one run of `impact` upgrades: the libraries that were asked for, and those that they bring along."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from sqlalchemy import Connection, select

from typeindex.change.impact import requirements
from typeindex.change.impact.library import in_packages
from typeindex.change.impact.library_upgrade import LibraryUpgrade, Versions, named, users_of
from typeindex.change.impact.requirements import Dependencies, Required
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import InputError
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.records import Gap, Scope
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection, own_by_default
from typeindex.scan.recipes import NewRelease, RecheckRequest, Recipe
from typeindex.source.distributions import normalized
from typeindex.source.packages import Package


class Plan:
    """The upgrades, the projects that each concerns, and what has to be scanned or checked to judge them."""

    def __init__(self, connection: Connection, asked: Sequence[Versions], scope: Scope, *, deprecations: bool) -> None:
        self.selection = selection = Selection(connection, own_by_default(scope))
        self.asked = [LibraryUpgrade(selection, versions, deprecations=deprecations) for versions in asked]
        self._deprecations = deprecations
        self._names = [step.library.name for step in self.asked if step.library.name]
        if repeated := sorted({name for name in self._names if self._names.count(name) > 1}):
            raise InputError(f"`to=` names two versions of {repeated[0]}. Give one for each library.")
        self._required: dict[tuple[LibraryUpgrade, SnapshotSet], list[Required]] = {
            (step, snapshot): self._required_with(step, snapshot)
            for step in self.asked
            for snapshot in map(SnapshotSet.only, step.asked)
            if snapshot & step.holders.any or step.library.name in self.dependencies(snapshot)
        }
        self._brought: dict[Required, SnapshotSet] = defaultdict(SnapshotSet)
        """The packages that projects have in a version which the upgrade rules out."""
        for (_, snapshot), required in self._required.items():
            for each in (it for it in required if (held := self.dependencies(snapshot).get(it.name)) and held.version):
                self._brought[each] |= snapshot
        self._unscanned: dict[str, SnapshotSet] = {}
        is_whole = all(not (versions.old or versions.packages or versions.modules) for versions in asked)
        self.steps = [*self.asked, *(self._brought_along() if is_whole else ())]

    @cached_property
    def _dependencies(self) -> Mapping[int, Dependencies]:
        ids = self.selection.snapshot_ids(SnapshotSet.union(step.asked for step in self.asked))
        ids += [step.library.new.snapshot.snapshot_id for step in self.asked]
        return requirements.dependencies_of(self.selection.connection, ids)

    def dependencies(self, snapshot: SnapshotSet) -> Dependencies:
        return self._dependencies[self.selection.first(snapshot).snapshot_id]

    def _required_with(self, step: LibraryUpgrade, snapshot: SnapshotSet) -> list[Required]:
        of_release = self._dependencies[step.library.new.snapshot.snapshot_id]
        return requirements.required_with(step.library.name or "", of_release, self.dependencies(snapshot), self._names)

    def _brought_along(self) -> Iterator[LibraryUpgrade]:
        """The upgrades of the packages that must change too, for the projects whose own code meets them."""
        by_release: dict[tuple[str, str | None], SnapshotSet] = defaultdict(SnapshotSet)
        for required, snapshots in self._brought.items():
            by_release[required.name, required.version] |= self._users(required.name, snapshots)
        known = inventory.snapshots(self.selection.connection) if any(by_release.values()) else []
        ids = {(normalized(snapshot.project), snapshot.label): snapshot.snapshot_id for snapshot in known}
        for (name, version), users in by_release.items():
            if users and version and (name, version) in ids:
                versions = Versions(None, f"@{ids[name, version]}")
                yield LibraryUpgrade(self.selection, versions, deprecations=self._deprecations, only=users)
            elif users:
                self._unscanned[f"{name}=={version}" if version else name] = users

    def _users(self, package: str, snapshots: SnapshotSet) -> SnapshotSet:
        """Those that meet a package. None does if mypy reads its own stubs for it, as for `typing_extensions`."""
        link, selection = t.snapshot_module.c, self.selection
        query = select(link.snapshot_id).distinct().where(among(link.snapshot_id, selection.snapshot_ids(snapshots)))
        snapshots = SnapshotSet.union(
            selection.set_of(str(id_)) for (id_,) in selection.rows(query.where(link.library == package))
        )
        rows = {snapshot: self.dependencies(snapshot)[package] for snapshot in map(SnapshotSet.only, snapshots)}
        importers = SnapshotSet.union(snapshot for snapshot, row in rows.items() if row.is_imported is not False)
        modules = {module for row in rows.values() for module in (row.import_names or "").split()}
        return importers | users_of(self.selection, snapshots - importers, in_packages(t.occurrence.c.target, modules))

    @property
    def unscanned(self) -> list[str]:
        """The releases, as requirements, whose snapshots would let more be judged."""
        wanted = list(self._unscanned)
        for step in self.steps:
            for release, snapshots in step.releases.unscanned.items():
                # What a project's own copy warns of is not recorded, and tells which deprecations are new.
                wanted += [release] if self._deprecations or snapshots & step.releases.stubbed else []
        return [release for release in dict.fromkeys(wanted) if "==" in release]

    @cached_property
    def selected(self) -> SnapshotSet:
        """The snapshots whose own code meets something that changes, and which mypy is to check again."""
        if FIRST_PARTY not in self.selection.scope.origins:
            return NOWHERE
        return SnapshotSet.union(step.users - self._unchanged(step) for step in self.steps)

    def _unchanged(self, step: LibraryUpgrade) -> SnapshotSet:
        """The snapshots that have the new version already. Only of a fetched release does the number show that."""
        recipe = self._recipes.get(step.library.new.snapshot.snapshot_id)
        return step.holders.level if recipe and recipe.request.requirement else NOWHERE

    @cached_property
    def _recipes(self) -> dict[int, Recipe]:
        ids = self.selection.snapshot_ids(SnapshotSet.union(step.users for step in self.steps))
        ids += [step.library.new.snapshot.snapshot_id for step in self.steps]
        c = t.snapshot.c
        rows = self.selection.rows(select(c.id, c.recipe).where(among(c.id, ids), c.recipe.is_not(None)))
        return {snapshot_id: Recipe.parse(text) for snapshot_id, text in rows}

    def recheck_request(self, snapshot: SnapshotSet, trust_config: bool) -> RecheckRequest | str:
        """What to have checked for a selected snapshot, or else why it cannot be."""
        if (recipe := self._recipes.get(self.selection.first(snapshot).snapshot_id)) is None:
            return "it was ingested from a cache, or scanned by an older typeindex"
        releases, python = [], None
        for step in (step for step in self.asked if (step, snapshot) in self._required):
            library, new = step.library, step.library.new.snapshot
            if library.is_python:
                python = new.python_version
            elif new.snapshot_id not in self._recipes:
                return f"the new version of {new.project} was ingested from a cache, or scanned by an older typeindex"
            else:
                package = Package(library.name or new.project, str(library.version or ""), tuple(sorted(library.roots)))
                further = tuple(each.name for each in self._required[step, snapshot])
                releases.append(NewRelease(self._recipes[new.snapshot_id], package, further))
        return RecheckRequest(recipe, tuple(releases), python, trust_config)

    def upgraded_in(self, snapshot: SnapshotSet) -> set[str]:
        """The names of the packages that a project gets in another version."""
        return {*self._names, *(required.name for required, where in self._brought.items() if where & snapshot)}

    def notes(self) -> Iterator[str]:
        for (name, version, requirement, needed_by), snapshots in self._brought.items():
            release = f"{name} {version}" if version else f"another version of {name}"
            projects = named(self.selection, snapshots)
            yield f"The upgrade brings along {release} in {projects}: {needed_by} requires {requirement}."
        asked = {step.library.name: step.library.version for step in self.asked}
        for library in (step.library for step in self.asked):
            texts = requirements.requirements_of(
                library.name or "", self._dependencies[library.new.snapshot.snapshot_id]
            )
            for wanted in filter(None, map(requirements.parsed, texts)):
                if (given := asked.get(normalized(wanted.name))) and not requirements.is_met(wanted, str(given)):
                    yield f"{library.name} requires {wanted}, so it cannot be installed with {wanted.name} {given}."

    def gaps(self) -> Iterator[Gap]:
        for release, snapshots in self._unscanned.items():
            yield from self.selection.gap_finder(snapshots).unscanned_upgrade(release)
