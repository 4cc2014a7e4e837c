"""What a release offered keeps working. tests/data/interface.txt lists it; lines may be added to it, never changed."""

import dataclasses
import inspect

import click
from support import ROOT

import typeindex
from typeindex.cli.main import cli
from typeindex.db.views import all_views


def commands(group=cli, prefix=""):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} ")
        else:
            options = [option for parameter in command.params for option in parameter.opts if option.startswith("-")]
            yield f"command {prefix}{name}", options


def offered():
    found = dict(commands())
    found |= {f"view {view.name}": [column.name for column in view.columns] for view in all_views()}
    for name in typeindex.__all__:
        kind = getattr(typeindex, name)
        found[f"export {name}"] = (
            [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
        )
    for name, method in inspect.getmembers(typeindex.Index, inspect.isfunction):
        if not name.startswith("_"):
            found[f"method {name}"] = list(inspect.signature(method).parameters)[1:]
    return found


def test_nothing_is_taken_away():
    now = offered()
    lines = (ROOT / "tests/data/interface.txt").read_text("utf-8").splitlines()
    assert len(lines) > 100
    for line in lines:
        name, _, parts = line.partition(":")
        if name.startswith(("view", "export")):  # Columns and fields are only ever added at the end.
            assert now[name][: len(parts.split())] == parts.split(), name
        else:
            assert set(parts.split()) <= set(now[name]), name
