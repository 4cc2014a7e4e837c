"""Django REST framework: the routes that a router makes for its viewsets."""

from collections.abc import Iterator, Mapping
from typing import Final

from typeindex.frameworks.project import last_name
from typeindex.frameworks.reader import UNKNOWN, Reader
from typeindex.frameworks.routers import HTTP_METHODS, View, allowed_methods, view_hooks
from typeindex.frameworks.syntax import Expr
from typeindex.model.entry_points import EntryKind, EntryPoint, Finding

_PACKAGES: Final = ("rest_framework",)
_READING: Final = ("ModelViewSet", "ReadOnlyModelViewSet")
_ACTIONS: Final = (
    ("list", "GET", False, ("ListModelMixin", *_READING)),
    ("create", "POST", False, ("CreateModelMixin", "ModelViewSet")),
    ("retrieve", "GET", True, ("RetrieveModelMixin", *_READING)),
    ("update", "PUT", True, ("UpdateModelMixin", "ModelViewSet")),
    ("partial_update", "PATCH", True, ("UpdateModelMixin", "ModelViewSet")),
    ("destroy", "DELETE", True, ("DestroyModelMixin", "ModelViewSet")),
)
"""Each standard action, with its HTTP method, whether it is about one object, and the classes that bring it."""


def registrations(reader: Reader, router: Expr | None) -> list[tuple[str, str, Expr]]:
    """The prefix and the class of each viewset that is registered with a router, and the call that does so."""
    made = [each for each in reader.values(router) if each.is_call]
    if "rest_framework" not in reader.project.packages or not any(_is_router(reader, each) for each in made):
        return []
    # `router.registry.extend(other.registry)` takes over what another router has.
    sources = dict.fromkeys(each.source for each in (router, *made) if each)
    extending = [call for source in sources for call in source.calls_of("extend")]
    for each in made:
        for call in extending:
            target, given = call.receiver, call.argument(0)
            if target and given and target.word == given.word == "registry" and each in reader.values(target.receiver):
                made += [other for other in reader.values(given.receiver) if other not in made]
    # A nested router's URLs start with those of its parent's objects.
    start = f"{UNKNOWN}/" if made[0].word.startswith("Nested") else ""
    return [
        (start + reader.text(call.argument(0, "prefix")), viewset.name, call)
        for call in reader.calls("register")
        if not set(made).isdisjoint(reader.values(call.receiver))
        for viewset in reader.values(call.argument(1, "viewset"))
        if viewset.name
    ]


def _is_router(reader: Reader, made: Expr) -> bool:
    return any(last_name(each).endswith("Router") for each in (made.word, *reader.project.lineage(made.callee.name)))


def routes(reader: Reader, viewset: str, url: str, call: Expr) -> Iterator[Finding]:
    """The entry points of a viewset. The class stands for an action that it inherits from the library."""
    project = reader.project
    methods = project.methods(viewset)
    has_no_slash = any(
        (option := reader.option(router, "trailing_slash")) and option.literal is False
        for router in reader.values(call.receiver)
    )
    lookups = (reader.text(reader.class_attribute(viewset, name)) for name in ("lookup_url_kwarg", "lookup_field"))
    lookup = next(filter(None, lookups), "pk")
    actions = [
        (methods.get(name, viewset), method, is_detail, "")
        for name, method, is_detail, classes in _ACTIONS
        if name in methods or project.descends_from(viewset, _PACKAGES, *classes)
    ]
    for name, fullname in methods.items():
        for decorator in _decorators(reader, fullname, "action"):
            detail = decorator.argument(1, "detail")
            path = reader.text(decorator.argument(2, "url_path")) or name
            listed = reader.strings(decorator.argument(0, "methods")) or ["get"]
            handlers = [*((fullname, method) for method in listed), *_mapped(reader, methods, name)]
            actions += [(it, method.upper(), bool(detail and detail.literal), path) for it, method in handlers]
    allowed = allowed_methods(reader, viewset)
    actions = [each for each in actions if each[1].lower() in allowed or each[1].lower() not in HTTP_METHODS]
    for handler, method, is_detail, path in actions or [(viewset, "", False, "")]:
        whole = "/".join(filter(None, (url.strip("/"), f"<{lookup}>" if is_detail else "", path)))
        whole = f"/{whole}" if has_no_slash or not whole else f"/{whole}/"
        yield EntryPoint(call.module, handler, EntryKind.ROUTE, f"{method} {whole}".strip(), call.line)
        yield from view_hooks(project, viewset, handler, call)


def _mapped(reader: Reader, methods: Mapping[str, str], action: str) -> Iterator[tuple[str, str]]:
    """The further handlers of an action, as in `@action_name.mapping.delete`, each with its HTTP method."""
    for definition in (each for fullname in methods.values() for each in reader.definitions(fullname)):
        for decorator in definition.decorators:
            mapping = decorator.receiver
            if mapping and mapping.word == "mapping" and mapping.receiver and mapping.receiver.word == action:
                yield definition.fullname, decorator.word


def methods_of(reader: Reader, view: View) -> list[str]:
    """The HTTP methods to which `@api_view` limits a function. Empty if it has no such decorator."""
    if not reader.project.sites("api_view"):
        return []
    decorators = _decorators(reader, view.fullname, "api_view")
    listed = (reader.strings(each.argument(0, "http_method_names")) or ["get"] for each in decorators)
    return [method.upper() for methods in listed for method in methods]


def _decorators(reader: Reader, fullname: str, word: str) -> list[Expr]:
    decorators = (each for definition in reader.definitions(fullname) for each in definition.decorators)
    return [each for each in decorators if each.word == word and each.package in _PACKAGES]
