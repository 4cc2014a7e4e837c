"""`impact` asks the code that runs whether a name exists. Python itself is the oracle for what a module has."""

import subprocess
import sys

import pytest
from support import column
from support.databases import only_sqlite
from support.mypy_runs import write
from support.upgrades import assert_as_commented, scan_upgrade

from typeindex.model import runtime
from typeindex.source.bound_names import BoundNames
from typeindex.source.served_names import served_names
from typeindex.source.sources_on_disk import SourcesOnDisk

OLD = {
    "lib/__init__.py": """
        class Admin:
            inlines = []
            limit = 1
        class BaseQuery:
            def paginate(self, page): ...
        class Table:
            def transform(self, rename=None): ...
            def plot(self, *args, **options): ...
            def check(self, value, strict=False): ...
            def append(self, row, ignore_index=False): ...
            def count(self, where=None): ...
            def unlike(self, other): ...
            notlike = unlike
    """,
    "lib/zone.py": """
        import warnings
        def __getattr__(name):
            if name not in ("utc", "kept"):
                raise AttributeError(name)
            warnings.warn(f"{name} is going. Use datetime's.", DeprecationWarning)
            return 0
    """,
    "lib/num/__init__.py": "from lib.num._core import *\nhidden = shown = 1",
    "lib/num/__init__.pyi": "shown: int\nfloat_: type",
    "lib/num/_core.py": "__all__ = ['product', 'prod', 'float_']\ndef product(): ...\ndef prod(): ...\nfloat_ = float",
    "lib/lazy.py": "class Moved: ...\nclass Gone: ...\nclass Unsure: ...",
    "lib/made.py": "ONE = 1",
    "lib/light.py": "from lib.made import ONE, ONE as UNIT",
    "lib/stale.py": "def f(): ...",
    "lib/stale.pyi": "def f() -> None: ...",
}
NEW = {
    "lib/__init__.py": """
        class Admin:
            inlines = ()
            limit = "all"
        class Query:
            def paginate(self, *, page): ...
        class Table:
            def reshape(self, rename=None): ...
            def check(self, *args, **kwargs): ...
            def count(self): ...
            def notlike(self, other): ...
    """,
    "lib/zone.py": "kept = 0",
    "lib/num/__init__.py": """
        from lib.num._core import *
        hidden = shown = 1
        _EXPIRED = {"float_": "Use `float64`."}
        def __getattr__(name):
            if name in _EXPIRED:
                raise AttributeError(f"{name} was removed. {_EXPIRED[name]}")
            raise AttributeError(name)
    """,
    "lib/num/__init__.pyi": "",
    "lib/light.py": "import typing\nif typing.TYPE_CHECKING:\n    from lib.zone import kept as ONE, kept as UNIT",
    "lib/stale.py": "",
    "lib/stale.pyi": "def f() -> None: ...",
    "lib/num/_core.py": "__all__ = ['prod']\ndef prod(): ...",
    "lib/lazy.py": """
        def __getattr__(name):
            if name == "Moved":
                return int
            raise AttributeError(name)
    """,
    "lib/made.py": "import enum\nglobals().update(enum.Enum('Numbers', 'ONE').__members__)",
}
APP = {
    "names.py": """
        from typing import TYPE_CHECKING
        from lib import made, num, zone
        from lib.zone import utc  # breaks: no longer exists [runtime] utc is going. Use datetime's.
        from lib.lazy import Moved
        zone.utc.real  # breaks: `lib.zone.utc`
        utc.real
        zone.kept
        num.product()  # breaks: `lib.num.product` no longer exists [runtime]
        num.prod(), num.hidden, num.never_there
        num.float_  # breaks: [runtime] float_ was removed. Use `float64`.
        num.shown  # breaks: no longer declares it to a type checker [typecheck]
        made.ONE  # may_break: may still make it at run time
        if hasattr(num, "product"):
            num.product()  # may_break: guards
    """,
    "typed.py": """
        from lib.light import ONE  # may_break: its module's source does not define it [runtime]
        from lib.stale import f  # may_break: its module's source does not define it
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            from lib.lazy import Gone  # breaks: no longer exists [typecheck]
            from lib.light import UNIT
    """,
    "members.py": """
        import lib
        class Own(lib.Admin):
            inlines = [1]
        def use(admin: lib.Admin) -> int:
            admin.inlines = [2]
            return admin.limit
        def inferred(table):
            table.transform()  # breaks: `lib.Table` no longer has `transform` [runtime]
        inferred(lib.Table())
        lib.Table().notlike(1)
        lib.Table().check(1, strict=True)
    """,
    "unknown.py": """
        def unknown(value, rows, other):
            value.things[0].transform()  # may_break: the class of the value is unknown
            rows.first.append(1)
            rows.second.append(1, ignore_index=True)  # may_break: `append`
            other.a.count("x")
            other.b.count(where=1)  # may_break: `where`
            other.c.transform(1, 2, 3)
            other.d.plot(color="red")
            other.e.paginate(1)  # may_break: passes `page` by position
        class Company: ...
        def typed(company: Company):
            company.transform()
        class Axes:
            def plot(self, **style): ...
            def count(self, **anything): ...
        class Figure:
            def plot(self, **style): ...
            def count(self, **anything): ...
    """,
}


