"""Django: URL patterns, management commands, and the code that settings, signals and the admin site name."""

import ast
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from typeindex.frameworks import rest_framework
from typeindex.frameworks.project import Project, last_name, meaning
from typeindex.frameworks.reader import Reader
from typeindex.frameworks.routers import EVERY_REQUEST, View, route, views
from typeindex.frameworks.syntax import Expr, outermost
from typeindex.model.entry_points import Edge, EdgeKind, EntryKind, EntryPoint, Finding

_PATHS: Final = ("path", "re_path", "url")
_ADMIN_SITE: Final = "django.contrib.admin.sites.site"
_COMMAND: Final = re.compile(r"(?:.*\.)?management\.commands\.([^_.][^.]*)")
_SETTINGS_OF_REQUESTS: Final = ("MIDDLEWARE", "TEMPLATES", "AUTHENTICATION_BACKENDS", "REST_FRAMEWORK")
_DOTTED_STRING: Final = re.compile(rb"""["']([A-Za-z_]\w*(?:\.\w+){1,20})["']""")
_DEEPEST: Final = 40


def find(reader: Reader) -> Iterator[Finding]:
    if "django" in reader.project.packages:
        yield from _Urls(reader).routes()
        yield from _commands(reader.project)
        yield from _request_hooks(reader.project)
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
        self._known: dict[str, list[_Pattern]] = {}
        self._open: list[str] = []
        self._included: set[str] = set()
        self._met: set[Expr] = set()

    def routes(self) -> Iterator[Finding]:
        reader = self._reader
        lists = [name for module in reader.project.modules if (name := f"{module}.urlpatterns") in reader.project.kinds]
        patterns = {name: self._of_variable(name) for name in lists}
        found = [each for name in lists if name not in self._included for each in patterns[name]]
        # No list leads to the patterns of an admin's `get_urls`, so their prefix is unknown.
        sites = [site for site in reader.project.sites(*_PATHS) if meaning(site.occurrence).startswith("django.")]
        for call in (call for source in reader.sources_of(sites) for call in source.calls):
            if call not in self._met and call.word in _PATHS and call.package == "django":
                found += [each._replace(url=f"{{...}}{each.url}") for each in self._of_path(call, 0)]
        for url, call, view, is_viewset in found:
            if is_viewset:
                yield from rest_framework.routes(reader, view.fullname, f"/{url}", call)
            else:
                yield from route(reader, view, rest_framework.methods_of(reader, view), f"/{url}", call)

    def _of_variable(self, name: str, depth: int = 0) -> list[_Pattern]:
        """The patterns in a list. Within its own definition, it has those of the statements so far."""
        if self._open and name not in self._open and not (self._is_test(self._open[0]) and not self._is_test(name)):
            self._included.add(name)
        if name not in self._known:
            self._known[name] = []
            self._open.append(name)
            for binding in self._reader.bindings(name):
                new = self._patterns(binding.value, depth + 1)
                earlier = [] if binding.replaces else self._known[name]
                calls = {each.call for each in earlier}
                self._known[name] = [*earlier, *(each for each in new if each.call not in calls)]
            self._open.pop()
        return self._known[name]

    def _is_test(self, variable: str) -> bool:
        module = self._reader.project.modules.get(variable.rpartition(".")[0])
        return module is not None and module.is_test

    def _patterns(self, expr: Expr | None, depth: int) -> list[_Pattern]:
        if expr is None or depth > _DEEPEST:
            return []
        reader, parts = self._reader, []
        match expr.node:
            case ast.List(items) | ast.Tuple(items):
                parts = list(map(expr.part, items))
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                parts = [expr.part(left), expr.part(right)]
            case ast.Starred(value) | ast.ListComp(value):
                parts = [expr.part(value)]
            case ast.Call() if expr.word in _PATHS and not reader.results(expr):
                return self._of_path(expr, depth)
            case ast.Call() if expr.word == "include":
                return self._of_include(expr, depth)
            case ast.Call():  # A function of the project's own, or one such as `i18n_patterns`.
                parts = reader.results(expr) or expr.arguments
            case ast.Attribute(attr="urls") if registered := rest_framework.registrations(reader, expr.receiver):
                return [_Pattern(_plain(url), call, View(name, True), True) for url, name, call in registered]
            case ast.Name() | ast.Attribute() if reader.bindings(expr.name):
                return self._of_variable(expr.name, depth)
        return [each for part in parts for each in self._patterns(part, depth + 1)]

    def _of_include(self, call: Expr, depth: int) -> list[_Pattern]:
        given = call.argument(0, "arg")
        if given and isinstance(given.node, ast.Tuple) and given.node.elts:
            given = given.part(given.node.elts[0])
        if given is None:
            return []
        is_text = isinstance(given.node, ast.Constant | ast.JoinedStr)
        module = self._reader.text(given) if is_text else given.name
        if module in self._reader.project.modules:
            return self._of_variable(f"{module}.urlpatterns", depth)
        found = self._patterns(given, depth + 1)
        if found or not module or self._reader.bindings(module) or "{" in module:
            return found
        return [_Pattern("{...}", call, View(f"{module}.urlpatterns", False))]  # A library's.

    def _of_path(self, call: Expr, depth: int) -> list[_Pattern]:
        self._met.add(call)
        url = self._reader.text(call.argument(0, "route", "regex"))
        url = url if call.word == "path" else _plain(url)
        view = call.argument(1, "view")
        values = self._reader.values(view, through_calls=False)
        if nested := [each for each in values if each.word in ("include", "urls") or isinstance(each.node, ast.Tuple)]:
            found = [each for value in nested for each in self._patterns(value, depth + 1)]
            sites = [each.receiver.name for each in nested if each.word == "urls" and each.receiver and not found]
            found += [_Pattern("{...}", call, View(site, False)) for site in sites if site]
            return [each._replace(url=url + each.url) for each in found]
        return [_Pattern(url, call, each) for each in views(self._reader, view)]


