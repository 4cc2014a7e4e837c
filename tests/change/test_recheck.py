"""mypy checks a project again after an upgrade, and its new errors become rows."""

import shutil

import pytest
from distributed import LocalCluster
from support import column, records, run, view_rows
from support.databases import on_both, only_sqlite
from support.git import repository
from support.indexes import install_into
from support.mypy_runs import write
from support.upgrades import as_lib, assert_as_commented, scan_app, scan_upgrade

from typeindex import JudgedProject, Scope, impact_by_change, impact_by_project
from typeindex.scan import recheck

pytestmark = only_sqlite

OLD = """
    from collections.abc import Callable
    from dataclasses import dataclass
    from typing import Generic, TypedDict, TypeVar
    T, U = TypeVar("T"), TypeVar("U")
    def count() -> int: return 1
    def find() -> str: return ""
    def pair() -> tuple[int, int]: return 1, 2
    def narrowed() -> object: return 1
    class Base: ...
    class Child(Base): ...
    def make() -> Child: return Child()
    class Box(Generic[T]): ...
    def route(path: str) -> Callable[[Callable[[], str]], None]: return print
    class Reply(TypedDict):
        body: str
    def fetch() -> Reply: return {"body": ""}
    @dataclass
    class Options:
        depth: int = 0
    @dataclass
    class Point:
        x: int
        y: int
    KINDS = (int, float)
    DEFAULT = 1
""".replace('T, U = TypeVar("T"), TypeVar("U")', 'T = TypeVar("T")\n    U = TypeVar("U")')
NEW = (
    OLD.replace("count() -> int: return 1", "count() -> str: return ''")
    .replace("find() -> str", "find() -> str | None")
    .replace("tuple[int, int]: return 1, 2", "tuple[int, int, int]: return 1, 2, 3")
    .replace("narrowed() -> object", "narrowed() -> int")
    .replace("Child(Base)", "Child")
    .replace("Generic[T]", "Generic[T, U]")
    .replace("Callable[[], str]", "Callable[[int], str]")
    .replace("body", "content")
    .replace("depth", "levels")
    .replace("dataclass\n    from typing", "dataclass, field\n    from typing")
    .replace("x: int", "x: int = field(kw_only=True)")
    .replace("DEFAULT = 1", "DEFAULT = 'one'")
)
APP = {
    "flows.py": """
        import dataclasses
        import lib
        def take(number: int, base: lib.Base | None = None) -> None: ...
        def returned() -> int:
            total = lib.count()
            return total  # breaks: returns a value that no longer fits, since `lib.count` now returns `str`, not `int`
        def passed() -> None:
            take(
                lib.count(),  # breaks: passes a value that no longer fits, since `lib.count`
            )
            print(lib.count(), lib.narrowed())
        def optional() -> str:
            found = lib.find()
            return found.upper()  # breaks: `lib.find` now returns `str | None`
        def unpacked() -> None:
            one, two = lib.pair()  # breaks: `lib.pair`
        def ignored() -> int:
            return lib.count()  # type: ignore  # breaks: [typecheck]
        def wrong_before() -> bytes:
            return lib.count()
        def guarded() -> int:
            try:
                return lib.count().real  # may_break: guards
            except AttributeError:
                return 0
        def inferred(value: object) -> int:
            if isinstance(value, lib.KINDS):
                return int(value)
            return lib.DEFAULT
    """,
    "classes.py": """
        import dataclasses
        import lib
        from flows import take
        def based() -> None:
            take(1, lib.make())  # breaks: since `lib.Child` no longer descends from `lib.Base`
        boxes: list[lib.Box[int]] = []  # breaks: `lib.Box` now has the type parameters `[T, U]`
        @lib.route("/")  # breaks: `lib.route` now returns
        def index() -> str: return ""
        def keyed() -> None:
            print(lib.fetch()["body"])  # breaks: `lib.Reply` no longer has `body`
        def replaced(options: lib.Options) -> None:
            dataclasses.replace(options, depth=2)  # breaks: `lib.Options` no longer has `depth`
        lib.Point(1, 2)  # breaks: passes `x` by position
    """,
}
SMALL = {"app.py": "import lib\ndef f() -> int:\n    return lib.count()\n"}


