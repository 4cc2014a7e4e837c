"""`mcp`."""

from __future__ import annotations

import signal
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import with_index
from typeindex.cli.output import say
from typeindex.errors import InputError

if TYPE_CHECKING:
    from typeindex.api.index import Index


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
