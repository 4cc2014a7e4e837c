"""Code that plain mypy passes over, and names that code spells without an attribute. One scan serves all tests."""

import shutil
from dataclasses import replace

import pytest
from support import column, rows, view_rows
from support.databases import only_sqlite
from support.mypy_runs import write
from support.scans import scanned

import typeindex
from benchmark.completeness import LOCAL, Tally, check_project
from typeindex.quality.locations import ViolationPlace, locate_violations
from typeindex.scan.records import ScanRequest
from typeindex.scan.run import scanning

pytestmark = pytest.mark.stdlib("binary")

CHAIN = "f = f or f or util.helper; " * 40
"""Copying what `f` holds at each step would take for ever."""
INSTALLED = {
    "fast.py": "def pack(data, level=1): ...\nclass Packer:\n    def run(self): ...\n",
    "winlib.py": "class Window:\n    def show(self, modal: bool) -> None: ...\n",
    "plugged.py": "",
}
FILES = {
    "app/__init__.py": "",
    "app/util.py": """
        def helper(size: int = 0) -> int: return size
        def after_assert() -> None: ...
        def beside_stub() -> None: ...
        def never() -> None: ...
    """,
    "app/high.py": "def show(text: str) -> None: ...\n",
    "app/slow.py": "def pack(data, size=0): ...\nclass Packer:\n    def run(self): ...\n",
    "app/posix.py": "def lock() -> None: ...\n",
    "app/windows.py": "def lock() -> None: ...\n",
    "app/ignored.py": """
        #!/usr/bin/env python
        # type: ignore
        from app.util import helper
        def first(text: str) -> int:
            return helper(text).bit_length()  # type: ignore[misc]
    """,
    "app/coded.py": "# type: ignore[attr-defined]\ndef second() -> int: return ''.upper()\n",
    "app/silenced.py": """
        # mypy: ignore-errors
        from app.util import helper
        def third() -> str:
            "Its docstring."
            value = helper()
            return value.bit_count()
    """,
    "app/asserted.py": """
        import sys
        from app import util
        wrong: int = "before"
        assert sys.platform == "win32"; util.after_assert()
        import decimal
        TEXT = '''
        assert kept
        '''
        assert sys.version_info < (3,), "é"
        def late() -> int: return util.helper("after")
        assert late
    """,
    "app/branches.py": """
        import importlib, os, sys
        from importlib import import_module as load
        from typing import TYPE_CHECKING
        if sys.platform == "win32":
            from app.high import show
            import winlib, absent_here
            from app.windows import *
            def windows_only(window: winlib.Window):
                show("w"), window.show(True), absent_here.call()
        else:
            from app.posix import *
        if TYPE_CHECKING or os.environ.get("DOCS"):
            import decimal
        if TYPE_CHECKING and os.environ:
            import fractions
        else:
            import statistics
        if not TYPE_CHECKING:
            import csv
        else:
            import array
        def dynamic(name):
            importlib.import_module("app.util"), load(".slow", __package__), __import__("plugged")
            importlib.import_module("nowhere.near"), importlib.import_module(name), load("os")
        def locks():
            lock()
            if sys.platform == "win32":
                def inner() -> int: ...
                print(inner())
        lazy = lambda: __import__("app", globals(), locals(), ["ignored", "nothing"], 0)
        if sys.platform == "win32":
            from app.inner import part
            part.later()
    """,
    "app/fallbacks.py": """
        import sys
        try:
            from fast import pack, Packer
        except ImportError:
            from app.slow import pack, Packer
        try:
            import ujson as json
        except ImportError:
            import json
        def show(text): ...
        try:
            from app.high import show
        except ImportError:
            pass
        if sys.platform == "win32":
            from app.windows import lock
            def on_windows(): lock()
        else:
            from app.posix import lock
            def elsewhere(): lock()
        from app.util import helper as last
        def early(): last()
        from app.util import never as last
        def packs(): pack(b"", 9)
        def annotated(packer: Packer): ...
        def loads(): json.loads("1")
        def shows(): show("x")
        def shadowed(): last()
        def instance(packer: Packer): packer.run()
    """,
    "app/compatible.py": """
        from app import fallbacks
        from app.fallbacks import Packer, json
        def module(): json.dumps(1)
        def function(): fallbacks.pack(b"")
        def instance(): Packer().run()
    """,
    "app/aliases.py": f"""
        import functools, subprocess
        from app import high, slow, util
        shared = util.helper
        hook = None
        def default(_run=subprocess.run): _run("ls", shell=True)
        def partial(): return functools.partial(slow.pack, 1)
        def unpacked():
            a, *rest, b = high.show, 1, 2, util.helper
            b(1)
        def chosen(flag): (f := high.show if flag else slow.pack); f("x")
        def reassigned():
            f = high.show
            f = slow.pack
            f("x")
        def forgotten(other):
            f = high.show
            f = other
            f("x")
        def looped():
            f = high.show
            for g in (util.helper, util.never):
                f(g())
                f = slow.pack
        def closure():
            f = None
            later = lambda: f("x")
            f = high.show
        def chained(flags):
            f = util.never
            {CHAIN}
            f()
        def hooked(): hook()
        def install():
            global hook
            hook = util.helper
        class Runner:
            def attribute(self): self._run("ls", check=True)
            def __init__(self, run=None, start=subprocess.call):
                self._run = run or subprocess.run
                self.start = start
            def method(self, speed): ...
            other = method
    """,
    "app/afar.py": """
        from app import aliases
        def variable(): aliases.shared(7)
        def member(runner: aliases.Runner): runner.other(3)
        def attribute(runner: aliases.Runner): runner.start("ls", shell=True)
    """,
    "app/spelled.py": """
        import dataclasses
        from typing import AnyStr, NamedTuple, TypedDict
        __all__ = ["shout", "Job"]
        __all__ += ["Pet"]
        def shout() -> None: ...
        class Hit: ...
        class Owner: ...
        def scan(s: AnyStr):
            hits: list[Hit] = []
        Pet = NamedTuple("Pet", [("owner", "Owner")])
        class Config(TypedDict):
            host: str
        class Wider(Config): ...
        def inherited(wider: Wider):
            wider.update(host="x")
            match wider:
                case {"host": _}: ...
        @dataclasses.dataclass
        class Job:
            retries: int = 0
        class Plain:
            __slots__ = ("size",)
            def __init__(self, size: int) -> None: self.size = size
        def keys(config: Config, plain: dict[str, str]):
            config["host"], config.get("host"), "host" in config, plain["host"]
            config["host"] = "x"
            made: Config = {"host": "x"}
            Config(host="x")
        def fields(job: Job, pet: Pet):
            Job(retries=1), dataclasses.replace(job, retries=2), pet._replace(owner=Owner()), Plain(size=1)
    """,
    "app/dropped.py": """
        import functools, sys, typing
        from collections import namedtuple
        from app import high, slow
        class Screen:
            def clear(self) -> None: ...
            if sys.platform == "win32":
                @functools.cache
                def size(self, packer: slow.Packer):
                    import getpass
                    return high.show("w"), self.clear(), getpass.getuser()
            else:
                @functools.cache
                def size(self, packer): ...
        class Row(namedtuple("Base", "key")):
            def __new__(cls): return super().__new__(cls, 1)
            def first(self): return self.key
            if not typing.TYPE_CHECKING:
                name = "x"
                other = name
        @typing.no_type_check
        def unchecked(screen: Screen): ...
        class Twice(typing.TypedDict):
            key: int
            key: Row
        def no_types(a: list[slow.pack("é", size=1)], b: int or str): ...
    """,
    "app/stubbed.pyi": "import datetime\nclass Box:\n    def get(self) -> int: ...\ndef f(size: int) -> None: ...\n",
    "app/stubbed.py": """
        import functools, textwrap
        from . import util
        class Box:
            def get(self): return _private(self.get())
        def _private(value): return textwrap.dedent("").upper()
        @functools.cache
        def f(size):
            util.beside_stub(), f(1)
    """,
    "app/inner/__init__.pyi": "",
    "app/inner/__init__.py": "from .part import piece\nfrom ..util import helper\npiece(helper())\n",
    "app/inner/part.py": "def piece(size): ...\n",
}


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("unseen"), FILES, INSTALLED) as add:
        yield add


