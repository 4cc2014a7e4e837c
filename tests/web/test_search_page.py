"""The search page, against the commands."""

import pytest
from support import records
from support.pages import element, links_of, listed, twin


@pytest.mark.parametrize(
    ("query", "command"),
    [
        ("q=str&mode=returns&match=&public=on&module=re+os", "returns str --public --module re --module os"),
        ("q=str&mode=returns&module=re", "returns str --match union --module re"),
        ("q=crate.Crate&mode=returns&match=hierarchy", "returns crate.Crate --match hierarchy"),
        ("q=crate.Crate&mode=accepts&match=&origin=third_party", "accepts crate.Crate --origin third_party"),
        ("q=crate.Crate->_&snapshot=alpha@v1&module=crate", "search crate.Crate->_ --snapshot alpha@v1 --module crate"),
        ("q=dispatch&project=alpha&origin=first_party&tests=no", "find dispatch --origin first_party --no-tests"),
        ("q=render&kind=module&origin=", "find render --kind module"),
        ("q=&decorator=functools.cache", "find --decorator functools.cache"),
    ],
)
def test_it_finds_what_the_command_does(rich_client, rich_db, query, command):
    expected = records(*command.split(), db=rich_db)
    table = twin(rich_client, f"/search?{query}")["tables"]["results"]
    assert table["total"] == len(expected) > 0
    assert [row["projects"] for row in table["rows"]] == [row["projects"] for row in expected[:50]]


@pytest.mark.parametrize("chosen", ["project=beta", "project=crate&snapshot=@3"])
def test_the_choice_stays_through_hits_suggestions_and_the_header(rich_client, chosen):
    hits = dict(links_of(element(rich_client.get(f"/search?q=crate.Crate&{chosen}").text, "tbody")))
    retries = dict(links_of(rich_client.get(f"/search?q=list[crate.Crat]&mode=returns&{chosen}").text))
    suggestions = dict(links_of(rich_client.get(f"/name/crate.Crat?{chosen}").text))
    for url in (hits["crate.Crate"], retries["list[crate.Crate]"], suggestions["crate.Crate"]):
        page = rich_client.get(url)
        assert (page.status_code, chosen in url.replace("%40", "@")) == (200, True)
        form = element(page.text, 'form[^>]* role="search"')
        for key, _, value in (pair.partition("=") for pair in chosen.split("&")):
            assert f'<input type="hidden" name="{key}" value="{value}">' in form


def test_with_no_choice_a_hit_opens_a_version_that_has_it(rich_client):
    """Only alpha's version of the constructor takes a flag."""
    hits = dict(links_of(element(rich_client.get("/search?q=bool&mode=accepts&module=crate").text, "tbody")))
    assert "fragile" in twin(rich_client, hits["crate.Crate.__init__"])["definition"]["stub"]
    assert "fragile" not in twin(rich_client, "/name/crate.Crate.__init__")["definition"]["stub"]


def test_a_module_that_shares_its_name_with_a_function_opens_as_the_module(rich_client):
    hits = dict(links_of(element(rich_client.get("/search?q=render&kind=module").text, "tbody")))
    assert twin(rich_client, hits["alpha.web.render"])["definition"]["kind"] == "module"


def test_the_further_projects_of_a_hit_are_a_click_away(rich_client):
    links = dict(links_of(rich_client.get("/search?q=crate.ship").text))
    assert listed(rich_client, links["2 more"], "projects", "project") == ["alpha", "beta", "crate", "gamma"]


def test_an_option_that_cannot_apply_is_never_dropped_in_silence(rich_client):
    assert "`kind`" in twin(rich_client, "/search?q=crate.Crate&mode=returns&kind=class")["notes"][0]
    for query in ("kind=nope", "origin=nope", "mode=returns&match=nope", "project=nope"):
        found = rich_client.get(f"/search?q=int&{query}&format=json")
        assert (found.status_code, "'nope'" in found.json["error"]) == (400, True)
