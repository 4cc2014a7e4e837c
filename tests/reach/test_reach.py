"""`reach` against what really runs, through libraries, and as a gate."""

import json
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support import records, rows, run
from support.dashboards import as_reader
from support.databases import execute, only_sqlite
from support.indexes import IndexServer, install_into, use_only
from support.mypy_runs import JSON_FILES, write
from support.scans import scanned

import typeindex
from typeindex.mcp import tools
from typeindex.mcp.questions import ReachTool
from typeindex.web.app import create_app

SHOP = """
    from typing import Any, Protocol
    def sink(): ...
    def lonely(): ...
    def orphan(): lonely()
    class Base:
        def read(self): ...
        def load(self): self.read()
    class Tar(Base):
        def read(self): sink()
    class Zip(Base):
        def read(self): super().read()
    class Plain(Base): ...
    def opened() -> Base: return Tar()
    def apply(callback): callback()
    def callback(): sink()
    def wrapped(function):
        def wrapper():
            sink()
            function()
        return wrapper
    @wrapped
    def decorated(): ...
    class Shown:
        def __repr__(self):
            sink()
            return ""
    class Sized:
        @property
        def size(self): sink()
    class Visitor:
        def visit(self, kind): getattr(self, "see_" + kind)()
        def see_leaf(self): sink()
    class Drains(Protocol):
        def drain(self) -> None: ...
    class Pipe:
        def drain(self) -> None: sink()
    PIPE: Drains = Pipe()
    def flush(pipe: Drains): pipe.drain()
    def loose() -> Any: return eval("Pipe()")
    TABLE = {"a": callback}
    HOOKS = []
    def hook(function):
        HOOKS.append(function)
        return function
    @hook
    def hooked(): sink()
    def lazily():
        import eager
"""
CASES = {
    "direct": ("shop.sink()", True),
    "override": ("shop.opened().load()", True),
    "callback": ("shop.apply(shop.callback)", True),
    "decorator": ("shop.decorated()", True),
    "property": ("shop.Sized().size", True),
    "table": ("shop.TABLE['a']()", True),
    "import": ("shop.lazily()", True),
    "special": ("'%r' % [shop.Shown()]", False),
    "getattr": ("shop.Visitor().visit('leaf')", False),
    "protocol": ("shop.flush(shop.PIPE)", False),
    "unresolved": ("shop.loose().drain()", False),
    "registry": ("[each() for each in shop.HOOKS]", False),
    "lazy": ("lazy.anything", False),
    "not_lazy": ("lazy.defined()", None),
    "sibling": ("shop.Zip().read()", None),
    "other_receiver": ("shop.Plain().read()", None),
    "nothing": ("shop.Base()", None),
}
"""The body of each test, and whether it certainly gets to `sink`. None if it does not."""
MAIN = "if __name__ == '__main__':\n    print()\n"
FILES = {
    "shop.py": SHOP,
    "eager.py": "import shop\nshop.sink()\n",
    "typed.py": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import eager\n" + MAIN,
    "lazy.py": "import shop\ndef __getattr__(name): shop.sink()\ndef defined(): ...\n",
    "guarded.py": "if __name__ == '__main__':\n    import eager\n",
    "outer.py": "import guarded\n" + MAIN,
    "tool.py": "import eager\n" + MAIN,
    "test_shop.py": "import shop, lazy\n"
    + "".join(f"def test_{name}(): {body}\n" for name, (body, _) in CASES.items()),
}
TRACE = """
import json, shop, test_shop
ran = []
for name in [name for name in vars(test_shop) if name.startswith("test_")]:
    shop.sink = lambda: ran.append(name)
    getattr(test_shop, name)()
print(json.dumps(ran))
"""
LIB = {"lib/__init__.py": "from lib import inner\ndef get(): inner.verify()\n", "lib/inner.py": "def verify(): ...\n"}
USER = {"test_user.py": "import lib\ndef test_get(): lib.get()\ndef test_other(): ...\n"}
OTHER_FRAMEWORKS = {
    "web.py": "import aiohttp, flask, rq\nfrom tornado import web\n"
    "class Page(web.RequestHandler):\n    def get(self): aiohttp.ClientSession()\n"
    "@flask.Flask('web').route('/')\ndef home(): ...\ndef alone(): ...\n",
    "sanic/__init__.py": "import sanic\ndef run(): sanic.run()\n",
    "huey.py": "def task(function): ...\n",
    "jobs.py": "import huey\n@huey.task\ndef tidy(): ...\n",
    "test_web.py": "import bottle\nbottle.Bottle()\n",
}


