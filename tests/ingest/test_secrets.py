"""A project with a secret in each position. Every one has PLANT in it, and nothing that leaves the index may."""

import re
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import anyio
import pytest
from mcp import Client
from support import column, one, records, rows, run
from support.databases import execute, is_postgres, only_sqlite
from support.mypy_runs import write
from support.scans import scanned

import typeindex
from typeindex.mcp.server import create_server
from typeindex.model import rules, secrets
from typeindex.web.app import create_app

PLANT = "plant3d"
TOKEN = "gh" + "p_" + PLANT + "x" * 29
SETTINGS = f'''\
import enum
from dataclasses import dataclass
from typing import Final, Literal, TypedDict
from typing_extensions import deprecated
DB_PASSWORD: Final = "{PLANT}-constant"
COPY: Final = DB_PASSWORD
JOINED: Final = "bob/" + DB_PASSWORD
RELEASE: Final = "{TOKEN}"
URL: Final = "postgresql://bob:{PLANT}-url@db/shop"
SECRET_KEY: Final = b"{PLANT}-bytes"
EMPTY_PASSWORD: Final = ""
TOKEN_TYPE: Final = "bearer"
api_token: Literal["{PLANT}-annotation"]
Formed = Literal["{TOKEN}"]
class Keys(enum.Enum):
    API_KEY = "{PLANT}-member"
    ACCESS_TOKEN = "access_token"
class Options(TypedDict):
    password: Literal["{PLANT}-key"]
@dataclass
class Account:
    """Such as Account(secret="{PLANT}-docstring")."""
    secret: Literal["{PLANT}-field"]
    def __post_init__(self) -> None: ...
class Client:
    def __init__(self) -> None:
        self.auth_token: Final = "{PLANT}-attribute"
def login(user: str, password: str = "{PLANT}-default", *, url: str = "amqp://u:{PLANT}-in-default@mq") -> None:
    """Takes {TOKEN}."""
def exact(token: Literal["{PLANT}-parameter"], credentials: Literal["omit", "include"] = "omit") -> None: ...
@deprecated("use https://u:{PLANT}-deprecation@host")
def old() -> None: ...
try:
    from _speedups import sign
except ImportError:
    def sign(data, secret="{PLANT}-fallback"): ...
reveal_type(DB_PASSWORD)
exact("{PLANT}-wrong" if URL else "")
exact(token="{PLANT}-diagnostic")
SIGNING_KEY = "{PLANT}-plain"
DATABASES = {{
    "default": {{"USER": "bob", "PASSWORD": "{PLANT}-nested"}},
}}
SMTP_PASSWORD = str("file").upper()
USERS = [("bob", "{PLANT}-table")]
@dataclass
class Mail:
    password: str = "{PLANT}-field-default"
FALLBACK = "{PLANT}-named-default"
def send(password: str = FALLBACK) -> None: ...
import os, other
PAYMENTS = "{PLANT}-unneeded"
RAW = "{PLANT}-raw"
MAIL_PASSWORD = RAW
FIRST = DB_PASS = "{PLANT}-two-names"
DEEP = "{PLANT}-chain"
SHALLOW = DEEP
TABLE = {{"db": "{PLANT}-item-of-table"}}
def named(raw: str = RAW, first: str = FIRST, password: str = SHALLOW, secret: str = TABLE["db"]) -> None: ...
def borrowed(password: str = other.INNOCENT, secret: str = other.FIXED, mode: str = other.MODE) -> None: ...
SPARE: Final = "{PLANT}-final-default"
def spare(password: str = SPARE, db_password: str = os.getenv("A", "{PLANT}-lookup-in-default")) -> None: ...
def passes_on(word: str = "{PLANT}-passed-on") -> None:
    login("bob", password=word)
class Plain:
    payments: str = "{PLANT}-no-field"
PG_PASSWORD: Final = "postgres"
PG_USER: Final = "postgres"
DRIVER: Final = "postgresql+psycopg"
'''
MAIN = f"""\
import os
from typing import Any
import settings
from settings import login
def guard(user: str, password: str, **more: object) -> Any: ...
login("bob", "{PLANT}-bound")
login("bob", password="{PLANT}-keyword")
login("bob", settings.DB_PASSWORD)
login("ann", "")
print(settings.DB_PASSWORD, [settings.COPY], settings.api_token, settings.api_token.upper())
print({{"user": "bob", "X-Api-Key": "{PLANT}-dict"}})
login(**{{"user": "bob", "password": "{PLANT}-unpacked"}})
os.getenv("SMTP_PASSWORD", "{PLANT}-environment")
os.environ["API_TOKEN"] = "{PLANT}-item"
@guard("bob", "{PLANT}-decorator", token="{PLANT}-decorator-keyword")
def view(session: Any = guard("bob", "{PLANT}-call-in-default")) -> None:
    session.connect(passwd="{PLANT}-unresolved")
def check(password: str, user: Any) -> bool:
    user.password = "{PLANT}-assigned"
    return password == "{PLANT}-compared"
reveal_type(settings.DB_PASSWORD)
settings.exact(settings.Options(password="{PLANT}-key")["password"])
setattr(settings, "kind", str(object="password"))
from typing import Final
BORROWED: Final = settings.DB_PASSWORD
print(BORROWED)
"""
OTHER = f"""\
from typing import Final
INNOCENT = "{PLANT}-other-module"
FIXED: Final = "{PLANT}-other-final"
MODE = "fast"
"""
CACHED = {"settings.py": SETTINGS, "other.py": OTHER}
BOUND = f"""\
import argparse, os, settings
from typing import Any, Final
from unittest.mock import patch
from settings import login
login("postgres", "postgres")
login(settings.PG_USER, settings.PG_PASSWORD, url=settings.DRIVER)
def parse(parser: Any) -> None:
    token = parser.expect("name")
    password = input("Password: ") or os.environ["LOGIN"].strip("x")
    print(["username", "password", "email"], token, password)
class SecretStr:
    def __init__(self, value: str) -> None: ...
argparse.ArgumentParser().add_argument("-p", "--password", default="{PLANT}-argparse")
API_TOKEN = SecretStr("{PLANT}-wrapped")
api_secret = bytes.fromhex("{PLANT}-hex")
click: Any
@click.option("-p", "--password", default="{PLANT}-click")
@patch("settings.DB_PASSWORD", "{PLANT}-patch")
def command() -> None:
    login("bob", password=str("{PLANT}-converted"))
    login("bob", password=os.environ.get("DB_LOGIN", "{PLANT}-looked-up"))
    login("bob", os.environ.get("DB_LOGIN", "{PLANT}-looked-up-positional"))
    login("bob", "x" + "{PLANT}-added")
    password = os.environ.get("DB_LOGIN", "{PLANT}-local")
    word = os.getenv("DB_LOGIN", "{PLANT}-innocent-local")
    click.connect(password=word)
    setattr(click, "password", "{PLANT}-setattr")
    click.run(["mysql", "--password", "{PLANT}-argv"], [("password", "{PLANT}-pair")])
    print("password={PLANT}-comma,host=db", "password={PLANT}secret", "password: {PLANT}-yaml")
    print("Authorization: Basic {PLANT}-header", "https://{PLANT}-user@host.invalid")
LOCAL_PASSWORD: Final = "{PLANT}-joined"
def joins() -> None:
    joined: Final = "bob/" + LOCAL_PASSWORD
    print(joined)
"""
NEWER = f"""\
import os
class Box[T]:
    def open[U](self, item: U) -> None:
        password = os.getenv("LOGIN", "{PLANT}-newer-syntax")
"""
FILES = {
    **CACHED,
    "main.py": MAIN,
    "bound.py": BOUND,
    "innocent.py": 'def read(config): print("token=%r", config.get("auth", "type"))\n',
    "tests/newer.py": NEWER,
    "further.py": "import main\nprint(main.BORROWED)\nreveal_type(main.BORROWED)\n",
    "tests/a_source.py": f'import os\nLOGIN = os.getenv("LOGIN", "{PLANT}-passed-later")\n',
    "tests/b_user.py": f"""
        import os, settings
        from tests import a_source
        settings.login("bob", a_source.LOGIN)
        print("münchen", settings.login("bob", os.getenv("A", "{PLANT}-after-an-umlaut")))
        def f(headers: dict[str, str], password=dict(main="{PLANT}-in-dict")):
            headers.get("Authorization", "{PLANT}"), headers.get("auth", "{PLANT}-default")
    """,
    "tests/stubbed.pyi": "",
    "tests/stubbed.py": f"""
        import settings, typing
        DB_PASSWORD: typing.Final = "{PLANT}-beside-stub"
        print(DB_PASSWORD)
        api_key = dict(default="{PLANT}-beside-stub-default")
        class Session:
            def __init__(self, login=settings.login): self.login = login
            def open(self): self.login("bob", "{PLANT}-through-alias")
    """,
    "tests/test_login.py": f'import settings\nsettings.login("bob", "{PLANT}-test")\n',
    "requirements.txt": f"u:{PLANT}-line@host/simple\nkit @ https://u:{PLANT}-requirement@host.invalid/kit.whl\n"
    "-r .env\n",
    ".env": f'KEY="\n{PLANT}-dotenv\n"\n',
}


