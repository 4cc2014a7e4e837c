"""Reads occurrences and calls, each with its file and its snapshots. Every question about lines of code starts here.

Unlike those of `evidence.py`, these functions apply the whole scope.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, exists, func, select, true

from typeindex.db import tables as t
from typeindex.db.facts import CODE
from typeindex.db.sql import among
from typeindex.model.code import CallArgument, Cause, Occurrence
from typeindex.model.paths import code_path
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import counted
from typeindex.query.references.evidence import links_in_scope, where_available
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import PublicNames
from typeindex.query.scope.selection import Selection, joined_ids

K = TypeVar("K", bound=Hashable)
_link, _occurrence, _call = t.snapshot_module.c, t.occurrence.c, t.call.c


class Position(NamedTuple):
    """A place in a file, which sorts as the source reads."""

    path: str
    line: int
    col: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.col}"


class Site(NamedTuple):
    """An occurrence, in some `snapshots`, which all have it in the same file."""

    occurrence_id: int
    occurrence: Occurrence
    module_id: int
    path: str
    snapshots: SnapshotSet

    @property
    def position(self) -> Position:
        return Position(self.path, self.occurrence.line, self.occurrence.col)

    @property
    def named(self) -> str | None:
        """The full name of what is named, or the path as it is written if that was not resolved."""
        return self.occurrence.target or self.occurrence.written_path

    @property
    def resolution(self) -> str:
        """The column `resolution` of the views. It is empty in the place of NULL, so that results can be sorted."""
        return "inferred" if self.occurrence.is_inferred else "checked" if self.occurrence.target else ""


class RecordedCall(NamedTuple):
    """A call, with its arguments as they were bound when it was scanned."""

    site: Site
    callee: str | None
    """The function that is called. For a class that is its `__init__` or `__new__`, and the site has the class."""
    overload_index: int | None
    bindings: Sequence[CallArgument]
    """A row for each argument and each parameter that it may fill."""

    @property
    def arguments(self) -> list[CallArgument]:
        """Each argument once, in the call's order. Its `kind`, `keyword` and `type` can bind it to any signature."""
        return list({binding.position: binding for binding in reversed(self.bindings)}.values())[::-1]

    def within(self, snapshots: SnapshotSet) -> "RecordedCall":
        return self._replace(site=self.site._replace(snapshots=self.site.snapshots & snapshots))


def occurrences_where(selection: Selection, *alternatives: ColumnElement[bool]) -> list[Site]:
    """Reads the occurrences in scope that meet any of the conditions on `ti_occurrence`.

    Each condition gets a query of its own, so that each can use an index.
    """
    query = select(_occurrence.id, _occurrence.set_id, *(_occurrence[name] for name in Occurrence._fields))
    query = query.where(_is_in_scope(selection))
    rows = {row.id: row for condition in alternatives for row in selection.rows(query.where(condition))}
    files = _files(selection, {row.set_id for row in rows.values()})
    sites = [
        Site(occurrence_id, Occurrence(*fields), *file)
        for occurrence_id, set_id, *fields in rows.values()
        for file in files[set_id]
    ]
    return _of_public_users(selection, sites) if selection.scope.public else sites


def occurrences_sql(
    selection: Selection, columns: str, *conditions: str, joined: str | None = None, owner: str = "o.user_fullname"
) -> str:
    """Writes `occurrences_where` over the view `occurrences o`, with the view `joined` as `j` if there is one.

    `--public` keeps the rows whose column `owner` names a public definition.
    """
    source = f"{view_sql.view(selection, 'occurrences')} o"
    if joined:
        source += f"\nJOIN {view_sql.view(selection, joined)} j {view_sql.using('occurrence_id')}"
    columns = f"DISTINCT o.path || ':' || o.line || ':' || o.col AS location, {columns}"
    is_public = view_sql.is_public_name(selection, "o", owner)
    return view_sql.select(selection, columns, source, *conditions, public=is_public)


def calls_where(selection: Selection, *alternatives: ColumnElement[bool]) -> list[RecordedCall]:
    """Reads the calls in scope that meet any of the conditions on `ti_call` and `ti_occurrence`."""
    sites = occurrences_where(selection, *((_call.id == _occurrence.id) & condition for condition in alternatives))
    ids = {site.occurrence_id for site in sites}
    query = select(_call.id, _call.target, _call.overload_index).where(among(_call.id, ids))
    callees = {row.id: (row.target, row.overload_index) for row in selection.rows(query)}
    c = t.call_argument.c
    arguments = select(c.occurrence_id, *(c[name] for name in CallArgument._fields[1:]))
    bindings: dict[int, list[CallArgument]] = defaultdict(list)
    for row in selection.rows(arguments.where(among(c.occurrence_id, ids)).order_by(c.occurrence_id, c.number)):
        bindings[row.occurrence_id].append(CallArgument(*row))
    return [RecordedCall(site, *callees[site.occurrence_id], bindings[site.occurrence_id]) for site in sites]


