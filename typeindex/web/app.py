"""The routes, the guards that every request passes, and the server."""

import functools
import ipaddress
import json
import logging
import socket
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Final
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Response, g, render_template, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix

from typeindex.api.index import Index
from typeindex.errors import AmbiguousNameError, DatabaseError, InputError, TypeIndexError, UnknownNameError
from typeindex.log import logger
from typeindex.output.formats import plain
from typeindex.web import cells, links, locations, type_links
from typeindex.web.choice import find_choice
from typeindex.web.page import Page
from typeindex.web.pages import (
    annotate,
    console,
    definition,
    deprecated,
    diff,
    fleet,
    imports,
    package,
    project,
    search,
    slots,
    unused,
    upgrade,
)
from typeindex.web.wording import worded

_PAGES: Final = (
    fleet,
    deprecated,
    package,
    upgrade,
    diff,
    project,
    slots,
    annotate,
    unused,
    imports,
    search,
    definition,
    console,
)
# No script runs on any page, so text that slipped through unescaped still could not act.
_POLICY: Final = (
    "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'"
)


def _is_own_host(header: str, allowed: Collection[str]) -> bool:
    """Whether a Host header names this server.

    Another site can point its name at this address, to read the pages from a browser. It cannot do so with an IP.
    """
    name = (header.partition("]")[0][1:] if header.startswith("[") else header.partition(":")[0]).lower()
    try:
        return name in allowed or ipaddress.ip_address(name).is_loopback or bool({"0.0.0.0", "::"} & set(allowed))
    except ValueError:
        return False


def _twin(page: Page) -> Response:
    tables = {table.key: {"total": table.total, "next": table.link(1), "rows": table.records} for table in page.tables}
    figures = {"figures": {figure.label: figure.value for figure in page.figures}} if page.figures else {}
    twin = {"title": page.title, "error": page.error, "notes": page.notes, **figures, **page.facts, "tables": tables}
    return Response(json.dumps(plain(twin)), page.status, content_type="application/json")


def _respond(index: Index, page: Page | Response) -> Response:
    if isinstance(page, Response):
        return page
    if request.args.get("format") == "json":
        return _twin(page)
    g.index, g.within = index, page.within
    if choice := find_choice(index, links.chosen()):
        g.within = choice.within
    html = render_template(page.template, page=page, facts=page.facts, extras=page.extras, choice=choice)
    return Response(html, page.status)


def _respond_to_error(index: Index, error: Exception) -> Response:
    """Logs a failure and makes its page. A visitor is shown only our own errors, which hold no password."""
    if isinstance(error, DatabaseError):
        logger.error("the page %s failed: %s", request.path, error)
    if isinstance(error, TypeIndexError | HTTPException):
        return _respond(index, _error_page(error))
    logger.error("the page %s failed with %s", request.path, index.internal.traceback_of(error))
    message = f"The page failed with {type(error).__name__}, which is a bug. The server's log has the details."
    return _respond(index, Page("Internal Server Error", error=message, status=500))


def _error_page(error: TypeIndexError | HTTPException) -> Page:
    if isinstance(error, HTTPException):
        return Page(error.name, error=error.description, status=error.code or 500)
    page = Page("Cannot do that", error=str(error), status=503 if isinstance(error, DatabaseError) else 400)
    if isinstance(error, UnknownNameError):
        page.title, page.status = "Not found", 404
        page.suggestions = error.suggestions if request.endpoint == "definition" else ()
    elif isinstance(error, AmbiguousNameError):
        page.title, page.suggestions = "Which one?", error.candidates
    return page


def create_app(index: Index, hosts: Collection[str] = ()) -> Flask:
    """Makes the dashboard. `hosts` are the names, beside localhost, under which it answers."""
    app = Flask(__name__)
    # A proxy that serves it below a path can name that in X-Forwarded-Prefix. It changes only that answer's links.
    proxied = ProxyFix(app.wsgi_app, x_for=0, x_proto=0, x_prefix=1)

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with index.internal.serving():
            return proxied(environ, start_response)

    app.wsgi_app = answer  # type: ignore[method-assign]
    allowed = {"localhost", *(host.lower() for host in hosts)}

    @functools.cache  # A page with several rules must have one function.
    def view(make: Callable[..., Page | Response]) -> Callable[..., Response]:
        return lambda **arguments: _respond(index, make(index, **arguments))

    for module in _PAGES:
        for rule, make in module.ROUTES.items():
            app.add_url_rule(rule, make.__name__, view(make))
    app.register_error_handler(Exception, functools.partial(_respond_to_error, index))
    app.jinja_env.globals.update(cells=cells, links=links, locations=locations, type_links=type_links, worded=worded)
    app.jinja_env.globals["project_names"] = lambda: [each.project for each in index.projects() if each.snapshot_id]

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
    index: Index, host: str, port: int, hosts: Collection[str], prefix: str = ""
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
        prefix = f"/{prefix.strip('/')}".rstrip("/")
        app = create_app(index, [host, address, *names_of_machine, *hosts])
        server = create_server(app, sockets=[listener], url_prefix=prefix)
        index.close()  # Until the first request, so that the file can be replaced.
        yield f"http://{f'[{address}]' if ':' in address else address}:{port}{prefix}/", is_private, server.run
