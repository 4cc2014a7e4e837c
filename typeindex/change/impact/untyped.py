"""Judges the uses of values that were Any, and have a type after the upgrade.

Such a use records only which definition's Any hid it, and not how many steps lie between the two.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from typeindex.analysis.environment import alternatives
from typeindex.change.impact import calls
from typeindex.change.impact.arguments import arguments_of
from typeindex.change.impact.findings import Affected, Cause, at_site, shown
from typeindex.change.impact.names import follow_member
from typeindex.change.impact.upgrade import Fleet, Upgrade
from typeindex.change.impact.values import ChangedResult, class_of_value, lacks, member_value
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.calls import Argument, callee_of
from typeindex.model import types
from typeindex.model.types import Type
from typeindex.query.references.occurrences import Site, calls_where, occurrences_where
from typeindex.query.scope.selection import Selection

_occurrence = t.occurrence.c


class UntypedSource(NamedTuple):
    """A place that gave an Any."""

    site: Site
    result: ChangedResult
    culprits: Collection[str]
    """The names that the uses of its value have as `hidden_by`."""
    variable: str | None
    """The variable or attribute that it defines."""


class _Step(NamedTuple):
    """A member that is used on the value, or on one that came from it."""

    name: str
    arguments: tuple[Argument, ...] | None
    follows_dot: bool
    """It stands right after the step before it."""
    is_on_same_line: bool


def judge_untyped(selection: Selection, fleet: Fleet, sources: Sequence[UntypedSource]) -> Iterator[Affected]:
    local, shared = defaultdict(list), defaultdict(list)
    for site, result, culprits, variable in sources:
        for culprit in culprits:
            local[site.module_id, site.occurrence.user_fullname, culprit].append((site, result))
        if variable:
            shared[variable].append((site, result))
    is_hidden = among(_occurrence.hidden_by, {*shared, *(culprit for *_, culprit in local)})
    is_hidden &= _occurrence.target.is_(None) | _occurrence.is_inferred
    uses = sorted(occurrences_where(selection, is_hidden), key=lambda use: use.position) if sources else []
    recorded = calls_where(selection, among(_occurrence.id, (use.occurrence_id for use in uses)))
    arguments = {call.site.occurrence_id: arguments_of(call) for call in recorded}

    chains: dict[tuple[Site, ChangedResult, str, str], list[Site]] = defaultdict(list)
    for use in uses:
        user, culprit = use.occurrence.user_fullname, use.occurrence.hidden_by or ""
        earlier = [
            (site, result) for site, result in local[use.module_id, user, culprit] if site.position < use.position
        ]
        if options := [source for source in earlier or shared[culprit] if source[0].snapshots & use.snapshots]:
            chains[*max(options, key=lambda source: source[0].position), use.path, user].append(use)
    for (site, result, *_), chain in chains.items():
        steps = [
            _Step(
                use.occurrence.name,
                arguments.get(use.occurrence_id),
                use.position == (previous.path, previous.occurrence.line, previous.occurrence.end_col + 1),
                use.position[:2] == previous.position[:2],
            )
            for previous, use in zip([site, *chain], chain, strict=False)
        ]
        for found, snapshots in fleet.judge(site.snapshots, _judge_steps, result, steps):
            yield from (at_site(chain[number], cause, snapshots) for number, cause in found)


def _judge_steps(upgrade: Upgrade, result: ChangedResult, steps: Sequence[_Step]) -> list[tuple[int, Cause]]:
    after = upgrade.after
    found = []
    last, derived = result.new, list[Type]()
    # A value whose member is taken at once is in no variable.
    kept = [] if steps[0].follows_dot else [result.new]
    for number, step in enumerate(steps):
        options = [last] if step.follows_dot else [*kept, *reversed(derived)] or [types.OTHER_ANY]
        options = [last, *options] if step.is_on_same_line and not step.follows_dot else options
        having = [type_ for type_ in options if _may_have(upgrade, type_, step.name)]
        # One that is known to have the member is likelier than one that may have any.
        receiver = min(having, key=lambda type_: types.OTHER_ANY.kind == type_.kind, default=None)
        is_sure = len(set(options)) == 1
        if receiver is None or (
            receiver.kind == types.ANY and kept and not step.follows_dot and not step.is_on_same_line
        ):
            causes = (
                [] if receiver and _is_opened(upgrade, result.new) else [_lacking(upgrade, result, options[0], step)]
            )
            last = types.OTHER_ANY
        else:
            causes = list(_judge_member(upgrade, result, receiver, step))
            is_sure = is_sure or receiver == result.new
            last = member_value(after, receiver, step.name)
        is_sure = is_sure and (step.follows_dot or not _is_opened(upgrade, result.new))
        found += [(number, cause if is_sure else cause.doubted()) for cause in causes]
        is_consumed = number + 1 < len(steps) and steps[number + 1].follows_dot
        derived += [] if is_consumed else [last]
        if not number and _is_opened(upgrade, result.new):
            derived.insert(0, types.OTHER_ANY)
    return found


def _may_have(upgrade: Upgrade, type_: Type, name: str) -> bool:
    return not all(lacks(upgrade.after, option, name) for option in alternatives(upgrade.after, type_))


def _is_opened(upgrade: Upgrade, type_: Type) -> bool:
    """Whether `for`, `[]`, `with` or a call may take another value out of it, which leaves no occurrence."""
    after = upgrade.after
    for option in alternatives(after, type_):
        class_ = class_of_value(option) or ""
        if option.kind == types.CALLABLE or after.find_member(
            class_, "__getitem__", "__next__", "__call__", "__await__"
        ):
            return True
        for name in ("__enter__", "__aenter__"):
            if after.find_member(class_, name) and member_value(after, option, name).name != option.name:
                return True
    return False


def _lacking(upgrade: Upgrade, result: ChangedResult, type_: Type, step: _Step) -> Cause:
    class_ = class_of_value(alternatives(upgrade.after, type_)[0]) or ""
    if upgrade.before.class_(class_) and (loss := follow_member(upgrade, class_, class_, step.name).loss):
        return loss
    path = upgrade.public(result.fullname)
    reason = f"uses `{step.name}` on a value from `{path}`, which was untyped and is now {shown(type_)}, which lacks it"
    return Cause("may_break", result.rule, path, reason, result.old.text, result.new.text)


def _judge_member(upgrade: Upgrade, result: ChangedResult, receiver: Type, step: _Step) -> Iterator[Cause]:
    before, after = upgrade.before, upgrade.after
    options = alternatives(after, receiver)
    if any(lacks(after, option, step.name) for option in options):
        path = upgrade.public(result.fullname)
        reason = f"uses `{step.name}` on a value from `{path}`, which was untyped and is now {shown(receiver)}"
        yield Cause("may_break", result.rule, path, reason, result.old.text, result.new.text)
    class_ = class_of_value(options[0]) or ""
    old, new = before.find_member(class_, step.name), after.find_member(class_, step.name)
    if step.arguments is not None and old and new and upgrade.library.has(new.fullname):
        was, now = callee_of(before, old), callee_of(after, new)
        yield from calls.CallChange(upgrade, old, was, now, step.arguments).causes() if was and now else ()
