"""The commands that start a server: `serve` for a browser, and `mcp` for a coding assistant."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import with_index
from typeindex.cli.output import say
from typeindex.errors import InputError

if TYPE_CHECKING:
    from typeindex.api.index import Index


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8765, show_default=True, type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one."
)
@click.option(
    "--allow-host", multiple=True, metavar="NAME", help="Answer under this name too, as behind a proxy. Repeatable."
)
@click.option("--prefix", default="", metavar="PATH", help="The path below which a proxy offers it, such as /types.")
@with_index
def serve(index: Index, host: str, port: int, allow_host: Sequence[str], prefix: str) -> None:
    """Show the index in a browser, read-only.

    \b
    Example:
      typeindex serve --port 8000
    """
    try:
        from typeindex.web.app import listening
    except ImportError:
        raise InputError("serve needs the `web` extra: pip install '.[web]' in typeindex's folder.") from None
    refusal = index.why_unsafe_for_untrusted_sql()
    with listening(index, host, port, allow_host, prefix) as (url, is_private, run):
        if not is_private:
            say("warning: there is no login. Anyone who can reach this address can read the whole database.")
        if refusal:
            say(f"warning: the SQL console is off: {refusal}")
        click.echo(f"Serving {index.name} at {url}")
        run()
    raise KeyboardInterrupt  # The server swallows the one that stops it.


@click.command()
@with_index
def mcp(index: Index) -> None:
    """Answer a coding assistant's questions, read-only.

    This is a server of the Model Context Protocol, on standard input and output. The assistant starts it, so put
    the command in the assistant's settings, with the index's full path.

    \b
    Example:
      typeindex mcp --db /srv/typeindex.db
    """
    refusal = index.why_unsafe_for_untrusted_sql()
    try:
        from typeindex.mcp.server import serve
    except ImportError:
        raise InputError("mcp needs the `mcp` extra: pip install '.[mcp]' in typeindex's folder.") from None
    if refusal:
        say(f"warning: the sql tool is off: {refusal}")
    # There is nothing to clean up, and an exception would wait for the thread that reads standard input.
    for number in (getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    serve(index)
