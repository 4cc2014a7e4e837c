"""Judges one way of using a definition that both versions have: a read, an assignment or a call."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from typeindex.change.impact import calls, changes, deprecations, names
from typeindex.change.impact.arguments import arguments_of
from typeindex.change.impact.changes import TypeChange
from typeindex.change.impact.findings import Cause
from typeindex.change.impact.upgrade import Upgrade
from typeindex.definitions.calls import Argument, callee_of
from typeindex.definitions.lookup import Target
from typeindex.model import types
from typeindex.query.references.occurrences import RecordedCall, Site


class Usage(NamedTuple):
    """All that the verdict on a place depends on, apart from where its path leads."""

    role: str
    arguments: tuple[Argument, ...] | None
    is_on_class: bool
    is_implicit: bool


class Outcome(NamedTuple):
    """The verdict on a usage, and how the definition's types have changed."""

    causes: Sequence[Cause] = ()
    changes: Sequence[TypeChange] = ()


def usage_at(site: Site, call: RecordedCall | None) -> Usage:
    occurrence = site.occurrence
    is_on_class = (occurrence.receiver_type or "").startswith("type[") and not occurrence.is_implicit
    return Usage(occurrence.role, call and arguments_of(call), is_on_class, occurrence.is_implicit)


def judge_usage(upgrade: Upgrade, old: Target | None, new: Target, usage: Usage) -> Outcome:
    outcome, overload = _judge(upgrade, old, new, usage) if old else (Outcome(), None)
    is_asked = upgrade.library.wants_deprecations and usage.role != "import"
    deprecated = deprecations.of_definition(upgrade, old, new, overload) if is_asked else None
    return outcome._replace(causes=[*outcome.causes, deprecated]) if deprecated else outcome


def _judge(upgrade: Upgrade, old_target: Target, new_target: Target, usage: Usage) -> tuple[Outcome, int | None]:
    """Also gives the number of the new overload that a call of a function takes."""
    before, after = upgrade.before, upgrade.after
    old, new = before.symbol(old_target), after.symbol(new_target)
    if not (old and new) or usage.role == "import":
        return Outcome(), None
    if usage.role in ("write", "delete"):
        return Outcome(
            list(names.judge_write(upgrade, old, new)), _without_value([changes.of_value(upgrade, old, new)])
        ), None
    old_class, new_class = before.class_of(old_target), after.class_of(new_target)
    of_class = None
    if old_class and new_class and upgrade.library.has(old_class):
        of_class = changes.of_class(upgrade, old_target, old_class, new_class)
    if usage.arguments is None:
        found = [*_without_value([of_class]), *filter(None, [changes.of_value(upgrade, old, new)])]
        return Outcome(list(names.judge_read(upgrade, old, new, usage.role)), found), None
    causes, found = list(calls.judge_uncallable(upgrade, old, new)), [of_class] if of_class else []
    if old_class and new_class and not usage.is_implicit:  # A `type[C]` may hold any subclass.
        causes += calls.judge_instantiation(upgrade, old_class, new_class)
    was = callee_of(before, old_target, is_on_class=usage.is_on_class)
    now = callee_of(after, new_target, is_on_class=usage.is_on_class)
    if not was or not now:
        return Outcome(causes, [*found, *filter(None, [changes.of_value(upgrade, old, new)])]), None
    if was.symbol.id == now.symbol.id and not upgrade.library.has(was.symbol.fullname):
        return Outcome(causes, found), None
    call = calls.CallChange(upgrade, old_target, was, now, usage.arguments)
    of_call = list(changes.of_call(upgrade, old, call.old.overload, call.new.overload))
    # Of several overloads, an argument of type Any may choose any.
    is_ambiguous = len(now.overloads) > 1 and any(each.type.kind == types.ANY for each in usage.arguments)
    has_known_result = not (call.new.fails or is_ambiguous or old.is_inferred or new.is_inferred or old_class)
    found += of_call if has_known_result else _without_value(of_call)
    texts = [overload.text for overload in now.overloads]
    is_chosen = new.is_function and not is_ambiguous and call.new.overload.text in texts
    return Outcome([*causes, *call.causes()], found), texts.index(call.new.overload.text) if is_chosen else None


def _without_value(found: Iterable[TypeChange | None]) -> list[TypeChange]:
    """The same changes, for a place that takes no value of the changed type."""
    return [TypeChange(change.cause) for change in found if change]
