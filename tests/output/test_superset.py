"""The bundle for Superset, without Superset. `scripts/check-superset` tries it in a real one."""

import io
import json
import re
import time
import zipfile
from datetime import UTC, date, datetime

import psycopg
import pytest
from sqlalchemy import make_url
from support import VIEWS, run
from support.databases import execute, only_postgres
from support.git import commit, git
from support.mypy_runs import write
from support.terminals import on_terminal

import typeindex

URL = "postgresql://reader@127.0.0.1:1/fleet"
"""The command does not connect."""


def printed(url=URL):
    return run("superset", db=url).stdout_bytes


def files(folder, url=URL):
    with zipfile.ZipFile(io.BytesIO(printed(url))) as archive:
        names = [name for name in archive.namelist() if name.startswith(f"typeindex/{folder}")]
        return [json.loads(archive.read(name)) for name in names]


def ids(url):
    return {content["uuid"] for content in files("", url) if "uuid" in content}


@pytest.fixture(scope="module")
def datasets():
    return {re.sub(r"^typeindex_|_[0-9a-f]+$", "", dataset["table_name"]): dataset for dataset in files("datasets")}


def test_each_reference_leads_somewhere(datasets):
    (metadata,), (database,), (dashboard,) = files("metadata"), files("databases"), files("dashboards")
    charts, by_id = files("charts"), {dataset["uuid"]: dataset for dataset in datasets.values()}
    assert metadata == {"version": "1.0.0"}
    assert len(ids(URL)) == 2 + len(datasets) + len(charts)
    assert {dataset["database_uuid"] for dataset in datasets.values()} == {database["uuid"]}
    assert {chart["dataset_uuid"] for chart in charts} == by_id.keys()
    nodes = [node for node in dashboard["position"].values() if isinstance(node, dict)]
    assert sorted(node["meta"]["uuid"] for node in nodes if node["type"] == "CHART") == sorted(
        chart["uuid"] for chart in charts
    )
    assert sorted(child for node in nodes for child in node["children"]) == sorted(
        node["id"] for node in nodes if node["parents"]
    )
    ((target,),) = (found["targets"] for found in dashboard["metadata"]["native_filter_configuration"])
    assert target["datasetUuid"] in by_id
    for chart in charts:
        dataset, (query,) = by_id[chart["dataset_uuid"]], json.loads(chart["query_context"])["queries"]
        shown = {column if isinstance(column, str) else column["label"] for column in query.get("columns", [])}
        assert shown | {target["column"]["name"]} <= {column["column_name"] for column in dataset["columns"]}
        assert set(query.get("metrics", [])) <= {metric["metric_name"] for metric in dataset["metrics"]}


def test_columns_have_the_descriptions_of_the_views(datasets):
    meanings = {(view.name, column.name): column.meaning for view in VIEWS for column in view.columns}
    described = {
        (name, column["column_name"]): column["description"]
        for name, dataset in datasets.items()
        for column in dataset["columns"]
    }
    assert all(described.values())
    assert described["errors_by_day", "errors"] == meanings["metrics_history", "errors"]
    assert described["library_versions", "version"] == meanings["dependencies", "version"]
    assert described["deprecated_uses", "target"] == meanings["occurrences", "target"]


def test_the_bytes_do_not_depend_on_the_time(monkeypatch):
    first = printed()
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert printed() == first


def test_the_ids_follow_the_index_and_not_the_role():
    assert ids("postgres://other:secret@127.0.0.1:1/fleet?sslmode=require") == ids(URL)
    for other in (f"{URL}2", URL.replace(":1/", ":2/"), f"{URL}?options=-csearch_path%3Dother"):
        assert not ids(other) & ids(URL)
        assert files("databases", other)[0]["database_name"] != files("databases")[0]["database_name"]
        assert files("datasets", other)[0]["table_name"] != files("datasets")[0]["table_name"]


