"""A question's gaps: what the index lacks to answer all that was asked.

Every gap is found and worded here. An answer carries its gaps, and has each among its notes, so the commands, the
pages and `mcp` tell the same ones. A gate that has a gap does not pass. Unresolved members are no gap, since every real
project has them.
"""

import fnmatch
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, func, select

from typeindex.analysis.slots import missing_package, parents
from typeindex.analysis.visibility import top_package
from typeindex.db import tables as t
from typeindex.db.facts import SOURCES, FactKind
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY, STDLIB, THIRD_PARTY
from typeindex.model.paths import is_test_module, origin_of
from typeindex.model.text import counted, listed
from typeindex.query.records import Gap, GapKind, Scope, Snapshot

MAY_LACK: Final = "so the answer may lack some results"
_MOST_NAMED: Final = 10
_UNCACHED: Final = "uncached"
_SOURCES: Final = (".py", ".pyi")
_link, _module, _problem = t.snapshot_module.c, t.module.c, t.problem.c


class Loss(NamedTuple):
    """A file that a snapshot lacks. If nothing shows its `origin`, it counts as first-party."""

    snapshot_id: int
    path: str
    module: str | None
    code: str
    origin: str

    @property
    def is_test(self) -> bool:
        return self.origin == FIRST_PARTY and is_test_module(self.module or "", self.path)


def is_within(name: str, package: str) -> bool:
    return name == package or name.startswith(f"{package}.")


