"""Who calls a name, refers to it or gets to it. These cover all the projects in the choice, as the commands do."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Final

from flask import request
from markupsafe import Markup

from typeindex.api.index import Index
from typeindex.errors import InputError, UnknownNameError
from typeindex.query.dashboard.records import Record
from typeindex.query.records import Scope
from typeindex.reports.listings import of_records
from typeindex.web import answers, cells
from typeindex.web.arguments import one_of
from typeindex.web.links import requested
from typeindex.web.locations import location
from typeindex.web.page import Page
from typeindex.web.tables import Column

_FILE_ENDING: Final = re.compile(r"(/__init__)?\.pyi?:\d+:\d+$")


def add_callers(index: Index, name: str, page: Page) -> None:
    with_, without = (
        [text.strip() for text in request.args.getlist(key) if text.strip()] for key in ("with", "without")
    )
    page.extras = {**page.extras, "conditions": {"with": with_, "without": without}}
    try:
        calls = index.calls(name, with_=with_, without=without, scope=_scope())
    except (InputError, UnknownNameError) as error:
        page.error, page.status = str(error), 400 if with_ or without else page.status
        return
    columns = [
        Column("location", location),
        Column("user_fullname", _user, title="Caller"),
        Column("arguments", _arguments),
        *([Column("resolution", cells.phrase)] if any(call.resolution == "inferred" for call in calls) else []),
    ]
    listing = of_records(calls, "location user_fullname called arguments is_certain resolution projects")
    empty = "No recorded call meets these conditions." if with_ or without else "The index records no call of it."
    where = "" if requested().arguments else "In all projects, whichever version they have. "
    hint = f"{where}An argument that is no constant shows as <its type>."
    page.tables = [answers.table("callers", "Callers", listing, columns + answers.projects_column(), empty, hint=hint)]
    page.notes = [*page.notes, *calls.notes]


def add_references(index: Index, name: str, page: Page) -> None:
    try:
        lines = index.occurrences(name, scope=_scope())
    except UnknownNameError:  # As for a module that was lost.
        page.notes = [*page.notes, "The index records no line that names it."]
        return
    page.notes = [*page.notes, *lines.notes]
    columns = [Column("location", location), Column("role", _role), Column("user_fullname", _user, title="In")]
    listing = of_records(lines, "location role user_fullname target is_implicit projects")
    empty = "The index records no line that names it."
    page.tables = [answers.table("lines", "Lines", listing, columns + answers.projects_column(), empty, size=25)]
    try:
        refs = index.refs(name, scope=_scope())
    except UnknownNameError:  # Only code writes it, as with a name in a package that is not installed.
        return
    columns = [
        Column("fullname", _referrer, title="Name"),
        Column("relation"),
        Column("detail"),
        Column("location", location),
    ]
    listing = of_records(refs, "relation fullname detail projects location")
    hint = "The definitions and modules that import, inherit from, mention or use it, in dependencies too."
    columns += answers.projects_column()
    page.tables.append(answers.table("references", "References", listing, columns, "Nothing refers to it.", hint=hint))
    page.notes = [*page.notes, *refs.notes]


def add_reach(index: Index, name: str, page: Page) -> None:
    try:
        found = index.reach(name, scope=_scope())
    except (InputError, UnknownNameError) as error:
        page.error = str(error)
        return
    columns = [
        Column("kind"),
        Column("detail", _entry_point, title="Entry point"),
        Column("steps", _steps, title="A shortest path"),
        Column("location", location),
    ]
    listing = of_records(found, "kind detail fullname is_certain steps location projects")
    empty = "No known entry point gets to it. The notes say what was not looked into."
    hint = "The routes, commands, tasks, scripts, tests and modules from which running can get to it."
    page.tables = [answers.table("reach", "Reach", listing, columns + answers.projects_column(), empty, hint=hint)]
    page.notes = [*page.notes, *found.notes]


def _entry_point(value: str | None, record: Record) -> Markup:
    doubt = "" if record["is_certain"] else Markup(' <span class="tag warning">possible</span>')
    return cells.code(value or record["fullname"]) + doubt


def _steps(steps: Sequence[str], record: Record) -> Markup:
    return Markup("<br>").join(map(cells.code, (record["fullname"], *steps)))


def _scope() -> Scope:
    return requested().scope(tests=not one_of("tests", ["no"]))


def _user(value: str, record: Record) -> Markup:
    """Links to the code that a line is in. That can be its module, which may share its name with a function."""
    file = _FILE_ENDING.sub("", record["location"]).replace("/", ".")
    return answers.name(value, record, is_module=f".{file}".endswith(f".{value}"))


def _referrer(value: str, record: Record) -> Markup:
    return answers.name(value, record, is_module=record["relation"] in ("imports", "reexports"))


def _arguments(value: str, record: Record) -> Markup:
    doubt = "" if record["is_certain"] else Markup(' <span class="tag warning">may match</span>')
    return cells.code(f"{record['called'].rpartition('.')[2]}({value})") + doubt


def _role(value: str, record: Record) -> Markup:
    return cells.text(f"{value}, implicit" if record["is_implicit"] else value)


VIEWS: Final[Mapping[str, Callable[[Index, str, Page], None]]] = {
    "callers": add_callers,
    "references": add_references,
    "reach": add_reach,
}