@pytest.fixture
def small(index, tmp_path):
    return scan_upgrade(index, tmp_path, SMALL, as_lib(OLD), as_lib(NEW))


@pytest.fixture
def checks(monkeypatch):
    """The requests for the checks that have run."""
    requests, real = [], recheck.recheck
    monkeypatch.setattr(recheck, "recheck", lambda request: requests.append(request) or real(request))
    return requests


@on_both
def test_every_way_in_which_a_type_flows_on_is_found_and_tied_to_its_change(index, tmp_path):
    rows = scan_upgrade(index, tmp_path, APP, as_lib(OLD), as_lib(NEW)).impact(to="lib@2")
    assert_as_commented(rows, APP)
    assert next(row for row in rows if row.location == "flows.py:6").dependent == "flows.returned"
    assert (rows.gaps, [it.is_rechecked for it in rows.judged]) == ((), [True])
    assert index.impact(to="lib@2", scope=Scope(modules=["flows"])) == [r for r in rows if "flows" in r.location]
    assert index.impact(to="lib@2", limit=1).judged == rows.judged


@on_both
def test_findings_are_kept_for_a_rerun_and_change_nothing_else(small, tmp_path, checks, monkeypatch):
    before = view_rows(small)
    unkept = small.impact(to="lib@2", recheck="kept")
    assert ([row.verdict for row in unkept], checks) == (["may_break"], [])
    assert "no findings are kept" in unkept.gaps[0].description
    first = small.impact(to="lib@2")
    shutil.rmtree(tmp_path / "app")
    assert [row.verdict for row in first] == ["breaks"]
    assert small.impact(to="lib@2") == small.impact(to="lib@2", recheck="kept") == first
    assert (len(checks), view_rows(small)) == (1, before)
    small.remove("app")
    assert column(small, "SELECT count(*) FROM ti_recheck") == [0]


