"""What `reach` must and must not list in a web application that has tests, templates and settings."""

import pytest
from support.scans import scanned

import typeindex

FILES = {
    "site_/__init__.py": "",
    "site_/settings.py": 'AUTHENTICATION_BACKENDS = ["site_.backends.Backend"]',
    "site_/backends.py": """
        from site_ import core
        class Backend:
            def authenticate(self, request): core.check_password()
        class Lenient:
            def get_user_permissions(self, user): core.allow()
    """,
    "site_/templatetags/__init__.py": "",
    "site_/templatetags/badges.py": """
        from django import template
        from site_ import core
        register = template.Library()
        @register.simple_tag
        def badge(): core.draw()
        def shout(text): core.raise_voice()
        register.filter("shout", shout)
    """,
    "site_/management/__init__.py": "",
    "site_/management/commands/__init__.py": "",
    "site_/management/commands/log_in.py": """
        from django.contrib.auth import authenticate
        class Command:
            def handle(self): authenticate(username="admin")
    """,
    "site_/management/commands/look_up.py": """
        def get_user(number): ...
        class Command:
            def handle(self): get_user(1)
    """,
    "site_/management/commands/report.py": """
        from django.template import Template
        class Command:
            def handle(self, user, text):
                if user.has_perms(["report"]): Template(text).render({})
    """,
    "site_/core.py": """
        def draw(): ...
        def raise_voice(): ...
        def allow(): ...
        def check_password(): ...
        def count(): ...
        def connect(): ...
        def seed(): ...
        def send(): ...
        def erase(): ...
        def spare(): erase()
        class Store:
            def load(self): ...
        class Page:
            def summary(self): count()
            def publish(self): send()
        class Queue:
            def drain(self): eval("").publish()
        class Rival:
            def publish(self): ...
            def drain(self): ...
        def use(): Page().summary, Page().publish, Queue().drain
    """,
    "site_/views.py": """
        from django.shortcuts import render
        from django.views import View
        from site_ import core
        def home(request): return render(request, "home.html")
        def pooled(request): request.state.pool
        def loading(request, store: core.Store): store.load()
        def a_far(request): request.queue.drain()
        def z_near(request): request.page.publish()
        def option(request): request.options.get("x")
        class Purge(View):
            def get(self, request): core.erase()
    """,
    "site_/urls.py": """
        from django.urls import path
        from site_ import views
        urlpatterns = [
            path("home", views.home),
            path("pooled", views.pooled),
            path("loading", views.loading),
            path("far", views.a_far),
            path("near", views.z_near),
            path("option", views.option),
            path("purge", views.Purge.as_view()),
        ]
    """,
    "site_/templates/home.html": "{{ page.summary }}",
    "tests/settings.py": 'AUTHENTICATION_BACKENDS = ["site_.backends.Lenient"]',
    "tests/test_site.py": """
        from site_ import backends, core, views
        def pool(): core.connect()
        class Fake(core.Store):
            def load(self): core.seed()
        def test_loading(): views.loading(None, Fake())
        def test_backend(): backends.Backend().authenticate(None)
        def test_spare(): core.spare()
        def test_rights(user): user.has_perms(["report"])
    """,
}
ALL_ROUTES = {"/home", "/pooled", "/loading", "/far", "/near", "/option", "GET /purge"}


@pytest.fixture
def site(seeded_db, tmp_path):
    def fill(index):
        with scanned(tmp_path / "site", FILES) as add:
            add(index)

    with typeindex.open(seeded_db("reach in a site", fill)) as index:
        yield index


def routes(index, name):
    return [row.detail for row in index.reach(f"site_.core.{name}", from_=["route"])]


def test_a_backend_that_the_settings_name_may_run_for_any_route(site):
    assert set(routes(site, "check_password")) == ALL_ROUTES


def test_a_backend_and_a_tag_run_outside_requests_too(site):
    def commands(name):
        return [row.detail for row in site.reach(f"site_.core.{name}", from_=["command"])]

    assert commands("check_password") == ["log_in", "report"]
    assert commands("draw") == commands("raise_voice") == ["report"]
    assert set(routes(site, "draw")) == ALL_ROUTES


def test_a_backend_that_only_the_tests_settings_name_runs_for_tests_alone(site):
    rows = site.reach("site_.core.allow", from_=["route", "command", "test"])
    # They call `has_perms`, `authenticate` and a view.
    assert {row.fullname.rpartition(".")[2] for row in rows} == {"test_rights", "test_backend", "test_loading"}


def test_a_route_that_renders_comes_first_for_what_a_template_spells(site):
    first, *others = site.reach("site_.core.count", from_=["route"])
    assert (first.detail, first.is_certain) == ("/home", False)
    assert "<summary in site_/templates/home.html> > site_.core.Page.summary" in first.path
    assert {row.detail for row in others} == ALL_ROUTES - {"/home"}


def test_only_a_test_gets_through_the_code_of_tests(site):
    assert routes(site, "connect") == routes(site, "seed") == []
    tests = site.reach("site_.core.seed", from_=["test"])
    assert [row.fullname.rpartition(".")[2] for row in tests] == ["test_loading"]


def test_rows_with_fewer_possible_steps_come_first(site):
    assert routes(site, "send") == ["/near", "/far"]


def test_a_handler_is_no_namesake_of_a_mapping_s_get(site):
    assert routes(site, "erase") == ["GET /purge"]


def test_a_user_that_only_tests_lead_to_is_told_unless_it_is_the_start(site):
    told = "It is also used by site_.core.spare, which no known code or entry point leads to, tests aside."
    assert told in site.reach("site_.core.erase", from_=["route"]).notes
    for start in ([], ["site_.core.spare"]):
        assert not any("also used" in note for note in site.reach("site_.core.erase", from_=start).notes)


def test_the_plural_of_a_kind_is_a_slip_unless_a_module_has_that_name(site):
    with pytest.raises(typeindex.UnknownNameError, match="Did you mean route"):
        site.reach("site_.core.erase", from_=["routes"])
    assert site.reach("site_.core.erase", from_=["tests"])
