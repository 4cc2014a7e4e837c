"""Entry points that are registered in less direct ways: in loops, by helper functions, through subclasses.

The expected routes, commands and test ids are those that the frameworks themselves list for this code.
"""

from unittest import mock

import pytest
from support import rows
from support.databases import only_sqlite
from support.scans import scanned

import typeindex
from typeindex.frameworks import scripts

FILES = {
    "fa/__init__.py": "",
    "fa/deps.py": """
        from typing import Annotated, Optional
        from fastapi import Depends, APIRouter
        def admin(): ...
        def by_guard(): ...
        def by_dict(): ...
        def by_assign(): ...
        def user(): ...
        def made():
            return [Depends(by_guard)]
        def need(role):
            def check(u=Depends(user)): ...
            return check
        def guard(role): return Depends(need(role))
        User = Annotated[str, Depends(user)]
        class AdminRouter(APIRouter):
            def __init__(self, **kw):
                super().__init__(dependencies=[Depends(admin)], **kw)
        class Fixed(APIRouter):
            def __init__(self):
                super().__init__(prefix="/fixed")
        class Service:
            def __init__(self, u: User): ...
        class Sub(Service): ...
    """,
    "fa/conf.py": """
        class Settings:
            API: str = "/api"
        settings = Settings()
    """,
    "fa/a.py": """
        from fastapi import APIRouter, Depends
        from fa import deps
        router = deps.AdminRouter(prefix="/a")
        @router.get("")
        def sub_router(): ...
        router = APIRouter(prefix="/again")
        @router.get("/x", dependencies=deps.made())
        def rebound(): ...
        @router.get("/y")
        def factory(u=Depends(deps.need("x"))): ...
        @router.get("/z")
        def guarded(u=deps.guard("x")): ...
        @router.get("/s")
        def service(s: deps.Sub = Depends()): ...
        OPTIONS = {"dependencies": [Depends(deps.by_dict)]}
        @router.get("/k", **OPTIONS)
        def spread(): ...
        @router.get("/{}/f".format("v1"))
        def formatted(): ...
        @router.get("/%s/p" % "v1")
        def percent(): ...
        def plain(): ...
        router.get("/plain")(plain)
        fixed = deps.Fixed()
        @fixed.post(path="/kw")
        def kw(): ...
    """,
    "fa/b.py": """
        from fastapi import APIRouter
        router = APIRouter()
        @router.get("/b")
        def b(): ...
        def register(app):
            @app.get("/inner")
            def inner(): ...
        class Views:
            def __init__(self):
                self.router = APIRouter(prefix="/views")
                self.router.add_api_route("/m", self.m, methods=["POST"])
            def m(self): ...
    """,
    "fa/c.py": """
        from fastapi import APIRouter
        router = APIRouter()
        @router.get("/c")
        def c(): ...
        other = APIRouter()
        @other.get("/d")
        def d(): ...
        third = APIRouter()
        @third.get("/e")
        def e(): ...
        from pydantic import BaseModel, field_validator
        class Item(BaseModel):
            @field_validator("x")
            def check(cls, x): ...
        @third.put("/item")
        def put(item: "list[Item]"): ...
    """,
    "fa/main.py": """
        from contextlib import asynccontextmanager
        from fastapi import APIRouter, FastAPI
        from starlette.routing import Route, Mount
        from starlette.applications import Starlette
        from starlette.endpoints import HTTPEndpoint
        from starlette.middleware import Middleware
        from fa import a, b, c
        from fa.conf import settings
        class Timing:
            def __init__(self, app): ...
            async def __call__(self, *a): ...
        @asynccontextmanager
        async def life(app): yield
        def home(request): ...
        def deep(request): ...
        def failed(request, error): ...
        app = FastAPI(lifespan=life, exception_handlers={404: failed, 500: print}, middleware=[Middleware(Timing)])
        @app.on_event("startup")
        def boot(): ...
        def setup(target: FastAPI):
            api = APIRouter(prefix=settings.API)
            for module in (a, b):
                api.include_router(module.router)
            target.include_router(api)
        setup(app)
        for r, p in [(c.router, "/one"), (c.other, "/two")]:
            app.include_router(r, prefix=p)
        app.include_router(a.fixed)
        v2 = APIRouter(prefix="/v2")
        b.register(v2)
        def add(parent, child): parent.include_router(child, prefix="/p")
        add(v2, c.third)
        app.include_router(v2)
        app.include_router(b.Views().router)
        mounted = Mount("/m", routes=[Route("/deep", deep, methods=["POST"])])
        app.mount("/st", Starlette(routes=[Route("/", home), mounted]))
    """,
    "fl/__init__.py": """
        from flask import Flask
        def create():
            app = Flask(__name__)
            from fl.views import bp, api, Item, Plain, later, register
            from fl import views
            for each in (bp,):
                app.register_blueprint(each, url_prefix="/bp")
            app.register_blueprint(api)
            app.add_url_rule("/item", view_func=Item.as_view("item"))
            app.add_url_rule("/plain", view_func=Plain.as_view("plain"))
            app.add_url_rule("/later", "later", later, methods=("POST",))
            app.register_error_handler(404, views.missing)
            app.before_request(views.before)
            register(app)
            @app.cli.command("init-db")
            def init_db_command(): ...
            return app
    """,
    "fl/views.py": """
        from flask import Blueprint
        from flask.views import MethodView, View
        bp = Blueprint("bp", __name__)
        api = Blueprint("api", __name__, None, None, None, "/api")
        @bp.route("/a")
        @bp.route("/b", methods=["POST"])
        def two(): ...
        @api.get("v")
        def v(): ...
        @bp.route("")
        def empty(): ...
        def deco(f): return f
        class Item(MethodView):
            decorators = [deco]
            def get(self): ...
            def post(self): ...
        class Plain(View):
            methods = ["GET", "POST"]
            def dispatch_request(self): ...
        def later(): ...
        def missing(e): ...
        def before(): ...
        def register(app):
            @app.route("/reg")
            def reg(): ...
        @bp.cli.command()
        def sync_all(): ...
        @bp.cli.group()
        def tr(): ...
        @tr.command()
        def up(): ...
    """,
    "dj/__init__.py": "",
    "dj/views.py": """
        from django.views import View, generic
        from rest_framework import viewsets
        from rest_framework.decorators import action
        def one(r): ...
        def two(r): ...
        def three(r): ...
        def four(r): ...
        def five(r): ...
        def six(r): ...
        def seven(r): ...
        def e404(r, exception): ...
        class Form(generic.FormView):
            def form_valid(self, f): ...
        class Half(generic.FormView):
            def get(self, r): ...
        class Alias(View):
            def get(self, r): ...
            post = get
        class Only(generic.FormView):
            http_method_names = ["post"]
            def post(self, r): ...
            def get(self, r): ...
        class Set(viewsets.ViewSet):
            def list(self, r): ...
            def retrieve(self, r, pk): ...
            @action(detail=True)
            def pw(self, r): ...
            @pw.mapping.delete
            def drop_pw(self, r): ...
        class Books(viewsets.ModelViewSet):
            http_method_names = ["get", "post"]
        class Other(viewsets.ViewSet):
            def list(self, r): ...
        form = Form.as_view()
        class Site:
            def index(self, r): ...
            def get_urls(self):
                from django.urls import path
                urls = [path("index/", self.index)]
                return urls
            @property
            def urls(self):
                return self.get_urls(), "site", "site"
        site = Site()
        from django.urls import register_converter
        class Year:
            def to_python(self, text): ...
        register_converter(Year, "year")
        def tabled(r): ...
        TABLE = {"a": tabled}
    """,
    "dj/sub.py": """
        from django.urls import path
        from dj import views
        app_name = "sub"
        urlpatterns = [path("one/", views.one)]
        extra = [path("two/", views.two)]
    """,
    "dj/api.py": """
        from rest_framework import routers
        from dj import views
        router = routers.SimpleRouter()
        router.register("set", views.Set, basename="s")
        router.register(r"books", views.Books, basename="b")
        inner = routers.SimpleRouter()
        inner.register("other", views.Other, basename="o")
        router.registry.extend(inner.registry)
        urlpatterns = router.urls
    """,
    "dj/base.py": "class Command:\n    def handle(self): ...\n",
    "dj/management/__init__.py": "",
    "dj/management/commands/__init__.py": "",
    "dj/management/commands/imported.py": "from dj.base import Command\n",
    "dj/star.py": """
        from dj.sub import *
    """,
    "dj/named.py": """
        from dj.sub import urlpatterns
    """,
    "dj/urls.py": """
        from django.urls import path, include
        from django.views.decorators.cache import cache_page
        from dj import views, sub
        from dj.sub import extra as more
        def crud(prefix, view):
            return [path(f"{prefix}/list/", view)]
        API = "dj.api"
        urlpatterns = [
            path("sub/", include(("dj.sub", "sub"), namespace="x")),
            path("mod/", include(sub)),
            path("more/", include(more)),
            path("star/", include("dj.star")),
            path("named/", include("dj.named")),
            path("api/", include(API)),
            path("form/", views.form),
            path("half/", views.Half.as_view()),
            path("alias/", views.Alias.as_view()),
            path("only/", views.Only.as_view()),
            path("vs/", views.Set.as_view({"get": "list", "post": "pw"})),
            path("cached/", cache_page(60)(views.three)),
            path("site/", views.site.urls),
            *crud("c", views.four),
            *[path(f"{n}/", views.five) for n in ("p", "q")],
            path(route="kw/", view=views.six),
        ]
        for name, view in [("l1/", views.six), ("l2/", views.seven)]:
            urlpatterns.append(path(name, view))
        urlpatterns.extend([path("ext/", views.one)])
        urlpatterns = urlpatterns + [path("plus/", views.one)]
        handler404 = "dj.views.e404"
        urlpatterns += [path("again/", include(sub)), path("table/", views.TABLE["a"])]
    """,
    "ck/__init__.py": "",
    "ck/sub.py": """
        import click
        @click.group(name="db")
        def database(): ...
        @database.command()
        def init_cmd(): ...
        @click.command()
        def loose(): ...
        @click.command
        def bare(): ...
        @click.command()
        def listed(): ...
        def register(group):
            @group.command()
            def plug(): ...
    """,
    "ck/main.py": """
        import click
        from ck import sub
        def check(ctx, p, v): ...
        @click.group(commands=[sub.listed])
        @click.option("--x", callback=check)
        def cli(): ...
        cli.add_command(sub.database)
        for c in (sub.loose, sub.bare):
            cli.add_command(c)
        sub.register(cli)
        plain = click.Group("plain")
        @plain.command()
        def inside(): ...
        cli.add_command(plain)
        @cli.command("a")
        def _(): ...
        @cli.command("b")
        def _(): ...
        def fn(): ...
        cli.command("fn")(fn)
        @cli.result_callback()
        def done(r, x): ...
    """,
    "ty.py": """
        import typer
        def root(): ...
        app = typer.Typer(callback=root)
        sub = typer.Typer()
        app.add_typer(sub, name="sub")
        @sub.command()
        def go_on(): ...
        def ext(): ...
        app.command("ext")(ext)
        app.command()(root)
    """,
    "ce.py": """
        from celery import Celery, Task, shared_task
        app = Celery()
        class Base(Task):
            def on_failure(self, *a): ...
        @app.task(bind=True, base=Base)
        def one(self): ...
        def two(): ...
        task_two = app.task(two)
        def three(): ...
        app.task(name="three")(three)
        def caller(): one.delay()
    """,
    "tests/conftest.py": """
        import pytest
        from helpers import imported
        @pytest.fixture
        def user(): ...
        def pytest_runtest_setup(item): ...
    """,
    "tests/helpers.py": """
        import pytest
        @pytest.fixture(autouse=True)
        def imported(): ...
        class Shared:
            def test_shared(self): self.hook()
            def hook(self): ...
    """,
    "tests/test_a.py": """
        import unittest, pytest
        from helpers import Shared
        class Mixin:
            def test_m(self): ...
        class TestOne(Mixin):
            def setup_method(self): ...
        class TestTwo(Mixin, Shared): ...
        class TestOuter:
            @pytest.fixture(autouse=True)
            def outer(self): ...
            class TestInner:
                class TestDeep:
                    def test_deep(self): ...
        class Old(unittest.TestCase):
            def runTest(self): ...
        class Base(unittest.TestCase):
            def test_b(self): ...
        class Child(Base): ...
        class Hidden(Base):
            def test_b(self): ...
        def test_elsewhere(db): ...
        @pytest.fixture
        def user(user): ...
        def test_user(user): ...
    """,
    "sc.py": """
        import sys
        def main(): ...
        if __name__ in ("__main__", "__mp_main__"):
            main()
    """,
    "sc2.py": """
        import sys
        def main(): ...
        try:
            if __name__ == "__main__" and sys.argv:
                main()
        except OSError: pass
    """,
    "tests/other/conftest.py": """
        import pytest
        @pytest.fixture
        def db(): ...
    """,
    "tests/test_mount.py": """
        from fastapi import FastAPI
        from fa import b
        FastAPI().include_router(b.router, prefix="/only-in-a-test")
    """,
    "ck/plugin.py": """
        import click
        def register_commands(cli):
            @cli.command()
            def extra(): ...
    """,
    "kept.py": """
        import logging, operator
        class Bus:
            def on(self, handler): self.handler = handler
            def fire(self): self.handler()
        class Emits(logging.Handler):
            def emit(self, record): ...
        class Plugin:
            def __init_subclass__(cls): PLUGINS.append(cls)
            def replaced(self): ...
            def picked(self): ...
        class First(Plugin): ...
        def listener(): ...
        def replacement(self): ...
        PLUGINS: list[type] = []
        bus, log = Bus(), logging.getLogger()
        bus.on(listener)
        log.addHandler(Emits())
        Plugin.replaced = replacement
        def argument(): ...
        def gives(into, ignored): into.add(bus)
        gives(set(), argument)
        def fires(): bus.fire()
        def logs(): log.error("")
        def makes(): PLUGINS[0]()
        def lists(): return Plugin.__subclasses__()
        def replaces(plugin: Plugin): plugin.replaced()
        def picks(plugin): operator.methodcaller("picked")(plugin)
    """,
    "secret.py": """
        from flask import Flask
        app = Flask(__name__)
        BOT_TOKEN = "hunter2" + "hunter2"
        def add(token):
            @app.route("/passed/" + token)
            def passed(): ...
        add("hunter2passed")
        @app.route("/named/{api_key}".format(api_key="hunter2named"))
        def named(): ...
        @app.route("/joined/%s" % BOT_TOKEN)
        def joined(): ...
    """,
}


