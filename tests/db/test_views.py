"""What the views say of the zoo. Each expectation is read off the sources in tests/zoo."""

import re
from datetime import UTC, datetime

import pytest
from support import column, one, project_rows, rows
from support.databases import Databases, execute, only_postgres, only_sqlite
from support.mypy_runs import BINARY_FILES, JSON_FILES, JSON_STORE, run_mypy, write

import typeindex
from typeindex.db.views import all_views
from typeindex.output.formats import plain

TENSOR = "zoo.core.Tensor"
_NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


def test_return_types(zoo_index):
    expected = {
        "core.exact": TENSOR,
        "core.maybe": f"{TENSOR} | None",
        "core.either": f"builtins.float | {TENSOR}",
        "core.listed": f"builtins.list[{TENSOR}]",
        "core.pair": f"builtins.tuple[{TENSOR}, {TENSOR}]",
        "core.many": f"builtins.tuple[{TENSOR}, ...]",
        "core.nothing": "builtins.tuple[()]",
        "core.via_alias": TENSOR,
        "core.via_list_alias": "zoo.core.Batch",
        "core.the_class": f"type[{TENSOR}]",
        "core.maker": f"Callable[..., {TENSOR}]",
        "core.fetch": TENSOR,
        "core.astream": f"typing.AsyncIterator[{TENSOR}]",
        "core.Tensor.clone": "SelfT",
        "core.Tensor.describe": None,
        "funcs.partly": None,
        "funcs.fail": "Never",
        "funcs.twice": "builtins.int",
        "funcs.legacy_wait": f"typing.Generator[Any, None, {TENSOR}]",
        "records.sample": "zoo.records.Sample",
        "records.config": "zoo.records.Config",
        "records.table": f"zoo.records.Table[{TENSOR}]",
        "modern.m0942.is_tensor": f"TypeGuard[{TENSOR}]",
        "modern.m0942.optional": f"Callable[P, {TENSOR} | None]",
        "modern.m0942.tagged": f"{TENSOR} | None",
        "modern.m1001.Chain.then": "Self",
        "modern.m1080.Shaped.shape": "builtins.tuple[*Dims]",
        "modern.m1080.split": f"builtins.tuple[builtins.int, *builtins.tuple[{TENSOR}, ...]]",
        "modern.m1112.is_tensor": f"TypeIs[{TENSOR}]",
    }
    found = dict(rows(zoo_index, "SELECT substr(fullname, 5), return_type FROM functions WHERE top_package = 'zoo'"))
    assert {name: found[name] for name in expected} == expected


def test_parameters(zoo_index):
    query = (
        "SELECT name, kind, has_default, type, any_cause FROM arguments WHERE function_fullname = :f ORDER BY position"
    )
    assert rows(zoo_index, query, f="zoo.funcs.all_kinds") == [
        ("a", "positional_or_keyword", False, "builtins.int", None),
        ("b", "positional_or_keyword", True, "builtins.int", None),
        ("rest", "var_positional", False, "builtins.str", None),
        ("c", "keyword_only", False, "builtins.float", None),
        ("d", "keyword_only", True, "builtins.bool", None),
        ("extra", "var_keyword", False, "builtins.bytes", None),
    ]
    assert [row[3:] for row in rows(zoo_index, query, f="zoo.funcs.partly")] == [
        (None, None),
        ("Any", "explicit"),
        ("builtins.list[Any]", "omitted_generics"),
        ("Any", "missing_import"),
    ]
    assert [row[:3] for row in rows(zoo_index, query, f="zoo.modern.m0761.clamp")] == [
        (None, "positional_only", False),
        (None, "positional_only", True),
        ("high", "positional_or_keyword", True),
    ]
    assert [row[3] for row in rows(zoo_index, query, f="zoo.records.mode")] == [
        "Literal['r'] | Literal[-2] | Literal[1] | Literal[True] | Literal[b'w'] | None",
        "Literal[zoo.records.Color.RED]",
    ]
    assert rows(zoo_index, query, f="zoo.modern.m1080.split")[0][3] == "Unpack[zoo.modern.m1001.Options]"
    assert rows(zoo_index, query, f="zoo.funcs.größe")[0][0] == "张量"


