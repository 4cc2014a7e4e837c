"""A question as SQL over the views, for `--show-sql`. It runs as it stands on either database.

The commands themselves read the tables, which is faster for a fleet but is no interface to learn from.
"""

import re
from collections.abc import Iterable, Mapping

from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.scope.selection import Selection


def literal(value: str | int) -> str:
    return str(value) if isinstance(value, int) else "'{}'".format(value.replace("'", "''"))


def one_of(column: str, values: Iterable[str | int]) -> str:
    listed = [literal(value) for value in sorted(set(values), key=str)]
    if len(listed) < 2:
        return f"{column} = {listed[0]}" if listed else "FALSE"
    inline = ", ".join(listed)
    return f"{column} IN ({inline})" if len(inline) < 90 else "{} IN (\n    {})".format(column, ",\n    ".join(listed))


def any_of(conditions: Iterable[str]) -> str:
    listed = list(conditions)
    return "({})".format("\n    OR ".join(listed)) if len(listed) > 1 else listed[0] if listed else "FALSE"


def where_it_holds(selection: Selection, column: str, snapshots_of: Mapping[str, SnapshotSet]) -> str:
    """The column has one of the values, each in the snapshots that are given with it."""
    by_snapshots: dict[SnapshotSet, list[str]] = {}
    for value, snapshots in snapshots_of.items():
        by_snapshots.setdefault(snapshots & selection.everywhere, []).append(value)
    return any_of(
        one_of(column, values)
        + (
            ""
            if snapshots == selection.everywhere
            else f" AND {one_of('snapshot_id', selection.snapshot_ids(snapshots))}"
        )
        for snapshots, values in by_snapshots.items()
    )


def view(selection: Selection, name: str) -> str:
    return name if selection.is_current else f"{name}_history"


def joined(selection: Selection, left: str, right: str, key: str) -> str:
    """Two views of the same module, as `a` and `b`. The five shared columns need no prefix."""
    using = f"project, snapshot_id, module, top_package, origin, {key}"
    return f"{view(selection, left)} a\nJOIN {view(selection, right)} b USING ({using})"


def select(selection: Selection, columns: str, source: str, *conditions: str, public: str = "is_public") -> str:
    """With the conditions of the selection's scope."""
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
