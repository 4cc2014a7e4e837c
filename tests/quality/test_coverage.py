"""`coverage` and its blame. Each count is read off the sources here."""

import pytest
from support import one, records, rows, run
from support.databases import execute
from support.slot_cases import FILES, fill

import typeindex
from typeindex import Scope


@pytest.fixture
def coverage_db(seeded_db, checked):
    return seeded_db("coverage", lambda index: fill(index, checked))


@pytest.fixture
def both(coverage_db):
    with typeindex.open(coverage_db) as index:
        yield index


def counts(index, **scope):
    found = index.coverage(by="module", scope=Scope(projects=["cached"], **scope))
    return {row.module: (row.typed, row.any, row.unannotated) for row in found if row.slots}


def blamed(index, module, project="cached", **scope):
    found = index.blame(scope=Scope(projects=[project], modules=[module], **scope))
    return [(row.slots, row.cause, row.culprit or row.candidates or None) for row in found]


def test_slots(both):
    assert counts(both) == {
        "shop.overloaded": (2, 0, 1),
        "shop.erased": (7, 4, 2),
        "shop.causes": (1, 4, 1),
        "shop.members": (5, 0, 2),
        "other.lacking": (0, 6, 0),
    }
    assert counts(both, public=True) == counts(both) | {"shop.erased": (3, 4, 0), "shop.members": (4, 0, 2)}


def test_levels(both, coverage_db):
    assert records("coverage", "--project", "cached", db=coverage_db) == [
        {"project": "cached", "snapshot_id": 2, "slots": 35, "typed": 15, "any": 14, "unannotated": 6, "percent": 42.8}
    ]
    found = records("coverage", "--by", "package", "--snapshot", "cached@old", db=coverage_db)
    assert [(row["snapshot_id"], row["package"], row["slots"]) for row in found] == [(1, "other", 6), (1, "shop", 29)]
    assert [row.slots > 1000 for row in both.coverage(scope=Scope(origins=["stdlib"]))] == [True, True]
    with pytest.raises(typeindex.InputError, match="not a level"):
        both.coverage(by="class")


@pytest.mark.parametrize("scope", [Scope(), Scope(snapshots=["cached@old"], modules=["shop.*"], public=True)])
def test_the_view_and_the_blame_agree_with_the_command(both, scope):
    answer = both.coverage(by="module", scope=scope)
    expected = [(r.snapshot_id, r.package, r.module, r.slots, r.typed, r.any, r.unannotated, r.project) for r in answer]
    assert sorted(rows(both, answer.sql)) == expected
    assert sum(row.slots for row in both.blame(scope=scope)) == sum(row.slots - row.typed for row in answer) > 0


def test_a_function_that_a_decorator_erases_is_named(both):
    assert one(both, "SELECT DISTINCT decorated_type FROM functions WHERE fullname = 'shop.erased.gone'") == "Any"
    erased = [(3, "decorator", "shop.erased.gone"), (1, "decorator", "shop.erased.half")]
    assert blamed(both, "shop.erased") == [erased[0], (2, "unannotated", None), erased[1]]
    assert blamed(both, "shop.erased", public=True) == erased


def test_each_cause_is_told_apart(both):
    assert blamed(both, "shop.causes") == [
        (1, "error", None),
        (1, "explicit", None),
        (1, "missing_import", ("absent",)),
        (1, "omitted_generics", None),
        (1, "unannotated", None),
    ]


def test_only_sources_tell_several_missing_packages_apart(both, coverage_db):
    assert blamed(both, "other.*") == [
        (5, "missing_import", ("first", "other.native", "second")),
        (1, "missing_import", ("third",)),
    ]
    named = [(slots, culprit) for slots, _, culprit in blamed(both, "other.*", "read")]
    assert named == [(2, "first"), (2, "second"), (1, "other.native"), (1, "third")]
    worst = records("coverage", "--blame", db=coverage_db)[0]
    assert (worst["slots"], worst["cause"], worst["projects"]) == (12, "unannotated", ["cached", "read"])


FAILED_IMPORTS = {
    "lender.py": "import far\ndef make() -> list[far.Thing]: ...\n",
    "whole.py": "from lender import make\nimport near\nborrowed = make()\n",
    "mistaken.py": "import near\nfrom typing import Nothing  # type: ignore\nheld: Nothing\n",
    "clean.py": "from typing import Nothing  # type: ignore\nheld: Nothing\n",
    "boxed.py": "class Box:\n    import inner\n    held: inner.Thing\n",
}


@pytest.mark.parametrize("source", [False, True])
def test_a_module_s_own_missing_package_is_not_blamed_for_another_s_any(db, checked, source):
    with typeindex.open(db) as index:
        index.ingest(checked(FAILED_IMPORTS), project="cached", source=source)
        assert blamed(index, "whole") == [(1, "missing_import", "far")]
        assert blamed(index, "mistaken") == [(1, "missing_import", ("near",))]
        assert blamed(index, "clean") == [(1, "missing_import", None)]
        assert blamed(index, "boxed") == [(1, "missing_import", "inner")]


def test_nothing_to_blame(both):
    assert blamed(both, "other.compat") == []


def test_fail_under(coverage_db):
    run("coverage", "--fail-under", "42.85", db=coverage_db)
    assert "cached: 42.8% is typed" in run("coverage", "--fail-under", "42.86", db=coverage_db, status=1).stderr
    assert "decorator" in run("coverage", "--blame", "--fail-under", "50", db=coverage_db, status=1).stdout
    said = run("coverage", "--by", "package", "--fail-under", "40", db=coverage_db, status=1).stderr
    assert "cached other: 0.0%" in said
    assert "shop" not in said
    assert "no slot" in run("coverage", "--module", "typo", "--fail-under", "1", db=coverage_db, status=2).stderr
    for bad in ("101", "nan", "most"):
        assert "from 0 to 100" in run("coverage", "--fail-under", bad, db=coverage_db, status=2).stderr


def test_verify_checks_the_counts(indexed, db):
    index = indexed(FILES)
    assert index.verify() == []
    execute(db, "UPDATE ti_symbol SET any_slots = 0 WHERE fullname = 'shop.erased.gone'")
    assert {breach.invariant for breach in index.verify()} == {
        "a module's slots are those of its symbols",
        "a name set's slots are those of its symbols",
        "each slot with Any has its cause",
    }
