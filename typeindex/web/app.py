"""The routes, the guards that every request passes, and the server."""

import ipaddress
import json
import logging
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Final

from flask import Flask, Response, g, render_template, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from typeindex.api.index import Index
from typeindex.errors import AmbiguousNameError, DatabaseError, InputError, TypeIndexError, UnknownNameError
from typeindex.output.formats import distinct_names, plain
from typeindex.query.cookbook import recipes
from typeindex.web import console, fleet, markup, names
from typeindex.web.page import Page, here

_PAGES: Final[dict[str, Callable[..., Page | Response]]] = {
    "/": fleet.fleet,
    "/project/<path:name>": fleet.project,
    "/diff": fleet.diff,
    "/search": names.search,
    "/name/<path:name>": names.definition,
    "/sql": console.console,
}
# No script runs on any page, so text that slipped through unescaped still could not act.
_POLICY: Final = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'"
)


def _is_own_host(header: str, allowed: Collection[str]) -> bool:
    """Another site can point its name at this address, to read the pages from a browser. It cannot do so with an IP."""
    name = (header.partition("]")[0][1:] if header.startswith("[") else header.partition(":")[0]).lower()
    try:
        return name in allowed or ipaddress.ip_address(name).is_loopback or bool({"0.0.0.0", "::"} & set(allowed))
    except ValueError:
        return False


def _respond(page: Page | Response) -> Response:
    if isinstance(page, Response):
        return page
    if request.args.get("format") == "json":
        tables = {
            table.key: {
                "total": table.total,
                "next": table.link(1),
                "rows": [dict(zip(distinct_names(table.columns), row, strict=True)) for row in table.rows],
            }
            for table in page.tables
        }
        twin = {"title": page.title, "error": page.error, "notes": page.notes, **page.facts, "tables": tables}
        return Response(json.dumps(plain(twin)), page.status, content_type="application/json")
    g.within = {key: page.facts[key] for key in ("project", "snapshot") if page.facts.get(key)}
    return Response(render_template(page.template, page=page, facts=page.facts), page.status)


def _error_page(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _respond(Page(error.name, error=error.description, status=error.code or 500))
    page = Page("Cannot do that", error=str(error), status=503 if isinstance(error, DatabaseError) else 400)
    if isinstance(error, UnknownNameError):
        page.title, page.status = "Not found", 404
        page.suggestions = error.suggestions if request.endpoint == "definition" else ()
    elif isinstance(error, AmbiguousNameError):
        page.title, page.suggestions = "Which one?", error.candidates
    return _respond(page)


def create_app(index: Index, hosts: Collection[str] = ()) -> Flask:
    """`hosts` are the names, beside localhost, under which it answers."""
    app = Flask(__name__)
    allowed = {"localhost", *(host.lower() for host in hosts)}

    def add(rule: str, make: Callable[..., Page | Response]) -> None:
        app.add_url_rule(rule, make.__name__, lambda **arguments: _respond(make(index, **arguments)))

    for rule, make in _PAGES.items():
        add(rule, make)
    for kind in (TypeIndexError, HTTPException):
        app.register_error_handler(kind, _error_page)
    app.jinja_env.globals.update(markup=markup, here=here, recipes=recipes(), schema=console.SCHEMA)

    @app.before_request
    def refuse_foreign_hosts() -> Response | None:
        if _is_own_host(request.headers.get("Host", ""), allowed):
            return None
        return Response(
            "This Host is not one of the server's names. Add it with --allow-host.\n", 421, mimetype="text/plain"
        )

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update({"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"})
        return response

    return app


@contextmanager
def listening(
    index: Index, host: str, port: int, hosts: Collection[str]
) -> Iterator[tuple[str, bool, Callable[[], None]]]:
    """Gives the URL, whether only this machine can reach it, and the function that serves until interrupted."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from None
    with listener:
        address, port = listener.getsockname()[:2]
        is_private = ipaddress.ip_address(address).is_loopback
        names_of_machine = [] if is_private else [socket.gethostname()]
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(create_app(index, [host, address, *names_of_machine, *hosts]), sockets=[listener])
        yield f"http://{f'[{address}]' if ':' in address else address}:{port}/", is_private, server.run