@pytest.fixture
def fleet(seeded_db, tmp_path, check):
    def fill(index):
        for project, files in {
            "shop": FILES,
            "lost": {"m.py": "def f(): ...", "job.py": "def ("},
            "bare": USER,
            "other": OTHER_FRAMEWORKS,
        }.items():
            with scanned(tmp_path / project, files) as add:
                add(index, project)
        with scanned(tmp_path / "old", {"test_m.py": "def f(): ...\ndef test_f(): f()\n"}) as add:
            add(index, "old")
        of_old = "snapshot_id IN (SELECT snapshot_id FROM snapshots WHERE project = 'old')"
        execute(index._database.address, f"UPDATE ti_snapshot_module SET entry_set_id = NULL WHERE {of_old}")
        index.ingest(check(tmp_path / "cached", {"m.py": "def f(): ..."}, JSON_FILES, ("m.py",)), project="cached")

    return seeded_db("reach", fill)


def reach(fleet, *arguments):
    return records("reach", *arguments, "--project", "shop", db=fleet)


def test_it_lists_the_tests_that_really_run_the_function(fleet, tmp_path):
    folder = write(tmp_path / "run", FILES)
    ran = json.loads(subprocess.run([sys.executable, "-c", TRACE], cwd=folder, capture_output=True, check=True).stdout)
    listed = {
        row["detail"].partition("::")[2]: row["is_certain"] for row in reach(fleet, "shop.sink", "--from", "test")
    }
    assert set(listed) == set(ran)
    assert listed == {f"test_{name}": sure for name, (_, sure) in CASES.items() if sure is not None}


def test_a_row_has_a_shortest_path(fleet):
    (row,) = reach(fleet, "shop.sink", "--from", "test_shop.test_override")
    assert row["path"] == "test_shop.test_override > shop.Base.load > shop.Tar.read > shop.sink"
    assert row["steps"] == [
        "shop.Base.load (call at test_shop.py:3)",
        "shop.Tar.read (override at shop.py:7)",
        "shop.sink (call at shop.py:9)",
    ]
    (row,) = reach(fleet, "shop.lonely", "--from", "shop.orphan")
    assert (row["kind"], row["is_certain"]) == ("definition", True)
    assert "test_shop.test_property" in [row["fullname"] for row in reach(fleet, "shop.Sized")]


def test_a_script_runs_what_it_imports_but_not_for_type_checkers_or_another_script(fleet):
    found = [row["detail"] for row in reach(fleet, "shop.sink", "--from", "script")]
    assert found == ["python -m guarded", "python -m tool"]


def test_a_class_to_start_from_stands_for_its_methods(fleet):
    assert [row["fullname"] for row in reach(fleet, "shop.sink", "--from", "shop.Base")] == ["shop.Base.load"]
    assert "shop.orphan" in [row["fullname"] for row in reach(fleet, "shop.lonely", "--from", "shop")]


@pytest.mark.parametrize("narrowed", [("--from", "route"), ("--module", "nowhere"), ("--from", "test", "--no-tests")])
def test_the_gate_does_not_pass_without_an_entry_point_to_start_from(fleet, narrowed):
    said = run("reach", "shop.sink", "--project", "shop", *narrowed, "--fail-on", "possible", db=fleet, status=3).stderr
    assert "nothing to start from" in said


def test_the_views(fleet):
    with typeindex.open(fleet) as index:
        own = "project = 'shop' AND origin = 'first_party'"
        assert set(rows(index, f"SELECT fullname, class_fullname, overridden FROM overrides WHERE {own}")) == {
            ("shop.Tar.read", "shop.Tar", "shop.Base.read"),
            ("shop.Zip.read", "shop.Zip", "shop.Base.read"),
            ("shop.Shown.__repr__", "shop.Shown", "builtins.object.__repr__"),
        }
        assert set(rows(index, f"SELECT caller, callee, kind, path, line FROM call_edges WHERE {own}")) >= {
            ("shop.Tar.read", "shop.sink", "call", "shop.py", 9),
            ("shop.Base.read", "shop.Tar.read", "override", "shop.py", None),
            ("test_shop.test_callback", "shop.callback", "reference", "test_shop.py", 4),
            ("test_shop.test_property", "shop.Sized.size", "call", "test_shop.py", 6),
            ("tool", "eager", "import", "tool.py", 1),
            ("shop.lazily", "eager", "import", "shop.py", 48),
        }
        for view in ("entry_points", "call_edges"):
            assert rows(index, f"SELECT * FROM {view} WHERE project IN ('old', 'cached')") == []


