"""The edges into each node. Where the index cannot tell whether there is one, there is an uncertain one."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Final

from typeindex.db import tables as t
from typeindex.model.entry_points import ANY_MEMBER, DISPATCH, EdgeKind, SpanKind
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.model.paths import top_package
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.snapshot_sets import ANYWHERE, NOWHERE, SnapshotSet
from typeindex.query.reach.facts import Defined, Facts, Mention
from typeindex.query.reach.members import Methods
from typeindex.query.reach.nodes import Node, Part, Step
from typeindex.query.reach.programs import Programs

NAMESAKE: Final = "namesake"
"""The kind of a step whose member is only spelled like the next definition."""
HOOK: Final = "hook"
"""The kind of a step from a class to a method that Python or a library may call on its instances."""
_CALLING: Final = ("call", "decorator")
_LATER: Final = frozenset({SpanKind.LAMBDA, SpanKind.LOCAL})
"""The spans whose code need not run when their module is imported."""


def _can_be_member(name: str) -> bool:
    """Whether code can call a definition as `value.name`: it is no local, no lambda, no top package, no constructor."""
    owner, _, last = name.rpartition(".")
    return bool(owner) and "<" not in name and last not in CONSTRUCTORS


def _is_named_for_its_method(fullname: str, detail: str | None) -> bool:
    """Whether an entry point is a view's `get`, `post` or the like."""
    return (detail or "").startswith(f"{fullname.rpartition('.')[2].upper()} /")


