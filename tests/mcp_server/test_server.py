"""`typeindex mcp` through the SDK's own client. One server process for each database answers most tests."""

import json
import re
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from support import COMMAND, ROOT, records, run, spawn
from support.dashboards import as_reader
from support.databases import only_postgres, only_sqlite
from support.released import releases
from support.scans import scanned

import typeindex
from typeindex.api import untrusted
from typeindex.mcp import server
from typeindex.mcp.replies import MOST_CHARACTERS
from typeindex.mcp.server import create_server

OLD = """
    from typing import Callable, Protocol, TypeVar
    F = TypeVar("F")
    class Base:
        def run(self, fast: bool = False) -> None: ...
    class Runs(Protocol):
        def run(self, fast: bool = False) -> None: ...
    def get(url: str, timeout: float = 0) -> Base: return Base()
    def route(path: str) -> Callable[[F], F]: return lambda f: f
    def gone() -> None: ...
"""
NEW = OLD.replace("def gone", "def fresh")
MAIN = """\
import lib
class Job(lib.Base):
    def run(self, fast: bool = False) -> None: ...
@lib.route("/")
def main(job: Job) -> Job:
    lib.get("a")
    lib.get("b", 5)
    lib.gone()
    return job
"""
WIDE = "class Wide:\n" + "".join(f"    field_{n:03}_{'x' * 90}: int\n" for n in range(300))
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