def _in_modules(selection: Selection, module_id: ColumnElement[Any]) -> ColumnElement[bool]:
    return true() if selection.wanted_modules is None else among(module_id.op("+")(0), selection.wanted_modules)


def _is_wanted(selection: Selection) -> ColumnElement[bool]:
    # `+ 0` keeps the planners from starting at every link of every snapshot.
    return links_in_scope(selection, _link.snapshot_id.op("+")(0)) & _in_modules(selection, _link.module_id)


def _is_in_scope(selection: Selection, *of_link: ColumnElement[bool]) -> ColumnElement[bool]:
    is_held = exists().where(_link.code_set_id == _occurrence.set_id, _is_wanted(selection), *of_link)
    return selection.may_hold_set(_occurrence.set_id, _link.code_set_id) & is_held


def _files(selection: Selection, set_ids: Iterable[int]) -> dict[int, list[tuple[int, str, SnapshotSet]]]:
    """Finds the modules that have each set of occurrences, each with its path and its snapshots."""
    keys = (_link.code_set_id, _link.module_id, _link.path)
    query = select(*keys, joined_ids(_link.snapshot_id)).where(among(_link.code_set_id, set_ids), _is_wanted(selection))
    files = defaultdict(list)
    for set_id, module_id, path, ids in selection.rows(query.group_by(*keys)):
        files[set_id].append((module_id, code_path(path), selection.set_of(ids)))
    return files


def _of_public_users(selection: Selection, sites: Sequence[Site]) -> list[Site]:
    public_in = where_public(selection, (site.occurrence.user_fullname for site in sites))
    public = (site._replace(snapshots=site.snapshots & public_in[site.occurrence.user_fullname]) for site in sites)
    return [site for site in public if site.snapshots]


def where_public(selection: Selection, fullnames: Iterable[str]) -> dict[str, SnapshotSet]:
    """Finds the snapshots in which each definition has a public name. Any other name gives the empty set."""
    symbol = t.symbol.c
    query = select(symbol.module_id, symbol.id, symbol.fullname).where(among(symbol.fullname, fullnames))
    rows = selection.rows(query.where(selection.holds(symbol.module_id)))
    public_names = PublicNames(selection, [(row.module_id, row.id) for row in rows])
    public_in: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for module_id, symbol_id, fullname in rows:
        public_in[fullname] |= SnapshotSet.union(
            holding.snapshots for name, holding in public_names.all(module_id, symbol_id) if name
        )
    return public_in


def merged(found: Iterable[tuple[K, SnapshotSet]], most: int | None = None) -> list[tuple[K, SnapshotSet]]:
    """Merges equal results into one with the snapshots of all, and gives the first `most` in order."""
    by_key: dict[Any, SnapshotSet] = defaultdict(SnapshotSet)
    for key, snapshots in found:
        by_key[key] |= snapshots
    return sorted((key, snapshots) for key, snapshots in by_key.items() if snapshots)[:most]


def is_unresolved_namesake(names: Iterable[str], paths: Iterable[str]) -> ColumnElement[bool]:
    """The condition that an occurrence has no target, and is spelled like one of the full names.

    One that is written as one of the `paths` does not count, since it is known to be meant.
    """
    is_open = _occurrence.target.is_(None) & (func.coalesce(_occurrence.cause, "") != Cause.UNION.value)
    is_spelled = among(_occurrence.name, {name.rpartition(".")[2] for name in names})
    return is_open & is_spelled & ~among(func.coalesce(_occurrence.written_path, ""), paths)


def note_unresolved(
    selection: Selection,
    names: Mapping[str, SnapshotSet],
    paths: Iterable[str],
    noun: str,
    narrowing: ColumnElement[bool],
) -> None:
    """Notes how many occurrences `is_unresolved_namesake` holds for, in an answer that does not list them."""
    may_have = among(_link.snapshot_id.op("+")(0), selection.snapshot_ids(where_available(selection, names)))
    query = select(func.count()).select_from(t.occurrence).where(is_unresolved_namesake(names, paths), narrowing)
    ((count,),) = selection.rows(query.where(_is_in_scope(selection, may_have)))
    if count:
        spelled = " or ".join(sorted({name.rpartition(".")[2] for name in names}))
        remedy = "The `occurrences` view has each." if noun == "decorator" else "`possible=True` lists them."
        selection.notes.append(
            f"{counted(count, noun)} named {spelled} could not be resolved, as on a value of type Any, "
            f"so the answer may lack some results. {remedy}"
        )


def note_missing_code(selection: Selection) -> None:
    """Adds a gap for the first-party modules whose occurrences are unknown."""
    selection.add_gaps(selection.gap_finder().missing_facts(CODE))
