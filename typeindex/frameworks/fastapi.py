"""FastAPI and Starlette: routes with their routers' prefixes, middleware, and what `Depends` injects."""

import ast
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Final

from typeindex.frameworks.project import owner_of
from typeindex.frameworks.reader import Reader
from typeindex.frameworks.routers import (
    HTTP_METHODS,
    Mount,
    Mounts,
    View,
    given_hooks,
    may_be_route,
    on_every_request,
    route,
    unknown_start,
    views,
)
from typeindex.frameworks.syntax import LOCALS, Definition, Expr, Function, Source, outermost, parameters
from typeindex.model.entry_points import Edge, EdgeKind, Finding

_PACKAGES: Final = ("fastapi", "starlette")
_MODEL_PACKAGES: Final = ("pydantic", "sqlmodel")
_MARKERS: Final = ("Depends", "Security")
_WEBSOCKET_DECORATORS: Final = ("websocket", "websocket_route")
_ADDING_CALLS: Final = ("add_api_route", "add_route", "add_api_websocket_route", "add_websocket_route")
_ROUTE_CLASSES: Final = ("Route", "APIRoute", "WebSocketRoute", "APIWebSocketRoute")
_ROUTE_LISTS: Final = ("FastAPI", "APIRouter", "Starlette", "Router", "Mount")
"""The classes that take a list of `routes`."""


def find(reader: Reader) -> Iterator[Finding]:
    if reader.project.packages.isdisjoint(_PACKAGES):
        return
    dependencies, mounts = _Dependencies(reader), _mounts(reader)
    edges = list(dependencies.edges())
    yield from edges
    handlers = {edge.callee for edge in edges}
    for view, call in _registered(reader):
        handlers.add(view.fullname)
        path = reader.text(call.argument(0, "path"))
        for chain in mounts.chains(call if call.word in _ROUTE_CLASSES else call.receiver):
            yield from route(reader, view, _methods(reader, view, call), _prefix(reader, chain) + path, call)
            for each in (call, *(part for mount in _within_one_application(chain) for part in mount if part)):
                for injected in dependencies.within(reader.option(each, "dependencies")):
                    yield Edge(each.module, view.fullname, injected, EdgeKind.INJECTION, each.line)
                for route_class in reader.definitions_of(reader.option(each, "route_class")):
                    yield Edge(each.module, view.fullname, route_class.fullname, EdgeKind.REFERENCE, each.line, False)
        # A class of routes gets what its attributes and its constructor ask for.
        for owner in reader.project.lineage(owner_of(view.fullname)):
            for injected in dependencies.of_classes.get(owner, ()):
                yield Edge(call.module, view.fullname, injected, EdgeKind.INJECTION, call.line)
    for handler in sorted(handlers):
        yield from _models(reader, handler)
    yield from _middleware(reader)


def _calls_of_classes(reader: Reader, *classes: str) -> list[Expr]:
    return [call for package in _PACKAGES for call in reader.calls(*classes, package=package)]


def _mounts(reader: Reader) -> Mounts:
    mounts = Mounts(reader, "include_router", "mount")
    for call in _calls_of_classes(reader, *_ROUTE_LISTS):
        mounted = call.argument(1, "app") if call.word == "Mount" else None
        for child in (mounted, *reader.items(reader.option(call, "routes"))):
            mounts.add(child, call, call)
    return mounts


def _within_one_application(chain: list[Mount]) -> list[Mount]:
    """The end of a chain whose dependencies apply. A mounted application does not get those of the one around it."""
    mounted = (at for at, (_, call) in enumerate(chain) if call and call.word in ("mount", "Mount"))
    return chain[max(mounted, default=0) :]


