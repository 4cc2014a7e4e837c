"""Judges the members whose receiver is unknown, and whose name is that of a member which the upgrade changes.

Common names would drown the answer. So a place counts only if no class could take it after the upgrade, or if its
module names the changed class and no built-in class could take it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Final

from sqlalchemy import select

from typeindex.change.impact import names
from typeindex.change.impact.findings import Affected, Cause, at_site
from typeindex.change.impact.upgrade import Fleet, Upgrade
from typeindex.change.impact.usages import Usage, judge_usage, usage_at
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.calls import best_binding, callee_of
from typeindex.definitions.catalog import Catalog
from typeindex.model import signatures
from typeindex.model.code import Cause as WhyOpen
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.query.references.occurrences import Site, calls_where, occurrences_where
from typeindex.query.scope.selection import Selection

_occurrence, _symbol, _link = t.occurrence.c, t.symbol.c, t.snapshot_module.c
_IS_OPEN: Final = (
    _occurrence.target.is_(None)
    & _occurrence.receiver_type.like("%Any%")
    & ~_occurrence.is_implicit
    & (_occurrence.cause.is_(None) | ~among(_occurrence.cause, (WhyOpen.UNION.value, WhyOpen.MISSING_PACKAGE.value)))
)


def judge_namesakes(selection: Selection, fleet: Fleet, snapshots: SnapshotSet) -> Iterator[Affected]:
    sets = select(_link.code_set_id).where(among(_link.snapshot_id, selection.snapshot_ids(snapshots)))
    is_open = _IS_OPEN & _occurrence.set_id.in_(sets)
    spelled = {name for (name,) in selection.rows(select(_occurrence.name).where(is_open).distinct())}
    changed = _changed_members(fleet, spelled)
    if not changed:
        return
    is_wanted = is_open & among(_occurrence.name, changed)
    calls = {call.site.occurrence_id: call for call in calls_where(selection, is_wanted)}
    alike: dict[tuple[str, Usage], list[Site]] = defaultdict(list)
    for site in occurrences_where(selection, is_wanted):
        # Any object takes a new attribute, and a path into the library is judged as that.
        if site.occurrence.role in ("call", "read") and not fleet.library.has(site.occurrence.written_path or ""):
            alike[site.occurrence.name, usage_at(site, calls.get(site.occurrence_id))].append(site)
    fleet.expect(f"{owner}.{name}" for name, owners in changed.items() for owner in owners)
    takers = fleet.catalog_after.owners_of(list(changed))
    at_hand = _classes_at_hand(selection, {owner for owners in changed.values() for owner in owners}, fleet)
    for (name, usage), sites in alike.items():
        everywhere = SnapshotSet.union(site.snapshots for site in sites) & snapshots
        for (causes, others), where in fleet.judge(everywhere, _judge, name, usage, changed[name], takers[name]):
            for site in sites if not any(other.startswith("builtins.") for other in others) else ():
                near = [cause for owner, cause in causes.items() if owner in at_hand[site.module_id]]
                if likely := near or ([] if others else list(causes.values())):
                    yield at_site(site, likely[0], where)


def _changed_members(fleet: Fleet, spelled: Collection[str]) -> dict[str, list[str]]:
    """For each of the names, the library's old classes whose member of that name is not the same in the new."""

    def members(catalog: Catalog) -> set[tuple[str, str, str | None]]:
        query = select(_symbol.name, _symbol.fullname, t.signature.c.signature).where(among(_symbol.name, spelled))
        query = query.select_from(t.symbol.outerjoin(t.signature, t.signature.c.symbol_id == _symbol.id))
        query = query.where(_symbol.class_id.is_not(None), ~_symbol.is_local, catalog.held.holds(_symbol.module_id))
        return {(name, full, text) for name, full, text in catalog.held.rows(query) if fleet.library.has(full)}

    old = members(fleet.catalog_before) if spelled else set()
    owners = defaultdict(set)
    for name, fullname, _ in old - members(fleet.library.new.catalog) if old else ():
        owners[name].add(fullname.rpartition(".")[0])
    return {name: sorted(classes) for name, classes in owners.items()}


def _classes_at_hand(selection: Selection, classes: Collection[str], fleet: Fleet) -> Mapping[int, set[str]]:
    """For each module, those of the classes that it names, or of which it names a subclass."""
    query = select(t.class_.c.fullname, t.mro.c.ancestor).join(t.mro, t.mro.c.class_id == t.class_.c.id).distinct()
    query = query.where(among(t.mro.c.ancestor, classes), fleet.catalog_before.held.holds(t.class_.c.module_id))
    bases = defaultdict(set)
    for subclass, base in selection.rows(query):
        bases[subclass].add(base)
    found: dict[int, set[str]] = defaultdict(set)
    for site in occurrences_where(selection, among(_occurrence.target, bases)):
        found[site.module_id] |= bases[site.occurrence.target]
    return found


def _judge(
    upgrade: Upgrade, name: str, usage: Usage, changed: Sequence[str], having: Iterable[str]
) -> tuple[dict[str, Cause], list[str]]:
    """The classes for which the usage would break, each with the cause, and the classes that would still take it."""
    causes = {}
    for owner in filter(upgrade.before.class_, changed):
        old, new, loss, _ = names.follow_member(upgrade, owner, upgrade.after.class_of(upgrade.home(owner)), name)
        found = [loss] if loss else judge_usage(upgrade, old, new, usage).causes if new else ()
        was_taken = old is not None and _takes(upgrade, owner, name, usage, is_after=False)
        if was_taken and (failing := [cause for cause in found if cause.fails == "runtime"]):
            causes[owner] = failing[0].doubted("the class of the value is unknown")
    others = [owner for owner in sorted(having) if _takes(upgrade, owner, name, usage, is_after=True)] if causes else []
    return causes, others


def _takes(upgrade: Upgrade, owner: str, name: str, usage: Usage, *, is_after: bool) -> bool:
    """Whether a class has the member, and takes the call. After the upgrade, only a signature that names it counts."""
    side = upgrade.after if is_after else upgrade.before
    member = side.find_member(owner, name) if side.class_(owner) else None
    callee = callee_of(side, member) if member and usage.arguments is not None else None
    if callee is None or usage.arguments is None:
        return member is not None and not (is_after and usage.arguments is not None)
    bound = best_binding(side, callee.overloads, usage.arguments)
    is_caught = any(parameter.kind == signatures.VAR_KEYWORD for parameter in bound.parameters.values())
    return not bound.fails and not (is_after and is_caught)
