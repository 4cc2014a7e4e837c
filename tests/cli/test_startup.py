"""A command starts quickly because it imports little. These tests look at the modules, never at the time."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import run
from support.databases import only_sqlite

from typeindex.cli.commands import COMMANDS
from typeindex.cli.main import cli

_LISTING = "import atexit, sys; atexit.register(lambda: open('modules', 'w').write(' '.join(sys.modules)))\n"
_MAIN = "import runpy; runpy.run_module('typeindex', run_name='__main__')"
_EVERY_HELP = """
import click
from typeindex.cli.main import cli
for name, command in cli.commands.items():
    cli.main([name, "--help"], standalone_mode=False)
    print(*(item.value for item in command.shell_complete(click.Context(command), "--")))
"""
# These are imported by none of the commands that are tried here.
_HEAVY = "alembic dulwich flask mypy distributed psycopg typeindex.web typeindex.change typeindex.maintenance"
# Each is imported only by the commands that name it below.
_QUESTIONS = """
    ingest.run scan.run quality.check quality.coverage quality.blame quality.unused query.by_type query.references
    query.navigate.find query.navigate.show query.navigate.hierarchy query.navigate.structural query.cookbook
"""


def started(*arguments, program=_MAIN, **variables):
    """What a new process prints, and the modules that it has at its end."""
    command = [sys.executable, "-c", _LISTING + program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert result.returncode == 0, result.stderr
    return result.stdout, set(Path("modules").read_text().split())


def completing(line):
    return started(_TYPEINDEX_COMPLETE="bash_complete", COMP_WORDS=line, COMP_CWORD=str(line.count(" ")))


def test_the_programs_help_version_and_completion_import_no_command():
    commands = {f"typeindex.cli.{entry.module}" for entry in COMMANDS.values()}
    for expected, (printed, modules) in (
        ("List a class's method resolution order.", started("--help")),
        ("typeindex, version ", started("--version")),
        ("plain,members\nplain,mro\n", completing("typeindex m")),
        ("plain,--verbose\n", completing("typeindex --ve")),
    ):
        assert expected in printed
        assert not modules & {"sqlalchemy", "orjson", *commands}


def test_no_commands_help_or_options_import_sqlalchemy():
    printed, modules = started(program=_EVERY_HELP)
    assert printed.count("Usage: ") == len(COMMANDS)
    assert "sqlalchemy" not in modules
    printed, modules = completing("typeindex mro --li")
    assert printed == "plain,--limit\n"
    assert "sqlalchemy" not in modules


def assert_imports_only(own, modules):
    assert {name for name in _QUESTIONS.split() if f"typeindex.{name}" in modules} == set(own.split())
    assert not modules & set(_HEAVY.split())


@only_sqlite
@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("mro zoo.Tensor", "query.navigate.hierarchy"),
        ("show zoo.Tensor", "query.navigate.show"),
        ("find tensor", "query.navigate.find"),
        ("returns zoo.Tensor", "query.by_type"),
        ("coverage", "quality.coverage"),
    ],
)
def test_a_command_imports_only_its_own_question(zoo_db, line, own):
    assert_imports_only(own, started(*shlex.split(line), "--db", zoo_db)[1])


@only_sqlite
def test_an_ingest_imports_no_scan_and_no_question(db, checked):
    assert_imports_only("ingest.run", started("ingest", checked("x = 1"), "--db", db)[1])


def test_the_table_agrees_with_the_commands():
    for name, entry in COMMANDS.items():
        command = cli.commands[name]
        assert (command.name, command.help.splitlines()[0]) == (name, entry.summary)


def test_an_unknown_command_is_a_usage_error():
    assert "No such command 'mor'" in run("mor", status=2).stderr
