"""The pages go by the package that runs. The projects are those of tests/support/harbour.py."""

from importlib.metadata import version

import pytest
from support import harbour
from support.dashboards import as_reader
from support.pages import counted_links, links_of, listed, row_of, section, text_of, twin

import typeindex
from typeindex.web.app import create_app


@pytest.fixture
def client(seeded_db, tmp_path):
    with typeindex.open(as_reader(seeded_db("harbour", lambda index: harbour.fill(index, tmp_path)))) as index:
        yield create_app(index).test_client()


def test_the_fleet_has_libraries_and_not_their_stubs(client):
    assert listed(client, "/", "packages", "distribution", "importers", "indirect", "versions", "unknown_version") == [
        ("pyyaml", 2, 0, ["6.0 (1)", "5.4 (1)"], 0),
        ("requests", 2, 0, ["2.25.1 (1)", "2.20.0 (1)"], 0),
        ("click", 1, 0, ["7.1.2 (1)"], 0),
        ("iniconfig", 1, 0, [], 1),
        ("probe", 1, 0, ["1.0 (1)"], 0),
        ("urllib3", 1, 0, ["1.26.0 (1)"], 0),
        ("black", 0, 1, ["24.1 (1)"], 0),
        ("gunicorn", 0, 1, ["21.2.0 (1)"], 0),
        ("idna", 0, 1, ["3.4 (1)"], 0),
    ]
    assert "unknown (1)" in text_of(row_of(section(client, "/", "packages"), "iniconfig"))


@pytest.mark.parametrize("name", ["requests", "types-requests"])
def test_a_project_with_stubs_is_on_its_librarys_version(client, name):
    url = f"/package/{name}"
    assert listed(client, url, "direct", "project", "version") == [("dock", "2.25.1"), ("quay", "2.20.0")]
    assert listed(client, f"{url}?version=2.25.1", "apis", "name", "uses") == [("requests.get", 1)]
    # The stubs do not show what 2.25.1 is, so no upgrade leads to it.
    upgrades = [text for text, _ in links_of(section(client, url, "versions")) if "breaks" in text]
    assert upgrades == ["What 2.20.0 breaks"]


def test_a_definition_in_stubs_is_from_its_library(client):
    assert "From requests 2.25.1." in client.get("/name/requests.get?project=dock").text


def test_a_package_that_mypy_never_read_has_a_page(client):
    assert listed(client, "/package/gunicorn", "indirect", "project", "version") == [("dock", "21.2.0")]
    assert listed(client, "/package/click", "direct", "project", "version", "imports") == [("pier", "7.1.2", 1)]
    assert listed(client, "/package/click", "versions", "version", "direct", "snapshot_id") == [("7.1.2", 1, None)]
    for name in ("pyyaml", "yaml"):
        assert listed(client, f"/package/{name}", "direct", "project", "version") == [("dock", "6.0"), ("pier", "5.4")]
    assert twin(client, "/package/pillow")["roots"] == []


def test_a_lent_package_has_no_version(client):
    assert listed(client, "/package/iniconfig", "direct", "project", "version", "is_lent") == [("pier", None, True)]
    assert listed(client, "/package/iniconfig", "versions", "version") == []
    assert "unknown lent" in text_of(section(client, "/package/iniconfig", "direct"))
    for url in ("/package/iniconfig", "/project/pier", "/name/iniconfig.IniConfig"):
        assert version("iniconfig") not in text_of(client.get(url).text)


def test_a_project_shows_what_it_declares_and_has(client):
    columns = ("distribution", "version", "requirement", "source", "stubs_name", "imports")
    assert listed(client, "/project/dock", "dependencies", *columns) == [
        ("urllib3", "1.26.0", None, "environment", None, 1),
        ("requests", "2.25.1", "requests==2.25.1", "environment", "types-requests", 1),
        ("pyyaml", "6.0", "PyYAML", "environment", None, 1),
        ("probe", "1.0", None, "environment", None, 0),
        ("black", "24.1", "black", "environment", None, 0),
        ("gunicorn", "21.2.0", "gunicorn>=21", "environment", None, 0),
        ("idna", "3.4", "idna", "environment", None, 0),
    ]
    assert listed(client, "/project/pier", "dependencies", *columns) == [
        ("click", "7.1.2", "click==7.1.2", "not_found", None, 1),
        ("pyyaml", "5.4", "PyYAML==5.4", "not_found", None, 1),
        ("iniconfig", None, None, "lent", None, 1),
        ("pillow", None, "pillow", "not_found", None, 0),
    ]
    assert listed(client, "/project/quay", "dependencies", *columns) == [("requests", "2.20.0", None, None, None, 1)]
    assert "not imported" in text_of(row_of(section(client, "/project/dock", "dependencies"), "gunicorn"))


@pytest.mark.parametrize("url", ["/", "/project/dock", "/project/pier", "/package/requests", "/package/click"])
def test_every_count_leads_to_that_many_rows(client, url):
    found = list(counted_links(client, url))
    assert found
    assert [link for link in found if link[1] != link[2]] == []
