"""What `unused` must not call dead, and the dead code that uses must not hide. A comment says what a line gets."""

import json
import re
import textwrap

import pytest
from support import records, rows
from support.databases import execute, only_sqlite
from support.git import repository
from support.mypy_runs import write
from support.scans import scanned

from typeindex import Scope

INSTALLED = {
    "frame/py.typed": "",
    "frame/__init__.py": """
        def use(plugin: object) -> None: ...
        def extend(app: object) -> object: ...
        def unknown(): ...
        class Config:
            encoder: object
            def from_pyfile(self, path: str) -> None: ...
    """,
}
NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "source": ["in_prose"]},
        {"cell_type": "code", "source": ["from shop.named import in_notebook\n", "in_notebook()"]},
    ]
}
FILES = {
    "manage.py": """\
        import os
        os.environ["DJANGO_SETTINGS_MODULE"] = "shop.conf"
    """,
    "shop/__init__.py": "",
    "shop/main.py": """\
        import importlib
        import frame, shop.keys.names
        from shop import chains, conf, fits, hooks, named, pages, plugin, stars, values
        pages.Page(), hooks.Table(), chains.Live().run(), fits.Case(), fits.Stream()
        fits.shut(fits.Door())
        frame.use(hooks.Listener())
        frame.use(values)
        hooks.Router()
        importlib.import_module("shop.lazy")
    """,
    "settings/__init__.py": "",
    "settings/base.py": """\
        SECRET_KEY = ""  # medium: nothing names it, but a tool may load settings.prod by name
        _SALT = 1  # high: nothing names it
    """,
    "settings/prod.py": "from .base import *\n",
    "shop/conf/__init__.py": "from .shared import *\n",
    "shop/conf/shared.py": """\
        USE_TZ = True  # medium: nothing names it, but a framework may read it as a setting of shop.conf
        def helper() -> None: ...  # high: nothing names it
    """,
    "shop/plugin.py": "INSTALLED_APPS = ['x']  # medium: nothing names it, but a framework may read it as a setting\n",
    "shop/keys/__init__.py": "from .names import *\n",
    "shop/keys/names.py": "KEY = 1  # high: nothing names it\n",
    "shop/words/__init__.py": "from .names import *\n",
    "shop/words/names.py": """\
        title = 1  # high: nothing names it
        DEBUG = 1  # medium: nothing names it, but a tool may load shop.words by name
    """,
    "lib/__init__.py": "from . import plots\n__all__ = ['plots']\n",
    "lib/plots.py": "from lib._drawn import *\nfrom lib._more import bars\ndef _set_up(): ...\n_set_up()\n",
    "lib/_drawn.py": """\
        def lines() -> None: ...  # low: nothing names it, but it is a library's public name
        def _axes() -> None: ...  # high: nothing names it
    """,
    "lib/_more.py": """\
        def bars() -> None: ...  # low: it is imported and never used, but it is a library's public name
        def pies() -> None: ...  # high: nothing names it
    """,
    "shop/stars.py": "from shop.starred import *\nprint('twice')\nprint(['shop.named.twice'])\n",
    "shop/starred.py": "SPARE = 1  # high: nothing names it\n",
    "shop/lazy.py": "def start() -> None: ...  # medium: nothing names it, but nothing imports its module\n",
    "shop/values.py": "SIZE = 1  # medium: nothing names it, but its module is searched with getattr or globals, or\n",
    "shop/wsgi.py": "from shop.named import served\n",
    "shop/hooks.py": """\
        urlpatterns = [1]  # medium: nothing names it, but it is named like a hook
        class Table:
            def _repr_html_(self) -> str: return _html()  # medium: nothing names it, but it is named like a hook
            def _repr_mine(self) -> None: ...  # high: nothing names it
        def _html() -> str: return ""
        class Listener:
            def started(self) -> None: ...  # medium: nothing names it, but its class is handed to frame.use
            def _own(self) -> None: ...  # high: nothing names it
        class Router:
            def db_for_read(self) -> None: ...  # medium: nothing names it, but its class is handed to a framework
        ROUTERS = ["shop.hooks.Router"]  # high: nothing names it
        def on_save() -> None: ...  # medium: nothing names it, but a getattr in shop/hooks.py builds names
        print(lambda it, event: getattr(it, f"on_{event}"))
    """,
    "shop/pages.py": """\
        class Page:
            def by_django(self) -> None: ...  # low: nothing names it, but the template shop/templates/mail.txt spells
            def by_jinja(self) -> None: ...  # low: nothing names it, but the template web/page.j2 spells it
            def by_mako(self) -> None: ...  # low: nothing names it, but the template web/page.mako spells it
            def in_markup(self) -> None: ...  # high: nothing names it
            def in_build(self) -> None: ...  # high: nothing names it
            def in_list(self) -> None: ...  # low: nothing names it, but a string in shop/pages.py spells it
            def in_format(self) -> None: ...  # low: nothing names it, but a string in shop/pages.py spells it
        def by_jinja() -> None: ...  # high: nothing names it
        for column in ["in_list"]: print(column, "{0.in_format}".format)
    """,
    "shop/templates/mail.txt": "{% if page.by_django %}",
    "web/page.j2": "<p class='in_markup'>{{\n page.by_jinja({'a': 1}) }}</p>",
    "web/page.mako": "${page.by_mako()}",
    "build/page.html": "{{ page.in_build }}",
    "node_modules/page.html": "{{ page.in_build }}",
    "shop/named.py": """\
        def in_yaml() -> None: ...  # low: nothing names it, but a dotted path in deploy/jobs.yml spells it
        def in_procfile() -> None: ...  # low: nothing names it, but a dotted path in Procfile spells it
        def in_notebook() -> None: ...  # low: nothing names it, but try.ipynb, which is not indexed, spells it
        def in_script() -> None: ...  # low: nothing names it, but bin/run, which is not indexed, spells it
        def in_prose() -> None: ...  # high: nothing names it
        def twice() -> None: ...  # low: nothing names it, but a dotted path in shop/stars.py spells it
        def of_another() -> None: ...  # high: nothing names it
        def served() -> None: ...  # medium: it is imported and never used, but a tool may load shop.wsgi by name
    """,
    "deploy/jobs.yml": "task: shop.named.in_yaml\nother: library.of_another\nin_prose: 1\n",
    "Procfile": "web: serve shop.named:in_procfile\n",
    "try.ipynb": json.dumps(NOTEBOOK),
    "bin/run": "#!/usr/bin/env python3\nfrom shop.named import in_script\n",
    "README.md": "shop.named.in_prose\n",
    "shop/fits.py": """\
        class Case:
            def close(self, reason, clerk): ...  # high: nothing names it
        class Stream:
            def close(self): ...  # medium: nothing names it, but its class fits the protocol
            def knock(self): ...  # medium: nothing names it, but the member at shop/fits.py:8 has its name, and only
        class Door:
            def knock(self): ...
        def shut(door): door.knock()
        def knock(): ...  # high: nothing names it
        class File:
            def close(self): ...
        import contextlib
        contextlib.closing(File())
    """,
    "shop/chains.py": """\
        import dataclasses
        class Link:  # high: nothing names it
            after: "Link | None"
        @dataclasses.dataclass
        class Node:  # high: nothing names it
            after: "Node | None"
            kind: "Kind"
        class Kind: ...  # high: only unused code uses it (shop.chains.Node)
        def ping() -> None: pong()  # high: only unused code uses it (shop.chains.pong)
        def pong() -> None: ping()  # high: only unused code uses it (shop.chains.ping)
        def first() -> None:  # high: nothing names it
            def inner() -> None: Second(), shared(), tested_too()
        class Second:  # high: only unused code uses it (shop.chains.first)
            def __init__(self) -> None: self.step()
            def step(self) -> int: return THIRD
        THIRD = 3  # high: only unused code uses it (shop.chains.Second.step)
        def shared() -> None: ...
        def computed() -> int: return 1
        RESULT = computed()  # high: nothing names it
        class Live:
            size = computed()  # medium: nothing names it, but a template or a serializer may read an attribute
            def run(self) -> None: shared()
            def __len__(self) -> int: return length()
            def spare(self) -> None: self.helper()  # high: nothing names it
            def helper(self) -> None: ...  # high: only unused code uses it (shop.chains.Live.spare)
        def length() -> int: return 0
        def tested() -> None: behind_test()  # medium: only tests use it
        def behind_test() -> None: ...  # medium: only tests and unused code use it (shop.chains.tested)
        def tested_too() -> None: ...  # medium: only tests and unused code use it (shop.chains.first)
    """,
    "tests/test_chains.py": "from shop import chains, words\ndef test_it(): chains.tested(), chains.tested_too()\n",
}
IMPLICIT = {
    "main.py": """\
        import frame
        from shop import config, gunicorn_hooks, handed, hooks, looked_up, mixed, own_names, scripted, values, words
        from shop import by_globals, limits, top_level
        frame.Config().from_pyfile("config.py")
        config.Production(), hooks.User()
    """,
    "shop/__init__.py": "from .celery import app as celery_app\n__all__ = ['celery_app']\n",
    "shop/celery.py": "app = 1  # medium: it is imported and never used, but it is named like a hook\n",
    "shop/config.py": """\
        TIMEOUT = 1  # medium: nothing names it, but a framework may read it as a setting of shop.config
        logger = 1  # high: nothing names it
        class Production:
            @property
            def URL(self): ...  # medium: nothing names it, but a framework may read it as a setting of shop.config
    """,
    "shop/gunicorn_hooks.py": """\
        workers = 2  # medium: nothing names it, but a framework may read it as a setting
        def post_fork(server, worker): ...  # medium: nothing names it, but it is named like a hook
    """,
    "shop/hooks.py": """\
        def create_app(): ...  # medium: nothing names it, but it is named like a hook
        def get_id(): ...  # high: nothing names it
        class User:
            def get_id(self): ...  # medium: nothing names it, but it is named like a hook
            def create_app(self): ...  # high: nothing names it
        class Lookup:
            def get_user(self): ...  # medium: nothing names it, but its class is handed to a framework
        class Backend(Lookup): ...  # low: nothing names it, but a dotted path in shop/words.py spells it
    """,
    "shop/words.py": """\
        verb = "verb"  # high: nothing names it
        def in_table(): ...  # low: nothing names it, but a string in shop/words.py spells it
        def in_prose(): ...  # high: nothing names it
        for word in [f"{__package__}.hooks.Backend", "see in_prose","in_table"]: print(word)
    """,
    "shop/limits.py": """\
        MOST = 1  # low: nothing names it, but a dotted path in mail-templates/body.txt spells it
        LEAST = 1  # high: nothing names it
    """,
    "mail-templates/body.txt": "{{ C.MOST }} C.LEAST",
    "shop/scripted.py": """\
        def by_shell(): ...  # low: nothing names it, but start.bash, which is not indexed, spells it
        def by_ci(): ...  # low: nothing names it, but a dotted path in .circleci/config.yml spells it
        def by_variable(): ...  # low: nothing names it, but a dotted path in .env.example spells it
        def by_nothing(): ...  # high: nothing names it
    """,
    "start.bash": "python -c 'from shop.scripted import by_shell; by_shell()'\n",
    "other.sh": "python -c 'from other import by_nothing'\n",
    ".circleci/config.yml": "run: call shop.scripted:by_ci\n",
    ".env.example": "HOOK=shop.scripted.by_variable\n",
    "shop/handed.py": """\
        import frame
        class InList:
            def started(self): ...  # medium: nothing names it, but its class is handed to frame.use
        frame.use([InList()])
        class Returned:
            def spare(self): ...  # high: nothing names it
        def make() -> Returned: return Returned()
        frame.use(make)
        class Attached:
            def attached(self): ...  # medium: nothing names it, but its class is handed to an unresolved attach()
        frame.unknown().attach(Attached())
        class Assigned:
            def encode(self): ...  # medium: nothing names it, but its class is handed to frame.Config.encoder
        frame.Config().encoder = Assigned()
        class Collecting(type): ...
        class Collected(metaclass=Collecting):
            def step(self): ...  # medium: nothing names it, but the metaclass shop.handed.Collecting may look it up
        class Person:
            @property
            def full_name(self): ...  # medium: nothing names it, but a model or a serializer has a field of its name
            @property
            def age(self): ...  # high: nothing names it
        class Schema(frame.Config):
            full_name: str
        Collected(), Person(), Schema()
    """,
    "shop/looked_up.py": """\
        class Actions:
            def archive(self): ...  # medium: nothing names it, but its class is given to getattr
        def dispatch(target, name): getattr(target, name)()
        dispatch(Actions(), input())
        class Format: ...
        class Csv(Format): ...  # medium: nothing names it, but shop.looked_up.Format may register its subclasses
        def descendants(cls): return cls.__subclasses__()
        descendants(Format)
        def csv_export(): ...  # medium: nothing names it, but a getattr in shop/looked_up.py builds names like it
        def handle_csv(): ...  # medium: nothing names it, but a getattr in shop/looked_up.py builds names like it
        def check_csv(): ...  # medium: nothing names it, but a getattr in shop/looked_up.py builds names like it
        print(f"{input()}_export", "handle_{}".format(input()), input().startswith("check_"))
    """,
    "shop/own_names.py": """\
        import sys
        def command(): ...  # medium: nothing names it, but its module is searched
        getattr(sys.modules[__name__], input())
    """,
    "shop/top_level.py": "SIZE = 1  # medium: nothing names it, but its module is searched\nprint(locals())\n",
    "shop/by_globals.py": "from shop.mixed import Chosen\ndef make(name): return globals()[name]\nmake(input())\n",
    "shop/namesakes.py": """\
        class Till:
            class Options:
                def reset(self): ...  # high: nothing names it
        class Scales:
            class Options:
                def reset(self): ...  # high: nothing names it
        def count(number: int) -> None: ...
        count(Till.Options()), Scales.Options()
    """,
    "shop/by_namesakes.py": "import shop.namesakes\nprint(shop.namesakes.Till)\n",
    "shop/mixed.py": """\
        class Chosen: ...  # medium: it is imported and never used, but a tool may load shop.by_globals by name
        class Disk:
            def save(self): ...
        class Cloud:
            def save(self): ...  # medium: nothing names it, but mypy says that its class is mixed up with
            def spare(self): ...  # high: nothing names it
        def store(is_remote):
            place = Disk()
            if is_remote:
                place = Cloud()
            place.save()
            print(locals())
        store(True)
    """,
    "shop/values.py": """\
        import frame, re
        settings = frame.Config()
        extension = frame.extend(  # medium: nothing names it, but making or keeping its value may have an effect
            settings
        )
        logger = frame.extend(__name__)  # high: nothing names it
        PATTERN = re.compile("a")  # high: nothing names it
        class Job:
            def __init__(self) -> None:
                self._timer = frame.Config()  # medium: it is set and never read, but making or keeping its value may
                self._seen = set[str]()  # high: it is set and never read
        Job()
    """,
}
STUBS = {
    "main.py": "from shop import kinds, queries\nqueries.queries.first(1)",
    "shop/__init__.py": "",
    "shop/queries.py": "queries = object()\n",
    "shop/queries.pyi": """\
        from typing import Annotated, Callable, Generic, Literal, NamedTuple, NewType, TypedDict, TypeGuard, TypeVar
        from typing import overload
        from enum import Enum
        import shop.kinds
        from shop.kinds import ForDead, Imported, Marker, Passed as Passed
        class Bound: ...
        class Argument: ...
        class Meta(type): ...
        class Item: ...
        class Cell: ...
        class Set: ...
        class Plain: ...
        class Guarded: ...
        class Wrapped: ...
        class Colour(Enum):
            RED = 1
        class Row(TypedDict):
            item: Item
        class Pair(NamedTuple):
            cell: Cell
        Id = NewType("Id", Wrapped)
        _T = TypeVar("_T", bound=Bound)
        _U = TypeVar("_U")
        _Spare = TypeVar("_Spare")  # high: nothing names it
        _Rows = list[Row]
        _Plain = Plain
        class Mixin(Generic[_U]):
            @overload
            def first(self, key: int) -> _Rows: ...
            @overload
            def first(self, key: _T, then: Callable[[Pair], _Plain], colour: Literal[Colour.RED]) -> _T: ...
            def __call__(self, a: Annotated[Imported, Marker], b: shop.kinds.Dotted, c: Id) -> TypeGuard[Guarded]: ...
            @property
            def __size__(self) -> int: ...
            @__size__.setter
            def __size__(self, value: Set) -> None: ...
            def spare(self) -> ForDead: ...  # high: nothing names it
        class Queries(Mixin[Argument], metaclass=type): ...
        class WithMeta(metaclass=Meta): ...
        queries: Queries
        def __getattr__(name: str) -> WithMeta: ...
        class Link:  # high: nothing names it
            def after(self) -> Link: ...
    """,
    "shop/kinds.py": """\
        class Imported: ...
        class Marker: ...
        class Dotted: ...
        class Native: ...
        class NativeBase: ...
        class Passed: ...  # high: nothing names it
        class ForDead: ...  # high: only unused code uses it (shop.queries.Mixin.spare)
    """,
    "native.pyi": "import shop.kinds\nclass Fast(shop.kinds.NativeBase):\n    def make(self) -> shop.kinds.Native: ...",
}
DJANGO_ITSELF = {
    "django/py.typed": "",
    "django/__init__.py": "",
    "django/conf/__init__.py": """
        from typing import Any
        class LazySettings:
            def __getattr__(self, name: str) -> Any: ...
        settings = LazySettings()
    """,
    "django/urls.py": "def path(route: str, view: object) -> object: ...",
    "django/views.py": "class View:\n    @classmethod\n    def as_view(cls) -> object: ...",
    "django/apps/config.py": "class AppConfig: ...",
    "django/core/management.py": "class BaseCommand: ...",
    "django/db/migrations/migration.py": "class Migration: ...",
    "django/forms/forms.py": "class BaseForm:\n    data: object",
}
MIGRATION = "from django.db.migrations import migration\nclass Migration(migration.Migration): ...\n"
DJANGO = {
    "shop/__init__.py": "",
    "shop/settings/__init__.py": "",
    "shop/settings/shared.py": "USE_TZ = True\n",
    "shop/base.py": """\
        from shop.settings.shared import *
        INSTALLED_APPS = ["shop"]
        SECRET_KEY = ""
        PAGE_SIZE = 1
        OLD_SIZE = 1  # medium: nothing names it
        TESTED = 1  # low: only tests use it
    """,
    "shop/live.py": "from shop.base import *\nALLOWED_HOSTS = ['*']\n",
    "shop/limits.py": "TIME_ZONE = 1  # high: nothing names it\napp_name = 1  # medium: nothing names it\n",
    "shop/wsgi.py": "application = object()\n",
    "shop/apps.py": "from django.apps.config import AppConfig\nclass Shop(AppConfig): ...\n",
    "shop/extra/apps.py": """\
        from django.apps.config import AppConfig
        class One(AppConfig): ...  # medium: nothing names it
        class Other(AppConfig): ...  # medium: nothing names it
    """,
    "shop/urls.py": """\
        from django.urls import path
        from shop import limits, views
        app_name = "shop"
        handler404 = views.missing
        urlpatterns = [path("login", views.Login.as_view())]
    """,
    "shop/views.py": """\
        from django.conf import settings
        from django.forms.forms import BaseForm
        from django.views import View
        def missing() -> None: ...
        def for_post() -> None: print(settings.PAGE_SIZE, LoginForm())
        class Login(View):
            def post(self) -> None: for_post()
            def spare(self) -> None: ...  # medium: nothing names it
        class OnlyTested(View):  # medium: only tests use it
            def post(self) -> None: ...
        class LoginForm(BaseForm):
            email = 1
            def clean_email(self) -> None: ...
            def clean_phone(self) -> None: ...  # medium: nothing names it
            def clean_data(self) -> None: ...  # medium: nothing names it
        class OldForm(BaseForm):  # medium: nothing names it
            email = 1
            def clean_email(self) -> None: ...
    """,
    "shop/management/commands/send.py": """\
        from django.core.management import BaseCommand
        YEAR_AGO = 1  # high: nothing names it
        def for_command() -> None: ...
        class Command(BaseCommand):
            def handle(self) -> None: for_command()
    """,
    "shop/management/commands/borrowed.py": "from shop.jobs import Job as Command\n",
    "shop/management/commands/_draft.py": "class Command: ...  # medium: nothing names it\n",
    "shop/jobs.py": "class Job: ...\nclass Migration: ...  # high: nothing names it\n",
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": MIGRATION + "def backwards() -> None: ...  # medium: nothing names it\n",
    "shop/moved/0001_initial.py": MIGRATION,
    "tests/test_shop.py": """\
        from django.conf import settings
        from django.urls import path
        from shop import views
        urlpatterns = [path("tested", views.OnlyTested.as_view())]
        print(settings.TESTED)
    """,
}
WITHOUT_DJANGO = {
    "main.py": "import steps, settings",
    "steps.py": """\
        revision = 1  # high: nothing names it
        def upgrade() -> None: ...  # high: nothing names it
        urlpatterns = [1]  # medium: nothing names it
    """,
    "settings.py": "USE_TZ = True  # high: nothing names it\n",
    "versions/a1_first.py": """\
        revision, down_revision = "a1", None
        branch_labels = depends_on = None
        def fill() -> None: ...
        def upgrade() -> None: fill()
        def downgrade() -> None: ...
        def spare() -> None: ...  # medium: nothing names it
    """,
}


