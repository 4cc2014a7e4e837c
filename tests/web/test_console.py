"""The console's charts, and the dashboard behind a proxy."""

import re
import urllib.request

import pytest
from support.dashboards import serving
from support.databases import only_sqlite

SIZES = "SELECT '<b>' || module AS module, count(*) AS functions FROM functions WHERE module LIKE 'shop.%' GROUP BY 1"


def drawn(client, sql, kind, **more):
    response = client.get("/sql", query_string={"q": sql, "chart": kind, **more})
    return response, re.findall(r'<text [^>]*class="value"[^>]*>([^<]+)</text>', response.text)


@pytest.mark.parametrize("kind", ["bar", "line"])
def test_a_chart_shows_the_rows_with_their_values(client, kind):
    response, values = drawn(client, f"{SIZES} ORDER BY 1", kind)
    assert sorted(values) == ["1", "1", "5", "5"]  # The shop's cart has five functions. Each size has a drawing.
    assert "&lt;b&gt;shop.cart" in response.text
    assert "<b>" not in response.text
    assert "<script" not in response.text
    assert f'<option value="{kind}" selected>' in response.text
    assert drawn(client, SIZES, kind, rows_filter="old")[1] == ["1", "1"]


@pytest.mark.parametrize("kind", ["bar", "line"])
def test_odd_numbers_are_drawn_or_refused(client, kind):
    odd = "SELECT 'a', -2.5, 0 UNION ALL SELECT 'b', NULL, 0"
    assert set(drawn(client, odd, kind)[1]) == {"-2.5", "0"}
    response, _ = drawn(client, "SELECT 1, 'a'", kind)
    assert (response.status_code, "columns of numbers" in response.text) == (400, True)


@only_sqlite
def test_links_keep_a_proxys_prefix(client, reader):
    def links(html):
        return re.findall(r'(?:href|action)="(/[^"]*)"', html)

    found = links(client.get("/project/shop", headers={"X-Forwarded-Prefix": "/types"}).text)
    with serving(reader, "--prefix", "types/") as site:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert links(opener.open(f"{site}project/shop").read().decode()) == found
    assert "/types/static/style.css" in found
    assert all(link.startswith("/types/") for link in found)
