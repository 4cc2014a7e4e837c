"""Seeded and quick. For a long run: TYPEINDEX_FUZZ=100000 scripts/test tests/test_fuzz.py"""

import json
import os
import random
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, column
from support.databases import only_sqlite

from typeindex import InputError
from typeindex.cache import data, meta
from typeindex.cache.faults import Fault
from typeindex.db import tables
from typeindex.ingest.rows.decode import Undecoded, decode_batch
from typeindex.model import signatures, types
from typeindex.model.parse import parse_type
from typeindex.model.text import constant_source
from typeindex.model.types import Type

ROUNDS = int(os.environ.get("TYPEINDEX_FUZZ", "1500"))
JUNK = [None, True, 0, -1, 7, 2**70, 1.5, "", "x", "\0", "\ud800", [], [[]], ["x"], {}, {".class": "AnyType"}]


def entries(archive_name, *suffixes):
    with tarfile.open(ROOT / f"tests/data/zoo/{archive_name}.tar.xz") as archive:
        return [(m.name, archive.extractfile(m).read()) for m in archive if m.name.endswith(suffixes)]


def change_bytes(chance, content):
    changed = bytearray(content)
    for _ in range(chance.choice((1, 1, 2, 8))):
        at = chance.randrange(len(changed) or 1)
        how = chance.randrange(8)
        if how == 0:
            del changed[at:]
        elif how == 1:
            del changed[at : at + chance.randrange(1, 9)]
        elif how == 2:
            changed[at:at] = content[chance.randrange(len(content)) :][: chance.randrange(1, 40)]
        else:
            changed[at : at + 1] = [chance.choice((0, 1, 2, 3, 4, 15, 20, 255, chance.randrange(256)))]
    return bytes(changed)


def change_values(chance, content):
    """Most changed bytes merely break JSON's syntax. This gets past it."""
    root = json.loads(content)
    places = []
    pending = [root]
    while pending:
        value = pending.pop()
        keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        places += [(value, key) for key in keys]
        pending += [value[key] for key in keys]
    parent, key = chance.choice(places)
    other, other_key = chance.choice(places)
    if chance.random() < 0.2:
        del parent[key]
    else:
        parent[key] = chance.choice([*JUNK, *[json.loads(json.dumps(other[other_key]))] * 8])
    return json.dumps(root).encode()


def assert_storable(table, row):
    """One bad value would fail the whole batch in the database."""
    for value, declared in zip(row, table.columns, strict=True):
        assert type(value) is declared.type.python_type or (value is None and declared.nullable), (declared, value)
        assert not isinstance(value, str) or b"\0" not in value.encode()


def read_data(content):
    data.identify(content)
    decoded = decode_batch([Undecoded(1, "digest", False, None, content)])
    if decoded.faults:
        raise decoded.faults["digest"]
    for name, found in decoded.modules["digest"][1].items():
        table = tables.metadata.tables[name]
        places = [table.columns.keys().index(key.name) for key in table.primary_key]
        assert len({tuple(row[place] for place in places) for row in found}) == len(found)
        for row in found:
            assert_storable(table, row)
    for type_ in decoded.types.values():
        assert_storable(tables.type_, type_.row)


def read_meta(name, content):
    if ".meta." not in name:
        found = meta.read_diagnostics(content, "." + ".".join(name.rsplit(".", 2)[1:]))
    else:
        read = meta.read_meta(content, name.endswith(".ff"))
        read.describes(b"")
        found = read.diagnostics or ()
        for item in read.imports:
            assert_storable(tables.import_, (1, *item))
    for item in found:
        assert_storable(tables.diagnostic, (1, 1, *item))


@pytest.mark.parametrize("source", ["0.761", "2.5.0-json", "1.19.0-binary", "1.19.1-binary", "latest"])
def test_a_damaged_entry_reads_or_gives_a_named_problem(source, zoo):
    if source == "latest":
        files = sorted(zoo(("--no-sqlite-cache",)).glob(".mypy_cache/*/zoo/**/*.ff"))
        originals = [(path.name, path.read_bytes()) for path in files]
    else:
        originals = entries(source, ".json", ".ff")
    originals = [(name, content) for name, content in originals if "deps" not in name and len(content) < 40_000]
    chance = random.Random(source)
    outcomes = set()
    for _ in range(ROUNDS):
        name, content = chance.choice(originals)
        change = change_values if name.endswith(".json") and chance.random() < 0.7 else change_bytes
        content = change(chance, content)
        try:
            read_data(content) if ".data." in name else read_meta(name, content)
            outcomes.add("read")
        except Fault as fault:
            assert fault.reason.startswith("it ")
            outcomes.add(fault.code)
    assert outcomes >= {"read", "unreadable"}


