"""`returns`: the functions and callable variables that give a type."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import select

from typeindex.analysis.environment import Environment, expand
from typeindex.analysis.matching import MATCHES, Match, Matcher
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import InputError
from typeindex.model import signatures, types
from typeindex.model.nodes import VARIABLE_KINDS
from typeindex.model.signatures import Signature
from typeindex.model.types import Type
from typeindex.query import anchors
from typeindex.query.catalog import Catalog, World
from typeindex.query.naming import Names
from typeindex.query.records import Hit
from typeindex.query.selection import Selection

_symbol, _signature = t.symbol.c, t.signature.c


class _Found(NamedTuple):
    module_id: int
    symbol_id: int
    fullname: str
    kind: str
    overload: int
    signature: str
    match: Match
    mask: int


def returns(selection: Selection, text: str, widest: Match) -> list[Hit]:
    if widest not in MATCHES:
        raise InputError(f"{widest!r} is not a way to match. Use one of: {', '.join(MATCHES)}.")
    catalog = Catalog(selection)
    wanted = Names(catalog).type(text)
    names = anchors.heads(catalog, wanted)
    if names and widest in ("hierarchy", "nested"):
        names = anchors.with_subclasses(catalog, names)
    names = names and anchors.with_aliases(catalog, names)
    return _hits(selection, [*_functions(catalog, wanted, widest, names), *_variables(catalog, wanted, widest, names)])


def _functions(catalog: Catalog, wanted: Type, widest: Match, names: set[str] | None) -> Iterator[_Found]:
    selection = catalog.selection
    is_candidate = anchors.mentions_any(_signature.return_type_id, names) & selection.wants(_signature.module_id)
    type_ids = [row[0] for row in selection.rows(select(_signature.return_type_id).where(is_candidate).distinct())]
    declared = catalog.types(type_ids)

    def judged(type_: Type) -> list[tuple[Match, int]]:
        cases = catalog.cases(selection.everywhere, lambda world: Matcher(world, wanted, widest, False).match(type_))
        return [(match, mask) for match, mask in cases if match]

    matches = {type_id: found for type_id in type_ids if (found := judged(declared[type_id]))}
    query = select(
        *(_signature.module_id, _signature.symbol_id, _signature.fullname, _symbol.kind),
        *(_signature.overload_index, _signature.signature, _signature.return_type_id),
    ).join(t.symbol, _symbol.id == _signature.symbol_id)
    query = query.where(among(_signature.return_type_id, matches), selection.wants(_signature.module_id))
    for module_id, symbol_id, fullname, kind, overload, signature, type_id in selection.rows(query):
        for match, mask in matches[type_id]:
            yield _Found(module_id, symbol_id, fullname, kind, overload or 0, signature, match, mask)


def call_signatures(environment: Environment, type_: Type) -> list[Signature]:
    """How a variable of this type can be called. Class objects and unions of callables are left out."""
    type_ = expand(environment, type_)
    items = type_.args if type_.is_wrapped_in("Overload") else (type_,)
    return [signatures.signature_of(item) for item in items if item.kind == types.CALLABLE]


def _variables(catalog: Catalog, wanted: Type, widest: Match, names: set[str] | None) -> Iterator[_Found]:
    selection = catalog.selection
    query = select(_symbol.module_id, _symbol.id, _symbol.fullname, _symbol.kind, _symbol.type_id).where(
        anchors.mentions_any(_symbol.type_id, names),
        anchors.mentions_any(_symbol.type_id, anchors.with_aliases(catalog, ["Callable"])),
        among(_symbol.kind, VARIABLE_KINDS),
        selection.wants(_symbol.module_id),
    )
    rows = selection.rows(query)
    declared = catalog.types(row.type_id for row in rows)

    def judged(world: World, type_: Type) -> list[tuple[int, str, Match]]:
        matcher = Matcher(world, wanted, widest, False)
        found = []
        for overload, signature in enumerate(call_signatures(world, type_)):
            assert signature.returns
            # The type of a variable cannot tell whether an `async def` is behind it.
            steps = {matcher.match(result) for result in (signature.returns, signatures.awaited(signature.returns))}
            if match := next((step for step in MATCHES if step in steps), None):
                found.append((overload, signatures.signature_text(signature.parameters, signature.returns), match))
        return found

    type_ids = {row.type_id for row in rows}
    cases = {type_id: list(catalog.cases(selection.everywhere, judged, declared[type_id])) for type_id in type_ids}
    for module_id, symbol_id, fullname, kind, type_id in rows:
        for found, mask in cases[type_id]:
            yield from (_Found(module_id, symbol_id, fullname, kind, *item, mask) for item in found)


def _hits(selection: Selection, found: list[_Found]) -> list[Hit]:
    placements = selection.placements((item.module_id, item.symbol_id) for item in found)
    masks: dict[tuple[int, str, int, str, str, str], int] = defaultdict(int)
    for item in found:
        for public_name, mask in placements.wanted(item.module_id, item.symbol_id, item.mask):
            masks[
                MATCHES.index(item.match), item.fullname, item.overload, item.signature, item.kind, public_name or ""
            ] |= mask
    return [
        Hit(fullname, public_name or None, kind, signature, MATCHES[step], selection.projects(mask))
        for (step, fullname, _, signature, kind, public_name), mask in sorted(masks.items())
    ]
