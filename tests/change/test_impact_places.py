"""Each line of the application says in a comment what the upgrade does to it. Lines without one must give no row."""

import pytest
from support.scans import scanned
from support.upgrades import assert_as_commented

import typeindex

SHARED = """
    import abc
    from typing import Any, Generic, Literal, TypedDict, TypeVar, Unpack, final, overload
    T = TypeVar("T")
    class Text: ...
    class Options(TypedDict, total=False):
        depth: int
    def get(url: str) -> int: return 1
"""
OLD = {
    "__init__.py": SHARED
    + """
    from lib._core import Moved as Moved, Narrowed as Narrowed
    class Item: ...
    class Client:
        limit: int
        name: str
        def __init__(self, timeout: float = 0, proxies: dict[str, str] | None = None) -> None: ...
        def send(self, body: str | bytes) -> None: ...
        def close(self) -> None: ...
        def __enter__(self) -> None: ...
        def __exit__(self, *args: object) -> None: ...
    class Model:
        def dict(self, skip: bool = False) -> int: return 1
        def copy(self) -> int: return 1
        def describe(self) -> str: return ""
        def count(self) -> float: return 1
    class Plugin(abc.ABC): ...
    class Leaf: ...
    class Reply:
        text: str
    class Engine:
        def execute(self, statement): ...
        def connect(self): ...
    class Session:
        def execute(self, statement): ...
    class Column:
        def __init__(self, *args, **kwargs): ...
    def create_engine(url): ...
    relation: Any = None
    def field(default: object = None, regex: str = "", **extra: Any) -> Any: ...
    def fetch() -> Reply: return Reply()
    def find() -> str: return ""
    def open_(path: str, mode: str = "r", *, size: int = 0) -> None: ...
    def swap(left: int = 0, right: int = 0) -> None: ...
    def parse(value: int | str | bytes) -> None: ...
    def tune(**options: Any) -> None: ...
    def wait() -> None: ...
    def total(values: list[int]) -> None: ...
    """,
    "_core.py": "class Moved:\n  def run(self, x: int = 0) -> None: ...\nclass Narrowed: ...\ndef helper(): ...",
    "extra.py": "x = 1",
    "lazy.py": "class Settings: ...",
}
NEW = {
    "__init__.py": SHARED
    + """
    from lib._moved import Moved as Moved
    class Client:
        def __init__(self, timeout: float = 0) -> None: ...
        def send(self, body: bytes) -> None: ...
        @property
        def limit(self) -> int: return 1
        name: str
    class Model:
        def dict(self) -> int: return 1
        def describe(self, ctx: int) -> str: return ""
        def count(self) -> int: return 1
    class Plugin(abc.ABC):
        @abc.abstractmethod
        def start(self) -> None: ...
    @final
    class Leaf: ...
    class Reply:
        text: str
    class Stream:
        data: bytes
    class Engine:
        def connect(self) -> "Session": return Session()
    class Session:
        def execute(self, statement: Text) -> None: ...
    class Column:
        def __init__(self, name: str, type_: type) -> None: ...
    def relation(name: str) -> Text: return Text()
    def create_engine(url: str) -> Engine: return Engine()
    def field(default: object = None, pattern: str = "", **extra: Any) -> Any: ...
    def fetch() -> Stream: return Stream()
    def find() -> str | None: return ""
    def open_(path: str, *, mode: Literal["r", "w"] = "r", size: int) -> None: ...
    def swap(right: int = 0, left: int = 0) -> None: ...
    @overload
    def parse(value: int) -> None: ...
    @overload
    def parse(value: str) -> None: ...
    def parse(value: object) -> None: ...
    def tune(**options: Unpack[Options]) -> None: ...
    async def wait() -> None: ...
    def total(values: list[int | None]) -> None: ...
    """,
    "_moved.py": "class Moved:\n  def run(self) -> None: ...",
    "_core.py": "class Narrowed: ...",
    "lazy.py": "def __getattr__(name: str) -> object: ...",
}
APP = {
    "names.py": """
        import lib
        import lib.extra  # breaks: the module `lib.extra` no longer exists
        from lib.extra import x  # breaks: `lib.extra`
        from lib import Moved
        from lib import Narrowed  # breaks: `lib.Narrowed` no longer exists [runtime] It is at `lib._core.Narrowed`
        from lib._core import helper  # breaks: `lib._core.helper`
        from lib.lazy import Settings  # may_break: `lib.lazy.Settings`
        try:
            from lib import Item  # may_break: guards
        except ImportError:
            pass
        class Rows(list[lib.Item]): ...  # breaks: `lib.Item`
        class Mine(Settings): ...  # breaks: `lib.lazy.Settings`
        def f(a: Narrowed, b: Moved) -> None:
            lib.get(helper())
            b.run()
            b.run(1)  # breaks: passes `x`, which `lib.Moved.run` no longer takes
    """,
    "stars.py": """
        from lib import *
        from lib.extra import *  # breaks: `lib.extra`
        get("x")
        Item()  # breaks: `lib.Item`
    """,
    "calls.py": """
        from typing import Any
        import lib
        def f(t: float, anything: Any, either: int | str, more: dict[str, Any]) -> None:
            lib.get("x")
            lib.Client()
            lib.Client(timeout=1)
            lib.Client(timeout=t, proxies={})  # breaks: passes `proxies`, which `lib.Client` no longer takes
            lib.Client(t, None)  # breaks: `proxies`
            lib.Client(**more)  # may_break: `proxies`
            client = lib.Client()
            client.send(b"x")
            client.send("x")  # breaks: passes `str` as `body`
            client.send(anything)  # may_break: Any
            client.send(1)  # type: ignore[arg-type]
            client.close()  # breaks: `lib.Client` no longer has `close`
            client.name = str(client.limit)
            client.limit = 2  # breaks: read-only
            lib.field(1)
            lib.field(regex="a+")  # may_break: `regex`
            lib.open_("p", mode="w", size=1)
            lib.open_("p", mode="x", size=1)  # breaks: `mode`
            lib.open_("p", "r", size=1)  # breaks: passes `mode` by position
            lib.open_("p")  # breaks: does not pass `size`
            lib.swap(left=1)
            lib.swap(1)  # may_break: `left`
            lib.parse(either)
            lib.parse(b"x")  # breaks: `bytes`
            lib.tune(depth=1)
            lib.tune(width=1)  # breaks: `width`
            lib.wait()  # breaks: `async def`
            lib.total([1, 2])
            lib.Column("id", int)
    """,
    "results.py": """
        import lib
        engine = lib.create_engine("sqlite://")
        def f(session: lib.Session) -> None:
            session.execute(lib.Text())
            session.execute("SELECT 1")  # breaks: since `lib.Session.execute` now takes `statement: lib.Text`
            lib.create_engine("sqlite://").execute("SELECT 1")  # breaks: `lib.Engine` no longer has `execute`
        class Row:
            label: str = lib.relation("x")  # breaks: assigns a value that no longer fits
            other = lib.relation("x")
            wrong = lib.relation(1)  # breaks: passes a value that no longer fits
        def g() -> None:
            engine.execute("SELECT 1")  # breaks: `execute`
        def h() -> None:
            engine.connect().execute(lib.Text())
        def i() -> None:
            lib.fetch()
            reply = lib.fetch()
            print(reply.text)  # breaks: since `lib.fetch` now returns `lib.Stream`, not `lib.Reply`
            lib.find().upper()  # breaks: `str | None`
    """,
    "heirs.py": """
        import lib
        class Fine(lib.Model):
            x: int
        class Own(lib.Model):
            def describe(self) -> str: return ""  # breaks: does not take its parameter `ctx`
            def count(self) -> float: return 1  # breaks: returns `int`
            def dict(self, skip: bool = False) -> int: return 1
            def copy(self) -> int: return 1  # may_break: no longer calls it
        class Ready(lib.Model):
            def describe(self, ctx: int = 0) -> str: return ""
        class Lacking(lib.Plugin): ...  # may_break: `lib.Plugin.start`
        class Whole(lib.Plugin):
            def start(self) -> None: ...
        class Twig(lib.Leaf): ...  # breaks: final
        class Child(lib.Client): ...
        def f(fine: Fine) -> None:
            fine.dict()
            fine.dict(skip=True)  # breaks: `skip`
            fine.copy()  # breaks: `lib.Model` no longer has `copy`
            Whole()
            Lacking()  # breaks: `start`
            Child(proxies=None)  # breaks: `proxies`
    """,
}


def in_lib(files):
    return {f"lib/{name}": source for name, source in files.items()}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with (
        scanned(tmp_path_factory.mktemp("old"), in_lib(OLD)) as old,
        scanned(tmp_path_factory.mktemp("new"), in_lib(NEW)) as new,
        scanned(tmp_path_factory.mktemp("app"), APP, in_lib({**OLD, "py.typed": ""})) as app,
    ):
        yield old, new, app


@pytest.fixture
def upgrade_db(seeded_db, scans):
    def fill(index):
        old, new, app = scans
        old(index, "lib", "1"), new(index, "lib", "2"), app(index)

    return seeded_db("upgrade", fill)


def test_each_place_gets_the_verdict_and_the_reason_of_its_comment(upgrade_db):
    with typeindex.open(upgrade_db) as index:
        rows = index.impact(to="lib@2")
        assert index.impact("lib@1", "lib@2") == rows
        assert index.impact(to="lib@1") == []
    assert_as_commented(rows, APP)


def test_the_chosen_modules_narrow_the_changes(upgrade_db):
    with typeindex.open(upgrade_db) as index:
        assert {row.path for row in index.impact(to="lib@2", modules=["lib.lazy"])} == {"lib.lazy.Settings"}
