"""`Index.internal`: what only our own pages, tools and commands need of an index. It can change with any release."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from threading import Event

from packaging.utils import canonicalize_name

from typeindex.api.index import Index
from typeindex.api.questions import EVERYTHING
from typeindex.change.records import ImpactAnswer
from typeindex.db import user_sql
from typeindex.db.facts import FactKind
from typeindex.model.permalinks import Permalinks
from typeindex.quality import coverage, slot_search
from typeindex.quality.slot_records import ListedSlot, SlotFilter
from typeindex.query.dashboard import absence, definitions, dependents, deprecated, fleet, packages, snapshots
from typeindex.query.dashboard.records import (
    Dependents,
    DeprecatedUses,
    Details,
    Holder,
    Listing,
    ListPage,
    LostModule,
    NameIn,
    Package,
    Record,
    Release,
    Window,
)
from typeindex.query.navigate import show
from typeindex.query.records import Answer, Definition, Scope, Snapshot
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection


class Internal:
    """The methods of an index that are no promise. Like the public ones, they never give out a connection."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._database = index._database

    # For servers

    @property
    def is_sqlite(self) -> bool:
        return self._database.is_local

    def serving(self, abandoned: Event | None = None) -> AbstractContextManager[None]:
        """Wraps one request, whose reading stops once it is `abandoned`.

        A SQLite file is closed while there is none, so that it can be replaced.
        """
        return self._database.serving(abandoned)

    def traceback_of(self, error: BaseException) -> str:
        """Describes an error for a log, without the database's password."""
        return self._database.traceback_of(error)

    # SQL text

    def parameter_names(self, sql: str) -> list[str]:
        """The `:name` parameters that `Index.sql` needs for a query, in their order."""
        return user_sql.parameter_names(sql)

    def sql_tokens(self, sql: str) -> list[str]:
        """The words, quoted texts, parameters and operators of a query."""
        return user_sql.tokens(sql)

    # Snapshots

    def gap_notes(
        self,
        scope: Scope = EVERYTHING,
        needs: Mapping[FactKind, str] | None = None,
        snapshot_ids: Collection[int] | None = None,
    ) -> Sequence[str]:
        """The notes that every answer in the scope has, for figures that come from SQL and so bring none.

        `needs` adds notes on missing facts: it has each kind that the page reads, with what follows where that is
        missing. `snapshot_ids` has the snapshots that it reads them from, if that is not the whole scope.
        """
        with self._selecting(scope) as selection:
            return snapshots.gap_notes(selection, needs or {}, snapshot_ids)

    def dated_ids(self, among: Iterable[Snapshot]) -> set[int]:
        """The ids of the snapshots whose time was given, and so is not just that of the ingest."""
        with self._database.reading() as connection:
            return snapshots.dated_ids(connection, (snapshot.snapshot_id for snapshot in among))

    def permalinks(self, snapshot: str) -> Permalinks | None:
        """The commit that has a snapshot's own files, if that is known."""
        with self._database.reading() as connection:
            return snapshots.permalinks(connection, inventory.find_snapshot(connection, snapshot).snapshot_id)

    def own_paths(self, snapshot: str) -> set[str]:
        """The paths of a snapshot's first-party modules. That of a namespace package is a folder."""
        with self._database.reading() as connection:
            return snapshots.own_paths(connection, inventory.find_snapshot(connection, snapshot).snapshot_id)

    def third_party_modules(self, snapshot: Snapshot) -> list[Record]:
        """Rows of `module`, `top_package`, `library`, `library_version` and `is_lent`."""
        return packages.third_party_modules(self._index, snapshot)

    def dependencies(self, snapshot: Snapshot) -> list[Record]:
        """A snapshot's rows of the view `dependencies`, without the stubs packages."""
        return packages.dependencies(self._index, snapshot)

    # All current snapshots

    def library_projects(self) -> set[str]:
        """The names of the projects that are libraries."""
        with self._database.reading() as connection:
            return fleet.library_projects(connection)

    def package_versions(self) -> list[Record]:
        """Counts the `projects`, `importers` and `own_importers` of each `library` and `version`."""
        return fleet.package_versions(self._index)

    def missing_packages(self) -> Listing:
        """Counts the projects that import each package which mypy did not find."""
        return fleet.missing_packages(self._index)

    def snapshots_lacking(self, package: str) -> set[int]:
        """The ids of the snapshots that `missing_packages` counts for a package."""
        return fleet.snapshots_lacking(self._index, package)

    def deprecated_names(self) -> Listing:
        """Counts the users of each deprecated name. It has a row for each message, since versions can differ."""
        return deprecated.deprecated_names(self._index)

    def deprecated_uses(self, name: str, project: str | None, message: str | None) -> DeprecatedUses:
        """The projects, modules and lines that `deprecated_names` counts for a name."""
        return deprecated.deprecated_uses(self._index, name, project, message)

    # One package

    def own_snapshots(self, name: str) -> Sequence[Snapshot]:
        """The snapshots of the projects whose name is a spelling of a distribution's."""
        projects = packages.projects_named(self._index, name)
        return self._index.snapshots(*projects) if projects else []

    def find_package(self, name: str, near: Snapshot | None) -> Package:
        """What a package's name means. That of a stubs package means its library. `near` is searched first."""
        from typeindex.source.packages import described_by

        own = self.own_snapshots(name)
        if found := packages.find_package(self._index, name, own, near):
            return found
        if "-" in name and (library := described_by(canonicalize_name(name))):
            return self.find_package(library, near)
        return Package(name, [name], False, own)

    def releases(self, package: Package) -> list[Release]:
        """The versions of a package that some snapshot shows, oldest first."""
        return packages.releases(self._index, package)

    def held_version(self, snapshot: Snapshot, names: Sequence[str]) -> str | None:
        """The one library of a snapshot that has the top packages of these names, such as `click 8.1.8`."""
        return packages.held_version(self._index, snapshot, names)

    def projects_on_old_side(self, answer: ImpactAnswer) -> Sequence[str]:
        """The projects that `impact` judged from its old snapshot's version, and not from an earlier one."""
        return answer._on_old_side

    def dependents(self, which: Dependents) -> list[Record]:
        """Lists the projects, ours first. A `relation` is `direct`, `indirect`, `unversioned` or `missing`.

        `unversioned` is for modules that no known package installed. The others too may lack a `version`.
        """
        return dependents.projects(self._index, which)

    def holder_ids(self, which: Dependents) -> set[int]:
        """The snapshot ids of the dependents that have or pin the package."""
        return dependents.holder_ids(self._index, which)

    def import_lines(self, which: Dependents) -> Listing:
        """The lines at which the dependents import the package."""
        return dependents.import_lines(self._index, which)

    def used_apis(self, which: Dependents) -> Listing:
        """Counts the uses of the package's definitions in the dependents' code. An import is no use."""
        return dependents.apis(self._index, which)

    def api_users(self, which: Dependents, api: str) -> Listing:
        """Counts each dependent's uses of one definition."""
        return dependents.api_users(self._index, which, api)

    def api_lines(self, which: Dependents, api: str, *, in_tests: bool) -> Listing:
        """The lines that use one definition, either in the dependents' tests or in their other code."""
        return dependents.api_lines(self._index, which, api, in_tests=in_tests)

    # One name

    def show(self, name: str, scope: Scope, prefers_module: bool) -> Answer[Definition]:
        """`Index.show`, which can be told to prefer a module to a definition of the same name."""
        with self._selecting(scope) as selection:
            return show.show(selection, name, prefers_module)

    def holders(self, name: str, scope: Scope, prefers_module: bool) -> Answer[Holder]:
        """The snapshots that have what `show` finds, in the order of their projects."""
        with self._selecting(scope) as selection:
            return definitions.holders(selection, name, prefers_module)

    def details(self, holder: Holder) -> Details:
        """What one snapshot knows of a definition beyond its stub."""
        with self._database.reading() as connection:
            return definitions.details(connection, holder.snapshot.snapshot_id, holder.target)

    def namesake_kinds(self, name: str, scope: Scope) -> list[str]:
        """The kinds of all that a name means, if one of those is a module."""
        with self._selecting(scope) as selection:
            return definitions.namesake_kinds(selection, name)

    def losses(self, name: str, scope: Scope) -> list[LostModule]:
        """The snapshots' losses of the module that has this name, or that would define it."""
        with self._selecting(scope) as selection:
            return absence.losses(selection, name)

    def is_referred_to(self, name: str, scope: Scope) -> bool:
        """Whether some code has the name, even if nothing defines it."""
        with self._selecting(scope) as selection:
            return absence.is_referred_to(selection, name)

    # Many names

    def known_definitions(self, fullnames: Iterable[str], snapshot: str | None) -> set[str]:
        """The full names that the snapshot defines. Without one, those that some current snapshot defines."""
        with self._database.reading() as connection:
            snapshot_id = inventory.find_snapshot(connection, snapshot).snapshot_id if snapshot else None
            return definitions.known_definitions(connection, fullnames, snapshot_id)

    def known_paths(self, paths: Iterable[NameIn]) -> set[NameIn]:
        """The dotted paths that lead to a module or a definition, each in its own snapshot."""
        if not (asked := set(paths)):
            return set()
        with self._selecting(Scope(snapshots=sorted({f"@{path.snapshot_id}" for path in asked}))) as selection:
            return asked.intersection(definitions.known_paths(selection, {path.name for path in asked}))

    def overload_counts(self, fullnames: Iterable[str], snapshot: Snapshot) -> dict[str, int]:
        """Counts the overloads of each of the functions that has some."""
        with self._database.reading() as connection:
            return definitions.overload_counts(connection, fullnames, snapshot.snapshot_id)

    # Slots

    def all_slots(self, scope: Scope, wanted: SlotFilter) -> list[ListedSlot]:
        """The slots that `Index.coverage` counts, in a scope of one snapshot."""
        with self._selecting(coverage.covered(scope)) as selection:
            return slot_search.all_slots(selection, wanted)

    def page_of_slots(self, scope: Scope, wanted: SlotFilter, window: Window) -> ListPage:
        """One page of `all_slots`, for which only the modules on it are read. It does not sort or filter."""
        with self._selecting(coverage.covered(scope)) as selection:
            return slot_search.page_of_slots(selection, wanted, window)

    @contextmanager
    def _selecting(self, scope: Scope) -> Iterator[Selection]:
        with self._database.reading() as connection:
            yield Selection(connection, scope)
