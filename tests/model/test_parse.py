"""Types and signatures as people write them."""

import pytest

from typeindex.errors import InputError
from typeindex.model.parse import parse_call, parse_type


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ('"Tensor"', "Tensor"),
        ("""Optional["list['a.B']"]""", "list[a.B] | None"),
        ('Callable[["A"], "B"]', "Callable[[A], B]"),
        ('Annotated[List[int], "x"]', "builtins.list[int]"),
        ("""list[typing.Annotated["A", Field(gt=-1, pattern="],"), {1: 2}, lambda x: x > 0,]]""", "list[A]"),
        ("ClassVar[Final[int]]", "int"),
    ],
)
def test_spellings(written, plain):
    assert parse_type(written) == parse_type(plain)


def test_quotes_in_a_literal_stay_a_value():
    assert parse_type("\"Literal['int']\"").text == "Literal['int']"


@pytest.mark.parametrize(
    ("written", "values", "result"),
    [
        ("(a: Tensor, b: int) -> Tensor", ["Tensor", "int"], "Tensor"),
        ("a: Tensor, b: int = 0 -> Tensor", ["Tensor", "int"], "Tensor"),
        ("(a: 'A', /, b: B = f(1, ')'), *, c: C = ...) -> (D | None)", ["A", "B", "C"], "D | None"),
        ("(self, *rest: A, **options: B)", ["_", "A"], None),
        ("(cls, size=3, *args, **kwargs) ->", ["_", "_"], None),
        ("async def f[T: (A, B)](items: list[T], other) -> T: ...", ["list[T]", "_"], "T"),
        ("def f():", [], None),
        ("(A | B), (C) -> D", ["A | B", "C"], "D"),
        ("(A) | B", ["A | B"], None),
        ("*Ts, a.self -> T", ["*Ts", "a.self"], "T"),
        ("() -> A", [], "A"),
    ],
)
def test_signatures(written, values, result):
    given, wanted = parse_call(written)
    assert ([type_.text for type_ in given], wanted and wanted.text) == (values, result)


@pytest.mark.parametrize(
    ("written", "advice"),
    [
        ("(int, str)", "tuple[int, str]"),
        ("{str: int}", "dict[str, int]"),
        ("int or None", "int | None"),
        ("int?", "int | None"),
        ("list(int)", "list[int]"),
        ("list<int>", "list[int]"),
        ("int -> str", "Callable[[int], str]"),
        ("type[int, str]", "type[int | str]"),
        ('""', "expected a type"),
        ("Annotated[int, f(", "expected ']'"),
    ],
)
def test_a_mistake_is_told_how_to_write_it(written, advice):
    with pytest.raises(InputError) as raised:
        parse_type(written)
    assert advice in str(raised.value)