def test_the_kept_cache_and_the_work_tree_stay_as_they_are(index, tmp_path, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    scan_upgrade(index, tmp_path, SMALL, as_lib(OLD), as_lib(NEW))

    def files():
        folders = [tmp_path / name for name in ("cache", "app", "app-env", "lib")]
        return {file: file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file()}

    before = files()
    assert [row.verdict for row in index.impact(to="lib@2")] == ["breaks"]
    assert files() == before


CHANGES = {
    "its sources have changed": lambda top: write(top / "app", {"app.py": SMALL["app.py"] + "\n"}),
    "its files are no longer at": lambda top: (top / "app").rename(top / "moved"),
    "lib's sources have changed": lambda top: write(top / "lib", as_lib(OLD)),
    "its environment has another version of lib": lambda top: [
        shutil.rmtree(top / "app-env/site-packages"),
        install_into(top / "app-env/site-packages", "lib", "2", as_lib(NEW)),
    ],
}


@pytest.mark.parametrize("cause", CHANGES)
def test_what_is_not_as_it_was_scanned_is_judged_by_the_index_and_is_a_gap(small, db, tmp_path, cause):
    CHANGES[cause](tmp_path)
    rows = small.impact(to="lib@2")
    assert [(row.location, row.verdict, row.path) for row in rows] == [("app.py:3", "may_break", "lib.count")]
    assert [cause in gap.description and gap.projects for gap in rows.gaps] == [("app",)]
    gate = ("impact", "--to", "lib@2", "--fail-on", "breaks")
    assert "Scan it as it is now, or accept this with --no-recheck" in run(*gate, db=db, status=3).stderr
    assert "mypy did not check app again" in run(*gate, "--no-recheck", db=db).stderr


def test_a_changed_project_without_a_changed_value_is_no_gap(index, tmp_path):
    scan_upgrade(index, tmp_path, {"app.py": "import lib\nlib.narrowed()"}, as_lib(OLD), as_lib(NEW))
    write(tmp_path / "app", {"new.py": ""})
    rows = index.impact(to="lib@2")
    assert (list(rows), rows.gaps, list(rows.judged)) == ([], (), [JudgedProject("app", None, False)])
    assert any("mypy did not check app again" in note for note in rows.notes)


def test_an_editable_library_that_was_changed_in_place_does_not_pass_for_the_old_one(index, tmp_path):
    site = install_into(
        tmp_path / "env/site-packages", "lib", "1", {"lib.pth": str(write(tmp_path / "lib", as_lib(OLD)))}
    )
    index.scan(write(tmp_path / "app", SMALL), env=site)
    index.scan(write(tmp_path / "lib", as_lib(NEW)), label="2")
    assert ["editable install" in gap.description for gap in index.impact(to="lib@2").gaps] == [True]


def test_commits_are_checked_as_they_were(index, tmp_path):
    site = install_into(tmp_path / "site-packages", "lib", "1", as_lib(OLD))
    for name, files in (("app", SMALL), ("lib", as_lib(NEW))):
        repository(tmp_path / name, files)
        index.scan(tmp_path / name, revs=["HEAD"], label="2", env=site if name == "app" else None)
        write(tmp_path / name, dict.fromkeys(files, ""))
    assert [row.verdict for row in index.impact(to="lib@2", scope=Scope(["app@2"]))] == ["breaks"]


def test_a_failed_check_stops_no_other_and_is_a_gap(small, tmp_path):
    scan_app(small, tmp_path / "slow", {"slow.py": "import lib\nlib.narrowed()"}, as_lib(OLD), timeout=60)
    with small._database.writing() as connection:
        connection.exec_driver_sql(
            """UPDATE ti_snapshot SET recipe = replace(recipe, '"timeout": 60', '"timeout": 0.001')"""
        )
    rows = small.impact(to="lib@2", jobs=2)
    assert [(row.projects, row.verdict) for row in rows] == [(("app",), "breaks")]
    assert [(gap.projects, "did not finish in time" in gap.description) for gap in rows.gaps] == [(("slow",), True)]


def test_a_project_s_plugins_run_only_with_a_new_permission(index, tmp_path):
    mark = tmp_path / "ran"
    plugin = f"open({str(mark)!r}, 'w').close()\nfrom mypy.plugin import Plugin\ndef plugin(version): return Plugin"
    files = {**SMALL, "mypy.ini": "[mypy]\nplugins = own.py", "own.py": plugin}
    scan_app(index, tmp_path / "app", files, as_lib(OLD), trust_config=True)
    index.scan(write(tmp_path / "lib", as_lib(NEW)), label="2")
    mark.unlink()
    plain = index.impact(to="lib@2")
    assert ([row.verdict for row in plain], mark.exists()) == (["breaks"], False)
    assert any("without the configuration of the scan" in note for note in plain.notes)
    assert [row.verdict for row in index.impact(to="lib@2", trust_config=True)] == ["breaks"]
    assert mark.exists()


def test_no_secret_is_kept_with_an_error(index, db, tmp_path):
    old, new = (
        f"from typing import Literal\ndef login(word: {it}) -> None: ..." for it in ("str", "Literal['a', 'b']")
    )
    app = "from typing import Final\nimport lib\nPASSWORD: Final = 'hunter2-x9'\nlib.login(PASSWORD)"
    scan_upgrade(index, tmp_path, {"app.py": app}, as_lib(old), as_lib(new))
    rows = index.impact(to="lib@2")
    assert [row.location for row in rows] == ["app.py:4"]
    assert "hunter2" not in repr([rows, column(index, "SELECT errors FROM ti_recheck")])


def test_the_summary_says_how_much_was_judged(small, db):
    assert "Judged app: mypy checked it again." in run("impact", "--to", "lib@2", db=db).stderr
    judged = records("impact", "--to", "lib@2", "--judged", "--no-recheck", db=db)
    assert judged == [{"project": "app", "resolved_percent": None, "is_rechecked": False}]


def test_on_a_cluster(small, tmp_path):
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, local_directory=str(tmp_path / "dask")) as cluster:
        assert [row.verdict for row in small.impact(to="lib@2", scheduler=cluster.scheduler_address)] == ["breaks"]


