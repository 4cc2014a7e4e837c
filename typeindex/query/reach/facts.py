"""Reads what leads to some names. Every statement starts at an index on the names, and serves a batch of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any, Final, NamedTuple

from sqlalchemy import ColumnElement, Row, or_, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.entry_points import Span
from typeindex.model.paths import is_within
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.reach.programs import File, Programs

_occurrence, _symbol, _class, _mro, _link = t.occurrence.c, t.symbol.c, t.class_.c, t.mro.c, t.snapshot_module.c
_MOST_ALTERNATIVES: Final = 100


def within(column: ColumnElement[str], name: str) -> ColumnElement[bool]:
    """The SQL condition that a dotted name lies below another, as a range that an index can serve."""
    return (column > f"{name}.") & (column < f"{name}/")


def batches(conditions: Iterable[ColumnElement[bool]]) -> Iterator[list[ColumnElement[bool]]]:
    """Splits conditions into lists that one `OR` can join: SQLite limits the depth of an expression."""
    remaining = iter(conditions)
    while batch := list(islice(remaining, _MOST_ALTERNATIVES)):
        yield batch


class Mention(NamedTuple):
    """An occurrence in one snapshot's file."""

    file: File
    line: int
    role: str
    user: str
    receiver_type: str | None
    is_implicit: bool
    is_inferred: bool


class Defined(NamedTuple):
    """One stored version of a definition."""

    fullname: str
    kind: str
    symbol_id: int
    module_id: int
    class_id: int | None
    projects: SnapshotSet


class Namesake(NamedTuple):
    """A member of some class."""

    fullname: str
    module_id: int
    is_protocol: bool


class Ancestry(NamedTuple):
    """One stored version of a class."""

    fullname: str
    has_unknown_base: bool
    ancestors: list[str]
    """Its MRO, which starts with the class itself."""
    projects: SnapshotSet


