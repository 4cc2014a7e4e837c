"""A question about a type that no code can have is an error, and never an empty answer."""

import pytest
from support import column, run
from support.databases import only_sqlite

import typeindex
from typeindex import Scope
from typeindex.query.resolve.names import Names
from typeindex.query.scope.selection import Selection

SOURCE = """
    from collections.abc import Callable, Generator
    from typing import Generic, ParamSpec, TypeVar
    P = ParamSpec("P")
    T = TypeVar("T")
    class Tensor: ...
    class Task(Generic[P, T]): ...
    Pair = tuple[T, T]
    def cut(a: Tensor, b: int) -> Tensor: return a
    def maybe() -> Tensor | None: ...
    def count() -> Generator[int, None, None]: yield 1
    def talk() -> Generator[int, str, None]: yield 1
    def task() -> Task[[int], str]: return Task()
"""


@pytest.fixture
def forms_db(seeded_db, checked):
    return seeded_db("forms", lambda index: index.ingest(checked(SOURCE)))


@only_sqlite
@pytest.mark.parametrize(
    ("command", "text", "advice"),
    [
        ("search", "[Tensor, int] -> Tensor", "Write 'Tensor, int -> Tensor'"),
        ("search", "int -> [int, str]", "Write tuple[int, str]"),
        ("returns", "[int]", "Write list[int]"),
        ("returns", "dict[str, [int]] | None", "Write list[int]"),
        ("returns", "Callable[int, str]", "Write Callable[[int], str]"),
        ("accepts", "m.Task[int, str]", "Write [int] there"),
        ("returns", "dict[str]", "dict[str, _]"),
        ("accepts", "List[int, str]", "Write list[int | str]"),
        ("returns", "Pair[int, int]", "takes 1 type argument, not 2"),
        ("returns", "Tensor[int]", "Write Tensor alone"),
        ("returns", "None[int]", "Write None alone"),
        ("returns", "list[...]", "Write _ for any type"),
        ("returns", "tuple[int, str, ...]", "tuple[int, ...]"),
        ("returns", "Callable[[...], int]", "Callable[..., int]"),
    ],
)
def test_it_says_how_to_write_it(forms_db, command, text, advice):
    assert advice in run(command, text, db=forms_db, status=2).stderr


def test_the_usual_spellings_are_understood(forms_db):
    own = Scope(origins=["first_party"])
    with typeindex.open(forms_db) as index:
        for text, name in [
            ('Optional["Tensor"]', "m.maybe"),
            ('Annotated["Tensor", "x"]', "m.cut"),
            ("Generator[int]", "m.count"),
            ("m.Task[[int], str]", "m.task"),
        ]:
            assert [hit.fullname for hit in index.returns(text, match="exact", scope=own)] == [name]
        assert [hit.fullname for hit in index.search("(a: Tensor, b: int) -> Tensor", scope=own)] == ["m.cut"]
        assert "put it in a list: [T]" in index.returns("Callable[T, int]", scope=own).notes[0]


def test_no_type_that_mypy_wrote_is_refused(zoo_index):
    texts = column(zoo_index, "SELECT type FROM arguments WHERE origin = 'first_party' AND type LIKE '%[%' GROUP BY 1")
    assert len(texts) > 10
    with zoo_index._database.reading() as connection:
        names = Names(Selection(connection, Scope()))
        assert [names.type(text).text.count(",") for text in texts] == [text.count(",") for text in texts]
