"""Small programs that mypy records in surprising ways."""

import json

import pytest
from support import column, one, records, rows, run
from support.mypy_runs import JSON_FILES

from typeindex import Scope

OWN = Scope(origins=["first_party"])


def test_star_imports_in_a_cycle(indexed):
    index = indexed({"a.py": "from b import *\ndef f(): ...", "b.py": "from a import *\ndef g(): ..."})
    assert column(index, "SELECT fullname FROM symbols WHERE origin = 'first_party' ORDER BY 1") == ["a.f", "b.g"]


def test_namespace_packages_are_modules_without_symbols(indexed):
    index = indexed({"ns/a/m.py": "x = 1", "main.py": "import ns.a.m"})
    assert column(index, "SELECT module FROM modules WHERE top_package = 'ns' ORDER BY 1") == ["ns", "ns.a", "ns.a.m"]
    assert column(index, "SELECT fullname FROM symbols WHERE top_package = 'ns'") == ["ns.a.m.x"]


def test_a_dotted_name_is_not_unique(indexed):
    index = indexed({"p/__init__.py": "class x:\n  class C:\n    a = 1", "p/x.py": "class C:\n  b = 1"})
    assert rows(index, "SELECT module, name FROM symbols WHERE class_fullname = 'p.x.C' ORDER BY 1") == [
        ("p", "a"),
        ("p.x", "b"),
    ]
    own = "SELECT module, name FROM members WHERE class_fullname = 'p.x.C' AND defined_in = 'p.x.C' ORDER BY 1"
    assert rows(index, own) == [("p", "a"), ("p.x", "b")]


def test_odd_module_and_member_names(indexed):
    source = 'import enum\nE = enum.Enum("E", {"a.b": 1})\nclass C: ...\ndef f() -> C: return C()'
    index = indexed({"my-script.py": source})
    assert one(index, "SELECT class_fullname, kind FROM symbols WHERE name = 'a.b'") == ("my-script.E", "enum_member")
    assert [hit.fullname for hit in index.returns("my-script.C")] == ["my-script.f"]


def test_invented_classes_can_be_asked_for(zoo_index):
    for text in column(
        zoo_index, "SELECT type FROM symbols WHERE class_fullname = 'zoo.classes.Holder' AND kind = 'attribute'"
    ):
        expected = ["again"] if "@" in text else []
        assert [hit.fullname.rpartition(".")[2] for hit in zoo_index.returns(text)] == expected


def test_aliases_are_not_expanded(indexed):
    tower = "".join(f"A{n + 1} = tuple[A{n}, A{n}]\nB{n + 1} = tuple[B{n}, B{n}]\n" for n in range(25))
    source = f'Json = int | list["Json"]\nOther = int | list["Other"]\nA0 = B0 = bytes\n{tower}'.replace(
        "A0 = B0 =", "A0 = bytes\nB0 ="
    )
    index = indexed({"m.pyi": f"{source}def j() -> Json: ...\ndef a() -> A25: ..."})
    assert one(index, "SELECT count(*) FROM type_mentions WHERE module = 'm'") < 120
    for text, match, expected in [
        ("Other", "exact", "m.j"),
        ("int", "union", "m.j"),
        ("B25", "exact", "m.a"),
        ("bytes", "nested", "m.a"),
    ]:
        assert [hit.fullname for hit in index.returns(text, match=match, scope=OWN)] == [expected]


def test_extreme_constants_and_literals_survive(indexed, db):
    words = ", ".join(repr(f"word{n * 7919}") for n in range(400))
    index = indexed(f"""
        from typing import Final, Literal, TypedDict
        X: Final = {10**30}
        Y: Final = 1e999
        Z: Final[complex] = 2j
        D = TypedDict("D", {{"a\\0b": int}})
        def nul() -> Literal["a\\0b", b"it's\\xff"]: raise SystemExit
        def long() -> Literal[{words}]: raise SystemExit
    """)
    values = dict(rows(index, "SELECT name, value FROM symbols WHERE module = 'm'"))
    assert (values["X"], values["Y"], values["Z"]) == (str(10**30), "inf", "2j")
    assert "a\\x00b" in values
    texts = dict(rows(index, "SELECT name, return_type FROM functions WHERE module = 'm'"))
    assert texts["nul"] == "Literal['a\\x00b'] | Literal[b\"it's\\xff\"]"
    assert len(texts["long"]) > 5000
    for name, text in texts.items():
        assert column(index, "SELECT name FROM functions WHERE return_type = :text", text=text) == [name]
        assert [hit["fullname"] for hit in records("returns", text, db=db)] == [f"m.{name}"]


