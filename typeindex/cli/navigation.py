"""The commands that look at one name. It can be any path to the thing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from typeindex.cli.options import question
from typeindex.output.formats import as_text
from typeindex.query.records import (
    Ancestor,
    Answer,
    Definition,
    Member,
    Named,
    Reference,
    ReferenceLine,
    Scope,
    Subclass,
    Symbol,
    is_place,
)

if TYPE_CHECKING:
    from typeindex.api.index import Index


def _stubs(definitions: Sequence[Definition]) -> Iterator[str]:
    for number, found in enumerate(definitions):
        yield from [""] if number else []
        yield f"# {found.fullname} ({found.kind}) in {as_text(found.projects, 5)}"
        yield f"# {found.path}:{found.line}" if found.line else f"# {found.path}"
        yield from [f"# Public as {', '.join(found.public_names)}"] if found.public_names else []
        yield from found.stub.split("\n")


def _nearest_first(classes: Sequence[Subclass]) -> Iterator[Subclass]:
    """Each class comes after its base, so that a limit cuts a tree's twigs and leaves no branch loose."""
    while classes:
        waiting = {found.fullname for found in classes}
        later = [found for found in classes if found.base in waiting]
        if len(later) == len(classes):  # Across snapshots, bases can form a cycle.
            yield from classes
            return
        yield from (found for found in classes if found.base not in waiting)
        classes = later


def _tree(classes: Sequence[Subclass]) -> Iterator[str]:
    """A class with several bases in the tree stands under the first."""
    children: dict[str, dict[str, Subclass]] = defaultdict(dict)
    for found in classes:
        children[found.base][found.fullname] = found
    drawn = set()

    def branch(base: str, indent: str) -> Iterator[str]:
        # Across snapshots, two classes can each be a base of the other.
        listed = [] if base in drawn else list(children[base].values())
        drawn.add(base)
        for found in listed:
            is_last = found is listed[-1]
            label = f"{found.public_name or found.fullname}  {found.location or ''}".rstrip()
            yield f"{indent}{'└── ' if is_last else '├── '}{label}"
            yield from branch(found.fullname, indent + ("    " if is_last else "│   "))

    below = {found.fullname for found in classes}
    for root in sorted(children, key=lambda base: (base in below, base)):
        if root not in drawn:
            yield from (root, *branch(root, ""))


@click.command()
@question("NAME", Definition, draw=_stubs, other_record=lambda options: Named if is_place(options["text"]) else None)
def show(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Definition] | Answer[Named]:
    """Print a class, function or module as a stub.

    NAME is any path to it, such as torch.nn.Linear.forward, or a bare name. In its place, PATH:LINE or
    PATH:LINE:COL lists what is defined or named there.
    """
    return (
        index.named_at(text, scope=scope, limit=limit) if is_place(text) else index.show(text, scope=scope, limit=limit)
    )


@click.command()
@question("CLASS", Ancestor)
def mro(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Ancestor]:
    """List a class's method resolution order."""
    return index.mro(text, scope=scope, limit=limit)


@click.command()
@click.option("--tree", is_flag=True, help="Draw a tree instead of a table.")
@click.option("--structural", is_flag=True, help="Also list the classes that satisfy a protocol without inheriting it.")
@question("CLASS", Subclass, draw=_tree)
def subclasses(
    index: Index, text: str, scope: Scope, limit: int | None, structural: bool, tree: bool
) -> Answer[Subclass]:
    """List a class's subclasses, at any depth."""
    if tree and limit:
        whole = index.subclasses(text, scope=scope, structural=structural)
        return Answer(_nearest_first(whole), whole.notes).first(limit)
    return index.subclasses(text, scope=scope, limit=limit, structural=structural)


@click.command()
@question("CLASS", Member)
def members(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Member]:
    """List a class's members, and where each comes from."""
    return index.members(text, scope=scope, limit=limit)


@click.command()
@question("METHOD", Symbol)
def overrides(index: Index, text: str, scope: Scope, limit: int | None) -> Answer[Symbol]:
    """List what overrides a method in subclasses.

    Write METHOD with its class: torch.nn.Module.forward.
    """
    return index.overrides(text, scope=scope, limit=limit)


@click.command()
@click.option("--lines", is_flag=True, help="List every occurrence in scanned code, at its path:line:col.")
@question("NAME", Reference, other_record=lambda options: ReferenceLine if options["lines"] else None)
def refs(
    index: Index, text: str, scope: Scope, limit: int | None, lines: bool
) -> Answer[Reference] | Answer[ReferenceLine]:
    """List who imports, re-exports, inherits from, mentions or uses a name."""
    return index.occurrences(text, scope=scope, limit=limit) if lines else index.refs(text, scope=scope, limit=limit)
