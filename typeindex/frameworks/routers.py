"""What web frameworks share: routers that are mounted in each other, and views that are functions or classes."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Final, NamedTuple

from typeindex.frameworks.project import Project, last_name, meaning, owner_of
from typeindex.frameworks.reader import UNKNOWN, Reader, entry_point
from typeindex.frameworks.syntax import LOCALS, Expr, outermost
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
_MOST_MOUNTS_DEEP: Final = 20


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
            self.add(given, call.receiver, call)

    def add(self, child: Expr | None, parent: Expr | None, call: Expr) -> None:
        """Notes that a call puts one router into another. Where a test puts the application's own does not count."""
        for each in self._reader.values(child):
            if each.source.module.is_test or not call.source.module.is_test:
                self._parents[each] += [(outer, call) for outer in self._reader.values(parent)]

    def chains(self, router: Expr | None) -> list[list[Mount]]:
        """Each way from an application down to a router. There is at least one."""
        found = [chain for each in self._reader.values(router) for chain in self._chains(each, (each,))]
        return found[:_MOST_CHAINS] or [[]]

    def _chains(self, router: Expr, below: tuple[Expr, ...]) -> list[list[Mount]]:
        found: list[list[Mount]] = []
        for parent, call in self._parents.get(router, ()):
            if parent not in below and len(found) < _MOST_CHAINS and len(below) < _MOST_MOUNTS_DEEP:
                found += [[*chain, Mount(router, call)] for chain in self._chains(parent, (*below, parent))]
        return found or [[Mount(router, None)]]


def unknown_start(reader: Reader, chain: Sequence[Mount], packages: Collection[str], router_class: str) -> str:
    """A placeholder for a URL's start, if a chain starts at a router that nothing known puts into an application."""
    return UNKNOWN if chain and reader.is_instance(chain[0].router, packages, router_class) else ""


def may_be_route(reader: Reader, decorator: Expr, keyword: str) -> bool:
    """Whether a decorator of an unknown object gets what looks like a path, first or under a keyword."""
    path = decorator.argument(0, keyword)
    starts = ("/",) if decorator.source.module.is_test else ("/", "{", "")  # A test's `patch` takes other strings.
    return path is not None and reader.is_on_unknown(decorator) and reader.text(path)[:1] in starts


class View(NamedTuple):
    """What a route calls."""

    fullname: str
    is_class: bool
    code: Expr | None = None
    """The lambda or other expression that it is, if it has no name of its own."""
    wrappers: tuple[str, ...] = ()
    """The decorators that are applied to it in place, as in `login_required(view)`."""
    actions: tuple[tuple[str, str], ...] = ()
    """The name of the handler for each HTTP method, if it is given, as in `as_view({"get": "list"})`."""


def views(reader: Reader, expr: Expr | None, wrappers: tuple[str, ...] = ()) -> Iterator[View]:
    """The functions and classes that an expression hands to a router."""
    project = reader.project
    for value in reader.values(expr, through_calls=False) if len(wrappers) < _MOST_WRAPPERS else ():
        name = reader.variable(value.callee)
        if value.is_call and value.word == "as_view" and value.receiver:
            actions = tuple((key, reader.text(it)) for key, it in reader.entries(value.argument(0, "actions")))
            classes = (each.callee.name for each in reader.values(value.receiver))
            found = [View(each, True, None, wrappers, actions) for each in classes if each]
        elif project.is_class(name):
            found = [View(name, True, None, wrappers)]
        elif value.is_call:
            wrapper = value.callee.callee.name
            wrapped = views(reader, value.argument(0), (*wrappers, wrapper))
            found = [each for each in wrapped if each.code is None or isinstance(each.code.node, ast.Lambda)]
            # A function that makes a view has that view's code inside it.
            if not found and wrapper and not wrapper.startswith("builtins."):
                found = [View(wrapper, False, None, wrappers)]
        else:
            is_named = name and (LOCALS not in name or reader.definitions(name))
            found = [View(name, False, None, wrappers)] if is_named else []
        yield from found or ([] if value.is_none else [_nameless(value, wrappers)])


