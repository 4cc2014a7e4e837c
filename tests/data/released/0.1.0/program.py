"""A user's program, written against 0.1.0, where it passes. It must go on passing as it is.

Its argument is the frozen index. The values that it expects are those of the sources in inputs.tar.xz.
"""

import csv
import json
import subprocess
import sys
from datetime import UTC, datetime

import typeindex
from typeindex import Scope

database = sys.argv[1]
own = Scope(origins=["first_party"])


def command(*arguments, status=0):
    result = subprocess.run(
        [sys.executable, "-m", "typeindex", *arguments, "--db", database], capture_output=True, encoding="utf-8"
    )
    assert result.returncode == status, result.stderr
    return result.stdout.splitlines()


def failure(call, *arguments):
    try:
        call(*arguments)
    except typeindex.TypeIndexError as error:
        return type(error)
    return None


def run_sql(index, query, parameters=None):
    with index.sql(query, parameters) as rows:
        return [tuple(row) for row in rows]


with typeindex.open(database) as index:
    projects = {found.project: (found.snapshots, found.label, found.is_complete) for found in index.projects()}
    assert projects == {
        "cracked": (1, "nightly", False),
        "kiln": (3, "2.0", True),
        "shop": (1, None, True),
        "studio": (1, "v1", True),
        "tools": (1, None, True),
    }
    assert [found.label for found in index.snapshots("kiln") if found.is_current] == ["2.0"]
    assert index.snapshot("kiln@1.0").taken_at == datetime(2024, 3, 1, 12, tzinfo=UTC)

    # A record can be made from its fields in their order, and matched by them.
    assert typeindex.Problem("a.py", "a", "error", "unreadable", "it is empty").code == "unreadable"
    assert Scope(["kiln"]).projects == Scope(projects=["kiln"]).projects
    (found,) = index.find("unload", kinds=["method"], scope=own)
    match found:
        case typeindex.Symbol(fullname, public_name, kind, _, location):
            assert (fullname, public_name, kind) == ("kiln._core.Kiln.unload", "kiln.Kiln.unload", "method")
            assert location == "kiln/_core.py:33"
        case _:
            raise AssertionError(found)

    answer = index.returns("kiln.Pot", scope=Scope(projects=["studio"], origins=["first_party"]))
    assert [(hit.fullname, list(hit.projects)) for hit in answer] == [("studio.work.make", ["studio"])]
    assert "studio.work.make" in [value for row in run_sql(index, answer.sql) for value in row]
    takers = index.accepts("kiln.Pot", match="exact", scope=Scope(snapshots=["kiln@1.0"]))
    assert {(hit.public_name, hit.parameter) for hit in takers} == {("kiln.Kiln.fire", "pot"), ("kiln.cool", "pot")}
    (best,) = index.search("Kiln, Pot -> Pot", limit=1, scope=Scope(projects=["kiln"]))
    assert best.public_name == "kiln.Kiln.fire"
    (fire,) = index.show("kiln.Kiln.fire", scope=Scope(projects=["kiln"]))
    assert (fire.path, fire.line) == ("kiln/_core.py", 26)
    assert "= 1200" in fire.stub
    assert "Bake a pot." in fire.stub

    assert [step.fullname for step in index.mro("Oven")] == ["shop.ovens.Oven", "kiln._core.Kiln", "builtins.object"]
    assert [heir.fullname for heir in index.subclasses("kiln.Kiln")] == ["shop.ovens.Oven"]
    assert [found.fullname for found in index.overrides("kiln.Kiln.fire")] == ["shop.ovens.Oven.fire"]
    assert {member.name: member.kind for member in index.members("Gauge")}["température"] == "property"
    assert "kiln.extras.weigh" in index.complete("kiln.extras.w")
    assert ("inherits", "shop.ovens.Oven") in {(found.relation, found.fullname) for found in index.refs("kiln.Kiln")}
    assert [use.user_fullname for use in index.uses("kiln.Kiln.fire")] == ["studio.work.make"]
    assert "kiln._core.cool" in {use.used for use in index.uses("studio.work.make", outgoing=True)}

    breaking = [change for change in index.diff("kiln@1.0", "kiln@2.0") if change.severity == "breaking"]
    assert [(change.rule, change.path) for change in breaking] == [("name_removed", "kiln.cool")]
    affected = {(tuple(found.projects), found.dependent) for found in index.impact("kiln@1.0", "kiln@2.0")}
    assert (("studio",), "studio.work.make") in affected

    (shop,) = index.coverage(scope=Scope(projects=["shop"]))
    assert (shop.slots, shop.typed, shop.any, shop.unannotated) == (9, 6, 1, 2)
    assert "ledger" in {cause.culprit for cause in index.blame(scope=Scope(projects=["shop"]))}
    report = index.check(examples=["unannotated-public-function"])
    assert [violation.row["public_name"] for violation in report.violations] == ["shop.ovens.haggle"]

    (recipe,) = [recipe for recipe in index.cookbook() if recipe.name == "projects-on-version"]
    users = run_sql(index, recipe.sql, {"package": "kiln", "version": "1.0"})
    assert sorted(row[0] for row in users) == ["shop", "studio", "tools"]
    assert run_sql(index, "SELECT module, code FROM problems WHERE severity = 'error'") == [("broken", "unreadable")]
    assert failure(index.show, "kiln.nothing") is typeindex.UnknownNameError
    assert failure(run_sql, index, "SELECT nothing FROM modules") is typeindex.QueryError
    assert [found.label for found in index.remove("kiln@1.0", dry_run=True).snapshots] == ["1.0"]
    assert index.verify() == []

changes = csv.DictReader(command("diff", "kiln@1.0", "kiln@2.0", "--fail-on", "breaking", "--format", "csv", status=1))
assert [change["path"] for change in changes if change["severity"] == "breaking"] == ["kiln.cool"]
uses = map(json.loads, command("uses", "kiln.Kiln.fire", "--format", "jsonl"))
assert [(use["user_fullname"], use["projects"]) for use in uses] == [("studio.work.make", ["studio"])]
print("All is as it was.")
