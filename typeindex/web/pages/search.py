"""The search page."""

from typing import Any, Final

from flask import request

from typeindex.api.index import Index
from typeindex.errors import TypeIndexError
from typeindex.query.records import Answer
from typeindex.reports.listings import RecordListing, of_records
from typeindex.web import cells
from typeindex.web.links import requested
from typeindex.web.page import Page
from typeindex.web.tables import Column, Table

MODES: Final = {"name": "Name", "returns": "Returns type", "accepts": "Accepts type", "signature": "Signature"}
_CELLS: Final = {
    "fullname": cells.name,
    "function": cells.name,
    "public_name": cells.name,
    "signature": cells.types,
    "match": cells.tag,
    "projects": cells.projects,
}


def search(index: Index) -> Page:
    text = request.args.get("q", "").strip()
    mode = request.args.get("mode") or ("signature" if "->" in text else "name")
    mode = mode if mode in MODES else "name"
    facts = {"q": text, "mode": mode, "modes": MODES, "projects": [project.project for project in index.projects()]}
    page = Page("Search", facts=facts, template="search.html")
    if not text:
        return page
    scope = requested().scope(public="public" in request.args)
    try:
        found: Answer[Any]
        if mode == "name":
            found, columns = index.find(text, scope=scope), "fullname kind public_name projects"
        elif mode == "returns":
            found, columns = index.returns(text, match="union", scope=scope), "fullname signature match projects"
        elif mode == "accepts":
            found, columns = index.accepts(text, scope=scope), "fullname parameter signature match projects"
        else:
            found, columns = index.search(text, scope=scope), "fullname signature match projects"
    except TypeIndexError as error:
        page.error, page.status = str(error), 400
        return page
    listing = of_records(found, columns)
    if mode != "name":  # People know a function by its public name.
        rest = listing.columns[1:]
        records = [
            {"function": hit.public_name or hit.fullname, **{name: getattr(hit, name) for name in rest}}
            for hit in found
        ]
        listing = RecordListing(["function", *rest], records)
    shown = [Column(name, _CELLS.get(name, cells.text)) for name in listing.columns]
    page.tables = [
        Table("results", "Results", listing, shown, "Nothing matches. Try a shorter name, or `_` for a type.")
    ]
    page.notes = found.notes
    return page


ROUTES: Final = {"/search": search}
