"""The views against mypy's own reading of the same cache. See support/oracle.py."""

import ast
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, one
from support.databases import execute, only_sqlite
from support.mypy_runs import PYTHON

import typeindex

ORACLE = ROOT / "tests/support/oracle.py"
LIBRARY = """
    argparse ast asyncio concurrent.futures configparser csv ctypes datetime decimal email.message fractions
    http.server inspect itertools json logging.handlers multiprocessing operator pathlib random re socket sqlite3 ssl
    statistics subprocess tarfile tempfile tkinter.ttk unittest.mock urllib.request weakref
    curses doctest imaplib mailbox optparse pdb smtplib turtle xml.dom.minidom xml.etree.ElementTree zipfile
"""


@pytest.fixture(scope="module")
def project(zoo, check, tmp_path_factory):
    folder = shutil.copytree(zoo(), tmp_path_factory.mktemp("oracle") / "app")
    return check(folder, {"library.py": f"import {', '.join(LIBRARY.split())}\n"})


def compare(folder, target):
    """In another process, as mypy's loader keeps global state."""
    command = [sys.executable, ORACLE, folder / ".mypy_cache" / PYTHON, target]
    result = subprocess.run(command, capture_output=True, text=True)
    assert not result.stderr
    return result.returncode, result.stdout


@only_sqlite
def test_the_views_agree_with_mypy(project, empty_db):
    with typeindex.open(empty_db) as index:
        assert index.ingest(project).is_complete
        views = {
            "symbols": "symbols",
            "mros": "mros",
            "bases": "bases",
            "returns": "functions",
            "arguments": "arguments",
        }
        counts = {fact: one(index, f"SELECT count(*) FROM {view}") for fact, view in views.items()}
    status, report = compare(project, empty_db)
    assert status == 0, report
    assert {fact: int(count) for fact, count in re.findall(r"(\w+): (\d+) compared", report)} == counts
    assert counts["symbols"] > 15_000


@only_sqlite
def test_each_changed_row_is_reported(zoo, zoo_db, databases):
    target = databases.new(like=zoo_db)
    execute(
        target,
        "UPDATE ti_symbol SET kind = 'alias' WHERE fullname = 'zoo.records.LIMIT'",
        "UPDATE ti_signature SET return_type = 'None' WHERE fullname = 'zoo.core.exact'",
        "UPDATE ti_argument SET name = 'renamed' WHERE name = '张量'",
        "DELETE FROM ti_mro WHERE position = 1 AND ancestor = 'zoo.classes.Box'",
    )
    status, report = compare(zoo(), target)
    databases.drop(target)
    found = re.findall(r"only (\w+): (\w+) (.*)", report)
    argument = ("zoo.funcs.größe", None, 0)
    rest = ("positional_or_keyword", False, "zoo.core.Tensor")
    assert status == 1
    assert {(side, fact, *ast.literal_eval(row)[1:]) for side, fact, row in found} == {
        ("mypy", "symbols", "zoo.records.LIMIT", "variable", "builtins.int"),
        ("index", "symbols", "zoo.records.LIMIT", "alias", "builtins.int"),
        ("mypy", "returns", "zoo.core.exact", None, "zoo.core.Tensor"),
        ("index", "returns", "zoo.core.exact", None, "None"),
        ("mypy", "arguments", *argument, "张量", *rest),
        ("index", "arguments", *argument, "renamed", *rest),
        ("mypy", "mros", "zoo.classes.TensorBox", 1, "zoo.classes.Box"),
    }


def test_the_oracle_imports_none_of_our_code():
    nodes = list(ast.walk(ast.parse(ORACLE.read_text("utf-8"))))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    assert {name.partition(".")[0] for name in names} - sys.stdlib_module_names == {"mypy", "psycopg"}