def test_not_reached_says_what_was_not_looked_into(fleet):
    said = run("reach", "shop.lonely", "--project", "shop", "--fail-on", "possible", db=fleet).stderr
    assert "No entry point gets to shop.lonely" in said
    assert "used by shop.orphan, which no known code" in said
    assert "Not looked into" in said


@only_sqlite
def test_the_gate_and_bad_names(fleet):
    asked = ("reach", "shop.sink", "--project", "shop", "--from", "test_shop.test_special", "--fail-on")
    run(*asked, "reached", db=fleet)
    run(*asked, "possible", db=fleet, status=1)
    run("reach", "shop.sink", "--fail-on", "reached", "--limit", "1", db=fleet, status=1)
    assert "Did you mean shop.sink" in run("reach", "shop.sinc", db=fleet, status=2).stderr
    assert "Did you mean route" in run("reach", "shop.sink", "--from", "routes", db=fleet, status=2).stderr


@pytest.mark.parametrize(
    ("project", "name", "gap"),
    [
        ("lost", "m.f", "lost lost 1 module (job)"),
        ("cached", "m.f", "The occurrences of 1 module (cached) are unknown"),
        ("old", "test_m.f", "The entry points of 1 module (old) are unknown"),
        ("bare", "lib.get", "mypy did not find lib in bare"),
        ("other", "web.alone", "The routes that tornado may start in other are unknown"),
    ],
)
def test_the_gate_does_not_pass_with_a_gap(fleet, project, name, gap):
    command = ("reach", name, "--project", project, "--from", "route", "--fail-on", "possible")
    run(*command, "--allow-incomplete", db=fleet)
    said = run(*command, db=fleet, status=3).stderr
    assert gap in said
    assert "--allow-incomplete accepts" in said


@pytest.mark.parametrize(
    ("from_", "gaps"),
    [
        ((), ["routes that tornado", "tasks that huey", "tasks that rq"]),
        (("route",), ["routes that tornado"]),
        (("web.Page",), []),
    ],
)
def test_a_framework_that_is_not_read_is_a_gap_beside_rows_too(fleet, from_, gaps):
    with typeindex.open(fleet) as index:
        answer = index.reach("web.home", from_=from_, scope=typeindex.Scope(projects=["other"]))
    assert [gap.description.removeprefix("The ").partition(" may")[0] for gap in answer.gaps] == gaps


@pytest.mark.stdlib("scanned")
def test_it_goes_on_through_a_library_at_the_projects_version(db, tmp_path, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    asked = ("reach", "lib.inner.verify", "--project", "user", "--from", "test", "--fail-on", "reached")
    with closing(IndexServer(tmp_path / "public")) as server:
        use_only(monkeypatch, index_url=server.url)
        server.publish("lib", "2.0", files={**LIB, "lib/__init__.py": "def get(): ..."})
        site = install_into(tmp_path / "site-packages", "lib", "1.0", LIB)
        run("scan", write(tmp_path / "user", {**USER, "requirements.txt": "lib==1.0"}), "--env", site, db=db)
        run("scan", "--install", "lib==2.0", db=db)
        assert "Not looked into: the code of lib==1.0" in run(*asked, db=db).stderr
        assert "lib==1.0, which user needs, could not be" in run(*asked, "--scan-libraries", db=db, status=3).stderr
        server.publish("lib", "1.0", files=LIB)
        monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "later"))
        assert "Scanned lib==1.0" in run(*asked, "--scan-libraries", db=db, status=1).stderr
    (row,) = records(*asked, db=db, status=1)
    assert (row["path"], row["projects"]) == ("test_user.test_get > lib.get > lib.inner.verify", ["user"])


def test_the_tool_and_the_page(fleet):
    with typeindex.open(as_reader(fleet)) as index:
        reply = tools.call(
            index, ReachTool, {"name": "shop.sink", "from": "script", "projects": "shop"}, threading.Event()
        )
        assert "python -m tool" in str(reply)
        assert "test_direct" not in str(reply)
        page = create_app(index).test_client().get("/name/shop.sink?view=reach&project=shop").text
    assert "test_shop.py::test_override" in page
    assert "shop.Tar.read (override at shop.py:7)" in page
