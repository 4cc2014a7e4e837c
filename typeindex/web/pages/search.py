"""The search page: `find`, `returns`, `accepts` and `search`, with the options of those commands."""

import difflib
import re
from dataclasses import dataclass
from typing import Any, Final, Self, cast

from flask import request
from markupsafe import Markup

from typeindex.api.index import Index
from typeindex.errors import AmbiguousNameError, DatabaseError, TypeIndexError, UnknownNameError
from typeindex.model.choices import KINDS, MATCHES, Match
from typeindex.model.facts import ORIGINS
from typeindex.query.dashboard.records import Record
from typeindex.query.records import Answer, Scope
from typeindex.reports.listings import RecordListing, of_records
from typeindex.web import answers, cells
from typeindex.web.arguments import names, one_of
from typeindex.web.links import here, requested
from typeindex.web.locations import location
from typeindex.web.page import Page
from typeindex.web.tables import Column

MODES: Final = {"name": "Name", "returns": "Returns type", "accepts": "Accepts type", "signature": "Signature"}
_OPTION_MODES: Final = {"match": ("returns", "accepts"), "kind": ("name",), "decorator": ("name",)}
"""The options that only some modes take."""
_NAME: Final = re.compile(r"[\w.]+")


@dataclass(frozen=True)
class SearchForm:
    """What the URL asks for."""

    text: str
    mode: str
    match: str
    """How closely types must match. Empty for the command's own default."""
    kinds: list[str]
    decorator: str
    scope: Scope

    @classmethod
    def requested(cls) -> Self:
        given = request.args
        text = given.get("q", "").strip()
        mode = given.get("mode") or ("signature" if "->" in text else "name")
        mode = mode if mode in MODES else "name"
        scope = requested().scope(
            modules=names("module"),
            origins=names("origin"),
            public="public" in given,
            tests=not one_of("tests", ["no"]),
        )
        # The form always sends `match`. A URL without it is a bookmark or a program's, which has always had unions.
        match = given.get("match", "union" if mode == "returns" else "")
        return cls(text, mode, match, names("kind"), given.get("decorator", "").strip(), scope)

    @property
    def is_by_decorator(self) -> bool:
        return self.mode == "name" and bool(self.decorator)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.match or self.kinds or self.decorator or self.scope.modules or self.scope.origins)


def search(index: Index) -> Page:
    form = SearchForm.requested()
    projects = index.projects()
    facts = {"q": form.text, "mode": form.mode, "modes": MODES, "projects": [each.project for each in projects]}
    current = [each.project for each in projects if each.snapshot_id]
    extras = {"form": form, "projects": current, "matches": MATCHES, "kinds": KINDS, "origins": ORIGINS}
    page = Page("Search", facts=facts, extras=extras, template="search.html")
    if not form.text and not form.is_by_decorator:
        return page
    try:
        found = _ask(index, form)
    except DatabaseError:
        raise
    except TypeIndexError as error:
        page.error, page.status = str(error), 400
        page.extras = {**extras, "retries": _retries(form, error)}
        return page
    listing, columns = _listing(form, found)
    # With one project in the index, every row would name it.
    columns += answers.projects_column() if len(current) > 1 else []
    empty = "Nothing matches. Try a shorter name, or `_` for a type."
    results = answers.table("results", "Results", listing, columns, empty)
    page.tables = [*answers.asked_projects([results]), results]
    page.notes = [*_ignored(form), *found.notes]
    return page


def _ask(index: Index, form: SearchForm) -> Answer[Any]:
    if form.is_by_decorator:
        return index.decorated(form.decorator, pattern=form.text or None, kinds=form.kinds, scope=form.scope)
    if form.mode == "name":
        return index.find(form.text, kinds=form.kinds, scope=form.scope)
    if form.mode == "signature":
        return index.search(form.text, scope=form.scope)
    ask = index.returns if form.mode == "returns" else index.accepts
    if form.match:
        return ask(form.text, match=cast("Match", form.match), scope=form.scope)  # The question refuses a wrong one.
    return ask(form.text, scope=form.scope)


def _listing(form: SearchForm, found: Answer[Any]) -> tuple[RecordListing, list[Column]]:
    place = Column("location", location)
    if form.is_by_decorator:
        columns = [
            Column("fullname", _decorated, title="Name"),
            Column("kind"),
            Column("text", cells.code, title="Decorator"),
        ]
        return of_records(found, "fullname kind text projects location"), [*columns, place]
    if form.mode == "name":
        columns = [Column("fullname", answers.name, title="Name"), Column("kind"), Column("public_name", answers.name)]
        return of_records(found, "fullname kind public_name projects location"), [*columns, place]
    columns = [Column("parameter", cells.code)] if form.mode == "accepts" else []
    columns += [Column("signature", cells.types), Column("match", cells.tag)]
    rest = [*(column.name for column in columns), "projects", "location"]
    # People know a function by its public name.
    records = [
        {"function": hit.public_name or hit.fullname, **{key: getattr(hit, key) for key in rest}} for hit in found
    ]
    return RecordListing(["function", *rest], records), [Column("function", answers.name), *columns, place]


def _decorated(value: str, record: Record) -> Markup:
    """Links a decorated name to its page. A function inside a function has none."""
    return answers.name(value, record) if record["kind"] in KINDS else cells.code(value)


def _ignored(form: SearchForm) -> list[str]:
    return [
        f"A search by {MODES[form.mode].lower()} has no use for `{option}`, which was left out."
        for option, modes in _OPTION_MODES.items()
        if request.args.get(option) and form.mode not in modes
    ]


def _retries(form: SearchForm, error: TypeIndexError) -> dict[str, str]:
    """For each name that the error suggests, the URL of this search with it in the place of the most similar one."""
    offered = error.candidates if isinstance(error, AmbiguousNameError) else ()
    offered = error.suggestions if isinstance(error, UnknownNameError) else offered
    argument, text = ("decorator", form.decorator) if form.is_by_decorator else ("q", form.text)
    written = {found[0].rpartition(".")[2].lower(): found for found in _NAME.finditer(text)}
    retries = {}
    for name in offered:
        for close in difflib.get_close_matches(name.rpartition(".")[2].lower(), written, n=1):
            retry = text[: written[close].start()] + name + text[written[close].end() :]
            retries[retry] = here(**{argument: retry})
    return retries


ROUTES: Final = {"/search": search}
