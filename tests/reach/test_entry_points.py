"""The entry points of each framework. None of them is installed, so only the paths that the code writes tell."""

import pytest
from support import column, rows
from support.scans import scanned

import typeindex

SECRET = "hunter2hunter2"
FILES = {
    "pyproject.toml": '[project]\nname = "x"\nversion = "1"\n[project.scripts]\ntool = "tool:main"\n',
    "tool.py": 'def main(): ...\nif __name__ == "__main__":\n    main()\n',
    "api/__init__.py": "",
    "api/deps.py": """
        from typing import Annotated
        from fastapi import Depends
        def database(): ...
        def user(db=Depends(database)): ...
        def audit(): ...
        def outer(): ...
        class Paging:
            def __init__(self, size: int = 1): ...
        class Role:
            def __call__(self): ...
        is_admin = Role()
        User = Annotated[str, Depends(user)]
    """,
    "api/items.py": """
        from fastapi import APIRouter, Depends
        from api import deps
        router = APIRouter(prefix="/items", dependencies=[Depends(deps.audit)])
        @router.get("/{id}")
        def read(id: int, user: deps.User, page: deps.Paging = Depends()): ...
        @router.api_route("/é", methods=["PUT", "post"], dependencies=[Depends(deps.is_admin)])
        def write(): ...
    """,
    "api/main.py": f"""
        from fastapi import Depends, FastAPI
        from api import deps, items
        VERSION = "/v1"
        BOT_TOKEN = "{SECRET}"
        def create():
            app = FastAPI()
            app.include_router(items.router, prefix=VERSION, dependencies=[Depends(deps.outer)])
            @app.post(f"/hook/{{BOT_TOKEN}}")
            def hook(): deps.audit()
            return app
    """,
    "site_/__init__.py": "",
    "site_/urls.py": """
        from django.contrib.auth.decorators import login_required
        from django.urls import include, path, re_path
        from site_ import views
        urlpatterns = [path("", login_required(views.home)), path("shop/", include("site_.shop"))]
        urlpatterns += [re_path(r"^old/$", lambda request: views.home(request))]
    """,
    "site_/shop.py": """
        from django.urls import include, path
        from rest_framework.routers import DefaultRouter
        from site_ import views
        router = DefaultRouter()
        router.register("tags", views.Tags)
        urlpatterns = [
            path("cart/", include([path("<int:id>/", views.Cart.as_view())])),
            path("api/", include(router.urls)),
        ]
    """,
    "site_/views.py": """
        from django.views import View
        from rest_framework import viewsets
        from rest_framework.decorators import action
        def home(request): ...
        class Base(View):
            def get(self, request): ...
        class Cart(Base):
            def post(self, request): ...
        class Tags(viewsets.ReadOnlyModelViewSet):
            lookup_field = "slug"
            def list(self, request): ...
            @action(methods=["post"], detail=True, url_path="pin-it")
            def pin(self, request): ...
    """,
    "site_/management/__init__.py": "",
    "site_/management/commands/__init__.py": "",
    "site_/management/commands/tidy.py": """
        from django.core.management.base import BaseCommand
        class Command(BaseCommand):
            def handle(self): ...
    """,
    "blog.py": """
        from flask import Blueprint, Flask
        posts = Blueprint("posts", __name__, url_prefix="/replaced")
        notes = Blueprint("notes", __name__, url_prefix="/notes")
        @posts.route("/new", methods=["GET", "POST"])
        def new(): ...
        @notes.get("/")
        def listed(): ...
        def about(): ...
        app = Flask(__name__)
        posts.register_blueprint(notes)
        app.register_blueprint(posts, url_prefix="/posts")
        app.add_url_rule("/about", view_func=about)
        app.add_url_rule("/kept", view_func=getattr(app.extensions["views"], "kept"))
    """,
    "tests/test_rest.py": "import flask_restful, rest\nflask_restful.Api().add_resource(rest.Health, '/tried')\n",
    "rest.py": """
        from flask import Blueprint, Flask
        from flask_restful import Api, Resource
        def audited(view): return view
        def guard(view): return view
        class Bills(Resource):
            method_decorators = [guard]
            def get(self): ...
            def post(self): ...
        class Bill(Bills):
            def delete(self): ...
        books = Blueprint("books", __name__, url_prefix="/books")
        class OwnApi(Api):
            def handle_error(self, error): return super().handle_error(error)
            def add_resource(self, *given): super().add_resource(given[0], *given[1:])
        api, late, unused = OwnApi(books, "/v1", decorators=[audited]), Api(prefix="/v2"), Api()
        api.add_resource(Bills, "/bills", *["/invoices"])
        @api.representation("text/csv")
        def as_csv(*given): ...
        class Probe(Resource): ...
        class Health(Probe):
            def get(self): ...
        for url, resource in {"/health": Health}.items():
            late.add_resource(resource, url)
        def plug_in(given: Api): given.add_resource(Bill, "/plugged", methods=["DELETE"])
        def crud(model):
            class Made(Resource):
                def get(self): ...
            return Made
        slashed = Blueprint("slashed", __name__, url_prefix="/slashed/")
        Api(slashed).add_resource(crud(int), "made", "/too")
        getattr(slashed, "api").add_resource(Bill, "/kept", methods=["DELETE"])
        class Stack:
            def add_resource(self, *given): ...
        Stack().add_resource(Bill, "no route")
        late.add_resource(Bill, "/bill", methods=["GET", "DELETE"])
        unused.add_resource(Bill, "/nowhere", methods=["POST"])
        @late.resource("/ping")
        class Ping(Resource):
            def get(self): ...
        app = Flask(__name__)
        app.register_blueprint(books)
        late.init_app(app)
    """,
    "jobs.py": """
        import click, typer
        from celery import Celery, shared_task
        @click.group()
        def cli(): ...
        @cli.command()
        def make_all(): ...
        @click.command("drop")
        def remove(): ...
        cli.add_command(remove)
        app, users = typer.Typer(), typer.Typer()
        app.add_typer(users, name="users")
        @users.command()
        def add_one(): ...
        queue = Celery()
        @queue.task(name="mail.send")
        def send(): ...
        @shared_task
        def sweep(): ...
    """,
    "tests/conftest.py": """
        import pytest
        @pytest.fixture
        def engine(): ...
        @pytest.fixture(name="db")
        def make_db(engine): ...
        @pytest.fixture(autouse=True)
        def clean(): ...
        @pytest.fixture
        def clock(): ...
    """,
    "tests/test_a.py": """
        import unittest
        import pytest
        @pytest.fixture
        def engine(): ...
        def test_db(db): ...
        @pytest.mark.usefixtures("clock")
        @pytest.mark.parametrize("db", [1])
        def test_listed(db): ...
        class Old(unittest.TestCase):
            def setUp(self): ...
            def test_it(self): ...
    """,
}


