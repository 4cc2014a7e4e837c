"""A user's program, written against 0.2.0, where it passes. It must go on passing as it is.

Its argument is the frozen index. The values that it expects are those of the sources in inputs.tar.xz.
It uses what this release added. The program of 0.1.0 has the rest.
"""

import json
import subprocess
import sys

import typeindex
from typeindex import Scope

database = sys.argv[1]


def command(*arguments, status=0):
    result = subprocess.run(
        [sys.executable, "-m", "typeindex", *arguments, "--db", database], capture_output=True, encoding="utf-8"
    )
    assert result.returncode == status, result.stderr
    return result.stdout


def run_sql(index, query, parameters=None):
    with index.sql(query, parameters) as rows:
        return [tuple(row) for row in rows]


with typeindex.open(database) as index:
    (call,) = index.calls("kiln.Kiln.fire", without=["degrees"])
    assert (call.user_fullname, call.location, call.is_certain) == ("studio.work.make", "studio/work.py:6:24", True)
    assert index.calls("kiln.Kiln.fire", with_=["degrees"]) == []
    places = index.occurrences("kiln.Pot", scope=Scope(projects=["studio"]))
    assert [place.role for place in places] == ["import", "annotation", "call"]
    assert "kiln._core.cool" in {named.target for named in index.named_at("studio/work.py:6")}
    assert [found.fullname for found in index.decorated("slip.traced")] == ["report.describe"]
    assert len(index.find("fire", limit=1)) == 1

    rows = index.impact(to="kiln@2.0")
    breaks = {(row.projects[0], row.location, row.path) for row in rows if row.verdict == "breaks"}
    assert ("studio", "studio/work.py:1", "kiln.cool") in breaks
    assert "studio" in {total.project for total in typeindex.impact_by_project(rows)}
    assert "kiln.cool" in {total.path for total in typeindex.impact_by_change(rows)}
    assert "plotter" in {found.culprit for found in index.hidden_uses(scope=Scope(projects=["tools"]))}
    assert "studio.work.make" in {found.fullname for found in index.unused(scope=Scope(projects=["studio"]))}

    packages = "SELECT DISTINCT name, version FROM distributions WHERE project = 'tools' ORDER BY name"
    assert run_sql(index, packages) == [("kiln", "1.0"), ("types-slip", "3.0.9")]
    arguments = """
        SELECT a.parameter, a.type FROM calls c JOIN call_arguments a USING (snapshot_id, occurrence_id)
        WHERE c.target = :called"""
    assert run_sql(index, arguments, {"called": "kiln._core.cool"}) == [("pot", "kiln._core.Pot")]
    assert run_sql(index, "SELECT decorator FROM decorators WHERE project = 'tools'") == [("slip.traced",)]
    assert run_sql(index, "SELECT count(*) FROM snapshots WHERE is_library OR rules IS NULL") == [(0,)]
    assert index.sql_hints("SELECT 1", None, [[1]]) == []
    assert index.verify() == []

gate = ("impact", "kiln@1.0", "kiln@2.0", "--fail-on", "breaks", "--format")
assert "::error" in command(*gate, "github", status=1)
assert json.loads(command(*gate, "sarif", status=1))["runs"][0]["results"]
print("All is as it was.")