@pytest.fixture
def app(seeded_db, add):
    with typeindex.open(seeded_db("unseen", add)) as index:
        yield index


def called_by(index, user):
    """What the function calls by name, outside the builtins."""
    query = """
        SELECT coalesce(o.target, o.written_path) FROM occurrences o JOIN calls USING (snapshot_id, occurrence_id)
        WHERE o.user_fullname = :user AND NOT o.is_implicit AND coalesce(o.target, '') NOT LIKE 'builtins.%'"""
    return sorted(column(index, query, user=f"app.{user}"))


def references(index, name):
    return [(found.role, found.user_fullname.rpartition(".")[2]) for found in index.occurrences(name)]


def imports_of(index, module):
    query = "SELECT imported, kind, is_suppressed, is_dynamic FROM imports WHERE module = :module"
    return {
        name: (kind, bool(missing), bool(dynamic)) for name, kind, missing, dynamic in rows(index, query, module=module)
    }


def test_pythons_parser_finds_nothing_that_has_no_row(app, add):
    tally = Tally()
    check_project(app, "app", add.workspace.places.top, tally)
    assert tally.unexplained == []
    assert tally.files == sum(path.endswith(".py") for path in FILES)
    assert tally.explained[LOCAL] > 0
    assert app.verify() == []


def test_the_check_finds_what_an_index_lacks(app, add, tmp_path):
    top = shutil.copytree(add.workspace.places.top, tmp_path / "edited")
    with (top / "app/high.py").open("a") as file:
        file.write("import os\ndef more(local): local(os.sep, show())\n")
    tally = Tally()
    check_project(app, "app", top, tally)
    assert sorted(found[1:] for found in tally.unexplained) == [
        (2, "import", "os"),
        (3, "attribute", "sep"),
        (3, "call", "show"),
        (3, "name", "os"),
    ]