@pytest.fixture
def app(seeded_db, tmp_path):
    def fill(index):
        with scanned(tmp_path, FILES) as add:
            add(index)

    with typeindex.open(seeded_db("registrations", fill)) as index:
        yield index


def entries(index, kind, start):
    """Each entry point in the files whose paths start so, with the last name of what it runs."""
    query = "SELECT detail, fullname FROM entry_points WHERE kind = :kind AND path LIKE :path"
    found = rows(index, query, kind=kind, path=f"{start}%")
    assert len(dict(found)) == len(found)
    return {detail: fullname.rpartition(".")[2] for detail, fullname in found}


def reaching(index, name, kind):
    """Whether each entry point that may get to a name certainly does."""
    return {row.detail: row.is_certain for row in index.reach(name, from_=kind)}


def test_fastapi_paths(app):
    assert entries(app, "route", "fa/") == {
        "GET {...}/a": "sub_router",
        "GET /api/again/x": "rebound",
        "GET /api/again/y": "factory",
        "GET /api/again/z": "guarded",
        "GET /api/again/s": "service",
        "GET /api/again/k": "spread",
        "GET /api/again/v1/f": "formatted",
        "GET /api/again/v1/p": "percent",
        "GET /api/again/plain": "plain",
        "POST /fixed/kw": "kw",
        "GET /api/b": "b",
        "GET /v2/inner": "inner",
        "POST /views/m": "m",
        "GET /one/c": "c",
        "GET /two/d": "d",
        "GET /v2/p/e": "e",
        "PUT /v2/p/item": "put",
        "GET /st/": "home",
        "POST /st/m/deep": "deep",
    }


