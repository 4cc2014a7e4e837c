"""All that one run of `impact` upgrades: the libraries that were asked for, and those that they bring along."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from sqlalchemy import Connection, select

from typeindex.change.impact import requirements
from typeindex.change.impact.library import in_packages
from typeindex.change.impact.library_upgrade import LibraryUpgrade, Versions, named, users_of
from typeindex.change.impact.other_packages import note_on_lost_imports
from typeindex.change.impact.overlay import Layer
from typeindex.change.impact.requirements import Dependencies, Required
from typeindex.change.records import Impact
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
            if snapshot & step.holders.any or step.library.name in self._dependencies_of(snapshot)
        }
        self._brought: dict[Required, SnapshotSet] = defaultdict(SnapshotSet)
        """The packages that projects have in a version which the upgrade rules out."""
        for (_, snapshot), required in self._required.items():
            for each in (
                it for it in required if (held := self._dependencies_of(snapshot).get(it.name)) and held.version
            ):
                self._brought[each] |= snapshot
        self._unscanned: dict[str, SnapshotSet] = {}
        is_whole = all(not (versions.old or versions.packages or versions.modules) for versions in asked)
        self.steps = [*self.asked, *(self._brought_along() if is_whole else ())]
        for step in self.steps:
            others = (it for it in self.steps if it is not step and not it.library.is_python)
            step.beside = [it.layer(it.library.new, it.holders.any & it.asked)._replace(fills=NOWHERE) for it in others]
            step.beside += [self._requirements_of(step)] if self._brought else []

    def _requirements_of(self, step: LibraryUpgrade) -> Layer:
        """The modules that a new version's snapshot has of the packages which change too."""
        link, new = t.snapshot_module.c, step.library.new
        query = select(link.module_id, link.library).where(link.snapshot_id == new.snapshot.snapshot_id)
        rows = self.selection.rows(query.where(among(link.library, (required.name for required in self._brought))))
        changing = {new.by_id[module_id].name: self.changing(package) for module_id, package in rows}
        return Layer(new, lambda module: changing.get(module, NOWHERE))

    def changing(self, package: str) -> SnapshotSet:
        """The snapshots that get another version of a package."""
        asked = (step.asked for step in self.asked if step.library.name == package)
        return SnapshotSet.union([*asked, *(where for it, where in self._brought.items() if it.name == package)])

    @cached_property
    def _dependencies(self) -> Mapping[int, Dependencies]:
        ids = self.selection.snapshot_ids(SnapshotSet.union(step.asked for step in self.asked))
        ids += [step.library.new.snapshot.snapshot_id for step in self.asked]
        return requirements.dependencies_of(self.selection.connection, ids)

    def _dependencies_of(self, snapshot: SnapshotSet) -> Dependencies:
        return self._dependencies[self.selection.first(snapshot).snapshot_id]

    def _required_with(self, step: LibraryUpgrade, snapshot: SnapshotSet) -> list[Required]:
        of_release = self._dependencies[step.library.new.snapshot.snapshot_id]
        return requirements.required_with(
            step.library.name or "", of_release, self._dependencies_of(snapshot), self._names
        )

    def _brought_along(self) -> Iterator[LibraryUpgrade]:
        """The upgrades of the packages that must change too, for the projects whose own code meets them."""
        by_release: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        for required, snapshots in self._brought.items():
            release = f"{required.name}=={required.version}" if required.version else required.name
            by_release[release] |= self._users(required.name, snapshots)
        ids = inventory.releases(self.selection.connection) if any(by_release.values()) else {}
        for release, users in by_release.items():
            if users and release in ids:
                versions = Versions(None, f"@{ids[release]}")
                yield LibraryUpgrade(self.selection, versions, deprecations=self._deprecations, only=users)
            elif users:
                self._unscanned[release] = users

    def _users(self, package: str, snapshots: SnapshotSet) -> SnapshotSet:
        """Those that meet a package. None does if mypy reads its own stubs for it, as for `typing_extensions`."""
        link, selection = t.snapshot_module.c, self.selection
        query = select(link.snapshot_id).distinct().where(among(link.snapshot_id, selection.snapshot_ids(snapshots)))
        holders = selection.those_in(query.where(link.library == package))
        rows = {snapshot: self._dependencies_of(snapshot)[package] for snapshot in map(SnapshotSet.only, holders)}
        importers = SnapshotSet.union(snapshot for snapshot, row in rows.items() if row.is_imported is not False)
        modules = {module for row in rows.values() for module in (row.import_names or "").split()}
        return importers | users_of(selection, holders - importers, in_packages(t.occurrence.c.target, modules))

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
        """The snapshots that have the new version already. A checkout changes under one number, so none counts."""
        recipe = self._recipes.get(step.library.new.snapshot.snapshot_id)
        return step.holders.at_new_version if recipe and recipe.request.requirement else NOWHERE

    @cached_property
    def _recipes(self) -> dict[int, Recipe]:
        ids = self.selection.snapshot_ids(SnapshotSet.union(step.users for step in self.steps))
        ids += [step.library.new.snapshot.snapshot_id for step in self.steps]
        c = t.snapshot.c
        rows = self.selection.rows(select(c.id, c.recipe).where(among(c.id, ids), c.recipe.is_not(None)))
        return {snapshot_id: Recipe.parse(text) for snapshot_id, text in rows}

    def _upgrades_in(self, snapshot: SnapshotSet) -> list[LibraryUpgrade]:
        """Those of the upgrades that were asked for whose library a project has."""
        return [step for step in self.asked if (step, snapshot) in self._required]

    def why_not_checkable(self, snapshot: SnapshotSet) -> str | None:
        """Why the index does not know where to find a project's files, or those of a new version."""
        unscanned = "was ingested from a cache, or scanned by an older typeindex"
        if self.selection.first(snapshot).snapshot_id not in self._recipes:
            return f"it {unscanned}"
        new = (step.library.new.snapshot for step in self._upgrades_in(snapshot))
        return next((f"the new {it.project} {unscanned}" for it in new if it.snapshot_id not in self._recipes), None)

    def recheck_request(self, snapshot: SnapshotSet, trust_config: bool) -> RecheckRequest:
        releases = []
        for step in (step for step in self._upgrades_in(snapshot) if not step.library.is_python):
            library, new = step.library, step.library.new.snapshot
            package = Package(library.name or new.project, str(library.version or ""), tuple(sorted(library.roots)))
            required = tuple(each.name for each in self._required[step, snapshot])
            releases.append(NewRelease(self._recipes[new.snapshot_id], package, required))
        recipe = self._recipes[self.selection.first(snapshot).snapshot_id]
        return RecheckRequest(recipe, tuple(releases), self._new_python(snapshot), trust_config)

    def has_own_types(self, step: LibraryUpgrade) -> bool:
        """Whether a new version is a fetched release that ships its types."""
        recipe = self._recipes.get(step.library.new.snapshot.snapshot_id)
        return recipe is not None and recipe.is_typed

    def _new_python(self, snapshot: SnapshotSet) -> str | None:
        upgrades = (step for step in self.asked if step.library.is_python and snapshot & step.asked)
        return next((step.library.new.snapshot.python_version for step in upgrades), None)

    def unsupported(self) -> Iterator[Impact]:
        """The packages that do not admit the Python which a project has after the upgrades."""
        for snapshot in map(SnapshotSet.only, SnapshotSet.union(step.asked for step in self.asked)):
            record, python = self.selection.first(snapshot), self._new_python(snapshot)
            held = self._dependencies_of(snapshot) if python else {}
            packages = {row.name: (row.version, row.requires_python) for row in held.values()}
            for step in (step for step in self._upgrades_in(snapshot) if not step.library.is_python):
                new, name = step.library.new.snapshot, step.library.name or ""
                of_release, recipe = self._dependencies[new.snapshot_id], self._recipes.get(new.snapshot_id)
                for row in (of_release.get(required.name) for required in self._required[step, snapshot]):
                    packages |= {row.name: (row.version, row.requires_python)} if row and python else {}
                packages[name] = str(step.library.version), recipe.required_python if recipe else None
            yield from requirements.ruled_out(record, python, packages)

    def notes(self) -> Iterator[str]:
        for (name, version, requirement, needed_by), snapshots in self._brought.items():
            release = f"{name} {version}" if version else f"another version of {name}"
            projects = named(self.selection, snapshots)
            yield f"The upgrade brings along {release} in {projects}: {needed_by} requires {requirement}."
        for step in self.steps:
            yield from self._conflicts(step)
            yield from note_on_lost_imports(self.selection, step, self.changing)
        asked = {step.library.name: step.library.version for step in self.asked}
        for library in (step.library for step in self.asked):
            texts = requirements.requirements_of(
                library.name or "", self._dependencies[library.new.snapshot.snapshot_id]
            )
            for wanted in filter(None, map(requirements.parsed, texts)):
                if (given := asked.get(normalized(wanted.name))) and not requirements.is_met(wanted, str(given)):
                    yield f"{library.name} requires {wanted}, so it cannot be installed with {wanted.name} {given}."

    def _conflicts(self, step: LibraryUpgrade) -> Iterator[str]:
        """Names the packages that stay as they are, and whose requirements rule out a new version."""
        name, version = step.library.name or "", step.library.version
        found: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        for snapshot in map(SnapshotSet.only, step.holders.any & step.asked if version else NOWHERE):
            for row in self._dependencies_of(snapshot).values():
                texts = (text for text in (row.requires or "").split() if text.startswith(name))
                for wanted in (it for it in map(requirements.parsed, texts) if it and it.name == name):
                    if not requirements.is_met(wanted, str(version)):
                        found[f"{row.name} {row.version} requires {wanted}"] |= snapshot - self.changing(row.name)
        for conflict, snapshots in found.items():
            if snapshots:
                yield f"In {named(self.selection, snapshots)}, {conflict}, and so needs an upgrade too."

    def gaps(self) -> Iterator[Gap]:
        for release, snapshots in self._unscanned.items():
            yield from self.selection.gap_finder(snapshots).unscanned_upgrade(release)
