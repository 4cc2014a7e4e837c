"""Where a violation is, going by the columns that its rule selects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from sqlalchemy import Connection, Text, column, select, table

from typeindex.db.sql import among
from typeindex.model.paths import code_path
from typeindex.query.records import Violation

_NAME_COLUMNS: Final = ("user_fullname", "fullname", "public_name", "class_fullname")
_modules = table("modules", *(column(name, Text) for name in ("project", "module", "path")))
_symbols = table(
    "symbols", *(column(name, Text) for name in ("project", "module", "fullname", "public_name")), column("line")
)


class ViolationPlace(NamedTuple):
    """A file of a project, named as in the `modules` view."""

    project: str
    path: str
    line: int | None = None
    column: int | None = None


_Places = dict[str, dict[str, ViolationPlace]]
"""Places by a value of a column, and then by project."""


def locate_violations(connection: Connection, violations: Sequence[Violation]) -> list[ViolationPlace | None]:
    """Finds the place of each violation, or None if its columns do not tell.

    The file is that of the column `module`, or `path`, or that of a named definition. `line` and `col` are within it.
    """
    rows = [{name.lower(): value for name, value in violation.row.items()} for violation in violations]

    def values(*columns: str) -> set[str]:
        return {value for row in rows for name in columns if isinstance(value := row.get(name), str)}

    definitions = {
        key: list(_definitions(connection, key, names))
        for key, names in (("fullname", values(*_NAME_COLUMNS)), ("public_name", values("public_name")))
    }
    homes = {definition.module for found in definitions.values() for definition in found}
    modules = _files(connection, "module", values("module", "user_fullname") | homes)
    named = {key: _with_files(found, modules) for key, found in definitions.items()}
    stubs = _files(connection, "path", {f"{path}i" for path in values("path")})
    places = {
        "module": modules,
        "path": {code_path(path): found for path, found in stubs.items()} | _files(connection, "path", values("path")),
        # A module is the user of what its top level names.
        "user_fullname": modules | named["fullname"],
        "fullname": named["fullname"],
        "public_name": named["public_name"],
        "class_fullname": named["fullname"],
    }
    return [_place(row, places) for row in rows]


def _place(row: dict[str, object], places: dict[str, _Places]) -> ViolationPlace | None:
    found = []
    for name, known in places.items():
        by_project = known.get(str(row.get(name)), {}) if row.get(name) else {}
        # Without a `project`, a name that several projects have could be in any of them.
        own = [place for project, place in by_project.items() if row.get("project") in (None, project)]
        found += own if len(own) == 1 else []
    if not found:
        return None
    if line := _position(row.get("line")):
        # A stub's occurrences, which alone have columns, are in the source beside it.
        source, col = code_path(found[0].path), _position(row.get("col"))
        return ViolationPlace(
            found[0].project, source if col or row.get("path") == source else found[0].path, line, col
        )
    in_that_file = (place for place in found if (place.project, place.path) == (found[0].project, found[0].path))
    return next((place for place in in_that_file if place.line), found[0])


def _position(value: object) -> int | None:
    return value if type(value) is int and value > 0 else None


class _NamedLine(NamedTuple):
    """A definition that a violation names."""

    name: str
    project: str
    module: str
    line: int | None


def _definitions(connection: Connection, key: str, names: set[str]) -> Iterator[_NamedLine]:
    c = _symbols.c
    if names:
        query = select(c[key], c.project, c.module, c.line).where(among(c[key], names))
        yield from map(_NamedLine._make, connection.execute(query))


def _files(connection: Connection, key: str, values: set[str]) -> _Places:
    c = _modules.c
    found: _Places = defaultdict(dict)
    if values:
        for value, project, path in connection.execute(select(c[key], c.project, c.path).where(among(c[key], values))):
            found[value][project] = ViolationPlace(project, path)
    return found


def _with_files(definitions: Iterable[_NamedLine], modules: _Places) -> _Places:
    found: _Places = defaultdict(dict)
    for name, project, module, line in definitions:
        found[name][project] = modules[module][project]._replace(line=line)
    return found