def _registered(reader: Reader) -> Iterator[tuple[View, Expr]]:
    """Each function that is given to a router, with the decorator or the call that does so."""
    for function, decorator in reader.decorated(*HTTP_METHODS, "api_route", "route", *_WEBSOCKET_DECORATORS):
        if reader.is_method_of(decorator, _PACKAGES) or (
            decorator.word != "route" and may_be_route(reader, decorator, "path")
        ):
            yield View(function.fullname, reader.project.is_class(function.fullname)), decorator
    adding = (it for it in reader.calls(*_ADDING_CALLS) if "_api_" in it.word or reader.is_method_of(it, _PACKAGES))
    for call in (*adding, *_calls_of_classes(reader, *_ROUTE_CLASSES)):
        yield from ((view, call) for view in views(reader, call.argument(1, "endpoint", "route")))


def _middleware(reader: Reader) -> Iterator[Edge]:
    for function, decorator in reader.decorated("middleware", "exception_handler"):
        if reader.is_method_of(decorator, _PACKAGES) or reader.is_on_unknown(decorator):
            yield on_every_request(function.fullname, decorator.module, decorator.line)
    for call in (*reader.calls("add_middleware", "add_exception_handler"), *_calls_of_classes(reader, "Middleware")):
        yield from given_hooks(reader, call)
    for call in _calls_of_classes(reader, "FastAPI", "Starlette"):
        for _, handler in reader.entries(reader.option(call, "exception_handlers")):
            yield from (on_every_request(view.fullname, call.module, call.line) for view in views(reader, handler))


def _models(reader: Reader, handler: str) -> Iterator[Edge]:
    """The models in the annotations of a route or a dependency. FastAPI builds them, which runs their validators."""
    project = reader.project
    for source, _, node in reader.definitions(handler):
        declared = [*(it.annotation for it, _ in parameters(node)), node.returns] if isinstance(node, Function) else []
        for annotation in filter(None, declared):
            for name in _names_in(Expr(source, annotation)):
                is_alias = name in project.kinds and not project.is_class(name)
                if is_alias or (project.is_class(name) and project.descends_from(name, _MODEL_PACKAGES)):
                    yield Edge(source.module.name, handler, name, EdgeKind.REFERENCE, annotation.lineno, False)


def _names_in(annotation: Expr) -> list[str]:
    """What the annotations on an annotation's lines name. The occurrences tell that even of one in quotes."""
    occurrences, line = annotation.source.module.code.occurrences, attrgetter("line")
    first = bisect_left(occurrences, annotation.line, key=line)
    last = bisect_right(occurrences, annotation.node.end_lineno or annotation.line, key=line)
    return [each.target for each in occurrences[first:last] if each.role == "annotation" and each.target]


def _methods(reader: Reader, view: View, call: Expr) -> list[str]:
    if call.word in HTTP_METHODS:
        return [call.word.upper()]
    if "websocket" in call.word.lower():
        return [] if view.is_class else ["WEBSOCKET"]
    listed = [method.upper() for method in reader.strings(reader.option(call, "methods"))]
    return listed or ([] if view.is_class else ["GET"])


def _prefix(reader: Reader, chain: list[Mount]) -> str:
    parts = [unknown_start(reader, chain, _PACKAGES, "APIRouter")]
    for router, call in chain:
        # The call that lists its `routes` is also the router before this one, whose prefix is already there.
        givers = [call, router] if call and call.word not in _ROUTE_LISTS else [router]
        for each in givers:
            is_mount = each.word in ("mount", "Mount")
            parts.append(reader.text(each.argument(0, "path") if is_mount else reader.option(each, "prefix")))
    return "".join(part.rstrip("/") for part in parts)


