"""Django: URL patterns, management commands, and the code that settings, signals and the admin site name."""

import ast
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from typeindex.frameworks import rest_framework
from typeindex.frameworks.project import Project, last_name, owner_of
from typeindex.frameworks.reader import UNKNOWN, Reader
from typeindex.frameworks.routers import View, given_hooks, on_every_request, route, views
from typeindex.frameworks.syntax import LOCALS, Expr, outermost
from typeindex.model.entry_points import ANY_MEMBER, Edge, EdgeKind, EntryKind, EntryPoint, Finding
from typeindex.model.nodes import SymbolKind

_PATHS: Final = ("path", "re_path", "url")
_ADMIN_SITE: Final = "django.contrib.admin.sites.site"
_COMMAND: Final = re.compile(r"(?:.*\.)?management\.commands\.([^_.][^.]*)")
_SETTINGS_OF_REQUESTS: Final = ("MIDDLEWARE", "TEMPLATES", "AUTHENTICATION_BACKENDS", "REST_FRAMEWORK")
_SYNC_BACKEND_METHODS: Final = (
    *("authenticate", "get_user", "has_perm", "has_perms", "has_module_perms", "with_perm"),
    *("get_user_permissions", "get_group_permissions", "get_all_permissions"),
)
_BACKEND_METHODS: Final = (*_SYNC_BACKEND_METHODS, *(f"a{name}" for name in _SYNC_BACKEND_METHODS))
"""What an authentication backend may define. Django's functions and users' methods that call them have these names."""
_ANY_BACKEND: Final = "<backend>"
_DOTTED_STRING: Final = re.compile(rb"""["']([A-Za-z_]\w*(?:\.\w+){1,20})["']""")
_ERROR_VIEWS: Final = ("handler400", "handler403", "handler404", "handler500")


def find(reader: Reader) -> Iterator[Finding]:
    if "django" in reader.project.packages:
        yield from _Urls(reader).routes()
        yield from _commands(reader.project)
        yield from _named_in_settings(reader.project)
        yield from _error_views(reader)
        for call in reader.calls("register_converter", package="django"):
            yield from given_hooks(reader, call)
        yield from _registrations(reader)


class _Pattern(NamedTuple):
    """A view at a URL. `call` is the innermost `path(...)`, or a router's `register(...)`."""

    url: str
    call: Expr
    view: View
    is_viewset: bool = False


