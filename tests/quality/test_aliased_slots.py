"""An alias counts as its target does."""

import pytest
from support import run

import typeindex
from typeindex import Scope
from typeindex.quality.coverage import covered
from typeindex.quality.slot_search import SlotFilter, SlotSearch
from typeindex.reports.fleet import ProjectFilter, project_list
from typeindex.reports.listings import Window

USER = """
    from typing import Any, overload
    from kinds import Count, Json, Tree
    Rows = list[Json]
    last: Json | None
    def load(rows: Rows, count: Count) -> Tree: ...
    def _mixed(both: tuple[Json, Any]) -> None: ...
    @overload
    def get(key: int, default: Json) -> Json: ...
    @overload
    def get(key: str, default: Any) -> Rows: ...
    def get(key, default): ...
"""
"""Of nine slots, two have their own Any. Four lead to `Json`: `last`, `rows`, and what `load` and `get` return."""
KINDS = "from typing import Any\nCount = int\nJson = dict[str, {}]\nTree = list['Tree'] | Json\n"


@pytest.fixture
def aliases_db(seeded_db, checked):
    def fill(index):
        for project, value in (("loose", "Any"), ("strict", "int")):
            index.ingest(checked({"user.py": USER, "kinds.py": KINDS.format(value)}), project=project)

    return seeded_db("aliases", fill)


def test_each_snapshot_has_its_own_meaning_of_an_alias(aliases_db):
    with typeindex.open(aliases_db) as index:
        assert [(row.project, row.typed, row.any) for row in index.coverage()] == [("loose", 3, 6), ("strict", 7, 2)]
        public = index.coverage(by="module", scope=Scope(["loose"], modules=["user"], public=True))
        assert [(row.typed, row.any) for row in public] == [(2, 5)]
        assert [(row.slots, row.cause, row.culprit, row.projects) for row in index.blame()] == [
            (4, "alias", "kinds.Json", ("loose",)),
            (4, "explicit", None, ("loose", "strict")),
        ]
    run("coverage", "--project", "loose", "--fail-under", 70, db=aliases_db, status=1)
    run("coverage", "--project", "strict", "--fail-under", 70, db=aliases_db)


def test_the_fleet_is_sorted_by_that_figure(aliases_db):
    with typeindex.open(aliases_db) as index:
        page = project_list(index, ProjectFilter()).page(Window(9, sort="coverage", is_descending=True))
    assert [(row["project"], row["coverage"]) for row in page.records] == [("strict", 77.7), ("loose", 33.3)]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (SlotFilter(cause="alias"), {("last", None), ("load", "rows"), ("load", None), ("get", None)}),
        (SlotFilter(("typed",)), {("load", "count"), ("_mixed", None), ("get", "key")}),
    ],
)
def test_the_list_of_slots_agrees(aliases_db, wanted, expected):
    def listed(selection):
        search = SlotSearch(selection, wanted)
        assert sum(search.counts.values()) == len(expected)
        return search.in_modules(list(search.counts))

    with typeindex.open(aliases_db) as index:
        found = index._ask(covered(Scope(["loose"])), listed)
    assert {(slot.fullname.removeprefix("user."), slot.parameter) for slot in found} == expected