@pytest.fixture(scope="module")
def add_app(tmp_path_factory):
    with scanned(tmp_path_factory.mktemp("planted"), FILES) as add:
        yield add


@pytest.fixture
def planted_db(seeded_db, add_app, checked):
    def fill(index):
        add_app(index)
        index.ingest(checked(CACHED), project="cached", source=True)

    return seeded_db("planted", fill)


@pytest.fixture
def planted(planted_db):
    with typeindex.open(planted_db) as index:
        yield index


def leaks(text):
    return sorted(set(re.findall(f"{PLANT}[\\w-]{{0,20}}", text)))


def stored(target, request):
    if is_postgres(target):
        program = request.getfixturevalue("postgres_programs") / "pg_dump"
        return subprocess.run([program, target], check=True, capture_output=True, text=True).stdout
    return "".join(path.read_text("latin-1") for path in Path(target).parent.glob(f"{Path(target).name}*"))


def test_none_is_in_the_database(planted_db, request):
    text = stored(planted_db, request)
    assert "postgresql://bob:<hidden>@db/shop" in text
    assert leaks(text) == []


@pytest.mark.parametrize("project", ["app", "cached"])
def test_the_rest_of_each_definition_stays(planted, project):
    values = "SELECT name, value FROM symbols WHERE project = :p AND module = 'settings' AND value IS NOT NULL"
    assert dict(rows(planted, values, p=project)) == {
        **dict.fromkeys(["DB_PASSWORD", "COPY", "RELEASE", "API_KEY", "auth_token"], "'<hidden>'"),
        **dict.fromkeys(["JOINED", "SPARE", "PG_PASSWORD"], "'<hidden>'"),
        "PG_USER": "'postgres'",
        "DRIVER": "'postgresql+psycopg'",
        "URL": "'postgresql://bob:<hidden>@db/shop'",
        "SECRET_KEY": "b'<hidden>'",
        "EMPTY_PASSWORD": "''",
        "TOKEN_TYPE": "'bearer'",
        "ACCESS_TOKEN": "'access_token'",
    }
    function = "SELECT signature, doc FROM functions WHERE project = :p AND fullname = :name"
    assert one(planted, function, p=project, name="settings.login") == (
        "(user: builtins.str, password: builtins.str = '<hidden>', *, url: builtins.str = 'amqp://u:<hidden>@mq')"
        " -> None",
        "Takes <hidden>.",
    )
    assert one(planted, function, p=project, name="settings.exact")[0] == (
        "(token: Literal['<hidden>'], credentials: Literal['include'] | Literal['omit'] = 'omit') -> None"
    )
    plain = "SELECT name FROM symbols WHERE project = :p AND has_secret AND value IS NULL ORDER BY 1"
    assert column(planted, plain, p=project) == ["DATABASES", "DB_PASS", "SIGNING_KEY", "password"]
    messages = column(planted, "SELECT message FROM diagnostics WHERE project = :p", p=project)
    assert any("Literal['<hidden>']" in message for message in messages)