def check_comments(files, found):
    """The rows are at the commented lines, with the confidence and the start of the reason that the comment has."""
    expected = {
        f"{path}:{number}": comment.groups()
        for path, text in files.items()
        for number, line in enumerate(textwrap.dedent(text).split("\n"), 1)
        if (comment := re.search(r"# (high|medium|low): (.*)", line))
    }
    assert {row["location"]: row["confidence"] for row in found} == {at: said[0] for at, said in expected.items()}
    assert [row for row in found if not row["reason"].startswith(expected[row["location"]][1])] == []


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("safety"), FILES, INSTALLED) as add:
        yield add


def test_what_is_reported_and_why(seeded_db, add):
    found = records("unused", db=seeded_db("unused-safety", add))
    check_comments(FILES, found)
    used_by = {row["fullname"]: row["used_by"] for row in found}
    assert (used_by["shop.chains.Second"], used_by["shop.chains.first"]) == (["shop.chains.first"], [])


def test_what_frameworks_and_scripts_use_without_naming_it(index, db, tmp_path):
    with scanned(tmp_path, IMPLICIT, INSTALLED) as add:
        add(index)
    check_comments(IMPLICIT, records("unused", db=db))


def test_what_django_loads_is_used(index, db, tmp_path):
    with scanned(tmp_path, DJANGO, DJANGO_ITSELF) as add:
        add(index)
    check_comments(DJANGO, records("unused", db=db))