class _Urls:
    """Works out the lists of URL patterns."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._known: dict[Expr, list[_Pattern]] = {}
        self._included: set[str] = set()
        """The lists that are part of another. A test's list does not take one of the application's in."""
        self._met: set[ast.expr] = set()

    def routes(self) -> Iterator[Finding]:
        reader = self._reader
        lists = [name for module in reader.project.modules if (name := f"{module}.urlpatterns") in reader.project.kinds]
        patterns = {name: self._of_variable(name, None) for name in lists}
        found = [each for name in lists if name not in self._included for each in patterns[name]]
        # No list leads to the patterns of an admin's `get_urls`, so their prefix is unknown.
        rest = [call for call in reader.calls(*_PATHS, package="django") if call.node not in self._met]
        strays = {call: self._patterns(call) for call in rest}
        nested = {each.call for call in rest for each in strays[call] if each.call != call}
        found += [it._replace(url=UNKNOWN + it.url) for call in rest if call not in nested for it in strays[call]]
        for url, call, view, is_viewset in found:
            if is_viewset:
                yield from rest_framework.routes(reader, view.fullname, f"/{url}", call)
            else:
                yield from route(reader, view, rest_framework.methods_of(reader, view), f"/{url}", call)

    def _of_variable(self, name: str, use: Expr | None) -> list[_Pattern]:
        """The patterns in a list, at a use of it or else when its module has run."""
        self._note_use(name, use)
        found: list[_Pattern] = []
        for binding in self._reader.bindings(name, use):
            # After `if ...: patterns = [path(PREFIX, include(patterns))]`, each is listed once, without the prefix.
            inside = (each for each in ast.walk(binding.value.node) if isinstance(each, ast.Name))
            is_rewrapped = any(each.id == last_name(name) for each in inside)
            earlier = {each.call for each in found} if is_rewrapped else set()
            found += [each for each in self._patterns(binding.value) if each.call not in earlier]
        return list(dict.fromkeys(found))

    def _note_use(self, name: str, use: Expr | None) -> None:
        module = self._reader.project.module_of(name)
        if use and module and use.module != module.name and (module.is_test or not use.source.module.is_test):
            self._included.add(name)

    def _patterns(self, expr: Expr | None) -> list[_Pattern]:
        if expr is None:
            return []
        if expr not in self._known:
            self._known[expr] = []  # A list may be defined through itself.
            self._known[expr] = list(dict.fromkeys(self._read(expr)))
        return self._known[expr]

    def _read(self, expr: Expr) -> list[_Pattern]:
        reader, parts, prefix = self._reader, [], ""
        match expr.node:
            case ast.List(items) | ast.Tuple(items):
                parts = list(map(expr.part, items))
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                parts = [expr.part(left), expr.part(right)]
            case ast.Starred(value) | ast.ListComp(value) | ast.GeneratorExp(value):
                parts = reader.runs(expr.part(value))
            case ast.Call() if expr.word in _PATHS and not reader.results(expr):
                return self._of_path(expr)
            case ast.Call() if expr.word == "include":
                return self._of_include(expr)
            case ast.Call():  # A function of the project's own, or one such as `format_suffix_patterns`.
                parts = reader.results(expr) or expr.arguments
                prefix = "{language}/" if expr.word == "i18n_patterns" else ""
            case ast.Attribute(attr="urls") if registered := rest_framework.registrations(reader, expr.receiver):
                return [_Pattern(_plain(url), call, View(name, True), True) for url, name, call in registered]
            case ast.Name() | ast.Attribute() if reader.bindings(name := reader.variable(expr), expr):
                return self._of_variable(name, expr)
            case ast.Name() | ast.Attribute():
                parts = reader.held(expr) or reader.results(expr)
        return [each._replace(url=prefix + each.url) for part in parts for each in self._patterns(part)]

    def _of_include(self, call: Expr) -> list[_Pattern]:
        reader, project, given = self._reader, self._reader.project, call.argument(0, "arg")
        if given and isinstance(given.node, ast.Tuple) and given.node.elts:
            given = given.part(given.node.elts[0])
        if found := self._patterns(given):
            return found
        for value in reader.values(given):
            module = value.name or reader.text(value)
            if module in project.modules:
                found += self._of_variable(project.resolved(f"{module}.urlpatterns"), call)
            elif "{" not in module and LOCALS not in module and module not in project.kinds:
                found.append(_Pattern(UNKNOWN, call, View(f"{module}.urlpatterns", False)))  # A library's.
        return found

    def _of_path(self, call: Expr) -> list[_Pattern]:
        self._met.add(call.node)
        url = self._reader.text(call.argument(0, "route", "regex"))
        url = url if call.word == "path" else _plain(url)
        view = call.argument(1, "view")
        values = self._reader.values(view, through_calls=False)
        nested = [each for each in values if each.word in ("include", "urls") or isinstance(each.node, ast.Tuple)]
        found = [each for value in nested for each in self._patterns(value)]
        sites = [each.receiver.name for each in nested if each.word == "urls" and each.receiver and not found]
        found += [_Pattern(UNKNOWN, call, View(site, False)) for site in sites if site]
        if nested:
            return [each._replace(url=url + each.url) for each in found]
        return [_Pattern(url, call, each) for each in views(self._reader, view)]


def _plain(regex: str) -> str:
    return regex.removeprefix("^").removesuffix("$")


def _commands(project: Project) -> Iterator[Finding]:
    handlers: dict[str, list[str]] = {}
    for module in project.modules.values():
        name = _COMMAND.fullmatch(module.name)
        if name and (command := project.resolved(f"{module.name}.Command")) in project.kinds:
            methods = project.methods(command)
            handler = methods.get("handle", command)
            line = module.symbols[command].line if command in module.symbols else 1
            handlers.setdefault(name[1], []).append(handler)
            yield EntryPoint(module.name, handler, EntryKind.COMMAND, name[1], line)
            yield Edge(module.name, handler, command, EdgeKind.REFERENCE, line, is_certain=False)
            for hook in ("add_arguments", "execute", "handle_label", "handle_app_config"):
                if hook in methods:
                    yield Edge(module.name, handler, methods[hook], EdgeKind.INJECTION, line)
    for module, number, call in project.sites("call_command"):
        called = module.string(number, 0, "command_name")
        for handler in handlers.get(called, []) if called else [each for it in handlers.values() for each in it]:
            yield Edge(module.name, call.user_fullname, handler, EdgeKind.CALL, call.line, is_certain=bool(called))


def _named_in_settings(project: Project) -> Iterator[Edge]:
    """The middleware and backends that settings name, which may run for any request."""
    for module in project.modules.values():
        if not any(f"{module.name}.{name}" in project.kinds for name in _SETTINGS_OF_REQUESTS):
            continue
        for path in _DOTTED_STRING.findall(module.read()):
            project.definitions.catalog.expect_path(path.decode())
        for line, text in enumerate(module.read().splitlines(), 1):
            # Only what is known to be a definition is kept, since any other string may be a secret.
            found = (project.definitions.follow(path.decode()) for path in _DOTTED_STRING.findall(text))
            for name in (each.fullname for each in found if each and each.symbol_id):
                yield on_every_request(name, module.name, line)
                if project.is_class(name):  # Django calls its methods by names that no base class declares.
                    yield on_every_request(f"{name}.{ANY_MEMBER}", module.name, line)
                    yield from _backend_calls(project, name, module.name, line)


def _backend_calls(project: Project, class_name: str, settings: str, line: int) -> Iterator[Edge]:
    """If a class is an authentication backend, `user.has_perm(...)` and its like run it, also outside any request."""
    if project.methods(class_name).keys().isdisjoint(_BACKEND_METHODS):
        return
    # These edges belong to the settings, so a backend that only the tests' settings name counts for tests alone.
    for callee in (class_name, f"{class_name}.{ANY_MEMBER}"):
        yield Edge(settings, _ANY_BACKEND, callee, EdgeKind.INJECTION, line, is_certain=False)
    for module, _, call in project.sites(*_BACKEND_METHODS):
        if project.kinds.get(call.target or "") != SymbolKind.FUNCTION:  # A project's own `get_user` is not Django's.
            yield Edge(module.name, call.user_fullname, _ANY_BACKEND, EdgeKind.CALL, call.line, is_certain=False)


def _error_views(reader: Reader) -> Iterator[Edge]:
    """The views that `handler404` and its like name, by a path or as a value."""
    project = reader.project
    for variable in (f"{module}.{name}" for module in project.modules for name in _ERROR_VIEWS):
        for value in (each.value for each in reader.bindings(variable)):
            named = [project.resolved(reader.text(value)), *(view.fullname for view in views(reader, value))]
            yield from (on_every_request(it, owner_of(variable), value.line) for it in named if it in project.kinds)


def _registrations(reader: Reader) -> Iterator[Edge]:
    """The classes that an admin site serves, and the receivers that a signal or its sender calls."""
    for definition, decorator in reader.decorated("register", "receiver"):
        if decorator.package == "django" and decorator.word == "receiver":
            signals = decorator.argument(0, "signal")
            listed = getattr(signals and signals.node, "elts", ())
            holders = [decorator.argument(None, "sender"), signals, *map(decorator.part, listed)]
            yield from _held_by(holders, outermost(definition.fullname), decorator)
        elif decorator.callee.name.startswith("django.contrib.admin."):
            site = decorator.argument(None, "site")
            holder = (site and site.name) or _ADMIN_SITE
            yield Edge(decorator.module, holder, definition.fullname, EdgeKind.REFERENCE, decorator.line, False)
    for call in reader.calls("register", "connect", package="django"):
        given = (*call.arguments[:2], call.argument(None, "receiver", "admin_class"))
        for name in filter(None, (value.name for each in given for value in reader.values(each))):
            yield from _held_by([call.receiver, call.argument(None, "sender")], outermost(name), call)


def _held_by(holders: list[Expr | None], callee: str, place: Expr) -> Iterator[Edge]:
    for holder in holders:
        if holder and holder.name:
            yield Edge(place.module, holder.name, callee, EdgeKind.REFERENCE, place.line, is_certain=False)
