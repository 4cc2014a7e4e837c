"""Asks each framework what it starts and injects in a project."""

from typing import Final

from typeindex.errors import SIGNS_OF_BUGS
from typeindex.frameworks import (
    celery,
    click,
    django,
    fastapi,
    flask,
    flask_restful,
    pytest,
    registries,
    scripts,
    templates,
    typer,
)
from typeindex.frameworks.project import Module, Project
from typeindex.frameworks.reader import Reader
from typeindex.frameworks.routers import request_edges
from typeindex.log import logger
from typeindex.model.entry_points import EntryPoint, Finding

_FRAMEWORKS: Final = (django, fastapi, flask, flask_restful, click, typer, celery, pytest, scripts)


def find_all(project: Project) -> tuple[list[Finding], dict[str, str]]:
    """Gives the findings, and the modules whose findings are unknown, each with the cause."""
    reader = Reader(project)
    try:
        found: list[Finding] = [each for framework in _FRAMEWORKS for each in framework.find(reader)]
        started = {each.fullname for each in found if isinstance(each, EntryPoint)}
        found += templates.find(project, started)
        found += [*request_edges(project, found), *registries.find(project, started)]
    except RecursionError:
        return [], dict.fromkeys(project.modules, "an expression or a hierarchy in the project is nested too deeply")
    except SIGNS_OF_BUGS as error:  # It makes a gap, and the rest of the scan is kept.
        logger.debug("The search for entry points failed.", exc_info=True)
        return [], dict.fromkeys(project.modules, f"typeindex failed with {type(error).__name__}. Please report that")
    unparsed = (name for name, source in reader.sources.items() if not source.is_parsed)
    return found, {name: _why_unparsed(project.modules[name]) for name in unparsed}


def _why_unparsed(module: Module) -> str:
    if not module.read():
        return "it changed during the scan, or cannot be read"
    return "it is nested too deeply, or its syntax needs a newer Python than the one that runs typeindex"