def test_self_and_kinds_of_method(zoo_index):
    query = """
        SELECT f.name, f.kind, a.name FROM functions f
        LEFT JOIN (SELECT * FROM arguments WHERE is_self) a USING (project, snapshot_id, signature_id)
        WHERE f.class_fullname = 'zoo.core.Tensor' AND f.name IN ('T', 'grad', 'empty', 'of', 'clone') ORDER BY 1"""
    assert rows(zoo_index, query) == [
        ("T", "property", "self"),
        ("clone", "method", "self"),
        ("empty", "staticmethod", None),
        ("grad", "property", "self"),
        ("of", "classmethod", "cls"),
    ]


def test_signature_text(zoo_index):
    found = dict(rows(zoo_index, "SELECT name, signature FROM functions WHERE top_package = 'zoo'"))
    assert found["unannotated"] == "(a, b=..., *args, **kwargs)"
    assert found["old_positional"] == "(_0: builtins.int, /, y: builtins.int) -> builtins.int"
    assert found["ranged"] == f"(stop: builtins.int, *, step: zoo.modern.m0942.Scalar = ...) -> {TENSOR}"


def test_overloads_are_rows_and_their_implementation_is_not(zoo_index):
    query = "SELECT overload_index, return_type FROM functions WHERE fullname = :f ORDER BY 1"
    assert rows(zoo_index, query, f="zoo.core.Tensor.__getitem__") == [(0, "builtins.float"), (1, TENSOR)]
    assert rows(zoo_index, query, f="zoo.native.load") == [(0, TENSOR), (1, f"builtins.list[{TENSOR}]")]
    assert rows(zoo_index, query, f="zoo.core.Tensor.grad") == [(None, f"{TENSOR} | None")]
    assert one(zoo_index, "SELECT count(*) FROM symbols WHERE fullname = 'zoo.native.load'") == 1


def test_decorators(zoo_index):
    found = dict(rows(zoo_index, "SELECT name, decorated_type FROM functions WHERE top_package = 'zoo'"))
    assert [found[name] for name in ("kept", "kept_unannotated", "T", "empty", "of", "load")] == [None] * 6
    assert found["rendered"] == "Callable[[builtins.int], builtins.str]"
    assert found["scheduled"] == "zoo.funcs.Task"
    assert found["erased"] == "Any"
    assert found["cached"].startswith(f"functools._lru_cache_wrapper[{TENSOR}")


def test_variables(zoo_index):
    query = "SELECT kind, type, return_type, value FROM symbols WHERE fullname = :name"
    for name, expected in {
        "core.default_factory": ("variable", f"Callable[[], {TENSOR}]", TENSOR, None),
        "core.constructor": ("variable", f"type[{TENSOR}]", None, None),
        "core.Tensor.hook": ("attribute", f"Callable[[{TENSOR}], {TENSOR}] | None", None, None),
        "core.Batch": ("alias", f"builtins.list[{TENSOR}]", None, None),
        "classes.T": ("type_variable", None, None, None),
        "records.Color.RED": ("enum_member", "builtins.int", None, "1"),
        "records.Config.weights": ("attribute", TENSOR, None, None),
        "records.Sample.value": ("attribute", TENSOR, None, None),
        "records.TITLE": ("variable", "builtins.str", None, repr("zoo \u00e9\U0001f992")),
        "records.MAGIC": ("variable", "builtins.bytes", None, repr(b"\x00\xffzoo")),
        "extremes.HUGE": ("variable", "builtins.int", None, "123456789012345678901234567890"),
        "extremes.NUL": ("variable", "builtins.str", None, repr("a\0b")),
        "modern.m1001.resize": ("variable", "zoo.modern.m1001.Op[[builtins.int, builtins.str]]", None, None),
    }.items():
        assert one(zoo_index, query, name=f"zoo.{name}") == expected, name


@pytest.mark.parametrize(
    ("view", "flag", "module", "names"),
    [
        ("symbols", "is_instance_attribute", "core", ["_grad", "data", "factory"]),
        ("symbols", "is_classvar", "core", ["created"]),
        ("symbols", "is_abstract", "classes", ["Module", "Saveable", "Trainable", "Transform", "forward", "width"]),
        ("symbols", "is_deprecated", "modern.m1141", ["Variable", "blank"]),
        ("functions", "is_async", "core", ["astream", "fetch"]),
        ("classes", "is_protocol", "classes", ["Transform"]),
        ("classes", "is_final", "classes", ["Linear"]),
        ("classes", "has_unknown_base", "classes", ["Remote"]),
        ("classes", "is_enum", "records", ["Color"]),
        ("classes", "is_dataclass", "records", ["Checkpoint"]),
        ("classes", "is_typed_dict", "records", ["Config", "Named"]),
        ("classes", "is_named_tuple AND is_public", "records", ["Point", "Sample", "Span"]),
        ("classes", "is_new_type", "records", ["DeviceId"]),
        ("classes", "metaclass = 'zoo.classes.Registry'", "classes", ["Plugin"]),
    ],
)
def test_flags(zoo_index, view, flag, module, names):
    assert column(zoo_index, f"SELECT name FROM {view} WHERE module = 'zoo.{module}' AND {flag} ORDER BY 1") == names