@pytest.mark.parametrize(
    ("name", "routes"),
    [
        ("deps.admin", {"GET {...}/a"}),
        ("deps.by_guard", {"GET /api/again/x"}),
        ("deps.by_dict", {"GET /api/again/k"}),
        ("deps.user", {"GET /api/again/y", "GET /api/again/z", "GET /api/again/s"}),
    ],
)
def test_what_fastapi_runs_for_a_route(app, name, routes):
    assert {route for route, is_certain in reaching(app, f"fa.{name}", "route").items() if is_certain} == routes


@pytest.mark.parametrize(
    ("name", "route"),
    [
        ("fa.main.Timing.__call__", "GET /api/b"),
        ("fa.main.failed", "GET /api/b"),
        ("dj.views.Year.to_python", "/kw/"),
        ("fa.c.Item.check", "PUT /v2/p/item"),
        ("fl.views.before", "GET /reg"),
        ("fl.views.missing", "GET /reg"),
        ("dj.views.e404", "/kw/"),
        ("dj.views.tabled", "/table/"),
    ],
)
def test_what_may_run_for_a_request(app, name, route):
    assert route in reaching(app, name, "route")


def test_flask(app):
    assert entries(app, "route", "fl/") == {
        "GET /bp/a": "two",
        "POST /bp/b": "two",
        "GET /bp": "empty",
        "GET /api/v": "v",
        "GET /item": "get",
        "POST /item": "post",
        "/plain": "Plain",
        "POST /later": "later",
        "GET /reg": "reg",
    }
    assert set(entries(app, "command", "fl/")) == {"init-db", "bp sync-all", "bp tr", "bp tr up"}


