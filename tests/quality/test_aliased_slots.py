"""An alias counts as its target does."""

import pytest
from support import column, rows, run
from support.databases import execute

import typeindex
from typeindex import Scope
from typeindex.quality.coverage import covered
from typeindex.quality.slot_search import SlotFilter, SlotSearch
from typeindex.query.dashboard.records import Window
from typeindex.reports.fleet import ProjectFilter, project_list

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


def files(value):
    return {"user.py": USER, "kinds.py": KINDS.format(value)}


def fill(index, checked):
    for project, value in (("loose", "Any"), ("strict", "int")):
        index.ingest(checked(files(value)), project=project)


@pytest.fixture
def aliases_db(seeded_db, checked):
    return seeded_db("aliases", lambda index: fill(index, checked))


@pytest.fixture
def own_db(db, checked):
    """The same, for a test that changes it."""
    with typeindex.open(db) as index:
        fill(index, checked)
    return db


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


def test_the_view_and_its_recipes_agree(aliases_db):
    counts = "project, typed_slots, any_slots, public_typed_slots, public_any_slots, has_resolved_aliases"
    with typeindex.open(aliases_db) as index:
        for view in ("coverage", "coverage_history"):
            found = rows(index, f"SELECT {counts} FROM {view} WHERE module = 'user' ORDER BY project")
            assert found == [("loose", 3, 6, 2, 5, True), ("strict", 7, 2, 6, 1, True)]
        assert [row[1:4] for row in rows(index, index.coverage(scope=Scope(["loose"])).sql)] == [(9, 3, 6)]
        (recipe,) = [recipe for recipe in index.cookbook() if recipe.name == "least-typed-modules"]
        assert rows(index, recipe.sql) == [("loose", "user", 9, 6, 0), ("strict", "user", 9, 2, 0)]


def test_equal_sets_are_shared_and_go_with_their_last_snapshot(own_db, checked):
    stored = "SELECT count(*) FROM ti_aliased_slot WHERE alias = 'kinds.Json'"
    with typeindex.open(own_db) as index:
        index.ingest(checked(files("Any")), project="twin")
        assert [(row.typed, row.any) for row in index.coverage(scope=Scope(["twin"], public=True))] == [(2, 5)]
        for project, left in (("loose", 4), ("twin", 0)):
            assert column(index, stored) == [4]
            index.remove(project)
            index.prune()
            assert (column(index, stored), index.verify()) == ([left], [])


@pytest.mark.parametrize("count", ["slots", "public_slots"])
def test_verify_checks_the_counts(own_db, count):
    execute(own_db, f"UPDATE ti_aliased_count SET {count} = {count} + 1")
    with typeindex.open(own_db) as index:
        assert [breach.invariant for breach in index.verify()] == ["a link's aliased slots are counted"]


def test_an_older_snapshot_keeps_its_counts_and_passes_no_gate(own_db, checked, tmp_path):
    for table in ("ti_snapshot_module", "ti_current_module"):
        execute(own_db, f"UPDATE {table} SET alias_set_id = NULL")
    execute(own_db, "UPDATE ti_snapshot SET rules = 'schema=2'")
    gate = ("coverage", "--project", "loose", "--fail-under", 70)
    assert "counted every alias in loose as typed" in run(*gate, db=own_db, status=3).stderr
    run(*gate, "--allow-incomplete", db=own_db)
    rule = tmp_path / "mostly-typed.sql"
    rule.write_text("-- Too much Any.\nSELECT project FROM coverage WHERE module = 'user' AND any_slots > typed_slots")
    run("check", rule, db=own_db, status=3)
    with typeindex.open(own_db) as index:
        found = rows(index, "SELECT typed_slots, has_resolved_aliases FROM coverage WHERE module = 'user'")
        assert found == [(7, False), (7, False)]
        assert [gap.kind for gap in index.blame().gaps] == ["missing_facts"]
        index.ingest(checked(files("Any")), project="loose")
        assert [gap.projects for gap in index.coverage().gaps] == [("strict",)]
    run(*gate, db=own_db, status=1)
    run("check", rule, db=own_db, status=1)


def test_a_set_is_taken_from_another_snapshot_only_where_it_holds(index, checked):
    """`_user` is one stored module throughout. First its public names change, then the alias, and then nothing."""
    offer = {"api.py": "from _user import load\n__all__ = ['load']\n"}
    steps = [("Any", {}, 6, 0), ("Any", offer, 6, 2), ("int", offer, 2, 0), ("Any", offer, 6, 2), ("Any", offer, 6, 2)]
    for number, (value, more, with_any, public) in enumerate(steps):
        index.ingest(checked({"_user.py": USER, "kinds.py": KINDS.format(value), **more}), project=f"p{number}")
        counts = f"SELECT any_slots, public_any_slots FROM coverage WHERE project = 'p{number}' AND module = '_user'"
        assert rows(index, counts) == [(with_any, public)]
    assert column(index, "SELECT count(*) FROM ti_module WHERE name = '_user'") == [1]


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