def test_what_alembic_loads_is_used_and_mere_namesakes_are_not(index, db, tmp_path):
    with scanned(tmp_path, WITHOUT_DJANGO) as add:
        add(index)
    check_comments(WITHOUT_DJANGO, records("unused", db=db))


def test_what_a_stub_names_is_used(index, db, tmp_path):
    with scanned(tmp_path, STUBS) as add:
        add(index)
    check_comments(STUBS, records("unused", db=db))


@only_sqlite
def test_a_template_is_read_in_any_common_encoding(index, tmp_path):
    encodings = ("utf_16", "utf_8_sig", "latin_1")
    source = "class Page:\n" + "".join(f"    def {name}(self): ...\n" for name in encodings)
    with scanned(tmp_path, {"main.py": "import shop\nshop.Page()", "shop.py": source}) as add:
        for name in encodings:
            (tmp_path / f"app/{name}.html").write_text(f"é {{{{ page.{name} }}}}", encoding=name)
        add(index)
    assert [row.confidence for row in index.unused()] == ["low"] * 3


@only_sqlite
def test_an_unused_user_outside_the_scope_is_still_unused(index, tmp_path):
    files = {"main.py": "import a", "a.py": "import b\ndef dead(): b.helper()", "b.py": "def helper(): ..."}
    with scanned(tmp_path, files) as add:
        add(index)
    (row,) = index.unused(scope=Scope(modules="b"))
    assert (row.confidence, row.fullname, row.used_by) == ("high", "b.helper", ("a.dead",))


