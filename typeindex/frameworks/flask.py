"""Flask and Flask-RESTful: routes with their blueprints' prefixes, and the hooks that run around a request."""

from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.project import last_name, meaning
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
from typeindex.frameworks.syntax import Expr
from typeindex.model.entry_points import Finding

_PACKAGES: Final = ("flask",)
_RESTFUL: Final = ("flask_restful",)
_HOOK_ENDINGS: Final = ("_request", "errorhandler", "_processor", "_preprocessor", "_appcontext", "_loader")
"""How the names of the decorators end by which Flask and its extensions take a function to call for any request."""
_HOOK_CALLS: Final = (
    *("before_request", "after_request", "teardown_request", "before_app_request", "after_app_request"),
    *("teardown_appcontext", "register_error_handler", "context_processor", "add_template_filter"),
    *("add_template_global", "add_app_template_filter", "add_app_template_global"),
)
"""The methods that take such a function as an argument."""


def find(reader: Reader) -> Iterator[Finding]:
    if reader.project.packages.isdisjoint((*_PACKAGES, *_RESTFUL)):
        return
    mounts = Mounts(reader, "register_blueprint")
    for view, call in _registered(reader):
        listed = _methods(reader, call)
        methods = [call.word.upper()] if call.word in HTTP_METHODS else listed or ([] if view.is_class else ["GET"])
        for chain in mounts.chains(call.receiver):
            yield from route(reader, view, methods, _url(reader, chain, call.argument(0, "rule")), call)
    if not reader.project.packages.isdisjoint(_RESTFUL):
        yield from _resource_routes(reader, mounts)
    for module in reader.project.modules.values():
        for each in module.code.decorations:
            word = "" if each.occurrence is None else last_name(meaning(module.code.occurrences[each.occurrence]))
            word = word or last_name(each.text.partition("(")[0])
            if not module.is_test and (word.endswith(_HOOK_ENDINGS) or "template_" in word):
                yield on_every_request(each.fullname, module.name, each.line)
    for call in reader.calls(*_HOOK_CALLS):
        if not call.source.module.is_test:
            yield from given_hooks(reader, call)


def command_group(reader: Reader, group: Expr) -> str:
    """The word that comes before the commands of a blueprint's `cli`. Empty for any other group."""
    for blueprint in reader.values(group.receiver) if group.word == "cli" else ():
        if reader.is_instance(blueprint, _PACKAGES, "Blueprint"):
            return reader.text(reader.option(blueprint, "cli_group") or blueprint.argument(0, "name"))
    return ""


def _registered(reader: Reader) -> Iterator[tuple[View, Expr]]:
    """Each view, with the decorator or the call that gives it a URL."""
    has_fastapi = "fastapi" in reader.project.packages  # Then an unknown object's `get` is taken for FastAPI's.
    for function, decorator in reader.decorated("route", *HTTP_METHODS):
        is_likely = (decorator.word == "route" or not has_fastapi) and may_be_route(reader, decorator, "rule")
        if is_likely or reader.is_method_of(decorator, _PACKAGES):
            yield View(function.fullname, reader.project.is_class(function.fullname)), decorator
    for call in reader.calls("add_url_rule"):
        yield from ((view, call) for view in views(reader, call.argument(2, "view_func")))


def _resource_routes(reader: Reader, mounts: Mounts) -> Iterator[Finding]:
    """The routes of Flask-RESTful. Its `Api` is mounted in an application or a blueprint, as a blueprint is."""
    resources = list(_resources(reader))
    for api in dict.fromkeys(api for _, call, _ in resources for api in reader.values(call.receiver)):
        if reader.is_instance(api, _RESTFUL, "Api"):
            mounts.add(api, api.argument(0, "app"), api)
    for call in reader.calls("init_app"):
        if reader.is_method_of(call, _RESTFUL, "Api"):
            mounts.add(call.receiver, call.argument(0, "app"), call)
    for view, call, rules in resources:
        for chain in mounts.chains(call.receiver):
            decorators = reader.items(reader.option(chain[-1].router, "decorators")) if chain else []
            wrapped = view._replace(wrappers=tuple(each.callee.name for each in decorators))
            for rule in rules:
                yield from route(reader, wrapped, _methods(reader, call), _url(reader, chain, rule), call)


def _resources(reader: Reader) -> Iterator[tuple[View, Expr, list[Expr]]]:
    """Each resource, with the decorator or the call that gives it URLs, and with those."""
    for definition, decorator in reader.decorated("resource"):
        if reader.project.is_class(definition.fullname):
            yield View(definition.fullname, True), decorator, decorator.arguments
    for call in reader.calls("add_resource"):
        yield from ((view, call, call.arguments[1:]) for view in views(reader, call.argument(0)) if view.is_class)


def _methods(reader: Reader, call: Expr) -> list[str]:
    return [method.upper() for method in reader.strings(reader.option(call, "methods"))]


def _url(reader: Reader, chain: list[Mount], rule: Expr | None) -> str:
    """Joins a rule to its prefixes. The prefix that a blueprint is registered with replaces its own."""
    prefix = unknown_start(reader, chain, _PACKAGES, "Blueprint") or unknown_start(reader, chain, _RESTFUL, "Api")
    for router, mount in chain:
        given = mount and reader.option(mount, "url_prefix")
        if reader.is_instance(router, _RESTFUL, "Api"):
            given = reader.option(router, "prefix") or router.argument(1)
        elif given is None or all(each.is_none for each in reader.values(given)):
            given = reader.option(router, "url_prefix") or router.argument(5)
        prefix += f"/{part}" if (part := reader.text(given).strip("/")) else ""
    end = reader.text(rule)
    return f"{prefix}/{end.lstrip('/')}" if end else prefix or "/"
