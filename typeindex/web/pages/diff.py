"""The page of the changes between two snapshots."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Final

from markupsafe import Markup

from typeindex.api.index import Index
from typeindex.change.records import SEVERITIES, Change, Impact
from typeindex.change.totals import impact_by_project
from typeindex.errors import InputError
from typeindex.model.text import counted
from typeindex.query.dashboard.records import NameIn, Record
from typeindex.query.records import Snapshot
from typeindex.reports.listings import RecordListing
from typeindex.reports.totals import changes_by_severity
from typeindex.reports.upgrade import by_line, caused_by
from typeindex.web import cells, links, locations, sides
from typeindex.web.arguments import argument, names, one_of
from typeindex.web.links import Within
from typeindex.web.page import Figure, Page
from typeindex.web.pages.upgrade import affected_projects
from typeindex.web.sides import reference
from typeindex.web.tables import Column, Table

_ALL: Final = Within()
_OF_MODULES: Final = ("module_added", "module_removed")


def diff(index: Index) -> Page:
    given, packages = [argument("old"), argument("new")], names("package")
    old, new = (index.snapshot(name) if name else None for name in given)
    facts = {"snapshot": given[0], "old": old and reference(old), "new": new and reference(new), "packages": packages}
    if not old or not new:
        return _form(index, facts, old, new)

    severity = one_of("severity", SEVERITIES)
    try:
        changes = index.diff(reference(old), reference(new), packages=packages)
    except InputError as error:
        return replace(_form(index, facts, old, new), error=str(error), status=400)
    up_to = partial(index.impact, reference(old), packages=packages, recheck="kept")
    judged = up_to(reference(new))
    impacts = caused_by(judged, changes, index.internal.projects_on_old_side(judged), partial(up_to, reference(old)))
    old_name, new_name = sides.side_names(index, [old, new], packages)
    url = partial(links.url, "diff", _ALL, old=reference(old), new=reference(new), package=packages)
    figures = [
        Figure(severity, count, url(severity=severity, _anchor="changes") if count else None)
        for severity, count in changes_by_severity(changes).items()
    ]
    compared = {"old": reference(old), "to": reference(new), "package": packages, "in_diff": "on"}
    projects = impact_by_project(impacts)
    figures.append(
        Figure("affected projects", len(projects), links.url("upgrade", _ALL, **compared) if projects else "#projects")
    )
    shown = [change for change in changes if severity in (None, change.severity)]
    empty = f"No change is {severity}." if changes else "The public API is the same in both."
    tables = [
        _changes(index, shown, (old, new), (old_name, new_name), empty),
        affected_projects(projects, compared, "Affected projects"),
    ]
    # Whom it breaks comes first. That it breaks nobody, and what was not judged, can follow the changes.
    tables = tables[::-1] if impacts else tables
    extras = {
        "options": sides.options(index, _related(index, [old, new], packages), [old, new]),
        "swapped": url(old=reference(new), new=reference(old)),
        "upgrade_url": links.url("upgrade", _ALL, to=reference(new), package=packages),
        "new_name": new_name,
        "narrowed": {"severity": severity and f"Only {severity} changes"},
    }
    facts["impact_notes"] = [*_left_out(judged, impacts), *(note for note in judged.notes if note not in changes.notes)]
    title = f"From {old_name} to {new_name}"
    return Page(title, tables, facts, changes.notes, figures=figures, extras=extras, within=_ALL, template="diff.html")


def _form(index: Index, facts: Mapping[str, object], *chosen: Snapshot | None) -> Page:
    project = argument("project")
    offered = index.snapshots(project) if project else index.snapshots()
    extras = {"options": sides.options(index, offered, list(filter(None, chosen))), "narrowed": {}}
    return Page("Compare snapshots", facts=facts, extras=extras, within=_ALL, template="diff.html")


def _left_out(judged: Sequence[Impact], shown: Sequence[Impact]) -> list[str]:
    further = len(by_line(judged, None).records) - len(by_line(shown, None).records)
    cause = "by changes that are not in this diff, as in a project on an earlier version"
    return [f"The upgrade also affects {counted(further, 'further line')}, {cause}."] if further else []


def _related(index: Index, compared: Sequence[Snapshot], packages: Sequence[str]) -> list[Snapshot]:
    """The snapshots of the two projects, and of the projects that hold the package's other versions."""
    projects = {side.project for side in compared}
    if packages:
        versions = index.internal.releases(index.internal.find_package(packages[-1], compared[0]))
        projects |= {index.snapshot(f"@{release.snapshot_id}").project for release in versions}
    return index.snapshots(*projects)


def _changes(
    index: Index, changes: Sequence[Change], compared: tuple[Snapshot, Snapshot], titles: tuple[str, str], empty: str
) -> Table:
    old, new = compared
    records = [
        {
            "severity": c.severity,
            "rule": c.rule,
            "name": c.path,
            "old": c.old,
            "new": c.new,
            "location": c.location,
        }
        for c in changes
    ]
    known: set[NameIn] = set()

    def find_pages(rows: list[Record]) -> list[Record]:
        paths = (NameIn(side.snapshot_id, row["name"]) for row in rows for side in compared)
        known.update(index.internal.known_paths(paths))
        return rows

    def name(path: str, row: Record) -> Markup:
        """Links a changed name to the new side, or to the old one if the new lacks it."""
        if row["rule"] in _OF_MODULES:
            shown = cells.module(path, _row_in(new if row["rule"] == "module_added" else old))
        else:
            side = next((side for side in (new, old) if (side.snapshot_id, path) in known), None)
            shown = cells.name(path, _row_in(side)) if side else cells.code(path)
        place = locations.location(row["location"], _row_in(new)) if row["location"] else ""
        return Markup('{}<div class="place">{}</div>').format(shown, place)

    columns = [
        Column("name", name),
        Column("severity", cells.tag),
        Column("rule", cells.phrase, title="Change"),
        Column("old", lambda text, _: cells.types(text, _row_in(old)), title=titles[0]),
        Column("new", lambda text, _: cells.types(text, _row_in(new)), title=titles[1]),
    ]
    listing = RecordListing([column.name for column in columns], records)
    return Table("changes", "Changes", listing, columns, empty, complete=find_pages)


def _row_in(side: Snapshot) -> Record:
    """A row whose links open that side."""
    return Within.of(side)._asdict()


ROUTES: Final = {"/diff": diff}
