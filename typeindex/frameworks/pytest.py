"""pytest and unittest: which functions are tests, and the fixtures and set-up methods that run for each."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Final, Generic, NamedTuple, TypeVar

from typeindex.frameworks.project import Module, Project, last_name, meaning, owner_of
from typeindex.frameworks.reader import Reader
from typeindex.model.code import Decoration
from typeindex.model.entry_points import Edge, EdgeKind, EntryKind, EntryPoint, Finding
from typeindex.model.nodes import SymbolKind
from typeindex.model.secrets import strings_in

F = TypeVar("F")
_AROUND_METHODS: Final = (
    *("setUp", "tearDown", "setUpClass", "tearDownClass", "setUpTestData", "asyncSetUp", "asyncTearDown"),
    *("setup", "teardown", "setup_method", "teardown_method", "setup_class", "teardown_class"),
)
_AROUND_MODULES: Final = ("setUpModule", "tearDownModule", "setup_module", "teardown_module")
_AROUND_FUNCTIONS: Final = ("setup_function", "teardown_function")
_HOOKS: Final = (
    *("pytest_runtest_setup", "pytest_runtest_call", "pytest_runtest_teardown"),
    *("pytest_runtest_makereport", "pytest_generate_tests"),
)
"""The hooks in a `conftest.py` or a test's module that pytest calls for each test."""


class FixtureRule(Generic[F]):
    """pytest's rule for which fixture a name means. `F` is whatever the caller keeps of a fixture."""

    def __init__(self, paths: Mapping[str, str], ancestors: Callable[[str], Sequence[str]]) -> None:
        """`paths` has each module's file. `ancestors` gives a class and its bases, nearest first."""
        self._paths, self._ancestors = paths, ancestors
        files = ((PurePosixPath(path), module) for module, path in paths.items() if path.endswith("conftest.py"))
        self._conftests = {file.parent: module for file, module in files if file.name == "conftest.py"}
        self._scopes: dict[tuple[str, str], list[str]] = {}
        self._by_name: dict[str, dict[str, F]] = defaultdict(dict)
        """The fixtures of each name, by the full names of their functions."""

    def add(self, fullname: str, given_name: str | None, fixture: F) -> None:
        """Adds the fixture of a function. `given_name` is the `name=` of its decorator."""
        self._by_name[given_name or last_name(fullname)][fullname] = fixture

    def scopes(self, module: str, user: str) -> list[str]:
        """The classes and modules whose fixtures a function sees, nearest first."""
        key = (module, owner_of(user))
        if key not in self._scopes:
            folders = PurePosixPath(self._paths[module]).parents
            conftests = [self._conftests[folder] for folder in folders if folder in self._conftests]
            classes, around = list[str](), key[1]
            while around and around != module:
                classes += self._ancestors(around)
                around = owner_of(around) if around.startswith(f"{module}.") else ""
            self._scopes[key] = list(dict.fromkeys([*classes, module, *conftests]))
        return self._scopes[key]

    def namesakes(self, name: str) -> list[F]:
        """All the fixtures of a name, wherever they are."""
        return list(self._by_name.get(name, {}).values())

    def find(self, module: str, user: str, name: str) -> F | None:
        """The fixture that the function `user` gets: its class's, its module's, or that of the nearest `conftest.py`.

        One from anywhere else counts if it is the only one of its name, since a plugin or an import may bring it.
        """
        candidates = {owner_of(each): it for each, it in self._by_name.get(name, {}).items() if each != user}
        if len(candidates) < 2:
            return next(iter(candidates.values()), None)
        return next((candidates[owner] for owner in self.scopes(module, user) if owner in candidates), None)


class _Function(NamedTuple):
    """A test or a fixture, with the names of the fixtures that it asks for."""

    module: str
    fullname: str
    line: int
    requests: tuple[str, ...]


def find(reader: Reader) -> Iterator[Finding]:
    return _Suite(reader.project).findings()


