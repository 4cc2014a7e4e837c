"""A question's work grows no faster than the index, and stops at its limit. It is counted, and not timed."""

import cProfile
import pstats
from functools import partial

import pytest
from support.mypy_runs import JSON_FILES
from support.scans import scanned

import typeindex
from typeindex import Scope
from typeindex.query.scope import selection as selections

SOURCE = "class Base:\n    def area(self) -> int: return 0\n    def version_0(self) -> None: ...\n" + "".join(
    f"class Shape{n}({f'Shape{n - 1}' if n else 'Base'}):\n    def area(self) -> int: return {n}\n" for n in range(8)
)
QUESTIONS = [
    ("overrides", "m.Base.area"),
    ("subclasses", "m.Base"),
    ("mro", "m.Shape7"),
    ("refs", "m.Base"),
    ("find", "area"),
    ("returns", "builtins.int"),
]
FEW, MANY = 5, 20
ONE = Scope(projects=["p0"])


def calls_made(ask):
    ask()  # The first time also imports and compiles.
    with cProfile.Profile() as profile:
        ask()
    return pstats.Stats(profile).total_calls


@pytest.fixture
def rows_fetched(monkeypatch):
    counts, fetch = [], selections.Selection.rows

    def counting(selection, statement):
        rows = fetch(selection, statement)
        counts.append(len(rows))
        return rows

    def count(ask):
        counts.clear()
        ask()
        return sum(counts)

    monkeypatch.setattr(selections.Selection, "rows", counting)
    return count


def test_projects_with_their_own_versions_of_a_module(empty_db, checked, tmp_path, rows_fetched, monkeypatch):
    (data,) = checked(SOURCE, JSON_FILES).glob(".mypy_cache/*/m.data.json")
    of_all, of_one = [], []
    with typeindex.open(empty_db) as index:
        asks = {name: partial(getattr(index, name), argument) for name, argument in QUESTIONS}
        for numbers in (range(FEW), range(FEW, MANY)):
            for number in numbers:
                (tmp_path / data.name).write_text(data.read_text().replace("version_0", f"version_{number}"))
                index.ingest(tmp_path / data.name, project=f"p{number}", jobs=1)
            of_all.append({name: calls_made(ask) for name, ask in asks.items()})
            of_one.append({name: rows_fetched(partial(ask, scope=ONE)) for name, ask in asks.items()})
        assert [(row.fullname, len(row.projects)) for row in asks["overrides"]()] == [
            (f"m.Shape{n}.area", MANY) for n in range(8)
        ]
        assert rows_fetched(partial(asks["returns"], limit=1)) < rows_fetched(asks["returns"])
        # A project with too many modules to list gets the same answers.
        listed = [ask(scope=ONE) for ask in asks.values()]
        monkeypatch.setattr(selections, "FEW_MODULES", 0)
        assert [ask(scope=ONE) for ask in asks.values()] == listed
    assert of_one[0] == of_one[1]
    assert [name for name in asks if of_all[1][name] > MANY / FEW * of_all[0][name]] == []


def test_unused_among_projects_whose_packages_have_one_name(index, tmp_path):
    uses = "".join(f"def used{n}() -> None: ...\nused{n}()\n" for n in range(40))
    work = []
    with scanned(tmp_path, {"app/core.py": f"{uses}def spare() -> None: ...\n"}) as add:
        for numbers in (range(3), range(3, 12)):
            for number in numbers:
                add(index, f"p{number}")
            work.append(calls_made(index.unused))
    # No project is taken for a user of another's `app`, which would make that a library.
    assert [(row.fullname, row.reason) for row in index.unused() if row.confidence == "low"] == []
    assert [row.fullname for row in index.unused()] == ["app.core.spare"] * 12
    assert work[1] <= 4 * work[0]