@pytest.fixture
def app(seeded_db, tmp_path):
    def fill(index):
        with scanned(tmp_path, FILES) as add:
            add(index)

    with typeindex.open(seeded_db("entry points", fill)) as index:
        yield index


def entries(index, kind, package):
    query = "SELECT detail, fullname FROM entry_points WHERE kind = :kind AND path LIKE :path"
    return dict(rows(index, query, kind=kind, path=f"{package}%"))


def injected(index, caller):
    return set(column(index, "SELECT callee FROM call_edges WHERE kind = 'injection' AND caller = :c", c=caller))


def test_fastapi(app):
    assert entries(app, "route", "api") == {
        "GET /v1/items/{id}": "api.items.read",
        "PUT /v1/items/é": "api.items.write",
        "POST /v1/items/é": "api.items.write",
        "POST /hook/{BOT_TOKEN}": "api.main.create.<locals>.hook",
    }
    of_routers = {"api.deps.audit", "api.deps.outer"}
    own = {"api.deps.user", "api.deps.Paging", "api.deps.Paging.__init__"}
    assert injected(app, "api.items.read") == of_routers | own
    assert injected(app, "api.items.write") == of_routers | {"api.deps.Role", "api.deps.Role.__call__"}
    assert injected(app, "api.deps.user") == {"api.deps.database"}
    assert "api.deps.audit" in column(app, "SELECT callee FROM call_edges WHERE caller LIKE '%<locals>.hook'")