class Graph:
    """Loads the edges into nodes, a batch at a time."""

    def __init__(self, programs: Programs, facts: Facts, targets: Collection[str], paths: Mapping[str, str]) -> None:
        """`targets` are the names that were asked about. `paths` has the target of each path that the user wrote."""
        self._programs, self._facts, self._targets, self._paths = programs, facts, targets, paths
        self.steps: dict[Node, list[Step]] = {}
        self.defined: dict[str, list[Defined]] = {}
        self.started: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        """The projects in which each name is an entry point."""
        self._handlers: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        self._defined_in_tests: dict[str, SnapshotSet] = defaultdict(SnapshotSet)
        self._defined_outside_tests: dict[str, SnapshotSet] = defaultdict(SnapshotSet)

    def explore(self, targets: Mapping[Node, SnapshotSet]) -> None:
        """Loads the edges into all that leads to the targets, each in its projects."""
        met, frontier = dict(targets), dict(targets)
        while frontier:
            self._load(frontier)
            level, frontier = frontier, {}
            for callee, projects in level.items():
                for step in self.steps[callee]:
                    known = met.get(step.caller, NOWHERE)
                    if new := (step.projects & projects) - known:
                        met[step.caller] = known | new
                        frontier[step.caller] = frontier.get(step.caller, NOWHERE) | new

    def _load(self, nodes: Iterable[Node]) -> None:
        new = [node for node in nodes if node not in self.steps]
        found: dict[Node, list[Step]] = {node: [] for node in new}
        by_part: dict[Part, list[str]] = defaultdict(list)
        for name, part in new:
            by_part[part].append(name)
        for name in by_part[Part.TOP_LEVEL]:
            found[Node(name, Part.TOP_LEVEL)].append(Step(Node(name, Part.IMPORT), "", "", True, ANYWHERE))
        loaders = (self._into_definitions, self._into_groups, self._into_imports)
        for part, load in zip((Part.DEFINITION, Part.GROUP, Part.IMPORT), loaders, strict=True):
            for name, step in load(by_part[part]) if by_part[part] else ():
                if step.kind in (NAMESAKE, EdgeKind.OVERRIDE) and self.is_in_tests(name, step.projects):
                    step = step._replace(needs_tests=True)
                if step.projects:
                    found[Node(name, part)].append(step)
        self.steps |= found

    def is_in_tests(self, name: str, projects: SnapshotSet = ANYWHERE) -> bool:
        """Whether only test modules of the projects define a name that has been loaded."""
        inside, outside = self._defined_in_tests[name], self._defined_outside_tests[name]
        return bool(inside.overlaps(projects)) and not outside.overlaps(projects)

    def _into_definitions(self, names: Sequence[str]) -> Iterator[tuple[str, Step]]:
        facts = self._facts
        self.defined |= facts.defined(names)
        for row, file in facts.in_entry_sets(t.start.c.fullname, names):
            self.started[row.fullname] |= file.projects
            if _is_named_for_its_method(row.fullname, row.detail):
                self._handlers[row.fullname] |= file.projects
        symbols = [each for name in names for each in self.defined.get(name, ())]
        for each in symbols:
            is_test = each.module_id in self._programs.test_modules
            (self._defined_in_tests if is_test else self._defined_outside_tests)[each.fullname] |= each.projects
        mentions = self._mentions(names, symbols)
        for name in names:
            yield from ((name, step) for mention in mentions[name] for step in self._direct(name, mention))
        for each in symbols:
            module, _, last = each.fullname.rpartition(".")
            for mention in facts.undefined_in(module) if last == "__getattr__" and not each.class_id else ():
                steps = self._steps(each.fullname, mention, HOOK, False, each.projects)
                yield from ((each.fullname, step) for step in steps)
        named = {name: name.rpartition(".")[2] for name in names if _can_be_member(name)}
        unresolved = facts.unresolved(named.values())
        for name, last in named.items():
            having = SnapshotSet.union(each.projects for each in self.defined.get(name, ())) or ANYWHERE
            # A view's `get` is its framework's to call, and is not what `options.get(...)` means.
            having -= self._handlers[name]
            for mention in (each for each in unresolved[last] if each.file.projects.overlaps(having)):
                if mention.role in (*_CALLING, "read") or name in self._targets or self._is_property(name, mention):
                    projects = self._seen_from(mention, name)
                    mentions[name] += [mention] if projects else []
                    yield from ((name, step) for step in self._steps(name, mention, NAMESAKE, False, projects))
        methods = [each for each in symbols if each.class_id and each.kind in FUNCTION_KINDS]
        batch = Methods(self._programs, facts, methods)
        for method in methods:
            yield from ((method.fullname, step) for step in self._into_method(batch, method, mentions[method.fullname]))
        yield from self._stored(names, named, {each.fullname: batch.relatives(each) for each in methods})

    def _mentions(self, names: Sequence[str], symbols: Sequence[Defined]) -> dict[str, list[Mention]]:
        """The occurrences that name each definition.

        A project sees a library through stubs, or not at all, so there the path that it writes counts too.
        """
        facts, programs = self._facts, self._programs
        by_target = facts.of_targets(names)
        found = {name: list(by_target[name]) for name in names}
        constructors = [name for name in names if name.rpartition(".")[2] in CONSTRUCTORS]
        by_call = facts.of_constructors(constructors)
        for name in constructors:
            found[name] += by_call[name]
        shared = [each for each in symbols if programs.is_shared(each.module_id)]
        public = facts.public_paths([each.symbol_id for each in shared])
        paths = {(path, name) for path, name in self._paths.items() if name in found}
        paths |= {(path, each.fullname) for each in shared for path in (each.fullname, *public[each.symbol_id])}
        by_path = facts.of_paths(path for path, _ in paths)
        for path, name in sorted(paths):
            found[name] += by_path[path]
        return {name: list(dict.fromkeys(mentions)) for name, mentions in found.items()}

    def _kind(self, name: str, mention: Mention) -> str | None:
        """What a name is in the projects that run a mention."""
        versions = self.defined.get(name, ())
        return next((each.kind for each in versions if each.projects.overlaps(mention.file.projects)), None)

    def _is_property(self, name: str, mention: Mention) -> bool:
        return self._kind(name, mention) == SymbolKind.PROPERTY

    def _seen_from(self, mention: Mention, name: str) -> SnapshotSet:
        """The projects in which an unresolved member may be the definition `name`.

        In a library's code it may be only a definition of a package that the library has, and never the project's own.
        """
        programs, file = self._programs, mention.file
        own = programs.own(file.snapshot_id)
        if file.projects == own or top_package(name) not in programs.packages_of(file.snapshot_id):
            return own
        return file.projects

    def _direct(self, name: str, mention: Mention) -> Iterator[Step]:
        role, is_target = mention.role, name in self._targets
        if role in _CALLING or (role in ("read", "write", "delete") and self._is_property(name, mention)):
            yield from self._steps(name, mention, EdgeKind.CALL, True)
        elif role == "read" or (is_target and role in ("write", "delete", "keyword")):
            if not (role == "write" and mention.user == mention.file.module == name.rpartition(".")[0]):
                yield from self._steps(name, mention, EdgeKind.REFERENCE, True)
        elif role == "base":
            place = f"{mention.file.path}:{mention.line}"
            yield Step(Node(mention.user), EdgeKind.REFERENCE, place, is_target, mention.file.projects)
        elif role == "annotation" and self._kind(name, mention) in (SymbolKind.CLASS, SymbolKind.ALIAS):
            # A library may build what a field's annotation names.
            steps = self._steps(name, mention, EdgeKind.REFERENCE, False) if mention.user == mention.file.module else ()
            yield from (step for step in steps if step.caller.part is Part.DEFINITION)

    def _into_method(self, batch: Methods, method: Defined, mentions: Sequence[Mention]) -> Iterator[Step]:
        name, dispatches = method.fullname, list(batch.dispatches(method))
        for mention, _, is_certain, projects in dispatches:
            yield from self._steps(name, mention, EdgeKind.OVERRIDE, is_certain, projects)
        uses = [(each, each.file.projects) for each in mentions]
        uses += [(each.mention, each.mention.file.projects & each.projects) for each in dispatches]
        uses = [(each, projects) for each, projects in uses if each.user != name]
        named = SnapshotSet.union(projects for _, projects in uses)
        outside_tests = SnapshotSet.union(projects for each, projects in uses if not each.file.is_test)
        projects = batch.hooked_in(method, named, outside_tests) - self.started[name]
        yield Step(Node(name.rpartition(".")[0]), HOOK, "", False, projects)

    def _around(self, mention: Mention) -> dict[str, str]:
        """The owner of each kind of span that a mention lies in."""
        spans = self._facts.spans(mention)
        return {each.kind: each.owner for each in spans if each.line <= mention.line <= each.end_line}

    def _steps(
        self, callee: str, mention: Mention, kind: str, is_certain: bool, within: SnapshotSet = ANYWHERE
    ) -> Iterator[Step]:
        """The edges that an occurrence makes: from its user, and from whatever else its line belongs to."""
        if projects := mention.file.projects & within:
            place = f"{mention.file.path}:{mention.line}"
            for caller, is_sure in self._callers(callee, mention):
                yield Step(caller, kind, place, is_certain and is_sure, projects)

    def _callers(self, callee: str, mention: Mention) -> Iterator[tuple[Node, bool]]:
        """The nodes whose running gets to a mention, each with whether that is certain."""
        around = self._around(mention)
        if SpanKind.LOCAL in around:
            yield Node(around[SpanKind.LOCAL]), True
        if mention.user == mention.file.module:
            yield from self._callers_at_top_level(callee, mention, around)
            return
        yield Node(mention.user), True
        if not around:  # An entry point inside a function may call the other functions in there.
            yield from ((Node(each.owner), False) for each in self._facts.spans(mention))

    def _callers_at_top_level(
        self, callee: str, mention: Mention, around: Collection[str]
    ) -> Iterator[tuple[Node, bool]]:
        """The part of the module that runs a mention or keeps it, and the variables and classes that hold it."""
        module, is_target, is_later = mention.file.module, callee in self._targets, not _LATER.isdisjoint(around)
        runs_on_import = mention.role in _CALLING and not is_later
        is_started = self.started[callee].overlaps(mention.file.projects)
        if SpanKind.MAIN in around:
            yield Node(module, Part.MAIN), True
        elif (runs_on_import and self._kind(callee, mention) != SymbolKind.CLASS) or (is_target and not is_later):
            yield Node(module, Part.TOP_LEVEL), True
        elif not is_started and SpanKind.DECORATORS not in around and SpanKind.LOCAL not in around:
            yield Node(module, Part.KEEPING), False
        # A variable holds only a call's result. That may be a function or an object of the callee's making, but using
        # it does not call the target again, nor a constructor.
        holds_result = runs_on_import and mention.role == "call"
        if holds_result and (is_target or callee.endswith(CONSTRUCTORS)):
            return
        for each in self._facts.spans(mention):
            if each.kind in (SpanKind.MAIN, SpanKind.LOCAL) or not each.line <= mention.line <= each.end_line:
                continue
            if each.kind != SpanKind.CLASS:
                yield Node(each.owner), not holds_result
            elif SpanKind.DECORATORS not in around:
                yield Node(each.owner), False

    def _stored(
        self, names: Sequence[str], last_names: Mapping[str, str], relatives: Mapping[str, Mapping[str, SnapshotSet]]
    ) -> Iterator[tuple[str, Step]]:
        """The edges that `frameworks/` found."""
        meant: dict[str, dict[str, SnapshotSet]] = defaultdict(dict)  # The names that a callee may mean, and where.
        for name in names:
            meant[name][name] = ANYWHERE
        for name, last in last_names.items():
            meant[f"{ANY_MEMBER}.{last}"][name] = ANYWHERE
            for owner, projects in relatives.get(name, {name.rpartition(".")[0]: ANYWHERE}).items():
                meant[f"{owner}.{ANY_MEMBER}"][name] = projects
        for row, file in self._facts.in_entry_sets(t.edge.c.callee, meant):
            part = (
                Part.GROUP if row.kind == DISPATCH else Part.KEEPING if row.caller == file.module else Part.DEFINITION
            )
            kind = EdgeKind.REFERENCE if row.kind == DISPATCH else row.kind
            caller, place = Node(row.caller, part), f"{file.path}:{row.line}"
            for name, projects in meant[row.callee].items() if row.kind != EdgeKind.IMPORT else ():
                needs_tests = not row.is_certain and (file.is_test or self.is_in_tests(name, file.projects))
                yield name, Step(caller, kind, place, row.is_certain, file.projects & projects, needs_tests)

    def _into_groups(self, names: Sequence[str]) -> Iterator[tuple[str, Step]]:
        """The code that runs a group or hands it on. A decorator that adds a command to it does neither."""
        mentions = self._facts.of_targets(names)
        for name in names:
            for mention in mentions[name]:
                if mention.role == "call" or (mention.role == "read" and mention.user != mention.file.module):
                    yield from ((name, step) for step in self._steps(name, mention, EdgeKind.REFERENCE, True))
        yield from ((name, step) for name, step in self._stored(names, {}, {}) if step.caller.part is Part.GROUP)

    def _into_imports(self, modules: Sequence[str]) -> Iterator[tuple[str, Step]]:
        facts = self._facts
        mentions = facts.of_targets(modules)
        imports = [(name, each) for name in modules for each in mentions[name] if each.role == "import"]
        skipped = facts.imports_for_types((each.file for _, each in imports), modules)
        for name, mention in imports:
            file, user = mention.file, mention.user
            if (file.snapshot_id, file.module, name) not in skipped:
                at_top = Part.MAIN if SpanKind.MAIN in self._around(mention) else Part.IMPORT
                caller = Node(user, at_top if user == file.module else Part.DEFINITION)
                yield name, Step(caller, EdgeKind.IMPORT, f"{file.path}:{mention.line}", True, file.projects)
        for name, projects in facts.submodules(modules):
            yield name.rpartition(".")[0], Step(Node(name, Part.IMPORT), EdgeKind.IMPORT, "", True, projects)
        for row, file in facts.in_entry_sets(t.edge.c.callee, modules):
            if row.kind == EdgeKind.IMPORT:
                yield row.callee, Step(Node(row.caller), row.kind, f"{file.path}:{row.line}", True, file.projects)
