"""Lists that sort, filter and page, in SQL and at hand alike."""

import pytest

import typeindex
from typeindex.query.dashboard.listings import SqlListing
from typeindex.query.dashboard.records import Window
from typeindex.reports.listings import of_sql

QUERY = """
    SELECT fullname, line, is_async FROM functions
    WHERE project = :project AND (origin = 'first_party' OR fullname IN ('builtins.len', 'builtins.is_'))"""


@pytest.fixture(params=["in SQL", "at hand"])
def listing(request, shop_db):
    with typeindex.open(shop_db) as index:
        if request.param == "at hand":
            yield of_sql(index, f"{QUERY} ORDER BY fullname", project="shop")
        else:
            columns = ["fullname", "line", "is_async"]
            yield SqlListing(index, QUERY, columns, "fullname", ["fullname"], {"project": "shop"})


def names(page):
    return [record["fullname"].rpartition(".")[2] for record in page.records]


def test_a_window_of_a_list(listing):
    assert names(listing.page(Window(9))) == ["len", "add", "extra", "label", "lookup", "total", "price"]
    assert listing.page(Window(1)).records == [{"fullname": "builtins.len", "line": None, "is_async": False}]
    assert type(listing.page(Window(1)).records[0]["is_async"]) is bool

    # A row without a line comes last either way.
    by_line = ["price", "add", "total", "label", "extra", "lookup"]
    assert names(listing.page(Window(9, sort="line"))) == [*by_line, "len"]
    assert names(listing.page(Window(9, sort="line", is_descending=True))) == [*reversed(by_line), "len"]
    assert names(listing.page(Window(2, sort='line" --'))) == ["len", "add"]

    beyond = listing.page(Window(3, number=50))
    assert (names(beyond), beyond.number, beyond.total) == (["price"], 3, 7)

    found = listing.page(Window(1, number=2, words=("CART.L", "shop")))
    assert (names(found), found.total) == (["lookup"], 2)
    for word in ("%", "_", "\\", "'", "shop_cart"):
        assert listing.page(Window(9, number=3, words=(word,))) == ([], 1, 0)
