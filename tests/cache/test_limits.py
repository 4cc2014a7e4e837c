"""An entry past a limit is refused, in a process that may use 1 GB, and the other modules are indexed."""

import json
import resource

import pytest
from support import column, spawn

HEAD = '{".class":"MypyFile","_fullname":"a","is_stub":false,"names":'
TAIL = ',"path":"a.py"}'
BINARY_HEAD = b"\x32\x04\x16a\x1e\x16\x16x"
"""A module `a`, up to the value of its one name, `x`."""


def variable(type_):
    return {
        ".class": "SymbolTableNode",
        "kind": "Gdef",
        "node": {".class": "Var", "fullname": "a.x", "flags": [], "type": type_},
    }


def module(names):
    return (HEAD + json.dumps(names) + TAIL).encode()


def nested(inner, depth):
    for _ in range(depth):
        inner = {".class": "Instance", "type_ref": "a.b", "args": [inner]}
    return inner


def wide(count):
    return {".class": "TupleType", "partial_fallback": "builtins.tuple", "items": [f"a.c{n}" for n in range(count)]}


def binary_count(number):
    return ((number + 10_000) << 3 | 3).to_bytes(4, "little")


OVERSIZED = {
    "size": (lambda: module({"x": " " * (65 << 20)}), "64 MiB"),
    "values": (lambda: (HEAD + "[" + "{}," * 15_000_000 + "{}]" + TAIL).encode(), "values"),
    "nesting": (lambda: (HEAD + "[" * 100_000 + "]" * 100_000 + TAIL).encode(), "levels"),
    "type depth": (lambda: module({"x": variable(nested("a.b", 101))}), "100 levels"),
    "type text": (
        lambda: module(
            {
                "x": variable(
                    nested({".class": "LiteralType", "fallback": "builtins.str", "value": "\U0001f992" * 4_000_000}, 90)
                )
            }
        ),
        "type text",
    ),
    "mentions": (lambda: module({"x": variable(nested(wide(25_000), 90))}), "rows of types"),
    "symbols": (lambda: module({f"x{n}": variable(None) for n in range(250_001)}), "symbols"),
    "name": (lambda: module({"x" * 3000: variable(None)}), "bytes in a name"),
    "binary size": (lambda: BINARY_HEAD + bytes(17 << 20), "16 MiB"),
    "binary nesting": (lambda: BINARY_HEAD + b"\x14\x16" * 100_000, "levels"),
    "binary records": (
        lambda: BINARY_HEAD + b"\x14" + binary_count(1_100_000) + b"\x3d\x03\x14\0\0\0\0\x02\xff" * 1_100_000,
        "records",
    ),
    "binary values": (lambda: BINARY_HEAD + b"\x14" + binary_count(8_000_000) + b"\x1e\x14" * 8_000_000, "values"),
}


# The limits are the readers', so PostgreSQL gets only the one that exists for its sake.
@pytest.mark.parametrize(
    ("databases", "name"), [*(("sqlite", name) for name in OVERSIZED), ("postgres", "name")], indirect=["databases"]
)
def test_past_a_limit(json_project, db, index, name):
    make, limit = OVERSIZED[name]
    (json_project({"a.py": "", "b.py": ""}) / ".mypy_cache/3.13/a.data.json").write_bytes(make())
    process = spawn(
        "ingest",
        "app",
        "--jobs",
        "1",
        "--db",
        db,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
    )
    _, errors = process.communicate()
    assert process.returncode == 3, errors
    assert "a.data.json: it is past typeindex's limit of" in errors
    assert limit in errors
    assert column(index, "SELECT module FROM modules WHERE origin = 'first_party'") == ["b"]