def test_the_rest_of_each_call_stays(planted):
    values = "SELECT DISTINCT position, value FROM call_arguments WHERE module = 'main' AND line = :line ORDER BY 1"
    assert {line: [value for _, value in rows(planted, values, line=line)] for line in (6, 9, 11, 12, 13)} == {
        6: ["'bob'", "'<hidden>'"],
        9: ["'ann'", "''"],
        11: ["{'user': 'bob', 'X-Api-Key': '<hidden>'}"],
        12: ["{'user': 'bob', 'password': '<hidden>'}"],
        13: ["'SMTP_PASSWORD'", "'<hidden>'"],
    }
    text = one(planted, "SELECT text FROM decorators WHERE fullname = 'main.view'")
    assert text == "guard(\"bob\", '<hidden>', token='<hidden>')"


def test_what_is_no_secret_stays_beside_one(planted):
    """To hide the user `postgres` would tell that the password is the same."""
    values = "SELECT DISTINCT line, position, value FROM call_arguments WHERE module = 'bound' AND line <= 10"
    assert [value for *_, value in sorted(rows(planted, f"{values} AND value IS NOT NULL"))] == [
        *("'postgres'", "'<hidden>'"),
        *("'postgres'", "'<hidden>'", "'postgresql+psycopg'"),
        *("'name'", "'LOGIN'", "'Password: '", "'x'", "['username', 'password', 'email']"),
    ]