def test_each_place_is_judged_by_what_runs(index, tmp_path):
    scan_upgrade(index, tmp_path, APP, OLD, NEW)
    assert_as_commented(index.impact(to="lib@2", recheck=False), APP)
    # mypy knows nothing of what a module makes at run time.
    checked = {**APP, "names.py": APP["names.py"].replace("may_break: may still make it at run time", "breaks: mypy")}
    assert_as_commented(index.impact(to="lib@2"), checked)


@only_sqlite
def test_the_same_sources_break_nothing(index, tmp_path):
    scan_upgrade(index, tmp_path, APP, OLD, {**OLD, "lib/added.py": ""})
    rows = index.impact(to="lib@2", deprecations=True)
    assert (list(rows), rows.gaps) == ([], ())


SERVERS = {
    "a chain of tests": """
        def __getattr__(name):
            if name == "a" or name in {"b", "c"}:
                return 1
            elif name == "d":
                raise AttributeError("d is gone")
            raise AttributeError(name)
    """,
    "a lookup that may fail": """
        _TABLE = {name: 1 for name in ("a", "b")}
        def __getattr__(name):
            try:
                value = _TABLE[name]
            except KeyError:
                raise AttributeError(name) from None
            return value
    """,
    "a table from another module": """
        from lib.tables import MOVED
        def __getattr__(name):
            if (target := MOVED.get(f"{__name__}:{name}")) is not None:
                return target
            if name in globals():
                return globals()[name]
            raise AttributeError("no {} in {module}".format(name, module=__name__))
    """,
    "a closure from another module": "from lib.tables import server\n__getattr__ = server(__name__)",
    "a table that is made in steps": """
        _TABLE = {}
        _names = ["a"]
        _TABLE = {name: 1 for name in _names}
        _names = ["b"]
        del _names
        def __getattr__(name):
            if name not in _TABLE:
                raise AttributeError(name)
            return _TABLE[name]
    """,
}
TABLES = """
    MOVED = {"lib:a": 1, "other:b": 2}
    def server(module):
        def serve(name):
            if f"{module}:{name}" in MOVED.keys():
                return 1
            raise AttributeError(name)
        return serve
"""


def has_in_python(folder, names):
    code = "import lib, sys; print(*(name for name in sys.argv[1:] if hasattr(lib, name)))"
    return set(subprocess.check_output([sys.executable, "-B", "-c", code, *names], cwd=folder, text=True).split())


@pytest.mark.parametrize("source", SERVERS.values(), ids=SERVERS)
def test_a_getattr_serves_what_it_does_in_python(tmp_path, source):
    sources = SourcesOnDisk([write(tmp_path, {"lib/__init__.py": source, "lib/tables.py": TABLES})], [])
    states = {row.name: row.state for row in served_names(sources, sources.get("lib"))}
    assert states.pop(runtime.ANY_OTHER) == runtime.REFUSED
    assert (
        {name for name, state in states.items() if state == runtime.SERVED} == has_in_python(tmp_path, "abcde") != set()
    )


@pytest.mark.parametrize(
    "source",
    [
        "import os\ndef __getattr__(name):\n  return getattr(os, name)",
        "T = {}\nT['a'] = 1\ndef __getattr__(name):\n  if name in T:\n    return 1\n  raise AttributeError",
        "def __getattr__(name):\n  if name.startswith('a'):\n    return 1\n  raise AttributeError",
        "def __getattr__(name):\n  return __getattr__(name)",
        pytest.param("def make():\n" + "  a = 1\n" * 3000 + "__getattr__ = make()", id="too long"),
        pytest.param("def __getattr__(a):\n" + "  a = f'{a}{a}'\n" * 60 + "  return a", id="a string that doubles"),
        "import functools\n@functools.cache\ndef serve(name): return 1\n__getattr__ = functools.partial(serve)",
    ],
)
def test_a_getattr_that_cannot_be_followed_may_serve_anything(tmp_path, source):
    sources = SourcesOnDisk([write(tmp_path, {"lib/__init__.py": source})], [])
    assert served_names(sources, sources.get("lib"))[0] == (runtime.ANY_OTHER, runtime.OPEN, "")


@only_sqlite
def test_no_credential_reaches_a_note(index, tmp_path):
    source = """
        API_KEY = "hunter2-a1"
        _OLD = {"DB_PASSWORD": "hunter2-b2"}
        def __getattr__(name):
            if name in _OLD:
                raise AttributeError(f"Use {_OLD[name]} and {API_KEY}")
            raise AttributeError
    """
    index.scan(write(tmp_path / "app", {"settings.py": source}))
    assert column(index, "SELECT note FROM ti_runtime_name WHERE note <> ''") == ["Use … and …"]


def test_a_module_binds_what_it_does_in_python(tmp_path):
    source = """
        from typing import TYPE_CHECKING
        from lib.listed import *
        from lib.plain import *
        if TYPE_CHECKING:
            from os import typed
        for name in ("looped", "again"):
            globals()[name] = 1
        deleted = 1
        del deleted
        declared: int
        def later():
            global late
            late = 1
        later()
    """
    files = {"lib/__init__.py": source, "lib/listed.py": "__all__ = ['a']\na = b = 1", "lib/plain.py": "c = _d = 1"}
    bound = BoundNames(SourcesOnDisk([write(tmp_path, files)], [])).of("lib")
    asked = {"a", "b", "c", "_d", "typed", "looped", "again", "deleted", "declared", "late", "later"}
    assert bound.are_whole
    assert bound.known & asked == has_in_python(tmp_path, asked)
