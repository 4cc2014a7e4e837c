"""One version of a definition, whole, beside its other versions."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from typeindex.api.index import Index
from typeindex.model.choices import MODULE
from typeindex.model.types import OBJECT_CLASS
from typeindex.query.navigate import show
from typeindex.query.navigate.details import Details, details, known_definitions
from typeindex.query.navigate.holders import Holder, holders
from typeindex.query.records import Answer, Definition, Scope
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection


class Version(NamedTuple):
    """The snapshots that agree on a definition. For a class, that includes all that it inherits."""

    holders: Sequence[Holder]

    @property
    def projects(self) -> tuple[str, ...]:
        return tuple(holder.snapshot.project for holder in self.holders)

    @property
    def fullest(self) -> Holder:
        """Only one that has the source knows docstrings, defaults and lines."""
        return max(self.holders, key=lambda holder: holder.has_source)


@dataclass(frozen=True)
class DefinitionReport:
    """A definition as one snapshot has it."""

    holder: Holder
    definition: Definition
    details: Details
    version: Version
    other_versions: Sequence[Version]
    other_forms: Sequence[Definition]
    namesake: str | None
    """The kind of the other thing with this name, where a module and a definition share it."""
    notes: Sequence[str]

    @property
    def scope(self) -> Scope:
        return Scope(snapshots=[f"@{self.holder.snapshot.snapshot_id}"])


def holders_of(index: Index, name: str, scope: Scope, is_module: bool) -> Answer[Holder]:
    return index._ask(scope, lambda selection: holders(selection, name, is_module))


def definition_report(index: Index, name: str, scope: Scope, is_module: bool, held_by: str | None) -> DefinitionReport:
    """Of the version that the project `held_by` has, or else most projects. `scope` has one snapshot of each."""
    forms = _forms(index, name, scope, is_module)
    found = holders_of(index, name, scope, is_module)
    versions = _versions(index, name, scope, found, forms)
    version = next((version for version in versions if held_by in version.projects), versions[0])
    asked = next((holder for holder in version.holders if holder.snapshot.project == held_by), None)
    holder = asked if asked and asked.has_source >= version.fullest.has_source else version.fullest
    project, snapshot_id = holder.snapshot.project, holder.snapshot.snapshot_id
    own = Scope(snapshots=[f"@{snapshot_id}"])
    form = definition = next(form for form in forms if project in form.projects)
    if form.projects[0] != project:  # The path and the line are the first project's.
        (placed,) = _forms(index, name, own, is_module)
        definition = replace(form, path=placed.path, line=placed.line)
    with index._database.reading() as connection:
        known = details(connection, snapshot_id, holder.target)
    others = [other for other in versions if other is not version]
    other_forms = [other for other in forms if other is not form]
    namesake = _namesake(index, name, own, holder)
    return DefinitionReport(holder, definition, known, version, others, other_forms, namesake, forms.notes)


def definitions_among(index: Index, fullnames: Iterable[str], snapshot: str | None) -> set[str]:
    """Those that the snapshot or project defines; without one, any project."""
    with index._database.reading() as connection:
        snapshot_id = inventory.find_snapshot(connection, snapshot).snapshot_id if snapshot else None
        return known_definitions(connection, fullnames, snapshot_id)


def _forms(index: Index, name: str, scope: Scope, is_module: bool) -> Answer[Definition]:
    return index._ask(scope, lambda selection: show.show(selection, name, is_module))


def _namesake(index: Index, name: str, scope: Scope, holder: Holder) -> str | None:
    def kinds(selection: Selection) -> Answer[str]:
        if not show.modules_named(selection, name):
            return Answer()
        return Answer([MODULE, *(t.kind for t in show.targets_of(selection, name, False) if t.module_id is not None)])

    return next((kind for kind in index._ask(scope, kinds) if kind != holder.target.kind), None)


def _versions(
    index: Index, name: str, scope: Scope, found: Sequence[Holder], forms: Sequence[Definition]
) -> list[Version]:
    """The most common first, and of those one whose source is known."""
    traits: dict[str, list[Hashable]] = {holder.snapshot.project: [holder.shape] for holder in found}
    for place, projects in enumerate(_agreeing(index, name, scope, found, forms) if len(found) > 1 else ()):
        for project in traits.keys() & projects:
            traits[project].append(place)
    alike = defaultdict(list)
    for holder in found:
        alike[tuple(traits[holder.snapshot.project])].append(holder)
    form_of = {project: place for place, form in enumerate(forms) for project in form.projects}
    versions: list[Version] = []
    for group in alike.values():
        # A copy without its source is no other version, unless the sources disagree, as on a default.
        by_form = defaultdict(list)
        for holder in group:
            by_form[form_of[holder.snapshot.project]].append(holder)
        is_split = len({form_of[holder.snapshot.project] for holder in group if holder.has_source}) > 1
        versions += map(Version, by_form.values() if is_split else [group])
    return sorted(versions, key=lambda version: (len(version.holders), version.fullest.has_source), reverse=True)


def _agreeing(
    index: Index, name: str, scope: Scope, found: Sequence[Holder], forms: Sequence[Definition]
) -> set[tuple[str, ...]]:
    """For each part of a class or a module, the projects that have that part."""
    kinds = {holder.target.kind for holder in found}
    parts = {form.projects for form in forms if form.kind == MODULE}
    if "class" in kinds:
        parts |= {step.projects for step in index.mro(name, scope=scope)}
        # What `object` has depends only on the version of Python.
        parts |= {member.projects for member in index.members(name, scope=scope) if member.defined_in != OBJECT_CLASS}
    return parts