def test_a_format_and_the_name_of_an_option_stay(planted):
    values = column(planted, "SELECT DISTINCT value FROM call_arguments WHERE module = 'innocent' AND value <> ''")
    assert sorted(values) == ["'auth'", "'token=%r'", "'type'"]


def test_without_sources_a_constant_that_may_hold_a_secret_has_no_value(index, checked):
    index.ingest(checked(CACHED))
    names = "SELECT name, value FROM symbols WHERE module = 'settings' AND name IN ('COPY', 'JOINED', 'DRIVER')"
    assert dict(rows(index, names)) == {"COPY": None, "JOINED": None, "DRIVER": None}


@pytest.mark.stdlib("scanned")
def test_none_is_in_the_log_or_the_report_of_a_scan(db, tmp_path):
    result = run("scan", write(tmp_path / "app", FILES), "-vv", db=db)
    assert "typeindex.sql" in result.stderr
    assert leaks(result.output + run("sql", "SELECT * FROM problems", db=db).output) == []


@only_sqlite
def test_none_is_on_a_page_or_in_a_reply(planted):
    names = ["settings", "settings.login", "settings.DB_PASSWORD", "settings.Keys", "settings.Account", "main.view"]
    client = create_app(planted).test_client()
    links, pages = ["/", *(f"/search?q={name}" for name in names)], {}
    for _ in range(3):
        pages |= {link: client.get(link, follow_redirects=True).text for link in links if link not in pages}
        links = {link for page in pages.values() for link in re.findall(r'href="(/[^"#&]*)"', page)}
        links = [link for link in links if re.search("settings|main|/app|/cached", link)]
    assert any("&lt;hidden&gt;" in page for page in pages.values())
    assert leaks("".join(pages.values())) == []

    async def replies():
        asked = [("show", {"name": name}) for name in names] + [("calls", {"name": "settings.login"})]
        async with Client(create_server(planted)) as assistant:
            return [(await assistant.call_tool(*each)).content[0].text for each in asked]

    text = "".join(anyio.run(replies))
    assert "<hidden>" in text
    assert leaks(text) == []


