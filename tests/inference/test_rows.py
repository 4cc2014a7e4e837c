"""How inferred targets show in the views and the questions, and that they stay true as a project changes."""

import re
from functools import partial

import pytest
from support import column, records, rows, run, view_rows
from support.databases import only_sqlite
from support.mypy_runs import write

import typeindex
from typeindex.inference import infer

FILES = {
    "store.py": """
        class Shelf:
            def put(self, item, count=1, *, password=None): ...
        class ColdShelf(Shelf):
            def put(self, item, count=1, *, password=None): ...
        class Bag:
            def put(self, item, count=1): ...
    """,
    "make.py": "import store\ndef shelf(): return store.Shelf()",
    "app.py": """
        import make, store
        def fill():
            make.shelf().put("jam", 2, password="opensesame")
        def guess(unknown):
            unknown.put("tea")
        def chill(shelf: store.ColdShelf):
            shelf.put("ice")
    """,
}
PUTS = "SELECT line, target, resolution FROM calls WHERE module = 'app' AND col IN (11, 13, 18) ORDER BY line"


@pytest.fixture
def stdlib_forms():
    return ("scanned",)


@pytest.fixture
def app(tmp_path, index):
    index.scan(folder := write(tmp_path / "app", FILES))
    return folder


def test_an_inferred_call_is_bound_and_used_like_a_checked_one(app, index):
    assert rows(index, PUTS) == [
        (3, "store.Shelf.put", "inferred"),
        (5, None, None),
        (7, "store.ColdShelf.put", "checked"),
    ]
    bound = (
        "SELECT parameter, parameter_position, value, resolution FROM call_arguments WHERE module = 'app' AND line = 3"
    )
    assert rows(index, f"{bound} ORDER BY position") == [
        ("item", 1, "'jam'", "inferred"),
        ("count", 2, "2", "inferred"),
        ("password", 3, "'<hidden>'", "inferred"),
    ]
    assert column(index, "SELECT user_fullname FROM uses WHERE used = 'store.Shelf.put'") == ["app.fill"]
    assert [call.location for call in index.calls("store.Shelf.put", with_=["count=2"])] == ["app.py:3:18"]
    assert rows(index, "SELECT receiver_type FROM occurrences WHERE resolution = 'inferred'") == [("Any",)]


@pytest.mark.parametrize("command", [["calls"], ["refs", "--lines"]])
def test_possible_adds_unresolved_namesakes_and_what_goes_through_a_base(app, db, index, command):
    asked = [*command, "store.ColdShelf.put"]
    plain = run(*asked, db=db)
    assert "app.py:3" not in plain.stdout
    assert " ".join(plain.stderr.split()).count("--possible lists them") == 2
    expected = [("app.py:3:18", False), ("app.py:5:13", False), ("app.py:7:11", True)]
    assert [(row["location"], row["is_certain"]) for row in records(*asked, "--possible", db=db)] == expected
    assert "--possible" not in run(*asked, "--possible", db=db).stderr
    shown = run(*asked, "--possible", "--show-sql", db=db).stdout.rstrip("; \n")
    assert rows(index, f"SELECT location, is_certain FROM ({shown}) shown ORDER BY 1") == expected


@pytest.mark.parametrize("command", [["calls"], ["refs", "--lines"]])
def test_each_row_says_where_its_target_comes_from(app, db, index, command):
    asked = [*command, "store.ColdShelf.put", "--possible"]
    expected = [("app.py:3:18", "inferred"), ("app.py:5:13", None), ("app.py:7:11", "checked")]
    found = records(*asked, db=db)
    assert [(row["location"], row["resolution"]) for row in found] == expected
    assert list(found[0])[-1] == "resolution"
    shown = run(*asked, "--show-sql", db=db).stdout.rstrip("; \n")
    assert rows(index, f"SELECT location, resolution FROM ({shown}) shown ORDER BY 1") == expected