def test_django(app):
    assert entries(app, "command", "dj/") == {"imported": "handle"}
    found = entries(app, "route", "dj/")
    assert found.pop("/table/").startswith("<view:")
    assert found == {
        **dict.fromkeys((f"/{start}/one/" for start in ("sub", "mod", "star", "named", "again")), "one"),
        **dict.fromkeys(("/ext/", "/plus/"), "one"),
        "/more/two/": "two",
        "/cached/": "three",
        "/c/list/": "four",
        **dict.fromkeys(("/p/", "/q/"), "five"),
        **dict.fromkeys(("/kw/", "/l1/"), "six"),
        "/l2/": "seven",
        "/form/": "Form",
        "GET /half/": "get",
        "GET /alias/": "get",
        "/alias/": "Alias",
        "POST /only/": "post",
        "/site/index/": "index",
        **dict.fromkeys(("GET /vs/", "GET /api/set/", "GET /api/other/"), "list"),
        **dict.fromkeys(("POST /vs/", "GET /api/set/<pk>/pw/"), "pw"),
        "GET /api/set/<pk>/": "retrieve",
        "DELETE /api/set/<pk>/pw/": "drop_pw",
        **dict.fromkeys(("GET /api/books/", "POST /api/books/", "GET /api/books/<pk>/"), "Books"),
    }


