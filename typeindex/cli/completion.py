"""Shell completion, of commands and options and of the names in the index."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click
from click.shell_completion import get_completion_class

import typeindex
from typeindex.errors import TypeIndexError

if TYPE_CHECKING:
    from typeindex.api.index import Index


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    To try it in bash or zsh, run eval "$(typeindex completion bash)" with your shell's name.

    \b
    Examples:
      typeindex completion bash >> ~/.bashrc
      typeindex completion zsh >> ~/.zshrc
      typeindex completion fish | source
    """
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "typeindex", "_TYPEINDEX_COMPLETE").source())


def _from_index(context: click.Context, candidates: Callable[[Index], list[str]]) -> list[str]:
    try:
        with typeindex.open(context.params.get("db")) as index:
            # A shell inserts a candidate as it is, so one that it would interpret is not offered.
            return [name for name in candidates(index) if all(char.isalnum() or char in "_./-" for char in name)]
    except TypeIndexError:
        return []


def complete_name(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return _from_index(context, lambda index: index.complete(start))


def complete_project(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return _from_index(context, lambda index: [p.project for p in index.projects() if p.project.startswith(start)])
