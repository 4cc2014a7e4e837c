"""The changes that later releases will make, performed on a frozen index."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from typing import NamedTuple

import pytest
from support import COMMAND, ROOT, run
from support.databases import execute, only_sqlite
from support.released import repeat, snapshot_identities

from typeindex.analysis.public_names import name_family
from typeindex.db.tables import REVISION
from typeindex.model import rules
from typeindex.model.mentions import mentions

NEXT_REVISION = f"{int(REVISION) + 1:04}"
MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision = "{new}"
down_revision = "{old}"

def upgrade():
    op.add_column("ti_{table}", sa.Column("novelty", sa.Integer()))
"""
TABLES = """
REVISION = "{new}"
{table}.append_column(_int("novelty", null=True))
"""
RULES = """
import dataclasses
RULES = dataclasses.replace(RULES, {rule}=RULES.{rule} + 1)
"""
VIEW = """
import dataclasses
from typeindex.db import tables
from typeindex.db.views.common import Col

def _with_novelty(view):
    if view.name not in ("symbols", "symbols_history"):
        return view
    column = Col("novelty", tables.{table}.c.novelty, "A new fact.")
    query = view.query.add_columns(column.value.label(column.name))
    return dataclasses.replace(view, columns=[*view.columns, column], query=query)

def all_views(before=all_views):
    return [_with_novelty(view) for view in before()]
"""
LENGTH_OF_NAME = """
def module_rows(*arguments, before=module_rows, **options):
    rows = before(*arguments, **options)
    place = t.symbol.c.keys().index("name")
    return rows | {t.symbol.name: [(*row, len(row[place])) for row in rows[t.symbol.name]]}
"""
LINE_BEFORE = """
def read_sources(*arguments, before=read_sources, **options):
    found = before(*arguments, **options)
    for facts in found.facts.get(SOURCES, {}).values():
        facts[t.source_symbol] = [(*row, row.line - 1) for row in facts[t.source_symbol]]
    return found
"""


class NewColumn(NamedTuple):
    """A way for `symbols` to gain the column `novelty`, with its value for `Kiln.fire`, which is on line 26."""

    table: str
    rule: str
    file: str
    code: str
    value: int


def next_release(folder, change):
    """A copy of the source tree with the change. Code is only added to the ends of files, whatever they hold."""
    for name in ("typeindex", "migrations"):
        shutil.copytree(ROOT / name, folder / name)
    names = {"old": REVISION, "new": NEXT_REVISION, "table": change.table, "rule": change.rule}
    additions = {
        f"migrations/versions/{NEXT_REVISION}_novelty.py": MIGRATION.format(**names),
        "typeindex/db/tables.py": TABLES.format(**names),
        "typeindex/db/views/__init__.py": VIEW.format(**names),
        "typeindex/model/rules.py": RULES.format(**names),
        change.file: change.code,
    }
    for name, code in additions.items():
        with (folder / name).open("a", encoding="utf-8") as file:
            file.write(code)

    def command(line, target):
        variables = os.environ | {"PYTHONPATH": str(folder)}
        arguments = [*COMMAND, *shlex.split(line), "--db", target]
        result = subprocess.run(arguments, env=variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return command


@pytest.mark.parametrize(
    "change",
    [
        NewColumn("symbol", "rows", "typeindex/ingest/rows/modules.py", LENGTH_OF_NAME, len("fire")),
        pytest.param(
            NewColumn("source_symbol", "facts", "typeindex/ingest/enrich/sources.py", LINE_BEFORE, 25),
            marks=only_sqlite,
        ),
    ],
    ids=["from the cache", "from the source"],
)
def test_an_unchanged_labelled_cache_gains_a_new_column(release, upgraded_db, inputs, tmp_path_factory, change):
    repeat(release, "old_label", upgraded_db)  # So one snapshot has today's rules, and the other the release's.
    before = snapshot_identities(upgraded_db)
    command = next_release(tmp_path_factory.mktemp("next"), change)
    command("db upgrade", upgraded_db)
    query = "SELECT novelty FROM {} WHERE project = 'kiln' AND fullname = 'kiln._core.Kiln.fire' ORDER BY snapshot_id"
    assert execute(upgraded_db, query.format("symbols_history")) == [(None,), (None,)]

    for step, values in (("old_label", [change.value, None]), ("new_label", [change.value, change.value])):
        then = release.steps[step]
        (outcome,) = json.loads(command(f"{then['command']} --jobs 1 --format json", upgraded_db))
        assert (outcome["status"], outcome["snapshot_id"]) == ("unchanged", then["snapshot_id"])
        assert [value for (value,) in execute(upgraded_db, query.format("symbols_history"))] == values
    assert execute(upgraded_db, query.format("symbols")) == [(change.value,)]
    assert snapshot_identities(upgraded_db) == before
    command("db verify", upgraded_db)


def raise_rule(monkeypatch, name):
    monkeypatch.setattr(rules, "RULES", replace(rules.RULES, **{name: getattr(rules.RULES, name) + 1}))


def rewrite(monkeypatch, function, replacement):
    """In every module of ours that has it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("typeindex.") and vars(module).get(function.__name__) is function:
            monkeypatch.setattr(module, function.__name__, replacement)


def test_newer_naming_rules_rename_an_unchanged_project(release, upgraded_db, inputs, monkeypatch):
    def without_fire(modules, definitions, *rest, original=name_family):
        sets = original(modules, definitions, *rest)
        for found in sets.values():
            found.names = {symbol: name for symbol, name in found.names.items() if name != "kiln.Kiln.fire"}
        return sets

    query = "SELECT public_name FROM symbols WHERE project = 'kiln' AND name IN ('fire', 'unload') ORDER BY name"
    repeat(release, "new_label", upgraded_db)
    before = snapshot_identities(upgraded_db)
    rewrite(monkeypatch, name_family, without_fire)
    repeat(release, "new_label", upgraded_db)
    assert execute(upgraded_db, query) == [("kiln.Kiln.fire",), ("kiln.Kiln.unload",)]

    raise_rule(monkeypatch, "names")
    repeat(release, "new_label", upgraded_db)
    assert execute(upgraded_db, query) == [(None,), ("kiln.Kiln.unload",)]
    assert snapshot_identities(upgraded_db) == before
    run("db", "verify", db=upgraded_db)


def test_a_fix_to_mentions_mends_the_types_of_every_project(release, upgraded_db, inputs, monkeypatch):
    def with_clay(type_, *rest, original=mentions):
        found = original(type_, *rest)
        return found | {"clay": found["kiln._core.Pot"]} if "kiln._core.Pot" in found else found

    def mentioning(name):
        columns = "project, snapshot_id, symbol_id, signature_id, role, position"
        return set(execute(upgraded_db, f"SELECT {columns} FROM type_mentions_history WHERE mentioned = '{name}'"))

    others = "SELECT * FROM type_mentions_history WHERE project <> 'kiln' AND mentioned <> 'clay'"
    before = set(execute(upgraded_db, others))
    rewrite(monkeypatch, mentions, with_clay)
    raise_rule(monkeypatch, "mentions")
    repeat(release, "history", upgraded_db)  # It has no Pot.
    assert {row[0] for row in mentioning("clay")} == {"kiln", "shop", "studio", "tools"}
    assert mentioning("clay") == mentioning("kiln._core.Pot")
    assert set(execute(upgraded_db, others)) == before
    run("db", "verify", db=upgraded_db)
