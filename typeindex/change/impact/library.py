"""The library that is upgraded: which modules are its own, and which version of them each project holds."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from packaging.version import InvalidVersion, Version
from sqlalchemy import ColumnElement, false, func, or_, select

from typeindex.change.covered import AbsentModules
from typeindex.change.diff import Diff
from typeindex.change.surface import ApiModule, ComparedSnapshot
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.paths import PYTHON_SUFFIXES, nearest_module, top_package, with_parents
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.query.scope.selection import Selection, joined_ids
from typeindex.source.distributions import normalized

_link, _module = t.snapshot_module.c, t.module.c


class Library:
    """The packages that a diff covers. `old` is None when each project is judged from whatever version it has."""

    def __init__(self, diff: Diff, *, has_old: bool, is_narrowed: bool) -> None:
        self.old, self.new = diff.old if has_old else None, diff.new
        self._covered = diff.covered if is_narrowed else None
        query = select(_module.name, _link.path).join(t.snapshot_module, _link.module_id == _module.id)
        query = query.where(among(_link.snapshot_id, (side.snapshot.snapshot_id for side in (diff.old, diff.new))))
        query = query.where(among(_module.top_package, map(top_package, diff.covered)))
        # A namespace package is a folder that other distributions share.
        files = {name for name, path in self.new.selection.rows(query) if path.endswith(PYTHON_SUFFIXES)}
        roots = (next((part for part in with_parents(name) if part in files), None) for name in diff.covered)
        self.roots = set(filter(None, roots))
        self._prefixes = tuple(f"{root}." for root in self.roots)
        self._modules = diff.old.modules.keys() | diff.new.modules.keys()
        sides = [side for side in (diff.old, diff.new) if any(m.origin == FIRST_PARTY for m in self.modules_of(side))]
        self.projects = {side.snapshot.project for side in sides}
        """Its own. An application whose snapshots hold two versions of it is none of them."""
        self.doubted: dict[str, str] = {}
        """The paths that would be broken if a module were surely gone, each with that module."""

    def has(self, name: str) -> bool:
        return name in self.roots or name.startswith(self._prefixes)

    def root_of(self, name: str) -> str | None:
        return next((part for part in with_parents(name) if part in self.roots), None)

    def covers(self, *names: str) -> bool:
        """Whether one of the names is in a module that the user asked about."""
        if self._covered is None:
            return True
        return any(nearest_module(name, self._modules) in self._covered for name in names)

    def modules_of(self, side: ComparedSnapshot) -> list[ApiModule]:
        return [module for module in side.modules.values() if self.has(module.name)]

    def is_named_by(self, column: ColumnElement[str]) -> ColumnElement[bool]:
        """The SQL condition that a column holds a name in the library.

        It is written as ranges, which an index serves: no character of a name sorts before the slash.
        """
        return or_(false(), *((column >= root) & (column < f"{root}/") for root in sorted(self.roots)))

    @cached_property
    def _absent(self) -> AbsentModules:
        return AbsentModules(self.new)

    def doubt_of_absence(self, module: str, path: str) -> str | None:
        """Why a module that the new snapshot lacks may exist all the same. If so, the `path` is noted as `doubted`."""
        own = self.modules_of(self.new)
        doubt = self._absent.why_not_surely_gone(own[0]._replace(name=module)) if own else None
        if doubt:
            self.doubted[path] = module
        return doubt

    def version(self, side: ComparedSnapshot) -> tuple[str | None, Version | None]:
        """The name and version of the package that runs, or else what the snapshot's label says."""
        query = select(_link.library, func.max(_link.library_version)).group_by(_link.library)
        query = query.where(_link.snapshot_id == side.snapshot.snapshot_id, _link.library.is_not(None))
        rows = side.selection.rows(query.where(among(_link.module_id, (m.id for m in self.modules_of(side)))))
        if len(rows) == 1:
            return normalized(rows[0][0]), _parsed(rows[0][1])
        is_own = not rows and side.snapshot.project in self.projects
        return (normalized(side.snapshot.project), _parsed(side.snapshot.label)) if is_own else (None, None)


class LibraryHolders:
    """How the selected snapshots hold a library."""

    def __init__(self, selection: Selection, library: Library) -> None:
        self.modules: dict[int, SnapshotSet] = defaultdict(SnapshotSet)
        """By the id of each module of the library."""
        self.roots: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        self.namesakes: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        """By root: those with a package of their own under that name."""
        self.ahead = NOWHERE
        """Those that are past the version from which the upgrade starts."""
        keys = (_module.id, _module.name, _link.origin, _link.library, _link.library_version, _link.is_lent)
        query = select(*keys, joined_ids(_link.snapshot_id).label("ids"))
        query = query.join(t.snapshot_module, _link.module_id == _module.id).group_by(*keys)
        query = query.where(among(_module.top_package, map(top_package, library.roots)), selection.holds(_module.id))
        chosen = among(_link.snapshot_id.op("+")(0), selection.snapshot_ids(selection.everywhere))
        rows = [(row, root) for row in selection.rows(query.where(chosen)) if (root := library.root_of(row.name))]
        released = _released(selection, library, (row.id for row, _ in rows if row.origin == FIRST_PARTY))
        for row, root in rows:
            if row.origin != FIRST_PARTY or row.id in released:
                self.roots[root] |= selection.set_of(row.ids)
        name, new = library.version(library.new)
        old = library.version(library.old)[1] if library.old else None
        for row, root in rows:
            snapshots = selection.set_of(row.ids)
            self.modules[row.id] |= snapshots & self.roots[root]
            self.namesakes[root] |= snapshots - self.roots[root]
            held = _parsed(row.library_version) if normalized(row.library or "") == name else None
            if held and new and _is_ahead(held, old, new):
                self.ahead |= snapshots
        self.lent = SnapshotSet.union(selection.set_of(row.ids) for row, _ in rows if row.is_lent)
        """Those whose copy another environment only lent. Nothing is judged from such a copy."""
        self.any = SnapshotSet.union(self.roots.values()) - self.lent


def _is_ahead(held: Version, old: Version | None, new: Version) -> bool:
    """Whether a project's version is past the one from which the upgrade starts.

    A checkout keeps its version while it changes, so to have the new one's number proves nothing.
    """
    return held > new if old is None else old < new and held > old


def _released(selection: Selection, library: Library, module_ids: Iterable[int]) -> set[int]:
    """The modules, among these, that the library's own project has had too.

    They tell a copy of the library from a package of the same name.
    """
    sides = [side.snapshot.project for side in (library.old, library.new) if side]
    query = select(_link.module_id).join(t.module, _module.id == _link.module_id)
    query = query.join(t.snapshot, t.snapshot.c.id == _link.snapshot_id)
    query = query.join(t.project, t.project.c.id == t.snapshot.c.project_id)
    query = query.where(among(_link.module_id, module_ids), among(t.project.c.name, sides), _module.symbol_count > 0)
    return {module_id for (module_id,) in selection.rows(query)}


def _parsed(text: str | None) -> Version | None:
    try:
        return Version(text or "")
    except InvalidVersion:
        return None
