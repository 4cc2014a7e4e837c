"""What web frameworks share: routers that are mounted in each other, and views that are functions or classes."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from typeindex.frameworks.project import Project, last_name, meaning, owner_of
from typeindex.frameworks.reader import Reader, entry_point
from typeindex.frameworks.syntax import LOCALS, Expr
from typeindex.model.entry_points import Edge, EdgeKind, EntryKind, EntryPoint, Finding
from typeindex.model.nodes import SymbolKind

HTTP_METHODS: Final = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
EVERY_REQUEST: Final = "<every request>"
"""Stands for what a framework may run around any route, such as middleware."""
TEST_CLIENT: Final = "<test client>"
"""Stands for a request that a test makes, which may go to any route."""
_CLIENTS: Final = ("django.test.", "rest_framework.test.", "starlette.", "httpx.", "werkzeug.test.", "flask.testing.")
_BEFORE_HANDLERS: Final = ("setup", "dispatch", "initial", "dispatch_request")
_MOST_CHAINS: Final = 100
_MOST_WRAPPERS: Final = 8


class Mount(NamedTuple):
    """A router, as the expression that makes it, with the call that puts it into the router before it, if any."""

    router: Expr
    call: Expr | None


class Mounts:
    """Which router, blueprint or group of commands is put into which."""

    def __init__(self, reader: Reader, *words: str) -> None:
        """`words` are the methods that mount one: `parent.word(child)`, or `parent.mount(path, child)`."""
        self._reader = reader
        self._parents: dict[Expr, list[tuple[Expr, Expr]]] = defaultdict(list)
        for call in reader.calls(*words):
            given = call.argument(int(call.word == "mount"), "router", "app", "blueprint", "typer_instance")
            for child in reader.values(given):
                self._parents[child] += [(parent, call) for parent in reader.values(call.receiver)]

    def chains(self, router: Expr | None) -> list[list[Mount]]:
        """Each way from an application down to a router. There is at least one."""
        found = [chain for each in self._reader.values(router) for chain in self._chains(each, (each,))]
        return found[:_MOST_CHAINS] or [[]]

    def _chains(self, router: Expr, below: tuple[Expr, ...]) -> list[list[Mount]]:
        found: list[list[Mount]] = []
        for parent, call in self._parents.get(router, ()):
            if parent not in below and len(found) < _MOST_CHAINS and len(below) < _MOST_WRAPPERS:
                found += [[*chain, Mount(router, call)] for chain in self._chains(parent, (*below, parent))]
        return found or [[Mount(router, None)]]


class View(NamedTuple):
    """What a route calls."""

    fullname: str
    is_class: bool
    lambda_: Expr | None = None
    wrappers: tuple[str, ...] = ()
    """The decorators that are applied to it in place, as in `login_required(view)`."""


def views(reader: Reader, expr: Expr | None, wrappers: tuple[str, ...] = ()) -> Iterator[View]:
    """The functions and classes that an expression hands to a router."""
    project = reader.project
    for value in reader.values(expr, through_calls=False) if len(wrappers) < _MOST_WRAPPERS else ():
        called = value.callee.name if value.is_call else ""
        if isinstance(value.node, ast.Lambda):
            name = f"{value.source.user_at(value.line)}{LOCALS}.<lambda:{value.line}>"
            yield View(name, False, value, wrappers)
        elif value.is_call and value.word == "as_view" and value.receiver:
            classes = reader.values(value.receiver)
            yield from (View(each.name, True, None, wrappers) for each in classes if each.name)
        elif project.is_class(called):
            yield View(called, True, None, wrappers)
        elif value.is_call:
            wrapper = value.callee.callee.name
            first = value.argument(0)
            is_wrapped = first and isinstance(first.node, ast.Name | ast.Attribute | ast.Call | ast.Lambda)
            wrapped = list(views(reader, first, (*wrappers, wrapper))) if is_wrapped else []
            # A function that makes a view has that view's code inside it.
            yield from wrapped or ([View(wrapper, False, None, wrappers)] if wrapper else [])
        elif value.name:
            yield View(value.name, project.is_class(value.name), None, wrappers)


def route(reader: Reader, view: View, methods: Sequence[str], url: str, place: Expr) -> Iterator[Finding]:
    """The entry points of a view at a URL. Without `methods`, a function takes any, and a class those that it has."""
    project = reader.project
    if view.is_class:
        own = {name: method for name, method in project.methods(view.fullname).items() if name in HTTP_METHODS}
        inherited = project.inherited_names(view.fullname).intersection(HTTP_METHODS) - {"options", *own}
        handlers = [(name.upper(), method) for name, method in own.items() if not methods or name.upper() in methods]
        handlers += [("", view.fullname)] if inherited or not own else []
    else:
        handlers = [(method, view.fullname) for method in methods or [""]]
    for method, handler in handlers:
        code = view.lambda_ or next(iter(reader.definitions(handler) if LOCALS in handler else ()), None)
        yield from entry_point(handler, EntryKind.ROUTE, f"{method} {url}".strip(), place, code)
        yield from (Edge(place.module, handler, each, EdgeKind.CALL, place.line) for each in view.wrappers if each)
        if view.is_class:
            yield from view_hooks(project, view.fullname, handler, place)


def view_hooks(project: Project, view_class: str, handler: str, place: Expr) -> Iterator[Edge]:
    """The methods of a view's class that the framework calls for a handler.

    If the handler is the library's, the class stands for it, and it calls whatever the class overrides.
    """
    names = set(_BEFORE_HANDLERS)
    if handler == view_class:
        names |= project.inherited_names(view_class).difference(HTTP_METHODS)
    else:
        yield Edge(place.module, handler, view_class, EdgeKind.REFERENCE, place.line, is_certain=False)
    for name, method in project.methods(view_class).items():
        if name in names and project.kinds[method] != SymbolKind.PROPERTY:
            yield Edge(place.module, handler, method, EdgeKind.INJECTION, place.line)


def request_edges(project: Project, found: Sequence[Finding]) -> Iterator[Edge]:
    """Joins every route to the middleware among the findings, and to the tests that make requests."""
    routes = [each for each in found if isinstance(each, EntryPoint) and each.kind == EntryKind.ROUTE]
    requests = list(_requests(project)) if routes else []
    has_middleware = any(isinstance(each, Edge) and each.caller == EVERY_REQUEST for each in found)
    yield from requests
    for each in routes:
        if has_middleware:
            yield Edge(each.module, each.fullname, EVERY_REQUEST, EdgeKind.INJECTION, each.line, is_certain=False)
        if requests:
            yield Edge(each.module, TEST_CLIENT, each.fullname, EdgeKind.CALL, each.line, is_certain=False)


def _requests(project: Project) -> Iterator[Edge]:
    seen = set()
    for module, _, call in project.sites(*HTTP_METHODS, "request", "open", "generic", "websocket_connect", "goto"):
        name = meaning(call)
        is_client = name.startswith(_CLIENTS) and last_name(owner_of(name)) != "RequestFactory"
        is_request = is_client or (call.role == "call" and not call.target) or call.name == "goto"
        if module.is_test and is_request and call.user_fullname not in seen:
            seen.add(call.user_fullname)
            yield Edge(module.name, call.user_fullname, TEST_CLIENT, EdgeKind.CALL, call.line, is_certain=False)