def test_a_silenced_file_is_indexed_and_walked_and_only_its_errors_are_unknown(app):
    query = "SELECT fullname FROM functions WHERE module IN ('app.ignored', 'app.coded', 'app.silenced')"
    assert sorted(column(app, query)) == ["app.coded.second", "app.ignored.first", "app.silenced.third"]
    query = "SELECT target FROM calls WHERE user_fullname = :user ORDER BY line, col"
    assert column(app, query, user="app.ignored.first") == ["app.util.helper", "builtins.int.bit_length"]
    assert column(app, query, user="app.silenced.third") == ["app.util.helper", "builtins.int.bit_count"]
    unknown = column(app, "SELECT module FROM modules WHERE origin = 'first_party' AND NOT has_diagnostics")
    assert sorted(unknown) == ["app.coded", "app.ignored", "app.silenced"]
    assert rows(app, "SELECT line, docstring FROM symbols WHERE name = 'third'") == [(3, "Its docstring.")]
    assert column(app, "SELECT module FROM modules WHERE origin = 'first_party' AND NOT has_occurrences") == []


def test_code_after_a_failing_assert_is_there_without_its_errors(app):
    assert [call.location for call in app.calls("app.util.after_assert")] == ["app/asserted.py:4:38"]
    assert called_by(app, "asserted.late") == ["app.util.helper"]
    assert "decimal" in imports_of(app, "app.asserted")
    assert column(app, "SELECT line FROM diagnostics WHERE module = 'app.asserted'") == [3]


def test_imports_count_wherever_they_stand(app):
    top, for_checkers = ("top_level", False, False), ("type_checking", False, False)
    dynamic = ("in_function", False, True)
    assert imports_of(app, "app.branches") == {
        **dict.fromkeys(("importlib", "os", "sys", "typing", "decimal", "statistics", "csv", "winlib"), top),
        **dict.fromkeys(("app.high", "app.windows", "app.posix", "app.inner", "app.inner.part"), top),
        **dict.fromkeys(("fractions", "array"), for_checkers),
        **dict.fromkeys(("app", "app.util", "app.slow", "app.ignored", "plugged"), dynamic),
        **dict.fromkeys(("nowhere", "nowhere.near"), ("in_function", True, True)),
        "absent_here": ("top_level", True, False),
    }
    assert ("import", "dynamic") in references(app, "app.slow")
    # What only another platform imports, or only a call, need not be installed here.
    assert column(app, "SELECT reason FROM problems") == ["mypy did not find ujson, so what comes from it is Any"]