def _plain(regex: str) -> str:
    return regex.removeprefix("^").removesuffix("$")


def _commands(project: Project) -> Iterator[Finding]:
    handlers: dict[str, list[str]] = {}
    for module in project.modules.values():
        command = f"{module.name}.Command"
        if (name := _COMMAND.fullmatch(module.name)) and command in project.kinds:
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


def _request_hooks(project: Project) -> Iterator[Edge]:
    """What may run for any request: the middleware and backends that settings name, and template tags."""
    for module in project.modules.values():
        if module.is_test:
            continue
        if any(f"{module.name}.{name}" in project.kinds for name in _SETTINGS_OF_REQUESTS):
            for path in _DOTTED_STRING.findall(module.read()):
                project.definitions.catalog.expect_path(path.decode())
            for line, text in enumerate(module.read().splitlines(), 1):
                # Only what is known to be a definition is kept, since any other string may be a secret.
                found = (project.definitions.follow(path.decode()) for path in _DOTTED_STRING.findall(text))
                for name in (each.fullname for each in found if each and each.symbol_id):
                    yield Edge(module.name, EVERY_REQUEST, name, EdgeKind.INJECTION, line, is_certain=False)
        if ".templatetags." in module.name:
            for each in module.code.decorations:
                yield Edge(module.name, EVERY_REQUEST, outermost(each.fullname), EdgeKind.INJECTION, each.line, False)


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
    sites = reader.project.sites("register", "connect", role="call")
    for source in reader.sources_of(site for site in sites if meaning(site.occurrence).startswith("django.")):
        for call in (call for call in source.calls if call.package == "django"):
            if last_name(call.callee.name) in ("register", "connect"):
                for given in filter(None, (each.name for each in call.arguments[:2])):
                    yield from _held_by([call.receiver, call.argument(None, "sender")], outermost(given), call)


def _held_by(holders: list[Expr | None], callee: str, place: Expr) -> Iterator[Edge]:
    for holder in holders:
        if holder and holder.name:
            yield Edge(place.module, holder.name, callee, EdgeKind.REFERENCE, place.line, is_certain=False)
