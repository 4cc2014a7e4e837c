"""`accepts` and `search`."""

import contextvars
import threading
from itertools import groupby

import pytest
from support import records, run
from support.databases import only_sqlite

from typeindex import Scope
from typeindex.analysis import calls
from typeindex.db.stopping import ABANDONED
from typeindex.errors import QueryError

OWN = Scope(origins=["first_party"])
SOURCE = """
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, Protocol, TypeVar

    T = TypeVar("T")
    U = TypeVar("U")
    class Base: ...
    class Thing(Base):
        def scale(self, by: int) -> "Thing": return self
        def size(self): ...
        @classmethod
        def parse(cls, text: str) -> "Thing": return cls()
    class Sub(Thing): ...
    class Scalable(Protocol):
        def scale(self, by: int) -> Base: ...
    B = TypeVar("B", bound=Base)
    Maybe = Thing | None

    def exact(a: Thing, n: int) -> Thing: return a
    def swapped(n: int, *, a: Thing) -> Thing: return a
    def _private(a: Thing, n: int) -> Thing: return a
    def spare(a: Thing, n: int, flag: bool = False) -> Thing: return a
    def generic(a: B, n: int) -> B: return a
    def by_base(a: Base, n: int) -> Thing: return Thing()
    def by_union(a: Maybe, n: int) -> Thing: return Thing()
    def by_promotion(a: Thing, n: float) -> Thing: return a
    def by_protocol(a: Scalable, n: int) -> Thing: return Thing()
    def gives_sub(a: Thing, n: int) -> Sub: return Sub()
    def by_object(a: object, n: int) -> Thing: return Thing()
    def by_any(a: Any, n: int) -> Thing: return Thing()
    def unannotated(a, n: int) -> Thing: return Thing()
    variable: Callable[[Thing, int], Thing]

    def needs_more(a: Thing, n: int, text: str) -> Thing: return a
    def needs_sub(a: Sub, n: int) -> Thing: return a
    def gives_base(a: Thing, n: int) -> Base: return a
    def gives_any(a: Thing, n: int) -> Any: ...
    def cannot_skip(text: str = "", a: Thing = Thing(), n: int = 0, /) -> Thing: return a
    def fresh() -> Thing: return Thing()
    def many(*things: Thing) -> bytes: return b""
    def listed(things: list[Thing]) -> None: ...

    def first(items: list[T]) -> T: return items[0]
    def last(items: Sequence[U]) -> U: return items[-1]
    def total(items: list[int]) -> int: return 0
    def put(items: list[T], item: T) -> complex: return 0
    def apply(f: Callable[[T], U], items: Iterable[T]) -> list[U]: return []
"""


def found(hits):
    return [(hit.fullname.removeprefix("m."), hit.match) for hit in hits]


def names(hits):
    return [name for name, _ in found(hits)]


def test_best_first(shared_index):
    hits = found(shared_index(SOURCE).search("Thing, int -> Thing", scope=OWN))
    assert hits[:7] == [
        *((name, "exact") for name in ("exact", "swapped", "variable", "Thing.scale", "spare", "_private")),
        ("generic", "generic"),
    ]
    assert sorted(hits[7:12]) == [
        (name, "widened") for name in ("by_base", "by_promotion", "by_protocol", "by_union", "gives_sub")
    ]
    assert hits[12:] == [("by_object", "widened"), ("by_any", "any"), ("unannotated", "any")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("list[T] -> T", ["first", "last"]),
        ("list[a] -> a", ["first", "last"]),
        ("list[int] -> int", ["total", "first", "last"]),
        ("list[str] -> str", ["first", "last"]),
        ("list[str] -> int", []),
        ("tuple[str, str] -> str", ["last"]),
        ("list[Thing], m.Sub -> complex", ["put"]),
        ("list[m.Sub], Thing -> complex", []),
        ("list[int], Callable[[int], str] -> list[str]", ["apply"]),
        ("list[bytes], Callable[[int], str] -> list[str]", []),
        ("Thing, Thing, m.Sub -> bytes", ["many"]),
        ("str -> Thing", ["Thing.parse", "cannot_skip"]),
        ("-> Thing", ["Thing", "fresh", "cannot_skip", "Sub"]),
        ("(Thing) ->", ["many", "Thing.size"]),
        ("Thing", ["many", "Thing.size"]),
        ("Thing, _, _ -> _", ["cannot_skip", "many", "needs_more", "spare"]),
    ],
)
def test_signatures(shared_index, text, expected):
    assert names(shared_index(SOURCE).search(text, scope=OWN)) == expected