def _nameless(code: Expr, wrappers: tuple[str, ...]) -> View:
    word = "lambda" if isinstance(code.node, ast.Lambda) else "view"
    return View(f"{code.source.user_at(code.line)}{LOCALS}.<{word}:{code.line}>", False, code, wrappers)


def route(reader: Reader, view: View, methods: Sequence[str], url: str, place: Expr) -> Iterator[Finding]:
    """The entry points of a view at a URL. Without `methods`, a function takes any, and a class those that it has."""
    handlers = _handlers(reader, view, methods) if view.is_class else [(it, view.fullname) for it in methods or [""]]
    for method, handler in handlers:
        code = view.code or next(iter(reader.definitions(handler) if LOCALS in handler else ()), None)
        yield from entry_point(handler, EntryKind.ROUTE, f"{method} {url}".strip(), place, code)
        yield from (Edge(place.module, handler, each, EdgeKind.CALL, place.line) for each in view.wrappers if each)
        if view.is_class:
            yield from view_hooks(reader.project, view.fullname, handler, place)


def _handlers(reader: Reader, view: View, methods: Sequence[str]) -> list[tuple[str, str]]:
    """Each HTTP method of a class, with its handler. The class stands for those that it has from a library."""
    own = reader.project.methods(view.fullname)
    if view.actions:
        return [(method.upper(), own.get(action, view.fullname)) for method, action in view.actions]
    allowed = [each for each in allowed_methods(reader, view.fullname) if not methods or each.upper() in methods]
    handlers = [(name.upper(), own[name]) for name in allowed if name in own]
    inherited = reader.project.inherited_names(view.fullname).intersection(allowed) - {"options", *own}
    is_assigned = any(reader.class_attribute(view.fullname, name) for name in allowed if name not in own)
    return [*handlers, ("", view.fullname)] if inherited or is_assigned or not handlers else handlers


def allowed_methods(reader: Reader, view_class: str) -> Sequence[str]:
    """The HTTP methods that a class's `http_method_names` leaves it, in lower case."""
    listed = reader.strings(reader.class_attribute(view_class, "http_method_names"))
    return listed if listed and set(listed) <= set(HTTP_METHODS) else HTTP_METHODS


def on_every_request(name: str, module: str, line: int) -> Edge:
    """The edge to a function or a class that may run for any route."""
    return Edge(module, EVERY_REQUEST, outermost(name), EdgeKind.INJECTION, line, is_certain=False)


def given_hooks(reader: Reader, call: Expr) -> Iterator[Edge]:
    """Makes each function and class among a call's arguments one that may run for any route."""
    keywords = (call.part(each.value) for each in getattr(call.node, "keywords", ()))
    is_for_errors = call.word.endswith("_handler")  # Then the first argument is the class of the errors.
    for given in (*call.arguments[is_for_errors:], *keywords):
        for view in views(reader, given):
            is_lambda = view.code and isinstance(view.code.node, ast.Lambda)
            is_middleware = call.word.lower().endswith("middleware") and given == call.argument(0)
            if is_lambda or is_middleware or reader.definitions(view.fullname):
                yield on_every_request(view.fullname, call.module, call.line)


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
    for module, _, call in project.sites(
        *HTTP_METHODS, "request", "open", "generic", "websocket_connect", "goto", "login"
    ):
        name = meaning(call)
        is_client = name.startswith(_CLIENTS) and last_name(owner_of(name)) != "RequestFactory"
        is_request = is_client or (call.role == "call" and not call.target) or call.name == "goto"
        if module.is_test and is_request and call.user_fullname not in seen:
            seen.add(call.user_fullname)
            yield Edge(module.name, call.user_fullname, TEST_CLIENT, EdgeKind.CALL, call.line, is_certain=False)
