"""The page of what an upgrade breaks."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Final

from markupsafe import Markup

from typeindex.api.index import Index
from typeindex.change.records import ALL_VERDICTS, VERDICTS, Impact, JudgedProject, ProjectImpact
from typeindex.change.totals import impact_by_project
from typeindex.errors import InputError
from typeindex.query.dashboard.records import Record
from typeindex.query.records import Snapshot
from typeindex.reports import upgrade as report
from typeindex.reports.definition import with_pages
from typeindex.reports.totals import places_by_verdict
from typeindex.web import cells, fleet_cells, links, locations, sides
from typeindex.web.arguments import argument, names, one_of
from typeindex.web.links import Within
from typeindex.web.page import Figure, Page
from typeindex.web.sides import reference
from typeindex.web.tables import Column, Table, number
from typeindex.web.wording import worded

_NONE: Final = "No recorded place breaks."
_DOINGS: Final = {"breaks": "break", "may_break": "may break", "deprecated": "use what is deprecated"}


def upgrade(index: Index) -> Page:
    targets, old_name, packages = names("to"), argument("old"), names("package")
    if not targets:
        return Page("Upgrade", extras={"options": sides.options(index, index.snapshots())}, template="upgrade.html")
    # `impact` would install and scan a name that is no snapshot, so it is given only ids. Nor does a page run mypy.
    news, old = list(map(index.snapshot, targets)), index.snapshot(old_name) if old_name else None
    if old and len(news) > 1:
        raise InputError("An old version goes with one upgrade, and not with several.")
    new, to, deprecations = news[0], list(map(reference, news)), bool(argument("deprecations"))
    ask = partial(index.impact, packages=packages, scope=links.requested().scope(), deprecations=deprecations)
    answer = ask(reference(old), to[0], recheck="kept") if old else ask(to=to, recheck="kept")
    path, rule, verdict = argument("change"), argument("rule"), one_of("verdict", ALL_VERDICTS)
    rows = [row for row in answer if path in (None, row.path) and rule in (None, row.rule)]
    is_in_diff = bool(old and argument("in_diff"))
    if old and is_in_diff:
        in_diff = index.diff(reference(old), to[0], packages=packages)
        up_to_old = partial(ask, reference(old), reference(old), recheck="kept")
        rows = report.caused_by(rows, in_diff, index.internal.projects_on_old_side(answer), up_to_old)

    compared = {
        "to": to,
        "old": old and reference(old),
        "package": packages,
        "deprecations": (deprecations and "on") or None,
        "in_diff": (is_in_diff and "on") or None,
    }
    url = partial(_url, {**compared, "change": path, "rule": rule})
    projects, changes = impact_by_project(rows), report.by_change(rows)
    figures = [
        Figure("projects", len(projects), url(_anchor="projects") if rows else None),
        *(
            Figure(key.replace("_", " "), total, url(verdict=key, _anchor="lines") if total else None)
            for key, total in places_by_verdict(projects).items()
        ),
        Figure("changes", len(changes.records), url(_anchor="changes") if rows else None),
    ]
    tables = [
        affected_projects(projects, {**compared, "change": path, "rule": rule}),
        Table("changes", "By change", changes, _change_columns(compared), _NONE, size=10),
        _lines(index, rows, verdict),
        _judged(answer.judged),
    ]
    shown = (
        sides.side_names(index, [old, new], packages)
        if old
        else [sides.side_names(index, [it], packages)[0] for it in news]
    )
    narrowed = {
        "in_diff": is_in_diff and "Only the changes between these two",
        "change": path and f"Only {path}",
        "rule": rule and f"Only {rule.replace('_', ' ')}",
        "verdict": verdict and f"Only lines that {_DOINGS[verdict]}",
    }
    diff_url = old and links.url("diff", Within(), old=reference(old), new=reference(new), package=packages)
    return Page(
        f"Upgrade from {shown[0]} to {shown[1]}" if old else f"Upgrade to {' and '.join(shown)}",
        tables,
        {"to": to[0] if len(to) == 1 else to, "old": compared["old"], "packages": packages},
        [*answer.notes, *_partial_view(index, new, packages)],
        figures=figures,
        extras={
            "narrowed": narrowed,
            "diff": diff_url,
            "package": _package_name(index, new, packages),
            "other_url": url(deprecations=None if deprecations else "on", in_diff=None),
            "deprecations": deprecations,
            "to": to,
            "options": sides.options(index, index.snapshots()),
        },
        template="upgrade.html",
    )


def _url(kept: dict[str, Any], within: Within | None = None, **arguments: Any) -> str:
    return links.url("upgrade", within, **{**kept, **arguments})


def _partial_view(index: Index, new: Snapshot, packages: Sequence[str]) -> list[str]:
    if not index.internal.held_version(new, packages):
        return []
    return [
        f"This version is known as a dependency of {new.project}, which holds only the modules that mypy reached "
        "there. `typeindex scan --install` indexes all of it."
    ]


def _package_name(index: Index, new: Snapshot, packages: Sequence[str]) -> str:
    held = index.internal.held_version(new, packages)
    return held.partition(" ")[0] if held else new.project


def affected_projects(projects: Sequence[ProjectImpact], compared: dict[str, Any], title: str = "By project") -> Table:
    """The table of the projects that an upgrade affects. `compared` has the arguments of the upgrade's page."""

    def own(row: Record, **arguments: Any) -> str:
        return _url(compared, cells.within_row(row), **arguments)

    columns = [
        Column("project", cells.project),
        *(number(key, cells.leading_to(partial(own, verdict=key, _anchor="lines"))) for key in _verdicts(compared)),
        number("changes", cells.leading_to(partial(own, _anchor="changes"))),
    ]
    hint = "Lines that break, lines that may, and the changes that cause them."
    return Table("projects", title, report.by_project(projects), columns, _NONE, hint=hint, size=10)