CALLS = """
    from typing import overload
    def count() -> int: return 1
    def take(first: int, second: int) -> None: ...
    def opt(flag: int = 0, *, size: int = 0) -> int: return 1
    def one(value: int) -> None: ...
    def gone() -> None: ...
"""
LATER_CALLS = """
    from typing import Any, overload
    def count() -> str: return ""
    def take(first: int, second: str) -> None: ...
    def opt(flag: int = 0, **more: int) -> int: return 1
    @overload
    def one(value: int) -> None: ...
    @overload
    def one(value: bytes) -> None: ...
    def one(value: Any) -> None: ...
"""


def test_each_fault_of_a_statement_is_its_own_row(index, tmp_path):
    source = """
        import lib
        def own(first: int, second: int) -> None: ...
        own("x", lib.count())  # type: ignore  # breaks: `lib.count`
        lib.take("x", 1)  # type: ignore  # breaks: passes `int` as `second`
        lib.one(None)  # type: ignore
        listed = [
            lib.opt(size=1),  # may_break: falls into `**more`
            lib.gone,  # breaks: `lib.gone` no longer exists
            own(1, lib.count()),  # breaks: `lib.count`
        ]
        lib.take(  # breaks: passes `int` as `second`
            1,
            2,
        )
    """
    rows = scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(CALLS), as_lib(LATER_CALLS)).impact(to="lib@2")
    assert_as_commented(rows, {"app.py": source})


def test_a_new_override_passes_on_the_keywords_that_its_base_still_names(index, tmp_path):
    old = """
        class Field:
            def __init__(self, null: bool = False, rel: int = 0) -> None: ...
        class Text(Field): ...
    """
    new = """
        class Field:
            def __init__(self, null: bool = False) -> None: ...
        class Text(Field):
            def __init__(self, *args: object, collation: str = "", **kwargs: object) -> None: ...
    """
    source = """
        import lib
        lib.Text(null=True)
        lib.Text(rel=1)  # may_break: falls into `**kwargs`
    """
    rows = scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(old), as_lib(new)).impact(to="lib@2")
    assert_as_commented(rows, {"app.py": source})


def test_a_lost_name_breaks_the_assignment_of_an_alias_and_not_its_calls(index, tmp_path):
    old = """
        def gone() -> None: ...
        class Case:
            def old_name(self) -> None: ...
    """
    source = """
        import lib
        short = lib.gone  # breaks: `lib.gone` no longer exists
        short()
        class Own(lib.Case):
            if not hasattr(lib.Case, "new_name"):
                new_name = lib.Case.old_name  # may_break: the code guards against that
            def run(self) -> None:
                self.new_name()
                self.old_name()  # breaks: no longer has `old_name`
    """
    new = "class Case:\n    def new_name(self) -> None: ..."
    rows = scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(old), as_lib(new)).impact(to="lib@2")
    assert_as_commented(rows, {"app.py": source})


@pytest.mark.parametrize("checks_again", [False, True])
def test_a_metaclass_does_not_make_up_for_a_lost_special_method(index, tmp_path, checks_again):
    old = """
        class Tool:
            def __call__(self) -> int: return 1
            def __or__(self, other: int) -> int: return 1
        tool: Tool = Tool()
        class Meta(type):
            def __len__(cls) -> int: return 1
        class Sized(metaclass=Meta):
            __name__: str = "sized"
            def __len__(self) -> int: return 1
        class Plain(metaclass=Meta): ...
    """
    new = old.replace("__call__", "run").replace("__or__", "join")
    new = new.replace("__name__", "name").replace("__len__(self)", "size(self)")
    new = new.replace("Plain(metaclass=Meta)", "Plain")
    source = """
        import lib
        lib.tool()  # breaks: `lib.Tool` no longer has `__call__`
        lib.tool | 1  # breaks: `lib.Tool` no longer has `__or__`
        len(lib.Sized())  # breaks: `lib.Sized` no longer has `__len__`
        len(lib.Plain)  # breaks: `lib.Plain` no longer has `__len__`
        print(len(lib.Sized), lib.Sized.__name__)
    """
    scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(old), as_lib(new))
    assert_as_commented(index.impact(to="lib@2", recheck=checks_again), {"app.py": source})


def test_a_class_that_is_only_guessed_may_break(index, tmp_path):
    old = "class Table:\n    def transform(self) -> None: ..."
    source = """
        import lib
        def followed(table):
            table.transform()  # breaks: no longer has `transform`
        def guessed(table):
            table.transform()  # may_break: guessed from its members
        followed(lib.Table())
    """
    scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(old), as_lib(old.replace("transform", "alter")))
    assert_as_commented(index.impact(to="lib@2"), {"app.py": source})


