"""`Change.location`. A comment in the new source marks each line that a change should be at."""

import pytest
from support import run
from support.mypy_runs import write

import typeindex

OLD = {
    "p/__init__.py": "from p._impl import moved as moved, dropped as dropped",
    "p/_impl.py": "def moved(x: int) -> None: ...\ndef dropped() -> None: ...",
    "p/sub/__init__.py": "",
    "p/sub/gone.py": "x = 1",
    "p/shapes.py": """
        from dataclasses import dataclass
        class _Base:
            def inherited(self, x: int) -> None: ...
        class Box(_Base):
            def lost(self) -> None: ...
            def __repr__(self, wide: bool = False) -> str: return ""
        @dataclass
        class Point:
            x: int
        LIMIT = 1
    """,
}
NEW = {
    "p/__init__.py": "from p._other import moved as moved  # p.dropped",
    "p/_other.py": "import abc\n\ndef moved(x: str) -> None: ...  # p.moved",
    "p/sub/__init__.py": "# p.sub.gone",
    "p/sub/come.py": "x = 1  # p.sub.come",
    "p/shapes.py": """
        from dataclasses import dataclass
        LIMIT = "one"  # p.shapes.LIMIT
        class _Base:
            def inherited(self) -> None: ...  # p.shapes.Box.inherited
        class Box(_Base):  # p.shapes.Box.lost p.shapes.Box.__repr__
            @property
            def added(self) -> int: return 1  # p.shapes.Box.added
        @dataclass
        class Point:  # p.shapes.Point.__init__
            x: int
            y: int  # p.shapes.Point.y
    """,
}


@pytest.fixture
def versions(index, checked):
    index.ingest(checked(OLD), project="p", label="old", source=True)
    index.ingest(checked(NEW), project="p", label="new", source=True)
    index.ingest(checked(NEW), project="bare")
    return index


def test_a_change_is_at_what_is_left_of_it(versions, db, tmp_path):
    write(tmp_path, NEW)
    marked = {
        path: f"{name}:{number}"
        for name in NEW
        for number, line in enumerate((tmp_path / name).read_text().splitlines(), 1)
        for path in line.partition("# ")[2].split()
    }
    assert {change.path: change.location for change in versions.diff("p@old", "p@new")} == marked
    assert {change.location for change in versions.diff("p@old", "bare")} == {None}
    assert run("diff", "p@old", "p@new", "--format", "csv", db=db).stdout.startswith(
        "severity,rule,path,old,new,fullname,class_fullname,location\n"
    )

    run("diff", "p@old", "bare", "--baseline", "accepted", "--update-baseline", "--allow-incomplete", db=db)
    run("diff", "p@old", "p@new", "--baseline", "accepted", "--fail-on", "unknown", db=db)
    assert typeindex.Change("breaking", "name_removed", "p.f", None, None, None, None).location is None