def test_commands_tasks_and_scripts(app):
    words = ("", "db", "db init", "loose", "bare", "listed", "plug", "plain inside", "a", "b", "fn")
    assert set(entries(app, "command", "ck/")) == {*(f"cli {each}".strip() for each in words), "{cli} extra"}
    assert reaching(app, "ck.main.done", "command")["cli db init"]
    assert entries(app, "command", "ty") == {"sub go-on": "go_on", "ext": "ext", "root": "root"}
    assert reaching(app, "ty.root", "command")["sub go-on"]
    assert entries(app, "task", "") == {"ce.one": "one", "ce.two": "two", "three": "three"}
    assert set(entries(app, "script", "")) == {"python -m sc", "python -m sc2"}


def test_a_test_has_the_id_of_each_class_that_runs_it(app):
    ids = {
        *("TestOne::test_m", "TestTwo::test_m", "TestTwo::test_shared", "TestOuter::TestInner::TestDeep::test_deep"),
        *("Old::runTest", "Base::test_b", "Child::test_b", "Hidden::test_b", "test_elsewhere", "test_user"),
    }
    assert set(entries(app, "test", "")) == {f"tests/test_a.py::{each}" for each in ids}

    def running(name):
        return {detail.partition("::")[2]: sure for detail, sure in reaching(app, name, "test").items()}

    assert running("imported") == running("pytest_runtest_setup") == dict.fromkeys(ids, True)
    assert running("TestOuter.outer") == {"TestOuter::TestInner::TestDeep::test_deep": True}
    assert running("TestOne.setup_method")["TestTwo::test_m"] is False
    assert running("db") == {"test_elsewhere": False}


