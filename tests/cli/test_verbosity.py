"""`-v`, `-vv`, and the words in which the two interfaces name their arguments."""

import logging
import re

import pytest
from support import run

import typeindex


def test_stages_are_logged_with_their_times(checked, db):
    assert run("ingest", checked("x = 1"), db=db).stderr == ""
    for arguments in (["-v", "ingest"], ["ingest", "-v"]):
        said = run(*arguments, checked("x = 1"), db=db).stderr
        stages = re.findall(r"^typeindex: (.*): \d+\.\d+ s$", said, re.MULTILINE)
        assert {"app: select entries", "app: decode and store new modules", "in all"} <= set(stages)
        assert "SELECT" not in said
    assert logging.getLogger("typeindex").handlers == []


def test_sql_is_logged_without_the_password(db):
    said = run("projects", "-vv", db=db.replace("postgres@", "postgres:hunter2@")).stderr
    assert re.search(r"^typeindex.sql: .*SELECT", said, re.MULTILINE)
    assert "hunter2" not in said


def test_the_api_names_arguments_and_the_command_line_flags(checked, db, index):
    index.ingest(checked("x = 1"), label="v1")
    with pytest.raises(typeindex.InputError, match="Pass `replace=True` to") as raised:
        index.ingest(checked("y = 1"), project="app", label="v1")
    assert "--" not in str(raised.value)
    said = run("ingest", checked("y = 1"), "--project", "app", "--label", "v1", db=db, status=2).stderr
    assert "Pass --replace to" in said