class Assistant:
    """The SDK's client, for tests that are not async."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def reply(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert not result.is_error, content.text
        assert json.loads(content.text) == result.structured_content
        assert len(content.text) <= MOST_CHARACTERS
        return result.structured_content

    def records(self, tool, **arguments):
        reply = self.reply(tool, **arguments)
        return [dict(zip(reply["columns"], row, strict=True)) for row in reply["rows"]]

    def error(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture(scope="module")
def connect():
    with start_blocking_portal() as portal, ExitStack() as stack:
        yield lambda server: Assistant(portal, stack.enter_context(portal.wrap_async_context_manager(Client(server))))


@pytest.fixture(scope="module")
def add_app(tmp_path_factory):
    installed = {"lib/__init__.py": OLD, "lib/py.typed": ""}
    with scanned(tmp_path_factory.mktemp("assisted"), {"main.py": MAIN, "wide.py": WIDE}, installed) as add:
        yield add


@pytest.fixture
def app_db(seeded_db, add_app, checked):
    def fill(index):
        index.ingest(checked({"lib/__init__.py": OLD}), project="lib", label="1.0")
        index.ingest(checked({"lib/__init__.py": NEW}), project="lib", label="2.0", current=False)
        add_app(index)

    return seeded_db("assisted", fill)


@pytest.fixture(scope="module")
def started():
    return {}


@pytest.fixture
def assistant(app_db, started, connect, tmp_path_factory):
    if app_db not in started:
        log = tmp_path_factory.mktemp("server") / "stderr"
        command = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", "--db", as_reader(app_db)])
        with log.open("w") as stream:
            started[app_db] = connect(stdio_client(command, errlog=stream)), log
    assistant, log = started[app_db]
    yield assistant
    assert log.read_text() == ""


@only_sqlite
def test_the_tools_describe_themselves(assistant):
    tools = assistant.portal.call(assistant.client.list_tools).tools
    documented = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/assistants.md").read_text("utf-8"), re.MULTILINE)
    assert [tool.name for tool in tools] == documented
    for tool in tools:
        assert tool.annotations.read_only_hint
        assert not tool.annotations.open_world_hint
        assert 100 < len(tool.description) < 2_000  # Some assistants cut a longer one.
        assert f"`{tool.name}`" in assistant.client.instructions


def test_the_questions_answer_as_their_commands_do(assistant, app_db):
    for line, tool, arguments in (
        ("find job --kind class", "search", {"query": "job", "kinds": "class"}),
        ("find --decorator lib.route", "search", {"query": "lib.route", "by": "decorator"}),
        ("search str->lib.Base", "search", {"query": "str -> lib.Base", "by": "signature"}),
        ("returns lib.Base --match hierarchy", "search", {"query": "lib.Base", "by": "returns", "match": "hierarchy"}),
        ("accepts Job", "search", {"query": "Job", "by": "accepts", "match": None}),
        ("show lib.gone --project app", "show", {"name": "lib.gone", "projects": ["app"]}),
        ("show lib.fresh --snapshot lib@2.0", "show", {"name": "lib.fresh", "projects": "lib@2.0"}),
        ("show main.py:6", "show", {"name": "main.py:6"}),
        ("refs lib.Base --module main", "references", {"name": "lib.Base", "modules": ["main"]}),
        ("refs lib.get --lines", "references", {"name": "lib.get", "lines": True}),
        ("mro Job", "hierarchy", {"name": "Job", "relation": "mro"}),
        (
            "members Job --origin first_party",
            "hierarchy",
            {"name": "Job", "relation": "members", "origins": "first_party"},
        ),
        ("overrides lib.Base.run", "hierarchy", {"name": "lib.Base.run", "relation": "overrides"}),
        ("subclasses Runs --structural", "hierarchy", {"name": "Runs", "relation": "subclasses", "structural": True}),
        ("impact --to lib@2.0 --by project", "impact", {"to": "lib@2.0", "by": "project"}),
        ("impact lib@1.0 lib@2.0 --by change", "impact", {"old": "lib@1.0", "to": "lib@2.0", "by": "change"}),
        (
            "sql --named subclasses-of --param class=lib.Base",
            "sql",
            {"named": "subclasses-of", "parameters": {"class": "lib.Base"}},
        ),
    ):
        expected = records(*line.split(), db=app_db)
        assert expected, line
        assert assistant.records(tool, **arguments) == expected, line


def test_reach_gives_a_path_and_words_its_notes_with_its_own_arguments(assistant):
    (row,) = assistant.records("reach", name="lib.get", projects="app", **{"from": "main.main"})
    assert (row["fullname"], row["is_certain"], row["steps"]) == ("main.main", True, ["lib.get (call at main.py:6)"])
    unstarted = assistant.reply("reach", name="lib.get", **{"from": "task"})
    assert unstarted["rows"] == []
    assert any("No task is known" in note and note.endswith("as `from`.") for note in unstarted["notes"])
    assert "Did you mean route" in assistant.error("reach", name="lib.get", **{"from": "rout"})


def test_calls_changes_and_projects(assistant):
    assert [row["location"] for row in assistant.records("calls", name="lib.get", without="timeout")] == ["main.py:6:9"]
    with_five = assistant.records("calls", name="lib.get", **{"with": ["timeout=5"]})
    assert [row["location"] for row in with_five] == ["main.py:7:9"]
    changes = assistant.reply("diff", old="lib@1.0", new="lib@2.0", limit=1)
    assert [row[:3] for row in changes["rows"]] == [["breaking", "name_removed", "lib.gone"]]
    assert (changes["total"], changes["notes"][0]) == (2, "Changes: 1 breaking, 0 unknown, 1 compatible.")
    (place,) = assistant.records("impact", to="lib==2.0")
    assert (place["verdict"], place["projects"], place["location"]) == ("breaks", ["app"], "main.py:8")
    listed = [(row["project"], row["snapshot"], row["snapshots"]) for row in assistant.records("projects")]
    assert listed == [("app", "@3", 1), ("lib", "lib@1.0", 2)]
    history = assistant.records("projects", pattern="LI", history=True)
    assert {(row["snapshot"], row["is_current"]) for row in history} == {("lib@2.0", False), ("lib@1.0", True)}


def test_notes_are_in_the_tools_words(assistant):
    notes = assistant.reply("hierarchy", name="lib.Runs", relation="subclasses")["notes"]
    assert any("`structural` also lists" in note for note in notes)
    assert any("are unknown" in note for note in assistant.reply("calls", name="lib.get")["notes"])


def test_members_start_with_the_public_ones(assistant):
    members = {"name": "Job", "relation": "members"}
    assert assistant.records("hierarchy", **members)[0]["name"] == "run"
    assert [row["name"] for row in assistant.records("hierarchy", **members, pattern="HASH")] == ["__hash__"]


def test_a_cut_answer_says_so_and_can_be_read_on(assistant):
    first = assistant.reply("search", query="field_*xx", limit=2)
    second = assistant.reply("search", query="field_*xx", limit=2, offset=2)
    assert [row[0][:19] for row in first["rows"] + second["rows"]] == [f"wide.Wide.field_00{n}" for n in range(4)]
    assert (first["is_cut"], first["total"]) == (True, None)
    (note,) = first["notes"]
    assert note.startswith("Cut by `limit` to rows 1 to 2; there are more. For the next ones, set `offset` to 2.")
    last = assistant.reply("search", query="field_*xx", offset=299)
    assert (len(last["rows"]), last["is_cut"], last["total"], last["notes"]) == (1, False, 300, [])

    huge = assistant.reply("show", name="wide.Wide")
    assert re.search(r"field_000.*: [\w.]*int\n\[cut: [\d,]+ more characters]$", huge["rows"][0][6], re.DOTALL)
    assert huge["is_cut"]
    assert "Values of stub end" in huge["notes"][-1]
    endless = assistant.reply("sql", query=f"{ENDLESS} SELECT i FROM n", offset=3, limit=2)
    assert (endless["rows"], endless["is_cut"]) == ([[4], [5]], True)


def test_errors_say_what_to_do(assistant):
    for tool, arguments, expected in (
        ("show", {"name": "lib.gett"}, "Did you mean lib.get"),
        ("show", {"nam": "x"}, "`name` is required. There is no argument `nam`. Did you mean `name`?"),
        ("show", {"name": "x" * 100_000}, "`name`: String should have at most 1000 characters"),
        ("show", {"name": "lib", "projects": "@99"}, "The `projects` tool, with `history`, lists them."),
        ("show", {"name": "lib", "limit": 501}, "`limit`: Input should be less than or equal to 500"),
        ("search", {"query": "int -> str"}, "Set `by` to signature."),
        ("search", {"query": "cross entropy"}, "Try the glob '*cross*entropy*'"),
        ("search", {"query": "int", "match": "nested"}, "`match` applies only when"),
        ("search", {"query": "int", "by": "returns", "kinds": "class"}, "`kinds` applies only when"),
        ("hierarchy", {"name": "Job", "relation": "mro", "structural": True}, "`structural` applies only when"),
        ("calls", {"name": "lib.get", "without": "timeout=1"}, "`without` takes a parameter's name"),
        ("sql", {}, "either `query` or `named`"),
        ("sql", {"named": "subclases-of"}, "Did you mean subclasses-of"),
        ("sql", {"named": "subclasses-of", "parameters": {"klass": "x"}}, "no parameter 'klass'. It has: class."),
        ("sql", {"query": "SELECT nam FROM functions"}, "\nfunctions has: project, snapshot_id, module"),
        ("sql", {"query": "SELECT 1 FROM function"}, "\nThe views are: modules, symbols, functions"),
        ("sql", {"query": "DELETE FROM ti_project"}, "only one statement that reads"),
    ):
        assert expected in assistant.error(tool, **arguments)
    with pytest.raises(MCPError, match="no such tool"):
        assistant.reply("scan")


def test_impact_takes_only_snapshots(assistant, app_db):
    for to in ("lib==3.0", "absent", "lib-3.0-py3-none-any.whl"):
        assert "`to` takes a snapshot" in assistant.error("impact", to=to)
    assert len(records("snapshots", db=app_db)) == 3


@only_sqlite
def test_the_resources(assistant):
    listed = assistant.portal.call(assistant.client.list_resources).resources
    schema, cookbook = (
        assistant.portal.call(assistant.client.read_resource, each.uri).contents[0].text for each in listed
    )
    views = (ROOT / "docs/schema.md").read_text("utf-8").partition("## Tables")[0]
    columns = re.findall(r"^\| (`\w+`) \| (.*) \|$", views, re.MULTILINE)
    assert len(columns) > 100
    assert re.findall(r"^- (`\w+`): (.*)$", schema, re.MULTILINE) == columns
    assert all(recipe["sql"] in cookbook for recipe in records("cookbook"))
    with pytest.raises(MCPError, match="no such resource"):
        assistant.portal.call(assistant.client.read_resource, "typeindex://absent")


def test_a_slow_query_holds_up_no_other_and_is_stopped(app_db, connect, monkeypatch):
    monkeypatch.setattr(untrusted, "SECONDS", 1)
    with typeindex.open(as_reader(app_db)) as index:
        assistant = connect(create_server(index))
        assistant.reply("projects")
        query = {"query": f"{ENDLESS} SELECT count(*) FROM n"}
        slow = assistant.portal.start_task_soon(assistant.client.call_tool, "sql", query)
        assert assistant.reply("projects")["total"] == 2
        assert not slow.done()
        assert "was stopped" in slow.result().content[0].text


@pytest.mark.parametrize("query", [f"{ENDLESS} SELECT count(*) FROM n", "SELECT 1"], ids=["one statement", "many"])
def test_any_tool_that_takes_too_long_is_stopped_and_its_work_ends(app_db, connect, monkeypatch, query):
    has_ended = threading.Event()

    def endless(index):
        try:
            with index._database.reading() as connection:
                while connection.exec_driver_sql(query).all():
                    pass
        finally:
            has_ended.set()

    with typeindex.open(app_db) as index:
        assistant = connect(create_server(index))
        with monkeypatch.context() as patch:
            patch.setattr(server, "SECONDS", 0.3)
            patch.setattr(typeindex.Index, "snapshots", endless)
            assert "the projects tool took more than 0.3 seconds" in assistant.error("projects")
        assert has_ended.wait(30)
        assert assistant.reply("projects")["total"] == 2


@only_postgres
def test_sql_is_off_for_a_role_that_can_reach_files(app_db, connect):
    with typeindex.open(app_db) as index:
        assistant = connect(create_server(index))
        assert re.search("the sql tool is off.*can reach the server's files", assistant.error("sql", query="SELECT 1"))
        assert assistant.reply("projects")["total"] == 2


def test_an_unforeseen_error_shows_nothing_of_its_cause(connect, monkeypatch):
    monkeypatch.setattr(typeindex.Index, "snapshots", lambda _: {}["secret"])
    message = connect(create_server(typeindex.open("absent.db"))).error("projects")
    assert message.startswith("typeindex failed with KeyError")
    assert "secret" not in message


def test_an_older_file_is_read_and_left_as_it_is(connect, tmp_path):
    file = releases()[0].restore_file(tmp_path / "old.db")
    before = file.read_bytes()
    with typeindex.open(file) as index:
        assistant = connect(create_server(index))
        assert assistant.records("show", name="kiln.Kiln")
        assert assistant.records("impact", to="kiln@2.0")
        assert assistant.records("sql", query="SELECT fullname FROM classes")
    assert file.read_bytes() == before


def test_a_missing_database_or_extra(tmp_path, monkeypatch):
    failed = run("mcp", db="absent.db", status=2)
    assert (failed.stdout, "absent.db: no such database" in failed.stderr) == ("", True)
    assert not Path("absent.db").exists()
    monkeypatch.delitem(sys.modules, "typeindex.mcp.server")
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "needs the `mcp` extra" in run("mcp", db=releases()[0].restore_file("old.db"), status=2).stderr


@only_sqlite
def test_it_logs_apart_from_the_protocol_and_ends_on_a_signal(app_db):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with spawn("mcp", "-vv", "--db", app_db, stdin=subprocess.PIPE) as process:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        print("not JSON", json.dumps(request), sep="\n", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "typeindex"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT
        assert process.stdout.read() == ""
        assert "typeindex.sql: " in process.stderr.read()


@only_sqlite
def test_an_integer_too_large_for_sqlite_is_no_bug(app_db, connect):
    with typeindex.open(app_db) as index:
        message = connect(create_server(index)).error("sql", query="SELECT :n", parameters={"n": 10**30})
    assert message.startswith("the parameter :n does not fit")
