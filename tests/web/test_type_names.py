"""Which dotted words of a stub are types."""

import pytest

from typeindex.web.type_names import type_names


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(level: a.A = lg.INFO, b: a.B = x.y(x.z, k=x.w)) -> a.C", "a.A a.B a.C"),
        ("""(note: a.A = "a.b c'd.e", other: a.B = 'it\\'s x.y, z: x.z') -> a.C""", "a.A a.B a.C"),
        ("(key=lambda p, q=x.y: x.z, rest: a.A = {x.k: [x.v, 1.5]}, *, b: a.B)", "a.A a.B"),
        ("Callable[[Arg(a.A, 'x.y')], Literal[a.Color.RED] | Literal['x.z']]", "a.A a.Color.RED"),
        ("def f[T: a.A = a.B](x: T = x.y) -> a.Local@12: ...", "a.A a.B a.Local@12"),
        ("Pair: TypeAlias = a.A[a.B]", "a.A a.B"),
        ("T = TypeVar('T', bound=a.A, default=a.B)", "a.A a.B"),
        ('class C(a.A):\n    """See x.y; it\'s "odd""""\n    N: Final[a.B] = x.z\n    m: a.C', "a.A a.B a.C"),
        ("@deprecated('use x.y')\n@size.setter\ndef f() -> a.A: ...", "a.A"),
    ],
)
def test_values_and_prose_hold_no_types(text, expected):
    assert [found["name"] for found in type_names(text)] == expected.split()
