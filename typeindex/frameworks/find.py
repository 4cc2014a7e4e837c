"""Asks each framework what it starts and injects in a project."""

from typing import Final

from typeindex.frameworks import celery, click, django, fastapi, flask, pytest, registries, scripts, typer
from typeindex.frameworks.project import Project
from typeindex.frameworks.reader import Reader
from typeindex.frameworks.routers import request_edges
from typeindex.model.entry_points import EntryPoint, Finding

_FRAMEWORKS: Final = (django, fastapi, flask, click, typer, celery, pytest, scripts)


def find_all(project: Project) -> tuple[list[Finding], list[str]]:
    """Gives the findings, and the modules whose findings are unknown, as when Python cannot parse the source."""
    reader = Reader(project)
    try:
        found: list[Finding] = [each for framework in _FRAMEWORKS for each in framework.find(reader)]
        started = {each.fullname for each in found if isinstance(each, EntryPoint)}
        found += [*request_edges(project, found), *registries.find(project, started)]
    except RecursionError:  # Some expression or hierarchy is hundreds of levels deep.
        return [], list(project.modules)
    return found, [name for name, source in reader.sources.items() if not source.is_parsed]
