"""Tests are told from the code that they test."""

import pytest
from support import column, records, rows

from typeindex import Scope
from typeindex.model.paths import is_test_module

FILES = {
    "shop/__init__.py": "class Cart: ...\ndef make() -> Cart: return Cart()",
    "shop/test/__init__.py": "from shop import Cart\ndef client() -> Cart: return Cart()",
    "tests/__init__.py": "",
    "tests/test_cart.py": "from shop import Cart\nclass Fake(Cart): ...\ndef test_make(cart) -> Cart: return Cart()",
}


@pytest.mark.parametrize(
    ("module", "path", "expected"),
    [
        ("test_a", "test_a.py", True),
        ("shop.a_test", "src/shop/a_test.py", True),
        ("conftest", "conftest.py", True),
        ("shop.tests", "shop/tests.py", True),
        ("shop.tests.data.x", "shop/tests/data/x.py", True),
        ("helpers", "tests/helpers.py", True),
        ("test.helpers", "test/helpers.py", True),
        ("helpers", "lib-a\\test\\helpers.py", True),
        ("django.test", "django/test/__init__.py", False),
        ("django.test.client", "django/test/client.py", False),
        ("shop.testing", "shop/testing.py", False),
        ("shop.latest", "shop/latest.py", False),
        ("shop.a", "/home/ci/tests/work/shop/a.py", False),
    ],
)
def test_pytests_conventions(module, path, expected):
    assert is_test_module(module, path) == expected


def test_questions_keep_tests_unless_told(indexed, db):
    index = indexed(FILES)
    assert column(index, "SELECT module FROM modules WHERE is_test ORDER BY 1") == ["tests", "tests.test_cart"]
    own = ["shop.make", "shop.test.client"]
    assert [hit.fullname for hit in index.returns("shop.Cart")] == [*own, "tests.test_cart.test_make"]
    assert [hit["fullname"] for hit in records("returns", "shop.Cart", "--no-tests", db=db)] == own
    answer = index.returns("shop.Cart", scope=Scope(tests=False))
    assert sorted(row[0] for row in rows(index, answer.sql)) == own
    assert index.subclasses("shop.Cart", scope=Scope(tests=False)) == []
    assert index.show("tests.test_cart.Fake", scope=Scope(tests=False)) == []


def test_a_test_is_no_public_api(indexed):
    index = indexed(FILES, project="p", label="old")
    assert [(row.slots, row.typed) for row in index.coverage()] == [(4, 3)]
    for scope in (Scope(tests=False), Scope(public=True)):
        assert [(row.slots, row.typed) for row in index.coverage(scope=scope)] == [(2, 2)]
    assert rows(index, "SELECT slots, public_slots FROM coverage WHERE module = 'tests.test_cart'") == [(2, 0)]
    indexed(FILES | {"tests/test_cart.py": "def test_renamed() -> None: ..."}, project="p")
    assert index.diff("p@old", "p") == []
    assert "tests.test_cart.test_make" in [change.path for change in index.diff("p@old", "p", packages=["tests"])]