@pytest.mark.parametrize("init", [{}, {"app/__init__.py": "def extra(): ...\nextra()\n"}])
def test_two_services_with_a_package_of_one_name(index, tmp_path, init):
    """The second has a folder and a function that are named like the first's modules, and an import that fails."""
    first = {
        "app/main.py": "from app import api, extra, local",
        "app/api/__init__.py": "def spare(): ...",
        "app/extra.py": "",
        "app/local.py": "def also_spare(): ...",
    }
    second = {
        "app/main.py": "import app.api.users\nfrom app.local import also_spare\nalso_spare().spare()",
        "app/api/users.py": "def idle(): ...",
        **init,
    }
    with scanned(tmp_path / "first", first) as add_first, scanned(tmp_path / "second", second) as add_second:
        add_first(index, "first")
        add_second(index, "second")
    answer = index.unused()
    assert [(row.confidence, row.fullname) for row in answer] == [
        ("high", "app.api.spare"),
        ("high", "app.local.also_spare"),
        ("high", "app.api.users.idle"),
    ]
    assert not any("libraries" in note for note in answer.notes)


@only_sqlite
def test_projects_that_share_a_namespace_use_each_other(index, tmp_path):
    library = {"acme/__init__.py": "", "acme/core.py": "def wanted(): ...\ndef spare(): ..."}
    user = {"acme/__init__.py": "", "acme/job.py": "from acme.core import wanted\nwanted()"}
    with scanned(tmp_path / "library", library) as add_library, scanned(tmp_path / "user", user) as add_user:
        add_library(index, "library")
        add_user(index, "user")
    assert [(row.confidence, row.fullname) for row in index.unused()] == [("low", "acme.core.spare")]


