"""The dashboard, in a real browser where that matters."""

import csv
import socket

import pytest
from playwright.sync_api import expect
from support import run
from support.databases import is_postgres, only_sqlite

import typeindex
from typeindex.api import untrusted
from typeindex.web.app import create_app

PAGES = [
    "/",
    "/project/shop",
    "/project/shop?snapshot=1",
    "/project/<i>odd</i>/x",
    "/diff?old=shop@v1&new=shop@v2",
    "/search",
    "/search?q=cart",
    "/search?q=Cart+->+int",
    "/search?q=Cart&mode=returns",
    "/search?q=Cart&mode=accepts&public=on&project=shop",
    "/name/shop",
    "/name/shop.cart",
    "/name/shop.Cart",
    "/name/shop.Cart?view=references",
    "/name/shop.old.price",
    "/sql",
    "/sql?named=deprecated-names",
]
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@only_sqlite
def test_a_visit(page):
    page.goto("/")
    for link in ("shop", "shop.cart", "shop.cart.total"):
        page.get_by_role("link", name=link, exact=True).first.click()
    expect(page.locator("pre")).to_have_text("def total(cart: Cart) -> int: ...")
    page.locator("pre").get_by_role("link", name="Cart").click()
    expect(page.locator("#subclasses")).to_contain_text("shop.cart.Basket")
    expect(page.locator("pre")).to_contain_text("<script>alert(1)</script> & a cart.")

    # By keyboard: past the skip link, the brand and the three pages, to the search box.
    for _ in range(6):
        page.keyboard.press("Tab")
    page.keyboard.type("Cart -> int")
    page.keyboard.press("Enter")
    expect(page.locator("#results tbody tr").first).to_contain_text("shop.total")

    page.goto("/project/shop")
    expect(page.locator(".chart svg:visible")).to_be_visible()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#changes")).to_contain_text("shop.stock.count")

    page.get_by_role("link", name="SQL", exact=True).click()
    page.get_by_role("link", name="descend from a class").click()
    expect(page.locator("#rows")).to_contain_text("shop.errors.SoldOut")
    page.get_by_label("Query").fill("SELECT name, '=1+1' AS formula FROM classes WHERE module = 'shop.cart' ORDER BY 1")
    page.get_by_role("button", name="Run").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert list(csv.reader(download.value.path().read_text().splitlines())) == [
        ["name", "formula"],
        ["Basket", "'=1+1"],
        ["Cart", "'=1+1"],
    ]


