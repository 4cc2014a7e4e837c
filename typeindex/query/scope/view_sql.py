"""Builds a question's SQL over the views, for `--show-sql`. That SQL runs as it stands on either database.

The commands read the tables instead. The views repeat each row for every project that has it, so most questions would
be slower over them in a large fleet. And this SQL is meant to be read, so it selects only an answer's main columns.
Tests hold that the two forms agree on those.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.scope.selection import Selection


def literal(value: str | int) -> str:
    return str(value) if isinstance(value, int) else "'{}'".format(value.replace("'", "''"))


def one_of(column: str, values: Iterable[str | int]) -> str:
    literals = [literal(value) for value in sorted(set(values), key=str)]
    if len(literals) < 2:
        return f"{column} = {literals[0]}" if literals else "FALSE"
    inline = ", ".join(literals)
    return (
        f"{column} IN ({inline})" if len(inline) < 90 else "{} IN (\n    {})".format(column, ",\n    ".join(literals))
    )


def any_of(conditions: Iterable[str]) -> str:
    options = list(conditions)
    return "({})".format("\n    OR ".join(options)) if len(options) > 1 else options[0] if options else "FALSE"


def where_it_holds(selection: Selection, column: str, values: Mapping[str, SnapshotSet]) -> str:
    """The condition that a column has one of the values, in a snapshot that is given with that value."""
    groups: dict[SnapshotSet, list[str]] = defaultdict(list)
    for value, snapshots in values.items():
        groups[snapshots & selection.everywhere].append(value)

    def only_in(snapshots: SnapshotSet) -> str:
        is_everywhere = snapshots == selection.everywhere
        return "" if is_everywhere else f" AND {one_of('snapshot_id', selection.snapshot_ids(snapshots))}"

    return any_of(one_of(column, group) + only_in(snapshots) for snapshots, group in groups.items())


def view(selection: Selection, name: str) -> str:
    """The name of a view, or of its twin with history if a selected snapshot is not current."""
    return name if selection.is_current else f"{name}_history"


def joined(selection: Selection, left: str, right: str, key: str) -> str:
    """Joins two views of the same module on a key, as `a` and `b`."""
    return f"{view(selection, left)} a\nJOIN {view(selection, right)} b {using(key)}"


def using(key: str) -> str:
    """The USING clause for two views of the same module. The five columns that all views share then need no prefix."""
    return f"USING (project, snapshot_id, module, top_package, origin, {key})"


def is_public_name(selection: Selection, alias: str, fullname: str) -> str:
    """The condition that the column `fullname` names a public definition, in the snapshot of the row `alias`."""
    return (
        f"EXISTS (SELECT 1 FROM {view(selection, 'symbols')} s\n"
        f"    WHERE s.snapshot_id = {alias}.snapshot_id AND s.fullname = {fullname} AND s.is_public)"
    )


def select(selection: Selection, columns: str, source: str, *conditions: str, public: str = "is_public") -> str:
    """A SELECT with the conditions, and with those of the scope, which `Selection.wants` applies to the tables.

    `source` is a view's name or a whole FROM clause. `public` is the condition that `--public` adds.
    """
    scope = selection.scope
    narrowing = list(conditions)
    if scope.projects and not scope.snapshots:
        narrowing.append(one_of("project", (snapshot.project for snapshot in selection.snapshots)))
    elif scope.snapshots:
        narrowing.append(one_of("snapshot_id", selection.snapshot_ids(selection.everywhere)))
    if selection.wanted_modules is not None:
        narrowing.append(_modules(scope.modules, selection.wanted_modules.values()))
    if scope.origins:
        narrowing.append(one_of("origin", scope.origins))
    if not scope.tests:
        tests = f"SELECT snapshot_id, module FROM {view(selection, 'modules')} WHERE is_test"
        narrowing.append(f"(snapshot_id, module) NOT IN ({tests})")
    if scope.public:
        narrowing.append(public)
    source = source if " " in source else view(selection, source)
    return f"SELECT {columns}, project\nFROM {source}\nWHERE " + "\n  AND ".join(narrowing)


def _modules(globs: Iterable[str], names: Iterable[str]) -> str:
    # LIKE would ignore case on SQLite only.
    if all(re.fullmatch(r"[\w.]+\*", glob) for glob in globs):
        return any_of(f"substr(module, 1, {len(glob) - 1}) = {literal(glob[:-1])}" for glob in globs)
    return one_of("module", names)


def union(*selects: str) -> str:
    return "\nUNION ALL\n".join(selects)
