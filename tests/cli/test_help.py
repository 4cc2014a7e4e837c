"""`--help`: its groups, its examples and its width."""

import itertools
import re
import shlex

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


def parse(words, command=cli, parent=None):
    """As click does before it runs a command. It raises on an unknown option, a bad value or a missing argument."""
    if isinstance(command, click.Group):
        parse(words[1:], command.commands[words[0]], click.Context(command, parent, **command.context_settings))
    else:
        command.make_context(command.name, words, parent).close()


def test_each_command_is_listed_once_under_its_job():
    assert sorted(itertools.chain(*GROUPS.values())) == sorted(COMMANDS)
    assert re.search(r"\nJudge a change or an upgrade:\n  diff +Compare the public API", run("--help").stdout)


def test_each_command_has_examples_that_parse():
    for path in paths():
        examples = re.search(r"\n  Examples?:\n((?:    .*\n)+)", run(*path, "--help").stdout)
        assert examples, path
        for example in examples[1].splitlines():
            program, *words = itertools.takewhile(lambda word: word not in (">", ">>", "|"), shlex.split(example))
            assert (program, *words[: len(path)]) == ("typeindex", *path), example
            parse(words)


@pytest.mark.parametrize("columns", [40, 80, 120])
def test_no_line_of_help_is_wider_than_the_terminal(columns):
    for path in paths():
        shown = on_terminal(*path, "--help", columns=columns)
        assert (shown.status, shown.text.startswith("Usage: typeindex")) == (0, True)
        assert shown.width <= columns, shown.text
