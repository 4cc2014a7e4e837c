"""A scan says how many members resolved, and what would resolve most of the rest."""

from support import rows, run
from support.mypy_runs import write
from support.pages import twin

from typeindex.web.app import create_app

OWN = (
    "def handle(event):\n    event.first_unknown\n    event.second_unknown\n'text'.upper()\nfor letter in 'text': ...\n"
)
MISSING = "import nowhere_to_be_found\nclient = nowhere_to_be_found.connect()\nclient.aa\nclient.bb\nclient.cc\n"


def test_the_summary_has_the_share_and_the_best_step(tmp_path, db, index):
    project = write(tmp_path / "shop", {"app.py": OWN})
    result = run("scan", project, db=db)
    assert result.stdout.endswith("Resolved 33.3% of 3 members.\n")
    assert "note: Annotate app.handle: that may resolve 2 more members.\n" in result.stderr

    (scanned,) = index.scan(write(project, {"client.py": MISSING})).snapshots
    query = "SELECT count(*), count(target) FROM occurrences WHERE receiver_type IS NOT NULL AND NOT is_implicit"
    assert [(scanned.members, scanned.resolved_members)] == rows(index, query)
    assert scanned.advice.startswith("Give the scan nowhere_to_be_found, which mypy did not find")


def test_a_union_counts_once_and_only_what_an_annotation_would_resolve_is_advised(tmp_path, index):
    source = """
        from typing import Any
        class Car:
            def go(self): ...
        class Boat:
            def go(self): ...
        def either(vehicle: Car | Boat): vehicle.go()
        def partly(vehicle: Car | Any, extra): vehicle.go(), vehicle.go(), extra.first_unknown
        def make(): return Car()
        make().made_at_run_time, make().made_at_run_time
    """
    (scanned,) = index.scan(write(tmp_path / "shop", {"app.py": source})).snapshots
    step = "Annotate app.partly: that may resolve 1 more member."
    assert (scanned.members, scanned.resolved_members, scanned.advice) == (6, 3, step)
    assert [(row.culprit, row.uses) for row in index.hidden_uses()] == [("app.partly", 1)]
    page = twin(create_app(index).test_client(), "/annotate?project=shop&culprit=app.partly")
    assert [row["member"] for row in page["tables"]["uses"]["rows"]] == ["first_unknown"]


def test_the_advice_and_the_ranking_agree_and_name_no_class_and_no_package(tmp_path, index):
    source = """
        from typing import Any
        Base: Any
        class Row(Base):
            def touch(self): return super().first_unknown, super().second_unknown, super().third_unknown
        def handle(event): return len(event.first_unknown), event.second_unknown
    """
    files = {"app.py": source, "script.py": "import absent\nabsent.first"}
    (scanned,) = index.scan(write(tmp_path / "shop", files)).snapshots
    assert scanned.advice == "Annotate app.handle: that may resolve 2 more members."
    assert [(row.culprit, row.uses) for row in index.hidden_uses()] == [("app.handle", 2)]


def test_projects_gives_both_and_an_unchanged_scan_repeats_them(tmp_path, db, index):
    project = write(tmp_path / "shop", {"app.py": OWN})
    index.scan(project)
    index.scan(write(tmp_path / "empty", {"app.py": "x = 1"}))
    step = "Annotate app.handle: that may resolve 2 more members."
    (again,) = index.scan(project).snapshots
    assert (again.status, again.members, again.resolved_members, again.advice) == ("unchanged", 3, 1, step)
    found = [(each.project, each.resolved_percent, each.advice) for each in index.projects()]
    assert found == [("empty", None, None), ("shop", 33.3, step)]
    assert step in run("projects", db=db).stdout
    assert rows(index, "SELECT members, resolved_members FROM snapshots ORDER BY project") == [(0, 0), (3, 1)]
