"""Where a project starts running, and the ways between its definitions that no single occurrence shows."""

from enum import StrEnum, auto
from typing import Final, NamedTuple


class EntryKind(StrEnum):
    """The values of `entry_points.kind`, in the order in which `reach` lists them."""

    ROUTE = auto()
    COMMAND = auto()
    TASK = auto()
    SCRIPT = auto()
    TEST = auto()
    MODULE = auto()


UNREAD_FRAMEWORKS: Final = {
    EntryKind.ROUTE: (
        *("aiohttp.web", "aiohttp.web_app", "bottle", "chalice", "cherrypy", "connexion", "falcon", "flask_admin"),
        *("flask_restplus", "flask_restx", "litestar", "ninja.NinjaAPI", "ninja.Router", "ninja.main", "ninja.router"),
        *("pyramid", "quart", "sanic", "tastypie", "tornado.web"),
    ),
    EntryKind.TASK: ("apscheduler", "arq", "django_q", "django_rq", "dramatiq", "huey", "rq"),
}
"""Code that names one of these paths has entry points that a scan does not find.

A path is listed as people import it and, if that differs, as the library defines it.
"""


class EdgeKind(StrEnum):
    """The values of `call_edges.kind`."""

    CALL = auto()
    OVERRIDE = auto()
    REFERENCE = auto()
    INJECTION = auto()
    IMPORT = auto()


DISPATCH: Final = "dispatch"
"""The kind of a stored edge from a group to one of its commands. Only code that names the group can take it."""
ANY_MEMBER: Final = "*"
"""A stored edge to `pkg.Class.*` may lead to any member of that class or module, and one to `*.run` to any `run`."""


class SpanKind(StrEnum):
    """What a range of lines is."""

    LOCAL = auto()
    """An entry point inside a function, or a lambda that is one."""
    MAIN = auto()
    """The body of `if __name__ == "__main__"`."""
    DECORATORS = auto()
    CLASS = auto()
    VARIABLE = auto()
    """The statement that defines a variable. Its calls are over when the module has been imported."""
    LAMBDA = auto()
    """Such a statement with a lambda in it, whose calls may come later."""


class EntryPoint(NamedTuple):
    """A place where running starts. `module` and `line` say where it is declared."""

    module: str
    fullname: str
    kind: str
    detail: str | None
    line: int


class Edge(NamedTuple):
    """A way from one definition to another, which a line of `module` sets up."""

    module: str
    caller: str
    callee: str
    kind: str
    line: int
    is_certain: bool = True


class Span(NamedTuple):
    """Lines whose occurrences belong to `owner`, though they have the module or an outer function as their user."""

    module: str
    owner: str
    kind: str
    user_fullname: str
    line: int
    end_line: int


Finding = EntryPoint | Edge | Span
