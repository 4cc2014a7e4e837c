"""Commands, pages and tools reach an index only through `Index` and the views. `.importlinter` holds their imports."""

import ast
import re

import pytest
from support import ROOT

ABOVE_THE_DOOR = ("cli", "web", "mcp", "reports")
TABLE = re.compile(r"\bti_\w*")
OF_NAMED_TUPLES = {"_asdict", "_fields", "_make", "_replace"}


def breaches(source):
    """The line and the name of each table in a string, and of each private attribute of another object."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(value=str(text)):
                yield from ((node.lineno, name) for name in TABLE.findall(text))
            case ast.Attribute(value=ast.Name(id="self" | "cls")):
                pass
            case ast.Attribute(attr=name) | ast.Call(ast.Name("getattr"), [_, ast.Constant(str(name)), *_]):
                if name.startswith("_") and not name.endswith("__") and name not in OF_NAMED_TUPLES:
                    yield node.lineno, name


@pytest.mark.parametrize("folder", ABOVE_THE_DOOR)
def test_nothing_private_is_used_and_no_table_is_named(folder):
    files = sorted((ROOT / "typeindex" / folder).rglob("*.py"))
    assert files
    found = [f"{file}:{line}: {name}" for file in files for line, name in breaches(file.read_text("utf-8"))]
    assert found == [], "Ask through `Index` or a view. If only we need it, add a method to `api/internal.py`."


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("index._ask(scope, question)", ["_ask"]),
        ("self._index.internal._database.reading()", ["_database"]),
        ("getattr(index, '_database')", ["_database"]),
        ("f'SELECT * FROM ti_snapshot WHERE id = {number}'", ["ti_snapshot"]),
        ("self._index.sql('SELECT multi_line FROM snapshots'), row._asdict(), type(row).__name__", []),
    ],
)
def test_the_check_sees_each_kind_of_breach(source, expected):
    assert [name for _, name in breaches(source)] == expected
