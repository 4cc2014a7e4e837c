"""The page of a name without a definition: it says why, and who has one."""

from collections.abc import Sequence

from typeindex.api.index import Index
from typeindex.errors import UnknownNameError
from typeindex.query.dashboard.records import LostModule
from typeindex.reports.definition import holders_of
from typeindex.reports.listings import RecordListing
from typeindex.web import answers, cells
from typeindex.web.choice import find_choice
from typeindex.web.links import requested
from typeindex.web.locations import location
from typeindex.web.page import Page
from typeindex.web.pages.definition import usage
from typeindex.web.pages.definition.versions import holder_link, holder_name
from typeindex.web.pages.definition.views import current_view, tabs
from typeindex.web.tables import Column, Table


def absent(
    index: Index, name: str, losses: Sequence[LostModule], is_module: bool, error: UnknownNameError | None = None
) -> Page:
    """Makes the page. It says "not found" only if nothing in the chosen projects accounts for the name."""
    scope, choice = requested().scope(), find_choice(index, requested())
    place = f"`{choice.name}`" if choice else "The index"
    elsewhere = _elsewhere(index, name, is_module) if choice else []
    if not losses and not index.internal.is_referred_to(name, scope):
        lack = f"{place} has no {'module' if is_module else 'definition of'} `{name}`."
        suggested = [other for other in error.suggestions if holders_of(index, other, scope=scope)] if error else []
        said = f"{lack} Did you mean one of these?" if suggested else lack
        return Page("Not found", elsewhere, error=said, suggestions=suggested, status=404)
    if losses:
        why = f"The module `{losses[0].module}` was lost, so {place if choice else 'the index'} lacks what it defines."
    else:
        why = (
            f"{place} has code that refers to `{name}`, but no definition of it. It is local to a function, or in a "
            "package that mypy did not find, or in a module that was not ingested."
        )
    offered = ["definition", "references"] if is_module else ["definition", "callers", "references"]
    view = current_view(offered)
    page = Page(name, notes=[why], tabs=tabs(offered), extras={"view": view}, template="definition.html")
    if view in usage.VIEWS:
        usage.VIEWS[view](index, name, page)
    else:
        page.tables = [*([_losses(losses)] if losses else []), *elsewhere]
    page.tables = [*answers.asked_projects(page.tables), *page.tables]
    page.notes = list(dict.fromkeys(page.notes))
    return page


def _losses(losses: Sequence[LostModule]) -> Table:
    listing = RecordListing(LostModule._fields, [loss._asdict() for loss in losses])
    columns = [
        Column("project", cells.project),
        Column("path", location),
        Column("code", cells.phrase, title="Problem"),
    ]
    return Table("problems", "Why it was lost", listing, [*columns, Column("reason")], "")


def _elsewhere(index: Index, name: str, is_module: bool) -> list[Table]:
    holders = {holder_name(holder): holder for holder in holders_of(index, name, is_module)}
    records = [{"version": version, "project": holder.snapshot.project} for version, holder in holders.items()]
    column = Column("version", lambda value, record: holder_link(name, holders[value]), title="Project")
    listing = RecordListing(["version", "project"], records)
    return [Table("elsewhere", "Projects that have it", listing, [column], "")] if records else []
