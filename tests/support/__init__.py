"""Helpers that the tests share."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner

import typeindex
from typeindex.cli.main import cli
from typeindex.db.views import all_views

ROOT = Path(__file__).parent.parent.parent
COMMAND = [sys.executable, "-m", "typeindex"]
VIEWS = all_views()
IDS = ("snapshot_id", "symbol_id", "signature_id", "class_id")


def lacking(what):
    """In CI a missing real part is a failure; on a user's machine it is a skip."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def run(*arguments, db=None, status=0, stdin=None):
    """The command line, in this process. An exception that would be a traceback fails the test."""
    arguments = [*map(str, arguments), *(["--db", str(db)] if db else [])]
    result = CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def records(*arguments, **options):
    return json.loads(run(*arguments, "--format", "json", **options).stdout)


def spawn(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **options)


def rows(index, query, **parameters):
    with index.sql(query, parameters) as found:
        return [tuple(row) for row in found]


def column(index, query, **parameters):
    return [value for (value,) in rows(index, query, **parameters)]


def one(index, query, **parameters):
    (row,) = rows(index, query, **parameters)
    return row[0] if len(row) == 1 else row


def view_rows(index, where="1 = 1", without=()):
    """Every per-module view of the current snapshots, in no order, less the project and the opaque ids."""
    result = {}
    for view in VIEWS:
        names = [c.name for c in view.columns]
        if not view.is_history and "origin" in names:
            kept = [name for name in names if name not in (*IDS, "project", *without)]
            result[view.name] = Counter(rows(index, f"SELECT {', '.join(kept)} FROM {view.name} WHERE {where}"))
    return result


def project_rows(target, project, **options):
    with typeindex.open(target) as index:
        return view_rows(index, f"project = '{project}'", **options)