def test_another_platforms_branch_is_resolved(app):
    assert called_by(app, "branches.windows_only") == ["absent_here.call", "app.high.show", "winlib.Window.show"]
    assert called_by(app, "branches.locks") == ["app.posix.lock", "app.windows.lock"]


def test_what_mypys_parser_drops_is_walked(app):
    assert called_by(app, "dropped.Screen.size") == ["app.dropped.Screen.clear", "app.high.show", "getpass.getuser"]
    assert column(app, "SELECT line FROM decorators WHERE fullname = 'app.dropped.Screen.size' ORDER BY line") == [
        7,
        12,
    ]
    assert imports_of(app, "app.dropped")["getpass"] == ("in_function", False, False)
    assert references(app, "app.dropped.Screen") == [("annotation", "unchecked")]
    assert called_by(app, "dropped.no_types") == ["app.slow.pack"]
    assert references(app, "app.dropped.Row") == [("annotation", "dropped")]
    assert references(app, "app.dropped.Row.key") == [("read", "first")]


@pytest.mark.parametrize(
    ("user", "called"),
    [
        ("fallbacks.packs", ["app.slow.pack", "fast.pack"]),
        ("fallbacks.loads", ["json.loads", "ujson.loads"]),
        ("fallbacks.shows", ["app.fallbacks.show", "app.high.show"]),
        ("fallbacks.on_windows", ["app.windows.lock"]),
        ("fallbacks.elsewhere", ["app.posix.lock"]),
        ("fallbacks.instance", ["app.slow.Packer.run", "fast.Packer.run"]),
        ("compatible.module", ["json.dumps"]),
        ("compatible.function", ["app.slow.pack", "fast.pack"]),
        ("compatible.instance", ["app.slow.Packer", "app.slow.Packer.run", "fast.Packer", "fast.Packer.run"]),
        ("fallbacks.early", ["app.util.helper", "app.util.never"]),
        ("fallbacks.shadowed", ["app.util.never"]),
        ("aliases.default", ["subprocess.run"]),
        ("aliases.unpacked", ["app.util.helper"]),
        ("aliases.chosen", ["app.high.show", "app.slow.pack"]),
        ("aliases.reassigned", ["app.slow.pack"]),
        ("aliases.forgotten", []),
        ("aliases.looped", ["app.high.show", "app.slow.pack", "app.util.helper", "app.util.never"]),
        ("aliases.closure", ["app.high.show"]),
        ("aliases.chained", ["app.util.helper", "app.util.never"]),
        ("aliases.hooked", ["app.aliases.hook", "app.util.helper"]),
        ("aliases.Runner.attribute", ["app.aliases.Runner._run", "subprocess.run"]),
        ("afar.variable", ["app.aliases.shared", "app.util.helper"]),
        ("afar.member", ["app.aliases.Runner.method", "app.aliases.Runner.other"]),
        ("afar.attribute", ["app.aliases.Runner.start", "subprocess.call"]),
    ],
)
def test_a_call_has_a_row_for_all_that_its_name_may_be(app, user, called):
    assert called_by(app, user) == called


def test_each_target_binds_the_arguments_to_its_own_parameters(app):
    def bound(user, target):
        query = """
            SELECT parameter, parameter_position
            FROM call_arguments a JOIN occurrences o USING (snapshot_id, occurrence_id)
            WHERE user_fullname = :user AND a.target = :target ORDER BY position, parameter_position"""
        return rows(app, query, user=f"app.{user}", target=target)

    assert bound("fallbacks.packs", "fast.pack") == [("data", 0), ("level", 1)]
    assert bound("fallbacks.packs", "app.slow.pack") == [("data", 0), ("size", 1)]
    assert bound("afar.variable", "app.util.helper") == [("size", 0)]
    assert bound("afar.attribute", "subprocess.call")[1:] == [("shell", None)]
    assert bound("afar.member", "app.aliases.Runner.method") == [("speed", 1)]
    assert ("annotation", "annotated") in references(app, "app.slow.Packer")
    assert ("annotation", "annotated") in references(app, "fast.Packer")