names = st.sampled_from(["a.B", "größe.张量", "my-script.C", "m.Local@12", 'm.<subclass of "a.A" and "b.B">1'])
constants = st.one_of(st.integers(), st.booleans(), st.binary(max_size=4), st.text(st.characters(), max_size=4))
leaves = st.one_of(
    st.sampled_from([types.NONE, types.NEVER, types.EXPLICIT_ANY, Type(types.VARIABLE, "T")]),
    names.map(types.named),
    names.map(lambda name: Type(types.LITERAL, f"{name}.RED", (types.named(name),))),
    constants.map(lambda v: Type(types.LITERAL, constant_source(v), (types.named(f"builtins.{type(v).__name__}"),))),
)


def compound(inner):
    several = st.lists(inner, min_size=1, max_size=3)
    parameter = st.builds(
        lambda name, kind, has_default, type_: signatures.Parameter(
            name, kind, has_default and kind not in signatures.VARIADIC, type_
        ),
        st.just("x"),
        st.sampled_from([*signatures.POSITIONAL, *signatures.VARIADIC, signatures.KEYWORD_ONLY]),
        st.booleans(),
        inner,
    )
    keys = st.dictionaries(st.text(max_size=3), inner, max_size=2).map(lambda found: sorted(found.items()))
    return st.one_of(
        several.map(types.union),
        st.builds(lambda name, args: types.named(name, *args), names, several),
        st.lists(inner, max_size=3).map(lambda items: Type(types.TUPLE, "", tuple(items))),
        inner.map(lambda item: types.named(types.TUPLE_CLASS, item)),
        inner.map(lambda item: Type(types.TUPLE, "", (Type(types.STAR, "", (types.named(types.TUPLE_CLASS, item),)),))),
        inner.map(lambda item: types.union(types.wrapped("type", member) for member in item.members)),
        st.builds(types.wrapped, st.sampled_from(["TypeGuard", "TypeIs", "TypeForm", "Overload"]), inner),
        keys.map(lambda found: Type(types.TYPED_DICT, "", tuple(Type(types.KEY, k, (v,)) for k, v in found))),
        st.builds(signatures.Signature, st.lists(parameter, max_size=3), inner, st.just(()), st.booleans()).map(
            signatures.Signature.as_type
        ),
    )


def tree(type_):
    return type_.kind, "" if type_.kind == types.ANY else type_.name, [tree(part) for part in type_.parts]


@settings(max_examples=ROUNDS // 5)
@given(st.recursive(leaves, compound, max_leaves=8))
def test_type_text_parses_back_to_the_same_type(type_):
    assert tree(parse_type(type_.text)) == tree(type_)


spec_parts = st.sampled_from([Type(types.VARIABLE, "P.args"), Type(types.VARIABLE, "P.kwargs")])
any_parameter = st.builds(
    lambda name, kind, has_default, type_: signatures.Parameter(
        name, kind, has_default and kind not in signatures.VARIADIC, type_
    ),
    st.sampled_from([None, "x"]),
    st.sampled_from([*signatures.POSITIONAL, *signatures.VARIADIC, signatures.KEYWORD_ONLY]),
    st.booleans(),
    st.none() | leaves | spec_parts,
)
endings = st.just([]) | st.builds(
    lambda *both: [signatures.Parameter(None, k, False, t) for k, t in zip(signatures.VARIADIC, both, strict=True)],
    st.none() | spec_parts,
    st.none() | spec_parts,
)


@given(st.lists(any_parameter, max_size=3), endings, st.none() | leaves, st.booleans())
def test_a_signature_prints_as_its_type_does(parameters, ending, returns, is_ellipsis):
    signature = signatures.Signature(parameters + ending, returns, (), is_ellipsis)
    assert signature.type_text() == signature.as_type().text


@only_sqlite
def test_all_stored_type_text_parses_back(zoo_index):
    texts = column(
        zoo_index,
        "SELECT type FROM symbols UNION SELECT type FROM arguments UNION SELECT decorated_type FROM functions",
    )
    assert len(texts) > 1000
    for text in filter(None, texts):
        assert parse_type(text).text == text


def test_any_text_is_a_type_or_a_clear_error():
    pieces = [
        *"[](){},|*:'\"\\<>-.@ 1\0é",
        "...",
        "Literal",
        "Callable",
        "tuple",
        "TypedDict",
        "Arg",
        "a.b",
        "None",
        "b'x'",
        "9" * 5000,
    ]
    chance = random.Random(0)
    outcomes = set()
    for text in ["[" * 100_000, *("".join(chance.choices(pieces, k=chance.randrange(9))) for _ in range(ROUNDS * 10))]:
        try:
            printed = parse_type(text).text
        except InputError:
            outcomes.add("refused")
        else:
            outcomes.add("parsed")
            assert parse_type(printed).text == printed, text
    assert outcomes == {"parsed", "refused"}