@only_sqlite
def test_the_order_of_values_does_not_matter(shared_index):
    index = shared_index(SOURCE)
    assert index.search("int, Thing -> Thing") == index.search("Thing, int -> Thing")


def test_the_standard_library(zoo_index):
    assert "builtins.list.pop" in [hit.fullname for hit in zoo_index.search("list[T] -> T")]
    assert "builtins.chr" in [hit.fullname for hit in zoo_index.search("int -> str")]
    assert "builtins.len" in [hit.fullname for hit in zoo_index.search("dict[str, int] -> int")]


BOUNDS = """
    from collections.abc import Sized
    from typing import Self, TypeVar

    T = TypeVar("T")
    S = TypeVar("S", bound=Sized)
    N = TypeVar("N", int, float)
    class Node:
        def copy(self) -> Self: return self
    def _first(items: list[T]) -> T: return items[0]
    def longest(items: list[S]) -> S: return items[0]
    def total(items: list[N]) -> N: return items[0]
    def by_length(items: list[S]) -> list[S]: return items
    def nearest(items: list[S], to: N) -> S: return items[0]
    def same(item: S) -> S: return item
    def text(items: list[str]) -> str: return ""
"""


@only_sqlite
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("list[T] -> T", [("_first", "generic"), ("longest", "bounded"), ("total", "bounded")]),
        ("list[T] -> list[T]", [("same", "generic"), ("by_length", "bounded")]),
        ("list[T], int -> T", [("nearest", "bounded")]),
        ("list[T], str -> T", []),
        ("list[int] -> int", [("total", "generic"), ("_first", "generic")]),
        ("T -> T", [("same", "bounded")]),
    ],
)
def test_a_variable_fits_a_bound_but_lower(shared_index, text, expected):
    assert found(shared_index(BOUNDS).search(text, scope=OWN)) == expected


def test_bounds_in_the_standard_library(indexed):
    hits = indexed("import heapq").search("list[T] -> T")
    matches = {hit.public_name: hit.match for hit in reversed(hits)}
    assert (matches["builtins.max"], matches["builtins.min"]) == ("bounded", "bounded")
    # Releases of typeshed differ on whether its items must be comparable.
    assert matches["heapq.heappop"] in ("generic", "bounded")
    assert list(dict.fromkeys(hit.match for hit in hits))[-1] == "bounded"


def test_public_names_lead_each_match_whatever_the_limit(indexed):
    index = indexed(SOURCE + "    def _by_base(a: Base, n: int) -> Thing: return Thing()")
    hits = index.search("Thing, int -> Thing", scope=OWN)
    groups = [group for group, _ in groupby((hit.match, hit.public_name is None) for hit in hits)]
    assert {("exact", False), ("exact", True), ("widened", False), ("widened", True)} <= set(groups)
    assert groups == sorted(set(groups), key=lambda group: ([match for match, _ in groups].index(group[0]), group[1]))
    assert list(index.search("Thing, int -> Thing", scope=OWN, limit=5)) == list(hits)[:5]


def test_on_the_command_line(indexed, db):
    indexed(SOURCE)
    assert [hit["fullname"] for hit in records("search", "-> Thing", "--limit", "1", db=db)] == ["m.Thing"]
    assert "the best 1 of 4" in run("search", "-> Thing", "--limit", "1", "--module", "m", db=db).stderr
    for text, message in [
        ("->", "a type on one side"),
        ("int int", "expected ','"),
        ("Thnig ->", "m.Thing"),
        ("int, " * 9, "8 values"),
    ]:
        assert message in run("search", text, db=db, status=2).stderr


def test_accepts_widens_in_steps(shared_index):
    index = shared_index(SOURCE)
    gains = {
        "exact": "_private by_promotion cannot_skip exact gives_any gives_base "
        "gives_sub many needs_more spare swapped variable",
        "union": "by_union",
        "hierarchy": "by_base generic",
        "nested": "listed",
    }
    expected = []
    for step, gained in gains.items():
        expected += [(name, step) for name in gained.split()]
        assert found(index.accepts("Thing", match=step, scope=OWN)) == expected


