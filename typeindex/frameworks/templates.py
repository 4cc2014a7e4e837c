"""Templates: the code that renders any, the functions whose names they spell, and Django's tags and filters."""

from collections.abc import Collection, Iterator
from typing import Final

from typeindex.frameworks.project import Module, Project, last_name
from typeindex.frameworks.routers import EVERY_REQUEST
from typeindex.frameworks.syntax import outermost
from typeindex.model.entry_points import Edge, EdgeKind

ANY_TEMPLATE: Final = "<template>"
"""Stands for whichever template is rendered. One may include any other, so they are not told apart."""
_ENGINES: Final = frozenset({"django", "fastapi", "flask", "jinja2", "mako", "starlette"})
_RENDERING: Final = (
    *("render", "render_async", "render_to_response", "render_to_string", "TemplateResponse"),
    *("render_template", "render_template_string", "stream_template"),
)


def find(project: Project, started: Collection[str]) -> Iterator[Edge]:
    """The edges from code that renders, through any template, to what that may call.

    `started` are the entry points, which a template only links to.
    """
    if project.packages.isdisjoint(_ENGINES):
        return
    spelled = [
        (module, fullname, symbol.line)
        for module in project.modules.values()
        for fullname, symbol in project.functions(module)
        if last_name(fullname) in module.in_templates and fullname not in started
    ]
    for module, fullname, line in spelled:
        template = f"<{last_name(fullname)} in {module.in_templates[last_name(fullname)]}>"
        yield Edge(module.name, ANY_TEMPLATE, template, EdgeKind.REFERENCE, line, is_certain=False)
        yield Edge(module.name, template, fullname, EdgeKind.REFERENCE, line, is_certain=False)
    tags = list(_tags(project))
    for module, fullname, line in tags:
        yield Edge(module.name, ANY_TEMPLATE, outermost(fullname), EdgeKind.REFERENCE, line, is_certain=False)
    if not (reached := spelled + tags):
        return
    for module, _, call in project.sites(*_RENDERING):
        yield Edge(module.name, call.user_fullname, ANY_TEMPLATE, EdgeKind.CALL, call.line, is_certain=False)
    # A library's view, or a handler of errors, may render one of the project's templates.
    module, _, line = min(reached, key=lambda each: each[0].is_test)  # An edge in a test module is for tests alone.
    yield Edge(module.name, EVERY_REQUEST, ANY_TEMPLATE, EdgeKind.CALL, line, is_certain=False)


def _tags(project: Project) -> Iterator[tuple[Module, str, int]]:
    """Django's tags and filters: what a module of tags decorates, or passes on as in `register.filter("name", f)`."""
    for module in project.modules.values():
        if ".templatetags." in module.name:
            yield from ((module, each.fullname, each.line) for each in module.code.decorations)
            for each in module.code.occurrences:
                is_passed_on = each.role == "read" and each.user_fullname == module.name
                if is_passed_on and each.target and project.is_function(each.target):
                    yield module, each.target, each.line
