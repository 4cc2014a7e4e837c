"""Judges what the code does with a result, or with a value that it reads, whose type has changed.

The flow of values is not recorded, so it is told from the order of a function's occurrences and from their types.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from typeindex.analysis.assignability import Fit
from typeindex.analysis.environment import alternatives, expand, inside
from typeindex.change.impact.findings import Affected, Cause, at_site, shown
from typeindex.change.impact.untyped import UntypedSource, judge_untyped
from typeindex.change.impact.upgrade import Fleet, Upgrade
from typeindex.change.impact.values import ChangedResult, lacks
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.calls import erased, fit
from typeindex.model import types
from typeindex.model.nodes import SymbolKind
from typeindex.query.references.occurrences import Site, occurrences_where
from typeindex.query.scope.selection import Selection

_occurrence = t.occurrence.c


class Source(NamedTuple):
    """A place that gives a value whose type has changed."""

    site: Site
    result: ChangedResult


def judge_results(selection: Selection, fleet: Fleet, sources: Sequence[Source]) -> Iterator[Affected]:
    if not sources:
        return
    sets = select(_occurrence.set_id).where(among(_occurrence.id, (site.occurrence_id for site, _ in sources)))
    is_near = among(_occurrence.set_id, (set_id for (set_id,) in selection.rows(sets)))
    yield from _typed_uses(selection, fleet, [s for s in sources if s.result.old.kind != types.ANY], is_near)

    on_lines = defaultdict(list)
    lines = among(_occurrence.line, (site.occurrence.line for site, _ in sources))
    for site in occurrences_where(selection, is_near & lines):
        on_lines[site.module_id, site.occurrence.line].append(site)
    untyped = []
    variables = _variables(selection, sources)
    for site, result in sources:
        line = [each for each in on_lines[site.module_id, site.occurrence.line] if each.snapshots & site.snapshots]
        # The Any of a value that is called is blamed on the variable that holds it.
        culprits = {result.fullname, *(s.occurrence.target for s in line if s.position == site.position)}
        variable = variables.get((site.module_id, site.occurrence.line)) if _is_whole_value(site, line) else None
        if variable:
            for cause, snapshots in fleet.judge(site.snapshots, _judge_assignment, result, variable):
                yield from [at_site(site, cause, snapshots)] if cause else []
        if result.old.kind == types.ANY:
            untyped.append(UntypedSource(site, result, set(filter(None, culprits)), variable))
    yield from judge_untyped(selection, fleet, untyped)


def _variables(selection: Selection, sources: Sequence[Source]) -> dict[tuple[int, int], str]:
    """The variables and attributes that are defined on the lines of the sources, by module and line."""
    c, symbol = t.source_symbol.c, t.symbol.c
    holdings = selection.holdings(site.module_id for site, _ in sources)
    sets = {holding.source_set_id for site, _ in sources for holding in holdings[site.module_id]} - {None}
    query = select(symbol.module_id, c.line, symbol.fullname).join(t.symbol, symbol.id == c.symbol_id)
    query = query.where(t.module.c.id == symbol.module_id, ~t.module.c.is_stub)  # A stub has other lines.
    query = query.where(among(c.set_id, sets), among(symbol.kind, (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE)))
    found = defaultdict(set)
    for module_id, line, name in selection.rows(query.where(among(c.line, (s.occurrence.line for s, _ in sources)))):
        found[module_id, line].add(name)
    return {place: names.pop() for place, names in found.items() if len(names) == 1}


def _is_whole_value(site: Site, line: Sequence[Site]) -> bool:
    """Whether nothing else on its line takes the value, as far as the occurrences tell."""
    own = site.occurrence
    if own.is_implicit and own.name != "__call__":
        return False
    for other in (each.occurrence for each in line if each.occurrence.col != own.col):
        is_outer = other.role == "call" and (other.col < own.col or other.is_implicit)
        if is_outer or (other.col > own.col and (other.receiver_type or own.role != "call") and other.name != own.name):
            return False
    return True


def _judge_assignment(upgrade: Upgrade, result: ChangedResult, variable: str) -> Cause | None:
    stored = upgrade.before.symbol(upgrade.before.definition(variable))
    declared = stored and stored.type and erased(stored.type)
    old = erased(result.old)
    # A variable with the very type of its value may have no annotation, and would change along.
    if not declared or any(
        part.name == expand(upgrade.before, old).name
        for part in inside(upgrade.before, declared)
        if old.kind != types.ANY
    ):
        return None
    if fit(upgrade.before, old, declared) == Fit.NO or fit(upgrade.after, result.new, declared) != Fit.NO:
        return None
    path = upgrade.public(result.fullname)
    reason = f"assigns what `{path}` gives, which is now {shown(result.new)}, to a variable of type {shown(declared)}"
    return Cause("may_break", result.rule, path, reason, result.old.text, result.new.text)


def _typed_uses(
    selection: Selection, fleet: Fleet, sources: Sequence[Source], is_near: ColumnElement[bool]
) -> Iterator[Affected]:
    """A member counts if it is used later in the same function, on a value of the old type."""
    by_user = defaultdict(list)
    for site, result in sources:
        texts = {
            type_.text for type_ in (result.old, *result.old.members) if type_.kind not in (types.SPECIAL, types.ANY)
        }
        by_user[site.module_id, site.occurrence.user_fullname].append((site, result, texts))
    is_typed = among(
        _occurrence.receiver_type, (text for own in by_user.values() for *_, texts in own for text in texts)
    )
    is_near &= among(_occurrence.user_fullname, (user for _, user in by_user))
    for use in occurrences_where(selection, is_near & is_typed):
        occurrence = use.occurrence
        earlier = [
            Source(site, result)
            for site, result, texts in by_user[use.module_id, occurrence.user_fullname]
            if site.snapshots & use.snapshots
            and occurrence.receiver_type in texts
            and site.occurrence_id != use.occurrence_id
            # An operator may stand before its operand.
            if site.position < use.position or (occurrence.is_implicit and site.occurrence.line == occurrence.line)
        ]
        if earlier:
            site, result = max(earlier, key=lambda source: source.site.position)
            is_chained = site.occurrence.line == occurrence.line
            for cause, snapshots in fleet.judge(
                site.snapshots & use.snapshots, _judge_use, result, occurrence.name, is_chained
            ):
                yield from [at_site(use, cause, snapshots)] if cause else []


def _judge_use(upgrade: Upgrade, result: ChangedResult, name: str, is_chained: bool) -> Cause | None:
    before, after = upgrade.before, upgrade.after
    options = alternatives(after, result.new)
    kept = {option.name for option in alternatives(after, result.old)}
    lacking = [option for option in options if option.name not in kept and lacks(after, option, name)]
    if not lacking:
        return None
    path = upgrade.public(result.fullname)
    reason = f"uses `{name}` on what `{path}` gives, which is now {shown(result.new)}"
    cause = Cause("breaks", result.rule, path, reason, result.old.text, result.new.text)
    # A value of a common type may come from elsewhere, and a union may be narrowed on the way.
    is_distinct = len(lacking) == len(options) and upgrade.library.has(expand(before, result.old).name)
    return cause if is_chained or is_distinct else cause.doubted()