def test_accepts_names_the_parameter(indexed, db):
    indexed(SOURCE)
    hits = {hit["fullname"]: hit["parameter"] for hit in records("accepts", "Thing", db=db)}
    assert (hits["m.swapped"], hits["m.many"], hits["m.cannot_skip"], hits["m.by_union"]) == ("a", "things", "_1", "a")


def test_accepts_a_generic_by_its_bases(shared_index):
    assert names(shared_index(SOURCE).accepts("list[int]", match="hierarchy", scope=OWN)) == [
        "total",
        "apply",
        "first",
        "last",
        "put",
    ]


def test_search_resolves_within_each_snapshot(indexed):
    app = "import lib\ndef f(x: lib.Arg) -> bytes: return b''"
    indexed({"app.py": app, "lib.py": "Arg = int | None"}, project="one")
    index = indexed({"app.py": app, "lib.py": "Arg = str | None"}, project="two")
    assert [(hit.fullname, hit.projects) for hit in index.search("str -> bytes", scope=OWN)] == [("app.f", ("two",))]
    assert [(hit.fullname, hit.projects) for hit in index.accepts("int", scope=OWN)] == [("app.f", ("one",))]


def test_a_project_without_the_type_has_no_hits(indexed):
    takes_anything = "def f(x: object) -> bytes: return b''\n"
    indexed(takes_anything + "class Rare: ...", project="has")
    index = indexed(takes_anything, project="lacks")
    assert [(hit.fullname, hit.projects) for hit in index.search("Rare -> bytes", scope=OWN)] == [("m.f", ("has",))]


CLASSES = """
    from abc import ABC, abstractmethod
    from dataclasses import dataclass
    from typing import Generic, NamedTuple, Protocol, TypeVar, overload

    N = TypeVar("N", bound=float)
    class Key: ...
    class Shape(ABC):
        def __init__(self, key: Key) -> None: ...
        @abstractmethod
        def area(self) -> float: ...
    class Dot(Shape):
        def area(self) -> float: return 0
    class Circle(Dot):
        def __init__(self, key: Key, radius: float) -> None: ...
    class HasArea(Protocol):
        def area(self) -> float: ...
    @dataclass
    class Entry:
        key: Key
    class Pair(NamedTuple):
        key: Key
        size: int
    class Cell(Generic[N]):
        def __init__(self, value: N) -> None: ...
    class Column(Generic[N]):
        @overload
        def __init__(self: "Column[int]", key: Key, size: int) -> None: ...
        @overload
        def __init__(self: "Column[float]", key: Key, size: str) -> None: ...
        def __init__(self, key, size): ...
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Key -> Shape", ["Dot"]),
        ("Key, int -> Shape", ["Circle"]),
        ("Key -> HasArea", ["Dot"]),
        ("Key ->", ["Entry"]),
        ("Key, int -> tuple[Key, int]", ["Pair"]),
        ("int -> m.Cell[int]", ["Cell"]),
        ("str -> m.Cell", []),
        ("Key, int -> m.Column[int]", ["Column"]),
        ("Key, str -> m.Column[int]", []),
    ],
)
def test_classes_are_found_by_their_constructors(shared_index, text, expected):
    assert names(hit for hit in shared_index(CLASSES).search(text, scope=OWN) if hit.kind == "class") == expected


METHODS = """
    from typing import Protocol
    from missing import Unknown  # type: ignore
    class Base:
        def size(self) -> bytes: return b""
        def bare(self): ...
    class Sub(Base): ...
    class Sized(Protocol):
        def size(self) -> bytes: ...
    class Other:
        def weight(self) -> bytes: return b""
        def lent(self: Base) -> bytes: return b""
    class Doubtful(Unknown): ...
    Renamed = Sub
