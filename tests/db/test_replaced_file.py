"""An index file that is replaced under a running server."""

import shutil
import threading
from pathlib import Path

import pytest
from support.databases import execute, only_sqlite
from support.released import releases

import typeindex
from typeindex.mcp.tools import TOOLS, call
from typeindex.web.app import create_app

pytestmark = only_sqlite
QUERY = "SELECT DISTINCT project FROM snapshots ORDER BY 1"


def assistant(index):
    return lambda: [project for (project,) in call(index, TOOLS["sql"], {"query": QUERY}, threading.Event()).rows]


def dashboard(index):
    client = create_app(index).test_client()

    def projects():
        (table,) = client.get("/sql", query_string={"q": QUERY, "format": "json"}).json["tables"].values()
        return [row["project"] for row in table["rows"]]

    return projects


def renamed(source, target, project):
    shutil.copy(source, target)
    execute(target, f"UPDATE ti_project SET name = '{project}'")
    return target


@pytest.mark.parametrize("replace", [shutil.move, shutil.copyfile])
@pytest.mark.parametrize("asker", [assistant, dashboard])
def test_a_server_answers_from_the_new_file(zoo_db, tmp_path, asker, replace):
    with typeindex.open(renamed(zoo_db, "served.db", "first")) as index:
        projects = asker(index)
        assert projects() == ["first"]
        execute("served.db", "UPDATE ti_project SET name = 'edited'")  # No log of this may outlast the file.
        assert projects() == ["edited"]
        replace(renamed(zoo_db, "next.db", "second"), "served.db")
        assert projects() == ["second"]
        replace(releases()[0].restore_file(tmp_path / "older.db"), "served.db")
        assert "kiln" in projects()


def test_an_open_index_answers_from_a_file_that_is_moved_into_its_place(zoo_db):
    with typeindex.open(renamed(zoo_db, "served.db", "first")) as index:
        assert [each.project for each in index.projects()] == ["first"]
        Path(renamed(zoo_db, "next.db", "second")).replace("served.db")
        assert [each.project for each in index.projects()] == ["second"]
