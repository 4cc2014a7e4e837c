"""The parameters, returns and variables behind a figure of coverage."""

from typing import Final

from flask import request
from markupsafe import Markup

from typeindex.api.index import Index
from typeindex.model.text import storable
from typeindex.quality.slot_records import CAUSES, STATES, SlotFilter
from typeindex.query.dashboard.records import Record
from typeindex.reports.slots import SlotListing
from typeindex.web import cells, locations, type_links
from typeindex.web.arguments import one_of
from typeindex.web.page import Page
from typeindex.web.project_tabs import ProjectTabs, switch
from typeindex.web.tables import Column, Table

_STATES: Final = {None: "Not typed", "any": "Any", "unannotated": "Unannotated", "typed": "Typed", "all": "All"}
_TITLES: Final = {
    None: "Slots that are not typed",
    "any": "Slots with Any",
    "unannotated": "Unannotated slots",
    "typed": "Typed slots",
    "all": "All slots",
}
_MEANINGS: Final = {
    None: "A slot is a parameter, a return or a variable. Overloads share theirs, and the weakest is shown.",
    "unannotated": "These have no annotation, and no type that mypy inferred.",
    "explicit": "These have an Any that someone wrote.",
    "missing_import": "Their types come from a package that mypy did not find, or that has no types.",
    "omitted_generics": "These have a generic type without its arguments, such as a bare list.",
    "decorator": "These are annotated, but a decorator hides their types from callers.",
    "error": "mypy could not make sense of their types.",
    "other": "These have an Any for another reason, such as a value from an unannotated function.",
}
_TESTS: Final = {None: "Code and tests", "no": "Code", "only": "Tests"}
_NARROWING: Final = ("package", "module", "cause", "culprit", "candidates")


def slots(index: Index) -> Page:
    tabs = ProjectTabs(index)
    state, tests = one_of("state", [*STATES, "all"]), one_of("tests", ["no", "only"])
    given = {name: storable(value) for name, value in request.args.items() if name in _NARROWING}
    wanted = SlotFilter(
        states=STATES if state == "all" else (state,) if state else SlotFilter.states,
        package=given.get("package") or None,
        module=given.get("module") or None,
        is_test=tests == "only" if tests else None,
        cause=one_of("cause", CAUSES),
        culprit=given.get("culprit") or None,
        candidates=tuple(filter(None, given["candidates"].split(","))) if "candidates" in given else None,
    )
    table = Table(
        "slots",
        _TITLES[state],
        SlotListing(index, tabs.snapshot, wanted),
        [
            Column("fullname", _definition, title="Definition"),
            Column("kind", _slot, title="Slot"),
            Column("type", cells.types),
            Column("cause", _cause),
            Column("location", locations.location),
        ],
        tabs.none("There are none."),
        hint=_MEANINGS.get(wanted.cause, _MEANINGS[None]),
    )
    type_links.expect(record["type"] for record in table.records)
    switches = [] if wanted.cause or wanted.culprit else [switch("state", _STATES)]
    switches += [] if wanted.module else [switch("tests", _TESTS)]
    narrowing = {name: value or "none" for name, value in given.items() if value or name == "candidates"}
    return tabs.page([table], switches=switches, narrowing=narrowing)


def _definition(fullname: str, record: Record) -> Markup:
    """Links to a slot's definition, named without its module, which the location tells."""
    label = fullname.removeprefix(f"{record['module']}.")
    return Markup("<code>{}</code>").format(type_links.name_link(fullname, label))


def _slot(kind: str, record: Record) -> Markup:
    return (
        cells.code(record["parameter"]) if record["parameter"] else Markup('<span class="quiet">{}</span>').format(kind)
    )


def _cause(cause: str, record: Record) -> Markup:
    """Shows a cause with its culprit, but not that of a decorator, which is the row's own definition."""
    packages = [record["culprit"]] if record["culprit"] and cause != "decorator" else record["candidates"]
    doubt = ["perhaps"] if len(record["candidates"]) == 1 else []
    return Markup(" ").join([cells.phrase(cause, record), *doubt, Markup(" or ").join(map(cells.code, packages))])


ROUTES: Final = {"/slots": slots}