@pytest.mark.parametrize(
    ("user", "name"),
    [
        ("fires", "listener"),
        ("logs", "Emits.emit"),
        ("makes", "First"),
        ("lists", "First"),
        ("replaces", "replacement"),
        ("picks", "Plugin.picked"),
    ],
)
def test_code_that_is_kept_for_later(app, user, name):
    assert app.reach(f"kept.{name}", from_=f"kept.{user}")


def test_a_variable_that_is_only_passed_keeps_nothing(app):
    assert not app.reach("kept.argument", from_="kept.fires")


def test_a_path_holds_no_secret(app):
    assert set(entries(app, "route", "secret")) == {
        "GET /passed/{token}",
        "GET /named/{api_key}",
        "GET /joined/{BOT_TOKEN}",
    }


@only_sqlite
def test_values_that_double_or_go_in_circles_end(db, tmp_path):
    def doubling(template):
        return "".join(template.format(new=at + 1, old=at) for at in range(40))

    files = {
        "texts.py": 'from flask import Flask\napp = Flask("")\nT0 = "/"\n'
        + doubling("T{new} = f'" + "{{T{old}}}" * 30 + "'\n")
        + "@app.route(T40)\ndef long(): ...\n",
        "urls.py": 'from django.urls import path\ndef view(): ...\ndef f0(x): return [path("a/", view)] + f0(x)\n'
        + doubling("def f{new}(x): return f{old}(x) + f{old}(x)\n")
        + "urlpatterns = f40(1)\n",
        "deep.py": "import click\n@click.command()\ndef run(): ...\nif run: ...\n" + "elif run: ...\n" * 200,
    }
    with scanned(tmp_path, files) as add, typeindex.open(db) as index:
        add(index)
        assert entries(index, "route", "urls") == {"/a/": "view"}
        assert list(entries(index, "route", "texts").values()) == ["long"]
        assert entries(index, "command", "") == {"run": "run"}


@only_sqlite
def test_a_helper_or_a_table_gives_each_of_many_routes(db, tmp_path):
    numbers = range(250)
    views = "".join(f"def v{at}(): ...\n" for at in numbers)
    files = {
        "calls.py": f'from flask import Flask\napp = Flask("")\n{views}'
        + "def add(url, view): app.add_url_rule(url, view_func=view)\n"
        + "".join(f"add('/{at}', v{at})\n" for at in numbers),
        "table.py": f'from flask import Flask\napp = Flask("")\n{views}'
        + "for url, view in [\n"
        + "".join(f"('/{at}', v{at}),\n" for at in numbers)
        + "]:\n    app.add_url_rule(url, view_func=view)\n",
        "urls.py": f"from django.urls import path\n{views}def page(url, view): return path(url, view)\n"
        + "urlpatterns = [\n"
        + "".join(f"page('{at}', v{at}),\n" for at in numbers)
        + "]\n",
    }
    with scanned(tmp_path, files) as add, typeindex.open(db) as index:
        add(index)
        for module, start in {"calls": "GET /", "table": "GET /", "urls": "/"}.items():
            assert entries(index, "route", module) == {f"{start}{at}": f"v{at}" for at in numbers}