def test_deprecations_are_counted_only_if_they_were_looked_for(small):
    for count in (impact_by_project, impact_by_change):
        rows = small.impact(to="lib@2", recheck=False)
        assert {total.deprecated for total in (*count(rows), *count(list(rows)))} == {None}
        assert {total.deprecated for total in count(small.impact(to="lib@2", recheck=False, deprecations=True))} == {0}


def test_an_error_without_a_known_change_may_come_from_a_new_annotation(index, tmp_path):
    old = "class Box:\n    def __getattr__(self, name): return 1"
    new = "class Box:\n    def __getattr__(self, name: str) -> str: return ''"
    source = """
        import lib
        def plain():
            lib.Box().anything.real  # may_break: may only have gained some
    """
    rows = scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(old), as_lib(new)).impact(to="lib@2")
    assert_as_commented(rows, {"app.py": source})


def test_a_package_named_like_a_standard_one_inherits_from_the_new_bases(index, tmp_path):
    old = "class First:\n    def run(self) -> None: ...\nclass Base(First): ..."
    new = "class First: ...\nclass Other:\n    def run(self) -> None: ...\nclass Base(Other): ...\n"
    source = """
        import lib
        class Own(lib.Base):
            def start(self) -> None:
                self.run()
        lib.First().run()  # breaks: no longer has `run`
    """
    files = {"profile/__init__.py": "", "profile/views.py": source}
    assert_as_commented(scan_upgrade(index, tmp_path, files, as_lib(old), as_lib(new)).impact(to="lib@2"), files)


def test_a_chosen_module_keeps_the_errors_of_what_it_defines(index, tmp_path):
    old, new = ({**as_lib("from lib.core import count as count"), "lib/core.py": it} for it in (CALLS, LATER_CALLS))
    scan_upgrade(index, tmp_path, SMALL, old, new)
    assert [row.verdict for row in index.impact(to="lib@2", modules=["lib.core"])] == ["breaks"]


def test_the_index_keeps_its_rows_where_mypy_reads_a_copy_or_stubs(index, tmp_path):
    source = """
        import lib
        lib.count()  # may_break: a value whose type has changed
        lib.take(1, 2)  # breaks: `second`
    """
    index.scan(write(tmp_path / "lib", as_lib(CALLS)), label="1")
    index.scan(write(tmp_path / "vendoring", {"vendoring.py": source, **as_lib(CALLS)}))
    install_into(tmp_path / "stubbed-env/site-packages", "types-lib", "1", {"lib-stubs/__init__.pyi": CALLS})
    scan_app(index, tmp_path / "stubbed", {"stubbed.py": source}, as_lib(CALLS))
    index.scan(write(tmp_path / "lib", as_lib(LATER_CALLS)), label="2")
    rows = index.impact(to="lib@2")
    assert_as_commented(rows, {"vendoring.py": source, "stubbed.py": source})
    assert any(note.startswith("In stubbed, vendoring, mypy reads stubs or a copy for lib") for note in rows.notes)


def test_an_update_without_the_check_keeps_what_the_check_found(small, tmp_path):
    accepted = {"to": "lib@2", "baseline": tmp_path / "accepted.jsonl"}
    small.impact(**accepted, update_baseline=True)
    small.impact(**accepted, update_baseline=True, recheck=False)
    assert list(small.impact(**accepted)) == []


def test_a_library_that_only_gains_types_breaks_no_function_without_annotations(index, tmp_path):
    source = """
        import lib
        def plain():
            lib.name().real  # may_break: may only have gained some
            lib.count().real  # breaks: `lib.count`
        def typed() -> None:
            lib.name().real  # breaks: `lib.name`
    """
    old, new = f"{CALLS}    def name(): ...", f"{LATER_CALLS}    def name() -> str: return ''"
    rows = scan_upgrade(index, tmp_path, {"app.py": source}, as_lib(old), as_lib(new)).impact(to="lib@2")
    assert_as_commented(rows, {"app.py": source})
