"""A scan says how many members resolved, and what would resolve most of the rest."""

from support import rows, run
from support.mypy_runs import write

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