@only_sqlite
def test_templates_are_read_at_each_scan_and_only_inside_the_project(index, db, tmp_path):
    source = "class Page:\n" + "".join(f"    def {name}(self): ...\n" for name in ("a", "b", "c", "d"))
    outside = write(tmp_path / "outside", {"page.html": "{{ page.b }}"})
    with scanned(tmp_path, {"main.py": "import shop\nshop.Page()", "shop.py": source}) as add:

        def high():
            add(index)
            return [row.fullname.rpartition(".")[2] for row in index.unused(confidence="high")]

        assert high() == ["a", "b", "c", "d"]
        write(tmp_path / "app", {"page.html": "{{ page.a }} hunter2", "ragged.html": "{{" * 200_000, "x.ipynb": "[1]"})
        (tmp_path / "app/large.html").write_text("{{ page.c }}" + " " * (2 << 20))
        (tmp_path / "app/linked.html").symlink_to(outside / "page.html")
        (tmp_path / "app/templates").symlink_to(outside)
        write(tmp_path / "app", {".git/HEAD": "ref: refs/heads/main", ".gitignore": "made/\n"})
        write(tmp_path / "app", {"made/page.html": "{{ page.d }}"})
        assert high() == ["b", "c", "d"]
    ((path, reason),) = rows(index, "SELECT path, reason FROM problems")
    assert (path, reason.endswith("the same goes for 1 more")) == ("large.html", True)
    assert index.unused().gaps == ()
    execute(db, "UPDATE ti_snapshot SET rules = 'rows=2 facts=2 code=2 mypy=1.19.0'")
    assert "did not read the templates and strings of app" in index.unused().gaps[0].message


@pytest.mark.stdlib("scanned")
@only_sqlite
def test_a_commit_is_scanned_with_its_own_templates(index, tmp_path):
    files = {"main.py": "import shop\nshop.Page()", "shop.py": "class Page:\n def a(self): ...\n def b(self): ..."}
    repository(tmp_path / "app", {**files, "page.html": "{{ page.a }}"})
    write(tmp_path / "app", {"page.html": "{{ page.b }}"})
    index.scan(tmp_path / "app", revs=["HEAD"], project="app", label="then")
    found = index.unused(confidence="high", scope=Scope(snapshots="app@then"))
    assert [row.fullname for row in found] == ["shop.Page.b"]
