"""The pieces that lay an answer out for a terminal. tests/cli/test_terminal.py runs the commands on one."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.terminals import terminal
from wcwidth import wcswidth

from typeindex.output.terminal.answers import records_table
from typeindex.output.terminal.screen import Screen, short_path
from typeindex.output.terminal.short_types import ShortNames, without_self_type
from typeindex.output.terminal.stubs import stubs
from typeindex.output.terminal.tables import exact_table
from typeindex.output.terminal.trees import tree
from typeindex.output.terminal.wrapping import wrap
from typeindex.output.trees import branches
from typeindex.query.records import Definition, Hit, Subclass, Symbol


def screen(width):
    with terminal(80, 24) as (stream, _), pytest.MonkeyPatch.context() as patch:
        patch.setenv("NO_COLOR", "1")
        made = Screen(stream)
    made.width = width
    return made


def shown(records, width=80):
    return list(records_table(screen(width), type(records[0]).__slots__, records))


def letters(texts):
    return "".join(texts).replace(" ", "")


TEXTS = st.lists(st.sampled_from([*"ab_.,/[]()'\" |", "张", "é", "e\u0301", "❤️", " -> ", ", ", "word" * 9])).map(
    "".join
)


@given(TEXTS, st.integers(4, 40), st.integers(0, 8), st.booleans())
def test_wrapping_fits_and_loses_only_spaces(text, width, hang, is_code):
    lines = wrap(text, width, hang, is_code=is_code)
    assert max(map(wcswidth, lines)) <= width
    assert letters(lines) == letters([text])


def test_code_breaks_between_parameters_and_names_at_dots():
    assert wrap("(first: int, b: dict[str, int]) -> int", 28, 1, is_code=True) == [
        "(first: int,",
        " b: dict[str, int]) -> int",
    ]
    assert wrap("package.module.some_name", 21) == ["package.module.", "some_name"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(a: builtins.list[x.y.A]) -> x.B", "(a: list[A]) -> B"),
        ("(a: x.A, b: y.A) -> x.B", "(a: x.A, b: y.A) -> B"),
        ("(a: builtins.int, b: x.int)", "(a: int, b: x.int)"),
        ("(a: T, b: x.T, c: Any, d: x.Any)", "(a: T, b: x.T, c: Any, d: x.Any)"),
        ("(device, A, b: x.device) -> x.A", "(device, A, b: device) -> A"),
        ("(a: x.A = lg.INFO, b=f(p.q, r.s), c: x.C = 1.5)", "(a: A = lg.INFO, b=f(p.q, r.s), c: C = 1.5)"),
        ("(a: x.A = lambda p, q: p.r, b: x.B = 'a.b, c') -> x.C", "(a: A = lambda p, q: p.r, b: B = 'a.b, c') -> C"),
        (
            "(a: Literal['builtins.int'], b: Literal[\"it's.x\"])",
            "(a: Literal['builtins.int'], b: Literal[\"it's.x\"])",
        ),
        ("Literal[x.Colour.RED] | Literal['a|b'] | Literal[-1] | None", "Literal[Colour.RED, 'a|b', -1] | None"),
        ("(*args: P.args, **kwargs: P.kwargs)", "(*args: P.args, **kwargs: P.kwargs)"),
        ("T = TypeVar('T', bound=builtins.str)", "T = TypeVar('T', bound=str)"),
        ("def f[T: x.A = x.B](a: T): ...", "def f[T: A = B](a: T): ..."),
    ],
)
def test_short_names(text, expected):
    assert ShortNames([text]).shorten(text) == expected


def test_one_stray_namesake_is_told_apart_by_a_legend():
    names = ShortNames(["x.A"] * 10 + ["y.A"])
    assert (names.shorten("x.A | y.A"), names.legend) == ("A | y.A", ["A alone is x.A."])
    assert ShortNames(["x.A"] * 9 + ["y.A"]).shorten("x.A") == "x.A"


@pytest.mark.parametrize(
    ("method", "text", "expected"),
    [
        ("m.Box.get", "(self: m.Box, other: m.Box)", "(self, other: m.Box)"),
        ("m.Box.get", "(self: m.Box[K, V]) -> V", "(self) -> V"),
        ("m.Box.get", "(cls: builtins.type[m.Box[T]])", "(cls)"),
        ("m.Box.get", "def get[T: (a.A, a.B)](self: m.Box):", "def get[T: (a.A, a.B)](self):"),
        ("m.Box.__len__", "(_0: m.Box, /)", "(self, /)"),
        ("", "method (self: m.Box[T]) -> T", "method (self) -> T"),
        ("", "method (self: T) -> T", None),
        ("m.Box.static", "(_0: m.Box, /)", None),
        ("m.Box.get", "(self: m.Box[builtins.int])", None),
        ("m.Box.get", "(self: m.Box[None])", None),
        ("m.Box.get", "(self: T) -> T", None),
        ("m.Mixin.get", "(self: m.Box)", None),
        ("m.function", "(self: m.Box)", None),
    ],
)
def test_self_keeps_a_type_that_says_something(method, text, expected):
    assert without_self_type(text, method) == (expected or text)


def test_what_every_row_shares_is_said_once():
    hits = [
        Hit("p._m.Box.size", "p.Box.size", "method", "(self: p._m.Box) -> builtins.int", "exact", ("shop",), None),
        Hit("p._m.count", None, "function", "(box: p._m.Box) -> builtins.int", "exact", ("shop",), None),
    ]
    assert shown(hits) == [
        "In every row: match=exact; projects=shop",
        "A * marks what has no public name.",
        "name          kind      signature",
        "────────────  ────────  ─────────────────",
        "p.Box.size    method    (self) -> int",
        "p._m.count *  function  (box: Box) -> int",
    ]
    assert shown(hits, 30)[-4:] == [
        "p.Box.size    method",
        "    (self) -> int",
        "p._m.count *  function",
        "    (box: Box) -> int",
    ]


def test_a_public_name_stands_alone_only_where_it_is_plain():
    symbols = [
        Symbol(fullname, public_name, "class", (project,), None)
        for fullname, public_name, project in (("p.a.A", "p.A", "x"), ("p.b.A", "p.A", "y"), ("p.a._B", "p.C", "x"))
    ]
    assert [line[:-1].strip() for line in shown(symbols)[3:]] == ["p.A (p.a.A)", "p.A (p.b.A)", "p.C (p.a._B)"]


@settings(max_examples=30)
@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS), min_size=1, max_size=12), st.integers(20, 130))
def test_any_table_fits_and_keeps_every_letter(rows, width):
    hits = [Hit(f"n{i}", f"n{i}", f"{i}{a}", f"{i}{b}", "", (), f"{i}{c}") for i, (a, b, c) in enumerate(rows)]
    for lines in (shown(hits, width), list(exact_table(screen(width), "xyz", rows))):
        assert max(map(wcswidth, lines)) <= width
        assert "".join(lines).count("张") == "".join(itertools.chain(*rows)).count("张")


def test_a_path_stays_whole_and_relative(tmp_path):
    place = "folder/" * 10 + "m.py:12"
    symbols = [Symbol(f"m.{name}", None, "class", ("x",), f"{tmp_path}/{place}{len(name)}") for name in ("A", "Bb")]
    assert [line.strip() for line in shown(symbols) if "folder" in line] == [f"{place}1", f"{place}2"]
    assert [short_path(path) for path in ("/a.py:1", "src/a.py:1")] == ["/a.py:1", "src/a.py:1"]


def test_rows_of_sql_stream_and_later_ones_get_their_room():
    rows = ([number, "x" if number < 1000 else "builtins.str is long"] for number in itertools.count())
    lines = list(itertools.islice(exact_table(screen(80), ["n", "text"], rows), 1006))
    assert lines[:3] == ["  n  text", "───  ────", "  0  x"]
    assert lines[-4:] == ["", "   n  text", "────  " + "─" * 20, "1000  builtins.str is long"]


def test_a_stub_is_broken_as_a_formatter_would():
    stub = [
        "class Box(other.Box):",
        '    """Holds a builtins.int, and says so at some length."""',
        "    def put(self: m.Box, item: builtins.dict[builtins.str, m.Item], key=lambda a, b: a, *, sep=', '): ...",
        "    def size(self: m.Box) -> builtins.int: ...",
    ]
    found = Definition("m.Box", None, "class", (), "m.py", 3, "\n".join(stub), ("shop",))
    assert list(stubs(screen(40), [found])) == [
        "# m.Box (class) in shop",
        "# m.py:3",
        "class Box(other.Box):",
        '    """Holds a builtins.int, and says so',
        '    at some length."""',
        "    def put(",
        "        self,",
        "        item: dict[str, Item],",
        "        key=lambda a, b: a,",
        "        *,",
        "        sep=', ',",
        "    ): ...",
        "    def size(self) -> int: ...",
    ]


def test_a_deep_tree_fits():
    classes = [Subclass(f"m.Class{n + 1}", None, f"m.Class{n}", (), f"some/folder/m.py:{n}") for n in range(30)]
    lines = list(tree(screen(40), branches(classes)))
    assert max(map(len, lines)) <= 40
    assert re.findall(r"m\.Class(\d+)", "\n".join(lines)) == [str(n) for n in range(31)]
    assert lines[:2] == ["m.Class0", "└── m.Class1  some/folder/m.py:0"]
