"""A scan's lines, docstrings, defaults and missing packages, which come from mypy's tree in any syntax."""

import textwrap

import pytest
from support import column, one, rows
from support.scans import scanned

import typeindex
from typeindex.scan.extract.defaults import written_defaults

MODERN = textwrap.dedent('''\
    import sys
    from typing import NamedTuple, TypedDict
    from compat import np
    type Pair[T] = tuple[
        T, T]
    def first[T](items: list[T], sign="é€", limit=0x10, label=f"{"a"}") -> type[np.ndarray]:
        """Take one.

            Indented.
        Flush.
        """
    class Point(NamedTuple):
        """On a plane."""
        x: int
    class Options(TypedDict):
        size: int
    if sys.platform == "no such platform":
        def native(a: int = 1) -> None: ...
    else:
        def native(a: int = 2) -> None: f"No docstring."
    ''')
FILES = {
    "modern.py": MODERN,
    "compat.py": "import absent.arrays as np\n",
    "skipped.py": '# mypy: ignore-errors\ndef f(n=1):\n    """Still here."""\n    return n\n',
}


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("outline"), FILES) as add:
        yield add


@pytest.fixture
def app(seeded_db, add):
    with typeindex.open(seeded_db("outline", add)) as index:
        yield index


def test_lines_and_docstrings(app):
    query = "SELECT substr(fullname, 8), line, end_line, docstring FROM symbols WHERE module = 'modern'"
    assert rows(app, f"{query} AND NOT is_generated ORDER BY line") == [
        ("Pair", 4, 5, None),
        ("first", 6, 11, "Take one.\n\n    Indented.\nFlush."),
        ("Point", 12, 14, "On a plane."),
        ("Point.x", 14, 14, None),
        ("Options", 15, 16, None),
        ("Options.size", 16, 16, None),
        ("native", 20, 20, None),
    ]
    assert column(app, "SELECT code FROM problems WHERE code <> 'missing_import'") == []


def test_defaults_are_spelled_as_python_prints_them_or_else_as_written(app):
    query = "SELECT default_value FROM arguments WHERE function_fullname = 'modern.first' ORDER BY position"
    *plain, label = column(app, query)
    assert plain == [None, "'é€'", "16"]
    assert label.replace("'", '"') == 'f"{"a"}"'


def test_the_missing_package_is_named(app):
    assert column(app, "SELECT package FROM ti_source_missing") == ["absent"]


def test_a_module_whose_bodies_mypy_drops_keeps_its_docstrings(app):
    assert one(app, "SELECT end_line, docstring FROM functions WHERE fullname = 'skipped.f'") == (4, "Still here.")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("def f(a, b=lambda x, y=(1, 2): x, *, c: 'a=,' = {1: 2}):", ["lambda x, y=(1, 2): x", "{1: 2}"]),
        ("def f[T: (int, str) = int](a=1) -> g(b=2):", ["1"]),
        ("    async def f(\n  a = 1 +  # one, = (\n 2,\n b=(\n'x'\n'y'),\n):", ["1 + 2", "'xy'"]),
        ("def f(a=b == c, d=lambda: lambda: 0):", ["b == c", "lambda: lambda: 0"]),
    ],
)
def test_splitting_parameters(header, expected):
    assert written_defaults(f"# before\n{header} ...\n".splitlines(keepends=True), 2) == expected
