"""Works out what is asked, runs the search, and says what it found and what it did not look into."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from typeindex.db import tables as t
from typeindex.db.facts import CODE, ENTRY_POINTS
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import ABSENT
from typeindex.errors import InputError, UnknownNameError
from typeindex.model.choices import MODULE
from typeindex.model.entry_points import UNREAD_FRAMEWORKS, EntryKind
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.model.paths import is_within_any, top_package
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.text import counted, listed
from typeindex.query.gaps import GapFinder
from typeindex.query.reach.facts import Facts, within
from typeindex.query.reach.graph import Graph
from typeindex.query.reach.nodes import Node, Part
from typeindex.query.reach.programs import File, Library, Programs
from typeindex.query.reach.search import Search
from typeindex.query.records import Answer, Reach, Scope, Snapshot
from typeindex.query.references.occurrences import merged, where_public
from typeindex.query.references.written_names import look_up
from typeindex.query.resolve.names import Names
from typeindex.query.scope.selection import Selection

DEFINITION: Final = "definition"
"""The kind of a row for a name in `--from` that is no entry point."""
_ORDER: Final = (DEFINITION, *EntryKind)
_PARTS: Final[dict[str, tuple[Part, ...]]] = {
    EntryKind.MODULE: (Part.TOP_LEVEL, Part.KEEPING),
    EntryKind.SCRIPT: (Part.DEFINITION, Part.GROUP, Part.MAIN, Part.TOP_LEVEL, Part.IMPORT, Part.KEEPING),
}
"""The nodes at which an entry point of a kind starts, if those are more than its definition."""
_NOT_SEEN: Final = (
    "Not looked into: names that are computed at run time or written in configuration, native code, "
    "the standard library's own calls, and the entry points of frameworks that typeindex does not know."
)


def reach(asked: Selection, name: str, from_: Sequence[str]) -> Answer[Reach]:
    if set(asked.scope.origins) - {FIRST_PARTY}:
        raise InputError("entry points are in first-party code only, so `origins=` cannot name another.")
    return _Question(asked, name).answer(from_)


def missing_libraries(asked: Selection, name: str) -> list[tuple[Snapshot, Library]]:
    """The libraries through which each project may get to a name, and that the index lacks at its version."""
    programs = Programs(asked)
    try:
        return _Question(asked, name, programs).unscanned()
    except UnknownNameError:  # The name may be one that only the library's own code has.
        return _unscanned(asked, programs, [name], is_stdlib=False)


def _unscanned(
    asked: Selection, programs: Programs, names: Sequence[str], is_stdlib: bool
) -> list[tuple[Snapshot, Library]]:
    found = ((each, it) for each in asked.snapshots for it in programs.leading_to(each, names, is_stdlib))
    return [(snapshot, library) for snapshot, library in found if not library.scanned]


class _Found(NamedTuple):
    """A row in one project."""

    row: Reach
    project: SnapshotSet
    possible_steps: int

    @property
    def order(self) -> tuple[object, ...]:
        """Sorts the surest rows first, and then by kind."""
        row = self.row
        kind = _ORDER.index(row.kind)
        return self.possible_steps, kind, row.detail or "", row.fullname, row.location or "", row.steps


class _Question:
    """One name, with the definitions that it stands for."""

    def __init__(self, asked: Selection, name: str, programs: Programs | None = None) -> None:
        self._asked, self._name = asked, name.strip()
        self._programs = programs = programs or Programs(asked)
        self._modules = None if asked.wanted_modules is None else set(asked.wanted_modules.values())
        self._facts = Facts(programs)
        self._names = Names(programs.selection)
        try:
            written = look_up(self._names, name)
        except UnknownNameError as error:
            if libraries := sorted({str(it) for _, it in _unscanned(asked, programs, [self._name], False)}):
                hint = f"If it is inside {listed(libraries)}, `scan_libraries=True` adds that code."
                raise UnknownNameError(f"the index knows no name {self._name!r}. {hint}", error.suggestions) from None
            raise
        self._fullnames = sorted(written.fullnames)
        self._is_stdlib = any(it.module_id and programs.is_stdlib(it.module_id) for it in written.targets)
        self._targets: dict[Node, SnapshotSet] = defaultdict(SnapshotSet)
        self._paths = dict.fromkeys(written.paths, self._fullnames[0]) | {it: it for it in self._fullnames}
        for target in written.targets:
            # A project may write the path of a definition that only another snapshot has.
            everywhere = programs.users(programs.selection.everywhere)
            self._targets[Node(target.fullname)] = everywhere
            if target.kind == MODULE:
                self._targets[Node(target.fullname, Part.IMPORT)] = everywhere
            if target.kind in (MODULE, SymbolKind.CLASS):
                inside = self._facts.defined_where(within(t.symbol.c.fullname, target.fullname))
                for fullname, versions in inside.items():
                    if any(each.kind in (*FUNCTION_KINDS, SymbolKind.CLASS) for each in versions):
                        self._targets[Node(fullname)] = SnapshotSet.union(each.projects for each in versions)
            if target.kind == ABSENT:
                below = self._facts.paths_below(target.fullname)
                self._targets |= {Node(path): everywhere for path in below}
                self._paths |= {path: path for path in below}

    def unscanned(self) -> list[tuple[Snapshot, Library]]:
        return _unscanned(self._asked, self._programs, [self._name, *self._fullnames], self._is_stdlib)

    def answer(self, from_: Sequence[str]) -> Answer[Reach]:
        asked = self._asked
        kinds = {each for each in from_ if each in _ORDER[1:]}
        sources = [found for each in from_ if each not in kinds for found in self._source(each)]
        self._graph = Graph(self._programs, self._facts, {node.name for node in self._targets}, self._paths)
        self._graph.explore(self._targets)
        self._in_use = Search(self._graph, self._targets, under_test=False)
        self._under_test = self._in_use
        if asked.scope.tests and any(step.needs_tests for steps in self._graph.steps.values() for step in steps):
            self._under_test = Search(self._graph, self._targets, under_test=True)
        found = list(self._rows(sources))
        wanted = [
            each for each in found if not from_ or each.row.kind in kinds or is_within_any(each.row.fullname, sources)
        ]
        keys = {each.order: each.row for each in wanted}
        ordered = merged(((each.order, each.project) for each in wanted), asked.rows_needed)
        rows = [replace(keys[key], projects=self._programs.selection.projects(where)) for key, where in ordered]
        self._add_gaps()
        for kind in UNREAD_FRAMEWORKS:
            if not from_ or kind in kinds:
                self._add_gaps_of_frameworks(kind)
        if not wanted and not sources:
            self._add_gap_of_no_start(kinds)
        others = Counter(row.kind for row in {each.row for each in found} - {each.row for each in wanted})
        counts_tests = asked.scope.tests and (not kinds or EntryKind.TEST in kinds)
        ends = self._dead_ends(sources, certain_only=bool(wanted), counts_tests=counts_tests)
        asked.notes += self._notes(bool(wanted), others, ends, counts_tests)
        return asked.answer(rows)

    def _source(self, text: str) -> list[str]:
        if text.removesuffix("s") in _ORDER[1:] and not self._names_a_module(text):
            raise UnknownNameError(f"{text!r} is no kind of entry point.", [text.removesuffix("s")])
        try:
            return sorted({target.fullname for target in self._names.find(text)})
        except UnknownNameError as error:
            if self._facts.in_entry_sets(t.start.c.fullname, [text]):
                return [text]
            close = [*difflib.get_close_matches(text, _ORDER[1:]), *error.suggestions]
            message = f"{text!r} is no name that the index knows, and no kind of entry point: {', '.join(_ORDER[1:])}."
            raise UnknownNameError(message, close[:3]) from None

    def _names_a_module(self, text: str) -> bool:
        return any(target.kind == MODULE for target in Catalog(self._programs.selection).resolve(text))

    def _rows(self, sources: Sequence[str]) -> Iterator[_Found]:
        """A row for each entry point that the search met and that the scope admits, and for each of the `sources`."""
        programs, scope, met = self._programs, self._asked.scope, self._under_test.met
        starts = self._facts.in_entry_sets(t.start.c.fullname, {node.name for node in met})
        public = where_public(programs.selection, (row.fullname for row, _ in starts)) if scope.public else None
        for row, file in starts:
            project = programs.own(file.snapshot_id)
            if not (row.fullname in sources or self._is_in_scope(file)):
                continue
            parts = _PARTS.get(row.kind, (Part.DEFINITION,)) + ((Part.IMPORT,) if row.fullname in sources else ())
            detail = f"{file.path}::{row.detail}" if row.kind == EntryKind.TEST else row.detail
            if public is None or public[row.fullname] & project:
                start = Reach(row.kind, detail, row.fullname, True, "", (), f"{file.path}:{row.line}", ())
                yield from self._with_path(start, parts, project, file.is_test)
        for name in sorted({*sources, *self._functions_in(sources)}):
            start = Reach(DEFINITION, None, name, True, "", (), None, ())
            for project in map(SnapshotSet.only, met.get(Node(name), NOWHERE) - self._graph.started[name]):
                yield from self._with_path(start, [Part.DEFINITION], project, self._graph.is_in_tests(name, project))

    def _is_in_scope(self, file: File) -> bool:
        return (self._asked.scope.tests or not file.is_test) and (self._modules is None or file.module in self._modules)

    def _functions_in(self, sources: Sequence[str]) -> Iterator[str]:
        """The functions of the classes and modules among the `sources` that lead to a target."""
        for name, versions in self._graph.defined.items():
            is_inside = Node(name) not in self._targets and is_within_any(name, sources)
            if is_inside and any(each.kind in FUNCTION_KINDS for each in versions):
                yield name

    def _with_path(self, start: Reach, parts: Sequence[Part], project: SnapshotSet, is_test: bool) -> Iterator[_Found]:
        """Completes the row of an entry point in one project, if it gets to the target."""
        search = self._under_test if is_test else self._in_use
        nodes = (Node(start.fullname, part) for part in parts)
        if costs := {node: cost for node in nodes if (cost := search.cost(node, project))}:
            best = min(costs, key=costs.__getitem__)
            path = [(step, callee.name) for step, callee in search.path(best, project) if step.kind]
            steps = tuple(
                f"{name} ({'' if step.is_certain else 'possible '}{step.kind}{step.location and ' at '}{step.location})"
                for step, name in path
            )
            names, doubts = " > ".join([start.fullname, *(name for _, name in path)]), costs[best].possible_steps
            yield _Found(replace(start, is_certain=not doubts, path=names, steps=steps), project, doubts)

    def _add_gaps(self) -> None:
        asked, programs = self._asked, self._programs
        # Code anywhere in a project may lie on a path, whichever entry points are asked for.
        scope = Scope(tests=asked.scope.tests)
        finder = GapFinder(asked.connection, asked.snapshots, scope)
        consequence = "so what gets to it from there is not listed"
        without_code = finder.missing_facts(CODE, consequence)
        without_starts = finder.missing_facts(ENTRY_POINTS, consequence, CODE.link.is_not(None))
        asked.add_gaps([*finder.lost_modules(), *without_code, *without_starts])
        asked.add_gaps(finder.missing_packages([self._name], "so only the paths that are written there were followed"))
        names = [self._name, *self._fullnames]
        used = {it.scanned for each in asked.snapshots for it in programs.leading_to(each, names, self._is_stdlib)}
        if libraries := [programs.snapshots[each] for each in used if each and not programs.own(each)]:
            asked.add_gaps(GapFinder(asked.connection, libraries, Scope(tests=False)).lost_modules())

    def _add_gaps_of_frameworks(self, kind: EntryKind) -> None:
        """Adds a gap for each framework in use whose entry points of a kind are unknown.

        Uses in tests do not count, nor those in the framework's own modules, which a project may have copied.
        """
        users: dict[str, set[int]] = defaultdict(set)
        for path, file in self._facts.files_that_write(UNREAD_FRAMEWORKS[kind]):
            framework = top_package(path)
            if self._programs.own(file.snapshot_id) and not file.is_test and top_package(file.module) != framework:
                users[framework].add(file.snapshot_id)
        for framework in sorted(users):
            self._asked.add_gaps(self._asked.gap_finder().unread_framework(kind, framework, users[framework]))

    def _add_gap_of_no_start(self, kinds: Collection[str]) -> None:
        """An empty answer says nothing if the search had no entry point to find."""
        files = self._facts.files_with_starts(kinds or _ORDER[1:])
        if not any(self._programs.own(file.snapshot_id) and self._is_in_scope(file) for file in files):
            self._asked.add_gaps(self._asked.gap_finder().missing_entry_points(sorted(kinds)))

    def _notes(self, has_rows: bool, others: Counter[str], ends: Sequence[str], counts_tests: bool) -> Iterator[str]:
        if not has_rows:
            which = "known " if self._asked.gaps else "such " if others else ""
            yield f"No {which}entry point gets to {self._name}."
        if others:
            kinds = (counted(others[kind], kind) for kind in _ORDER if others[kind])
            yield f"Not asked for, but reached or possible: {', '.join(kinds)}."
        if ends:
            aside = "" if counts_tests else ", tests aside"
            yield f"It is also used by {listed(ends)}, which no known code or entry point leads to{aside}."
        if libraries := sorted({str(library) for _, library in self.unscanned()}):
            yield (
                f"Not looked into: the code of {listed(libraries)}, which may lead to it. "
                "`scan_libraries=True` scans each at the project's version."
            )
        if not has_rows:
            yield _NOT_SEEN

    def _dead_ends(self, sources: Sequence[str], *, certain_only: bool, counts_tests: bool) -> list[str]:
        """The projects' own functions that lead to the target, and that nothing known leads to."""
        programs, graph = self._programs, self._graph
        search = self._under_test if counts_tests else self._in_use

        def counts(name: str) -> bool:
            return counts_tests or not graph.is_in_tests(name)

        def is_end(node: Node) -> bool:
            projects = (search.certain_in(node) if certain_only else search.met[node]) - graph.started[node.name]
            versions = (each for each in graph.defined.get(node.name, ()) if each.kind in FUNCTION_KINDS)
            if not any(programs.owners(each.module_id) & projects for each in versions):
                return False
            callers = (step.caller for step in graph.steps[node] if step.projects & projects)
            return not any(caller != node and counts(caller.name) for caller in callers)

        functions = (node for node in search.met if node.part is Part.DEFINITION and node not in self._targets)
        ends = (node.name for node in functions if counts(node.name) and is_end(node))
        return sorted(name for name in ends if not is_within_any(name, sources))
