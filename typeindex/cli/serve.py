"""`serve`."""

from __future__ import annotations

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
