"""`--help`: its groups, its examples and its width."""

import itertools
import re

import click
import pytest
from support import run
from support.terminals import on_terminal

from typeindex.cli.commands import COMMANDS, GROUPS
from typeindex.cli.main import cli


def paths(command=cli, path=()):
    yield path
    for name, subcommand in command.commands.items() if isinstance(command, click.Group) else ():
        yield from paths(subcommand, (*path, name))


def test_each_command_is_listed_once_under_its_job():
    assert sorted(itertools.chain(*GROUPS.values())) == sorted(COMMANDS)
    assert re.search(r"\nJudge a change or an upgrade:\n  diff +Compare the public API", run("--help").stdout)


@pytest.mark.parametrize("columns", [40, 80, 120])
def test_no_line_of_help_is_wider_than_the_terminal(columns):
    for path in paths():
        shown = on_terminal(*path, "--help", columns=columns)
        assert (shown.status, shown.text.startswith("Usage: typeindex")) == (0, True)
        assert shown.width <= columns, shown.text
