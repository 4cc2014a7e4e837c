"""Flask-RESTful: the routes of the resources that an `Api` is given."""

from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.flask import blueprint_mounts, listed_methods, prefix_of
from typeindex.frameworks.project import Project, last_name, owner_of
from typeindex.frameworks.reader import UNKNOWN, Reader
from typeindex.frameworks.routers import HTTP_METHODS, Mount, View, on_every_request, route, views
from typeindex.frameworks.syntax import Expr
from typeindex.model.entry_points import Finding

_PACKAGES: Final = ("flask_restful",)


def find(reader: Reader) -> Iterator[Finding]:
    if reader.project.packages.isdisjoint(_PACKAGES):
        return
    registered = list(_registered(reader))
    apis = dict.fromkeys(api for _, call in registered for api in reader.values(call.receiver))
    mounts = blueprint_mounts(reader)
    for api in (each for each in apis if reader.is_instance(each, _PACKAGES, "Api")):
        mounts.add(api, api.argument(0, "app"), api)
        if reader.project.is_class(api.callee.name):  # A subclass may override how responses and errors are made.
            yield on_every_request(api.callee.name, api.module, api.line)
    for call in reader.calls("init_app"):
        if reader.is_method_of(call, _PACKAGES, "Api"):
            mounts.add(call.receiver, call.argument(0, "app"), call)
    for resource, call in registered:
        rules, methods = _rules(reader, call), listed_methods(reader, call)
        for chain in filter(None, mounts.chains(call.receiver)):
            decorators = reader.items(reader.option(chain[-1].router, "decorators"))
            view = resource._replace(wrappers=(*resource.wrappers, *(each.callee.name for each in decorators)))
            prefix = _prefix(reader, chain)
            for rule in rules:
                # Unlike Flask, it puts no slash between the parts. Werkzeug then merges double ones.
                yield from route(reader, view, methods, (prefix + rule).replace("//", "/"), call)
    for definition, decorator in reader.decorated("representation"):
        if not decorator.source.module.is_test:
            yield on_every_request(definition.fullname, decorator.module, decorator.line)


def _registered(reader: Reader) -> Iterator[tuple[View, Expr]]:
    """Each resource, with the decorator or the call that registers it.

    A call whose resource is unknown stands for every resource that the application registers nowhere else.
    """
    project = reader.project
    found = [
        (View(definition.fullname, True), decorator)
        for definition, decorator in reader.decorated("resource")
        if project.is_class(definition.fullname) and _may_register(project, decorator)
    ]
    calls = (call for call in reader.calls("add_resource") if _may_register(project, call))
    found += [(_factory_or_view(project, view), call) for call in calls for view in views(reader, call.argument(0))]
    others = list(_unregistered(project, {view.fullname for view, call in found if not call.source.module.is_test}))
    unknown: dict[Expr, None] = {}
    for view, call in found:
        if view.is_class or reader.definitions(view.fullname) or not others:
            yield view, call
        else:
            unknown[call._replace(runs=())] = None  # All runs of a call count as one.
    yield from ((View(name, True), call) for call in unknown for name in others)


def _may_register(project: Project, call: Expr) -> bool:
    """Whether a call may add a route.

    The project's own method of that name does not, nor an `Api` that hands on what its `add_resource` got.
    """
    receiver_class, caller = owner_of(call.callee.name), call.source.user_at(call.line)
    if project.is_class(receiver_class) and not project.descends_from(receiver_class, _PACKAGES, "Api"):
        return False
    return not (last_name(caller) == call.word and project.descends_from(owner_of(caller), _PACKAGES, "Api"))


def _factory_or_view(project: Project, view: View) -> View:
    """Takes the function in `make(Model)` as the view, since its argument is no resource."""
    if view.wrappers and project.is_function(view.wrappers[-1]) and not _has_handler(project, view.fullname):
        return View(view.wrappers[-1], False, wrappers=view.wrappers[:-1])
    return view


def _has_handler(project: Project, name: str) -> bool:
    return not project.methods(name).keys().isdisjoint(HTTP_METHODS)


def _unregistered(project: Project, registered: set[str]) -> Iterator[str]:
    """The project's other resources, apart from the bases that have no handler."""
    for name in sorted(set(project.subclasses) - registered):
        is_only_base = name in project.descendants and not _has_handler(project, name)
        if project.descends_from(name, _PACKAGES, "Resource") and not is_only_base:
            yield name


def _rules(reader: Reader, call: Expr) -> list[str]:
    arguments = call.arguments if call.word == "resource" else call.arguments[1:]
    return [rule for each in arguments for rule in reader.strings(each.starred or each)]


def _prefix(reader: Reader, chain: list[Mount]) -> str:
    """Joins the prefix of the `Api` that ends a chain to those of its blueprints."""
    *outer, (api, _) = chain
    if not reader.is_instance(api, _PACKAGES, "Api"):
        return UNKNOWN
    start = prefix_of(reader, outer) if outer else UNKNOWN
    return start + reader.text(reader.option(api, "prefix") or api.argument(1))