def test_what_mypy_made_up_is_marked_or_left_out(zoo_index):
    generated = column(zoo_index, "SELECT fullname FROM symbols WHERE is_generated AND top_package = 'zoo'")
    assert {"zoo.records.Checkpoint.__init__", "zoo.records.Sample._fields"} <= set(generated)
    assert "zoo.records.Sample.value" not in generated
    local = rows(zoo_index, "SELECT name, is_public FROM symbols WHERE is_local AND module = 'zoo.classes' ORDER BY 1")
    assert [(name.split("@")[0][:9], public) for name, public in local] == [
        ("<subclass", False),
        ("Hidden", False),
        ("Local", False),
        ("again", False),
    ]
    noise = "name IN ('__file__', '__package__', '_NT', '_DT') OR name LIKE '%mypy-%' OR name LIKE '%-redefinition'"
    for view in ("symbols", "cross_refs"):
        assert rows(zoo_index, f"SELECT fullname FROM {view} WHERE top_package = 'zoo' AND ({noise})") == []


def test_inheritance(zoo_index):
    linear = "class_fullname = 'zoo.classes.Linear'"
    assert column(zoo_index, f"SELECT ancestor FROM mros WHERE {linear} ORDER BY position") == [
        *(f"zoo.classes.{name}" for name in ("Linear", "Trainable", "Saveable", "Module")),
        "abc.ABC",
        "builtins.object",
    ]
    assert one(zoo_index, "SELECT base, base_type FROM bases WHERE class_fullname = 'zoo.classes.TensorBox'") == (
        "zoo.classes.Box",
        f"zoo.classes.Box[{TENSOR}]",
    )
    members = (
        f"SELECT name, kind, defined_in FROM members WHERE {linear} AND name IN ('forward', 'save', 'width', '__eq__')"
    )
    assert sorted(rows(zoo_index, members)) == [
        ("__eq__", "method", "builtins.object"),
        ("forward", "method", "zoo.classes.Trainable"),
        ("save", "method", "zoo.classes.Saveable"),
        ("width", "property", "zoo.classes.Linear"),
    ]


def test_cross_refs(zoo_index):
    query = "SELECT target, target_kind, is_public FROM cross_refs WHERE fullname = :name"
    for name, expected in {
        "zoo.Tensor": (TENSOR, "class", True),
        "zoo.make_zeros": ("zoo.sub.creation.zeros", "function", True),
        "zoo.cabc": ("collections.abc", "module", False),
        "zoo.rec": ("zoo.records", "module", True),
        "zoo.sub.ones": ("zoo.sub.ones.ones", "function", True),
        "zoo.sub.anything": ("zoo.lazy.anything", None, True),
        "zoo.funcs.Device": (None, None, False),
        "zoo.funcs.Tensor": (TENSOR, "class", False),
        "zoo.native.Tensor": (TENSOR, "class", True),
        "zoo.native.Parameter": ("zoo.core.Parameter", "class", False),
    }.items():
        assert one(zoo_index, query, name=name) == expected, name


def test_public_paths(zoo_index):
    assert column(zoo_index, "SELECT path FROM public_paths WHERE target = 'zoo.sub.creation.zeros' ORDER BY 1") == [
        "zoo.make_zeros",
        "zoo.sub.creation.zeros",
        "zoo.sub.zeros",
        "zoo.zeros",
    ]
    names = dict(rows(zoo_index, "SELECT fullname, public_name FROM symbols"))
    assert names["zoo.sub.creation.zeros"] == "zoo.zeros"
    assert names["zoo.sub.creation.unlisted"] == "zoo.sub.creation.unlisted"
    assert names["zoo.core.Tensor.Layout.Stride.step"] == "zoo.Tensor.Layout.Stride.step"
    assert names["zoo.core.Tensor.__add__"] == "zoo.Tensor.__add__"
    assert names["zoo.core.Tensor._grad"] is None
    assert names["posixpath.join"] == "os.path.join"


