"""FastAPI: routes with their routers' prefixes, middleware, and what `Depends` injects."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.project import owner_of
from typeindex.frameworks.reader import Reader
from typeindex.frameworks.routers import EVERY_REQUEST, HTTP_METHODS, Mount, Mounts, View, route, views
from typeindex.frameworks.syntax import Definition, Expr, Source, outermost
from typeindex.model.entry_points import Edge, EdgeKind, Finding

_PACKAGES: Final = ("fastapi", "starlette")
_MARKERS: Final = ("Depends", "Security")
_WEBSOCKETS: Final = ("websocket", "websocket_route", "add_api_websocket_route", "add_websocket_route")


def find(reader: Reader) -> Iterator[Finding]:
    if reader.project.packages.isdisjoint(_PACKAGES):
        return
    dependencies = _Dependencies(reader)
    yield from dependencies.edges()
    mounts = Mounts(reader, "include_router", "mount")
    for view, call in _registered(reader):
        path = reader.text(call.argument(0, "path"))
        for chain in mounts.chains(call.receiver):
            yield from route(reader, view, _methods(reader, call), _prefix(reader, chain) + path, call)
            for each in (call, *(part for mount in chain for part in mount if part)):
                for injected in dependencies.within(each.argument(None, "dependencies")):
                    yield Edge(each.module, view.fullname, injected, EdgeKind.INJECTION, each.line)
        # A class of routes gets what its attributes and its constructor ask for.
        for owner in reader.project.lineage(owner_of(view.fullname)):
            for injected in dependencies.of_classes.get(owner, ()):
                yield Edge(call.module, view.fullname, injected, EdgeKind.INJECTION, call.line)
    for view, call in _middleware(reader):
        yield Edge(call.module, EVERY_REQUEST, outermost(view.fullname), EdgeKind.INJECTION, call.line, False)


def _is_ours(reader: Reader, call: Expr) -> bool:
    return reader.is_method_of(call, _PACKAGES)


def _registered(reader: Reader) -> Iterator[tuple[View, Expr]]:
    """Each function that is given to a router, with the decorator or the call that does so."""
    for function, decorator in reader.decorated(*HTTP_METHODS, "api_route", "route", *_WEBSOCKETS):
        is_likely = reader.is_on_unknown(decorator) and decorator.word != "route"
        if _is_ours(reader, decorator) or (is_likely and reader.text(decorator.argument(0)).startswith("/")):
            yield View(function.fullname, False), decorator
    for call in reader.calls("add_api_route", "add_route", *_WEBSOCKETS[2:]):
        if _is_ours(reader, call):
            yield from ((view, call) for view in views(reader, call.argument(1, "endpoint", "route")))


def _middleware(reader: Reader) -> Iterator[tuple[View, Expr]]:
    for function, decorator in reader.decorated("middleware", "exception_handler"):
        if _is_ours(reader, decorator):
            yield View(function.fullname, False), decorator
    for call in reader.calls("add_middleware", "add_exception_handler"):
        if _is_ours(reader, call):
            given = call.argument(int(call.word == "add_exception_handler"), "middleware_class", "handler")
            yield from ((view, call) for view in views(reader, given))


def _methods(reader: Reader, call: Expr) -> list[str]:
    if call.word in HTTP_METHODS:
        return [call.word.upper()]
    listed = [method.upper() for method in reader.strings(call.argument(None, "methods"))]
    return ["WEBSOCKET"] if call.word in _WEBSOCKETS else listed or ["GET"]


def _prefix(reader: Reader, chain: list[Mount]) -> str:
    parts = []
    for router, call in chain:
        given = call and (call.argument(0, "path") if call.word == "mount" else call.argument(None, "prefix"))
        parts += [reader.text(given).rstrip("/"), reader.text(router.argument(None, "prefix"))]
    return "".join(parts)


class _Dependencies:
    """Finds what `Depends` names, also through aliases such as `Annotated[User, Depends(current_user)]`."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._of_variables: dict[str, list[str]] = {}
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
        """The modules that call `Depends`, or name a variable that holds one."""
        reader = self._reader
        sources = reader.sources_of(reader.project.sites(*_MARKERS))
        new = sources
        while aliases := {name for source in new for name in source.bindings if self._of_variable(name)}:
            seen = {source.module for source in sources}
            others = (module for module in reader.project.modules.values() if module not in seen)
            users = [module for module in others if any(each.target in aliases for each in module.code.occurrences)]
            new = [reader.source(module.name) for module in users]
            sources = [*sources, *new]
        return sources

    def _of_definition(self, definition: Definition) -> Iterator[tuple[int, str]]:
        node, source = definition.node, definition.source
        slots: list[tuple[ast.expr | None, ast.expr | None]]
        if isinstance(node, ast.ClassDef):
            slots = [(each.annotation, each.value) for each in node.body if isinstance(each, ast.AnnAssign)]
        else:
            positional = [*node.args.posonlyargs, *node.args.args]
            defaults = [*[None] * (len(positional) - len(node.args.defaults)), *node.args.defaults]
            pairs = zip([*positional, *node.args.kwonlyargs], [*defaults, *node.args.kw_defaults], strict=True)
            slots = [(parameter.annotation, default) for parameter, default in pairs]
        for annotation, default in slots:
            declared = Expr(source, annotation) if annotation else None
            for part in filter(None, (declared, Expr(source, default) if default else None)):
                yield from ((part.line, name) for name in self.within(part, declared))

    def within(self, expr: Expr | None, declared: Expr | None = None) -> list[str]:
        """What the `Depends` in an expression name. A bare `Depends()` means the `declared` class."""
        if expr is None:
            return []
        match expr.node:
            case ast.Call() if expr.word in _MARKERS:
                return list(self._callables(expr.argument(0, "dependency") or declared))
            case ast.Subscript(slice=ast.Tuple([first, *rest])) if expr.part(expr.node.value).word == "Annotated":
                parts, declared = [first, *rest], expr.part(first)
            case ast.List(parts) | ast.Tuple(parts):
                pass
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                parts = [left, right]
            case ast.Starred(value):
                parts = [value]
            case ast.Constant(str()):  # An annotation in quotes has occurrences, but no tree.
                inside = (each for each in expr.source.module.code.occurrences if each.line == expr.line)
                return [name for it in inside if it.role == "annotation" for name in self._of_variable(it.target or "")]
            case _:
                return self._of_variable(expr.name)
        return [name for part in parts for name in self.within(expr.part(part), declared)]

    def _of_variable(self, name: str) -> list[str]:
        if name not in self._of_variables:
            self._of_variables[name] = []  # A variable may be defined through itself.
            bindings = self._reader.bindings(name)
            self._of_variables[name] = [found for each in bindings for found in self.within(each.value)]
        return self._of_variables[name]

    def _callables(self, given: Expr | None) -> Iterator[str]:
        """What runs for a dependency: a function, a class's constructor, or an instance's `__call__`."""
        project = self._reader.project
        for value in self._reader.values(given, through_calls=False):
            if isinstance(value.node, ast.Lambda):
                inner = (value.part(each) for each in ast.walk(value.node.body) if isinstance(each, ast.Call))
                yield from filter(None, (call.callee.name for call in inner))
            elif name := value.callee.name:
                yield outermost(name)
                special = "__call__" if value.is_call else "__init__"
                if member := project.definitions.class_(name) and project.definitions.find_member(name, special):
                    yield member.fullname
                if value.word == "partial":
                    yield from self._callables(value.argument(0))
