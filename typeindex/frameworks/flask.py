"""Flask: routes with their blueprints' prefixes, and the hooks that run around a request."""

from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.project import last_name, meaning
from typeindex.frameworks.reader import Reader
from typeindex.frameworks.routers import EVERY_REQUEST, HTTP_METHODS, Mount, Mounts, View, route, views
from typeindex.frameworks.syntax import Expr, outermost
from typeindex.model.entry_points import Edge, EdgeKind, Finding

_PACKAGES: Final = ("flask",)
_HOOK_ENDINGS: Final = ("_request", "errorhandler", "_processor", "_preprocessor", "_appcontext", "_loader")
"""How the names of the decorators end by which Flask and its extensions take a function to call for any request."""


def find(reader: Reader) -> Iterator[Finding]:
    if "flask" not in reader.project.packages:
        return
    mounts = Mounts(reader, "register_blueprint")
    for view, call in _registered(reader):
        listed = [method.upper() for method in reader.strings(call.argument(None, "methods"))]
        methods = [call.word.upper()] if call.word in HTTP_METHODS else listed or ([] if view.is_class else ["GET"])
        for chain in mounts.chains(call.receiver):
            yield from route(reader, view, methods, _url(reader, chain, call), call)
    for module in reader.project.modules.values():
        for each in module.code.decorations:
            word = "" if each.occurrence is None else last_name(meaning(module.code.occurrences[each.occurrence]))
            word = word or last_name(each.text.partition("(")[0])
            if not module.is_test and (word.endswith(_HOOK_ENDINGS) or "template_" in word):
                yield Edge(module.name, EVERY_REQUEST, outermost(each.fullname), EdgeKind.INJECTION, each.line, False)


def _registered(reader: Reader) -> Iterator[tuple[View, Expr]]:
    """Each view, with the decorator or the call that gives it a URL."""
    has_rival = "fastapi" in reader.project.packages
    for function, decorator in reader.decorated("route", *HTTP_METHODS):
        is_likely = reader.is_on_unknown(decorator) and (decorator.word == "route" or not has_rival)
        has_rule = reader.text(decorator.argument(0, "rule")).startswith("/")
        if reader.is_method_of(decorator, _PACKAGES) or (is_likely and has_rule):
            yield View(function.fullname, reader.project.is_class(function.fullname)), decorator
    for call in reader.calls("add_url_rule"):
        yield from ((view, call) for view in views(reader, call.argument(2, "view_func")))


def _url(reader: Reader, chain: list[Mount], call: Expr) -> str:
    """Joins a rule to its prefixes. The prefix that a blueprint is registered with replaces its own."""
    given = ((mount and mount.argument(None, "url_prefix")) or own.argument(None, "url_prefix") for own, mount in chain)
    prefix = "".join(f"/{part}" for each in given if (part := reader.text(each).strip("/")))
    rule = reader.text(call.argument(0, "rule"))
    return f"{prefix}/{rule.lstrip('/')}" if rule else prefix or "/"