class GapFinder:
    """Finds the gaps of some snapshots, within a scope's modules, origins and choice on tests.

    Each method gives an empty list if there is no such gap.
    """

    def __init__(self, connection: Connection, snapshots: Iterable[Snapshot], scope: Scope) -> None:
        self._connection, self._scope = connection, scope
        self._snapshots = {snapshot.snapshot_id: snapshot for snapshot in snapshots}

    def lost_modules(self, is_wanted: Callable[[Loss], bool] | None = None) -> list[Gap]:
        """The modules that could not be read, or that mypy did not cache. `is_wanted` replaces the scope."""
        losses = list(filter(is_wanted or self._is_in_scope, self._losses))
        gaps = []
        if lost := [loss for loss in losses if loss.code != _UNCACHED]:
            ids = {loss.snapshot_id for loss in lost}
            names = listed(sorted({loss.module or loss.path for loss in lost}))
            what = f"{self._named(ids)} lost {counted(len(lost), 'module')} ({names}), {MAY_LACK}."
            remedy = "The `problems` view says why. Mend or exclude each, and scan or ingest again."
            gaps.append(self._gap("lost_module", ids, what, remedy))
        if uncached := [loss.snapshot_id for loss in losses if loss.code == _UNCACHED]:
            what = (
                f"The index lacks {counted(len(uncached), 'source file')} of {self._named(uncached)}, {MAY_LACK}: "
                "before 1.19, mypy does not cache a file with errors."
            )
            remedy = "`scan` gets them; the `problems` view lists them as `uncached`."
            gaps.append(self._gap("lost_module", uncached, what, remedy))
        return gaps

    def other_losses(self) -> list[str]:
        """A note on the lost modules that are outside the scope. They are no gap, though names may lead into them."""
        lost = [loss for loss in self._losses if not self._is_in_scope(loss)]
        if not lost:
            return []
        return [
            f"{self._named(loss.snapshot_id for loss in lost)} lost {counted(len(lost), 'module')} outside the code "
            "in question, so some names and types may be unknown. The `problems` view says which."
        ]

    def missing_facts(
        self, kind: FactKind, consequence: str = MAY_LACK, where: ColumnElement[bool] | None = None
    ) -> list[Gap]:
        """The first-party source modules without a kind of fact. `where` is a further condition on their links.

        A stub and the folder of a namespace package have no code, and so lack nothing.
        """
        scope = self._scope
        if FIRST_PARTY not in (scope.origins or [FIRST_PARTY]):
            return []
        keys = [_link.snapshot_id, *([_module.name] if scope.modules else [])]
        query = select(func.count(), *keys).join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
        query = query.where(self._is_own_link(), kind.link.is_(None), *([] if where is None else [where]))
        query = query.where(~_module.is_stub, _link.path.like("%.py") | (_module.symbol_count > 0))
        counts: Counter[int] = Counter()
        for count, snapshot_id, *name in self._connection.execute(query.group_by(*keys)):
            if not name or self._matches(name[0]):
                counts[snapshot_id] += count
        if not counts:
            return []
        modules = counted(counts.total(), "module")
        what = f"The {kind.name} of {modules} ({self._named(counts)}) are unknown, {consequence}."
        others = ", and so does an ingest with `source=True`" if kind is SOURCES else ""
        remedy = f"`scan` records them{others}; `modules.{kind.flag}` says where they are missing."
        return [self._gap("missing_facts", counts, what, remedy)]

    def missing_declarations(self, consequence: str = MAY_LACK) -> list[Gap]:
        """The projects whose declared dependencies are unknown."""
        c = t.snapshot.c
        ids = self._connection.scalars(select(c.id).where(among(c.id, self._snapshots), ~c.has_dependencies)).all()
        if not ids:
            return []
        what = f"The declared dependencies of {self._named(ids)} are unknown, {consequence}."
        remedy = (
            "`scan` records them, and so does `ingest` beside a project's files; "
            "`snapshots.has_dependencies` says which."
        )
        return [self._gap("missing_facts", ids, what, remedy)]

    def unfollowed_aliases(self, consequence: str = "so coverage may be too high") -> list[Gap]:
        """The snapshots that were stored before coverage followed aliases. One link tells for all of a snapshot's."""
        c = t.snapshot.c
        of_a_link = select(_link.alias_set_id).where(_link.snapshot_id == c.id).limit(1).scalar_subquery()
        query = select(c.id).where(among(c.id, self._snapshots), c.module_count > 0, of_a_link.is_(None))
        if not (ids := self._connection.scalars(query).all()):
            return []
        what = f"An older typeindex counted every alias in {self._named(ids)} as typed, {consequence}."
        remedy = "Scan or ingest again; `coverage.has_resolved_aliases` says where."
        return [self._gap("missing_facts", ids, what, remedy)]

    def missing_packages(self, names: Collection[str], consequence: str = MAY_LACK) -> list[Gap]:
        """The packages that first-party code imports and mypy did not find, if one of the `names` means them.

        A name is a dotted path that leads into the package, or the name under which it is installed.
        """
        if not names:
            return []
        installed = self._import_names(names)
        named = [
            (snapshot_id, package)
            for snapshot_id, package, namespaces in self._unfound()
            if any(is_within(name, package) or name in namespaces for name in (*names, *installed[snapshot_id]))
        ]
        return self.package_not_found({id_ for id_, _ in named}, {package for _, package in named}, consequence)

    def package_not_found(
        self, snapshot_ids: Collection[int], packages: Iterable[str], consequence: str, *, is_lent: bool = False
    ) -> list[Gap]:
        """For a question that has itself worked out where a package is missing, or was only lent."""
        if not snapshot_ids:
            return []
        names, projects = listed(sorted(packages), _MOST_NAMED), self._named(snapshot_ids)
        what = (
            f"Another environment only lent {names} to {projects}, whose own version is unknown, {consequence}."
            if is_lent
            else f"mypy did not find {names} in {projects}, {consequence}."
        )
        return [self._gap("missing_package", snapshot_ids, what, "Scan with `deps=True` or `env=`.")]

    def unfound_packages(self) -> list[str]:
        """All that first-party code imports and mypy did not find."""
        return sorted({package for _, package, _ in self._unfound()})

    def _unfound(self) -> list[tuple[int, str, list[str]]]:
        """Each missing package with its snapshot's id, and with the namespace packages that it would be in."""
        c = t.import_.c
        query = select(_link.snapshot_id, c.imported).distinct()
        query = query.join_from(t.snapshot_module, t.import_, c.set_id == _link.import_set_id)
        imports = self._connection.execute(query.where(self._is_own_link(), c.is_suppressed)).all()
        paths: dict[int, dict[str, str]] = defaultdict(dict)
        wanted = {part for _, imported in imports for part in (*parents(imported), imported)}
        held = select(_link.snapshot_id, _module.name, _link.path)
        held = held.join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
        for snapshot_id, name, path in self._connection.execute(
            held.where(self._is_link(), among(_module.name, wanted))
        ):
            paths[snapshot_id][name] = path
        missing = {(id_, missing_package(name, paths[id_])) for id_, name in imports if name not in paths[id_]}
        return [
            (id_, package, [part for part in parents(package) if not paths[id_][part].endswith(_SOURCES)])
            for id_, package in missing
        ]

    def _import_names(self, names: Iterable[str]) -> dict[int, list[str]]:
        """For each snapshot, the top-level modules of its dependencies of these names: `yaml` for `PyYAML`."""
        c = t.dependency.c
        spelled = {name.lower().replace("_", "-").replace(".", "-") for name in names}
        query = select(c.snapshot_id, c.import_names).where(
            among(c.snapshot_id, self._snapshots), among(c.name, spelled)
        )
        found: dict[int, list[str]] = defaultdict(list)
        for snapshot_id, import_names in self._connection.execute(query):
            found[snapshot_id] += (import_names or "").split()
        return found

    @cached_property
    def _losses(self) -> list[Loss]:
        query = select(_problem.snapshot_id, _problem.path, _problem.module, _problem.code)
        is_loss = (_problem.severity == "error") | (_problem.code == _UNCACHED)
        rows = self._connection.execute(query.where(among(_problem.snapshot_id, self._snapshots), is_loss)).all()
        origins: dict[tuple[int, str], str] = {}
        if tops := {top_package(row.module) for row in rows if row.module and row.code != _UNCACHED}:
            held = select(_link.snapshot_id, _module.top_package, _link.origin).distinct()
            held = held.join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
            held = held.where(among(_link.snapshot_id, {row.snapshot_id for row in rows}))
            for snapshot_id, top, origin in self._connection.execute(held.where(among(_module.top_package, tops))):
                if origins.get((snapshot_id, top)) != FIRST_PARTY:
                    origins[snapshot_id, top] = origin

        def origin_of_loss(snapshot_id: int, path: str, module: str | None, code: str) -> str:
            """A source file's path tells it. An entry of a cache goes by the rest of its package."""
            top = top_package(module or "")
            known = origins.get((snapshot_id, top))
            if code == _UNCACHED or known == FIRST_PARTY:
                return FIRST_PARTY
            if path.endswith(_SOURCES):
                is_installed = origin_of(module or "", path) == THIRD_PARTY
                is_subject = self._snapshots[snapshot_id].is_library and not known
                return THIRD_PARTY if is_installed and not is_subject else FIRST_PARTY
            return known or (STDLIB if top in sys.stdlib_module_names else FIRST_PARTY)

        return [Loss(id_, path, name, code, origin_of_loss(id_, path, name, code)) for id_, path, name, code in rows]

    def _is_in_scope(self, loss: Loss) -> bool:
        scope = self._scope
        return (
            loss.origin in (scope.origins or [FIRST_PARTY])
            and (scope.tests or not loss.is_test)
            and (loss.module is None or self._matches(loss.module))
        )

    def _matches(self, module: str) -> bool:
        return not self._scope.modules or any(fnmatch.fnmatchcase(module, glob) for glob in self._scope.modules)

    def _is_link(self) -> ColumnElement[bool]:
        return among(_link.snapshot_id, self._snapshots)

    def _is_own_link(self) -> ColumnElement[bool]:
        is_own: ColumnElement[bool] = self._is_link() & (_link.origin == FIRST_PARTY)
        if all(snapshot.is_current for snapshot in self._snapshots.values()):
            current = t.current_module.c  # This copy of the links has an index on the origin.
            is_own = and_(is_own, *(current[name] == _link[name] for name in ("snapshot_id", "module_id", "origin")))
        return is_own if self._scope.tests else is_own & ~_link.is_test

    def _sorted(self, snapshot_ids: Iterable[int]) -> Sequence[Snapshot]:
        return sorted((self._snapshots[id_] for id_ in set(snapshot_ids)), key=lambda s: (s.project, s.snapshot_id))

    def _named(self, snapshot_ids: Iterable[int]) -> str:
        return listed([_name_of(snapshot) for snapshot in self._sorted(snapshot_ids)], _MOST_NAMED)

    def _gap(self, kind: GapKind, snapshot_ids: Iterable[int], description: str, remedy: str) -> Gap:
        projects = dict.fromkeys(snapshot.project for snapshot in self._sorted(snapshot_ids))
        return Gap(kind, tuple(projects), description, remedy)


def _name_of(snapshot: Snapshot) -> str:
    if snapshot.is_current:
        return snapshot.project
    return f"{snapshot.project}@{snapshot.label}" if snapshot.label else f"{snapshot.project} (@{snapshot.snapshot_id})"