@pytest.mark.parametrize(
    ("url", "parts", "options"),
    [
        ("postgresql://me:hunter2@db:6432/code", ("me", "db", 6432, "code"), {}),
        ("postgres://me:hunter2%40%2F@[::1]/code", ("me", "::1", None, "code"), {}),
        ("postgresql+psycopg://me%40corp@db/code?password=hunter2", ("me@corp", "db", None, "code"), {}),
        ("postgresql:///code?host=/run/pg", ("", None, None, "code"), {"host": "/run/pg"}),
        ("postgresql://me:hunter2@%2Frun%2Fpg/code", ("me", None, None, "code"), {"host": "/run/pg"}),
        ("postgresql://db?user=me&dbname=code&password=hunter2", ("me", "db", None, "code"), {}),
        ("postgresql://me@db/the%20code", ("me", "db", None, None), {"dbname": "the code"}),
        (
            "postgresql://me:hunter2@a:1,b:2/code?target_session_attrs=standby",
            ("me", None, None, "code"),
            {"host": "a,b", "port": "1,2", "target_session_attrs": "standby"},
        ),
        (
            "postgresql://me@db/code?options=-c%20search_path%3Dx&sslpassword=hunter2&oauth_client_secret=hunter2"
            "&scram_client_key=hunter2",
            ("me", "db", None, "code"),
            {"options": "-c search_path=x"},
        ),
    ],
)
def test_the_connection_has_all_of_the_url_but_its_secrets(url, parts, options):
    assert "hunter2" not in json.dumps(files("", url))
    found = make_url(files("databases", url)[0]["sqlalchemy_uri"])
    assert (found.username, found.host, found.port, found.database) == parts
    assert (found.drivername, found.password, found.query) == ("postgresql", "XXXXXXXXXX", options)


def test_a_terminal_gets_advice_and_no_bytes():
    shown = on_terminal("superset", "--db", URL, columns=200)
    assert shown.status == 2
    assert "> typeindex.zip" in shown.text
    assert "PK" not in shown.raw


def test_sqlite_is_refused():
    result = run("superset", db="typeindex.db", status=2)
    assert "Superset does not read SQLite" in result.stderr
    assert result.stdout_bytes == b""


LIBRARY = """
    from typing_extensions import deprecated
    @deprecated("use fetch")
    def grab() -> None: ...
    def inner() -> None: grab()
    wrong: int = ""
"""


def code(errors, untyped=0):
    """Each error is a line with a typed slot. Each function is a line with two untyped ones, and an open member."""
    lines = [f"wrong{n}: int = ''\n" for n in range(errors)] + [f"def f{n}(a): a.b{n}\n" for n in range(untyped)]
    return {"app.py": "".join(lines)}


def site(folder, version):
    metadata = {
        f"courier-{version}.dist-info/METADATA": f"Name: courier\nVersion: {version}\n",
        f"courier-{version}.dist-info/RECORD": "courier/__init__.py,,\ncourier/py.typed,,\n",
    }
    return write(
        folder / version / "site-packages", {"courier/__init__.py": LIBRARY, "courier/py.typed": "", **metadata}
    )


def noon(month, day):
    return datetime(2024, month, day, 12, tzinfo=UTC)


@pytest.fixture
def fleet(shared_db, seed_db, tmp_path):
    def fill(index):
        old, new = site(tmp_path, "1.0"), site(tmp_path, "2.0")
        shop = write(tmp_path / "shop", {"requirements.txt": "courier==1.0\n"})
        git(shop, "init", "-b", "main")
        commit(shop, code(errors=9), "2024-01-10T08:00:00Z")
        commit(shop, code(errors=4, untyped=3), "2024-01-10T23:30:00Z")
        test = "import courier\ncourier.grab()\nwrong: int = ''\n"
        commit(shop, code(errors=2, untyped=1) | {"tests/test_app.py": test}, "2024-03-01T08:00:00Z")
        index.scan(shop, env=old)
        index.scan(shop, env=old, revs=["HEAD~1", "HEAD~2"])

        tools = write(tmp_path / "tools", {"requirements.txt": "courier==2.0\n"})
        index.scan(write(tools, code(errors=1, untyped=1)), env=new, at=noon(2, 1))
        index.scan(write(tools, code(errors=6) | {"text.py": "print(''.upper())\n"}), env=new, at=noon(4, 1))

        # None of these may count: a trial after the current snapshot, another Python, and a library.
        index.scan(write(tools, code(errors=20)), env=new, at=noon(5, 1), current=False)
        index.scan(write(tools, code(errors=30)), env=new, at=noon(2, 15), current=False)
        execute(
            index._database.address,
            "UPDATE ti_snapshot SET python_version = '3.0' WHERE taken_at = '2024-02-15 12:00Z'",
        )
        index.scan(package="courier", env=new, at=noon(2, 20))
        execute(index._database.address, "UPDATE ti_snapshot SET last_seen_at = '2024-06-01 12:00Z'")

    return shared_db("superset", fill, like=seed_db("scanned"))


@pytest.fixture
def ask(fleet, datasets):
    """Selects columns and saved metrics from a data set as Superset does, in a time zone far from UTC."""

    def select(name, columns="", metrics="", where="true", target=fleet):
        saved = {metric["metric_name"]: metric["expression"] for metric in datasets[name]["metrics"]}
        selected, keys = [*columns.split(), *(saved[metric] for metric in metrics.split())], ", ".join(columns.split())
        query = f"SELECT {', '.join(selected)} FROM ({datasets[name]['sql']}) AS virtual_table WHERE {where}"
        query += f" GROUP BY {keys}" if keys and metrics else ""
        return execute(target, "SET TIME ZONE 'Asia/Tokyo'", query + (f" ORDER BY {keys}" if keys else ""))

    return select