class Facts:
    """The rows of the programs' snapshots. What is asked for again is not read again."""

    def __init__(self, programs: Programs) -> None:
        self._programs, self._rows = programs, programs.selection.rows
        self._holds = programs.selection.holds
        self._mentions: dict[str, dict[str, list[Mention]]] = defaultdict(dict)
        self._families: dict[str, list[Ancestry]] = {}
        self._spans: dict[int | None, dict[str, list[Span]]] = {None: {}}
        """The spans of each set of entry points whose module has a mention that was read, by their users."""

    def of_targets(self, names: Iterable[str]) -> dict[str, list[Mention]]:
        return self._read("target", _occurrence.target, names)

    def of_constructors(self, names: Iterable[str]) -> dict[str, list[Mention]]:
        """The calls of a class that run these constructors."""
        return self._read("call", t.call.c.target, names, t.call.c.id == _occurrence.id)

    def of_paths(self, paths: Iterable[str]) -> dict[str, list[Mention]]:
        return self._read("path", _occurrence.written_path, paths)

    def paths_below(self, path: str) -> list[str]:
        """The paths into a missing module or class that the code writes."""
        is_held = self._programs.has_set("code_set_id", _occurrence.set_id)
        query = select(_occurrence.written_path).distinct().where(within(_occurrence.written_path, path), is_held)
        return [found for (found,) in self._rows(query)]

    def files_that_write(self, paths: Collection[str]) -> list[tuple[str, File]]:
        """The files whose code writes one of the paths or one below it, each with that path."""
        written = _occurrence.written_path
        is_wanted = or_(among(written, paths), *(within(written, path) for path in paths))
        is_held = self._programs.has_set("code_set_id", _occurrence.set_id)
        rows = self._rows(select(written, _occurrence.set_id).distinct().where(is_wanted, is_held))
        files = self._programs.files("code_set_id", (set_id for _, set_id in rows))
        found = {(path, set_id) for name, set_id in rows for path in paths if is_within(name, path)}
        return [(path, file) for path, set_id in found for file in files[set_id]]

    def undefined_in(self, module: str) -> list[Mention]:
        """The uses of the names that the code expects in a module, and that it does not define."""
        paths = sorted(path for path in self.paths_below(module) if path.rpartition(".")[0] == module)
        found = self._read("undefined", _occurrence.written_path, paths, _occurrence.target.is_(None))
        return [mention for path in paths for mention in found[path]]

    def unresolved(self, names: Iterable[str]) -> dict[str, list[Mention]]:
        """The members with these last names that have no target."""
        is_open = _occurrence.target.is_(None) & _occurrence.receiver_type.is_not(None)
        return self._read("name", _occurrence.name, names, is_open)

    def _read(
        self, key: str, column: ColumnElement[Any], values: Iterable[str], *conditions: ColumnElement[bool]
    ) -> dict[str, list[Mention]]:
        known = self._mentions[key]
        if missing := set(values) - known.keys():
            known |= {each: [] for each in missing}
            fields = _occurrence["line", "role", "user_fullname", "receiver_type", "is_implicit", "is_inferred"]
            query = select(column.label("value"), _occurrence.set_id, *fields).where(
                among(column, missing), *conditions
            )
            query = query.where(_occurrence.role != "listed", self._programs.has_set("code_set_id", _occurrence.set_id))
            rows = self._rows(query.order_by(_occurrence.id))
            files = self._programs.files("code_set_id", (row[1] for row in rows))
            for value, set_id, *rest in rows:
                known[value] += [Mention(file, *rest) for file in files[set_id]]
            self._read_spans({file.entry_set_id for found in files.values() for file in found})
        return known

    def _read_spans(self, set_ids: set[int | None]) -> None:
        if missing := set_ids - self._spans.keys():
            self._spans |= {each: {} for each in missing}
            c = t.span.c
            query = select(c.set_id, *c[Span._fields[1:]]).where(among(c.set_id, missing)).order_by(c.number)
            for set_id, *fields in self._rows(query):
                span = Span("", *fields)
                self._spans[set_id].setdefault(span.user_fullname, []).append(span)

    def spans(self, mention: Mention) -> list[Span]:
        """The spans within the function or the module that a mention is in."""
        return self._spans[mention.file.entry_set_id].get(mention.user, [])

    def in_entry_sets(self, column: Any, values: Collection[str]) -> list[tuple[Row[*tuple[Any, ...]], File]]:
        """The stored edges or entry points that have one of the values in a column, each with its file."""
        table = column.table
        query = select(table).where(among(column, values), self._programs.has_set("entry_set_id", table.c.set_id))
        rows = self._rows(query.order_by(table.c.number, table.c.set_id)) if values else []
        files = self._programs.files("entry_set_id", (row.set_id for row in rows))
        return [(row, file) for row in rows for file in files[row.set_id]]

    def files_with_starts(self, kinds: Collection[str]) -> list[File]:
        """The files that have an entry point of one of the kinds."""
        c = t.start.c
        query = (
            select(c.set_id).distinct().where(among(c.kind, kinds), self._programs.has_set("entry_set_id", c.set_id))
        )
        set_ids = [set_id for (set_id,) in self._rows(query)]
        files = self._programs.files("entry_set_id", set_ids)
        return [file for set_id in set_ids for file in files[set_id]]

    def imports_for_types(self, files: Iterable[File], modules: Collection[str]) -> set[tuple[int, str, str]]:
        """Which of the files import one of the modules only for type checkers: the snapshot, importer and module."""
        c, wanted = t.import_.c, list(files)
        query = select(_link.snapshot_id, t.module.c.name, c.imported).join_from(
            t.module, t.snapshot_module, _link.module_id == t.module.c.id
        )
        query = query.join(t.import_, c.set_id == _link.import_set_id).where(c.kind == "type_checking")
        query = query.where(among(t.module.c.name, (each.module for each in wanted)))
        query = query.where(among(_link.snapshot_id.op("+")(0), (each.snapshot_id for each in wanted)))
        return {tuple(row) for row in self._rows(query) if row.imported in modules} if wanted else set()

    def submodules(self, packages: Collection[str]) -> list[tuple[str, SnapshotSet]]:
        """The first-party modules right inside the packages, each with the projects that have it."""
        query = select(t.module.c.name, t.module.c.id).where(self._holds(t.module.c.id))
        inside = (within(t.module.c.name, package) for package in sorted(packages))
        rows = [row for each in batches(inside) for row in self._rows(query.where(or_(*each)))]
        self._programs.holding(row.id for row in rows)
        owned = ((name, self._programs.users(self._programs.owners(id_))) for name, id_ in rows)
        return [(name, projects) for name, projects in owned if projects and name.rpartition(".")[0] in packages]

    def defined(self, fullnames: Collection[str]) -> dict[str, list[Defined]]:
        return self.defined_where(among(_symbol.fullname, fullnames)) if fullnames else {}

    def defined_where(self, condition: ColumnElement[bool]) -> dict[str, list[Defined]]:
        query = select(*_symbol["fullname", "kind", "id", "module_id", "class_id"]).order_by(_symbol.id)
        rows = self._rows(query.where(condition, self._holds(_symbol.module_id)))
        holding = self._programs.holding(row.module_id for row in rows)
        found = defaultdict(list)
        for row in rows:
            found[row.fullname].append(Defined._make((*row, holding[row.module_id])))
        return dict(found)

    def public_paths(self, symbol_ids: Collection[int]) -> dict[int, set[str]]:
        found = defaultdict(set)
        query = select(t.public_path.c.symbol_id, t.public_path.c.path)
        for symbol_id, path in (
            self._rows(query.where(among(t.public_path.c.symbol_id, symbol_ids))) if symbol_ids else ()
        ):
            found[symbol_id].add(path)
        return found

    def namesakes(self, names: Iterable[str], snapshot_ids: Collection[int]) -> dict[str, list[Namesake]]:
        """The members with these names, in the first-party classes of some snapshots."""
        query = select(_symbol.name, _symbol.fullname, _symbol.module_id, _class.is_protocol)
        query = query.join_from(t.symbol, t.class_, _class.id == _symbol.class_id).order_by(_symbol.id)
        is_own = among(_symbol.module_id.op("+")(0), self._programs.own_modules(snapshot_ids))
        rows = self._rows(query.where(among(_symbol.name, names), is_own)) if snapshot_ids else []
        self._programs.holding(row[2] for row in rows)
        found = defaultdict(list)
        for name, *fields in rows:
            found[name].append(Namesake(*fields))
        return found

    def families(self, classes: Iterable[str]) -> dict[str, list[Ancestry]]:
        """Each class with its descendants."""
        if missing := set(classes) - self._families.keys():
            self._families |= {each: [] for each in missing}
            query = select(_mro.ancestor, *_class["id", "fullname", "module_id", "has_unknown_base"])
            query = query.join_from(t.mro, t.class_, _class.id == _mro.class_id).order_by(_class.id)
            rows = self._rows(query.where(among(_mro.ancestor, missing), self._holds(_class.module_id)))
            holding = self._programs.holding(row.module_id for row in rows)
            ancestors = defaultdict(list)
            steps = select(_mro.class_id, _mro.ancestor).where(among(_mro.class_id, (row.id for row in rows)))
            for class_id, ancestor in self._rows(steps.order_by(_mro.class_id, _mro.position)):
                ancestors[class_id].append(ancestor)
            for name, class_id, fullname, module_id, has_unknown_base in rows:
                member = Ancestry(fullname, has_unknown_base, ancestors[class_id], holding[module_id])
                self._families[name].append(member)
        return self._families
