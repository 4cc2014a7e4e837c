"""The page of one package, and of the lines that use one of its APIs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Final

from markupsafe import Markup

from typeindex.api.index import Index
from typeindex.db.facts import IMPORTS, USES
from typeindex.errors import UnknownNameError
from typeindex.model.text import printable
from typeindex.query.dashboard.records import GROUPS, Dependents, Record, Release
from typeindex.query.records import Snapshot
from typeindex.reports.definition import with_pages
from typeindex.reports.listings import RecordListing
from typeindex.reports.packages import version_list
from typeindex.web import cells, fleet_cells, links, locations
from typeindex.web.arguments import argument, one_of
from typeindex.web.links import Within
from typeindex.web.page import Figure, Page
from typeindex.web.tables import Column, Table, number

_RELATIONS: Final = {
    "direct": ("Importers", "Their own code imports it."),
    "indirect": ("Indirect users", "They have it or pin it, and are not known to import it."),
    "unversioned": ("Projects with an unknown environment", "It was not on disk at ingest, so the version is unknown."),
    "missing": ("Projects that lack it", "They import it, but mypy found no types for it."),
}
"""The title and the hint of the list of each."""
_GROUP_NAMES: Final = {"own": "Only our projects", "libraries": "Only libraries"}
_NEEDS: Final = {IMPORTS: "so an indirect user may be an importer", USES: "so the counts may be too low"}


def package(index: Index, name: str) -> Page:
    within = links.requested()
    chosen = within.snapshot or within.project
    snapshot = index.snapshot(chosen) if chosen else None
    found = index.internal.find_package(name, snapshot)
    dependents = Dependents(found, snapshot, one_of("group", GROUPS), argument("version"))
    notes = index.internal.gap_notes(within.scope(), _NEEDS, index.internal.holder_ids(dependents))
    api = argument("api")
    page = _api_page(index, dependents, api) if api else _overview(index, dependents)
    narrowed = {"version": dependents.version and f"Only version {dependents.version}"}
    narrowed["group"] = dependents.group and _GROUP_NAMES[dependents.group]
    return replace(
        page,
        facts={"package": found.name, "roots": found.roots, "version": dependents.version, "api": api},
        notes=notes,
        extras={**page.extras, "narrowed": narrowed, "whole": _url(dependents)},
        template="package.html",
    )


def _url(shown: Dependents, within: Within | None = None, **arguments: Any) -> str:
    """This package's page, narrowed as the one that is shown."""
    kept = {"version": shown.version, "group": shown.group, **arguments}
    return links.url("package", within, name=shown.package.name, **kept)


def _overview(index: Index, shown: Dependents) -> Page:
    found = shown.package
    on_any_version = index.internal.dependents(replace(shown, version=None))
    projects = [row for row in on_any_version if shown.version in (None, row["version"])]
    indexed = index.internal.releases(found)
    is_narrowed = shown.snapshot or shown.group
    if not (on_any_version or indexed or found.is_distribution or found.own_snapshots or is_narrowed):
        raise UnknownNameError(f"no project has or imports a package {found.name!r}.")
    by_relation = {key: [row for row in projects if row["relation"] == key] for key in _RELATIONS}
    lists = {key: _projects(shown, key, rows) for key, rows in by_relation.items()}
    # A package that mypy found nowhere has nothing else to show.
    is_held = bool(indexed) or any(row["relation"] != "missing" for row in on_any_version)
    tables = [_versions(shown, indexed, on_any_version), lists["direct"], lists["indirect"]] if is_held else []
    tables += [
        lists[key] for key in ("unversioned", "missing") if by_relation[key] or (key == "missing" and not is_held)
    ]
    figures = [Figure(table.title.lower(), _size(table), f"#{table.key}" if _size(table) else None) for table in tables]
    is_read = bool(indexed) or any(row["has_modules"] for row in on_any_version)
    tables += [_apis(index, shown)] if is_read else []
    tables += [_imports(index, shown)] if shown.snapshot or not is_read else []
    title = f"{found.name} {shown.version}" if shown.version else found.name
    return Page(printable(title), tables, figures=figures, extras={"own_project": _own_project(found.own_snapshots)})


def _size(table: Table) -> int:
    """The number of rows in a table, whatever its filter is."""
    assert isinstance(table.listing, RecordListing)
    return len(table.listing.records)


def _own_project(snapshots: Sequence[Snapshot]) -> str | None:
    return snapshots[-1].project if snapshots else None