@only_postgres
def test_the_columns_are_those_that_the_queries_give(fleet, datasets):
    kinds = {"text": "TEXT", "int4": "BIGINT", "int8": "BIGINT", "bool": "BOOLEAN", "date": "DATE"}
    with psycopg.connect(fleet) as connection:
        for dataset in datasets.values():
            given = connection.execute(f"SELECT * FROM ({dataset['sql']}) AS d LIMIT 0").description
            assert [(column["column_name"], column["type"]) for column in dataset["columns"]] == [
                (column.name, kinds[column.type_display]) for column in given
            ]


@only_postgres
def test_projects(ask):
    assert ask("projects", "project day lines slots typed_slots errors members resolved_members deprecated_uses") == [
        ("shop", date(2024, 3, 1), 3, 4, 2, 2, 1, 0, 1),
        ("tools", date(2024, 4, 1), 7, 6, 6, 6, 1, 1, 0),
    ]
    totals = "project_count line_count typed_share error_count use_count resolved_share unresolved_count"
    assert ask("projects", metrics=totals) == [(2, 10, 8 / 10, 8, 1, 1 / 2, 1)]


@only_postgres
def test_each_project_counts_once_on_each_day(ask):
    assert ask("errors_by_day", "day", "measured estimated") == [
        (date(2024, 1, 10), None, 4 + 1),
        (date(2024, 1, 31), None, 4 + 1),
        (date(2024, 2, 1), 4 + 1, None),
        (date(2024, 3, 1), 2 + 1, None),
        (date(2024, 4, 1), 2 + 6, None),
        (date(2024, 6, 1), 2 + 6, None),
    ]
    assert ask("typing_by_day", "day", "measured estimated") == [
        (date(2024, 1, 10), None, (4 + 1) / (10 + 3)),
        (date(2024, 1, 31), None, (4 + 1) / (10 + 3)),
        (date(2024, 2, 1), (4 + 1) / (10 + 3), None),
        (date(2024, 3, 1), (2 + 1) / (4 + 3), None),
        (date(2024, 4, 1), (2 + 6) / (4 + 6), None),
        (date(2024, 6, 1), (2 + 6) / (4 + 6), None),
    ]


@only_postgres
def test_one_project_has_no_figure_before_its_first_snapshot(ask):
    found = ask("errors_by_day", "day", "measured estimated", where="project = 'tools'")
    assert [figures for _, *figures in found] == [[None, None]] * 2 + [[1, None]] * 2 + [[6, None]] * 2


@only_postgres
def test_several_days_are_not_added_up(ask):
    assert ask("errors_by_day", metrics="measured", where="day >= '2024-04-01'") == [(8,)]


@only_postgres
def test_what_a_snapshot_does_not_tell_is_not_zero(ask, fleet, databases, checked):
    target = databases.new(like=fleet)
    with typeindex.open(target) as index:
        index.ingest(checked(code(errors=3)), project="cached", at=noon(4, 1))
    execute(
        target,
        "UPDATE ti_snapshot_module SET diagnostic_set_id = NULL WHERE snapshot_id IN "
        "(SELECT snapshot_id FROM snapshots WHERE project = 'cached' OR taken_at = '2024-02-01 12:00Z')",
    )
    unknown = ask("projects", "slots errors members deprecated_uses", where="project = 'cached'", target=target)
    assert unknown == [(3, None, None, None)]
    assert ask("errors_by_day", "day", "measured estimated", target=target) == [
        (date(2024, 1, 10), None, 4 + 6),
        (date(2024, 3, 1), None, 2 + 6),
        (date(2024, 3, 31), None, 2 + 6),
        (date(2024, 4, 1), 2 + 6, None),
        (date(2024, 6, 1), 2 + 6, None),
    ]
    databases.drop(target)


@only_postgres
def test_library_versions(ask):
    assert ask("library_versions", "project name version") == [("shop", "courier", "1.0"), ("tools", "courier", "2.0")]
    assert ask("library_versions", "name", "version_count project_count project_names") == [
        ("courier", 2, 2, "shop, tools")
    ]


@only_postgres
def test_deprecated_uses_leave_out_those_of_a_library(ask, fleet):
    assert execute(fleet, "SELECT project FROM occurrences WHERE target = 'courier.grab' ORDER BY 1") == [
        ("courier",),
        ("shop",),
    ]
    assert ask("deprecated_uses", "project path line col target deprecation_message") == [
        ("shop", "tests/test_app.py", 2, 9, "courier.grab", "use fetch")
    ]
