"""Flask-RESTful: the routes of the resources that an `Api` is given."""

import ast
from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.flask import listed_methods, prefix_of
from typeindex.frameworks.reader import UNKNOWN, Reader
from typeindex.frameworks.routers import Mount, Mounts, View, on_every_request, route, views
from typeindex.frameworks.syntax import Expr
from typeindex.model.entry_points import Finding

_PACKAGES: Final = ("flask_restful",)


def find(reader: Reader) -> Iterator[Finding]:
    if "flask_restful" not in reader.project.packages:
        return
    registered = list(_registered(reader))
    apis = dict.fromkeys(api for _, call, _ in registered for api in reader.values(call.receiver))
    mounts = Mounts(reader, "register_blueprint")
    for api in (each for each in apis if reader.is_instance(each, _PACKAGES, "Api")):
        mounts.add(api, api.argument(0, "app"), api)
        if reader.project.is_class(api.callee.name):  # A subclass may override how responses and errors are made.
            yield on_every_request(api.callee.name, api.module, api.line)
    for call in reader.calls("init_app"):
        if reader.is_method_of(call, _PACKAGES, "Api"):
            mounts.add(call.receiver, call.argument(0, "app"), call)
    for resource, call, rules in registered:
        for chain in filter(None, mounts.chains(call.receiver)):
            decorators = reader.items(reader.option(chain[-1].router, "decorators"))
            view = View(resource, True, wrappers=tuple(each.callee.name for each in decorators))
            for rule in rules:
                yield from route(reader, view, listed_methods(reader, call), _prefix(reader, chain) + rule, call)


def _registered(reader: Reader) -> Iterator[tuple[str, Expr, list[str]]]:
    """Each resource's class, with the decorator or the call that registers it, and the rules of its URLs.

    A call whose resource is unknown stands for every resource that no other registers.
    """
    project = reader.project
    found: list[tuple[str | None, Expr, list[str]]] = [
        (definition.fullname, decorator, _rules(reader, decorator.arguments))
        for definition, decorator in reader.decorated("resource")
        if project.is_class(definition.fullname) and _may_be_of_api(reader, decorator)
    ]
    for call in reader.calls("add_resource"):
        for view in views(reader, call.argument(0)) if _may_be_of_api(reader, call) else ():
            found.append((view.fullname if view.is_class else None, call, _rules(reader, call.arguments[1:])))
    known = {resource for resource, _, _ in found}
    classes = sorted(name for name in project.kinds if project.is_class(name) and name not in known)
    others = [name for name in classes if project.descends_from(name, _PACKAGES, "Resource")] if None in known else []
    for resource, call, rules in found:
        yield from ((each, call, rules) for each in ([resource] if resource else others))


def _may_be_of_api(reader: Reader, call: Expr) -> bool:
    return reader.is_method_of(call, _PACKAGES, "Api") or reader.is_on_unknown(call)


def _rules(reader: Reader, arguments: list[Expr]) -> list[str]:
    given = (each.part(each.node.value) if isinstance(each.node, ast.Starred) else each for each in arguments)
    return [rule for each in given for rule in reader.strings(each)]


def _prefix(reader: Reader, chain: list[Mount]) -> str:
    """Joins the prefix of the `Api` that ends a chain to those of its blueprints."""
    *outer, (api, _) = chain
    if not reader.is_instance(api, _PACKAGES, "Api"):
        return UNKNOWN
    start = prefix_of(reader, outer) if outer else UNKNOWN
    return start + reader.text(reader.option(api, "prefix") or api.argument(1))