@pytest.mark.parametrize("value", [10**30, -(2**63) - 1, float("inf"), float("nan"), "\ud800"], ids=repr)
def test_json_that_only_the_standard_library_reads(json_project, db, index, value):
    """mypy writes these unless it finds a faster JSON library, or parses the surrogate away."""
    path = json_project("from typing import Final\nX: Final = 12345") / ".mypy_cache/3.13/m.data.json"
    path.write_text(path.read_text().replace("12345", json.dumps(value)))
    run("ingest", path, db=db)
    assert one(index, "SELECT value FROM symbols") == repr(value)


def test_imports(indexed):
    source = """
        from typing import TYPE_CHECKING
        import p.a
        from q import b
        import absent
        if TYPE_CHECKING:
            import enum
        def f() -> None:
            import abc
            p.a.get().deep()
    """
    library = {
        "p/a.py": "import r\ndef get() -> r.R: return r.R()",
        "q/b.py": "",
        "r.py": "class R:\n def deep(self) -> None: ...",
    }
    index = indexed({"m.py": source, "p/__init__.py": "", "q/__init__.py": "", **library})
    assert rows(index, "SELECT line, imported, kind, is_suppressed FROM imports WHERE module = 'm' ORDER BY 1, 2") == [
        (1, "typing", "top_level", False),
        (2, "p", "top_level", False),
        (2, "p.a", "top_level", False),
        (3, "q", "top_level", False),
        (3, "q.b", "top_level", False),
        (4, "absent", "top_level", True),
        (6, "enum", "type_checking", False),
        (8, "abc", "in_function", False),
    ]


@pytest.mark.stdlib("binary", "json")
@pytest.mark.parametrize("flags", [(), JSON_FILES], ids=["binary", "json"])
def test_diagnostics(checked, index, flags):
    index.ingest(checked("x = 1\ny: str = x\nreveal_type(y)", flags))
    found = rows(index, "SELECT line, severity, code, message FROM diagnostics ORDER BY 1")
    assert [row[:2] for row in found] == [(2, "error"), (3, "note")]
    assert (found[0][2], found[0][3][:32]) == ("assignment", "Incompatible types in assignment")
    assert one(index, "SELECT has_diagnostics FROM modules WHERE module = 'm'")


def test_fields_keep_their_order(indexed):
    index = indexed("""
        from dataclasses import dataclass, field
        from typing import NamedTuple, NotRequired, TypedDict
        @dataclass
        class Base:
            z: int
        @dataclass
        class Child(Base):
            y: str = ""
            x: list[int] = field(kw_only=True)
            w: bytes = field(init=False)
        class Pair(NamedTuple):
            second: int
            first: str = ""
        class Sub(Pair): ...
        class Fixed(tuple[int, int]): ...
        class Keys(TypedDict):
            b: int
            a: NotRequired[str]
    """)
    query = """SELECT position, name, type, is_required, is_keyword_only, is_in_init FROM fields
        WHERE class_fullname = :name ORDER BY 1, 2"""
    assert rows(index, query, name="m.Child") == [
        (0, "z", "builtins.int", True, False, True),
        (1, "y", "builtins.str", False, False, True),
        (2, "w", "builtins.bytes", False, False, False),
        (3, "x", "builtins.list[builtins.int]", True, True, True),  # as in the constructor
    ]
    assert [row[:4] for row in rows(index, query, name="m.Pair")] == [
        (0, "second", "builtins.int", True),
        (1, "first", "builtins.str", False),
    ]
    assert [row[:4] for row in rows(index, query, name="m.Keys")] == [
        (None, "a", "builtins.str", False),
        (None, "b", "builtins.int", True),
    ]
    assert column(index, "SELECT name FROM classes WHERE module = 'm' AND is_named_tuple ORDER BY 1") == ["Pair", "Sub"]