@only_sqlite
def test_a_secret_is_hidden_once_its_parameter_is_known(tmp_path, index):
    login = "class Door:\n    def open_with(self, password): ...\ndef door(): return Door()"
    index.scan(write(tmp_path / "app", {"door.py": login, "m.py": "import door\ndoor.door().open_with('opensesame')"}))
    assert column(index, "SELECT value FROM call_arguments WHERE module = 'm'") == ["'<hidden>'"]


@only_sqlite
def test_a_warm_scan_follows_an_edit_in_another_module_as_a_cold_one_does(app, index, databases, seed_db):
    write(app, {"make.py": "import store\ndef shelf(): return store.Bag()"})
    index.scan(app)
    assert column(index, "SELECT target FROM calls WHERE resolution = 'inferred'") == ["store.Bag.put"]
    with typeindex.open(databases.new(like=seed_db("scanned"))) as cold:
        cold.scan(app, cache=False)
        own = partial(view_rows, where="origin = 'first_party'", without=["occurrence_id"])
        assert own(cold) == own(index)


@only_sqlite
def test_an_unchanged_scan_infers_again_only_if_the_kept_findings_are_damaged(tmp_path, index, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    runs, real = [], infer.infer_in_snapshot
    monkeypatch.setattr(infer, "infer_in_snapshot", lambda *arguments: runs.append(1) or real(*arguments))
    app = write(tmp_path / "app", FILES)
    assert [index.scan(app).snapshots[0].status for _ in range(2)] == ["added", "unchanged"]
    assert len(runs) == 1
    (kept,) = (tmp_path / "cache").rglob("inferred")
    kept.write_bytes(kept.read_bytes().replace(b"store.Shelf", b"store.Other"))
    assert (index.scan(app).snapshots[0].status, len(runs)) == ("unchanged", 2)


def test_what_to_annotate_first_is_only_the_projects_own_and_still_hidden(tmp_path, index):
    source = """
        import absent, json, make
        make.shelf().put("jam")
        absent.make().put("tea")
        json.loads("").put("ice")
        def guess(unknown):
            unknown.put("rye")
    """
    index.scan(write(tmp_path / "app", FILES | {"app.py": source}))
    hidden = "SELECT hidden_by FROM occurrences WHERE module = 'app' AND name = 'put' ORDER BY line"
    assert column(index, hidden) == ["make.shelf", "absent", "json.loads", "app.guess"]
    assert [(found.culprit, found.uses) for found in index.hidden_uses()] == [("app.guess", 1)]


@only_sqlite
def test_a_long_chain_does_not_exhaust_the_stack(tmp_path, index):
    link = "class Link{0}:\n    def __getattr__(self, name): return getattr(Link{1}(), name)\n"
    source = "import make\nclass Link0:\n    def shelf(self): return make.shelf()\n"
    source += "".join(link.format(number + 1, number) for number in range(300))
    index.scan(write(tmp_path / "app", FILES | {"app.py": f"{source}Link300().shelf().put('jam')"}))
    assert column(index, "SELECT target FROM occurrences WHERE module = 'app' AND name = 'put'") == ["store.Shelf.put"]


@only_sqlite
def test_a_fault_in_inference_costs_only_its_targets(tmp_path, index, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(infer, "guess_classes", lambda program: [][0])
        index.scan(app := write(tmp_path / "app", FILES))
    assert rows(index, "SELECT severity, code FROM problems") == [("warning", "inference_failed")]
    assert [target for _, target, _ in rows(index, PUTS)] == [None, None, "store.ColdShelf.put"]
    index.scan(app)
    assert rows(index, PUTS)[0] == (3, "store.Shelf.put", "inferred")


@only_sqlite
def test_a_shared_call_is_certain_only_in_the_project_where_it_is(tmp_path, index):
    index.scan(write(tmp_path / "overriding", FILES))
    inheriting = "class Shelf:\n    def put(self, item, count=1, *, password=None): ...\nclass ColdShelf(Shelf): ..."
    index.scan(write(tmp_path / "inheriting", FILES | {"store.py": inheriting}))
    found = [it for it in index.calls("store.ColdShelf.put", possible=True) if it.location == "app.py:3:18"]
    assert [it.is_certain for it in found if "overriding" in it.projects] == [False]


@pytest.mark.parametrize("command", [["calls"], ["refs", "--lines"]])
def test_a_project_that_cannot_have_a_definition_has_no_possible_place(tmp_path, db, index, command):
    guess = "def guess(unknown):\n    unknown.put('tea')\n"
    write(site := tmp_path / "site-packages", {"depot/__init__.py": "", "depot/store.py": FILES["store.py"]})
    projects = {
        "holding": {"holding.py": f"{guess}import depot.store"},
        "other_module": {"other_module.py": f"{guess}import depot"},
        "lacking": {"lacking.py": f"{guess}import depot.elsewhere"},
        "requiring": {"requiring.py": guess, "requirements.txt": "depot"},
        "namesake": {"namesake.py": guess, "depot/__init__.py": ""},
        "stranger": {"stranger.py": guess},
    }
    (empty := tmp_path / "empty" / "site-packages").mkdir(parents=True)
    for name, files in projects.items():
        index.scan(write(tmp_path / name, files), env=site if name in ("holding", "other_module") else empty)
    asked = [*command, "depot.store.Bag.put"]
    expected = [f"{name}.py:2:13" for name in ("holding", "lacking", "other_module", "requiring")]
    assert [row["location"] for row in records(*asked, "--possible", db=db)] == expected
    assert re.search(r"\b4 \w+ named put", run(*asked, db=db).stderr)
    shown = run(*asked, "--possible", "--show-sql", db=db).stdout.rstrip("; \n")
    assert column(index, f"SELECT location FROM ({shown}) shown ORDER BY 1") == expected


def test_possible_keeps_a_union_and_a_protocol_that_may_have_the_override(tmp_path, db, index):
    source = """
        from typing import Any, Protocol, TypeVar
        class Opens(Protocol):
            def open(self) -> None: ...
        class Locks(Opens, Protocol):
            def lock(self) -> None: ...
        class Door(Opens): ...
        class Lid(Opens): ...
        class Window(Opens): ...
        class Gate(Door):
            def open(self) -> None: ...
            def lock(self) -> None: ...
        def use(first: Door | Lid, last: Lid | Door, neither: Lid | Window, locking: Locks):
            first.open()
            last.open()
            neither.open()
            locking.open()
        T = TypeVar("T", bound=Door)
        Either = Lid | Door
        def use_more(loose: Lid | Any, bound: Lid | T, aliased: Either, optional: Lid | None):
            loose.open()
            bound.open()
            aliased.open()
            optional.open()
    """
    index.scan(write(tmp_path / "app", {"app.py": source}))
    asked, expected = ["calls", "app.Gate.open", "--possible"], ["app.py:13:11", "app.py:14:10", "app.py:16:13"]
    expected += ["app.py:20:11", "app.py:21:11", "app.py:22:13"]
    assert [row["location"] for row in records(*asked, db=db)] == expected
    shown = run(*asked, "--show-sql", db=db).stdout.rstrip("; \n")
    assert column(index, f"SELECT location FROM ({shown}) shown ORDER BY 1") == expected


def test_possible_leaves_out_the_classes_that_cannot_have_the_override(tmp_path, db, index):
    source = """
        from store import ColdShelf, Shelf
        class Low(Shelf): ...
        class High(Shelf): ...
        class HighAndCold(High, ColdShelf): ...
        def fill(low: Low, high: High):
            low.put("jam")
            high.put("ice")
    """
    index.scan(write(tmp_path / "app", FILES | {"app.py": source}))
    asked = ["calls", "store.ColdShelf.put", "--possible"]
    assert [row["location"] for row in records(*asked, db=db)] == ["app.py:7:10"]
    shown = run(*asked, "--show-sql", db=db).stdout.rstrip("; \n")
    assert column(index, f"SELECT location FROM ({shown}) shown") == ["app.py:7:10"]
