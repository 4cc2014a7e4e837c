"""`show PATH:LINE[:COL]`: what is defined or named at a place in a file."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Final, NamedTuple

from sqlalchemy import or_, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import AmbiguousNameError, InputError, UnknownNameError
from typeindex.model.paths import code_path
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.text import storable
from typeindex.query.records import Answer, Named
from typeindex.query.references.occurrences import merged, occurrences_sql, occurrences_where, where_public
from typeindex.query.scope import view_sql
from typeindex.query.scope.results import in_sets, source_paths
from typeindex.query.scope.selection import Selection

_PLACE: Final = re.compile(r"(.+?):([0-9]{1,9})(?::([0-9]{1,9}))?:?")
_DEFINITION: Final = "definition"
_link, _symbol = t.snapshot_module.c, t.symbol.c


class _File(NamedTuple):
    """A module's file in one snapshot."""

    snapshot_id: int
    module_id: int
    path: str
    source_set_id: int | None
    code_set_id: int | None
    folder: str | None


class _Name(NamedTuple):
    """A result, before its definition is looked up. A definition has no column, so its `col` is 0."""

    col: int
    role: str
    name: str
    target: str


def named_at(selection: Selection, place: str) -> Answer[Named]:
    """Finds what a line defines and names.

    With a column, it gives only the names that span that column, or the line's definitions if there are none.
    """
    match = _PLACE.fullmatch(place.strip())
    if not match or 0 in (line := int(match[2]), col := match[3] and int(match[3])):
        raise InputError(f"{place!r} is not a place. Write PATH:LINE or PATH:LINE:COL, counting from 1.")
    files = _files(selection, match[1])
    path, snapshots = files[0].path, _snapshots(selection, files)
    c = t.occurrence.c
    is_there = among(c.set_id, (file.code_set_id for file in files if file.code_set_id is not None)) & (c.line == line)
    found = [
        (
            _Name(site.occurrence.col, site.occurrence.role, site.occurrence.name, site.named or ""),
            site.snapshots & snapshots,
        )
        for site in occurrences_where(selection, is_there & (c.col <= col) & (c.end_col > col) if col else is_there)
        if site.path == path and site.snapshots & snapshots
    ]
    with_definitions = not (col and found)
    found += _defined(selection, files, line) if with_definitions else []
    if lacking := _snapshots(selection, (file for file in files if file.code_set_id is None)):
        selection.notes.append(
            f"The occurrences of {path} ({', '.join(selection.projects(lacking)[:5])}) are unknown. Dependencies, "
            "stubs, ingested caches and older snapshots have none."
        )
    elif not found:
        selection.notes.append(f"Nothing is defined or named at {place}. Locals and parameters are not recorded.")
    records = [
        Named(
            f"{path}:{line}:{name.col}" if name.col else f"{path}:{line}",
            name.role,
            name.name,
            name.target or None,
            type_ or None,
            defined_at or None,
            selection.projects(where),
        )
        for (name, type_, defined_at), where in merged(_with_definitions(selection, found))
    ]

    def sql() -> str:
        holds = view_sql.where_it_holds(selection, "path", {path: snapshots})
        conditions = [holds, f"line = {line}", *([f"col <= {col} AND end_col > {col}"] if col else [])]
        columns = "role, name, coalesce(target, written_path) AS target"
        selects = [occurrences_sql(selection, columns, *conditions)]
        if with_definitions:
            modules = f"SELECT snapshot_id, module FROM {view_sql.view(selection, 'modules')} WHERE {holds}"
            columns = f"{view_sql.literal(f'{path}:{line}')}, '{_DEFINITION}', name, fullname"
            conditions = [f"(snapshot_id, module) IN ({modules})", f"line = {line}"]
            selects.append(view_sql.select(selection, columns, "symbols", *conditions))
        return view_sql.union(*selects)

    return selection.answer(records, sql)


def _snapshots(selection: Selection, files: Iterable[_File]) -> SnapshotSet:
    ids = ",".join(str(file.snapshot_id) for file in files)
    return selection.set_of(ids) if ids else NOWHERE


