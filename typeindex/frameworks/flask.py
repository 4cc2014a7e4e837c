"""Flask: routes with their blueprints' prefixes, and the hooks that run around a request."""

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
_HOOK_ENDINGS: Final = ("_request", "errorhandler", "_processor", "_preprocessor", "_appcontext", "_loader")
"""How the names of the decorators end by which Flask and its extensions take a function to call for any request."""
_HOOK_CALLS: Final = (
    *("before_request", "after_request", "teardown_request", "before_app_request", "after_app_request"),
    *("teardown_appcontext", "register_error_handler", "context_processor", "add_template_filter"),
    *("add_template_global", "add_app_template_filter", "add_app_template_global"),
)
"""The methods that take such a function as an argument."""


def find(reader: Reader) -> Iterator[Finding]:
    if reader.project.packages.isdisjoint(_PACKAGES):
        return
    mounts = blueprint_mounts(reader)
    for view, call in _registered(reader):
        listed = listed_methods(reader, call)
        methods = [call.word.upper()] if call.word in HTTP_METHODS else listed or ([] if view.is_class else ["GET"])
        for chain in mounts.chains(call.receiver):
            url = _joined(prefix_of(reader, chain), reader.text(call.argument(0, "rule"))) or "/"
            yield from route(reader, view, methods, url, call)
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


def blueprint_mounts(reader: Reader) -> Mounts:
    return Mounts(reader, "register_blueprint")


def listed_methods(reader: Reader, call: Expr) -> list[str]:
    return [method.upper() for method in reader.strings(reader.option(call, "methods"))]


def prefix_of(reader: Reader, chain: list[Mount]) -> str:
    """Joins the prefixes of blueprints. The prefix that one is registered with replaces its own."""
    prefix = unknown_start(reader, chain, _PACKAGES, "Blueprint")
    for blueprint, mount in chain:
        given = mount and reader.option(mount, "url_prefix")
        if given is None or all(each.is_none for each in reader.values(given)):
            given = reader.option(blueprint, "url_prefix") or blueprint.argument(5)
        prefix = _joined(prefix, reader.text(given))
    return prefix


def _joined(prefix: str, rest: str) -> str:
    return f"{prefix.rstrip('/')}/{rest.lstrip('/')}" if rest else prefix