def test_type_mentions(zoo_index):
    query = "SELECT role, position, relation, mentioned FROM type_mentions WHERE fullname = :name"
    for name, expected in {
        "core.exact": [("return", None, "exact", TENSOR)],
        "core.maybe": [("return", None, "union", TENSOR)],
        "core.Batch": [("alias", None, "exact", "builtins.list"), ("alias", None, "nested", TENSOR)],
        "core.Tensor.hook": [("value", None, "nested", TENSOR)],
        "core.Tensor.clone": [],
        "core.Parameter": [("base", 0, "exact", TENSOR)],
        "funcs.größe": [("argument", 0, "exact", TENSOR), ("return", None, "exact", "builtins.int")],
    }.items():
        assert sorted(rows(zoo_index, query, name=f"zoo.{name}")) == expected, name


@only_sqlite
def test_four_kinds_of_cache_give_the_same_rows(zoo, zoo_db, empty_db):
    expected = project_rows(zoo_db, "zoo")
    assert sum(map(len, expected.values())) > 20_000
    with typeindex.open(empty_db) as index:
        for number, flags in enumerate((JSON_FILES, JSON_STORE, BINARY_FILES)):
            index.ingest(zoo(flags), project=f"p{number}")
            assert project_rows(empty_db, f"p{number}") == expected, flags


def test_every_view_is_the_same_on_both_databases(zoo, check, server, tmp_path):
    broken = check(tmp_path / "broken", {"m.py": "import absent\nx: int = ''\n", "gone.py": ""})
    (broken / "gone.py").unlink()
    info = {"lib.dist-info/METADATA": "Name: lib\nVersion: 1.0\n", "lib.dist-info/RECORD": "lib.py,,\n"}
    write(broken / "site-packages", {"lib.py": "", **info})
    run_mypy(broken, "site-packages/lib.py")
    results = []
    calling = write(tmp_path / "calling", {"m.py": "def f(x): ...\n@f\ndef g(): f(1)  # noqa\n"})
    for target in (Databases(tmp_path).new(), Databases(tmp_path, server).new()):
        with typeindex.open(target) as index:
            index.scan(calling, project="scanned", at=_NOON)
            for folder in (zoo(), broken):
                index.ingest(folder, project="p", label=folder.name, at=_NOON, source=True)
            execute(target, "UPDATE ti_snapshot SET last_seen_at = taken_at")  # The clock has moved between the two.
            found = {}
            for view in all_views():
                # NULL sorts first on one database and last on the other, unless the query says.
                order = ", ".join(f"{column.name} NULLS FIRST" for column in view.columns)
                with index.sql(f"SELECT * FROM {view.name} ORDER BY {order}") as answer:
                    found[view.name] = (answer.columns, [tuple(row) for row in answer])
            for name in ("snapshots", "metrics", "metrics_history"):  # They have times, which SQLite holds as text.
                found[name] = (found[name][0], [plain(row) for row in found[name][1]])
            results.append(found)
    on_sqlite, on_postgres = results
    for name, (_, listed) in on_sqlite.items():
        assert listed, f"{name} is empty, so comparing it would prove nothing"
        assert on_postgres[name] == on_sqlite[name], name
    for name, added in (("functions", "line"), ("arguments", "default_value"), ("distributions", "version")):
        columns, listed = on_sqlite[f"{name}_history"]
        assert any(row[list(columns).index(added)] for row in listed), name
    assert len(on_sqlite["symbols_history"][1]) > len(on_sqlite["symbols"][1])


def test_flags_are_never_null(zoo_index):
    for view in all_views():
        if flags := [c.name for c in view.columns if c.name.startswith(("is_", "has_"))]:
            nulls = " OR ".join(f"{flag} IS NULL" for flag in flags)
            assert one(zoo_index, f"SELECT count(*) FROM {view.name} WHERE {nulls}") == 0, view.name


@only_postgres
def test_the_planner_knows_that_many_mentions_are_values(indexed):
    index = indexed({"m.py": "".join(f"v{number}: int\n" for number in range(2000))})
    question = "FROM type_mentions WHERE role = 'value'"
    expected = int(re.search(r"rows=(\d+)", column(index, f"EXPLAIN SELECT * {question}")[0])[1])
    assert expected * 10 > one(index, f"SELECT count(*) {question}") >= 2000
