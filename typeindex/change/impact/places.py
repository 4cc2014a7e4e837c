"""Judges every place where scanned code names the library. Places that are written alike are judged once."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from typeindex.change.impact import calls, names
from typeindex.change.impact.arguments import arguments_of
from typeindex.change.impact.findings import Affected, Cause, at_site
from typeindex.change.impact.results import Source, judge_results
from typeindex.change.impact.upgrade import Fleet, Upgrade
from typeindex.change.impact.values import ChangedResult, changed_result
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.calls import Argument, Callee, callee_of
from typeindex.definitions.lookup import Definitions
from typeindex.definitions.symbols import StoredSymbol
from typeindex.model import types
from typeindex.model.nodes import VARIABLE_KINDS, SymbolKind
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.types import Type
from typeindex.query.references.occurrences import RecordedCall, Site, calls_where, occurrences_where
from typeindex.query.scope.selection import Selection

_occurrence = t.occurrence.c


class _Usage(NamedTuple):
    """All that the verdict on a place depends on, apart from where its path leads."""

    role: str
    arguments: tuple[Argument, ...] | None
    is_on_class: bool
    is_implicit: bool


class _Outcome(NamedTuple):
    """The verdict on a usage."""

    causes: Sequence[Cause] = ()
    result: ChangedResult | None = None


def judge_places(
    selection: Selection, fleet: Fleet, snapshots: SnapshotSet, subclasses: Collection[str]
) -> Iterator[Affected]:
    """Finds the occurrences that an upgrade breaks, or may.

    `subclasses` are the projects' classes that descend from the library's.
    """
    library = fleet.library
    in_library = [library.is_named_by(column) for column in (_occurrence.target, _occurrence.written_path)]
    of_subclasses = among(_occurrence.target, subclasses) & (_occurrence.role == "call")
    recorded = calls_where(selection, *in_library, of_subclasses, library.is_named_by(t.call.c.target))
    by_id = {call.site.occurrence_id: call for call in recorded}
    sites = {*occurrences_where(selection, *in_library), *(call.site for call in recorded)}
    by_path: dict[str, list[Site]] = defaultdict(list)
    for site in sorted(sites, key=lambda site: site.occurrence_id):
        # The call that has a keyword is judged, and so is the import of what `__all__` lists.
        if site.occurrence.role in ("keyword", "listed"):
            continue
        if site.occurrence.is_inferred:  # It may rest on a name alone. `untyped.py` judges it by where it came from.
            continue
        if site.snapshots & snapshots and (path := site.occurrence.written_path or site.occurrence.target):
            by_path[path].append(site._replace(snapshots=site.snapshots & snapshots))
    fleet.expect([*by_path, *(site.occurrence.target or "" for site in sites), *(c.callee or "" for c in recorded)])

    lost: list[tuple[Site, Cause]] = []
    usages: dict[tuple[names.Followed, _Usage], list[Site]] = defaultdict(list)
    for path, written in by_path.items():
        for followed, where in fleet.judge(SnapshotSet.union(site.snapshots for site in written), _follow, path):
            for site in (
                site._replace(snapshots=site.snapshots & where) for site in written if site.snapshots.overlaps(where)
            ):
                if followed.loss and followed.stand_in and site.occurrence.role != "import":
                    yield at_site(
                        site, names.as_stand_in(followed.loss, followed.stand_in, site.occurrence.role), where
                    )
                elif followed.loss:
                    lost.append((site, followed.loss))
                elif followed.old and followed.new and site.occurrence.role != "import":
                    usages[followed, _usage(site, by_id.get(site.occurrence_id))].append(site)
    yield from _first_failures(lost, sites)

    results = []
    for (followed, usage), alike in usages.items():
        for outcome, where in fleet.judge(SnapshotSet.union(site.snapshots for site in alike), _judge, followed, usage):
            for site in (site for site in alike if site.snapshots.overlaps(where)):
                yield from (at_site(site, cause, where) for cause in outcome.causes)
                results += (
                    [Source(site._replace(snapshots=site.snapshots & where), outcome.result)] if outcome.result else []
                )
    yield from judge_results(selection, fleet, results)


def _follow(upgrade: Upgrade, path: str) -> names.Followed:
    """Follows a path on both sides, and says what `_judge` will read, so that it is loaded in one batch."""
    followed = names.follow(upgrade, path)
    for side, target in ((upgrade.before, followed.old), (upgrade.after, followed.new)):
        class_ = side.class_of(target)
        side.expect_symbols([target, side.find_constructor(class_) if class_ else None])
    return followed


def _usage(site: Site, call: RecordedCall | None) -> _Usage:
    occurrence = site.occurrence
    arguments = call and arguments_of(call)
    is_on_class = (occurrence.receiver_type or "").startswith("type[") and not occurrence.is_implicit
    return _Usage(occurrence.role, arguments, is_on_class, occurrence.is_implicit)


def _first_failures(lost: Sequence[tuple[Site, Cause]], sites: Collection[Site]) -> Iterator[Affected]:
    """Of the places that name something lost, those that fail first.

    A lost name breaks the line that looks it up: its import, and not each use of what the import binds.
    """
    imported: dict[tuple[int, str], set[str | None]] = defaultdict(set)
    for site, cause in lost:
        if site.occurrence.role == "import":
            imported[site.module_id, cause.path].add(site.occurrence.written_path)
    ends = {(site.module_id, site.occurrence.line, site.occurrence.end_col) for site in sites}
    for site, cause in lost:
        occurrence = site.occurrence
        imports, path = imported[site.module_id, cause.path], occurrence.written_path or ""
        if occurrence.role == "import":
            is_first = path.rpartition(".")[0] not in imports
        elif occurrence.receiver_type:
            is_first = True
        else:
            is_dotted = (site.module_id, occurrence.line, occurrence.col - 1) in ends
            is_first = path == cause.path and (is_dotted or not imports)
        if is_first:
            yield at_site(site, cause, site.snapshots)


def _judge(upgrade: Upgrade, followed: names.Followed, usage: _Usage) -> _Outcome:
    before, after = upgrade.before, upgrade.after
    old, new = before.symbol(followed.old), after.symbol(followed.new)
    if not (old and new and followed.old and followed.new):
        return _Outcome()
    if usage.role in ("write", "delete"):
        return _Outcome(list(names.judge_write(upgrade, old, new)))
    if usage.arguments is None:
        result = changed_result(old.fullname, "type_changed", _read(old, usage), _read(new, usage))
        return _Outcome(list(names.judge_read(upgrade, old, new, usage.role)), result)
    causes = list(calls.judge_uncallable(upgrade, old, new))
    old_class, new_class = before.class_of(followed.old), after.class_of(followed.new)
    if old_class and new_class and not usage.is_implicit:  # A `type[C]` may hold any subclass.
        causes += calls.judge_instantiation(upgrade, old_class, new_class)
    was = callee_of(before, followed.old, is_on_class=usage.is_on_class)
    now = callee_of(after, followed.new, is_on_class=usage.is_on_class)
    if was is None and old.kind in VARIABLE_KINDS and (old.type or types.OTHER_ANY).kind == types.ANY:
        was = Callee(old, [calls.TAKES_ANYTHING])
    if not was or not now or (was.symbol.id == now.symbol.id and not upgrade.library.has(was.symbol.fullname)):
        return _Outcome(causes)
    change = calls.CallChange(upgrade, followed.old, was, now, usage.arguments)
    causes += change.causes()
    if old_class and new_class:
        # A class with an unknown base was taken for any type.
        is_settled = _has_unknown_base(before, old_class) and not _has_unknown_base(after, new_class)
        result = ChangedResult(old_class, "base_type_changed", types.named(old_class), types.named(new_class))
        return _Outcome(causes, result if is_settled else None)
    # Of several overloads, an argument of type Any may choose any.
    is_ambiguous = len(now.overloads) > 1 and any(each.type.kind == types.ANY for each in usage.arguments)
    if old_class or new_class or change.new.fails or is_ambiguous:
        return _Outcome(causes)
    returned = (bound.overload.returns for bound in (change.old, change.new))
    return _Outcome(causes, changed_result(old.fullname, "return_type_changed", *returned))


def _has_unknown_base(side: Definitions, class_: str) -> bool:
    info = side.class_(class_)
    return info is None or info.has_unknown_base


def _read(stored: StoredSymbol, usage: _Usage) -> Type | None:
    """The type that a read gives. Read on its class, a property is a function to a type checker."""
    is_getter = usage.is_on_class and stored.kind == SymbolKind.PROPERTY
    return Type(types.CALLABLE) if is_getter else stored.value_type