def test_calls_finds_the_arguments_that_go_through_an_alias(app):
    def users(name, **conditions):
        return [(call.user_fullname.rpartition(".")[2], call.is_certain) for call in app.calls(name, **conditions)]

    assert users("subprocess.run", with_=["shell=True"]) == [("default", True)]
    assert users("subprocess.call", with_=["shell=True"]) == [("attribute", True)]
    assert ("partial", True) in users("app.slow.pack", with_=["data=1"])
    assert ("partial", False) in users("app.slow.pack", without=["size"])


def test_calls_says_where_a_function_is_handed_on(app):
    assert "passed or stored as a value in 1 place" in " ".join(app.calls("subprocess.call").notes)
    assert app.calls("app.util.after_assert").notes == ()


def test_strings_and_keywords_that_name_a_definition_are_references(app):
    assert references(app, "app.spelled.Hit") == [("annotation", "scan")]
    assert references(app, "app.spelled.Owner") == [("annotation", "spelled"), ("call", "fields")]
    assert references(app, "app.spelled.Config.host") == [
        *[("keyword", "inherited"), ("read", "inherited")],
        *[("read", "keys")] * 3,
        *[("write", "keys"), ("keyword", "keys"), ("keyword", "keys")],
    ]
    assert references(app, "app.spelled.Job.retries") == [("keyword", "fields")] * 2
    assert references(app, "app.spelled.Pet.owner") == [("keyword", "fields")]
    assert references(app, "app.spelled.Plain.size") == [("listed", "spelled"), ("write", "__init__")]
    assert [(found.location, found.role) for found in app.occurrences("app.spelled.shout")] == [
        ("app/spelled.py:3:13", "listed")
    ]
    assert ("listed", "spelled") in references(app, "app.spelled.Pet")
    assert app.uses("app.spelled.shout") == []


def test_what_only_such_code_uses_is_not_unused(app):
    unused = {found.fullname for found in app.unused()}
    used = {"util.after_assert", "util.beside_stub", "slow.pack", "windows.lock", "spelled.Hit", "inner.part.piece"}
    assert not unused & {f"app.{name}" for name in used}
    assert "app.spelled.scan" in unused


def test_a_source_beside_a_stub_is_walked_in_the_stubs_names(app, tmp_path):
    query = """
        SELECT path, line, user_fullname, target, written_path FROM occurrences
        WHERE module = 'app.stubbed' AND role = 'call'"""
    assert sorted(rows(app, query), key=str) == [
        ("app/stubbed.py", 4, "app.stubbed.Box.get", "app.stubbed.Box.get", "app.stubbed.Box.get"),
        ("app/stubbed.py", 4, "app.stubbed.Box.get", None, "app.stubbed._private"),
        ("app/stubbed.py", 5, "app.stubbed._private", "builtins.str.upper", "builtins.str.upper"),
        ("app/stubbed.py", 5, "app.stubbed._private", "textwrap.dedent", "textwrap.dedent"),
        ("app/stubbed.py", 8, "app.stubbed.f", "app.stubbed.f", "app.stubbed.f"),
        ("app/stubbed.py", 8, "app.stubbed.f", "app.util.beside_stub", "app.util.beside_stub"),
    ]
    assert [call.location for call in app.calls("app.inner.part.piece")] == ["app/inner/__init__.py:3:1"]
    assert [found.target for found in app.named_at("app/stubbed.py:8:10")] == ["app.util.beside_stub"]
    assert [found.role for found in app.named_at("app/stubbed.pyi:4")] == ["definition"]
    lines = dict(rows(app, "SELECT imported, line FROM imports WHERE module = 'app.stubbed'"))
    assert lines == {"datetime": 1, "functools": None, "textwrap": None, "app": None, "app.util": None}
    assert rows(app, "SELECT fullname, line FROM decorators WHERE module = 'app.stubbed'") == [("app.stubbed.f", 6)]
    rule = write(tmp_path, {"rule.sql": "SELECT module, path, line FROM calls WHERE target = 'textwrap.dedent'"})
    with app._database.reading() as connection:
        places = locate_violations(connection, app.check([rule / "rule.sql"]).violations)
    assert places == [ViolationPlace("app", "app/stubbed.py", 5)]
    assert "beside_stub__" not in repr(view_rows(app))