def _files(selection: Selection, written: str) -> list[_File]:
    """Finds the file that a written path means, in each snapshot that has it.

    It tries the path as it is written, then as a file on disk, and then as the end of a longer path.
    """
    wanted = PurePosixPath(storable(written).replace(os.sep, "/"))
    snapshot_ids = selection.snapshot_ids(selection.everywhere)
    of_snapshots = select(t.snapshot.c.id, t.project.c.folder).join(
        t.project, t.project.c.id == t.snapshot.c.project_id
    )
    folders = {row.id: row.folder for row in selection.rows(of_snapshots.where(among(t.snapshot.c.id, snapshot_ids)))}
    query = select(*(_link[name] for name in _File._fields[:-1])).where(among(_link.snapshot_id, snapshot_ids))
    endings = (_link.path.endswith(name, autoescape=True) for name in (wanted.name, f"{wanted.name}i"))
    links = (_File._make((*row, folders[row.snapshot_id])) for row in selection.rows(query.where(or_(*endings))))
    candidates = [file for link in links for file in _stub_and_source(link)]
    files = [file for file in candidates if file.path == str(wanted)]
    if not files and Path(written).is_file():
        files = _on_disk(candidates, Path(written).resolve())
    files = files or [file for file in candidates if file.path.endswith(f"/{wanted}")]
    paths = sorted({file.path for file in files})
    if len(paths) > 1:
        raise AmbiguousNameError(written, paths[:10])
    if not files:
        close = difflib.get_close_matches(str(wanted), {file.path for file in candidates}, cutoff=0.3)
        raise UnknownNameError(f"the index has no file {written!r}.", close)
    return files


def _stub_and_source(file: _File) -> list[_File]:
    """Splits a stub's link in two: the stub has the definitions, and the source beside it has the occurrences."""
    if file.code_set_id is None or code_path(file.path) == file.path:
        return [file]
    return [file._replace(code_set_id=None), file._replace(path=code_path(file.path), source_set_id=None)]


def _on_disk(candidates: list[_File], on_disk: Path) -> list[_File]:
    """Picks the files whose path is the longest end of a path on disk, preferring a project whose folder holds it."""
    ends = [file for file in candidates if f"/{on_disk.as_posix()}".endswith(f"/{file.path}")]
    ends = [file for file in ends if file.folder and on_disk.is_relative_to(file.folder)] or ends
    longest = max((len(file.path) for file in ends), default=0)
    return [file for file in ends if len(file.path) == longest]


def _defined(selection: Selection, files: list[_File], line: int) -> Iterator[tuple[_Name, SnapshotSet]]:
    source = t.source_symbol.c
    query = select(source.set_id, _symbol.module_id, _symbol.name, _symbol.fullname)
    query = query.join_from(t.source_symbol, t.symbol, _symbol.id == source.symbol_id).where(source.line == line)
    sets = (file.source_set_id for file in files if file.source_set_id is not None)
    rows = selection.rows(query.where(among(source.set_id, sets), selection.wants(_symbol.module_id)))
    public = where_public(selection, (row.fullname for row in rows)) if selection.scope.public else None
    by_set = defaultdict(list)
    for file in files:
        by_set[file.source_set_id].append(file)
    holdings = selection.holdings(row.module_id for row in rows)
    for set_id, module_id, name, fullname in rows:
        snapshots = _snapshots(selection, by_set[set_id])
        snapshots &= SnapshotSet.union(holding.snapshots for holding in holdings[module_id] if holding.is_wanted)
        if snapshots := snapshots if public is None else snapshots & public[fullname]:
            yield _Name(0, _DEFINITION, name, fullname), snapshots


def _with_definitions(
    selection: Selection, found: list[tuple[_Name, SnapshotSet]]
) -> Iterator[tuple[tuple[_Name, str, str], SnapshotSet]]:
    """Adds each target's signature or type, and its location, as each snapshot has them. Empty text is unknown."""
    signature = t.signature.c
    first = select(signature.signature).where(signature.symbol_id == _symbol.id).order_by(signature.id).limit(1)
    query = select(_symbol.module_id, _symbol.id, _symbol.fullname, _symbol.type, first.scalar_subquery())
    query = query.where(among(_symbol.fullname, (name.target for name, _ in found)))
    rows = selection.rows(query.where(selection.holds(_symbol.module_id)))
    holdings = selection.holdings(row.module_id for row in rows)
    sets = (holding.source_set_id for row in rows for holding in holdings[row.module_id])
    sources = in_sets(selection, t.source_symbol, sets, t.source_symbol.c.symbol_id, (row.id for row in rows))
    lines = {(row.set_id, row.symbol_id): row.line for row in sources}
    named_in: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
    for name, snapshots in found:
        named_in[name.target] |= snapshots
    held = [
        (snapshot_id, row, lines.get((holding.source_set_id, row.id)))
        for row in rows
        for holding in holdings[row.module_id]
        for snapshot_id in selection.snapshot_ids(holding.snapshots & named_in[row.fullname])
    ]
    paths = source_paths(selection, ((snapshot_id, row.module_id) for snapshot_id, row, _ in held))
    details = {
        (fullname, snapshot_id): (text or type_ or "", f"{paths[snapshot_id, module_id]}:{line}" if line else "")
        for snapshot_id, (module_id, _, fullname, type_, text), line in held
    }
    for name, snapshots in found:
        for id_ in selection.snapshot_ids(snapshots):
            yield (name, *details.get((name.target, id_), ("", ""))), selection.set_of(str(id_))
