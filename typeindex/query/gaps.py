"""A question's gaps: what the index lacks to answer all that was asked.

Every gap is made here, with its description and its remedy. A question adds only a clause on what follows for it.
An answer carries its gaps, and has each among its notes, so the commands, the pages and `mcp` tell the same ones.
A gate that has a gap does not pass. Unresolved members are no gap, since every real project has them.
"""

import fnmatch
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, false, func, select

from typeindex.db import tables as t
from typeindex.db.facts import CODE, CONSTRUCTS, DIAGNOSTICS, ENTRY_POINTS, IMPORTS, SOURCES, USES, FactKind
from typeindex.db.sql import among
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.rules import Rules
from typeindex.model.text import counted, listed
from typeindex.query.losses import Loss, LossKind, MissingPackage, find_losses, find_missing_packages
from typeindex.query.records import Gap, GapKind, Scope, Snapshot

MAY_LACK: Final = "so the answer may lack some results"
_MOST_NAMED: Final = 10
_OF_CODE: Final = (IMPORTS, USES, CODE, ENTRY_POINTS, CONSTRUCTS)
"""The facts that come from a module's code, which for a stub is in the source beside it."""
_WHEN_RECORDED: Final = {
    SOURCES: ", and so does an ingest with `source=True`",
    ENTRY_POINTS: ", or says in the `problems` view why it could not",
    CONSTRUCTS: ", if typeindex runs on a Python that is new enough for the file's syntax",
}
_FETCH_REMEDY: Final = "Scan with `deps=True` or `env=`. For a package that is not declared, add `requirements=`."
_link, _module = t.snapshot_module.c, t.module.c


class Display(NamedTuple):
    """How a gap speaks of a temporary snapshot. Its index is gone when the gap is read, so no view can be named."""

    name: str
    remedy_for_losses: str


BASE: Final = Display("the base", "A commit cannot be mended, so accept this with `allow_incomplete=True`.")
WORK_TREE: Final = Display("the work tree", "Mend each, or leave it out with `exclude=`.")


