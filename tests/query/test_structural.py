"""`subclasses --structural`."""

from support import records, run

from typeindex import Scope

OWN = Scope(origins=["first_party"])
SOURCE = """
    from typing import Any, Protocol, TypeVar
    from missing import Chunk

    T = TypeVar("T", covariant=True)
    class Reader(Protocol[T]):
        name: str
        def read(self, n: int) -> T: ...
    class Declared(Reader[bytes]): ...
    class Named:
        name: str
    class File(Named):
        def read(self, size: int = -1) -> bytes: return b""
    class Heir(File): ...
    class Nameless:
        def read(self, n: int) -> bytes: return b""
    class TakesNothing(Named):
        def read(self) -> bytes: return b""
    class ReadOnly(Nameless):
        @property
        def name(self) -> str: return ""
    class Dynamic:
        def __getattr__(self, name: str) -> Any: ...
    class Doubtful(Named):
        def read(self, n: Chunk) -> bytes: return b""
"""


def test_the_classes_that_satisfy_a_protocol(indexed):
    index = indexed(SOURCE)
    answer = index.subclasses("m.Reader", structural=True, scope=OWN)
    expected = ["m.Declared", "m.File", "m.Heir"]
    assert [(found.fullname, found.base) for found in answer] == [(name, "m.Reader") for name in expected]
    assert any("cannot tell" in note and note.endswith(": m.Doubtful.") for note in answer.notes)
    with index.sql(answer.sql) as rows:
        assert sorted(row[0] for row in rows) == expected


def test_on_the_command_line(indexed, db):
    indexed(SOURCE)
    assert "--structural" in run("subclasses", "m.Reader", db=db).stderr
    assert "--structural" not in run("subclasses", "m.Named", db=db).stderr
    assert "not a protocol" in run("subclasses", "m.Named", "--structural", db=db, status=2).stderr
    assert [row["fullname"] for row in records("subclasses", "m.Reader", db=db)] == ["m.Declared"]
    assert "builtins.list" in [row["fullname"] for row in records("subclasses", "typing.Sized", "--structural", db=db)]


def test_each_snapshot_has_its_own_protocol(indexed):
    app = "import lib\nclass Text:\n    def read(self) -> str: return ''"
    protocol = "from typing import Protocol\nclass Reader(Protocol):\n    def read(self) -> {}: ..."
    indexed({"app.py": app, "lib.py": protocol.format("str")}, project="one")
    index = indexed({"app.py": app, "lib.py": protocol.format("bytes")}, project="two")
    answer = index.subclasses("lib.Reader", structural=True, scope=OWN)
    assert [(found.fullname, found.projects) for found in answer] == [("app.Text", ("one",))]