def _versions(shown: Dependents, indexed: Sequence[Release], projects: Sequence[Record]) -> Table:
    def on_it(row: Record, anchor: str | None = None) -> str:
        return _url(shown, version=row["version"], _anchor=anchor)

    def version(name: str, row: Record) -> Markup:
        label = printable(name)
        text = cells.link(on_it(row), label) if row["direct"] or row["indirect"] else cells.text(label)
        return Markup("<strong>{}</strong>").format(text) if shown.version and row["version"] == shown.version else text

    def upgrade(snapshot_id: int, row: Record) -> Markup:
        target = links.url("upgrade", to=f"@{snapshot_id}", package=list(row["packages"]))
        return cells.link(target, f"What {printable(row['version'] or 'it')} breaks")

    def changes(previous: Record, row: Record) -> Markup:
        sides = {"old": f"@{previous['snapshot_id']}", "new": f"@{row['snapshot_id']}"}
        target = links.url("diff", Within(), package=sorted({*previous["packages"], *row["packages"]}), **sides)
        return cells.link(target, f"Since {printable(previous['version'])}")

    columns = [
        Column("name", version, title="Version"),
        number("direct", cells.leading_to(partial(on_it, anchor="direct")), "Importers"),
        number("indirect", cells.leading_to(partial(on_it, anchor="indirect"))),
        Column("snapshot_id", upgrade, title="Upgrade"),
        Column("previous", changes, title="API changes"),
    ]
    empty = "None known. Versions are recorded when a project's environment is on disk at ingest."
    return Table("versions", "Versions", version_list(indexed, projects), columns, empty, size=20)


def _projects(shown: Dependents, relation: str, rows: Sequence[Record]) -> Table:
    def own_imports(row: Record) -> str:
        return _url(shown, cells.within_row(row), _anchor="imports")

    def distribution(name: str, row: Record) -> Markup:
        return cells.link(links.url("package", name=name), printable(name))

    columns = [Column("project", fleet_cells.project)]
    if not shown.package.is_distribution:
        columns.append(Column("distribution", distribution))
    if relation in ("direct", "indirect"):
        columns.append(Column("relation", _held_version, title="Version"))
    if any(row["imports"] for row in rows):
        columns.append(number("imports", fleet_cells.marked(cells.leading_to(own_imports))))
    title, hint = _RELATIONS[relation]
    listing = RecordListing(["project", "distribution", "imports"], rows)
    is_wide = relation not in ("direct", "indirect")
    return Table(relation, title, listing, columns, "There are none.", hint=hint, size=10, is_wide=is_wide)


def _held_version(relation: str, row: Record) -> Markup:
    parts = [cells.text(row["version"]) if row["version"] else fleet_cells.UNKNOWN]
    if row["is_lent"]:
        parts.append(fleet_cells.LENT)
    elif relation == "direct" and not row["has_modules"]:
        parts.append(fleet_cells.NO_TYPES)
    return Markup(" ").join(parts)


def _apis(index: Index, shown: Dependents) -> Table:
    def lines(row: Record, anchor: str | None = None) -> str:
        return _url(shown, api=row["target"], _anchor=anchor)

    columns = [
        Column("name", cells.leading_to(lines, cells.code)),
        number("projects", cells.leading_to(partial(lines, anchor="projects"))),
        number("uses", cells.leading_to(partial(lines, anchor="uses")), "In code"),
        number("test_uses", cells.leading_to(partial(lines, anchor="test_uses")), "In tests"),
    ]
    return Table(
        "apis", "Most used APIs", index.internal.used_apis(shown), columns, "No use of it is recorded.", size=20
    )


def _imports(index: Index, shown: Dependents) -> Table:
    columns = [Column("location", fleet_cells.location), Column("imported", cells.code)]
    columns = columns if shown.snapshot else [Column("project", cells.project), *columns]
    return Table(
        "imports", "Imports", index.internal.import_lines(shown), columns, "No import of it is recorded.", size=20
    )


def _api_page(index: Index, shown: Dependents, api: str) -> Page:
    def own_lines(anchor: str, row: Record) -> str:
        return _url(shown, cells.within_row(row), api=api, _anchor=anchor)

    users = [
        Column("project", fleet_cells.project),
        Column("target", fleet_cells.known_name, title="Its definition there"),
        number("uses", cells.leading_to(partial(own_lines, "uses")), "In code"),
        number("test_uses", cells.leading_to(partial(own_lines, "test_uses")), "In tests"),
    ]
    lines = [
        Column("project", cells.project),
        Column("location", locations.location),
        Column("role"),
        Column("user_fullname", fleet_cells.known_name, title="In"),
    ]
    none = "No use of it is recorded."
    tables = [
        Table(
            "projects",
            "Projects",
            index.internal.api_users(shown, api),
            users,
            none,
            size=10,
            complete=partial(with_pages, index, "target"),
        )
    ]
    for key, title, in_tests in (("uses", "In code", False), ("test_uses", "In tests", True)):
        complete = partial(with_pages, index, "user_fullname")
        listing = index.internal.api_lines(shown, api, in_tests=in_tests)
        tables.append(Table(key, title, listing, lines, none, complete=complete))
    return Page(f"Uses of {printable(api)}", tables)


ROUTES: Final = {"/package/<path:name>": package}
