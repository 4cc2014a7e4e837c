"""What to annotate first in a project, and the uses that each culprit hides."""

from typing import Final

from flask import request

from typeindex.api.index import Index
from typeindex.model.text import storable
from typeindex.reports.listings import of_records
from typeindex.reports.project import lacks_occurrences
from typeindex.reports.slots import hidden_lines, scope_of
from typeindex.web import cells, locations
from typeindex.web.arguments import one_of
from typeindex.web.page import Page
from typeindex.web.project_tabs import NOT_SCANNED, ProjectTabs, switch
from typeindex.web.tables import Column, Table, number


def annotate(index: Index) -> Page:
    tabs = ProjectTabs(index)
    tests = one_of("tests", ["no"])
    switches = [switch("tests", {None: "Uses in code and tests", "no": "Uses in code"})]
    empty = NOT_SCANNED if lacks_occurrences(index, tabs.snapshot) else tabs.none("No use is known to be hidden.")
    if culprit := storable(request.args.get("culprit", "")):
        columns = [
            Column("location", locations.location),
            Column("member", cells.code),
            Column("role"),
            Column("user_fullname", cells.code, title="In"),
        ]
        listing = hidden_lines(index, tabs.snapshot, culprit, tests=not tests)
        hint = "Each is a member of something that is Any, so mypy checks none of them."
        table = Table("uses", "Hidden uses", listing, columns, empty, hint=hint)
        return tabs.page([table], switches=switches, narrowing={"culprit": culprit})

    found = index.hidden_uses(scope=scope_of(tabs.snapshot, tests=not tests))
    table = Table(
        "culprits",
        "What hides the most uses",
        of_records(found, "culprit uses location example"),
        [
            Column("culprit", lambda name, row: cells.name(name, row) if name in defined else cells.code(name)),
            number("uses", cells.leading_to(lambda row: tabs.url("annotate", culprit=row["culprit"], tests=tests))),
            Column("location", locations.location, title="Defined at"),
        ],
        empty,
        hint="Annotate the definition, or install the missing package, and mypy can check these uses of members.",
    )
    # A missing package has no page.
    culprits = {row["culprit"] for row in table.records}
    defined = index.internal.known_definitions(culprits, f"@{tabs.snapshot.snapshot_id}")
    return tabs.page([table], notes=found.notes, switches=switches)


ROUTES: Final = {"/annotate": annotate}