@pytest.mark.parametrize(
    "edit",
    [
        {"app/stubbed.py": "from . import util\ndef f(size): util.never()\n"},
        {
            "app/stubbed.pyi": "def _private(value: int) -> str: ...\n",
            "app/high.py": "from app.slow import pack as show\n",
        },
        {"app/fallbacks.py": FILES["app/fallbacks.py"].replace("import json", "import pickle as json")},
        {"app/compatible.py": FILES["app/compatible.py"].replace("dumps", "dump")},
        {"app/inner/part.py": "def later(): ...\n"},
        {"nowhere/near.py": "", "absent_here.py": "def call(): ...\n", "app/ignored.py": "x: int = ''\n"},
    ],
    ids=["source", "stub and re-export", "a fallback", "its user", "only another platform's", "modules appear"],
)
def test_a_warm_scan_equals_a_cold_one(tmp_path, edit):
    def found(request):
        with scanning(request) as workspace:
            walked = dict(workspace.code), workspace.imports, workspace.inference_inputs
            return *walked, workspace.unfound, workspace.problems

    request = ScanRequest(write(tmp_path / "app", FILES), env=write(tmp_path / "site-packages", INSTALLED))
    before = found(request)
    write(request.path, edit)
    assert found(request) == found(replace(request, use_cache=False)) != before


@pytest.mark.real_child
def test_a_file_that_crashes_mypy_hard_or_stops_it_is_all_that_is_lost(tmp_path):
    files = {
        "deep.py": "total = " + " + ".join(["1"] * 60_000),
        "fine.py": "import deep\nprint(1)\n",
        "stubbed.py": "def (",
        "stubbed.pyi": "def f() -> None: ...\n",
    }
    with scanned(tmp_path, files) as add:
        problems = {problem.path: problem.reason for problem in add.workspace.problems}
        assert problems.keys() == {"deep.py", "stubbed.py"}
        assert problems["deep.py"] == "mypy crashed, so this file was left out: it is nested too deeply"
        assert [found.name for found in add.workspace.code["fine"].occurrences] == ["deep", "print"]
        assert not add.workspace.code["stubbed"].is_whole


@only_sqlite
def test_a_cache_in_which_mypy_emptied_a_file_has_lost_that_module(db, checked):
    source = {"lib.py": "def f() -> None: ...\n", "bare.py": "# type: ignore\n", "kept.py": "# type: ignore - x\ny = 1"}
    with typeindex.open(db) as index:
        assert index.ingest(checked(source), project="app", label="1").is_complete
        ignored = source | {"lib.py": f"# type: ignore\n{source['lib.py']}"}
        assert not index.ingest(checked(ignored), project="app", label="2").is_complete
        assert rows(index, "SELECT module, severity, code FROM problems") == [("lib", "error", "ignored")]
        changes = index.diff("app@1", "app@2")
        assert changes.gaps and "breaking" not in {change.severity for change in changes}


def test_an_excluded_file_that_only_another_python_imports_stays_out(tmp_path):
    files = {"main.py": "import sys\nif sys.version_info < (3,):\n    from old import show\n", "old.py": "print 1\n"}
    request = ScanRequest(write(tmp_path / "app", files), exclude=("old.py",))
    with scanning(request) as workspace:
        assert (workspace.problems, workspace.own_modules) == ((), {"main"})
    write(request.path, {"old.py": "def show(): ...\n"})
    for exclude, target in (((), "old.show"), (("old.py",), None)):
        with scanning(replace(request, exclude=exclude)) as workspace:
            assert workspace.code["main"].occurrences[-1].target == target