def test_properties_and_their_setters(indexed):
    index = indexed("""
        class C:
            @property
            def fixed(self) -> int: return 1
            @property
            def wide(self) -> int: return 1
            @wide.deleter
            def wide(self) -> None: ...
            @wide.setter
            def wide(self, value: int | str) -> None: ...
    """)
    assert rows(
        index, "SELECT name, type, setter_type, is_read_only FROM symbols WHERE class_fullname = 'm.C' ORDER BY 1"
    ) == [
        ("fixed", "builtins.int", None, True),
        ("wide", "builtins.int", "builtins.int | builtins.str", False),
    ]


def test_deprecations(indexed):
    index = indexed(
        {
            "m.pyi": """
        from typing import overload
        from warnings import deprecated
        @deprecated("use g")
        def f() -> None: ...
        @overload
        @deprecated("no more ints")
        def g(x: int) -> None: ...
        @overload
        def g(x: str) -> None: ...
    """
        }
    )
    query = "SELECT name, deprecation_message FROM {} WHERE module = 'm' ORDER BY {}"
    assert rows(index, query.format("symbols", "name")) == [("f", "use g"), ("g", None)]
    assert rows(index, query.format("functions", "signature_id")) == [
        ("f", "use g"),
        ("g", "no more ints"),
        ("g", None),
    ]


def test_type_parameters(zoo_index):
    query = """SELECT name, kind, bound, constraints, default_type, variance FROM type_parameters
        WHERE fullname = :name ORDER BY position"""
    assert [(row[0], row[5]) for row in rows(zoo_index, query, name="zoo.classes.Transform")] == [
        ("In", "contravariant"),
        ("Out", "covariant"),
    ]
    assert [row[:3] for row in rows(zoo_index, query, name="zoo.modern.m1141.Cell")] == [
        ("T", "type_var", "zoo.core.Tensor"),
        ("Ts", "type_var_tuple", None),
        ("P", "param_spec", None),
    ]
    assert one(zoo_index, query, name="zoo.classes.Saveable.save")[3] == "builtins.str, builtins.bytes"
    assert one(zoo_index, query, name="zoo.modern.m1112.D")[4] == "zoo.core.Tensor"
    assert one(zoo_index, "SELECT type_params FROM classes WHERE name = 'Cell'") == "T: zoo.core.Tensor, *Ts, **P"


def test_what_is_and_is_not_an_enum_member(indexed):
    index = indexed("""
        import enum
        class E(enum.Enum):
            label: str
            _ignore_ = ["x"]
            A = 1
            B = enum.auto()
            helper = enum.nonmember(2)
            def method(self) -> None: ...
            same = method
    """)
    assert column(index, "SELECT name FROM symbols WHERE module = 'm' AND kind = 'enum_member' ORDER BY 1") == [
        "A",
        "B",
    ]


def test_what_an_import_in_a_class_body_binds(indexed):
    index = indexed({"lib.py": "class T: ...", "m.py": "class C:\n  from lib import T\nclass D(C): ..."})
    assert one(index, "SELECT target, is_public FROM cross_refs WHERE fullname = 'm.C.T'") == ("lib.T", False)


def test_a_run_of_decorated_functions_is_no_overload(indexed):
    index = indexed("""
        from typing import Any
        register: Any
        @register
        def f(x: int) -> int: return 1
        @register
        def f(x: str) -> str: return ""
    """)
    assert [row[0] for row in rows(index, "SELECT overload_index FROM functions WHERE module = 'm'")] == [None]


def test_an_unannotated_return_of_a_coroutine_is_null(indexed):
    index = indexed("async def f(x: int): ...\nclass C:\n  def __new__(cls, __x: int) -> 'C': raise SystemExit")
    assert one(index, "SELECT signature, return_type, any_cause FROM functions WHERE fullname = 'm.f'") == (
        "(x: builtins.int)",
        None,
        None,
    )
    assert rows(
        index, "SELECT kind, is_self FROM arguments WHERE function_fullname = 'm.C.__new__' ORDER BY position"
    ) == [
        ("positional_only", True),
        ("positional_only", False),
    ]