def _verdicts(compared: dict[str, Any]) -> Sequence[str]:
    return ALL_VERDICTS if compared.get("deprecations") else VERDICTS


def _judged(projects: Sequence[JudgedProject]) -> Table:
    columns = [
        Column("project", cells.project),
        number("resolved_percent", cells.share, "Members resolved"),
        Column("is_rechecked", lambda value, _: cells.text("yes" if value else "no"), title="Checked again by mypy"),
    ]
    hint = "A member that is not resolved is judged only by its name."
    return Table(
        "judged", "How much was judged", report.judged(projects), columns, "No project uses it.", hint=hint, size=10
    )


def _change_columns(compared: dict[str, Any]) -> list[Column]:
    def own(row: Record, **arguments: Any) -> str:
        return _url(compared, change=row["path"], rule=row["rule"], **arguments)

    return [
        Column("path", cells.leading_to(partial(own, _anchor="lines"), cells.code), title="Name"),
        Column("rule", cells.phrase, title="Change"),
        *(number(key, cells.leading_to(partial(own, verdict=key, _anchor="lines"))) for key in _verdicts(compared)),
        number("projects", cells.leading_to(partial(own, _anchor="projects"))),
    ]


def _lines(index: Index, rows: Sequence[Impact], verdict: str | None) -> Table:
    def with_snapshots(lines: list[Record]) -> list[Record]:
        chosen = links.requested().snapshot
        ids = {name: index.snapshot(chosen or name).snapshot_id for name in {line["project"] for line in lines}}
        return with_pages(index, "dependent", [{**line, "snapshot_id": ids[line["project"]]} for line in lines])

    def reasons(texts: Sequence[str], line: Record) -> Markup:
        items = Markup().join(Markup("<li>{}</li>").format(worded(text)) for text in texts)
        items += Markup().join(Markup('<li class="quiet">{}</li>').format(worded(h)) for h in line["hints"])
        return Markup('<ul class="reasons">{}</ul>').format(items)

    columns = [
        Column("project", cells.project),
        Column("verdict", cells.tag),
        Column("fails"),
        Column("location", locations.location),
        Column("dependent", fleet_cells.known_name, title="In"),
        Column("reasons", reasons, title="Reason"),
    ]
    return Table("lines", "By line", report.by_line(rows, verdict), columns, _NONE, complete=with_snapshots)


ROUTES: Final = {"/upgrade": upgrade}