@only_sqlite
def test_every_page_fits_a_narrow_dark_window(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for path in PAGES:
        assert page.goto(path).status == 200, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.locator("script, main i, main b").count() == 0, path
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(18, 21, 27)"


def test_every_page_has_a_json_twin(client):
    twins = {path: client.get(f"{path}{'&' if '?' in path else '?'}format=json").json for path in PAGES}
    assert all(twin["title"] and twin["error"] is None for twin in twins.values())
    fleet = twins["/"]["tables"]
    assert [(row["project"], row["coverage"], row["trend"]) for row in fleet["projects"]["rows"]][1] == (
        "shop",
        43.7,
        [38.8, 43.7],
    )
    # The shop was checked in this environment, and so has all its packages.
    assert [row["distribution"] for row in fleet["packages"]["rows"] if row["importers"]] == ["click"]
    assert [row["module"] for row in fleet["incomplete"]["rows"]] == ["m"]
    assert {"fullname": "shop.Cart", "kind": "class"} in twins["/name/shop"]["tables"]["reexports"]["rows"]
    assert twins["/name/shop.Cart"]["definition"]["line"] == 6


def test_paging_reaches_every_row_once(client):
    url, seen = "/search?q=a&format=json", []
    while url and len(seen) < 150:
        table = client.get(url).json["tables"]["results"]
        url, seen = table["next"], seen + table["rows"]
    everything = client.get("/search?q=a&format=json&results_page=99999").json["tables"]["results"]
    assert (len({str(row) for row in seen}), everything["next"]) == (150, None)


@pytest.mark.parametrize(
    ("path", "status", "text"),
    [
        ("/name/shop.Cartt", 404, 'href="/name/shop.Cart"'),
        ("/project/nope", 404, "no project"),
        ("/project/shop?snapshot=9", 404, "no snapshot @9"),
        ("/nowhere", 404, "Not Found"),
        ("/diff?old=nope&new=nope", 404, "no project"),
        ("/search?q=list[&mode=returns", 400, "expected a type"),
        ("/search?q=zzzz", 200, "Nothing matches"),
        ("/sql?q=SELECT+nope", 400, "nope"),
    ],
)
def test_a_miss_is_explained(client, path, status, text):
    response = client.get(path)
    assert (response.status_code, text in response.text) == (status, True)


def test_an_empty_index_says_how_to_fill_it(db):
    with typeindex.open(db) as index:
        assert "typeindex ingest ." in create_app(index).test_client().get("/").text


def test_a_foreign_host_is_refused(client):
    statuses = {
        host: client.get("/search", headers={"Host": host}).status_code
        for host in ("localhost:1", "127.0.0.1", "[::1]:2", "evil.example", "localhost.evil.example")
    }
    assert list(statuses.values()) == [200, 200, 200, 421, 421]
    assert client.post("/sql").status_code == 405


def test_the_console_only_reads_the_index(client, tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    for query in (
        "DELETE FROM ti_symbol",
        "SELECT 1; SELECT 2",
        f"ATTACH '{tmp_path}/new' AS new",
        f"VACUUM INTO '{tmp_path}/new'",
        f"SELECT load_extension('{tmp_path}/secret')",
        f"SELECT pg_read_file('{tmp_path}/secret')",
        f"SELECT lo_import('{tmp_path}/secret')",
        f"COPY (SELECT 1) TO '{tmp_path}/new'",
    ):
        response = client.get("/sql", query_string={"q": query})
        assert (response.status_code, "hunter2" in response.text) == (400, False), query
    assert not (tmp_path / "new").exists()


def test_the_console_has_a_deadline_and_a_row_limit(client, monkeypatch):
    twin = client.get("/sql", query_string={"q": ENDLESS.format("i"), "format": "json"}).json
    assert (twin["is_cut_off"], twin["tables"]["rows"]["total"]) == (True, 10_000)
    assert client.get("/sql", query_string={"q": ENDLESS.format("i"), "download": "csv"}).status_code == 400
    monkeypatch.setattr(untrusted, "SECONDS", 0.2)
    assert "more than 0.2 seconds" in client.get("/sql", query_string={"q": ENDLESS.format("count(*)")}).text
    monkeypatch.undo()
    assert client.get("/sql?q=SELECT+1+AS+a&download=json").json == [{"a": 1}]


def test_the_console_is_off_for_a_role_that_can_reach_files(shop_db):
    with typeindex.open(shop_db) as index:
        response = create_app(index).test_client().get("/sql?q=SELECT+1")
    is_off = is_postgres(shop_db)  # There the tests' own role is a superuser.
    assert (response.status_code, "typeindex_reader" in response.text) == (403 if is_off else 200, is_off)


@pytest.mark.parametrize(("host", "warns"), [("127.0.0.1", False), ("0.0.0.0", True)])
def test_serving_beyond_this_machine_warns(reader, monkeypatch, host, warns):
    monkeypatch.setattr("waitress.server.BaseWSGIServer.run", lambda server: server.task_dispatcher.shutdown())
    said = run("serve", "--host", host, "--port", "0", db=reader, status=130).stderr
    assert ("there is no login" in said) == warns


def test_serve_says_why_it_cannot_start(shop_db):
    assert "no such database" in run("serve", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another" in run("serve", "--port", taken.getsockname()[1], db=shop_db, status=2).stderr


def test_a_page_that_fails_logs_its_cause_without_the_password(reader, monkeypatch, caplog):
    password = "hunter2" if is_postgres(reader) else ""

    def fail(*_, **__):
        raise RuntimeError(f"the cause {password}")

    monkeypatch.setattr("typeindex.web.pages.fleet.Page", fail)
    with typeindex.open(reader.replace("viewer@", f"viewer:{password}@")) as index:
        response = create_app(index).test_client().get("/projects")
    assert response.status_code == 500
    assert "The page failed with RuntimeError" in response.text
    assert "the cause" not in response.text
    (message,) = caplog.messages
    assert message.startswith("the page /projects failed with RuntimeError: the cause")
    assert "in fail" in message
    assert "hunter2" not in message