def test_django(app):
    assert entries(app, "route", "site_") == {
        "/": "site_.views.home",
        "/old/": "site_.urls.<locals>.<lambda:5>",
        "GET /shop/cart/<int:id>/": "site_.views.Base.get",
        "POST /shop/cart/<int:id>/": "site_.views.Cart.post",
        "GET /shop/api/tags/": "site_.views.Tags.list",
        "GET /shop/api/tags/<slug>/": "site_.views.Tags",
        "POST /shop/api/tags/<slug>/pin-it/": "site_.views.Tags.pin",
    }
    assert entries(app, "command", "site_") == {"tidy": "site_.management.commands.tidy.Command.handle"}
    assert {row.detail for row in app.reach("site_.views.home", from_="route") if row.is_certain} == {"/", "/old/"}


def test_flask(app):
    assert entries(app, "route", "blog") == {
        "GET /posts/new": "blog.new",
        "POST /posts/new": "blog.new",
        "GET /posts/notes/": "blog.listed",
        "GET /about": "blog.about",
        "GET /kept": "blog.<locals>.<view:13>",
    }


def test_flask_restful(app):
    assert entries(app, "route", "rest") == {
        "GET /books/v1/bills": "rest.Bills.get",
        "POST /books/v1/bills": "rest.Bills.post",
        "GET /books/v1/invoices": "rest.Bills.get",
        "POST /books/v1/invoices": "rest.Bills.post",
        "GET /v2/bill": "rest.Bills.get",
        "DELETE /v2/bill": "rest.Bill.delete",
        "GET /v2/ping": "rest.Ping.get",
        "POST {...}/nowhere": "rest.Bills.post",
        "GET /v2{url}": "rest.Health.get",
        "DELETE {...}/plugged": "rest.Bill.delete",
        "DELETE {...}/kept": "rest.Bill.delete",
        "{...}/slashed/made": "rest.crud",
        "{...}/slashed/too": "rest.crud",
    }
    for name in ("audited", "guard", "as_csv", "OwnApi.handle_error"):
        assert "POST /books/v1/bills" in {row.detail for row in app.reach(f"rest.{name}", from_="route")}, name


def test_commands_tasks_and_scripts(app):
    assert entries(app, "command", "jobs") == {
        "cli": "jobs.cli",
        "cli make-all": "jobs.make_all",
        "cli drop": "jobs.remove",
        "users add-one": "jobs.add_one",
    }
    assert {row.detail for row in app.reach("jobs.cli", from_="command")} == {"cli", "cli make-all", "cli drop"}
    assert [row.detail for row in app.reach("jobs.make_all", from_="command")] == ["cli make-all"]
    assert entries(app, "task", "") == {"mail.send": "jobs.send", "jobs.sweep": "jobs.sweep"}
    assert entries(app, "script", "") == {"tool.main": "tool.main", "python -m tool": "tool"}
    assert entries(app, "module", "tool") == {None: "tool"}


def test_tests_and_their_fixtures(app):
    tests = entries(app, "test", "")
    assert set(tests) == {f"tests/test_a.py::{name}" for name in ("test_db", "test_listed", "Old::test_it")}

    def of(name):
        return {".".join(each.split(".")[-2:]) for each in injected(app, tests[f"tests/test_a.py::{name}"])}

    assert of("test_db") == {"conftest.make_db", "test_a.engine", "conftest.clean"}
    assert of("test_listed") == {"conftest.clock", "conftest.clean"}
    assert of("Old::test_it") == {"Old.setUp", "conftest.clean"}


def test_the_history_has_the_same_rows_and_the_index_is_sound(app):
    for view in ("entry_points", "call_edges", "overrides"):
        query = "SELECT * FROM {} WHERE origin = 'first_party'"
        assert set(rows(app, query.format(view))) == set(rows(app, query.format(f"{view}_history")))
    assert SECRET not in repr(rows(app, "SELECT * FROM entry_points"))
    assert app.verify() == []