class GapFinder:
    """Finds the gaps of some snapshots, within a scope's modules, origins and choice on tests.

    Each method gives an empty list if there is no such gap.
    """

    def __init__(
        self, connection: Connection, snapshots: Iterable[Snapshot], scope: Scope, display: Display | None = None
    ) -> None:
        self._connection, self._scope, self._display = connection, scope, display
        self._snapshots = {snapshot.snapshot_id: snapshot for snapshot in snapshots}

    def lost_modules(self, is_wanted: Callable[[Loss], bool] | None = None) -> list[Gap]:
        """Finds the gaps for the modules that could not be read, or that mypy did not reach or cache.

        `is_wanted` chooses the losses in the place of the scope.
        """
        by_kind: dict[LossKind, list[Loss]] = defaultdict(list)
        for loss in filter(is_wanted or self._is_in_scope, self._losses):
            by_kind[LossKind.UNREACHED if loss.is_neighbour else loss.kind].append(loss)
        return [self._gap_of_losses(kind, losses) for kind, losses in by_kind.items()]

    def _gap_of_losses(self, kind: LossKind, losses: Sequence[Loss]) -> Gap:
        ids = {loss.snapshot_id for loss in losses}
        projects, names = self._names_of(ids), listed(sorted({loss.module or loss.path for loss in losses}))
        what = (
            f"{self._names_of(ids, starts_sentence=True)} lost {counted(len(losses), 'module')} ({names}), {MAY_LACK}."
        )
        if kind is LossKind.UNCACHED:
            what = (
                f"The index lacks {counted(len(losses), 'source file')} of {projects}, {MAY_LACK}: "
                "before 1.19, mypy does not cache a file with errors."
            )
            remedy = "`scan` gets them; the `problems` view lists them as `uncached`."
        elif kind is LossKind.UNREACHED:
            what = f"mypy did not reach {names} in {projects}, {MAY_LACK}."
            remedy = "Run mypy on that code too and ingest again, or use `scan`."
        elif kind is LossKind.EMPTIED:
            remedy = "An older scan left out all the code under a leading `# type: ignore`. Scan again."
        elif self._display:
            remedy = self._display.remedy_for_losses
        else:
            remedy = "The `problems` view says why. Mend each, or exclude it if nothing imports it, and scan again."
        return self._gap("lost_module", ids, what, remedy)

    def other_losses(self) -> list[str]:
        """Notes the lost modules that are outside the scope. They are no gap, though names may lead into them."""
        imported = (loss for loss in self._losses if loss.kind in (LossKind.FAILED, LossKind.UNCACHED))
        lost = [loss for loss in imported if not self._is_in_scope(loss)]
        if not lost:
            return []
        return [
            f"{self._names_of(loss.snapshot_id for loss in lost)} lost {counted(len(lost), 'module')} outside the code "
            "in question, so some names and types may be unknown. The `problems` view says which."
        ]

    def unconfirmed_removals(self, modules: Collection[str]) -> list[Gap]:
        """Makes the gap for modules that a library's new snapshot lacks, where nothing shows that they are gone."""
        if not modules:
            return []
        what = (
            f"{self._names_of(self._snapshots)} lacks {listed(sorted(modules))}, which may be removed or only missed, "
            "so what uses that is only may_break."
        )
        remedy = "Scan that version of the library, or ingest its cache beside its sources."
        return [self._gap("missing_facts", self._snapshots, what, remedy)]

    def missing_facts(
        self, kind: FactKind, consequence: str = MAY_LACK, where: ColumnElement[bool] | None = None
    ) -> list[Gap]:
        """Finds the first-party modules without a kind of fact. `where` is a further condition on their links."""
        if FIRST_PARTY not in (self._scope.origins or [FIRST_PARTY]):
            return []
        is_wanted = self._is_own_link() if where is None else self._is_own_link() & where
        return self._missing_facts(kind, consequence, is_wanted, by_name=bool(self._scope.modules))

    def missing_facts_of(self, kind: FactKind, module_ids: Collection[int]) -> list[Gap]:
        """Finds which of the given modules lack a kind of fact, whatever their origin."""
        return self._missing_facts(kind, MAY_LACK, self._is_link() & among(_link.module_id, module_ids), by_name=False)

    def silenced_diagnostics(self, consequence: str, is_silenced: ColumnElement[bool]) -> list[str]:
        """Notes the modules whose errors the user silenced. They are no gap."""
        found = self.missing_facts(DIAGNOSTICS, consequence, is_silenced)
        return [f"{gap.description} mypy was told to ignore their errors." for gap in found]

    def _missing_facts(
        self, kind: FactKind, consequence: str, is_wanted: ColumnElement[bool], *, by_name: bool
    ) -> list[Gap]:
        keys = [_link.snapshot_id, _module.is_stub, *([_module.name] if by_name else [])]
        query = select(func.count(), *keys).join_from(t.snapshot_module, t.module, _module.id == _link.module_id)
        counts: Counter[int] = Counter()
        has_stubs = False
        for count, snapshot_id, is_stub, *name in self._connection.execute(
            query.where(is_wanted, self._lacks(kind)).group_by(*keys)
        ):
            if not name or self._matches(name[0]):
                counts[snapshot_id] += count
                has_stubs |= is_stub
        if not counts:
            return []
        modules = counted(counts.total(), "module")
        what = f"The {kind.name} of {modules} ({self._names_of(counts)}) are unknown, {consequence}."
        remedy = (
            f"`scan` records them{_WHEN_RECORDED.get(kind, '')}; `modules.{kind.flag}` says where they are missing."
        )
        if has_stubs and kind in _OF_CODE:
            remedy += " A stub counts too, since a source may lie beside it."
        return [self._gap("missing_facts", counts, what, remedy)]

    def _lacks(self, kind: FactKind) -> ColumnElement[bool]:
        """The SQL condition that a module lacks a kind of fact. A namespace package's folder lacks nothing.

        Only a scan under the current rules reads the source beside a stub. After such a scan, a stub without code has
        no source. Anywhere else, even the known imports of a stub may be only a part of them.
        """
        is_file = _link.path.like("%.py") | _module.is_stub | (_module.symbol_count > 0)
        if kind not in _OF_CODE:
            return kind.link.is_(None) & is_file
        unwalked = self._made_under(lambda rules: not rules.walks_all_code)
        may_have_source = among(_link.snapshot_id, unwalked) if unwalked else false()
        is_unread = _module.is_stub & (may_have_source | (_link.origin != FIRST_PARTY))
        return is_unread | (kind.link.is_(None) & ~_module.is_stub & is_file)

    def unmarked_secrets(self, consequence: str) -> list[Gap]:
        """Finds the snapshots that were stored before secrets were hidden, and so have no marks on them."""
        if not (ids := self._made_under(lambda rules: not rules.hides_secrets)):
            return []
        what = f"An older typeindex neither hid nor marked the secrets of {self._names_of(ids)}, {consequence}."
        return [self._gap("missing_facts", ids, what, "Scan or ingest again.")]

    def newer_columns(self, names: Collection[str], consequence: str) -> list[Gap]:
        """Finds the snapshots that were stored before these columns or views had a value."""
        if not (ids := self._made_under(lambda rules: not rules.reads_annotations)):
            return []
        what = f"An older typeindex stored no {listed(sorted(names), 6)} for {self._names_of(ids)}, {consequence}."
        return [self._gap("missing_facts", ids, what, "Scan or ingest again.")]

    def unread_templates(self, consequence: str) -> list[Gap]:
        """Finds the scans that were stored before templates, strings and configuration were searched for names."""
        if not (ids := self._made_under(lambda rules: bool(rules.mypy) and not rules.notes_spelled_names)):
            return []
        what = f"An older typeindex did not read the templates and strings of {self._names_of(ids)}, {consequence}."
        return [self._gap("missing_facts", ids, what, "Scan again.")]

    def missing_declarations(self, consequence: str = MAY_LACK) -> list[Gap]:
        """Finds the projects whose declared dependencies are unknown."""
        c = t.snapshot.c
        ids = self._connection.scalars(select(c.id).where(among(c.id, self._snapshots), ~c.has_dependencies)).all()
        if not ids:
            return []
        what = f"The declared dependencies of {self._names_of(ids)} are unknown, {consequence}."
        remedy = (
            "`scan` records them, and so does `ingest` beside a project's files; "
            "`snapshots.has_dependencies` says which."
        )
        return [self._gap("missing_facts", ids, what, remedy)]

    def unfollowed_aliases(self, consequence: str = "so coverage may be too high") -> list[Gap]:
        """Finds the snapshots that were stored before coverage followed aliases. Any one of their links shows it."""
        c = t.snapshot.c
        of_a_link = select(_link.alias_set_id).where(_link.snapshot_id == c.id).limit(1).scalar_subquery()
        query = select(c.id).where(among(c.id, self._snapshots), c.module_count > 0, of_a_link.is_(None))
        if not (ids := self._connection.scalars(query).all()):
            return []
        what = f"An older typeindex counted every alias in {self._names_of(ids)} as typed, {consequence}."
        remedy = "Scan or ingest again; `coverage.has_resolved_aliases` says where."
        return [self._gap("missing_facts", ids, what, remedy)]

    def missing_packages(
        self, names: Collection[str], consequence: str = MAY_LACK, *, needs_targets: bool = False
    ) -> list[Gap]:
        """The packages that first-party code imports and mypy did not find, if one of the `names` means them.

        A name is a dotted path that leads into the package, a glob for one, or the name under which it is installed.
        What only other platforms import has its rows, but without targets. So it counts only if one `needs_targets`.
        """
        if not names:
            return []
        installed = self._import_names(names)
        named = [
            each
            for each in self._missing_packages
            if any(each.is_meant_by(name) for name in (*names, *installed[each.snapshot_id]))
        ]
        needed, others = [each for each in named if each.is_needed], [each for each in named if not each.is_needed]
        gaps = self._not_found({each.snapshot_id for each in needed}, {each.package for each in needed}, consequence)
        if needs_targets:
            remedy = "Have the rule match `occurrences.written_path`, or scan with an `env=` that has the package."
            ids, packages = {each.snapshot_id for each in others}, {each.package for each in others}
            gaps += self._only_imported_elsewhere(ids, packages, consequence, remedy)
        return gaps

    def missing_library(self, packages: Collection[str], *, has_old: bool, is_lent: bool = False) -> list[Gap]:
        """Makes the gaps of `impact` for snapshots that import a library, and lack it or were only lent it."""
        if not self._snapshots:
            return []
        consequence = "so nothing there was judged"
        if is_lent:
            consequence = "so it was judged from the old snapshot" if has_old else consequence
            what = (
                f"Another environment only lent {listed(sorted(packages), _MOST_NAMED)} to "
                f"{self._names_of(self._snapshots)}, whose own version is unknown, {consequence}."
            )
            return [self._gap("missing_package", self._snapshots, what, _FETCH_REMEDY)]
        if has_old:
            consequence = "so only the paths that are written there were judged, from the old snapshot"
        own = [each for each in self._missing_packages if any(each.is_meant_by(package) for package in packages)]
        elsewhere = {each.snapshot_id for each in own} - {each.snapshot_id for each in own if each.is_needed}
        remedy = "Scan with an `env=` that has the package, or accept this with `allow_incomplete=True`."
        return [
            *self._not_found(self._snapshots.keys() - elsewhere, packages, consequence),
            *self._only_imported_elsewhere(elsewhere, packages, consequence, remedy),
        ]

    def unscanned_release(self, release: str, consequence: str) -> list[Gap]:
        """Makes the gap of `impact` for snapshots that have only stubs for a release which the index lacks."""
        projects = self._names_of(self._snapshots)
        what = f"The index has only stubs for {release}, which runs in {projects}, {consequence}."
        remedy = _scan_remedy(release) if "==" in release else f"Its version is unknown. {_FETCH_REMEDY}"
        return [self._gap("missing_package", self._snapshots, what, remedy)]

    def unscanned_upgrade(self, release: str) -> list[Gap]:
        """Makes the gap of `impact` for a release that an upgrade brings along, and that the index lacks."""
        projects = self._names_of(self._snapshots)
        what = (
            f"The index lacks {release}, which the upgrade brings along, so its changes were not judged in {projects}."
        )
        remedy = _scan_remedy(release) if "==" in release else "Name its new version too, with `to=`."
        return [self._gap("missing_package", self._snapshots, what, remedy)]

    def unchecked(self, cause: str, *, lacks_files: bool) -> list[Gap]:
        """Makes the gap of `impact` for snapshots that mypy did not check again."""
        what = f"mypy did not check {self._names_of(self._snapshots)} again, so only the index judged it: {cause}."
        remedy = f"{'Scan it as it is now' if lacks_files else 'Mend that'}, or accept this with `recheck=False`."
        return [self._gap("missing_facts", self._snapshots, what, remedy)]

    def compared_stubs(self, releases: Collection[str]) -> list[Gap]:
        """Makes the gap for a side of a comparison that holds the compared releases as added stubs."""
        if not releases:
            return []
        what = (
            f"The scan of {self._names_of(self._snapshots)} read added stubs for {listed(sorted(releases))}, "
            "so the stubs were compared, and a change in the code that runs may be missed."
        )
        remedy = "Compare the releases themselves: `typeindex scan --install` adds each."
        return [self._gap("missing_package", self._snapshots, what, remedy)]

    def _not_found(self, snapshot_ids: Collection[int], packages: Iterable[str], consequence: str) -> list[Gap]:
        if not snapshot_ids:
            return []
        names = listed(sorted(packages), _MOST_NAMED)
        what = f"mypy did not find {names} in {self._names_of(snapshot_ids)}, {consequence}."
        return [self._gap("missing_package", snapshot_ids, what, _FETCH_REMEDY)]

    def _only_imported_elsewhere(
        self, snapshot_ids: Collection[int], packages: Iterable[str], consequence: str, remedy: str
    ) -> list[Gap]:
        if not snapshot_ids:
            return []
        what = (
            f"{self._names_of(snapshot_ids)} imports {listed(sorted(packages), _MOST_NAMED)} only dynamically, or for "
            f"another platform or Python, and mypy did not find it, {consequence}."
        )
        return [self._gap("missing_package", snapshot_ids, what, remedy)]

    def missing_entry_points(self, kinds: Sequence[str]) -> list[Gap]:
        """Makes the gap for a search from entry points of some kinds, or of any, where the scope has none."""
        if not self._snapshots:
            return []
        kind, projects = " or ".join(kinds) or "entry point", self._names_of(self._snapshots)
        what = f"No {kind} is known in the chosen code of {projects}, so there was nothing to start from."
        remedy = "If typeindex does not know the framework, give the handlers' module or names as `from_=`."
        return [self._gap("missing_facts", self._snapshots, what, remedy)]

    def unread_framework(self, kind: str, framework: str, ids: Collection[int]) -> list[Gap]:
        """Makes the gap for a framework that some snapshots use, and whose entry points of a kind are not found."""
        what = f"The {kind}s that {framework} may start in {self._names_of(ids)} are unknown, {MAY_LACK}."
        return [self._gap("missing_facts", ids, what, "Give the handlers' module or names as `from_=`.")]

    def unscanned_library(self, requirement: str, cause: str) -> list[Gap]:
        """Makes the gap for a library whose code a question was told to scan, and could not."""
        what = (
            f"{requirement}, which {self._names_of(self._snapshots)} needs, could not be scanned, {MAY_LACK}: {cause}"
        )
        remedy = "Scan that release yourself, with `install=` or `package=`."
        return [self._gap("missing_package", self._snapshots, what, remedy)]

    def unfound_packages(self) -> list[str]:
        """Lists the packages that first-party code imports on this platform, and that mypy did not find."""
        return sorted({each.package for each in self._missing_packages if each.is_needed})

    @cached_property
    def _missing_packages(self) -> list[MissingPackage]:
        return find_missing_packages(self._connection, self._snapshots, self._is_own_link())

    def _import_names(self, names: Iterable[str]) -> dict[int, list[str]]:
        """Finds the top-level modules of the dependencies with these names, by snapshot: `yaml` for `PyYAML`."""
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
        return find_losses(self._connection, self._snapshots)

    def _is_in_scope(self, loss: Loss) -> bool:
        scope = self._scope
        return (
            loss.origin in (scope.origins or [FIRST_PARTY])
            and (scope.tests or not loss.is_test)
            and (any(map(loss.matches, scope.modules)) if scope.modules else not loss.is_neighbour)
        )

    def _made_under(self, is_wanted: Callable[[Rules], bool]) -> list[int]:
        """The ids of the snapshots whose rules are as wanted."""
        return [id_ for id_, snapshot in self._snapshots.items() if is_wanted(Rules.parse(snapshot.rules))]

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

    def _names_of(self, snapshot_ids: Iterable[int], *, starts_sentence: bool = False) -> str:
        if self._display:
            return self._display.name.capitalize() if starts_sentence else self._display.name
        return listed([_name_of(snapshot) for snapshot in self._sorted(snapshot_ids)], _MOST_NAMED)

    def _gap(self, kind: GapKind, snapshot_ids: Iterable[int], description: str, remedy: str) -> Gap:
        projects = dict.fromkeys(snapshot.project for snapshot in self._sorted(snapshot_ids))
        return Gap(kind, () if self._display else tuple(projects), description, remedy)


def _scan_remedy(release: str) -> str:
    return f"Run `typeindex scan --install '{release}' --no-current`."


def _name_of(snapshot: Snapshot) -> str:
    if snapshot.is_current:
        return snapshot.project
    return f"{snapshot.project}@{snapshot.label}" if snapshot.label else f"{snapshot.project} (@{snapshot.snapshot_id})"