def test_the_example_rule_names_each_place_once(planted_db):
    rule = ("check", "--example", "hard-coded-credential")
    with typeindex.open(planted_db) as index:
        found = [tuple(each.row.values()) for each in index.check(examples=[rule[2]]).violations]
    places = {(path, line) for project, path, line, _ in found if project == "app"}
    assert {line for path, line in places if path == "main.py"} == {6, 7, 11, 12, 13, 14, 15, 16, 17, 20, 22, 26}
    assert {line for path, line in places if path == "settings.py"} == {
        *range(5, 11),
        *(27, 28, 31, 39, 40, 41, 44, 48),
        *(55, 61, 62, 63, 67),
    }
    assert {path for path, _ in places} == {"main.py", "settings.py", "further.py", "other.py", "bound.py"}
    assert ("app", "settings.py", 5, "settings.DB_PASSWORD") in found
    assert ("app", "main.py", 6, "settings.login(password)") in found
    sarif = run(*rule, "--format", "sarif", db=planted_db, status=1).output
    assert "settings.DB_PASSWORD" in sarif
    assert leaks(sarif) == []


def test_calls_says_that_values_are_hidden(planted_db):
    def asked(value):
        words = ("calls", "settings.login", "--with", f"password={value}", "--project", "app")
        certain = [row["location"].rpartition(":")[0] for row in records(*words, db=planted_db) if row["is_certain"]]
        return certain, run(*words, db=planted_db).stderr

    places, notes = asked(f"{PLANT}-keyword")
    assert places == []
    assert "7 calls where the value is hidden" in notes
    assert asked("<hidden>")[0] == [
        *("bound.py:5", "bound.py:6"),
        *("main.py:6", "main.py:7", "main.py:8"),
        *("tests/stubbed.py:7", "tests/test_login.py:2"),
    ]
    places, notes = asked("''")
    assert places == ["main.py:9"]
    assert "hidden" not in notes


def as_an_older_release():
    """It hid nothing."""
    older = rules.Rules(rows=2, facts=2, code=2)
    return [
        mock.patch.object(rules, "RULES", older),
        mock.patch.object(secrets, "_hidden_string", lambda source, *_: source),
        mock.patch("typeindex.ingest.enrich.secrets.hidden_text", str),
    ]


@pytest.fixture
def add_plain(index):
    def add(folder, **options):
        first, second, third = as_an_older_release()
        with first, second, third:
            index.ingest(folder, project="lib", source=True, jobs=1, **options)

    return add


@only_sqlite
def test_a_hidden_value_is_no_change(index, add_plain, checked):
    add_plain(checked(CACHED), label="plain")
    assert PLANT in one(index, "SELECT value FROM symbols WHERE name = 'DB_PASSWORD'")
    index.ingest(checked(CACHED), project="lib", source=True, label="hidden")
    rotated = SETTINGS.replace(PLANT, "r0tated").replace("@db/", "@other/")
    index.ingest(checked(CACHED | {"settings.py": rotated}), project="lib", source=True, label="rotated")
    assert list(index.diff("lib@plain", "lib@hidden")) == list(index.diff("lib@hidden", "lib@plain")) == []
    for old in ("lib@plain", "lib@hidden"):
        assert [change.path for change in index.diff(old, "lib@rotated")] == ["settings.URL"]