@only_sqlite
def test_a_variable_loses_its_earlier_value_to_an_unpacking_that_always_runs(db, tmp_path):
    source = """
        from flask import Flask
        app = Flask("")
        def one(): ...
        def two(): ...
        def three(): ...
        first = second = third = "/old"
        first, *_ = input().split()
        [_, (second, _)] = eval(input())
        other = "/new"
        other, third = third, other
        app.add_url_rule(first, view_func=one)
        app.add_url_rule(second, view_func=two)
        app.add_url_rule(third, view_func=three)
        def four(): ...
        def add(rule, view):
            if isinstance(view, tuple):
                view, _ = view
            app.add_url_rule(rule, view_func=view)
        add("/kept", four)
        def five(): ...
        path = "/outer"
        def set_up(pair):
            if pair:
                path, _ = pair
                app.add_url_rule(path, view_func=five)
        def six(): ...
        class Urls:
            start = "/old"
        Urls.start, _ = input().split()
        app.add_url_rule(Urls.start, view_func=six)
    """
    with scanned(tmp_path, {"m.py": source}) as add, typeindex.open(db) as index:
        add(index)
        routes = rows(index, "SELECT detail, fullname FROM entry_points WHERE kind = 'route' ORDER BY 1")
    assert routes == [
        ("GET /kept", "m.four"),
        ("GET /new", "m.three"),
        ("GET /{first}", "m.one"),
        ("GET /{path}", "m.five"),
        ("GET /{second}", "m.two"),
        ("GET /{start}", "m.six"),
    ]


@only_sqlite
def test_routes_are_found_in_the_syntax_of_newer_pythons(db, tmp_path):
    source = """
        from flask import Flask
        type Row[T] = list[T]
        app = Flask("")
        def first[
            T: (int, str)
        ](rows: Row[T]) -> T: return rows[0]
        def home(): ...
        try: first([1])
        except KeyError, ValueError: app.add_url_rule("/fallback", view_func=home)
        @app.get("/a: def b[c]")
        def page[T](): ...
    """
    with scanned(tmp_path, {"m.py": source}, python="3.14") as add, typeindex.open(db) as index:
        add(index)
        routes = rows(index, "SELECT detail, fullname FROM entry_points WHERE kind = 'route' ORDER BY 1")
    assert routes == [("GET /a: def b[c]", "m.page"), ("GET /fallback", "m.home")]


@only_sqlite
def test_a_main_block_is_found_at_its_line(db, tmp_path):
    block = 'if __name__ == "__main__":\n    print()'
    files = {
        "plain.py": f"x = 1\n{block}\n",
        "continued.py": f"x = 1\n{block} \\\n\nx = 2\n",
        "told.py": "print('__main__')",
    }
    with scanned(tmp_path, files) as add, typeindex.open(db) as index:
        add(index)
        scripts_found = rows(index, "SELECT fullname, line FROM entry_points WHERE kind = 'script' ORDER BY 1")
    assert scripts_found == [("continued", 2), ("plain", 2)]


@only_sqlite
def test_a_fault_of_ours_is_a_gap_and_keeps_the_scan(db, tmp_path):
    with scanned(tmp_path, {"m.py": "def f(): print()"}) as add, typeindex.open(db) as index:
        with mock.patch.object(scripts, "find", side_effect=KeyError("m")):
            add(index)
        assert "typeindex failed with KeyError" in repr(rows(index, "SELECT * FROM problems"))
        assert index.reach("m.f").gaps
