"""The commands that look at one name. It can be any path to the thing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import question
from typeindex.cli.output import is_for_terminal, print_lines, show_on_terminal
from typeindex.output.stubs import stub_lines
from typeindex.output.trees import branches
from typeindex.query.records import (
    Ancestor,
    Answer,
    Definition,
    Member,
    Named,
    Scope,
    Subclass,
    Symbol,
    is_place,
)

if TYPE_CHECKING:
    from typeindex.api.index import Index


def _print_stubs(definitions: Sequence[Definition]) -> None:
    if is_for_terminal():
        from typeindex.output.terminal.stubs import stubs

        show_on_terminal(lambda screen: stubs(screen, definitions))
    else:
        print_lines(stub_lines(definitions))


def _print_tree(classes: Sequence[Subclass]) -> None:
    if is_for_terminal():
        from typeindex.output.terminal.trees import tree

        show_on_terminal(lambda screen: tree(screen, branches(classes)))
    else:
        print_lines(branch.text for branch in branches(classes))


def _nearest_first(classes: Sequence[Subclass]) -> Iterator[Subclass]:
    """Puts each class after its base, so that a limit never keeps a class without its base."""
    while classes:
        waiting = {found.fullname for found in classes}
        later = [found for found in classes if found.base in waiting]
        if len(later) == len(classes):  # Across snapshots, bases can form a cycle.
            yield from classes
            return
        yield from (found for found in classes if found.base not in waiting)
        classes = later


@click.command()
@question(
    "NAME", Definition, draw=_print_stubs, other_record=lambda options: Named if is_place(options["text"]) else None
)
def show(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Definition] | Answer[Named]:
    """Print a class, function or module as a stub.

    NAME is any path to it, such as torch.nn.Linear.forward, or a bare name. In its place, PATH:LINE or
    PATH:LINE:COL lists what is defined or named there.

    \b
    Examples:
      typeindex show torch.nn.Linear
      typeindex show shop/cart.py:42:17
    """
    return (
        index.named_at(text, scope=scope, limit=limit) if is_place(text) else index.show(text, scope=scope, limit=limit)
    )


@click.command()
@question("CLASS", Ancestor)
def mro(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Ancestor]:
    """List a class's method resolution order.

    \b
    Example:
      typeindex mro torch.nn.Linear
    """
    return index.mro(text, scope=scope, limit=limit)


@click.command()
@click.option("--tree", is_flag=True, help="Draw a tree instead of a table.")
@click.option("--structural", is_flag=True, help="Also list the classes that satisfy a protocol without inheriting it.")
@question("CLASS", Subclass, draw=_print_tree)
def subclasses(
    index: Index, text: str, scope: Scope, limit: int | None, structural: bool, tree: bool
) -> Answer[Subclass]:
    """List a class's subclasses, at any depth.

    \b
    Examples:
      typeindex subclasses torch.nn.Module --tree
      typeindex subclasses typing.Sized --structural
    """
    if tree and limit:
        whole = index.subclasses(text, scope=scope, structural=structural)
        return Answer(_nearest_first(whole), whole.notes).first(limit)
    return index.subclasses(text, scope=scope, limit=limit, structural=structural)


@click.command()
@question("CLASS", Member)
def members(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Member]:
    """List a class's members, and where each comes from.

    \b
    Example:
      typeindex members torch.nn.Linear --public
    """
    return index.members(text, scope=scope, limit=limit)


@click.command()
@question("METHOD", Symbol)
def overrides(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Symbol]:
    """List what overrides a method in subclasses.

    Write METHOD with its class.

    \b
    Example:
      typeindex overrides torch.nn.Module.forward
    """
    return index.overrides(text, scope=scope, limit=limit)