"""


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Sub", {"Base.size", "Base.bare", "Sized.size", "Other.lent"}),
        ("Renamed", {"Base.size", "Base.bare", "Sized.size", "Other.lent"}),
        ("Other", {"Other.weight"}),
        ("Doubtful", {"Base.size", "Base.bare", "Sized.size", "Other.lent", "Other.weight"}),
    ],
)
def test_a_method_is_found_for_each_value_that_may_be_its_self(shared_index, value, expected):
    hits = shared_index(METHODS).search(f"m.{value} ->", scope=OWN)
    assert {hit.fullname.removeprefix("m.") for hit in hits} == expected


VARIABLES = """
    from collections.abc import Callable, Coroutine
    from typing import Any, TypeVar

    T = TypeVar("T")
    class Key: ...
    class Sub(Key): ...
    Maker = Callable[[Key], Key]
    Giving = Callable[[Key], T]
    def _same(value: T) -> T: return value

    plain: Callable[[Key], Key]
    of_subclass: Callable[[object], Sub]
    by_alias: Maker
    by_generic_alias: Giving[Key]
    awaited: Callable[[object], Coroutine[Any, Any, Key]]
    copy: Callable[[T], T]
    other_result: Callable[[Key], int]
    any_result: Callable[[Key], Any]
"""


def test_a_variable_is_found_however_its_type_names_the_result(shared_index):
    hits = shared_index(VARIABLES).search("m.Key -> m.Key", scope=OWN)
    assert set(names(hits)) == {"_same", "plain", "of_subclass", "by_alias", "by_generic_alias", "awaited", "copy"}


UNUSUAL_RESULTS = {
    "point": "Point",
    "a_class": "type[Made]",
    "a_metaclass": "Meta",
    "nothing": "None",
    "maybe": "Point | None",
}
UNUSUAL = "\n".join(
    [
        "import types\nfrom typing import Callable, NamedTuple",
        "class Key: ...\nclass Point(NamedTuple): x: int\nclass Meta(type): ...\nclass Made(metaclass=Meta): ...",
        *(f"def {name}(key: Key) -> {result}: ..." for name, result in UNUSUAL_RESULTS.items()),
        *(f"held_{name}: Callable[[Key], {result}]" for name, result in UNUSUAL_RESULTS.items()),
    ]
)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("typing.NamedTuple", ["point"]),
        ("m.Meta", ["a_class", "a_metaclass"]),
        ("type[object]", ["a_class", "a_metaclass"]),
        ("types.NoneType", ["nothing"]),
        ("m.Point | None", ["point", "maybe"]),
    ],
)
def test_a_result_may_fit_without_descending_from_the_wanted_class(shared_index, wanted, expected):
    hits = shared_index(UNUSUAL).search(f"m.Key -> {wanted}", scope=OWN)
    assert {hit.fullname for hit in hits if hit.kind != "class"} == {
        f"m.{prefix}{name}" for name in expected for prefix in ("", "held_")
    }


@only_sqlite
def test_a_search_that_is_given_up_judges_no_further_signature(shared_index, monkeypatch):
    index, abandoned, judged = shared_index(SOURCE), threading.Event(), []

    def score_and_give_up(*arguments):
        judged.append(abandoned.set())

    monkeypatch.setattr(calls, "score_call", score_and_give_up)
    context = contextvars.copy_context()
    context.run(ABANDONED.set, abandoned)
    with pytest.raises(QueryError, match="given up"):
        context.run(index.search, "Thing, int -> Thing", scope=OWN)
    assert len(judged) == 1


def test_a_constructor_is_shown_without_self(shared_index):
    (hit,) = shared_index(CLASSES).search("Key, float -> Circle", scope=OWN)
    assert (hit.signature, hit.match) == ("(key: m.Key, radius: builtins.float) -> m.Circle", "exact")


def test_a_long_literal_is_compared_whole(indexed):
    values = [f"'v{n}'" for n in range(1_500)]
    index = indexed(
        f"from typing import Literal\nName = Literal[{', '.join(values)}]\n"
        f"def more(x: Literal[{', '.join(values)}, 'other']) -> bytes: return b''\n"
        f"def fewer(x: Literal[{', '.join(values[1:])}]) -> bytes: return b''\n"
        "def same(x: Name) -> bytes: return b''\ndef text(x: str) -> bytes: return b''"
    )
    hits = index.search("m.Name -> bytes", scope=OWN)
    assert found(hits) == [("same", "exact"), ("more", "widened"), ("text", "widened")]