@only_sqlite
def test_hiding_takes_no_change_away(index, checked):
    def version(*choices, member, mode):
        functions = (f"def f{n}({name}: Literal[{each}]) -> None: ...\n" for n, (name, each) in enumerate(choices))
        library = f"""\
import enum, dataclasses, typing, pack
from typing import Literal
class Kind(enum.Enum):
    AUTH = "{member}"
def run(mode: str = pack.MODE) -> None: ...
@dataclasses.dataclass
class Job:
    mode: str = "{mode}"
class Task(typing.NamedTuple):
    mode: str = "{mode}"
"""
        files = {"pack/__init__.py": "from pack.modes import *", "pack/modes.py": f"MODE = '{mode}'"}
        return checked({"lib.py": library + "".join(functions), **files})

    cases = [
        ("auth", '"digest", "ntlm"', '"digest"', "breaking"),
        ("auth", '"oauth1", "oauth2"', '"oauth2", "oauth3"', "breaking"),
        ("auth", '"digest"', '"ntlm"', "breaking"),
        ("auth", '"digest"', '"digest", "ntlm"', "compatible"),
        ("token", '"a", "b"', '"a"', "breaking"),
        ("token", '"a"', '"a", "b"', "unknown"),
        ("password", '"x1!", "y2!"', '"x1!"', "breaking"),
        ("password", '"a", "x1!"', '"b", "x1!"', "breaking"),
        ("url", '"db://u:x1@h", "db://u:y2@h"', '"db://u:x1@h"', "breaking"),
        ("password", '"x1!", "y2!"', '"z3!", "y2!"', None),
    ]
    old = version(*((name, old) for name, old, _, _ in cases), member="authentication", mode="fast")
    new = version(*((name, new) for name, _, new, _ in cases), member="authn", mode="slow")
    for label, folder in (("old", old), ("new", new)):
        index.ingest(folder, project="lib", label=label, source=True)
    assert {change.path: change.severity for change in index.diff("lib@old", "lib@new")} == {
        **{f"lib.f{n}": severity for n, (*_, severity) in enumerate(cases) if severity},
        **dict.fromkeys(["lib.run", "lib.Job.__init__", "lib.Task.__init__"], "unknown"),
        "lib.Kind.AUTH": "breaking",
    }


def test_clearing_an_older_index(db, index, add_plain, checked, request, tmp_path):
    """The steps of docs/operations.md."""
    current = shutil.copytree(checked(CACHED), tmp_path / "current")
    add_plain(
        checked(CACHED | {"settings.py": SETTINGS.replace(PLANT, "r0tated").replace("@db/", "@other/")}),
        label="history",
    )
    add_plain(current)
    index.close()
    assert leaks(stored(db, request))
    (again,) = records("ingest", current, "--project", "lib", "--source", db=db)
    assert again["status"] == "unchanged"
    page = (Path(typeindex.__file__).parents[1] / "docs/operations.md").read_text("utf-8")
    (query,) = re.findall(r'typeindex sql "(.*rules.*)"', page)
    (left,) = records("sql", query, db=db)
    assert left["label"] == "history"
    run("remove", f"@{left['snapshot_id']}", db=db)
    run("prune", db=db)
    if not is_postgres(db):
        execute(db, "VACUUM")
    text = stored(db, request)
    assert (leaks(text), "r0tated" in text) == ([], False)
    run("db", "verify", db=db)


@only_sqlite
def test_impact_does_not_judge_by_the_mark(index, checked, tmp_path):
    old = "def fetch(credentials: str, token: str) -> None: ...\n"
    new = "from typing import Literal\ndef fetch(credentials: Literal['omit', 'include'], token: {}) -> None: ...\n"
    installed = {"lib/__init__.py": old, "lib/py.typed": ""}
    with scanned(tmp_path, {"main.py": "import lib\nlib.fetch('omit', 'x1')\n"}, installed) as add:
        add(index)
    for label, source in {"1": old, "2": new.format("str"), "3": new.format("int")}.items():
        index.ingest(checked({"lib/__init__.py": source}), project="lib", label=label)
    assert {row.verdict for row in index.impact("lib@1", "lib@2")} == {"may_break"}
    assert "breaks" in {row.verdict for row in index.impact("lib@1", "lib@3")}