class _Dependencies:
    """Finds what `Depends` names, also through aliases such as `Annotated[User, Depends(current_user)]`."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._found: dict[tuple[Expr, Expr | None], list[str]] = {}
        self.of_classes: dict[str, list[str]] = defaultdict(list)
        """What each class's own attributes and constructor depend on."""

    def edges(self) -> Iterator[Edge]:
        project = self._reader.project
        for source in self._sources():
            for definition in source.all_definitions():
                fullname = definition.fullname
                for line, injected in self._of_definition(definition):
                    yield Edge(source.module.name, fullname, injected, EdgeKind.INJECTION, line)
                    if project.is_class(fullname) or fullname.endswith(".__init__"):
                        self.of_classes[fullname.removesuffix(".__init__")].append(injected)

    def _sources(self) -> list[Source]:
        """The modules that call `Depends`, or name a variable that holds one or a function that returns one."""
        reader = self._reader
        sources = new = reader.sources_of(reader.project.sites(*_MARKERS))
        while aliases := {name for source in new for name in self._aliases(source)}:
            seen = {source.module for source in sources}
            others = (module for module in reader.project.modules.values() if module not in seen)
            users = [module for module in others if any(each.target in aliases for each in module.code.occurrences)]
            new = [reader.source(module.name) for module in users]
            sources = [*sources, *new]
        return sources

    def _aliases(self, source: Source) -> Iterator[str]:
        yield from (name for name in source.bindings if LOCALS not in name and self._of_variable(name))
        for name, results in source.results.items():
            returned = (result.part(it) for result in results for it in ast.walk(result.node) if type(it) is ast.Call)
            if any(call.word in _MARKERS for call in returned):
                yield name

    def _of_definition(self, definition: Definition) -> Iterator[tuple[int, str]]:
        node, source = definition.node, definition.source
        slots: list[tuple[ast.expr | None, ast.expr | None]]
        if isinstance(node, ast.ClassDef):
            slots = [(each.annotation, each.value) for each in node.body if isinstance(each, ast.AnnAssign)]
        else:
            slots = [(parameter.annotation, default) for parameter, default in parameters(node)]
        for annotation, default in slots:
            declared = Expr(source, annotation) if annotation else None
            if declared and isinstance(declared.literal, str):
                yield from ((declared.line, it) for name in _names_in(declared) for it in self._of_variable(name))
            for part in filter(None, (declared, Expr(source, default) if default else None)):
                runs = self._reader.runs(part)
                yield from ((part.line, name) for run in runs for name in self.within(run, declared))

    def within(self, expr: Expr | None, declared: Expr | None = None) -> list[str]:
        """What the `Depends` in an expression name. A bare `Depends()` means the `declared` class."""
        if expr is None:
            return []
        if (key := (expr, declared)) not in self._found:
            self._found[key] = []  # A variable may be defined through itself.
            self._found[key] = list(dict.fromkeys(self._within(expr, declared)))
        return self._found[key]

    def _within(self, expr: Expr, declared: Expr | None) -> Iterator[str]:
        reader = self._reader
        match expr.node:
            case ast.Call() if expr.word in _MARKERS:
                yield from self._callables(expr.argument(0, "dependency") or declared)
                return
            case ast.Subscript(slice=ast.Tuple([first, *rest])) if expr.part(expr.node.value).word == "Annotated":
                parts, declared = list(map(expr.part, (first, *rest))), expr.part(first)
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                parts = [expr.part(left), expr.part(right)]
            case ast.List() | ast.Tuple() | ast.ListComp():
                parts = reader.items(expr)
            case _:
                parts = reader.held(expr) or reader.results(expr)
        for part in parts:
            yield from self.within(part, declared)

    def _of_variable(self, name: str) -> list[str]:
        return [found for each in self._reader.bindings(name) for found in self.within(each.value)]

    def _callables(self, given: Expr | None) -> Iterator[str]:
        """What runs for a dependency: a function, a class's constructor, or an instance's `__call__`."""
        reader, definitions = self._reader, self._reader.project.definitions
        # A function that makes a dependency has that one's code inside it, so both count.
        for value in dict.fromkeys([*reader.values(given, through_calls=False), *reader.values(given)]):
            if isinstance(value.node, ast.Lambda):
                inner = (value.part(each) for each in ast.walk(value.node.body) if isinstance(each, ast.Call))
                yield from filter(None, (call.callee.name for call in inner))
            elif (name := value.callee.name) and (LOCALS not in name or reader.definitions(name)):
                yield from (name, outermost(name))
                special = "__call__" if value.is_call else "__init__"
                if member := definitions.class_(name) and definitions.find_member(name, special):
                    yield member.fullname
                if value.word == "partial":
                    yield from self._callables(value.argument(0))