class _Suite:
    """The tests and fixtures of a project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._rule = FixtureRule[_Function]({name: it.path for name, it in project.modules.items()}, project.lineage)
        self._fixtures: dict[str, _Function] = {}
        self._automatic: dict[str, list[str]] = defaultdict(list)
        """The fixtures that each module, class or function uses without asking: by `autouse` or `usefixtures`."""
        self._autouse: dict[str, str] = {}
        """The name of each fixture with `autouse`, by its function."""
        self._tests: dict[str, _Function] = {}
        """The functions that are named like tests, by their full names."""
        self._plugin_fixtures: list[_Function] = []
        """Those with `autouse` outside the tests and `conftest.py`, which a plugin or an import may bring."""
        self._modules = [it for it in project.modules.values() if it.is_test and last_name(it.name) != "conftest"]
        """The modules in which tests are collected."""
        classes = (name for module in self._modules for name in module.symbols if project.is_class(name))
        wanted = {project.module_of(ancestor) for name in classes for ancestor in project.lineage(name)}
        wanted |= {site.module for site in project.sites("fixture", "yield_fixture", role="decorator")}
        for module in project.modules.values():
            if module.is_test or module in wanted:
                self._read(module)
        for module in (each for each in project.modules.values() if each.is_test and self._autouse):
            imported = (each.target for each in module.code.occurrences if each.role == "import")
            self._automatic[module.name] += [self._autouse[each] for each in imported if each in self._autouse]

    def _read(self, module: Module) -> None:
        decorations = defaultdict(list)
        for decoration in module.code.decorations:
            decorations[decoration.fullname].append(decoration)
        marked = {each.occurrence: each.fullname for each in module.code.decorations}
        for number, each in enumerate(module.code.occurrences):
            if each.name == "usefixtures":
                around = (name for name, it in module.symbols.items() if it.line <= each.line <= it.end_line)
                owner = marked.get(number) or max(filter(self._project.is_class, around), key=len, default=module.name)
                self._automatic[owner] += [it for a in module.arguments(number) for it in strings_in(a.value or "")]
        tests_before, automatic = len(self._tests), []
        for fullname, symbol in self._project.functions(module):
            listed = _listed(module, [*decorations[fullname], *decorations[owner_of(fullname)]])
            parameters = symbol.defs[-1].parameters if symbol.defs else ()
            requests = tuple(each.name for each in parameters if each.default is None and each.name not in listed)
            function = _Function(module.name, fullname, symbol.line, requests)
            if marks := [each for each in decorations[fullname] if _word(module, each).endswith("fixture")]:
                name = module.string(marks[0].occurrence, None, "name")
                self._fixtures[fullname] = function
                self._rule.add(fullname, name, function)
                if (autouse := module.argument(marks[0].occurrence, None, "autouse")) and autouse.value != "False":
                    self._autouse[fullname] = name or last_name(fullname)
                    self._automatic[owner_of(fullname)].append(self._autouse[fullname])
                    automatic.append(function)
            elif _is_named_as_test(fullname) and self._project.kinds[fullname] != SymbolKind.PROPERTY:
                self._tests[fullname] = function
        if len(self._tests) == tests_before and last_name(module.name) != "conftest":
            self._plugin_fixtures += [each for each in automatic if owner_of(each.fullname) == module.name]

    def findings(self) -> Iterator[Finding]:
        runs: dict[str, list[set[Edge]]] = defaultdict(list)
        for test, runner in self._collected():
            detail = f"{runner}.{last_name(test.fullname)}".removeprefix(f"{test.module}.").replace(".", "::")
            yield EntryPoint(test.module, test.fullname, EntryKind.TEST, detail, test.line)
            runs[test.fullname].append(set(self._of_test(test, runner)))
            yield from (_injection(test, each.fullname, is_certain=False) for each in self._plugin_fixtures)
        # The classes that inherit a test share its edges. So only those that all of them have are certain.
        for edges in runs.values():
            shared = set.intersection(*({edge.callee for edge in each if edge.is_certain} for each in edges))
            yield from (it._replace(is_certain=it.callee in shared) for each in edges for it in each)
        for fixture in self._fixtures.values():
            for name in fixture.requests:
                yield from self._requested(fixture, fixture.fullname, name)
        for module, number, call in self._project.sites("getfixturevalue"):
            user = _Function(module.name, call.user_fullname, call.line, ())
            if name := module.string(number, 0, "argname") or "":
                yield from self._requested(user, user.fullname, name)
            else:
                scopes = self._rule.scopes(module.name, user.fullname)
                yield from (_injection(user, it, is_certain=False) for it in self._fixtures if owner_of(it) in scopes)

    def _collected(self) -> Iterator[tuple[_Function, str]]:
        """Each test with the module or the class that runs it. An inherited one has the place of that class."""
        project = self._project
        for module in self._modules:
            for name, symbol in module.symbols.items():
                if name in self._tests and owner_of(name) == module.name:
                    yield self._tests[name], module.name
                elif project.is_class(name) and not self._is_mixin(name):
                    for test in (self._tests[each] for each in project.methods(name).values() if each in self._tests):
                        is_own = owner_of(test.fullname) == name
                        yield (test if is_own else test._replace(module=module.name, line=symbol.line)), name

    def _is_mixin(self, class_name: str) -> bool:
        """Whether a class only lends its tests to its subclasses."""
        is_test_case = any(last_name(each).endswith("TestCase") for each in self._project.lineage(class_name)[1:])
        is_collected = is_test_case or last_name(class_name).startswith("Test")
        return not is_collected and class_name in self._project.descendants

    def _of_test(self, test: _Function, runner: str) -> Iterator[Edge]:
        """What runs for a test as a member of a class or a module."""
        project, seen_as = self._project, f"{runner}.{last_name(test.fullname)}"
        hooks = [f"{test.module}.{name}" for name in _AROUND_MODULES]
        if project.is_class(runner):
            methods = project.methods(runner)
            hooks += [methods[name] for name in _AROUND_METHODS if name in methods]
            yield Edge(test.module, test.fullname, runner, EdgeKind.REFERENCE, test.line, is_certain=False)
        else:
            hooks += [f"{test.module}.{name}" for name in _AROUND_FUNCTIONS]
        scopes = (test.fullname, *self._rule.scopes(test.module, seen_as))
        hooks += [f"{scope}.{name}" for scope in scopes for name in _HOOKS]
        yield from (_injection(test, hook) for hook in hooks if hook in project.kinds)
        names = [*test.requests, *(name for scope in scopes for name in self._automatic.get(scope, ()))]
        for name in names:
            yield from self._requested(test, seen_as, name)
        # The fixtures of a fixture are looked up from the test, which may see others than the fixture itself does.
        for name in names:
            fixture = self._rule.find(test.module, seen_as, name)
            for further in (each for each in (fixture.requests if fixture else ()) if each not in names):
                names.append(further)
                own = self._rule.find(test.module, seen_as, further)
                if fixture and own and own != self._rule.find(fixture.module, fixture.fullname, further):
                    yield _injection(test, own.fullname)

    def _requested(self, user: _Function, seen_as: str, name: str) -> Iterator[Edge]:
        if fixture := self._rule.find(user.module, seen_as, name):
            # One in another class or another folder's `conftest.py` is out of sight, unless it is imported.
            owner = owner_of(fixture.fullname)
            is_local = owner != fixture.module or last_name(owner) == "conftest"
            yield _injection(user, fixture.fullname, not is_local or owner in self._rule.scopes(user.module, seen_as))
        else:
            yield from (_injection(user, each.fullname, is_certain=False) for each in self._rule.namesakes(name))


def _is_named_as_test(fullname: str) -> bool:
    return last_name(fullname).startswith("test") or last_name(fullname) == "runTest"


def _injection(user: _Function, callee: str, is_certain: bool = True) -> Edge:
    return Edge(user.module, user.fullname, callee, EdgeKind.INJECTION, user.line, is_certain)


def _word(module: Module, decoration: Decoration) -> str:
    """The last name of a decorator."""
    if decoration.occurrence is None:
        return ""
    occurrence = module.code.occurrences[decoration.occurrence]
    return last_name(meaning(occurrence)) if occurrence.receiver_type is None else occurrence.name


def _listed(module: Module, decorations: list[Decoration]) -> set[str]:
    """The parameters that `parametrize` fills, so that no fixture does."""
    names: set[str] = set()
    for each in decorations:
        if _word(module, each) == "parametrize" and not module.argument(each.occurrence, 2, "indirect"):
            given = module.argument(each.occurrence, 0, "argnames")
            names.update(" ".join(strings_in((given and given.value) or "")).replace(",", " ").split())
    return names
