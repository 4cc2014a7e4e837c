"""Judges a call: whether the arguments that the old signature took fit the new one."""

from collections.abc import Iterator, Sequence
from typing import Final

from typeindex.analysis.assignability import Fit
from typeindex.analysis.environment import as_ancestor, expand
from typeindex.change.impact.findings import Cause, shown
from typeindex.change.impact.upgrade import Upgrade
from typeindex.change.records import Failure
from typeindex.definitions.calls import Argument, BoundCall, Callee, Misfit, MisfitKind, best_binding, erased, fit
from typeindex.definitions.lookup import Definitions, Target
from typeindex.definitions.symbols import Overload, StoredSymbol
from typeindex.model import signatures, types
from typeindex.model.signatures import VARIADIC, Parameter

_CALLEE: Final = "<callee>"
"""Stands in a reason for the name, which is looked up only for the few calls that break."""


def names_of(upgrade: Upgrade, target: Target, callee: Callee) -> tuple[str, str]:
    """The path of the change, and the name by which a sentence calls it."""
    if class_ := upgrade.before.class_of(target):
        name = upgrade.public(next(filter(upgrade.library.has, upgrade.before.ancestors(class_)), class_))
        return f"{name}.__init__", name
    name = upgrade.public(callee.symbol.fullname)
    return name, name


class CallChange:
    """One call, bound to the old callee and to the new."""

    def __init__(self, upgrade: Upgrade, target: Target, old: Callee, new: Callee, passed: Sequence[Argument]) -> None:
        self._upgrade, self._arguments, self._target, self._callees = upgrade, passed, target, (old, new)
        self.old: BoundCall = best_binding(upgrade.before, old.overloads, passed)
        self.new: BoundCall = best_binding(upgrade.after, new.overloads, passed)

    def causes(self) -> list[Cause]:
        found = [*self._misfits()] if self.new.fails else [*self._misfits(), *self._doubts()]
        if not self.new.fails:
            found += self._awaiting()
        found += self._caught_keywords()
        if not found:
            return []
        path, name = names_of(self._upgrade, self._target, self._callees[0])
        causes = [cause._replace(path=path, reason=cause.reason.replace(_CALLEE, f"`{name}`")) for cause in found]
        if self.new.overload.is_certain:
            return causes
        return [cause.doubted("a decorator hides its signature") for cause in causes]

    def _label(self, place: int) -> str:
        name = self._arguments[place].keyword
        if not name and (parameter := self.old.parameters.get(place)) and parameter.kind not in VARIADIC:
            name = parameter.name
        return f"`{name}`" if name else f"argument {place + 1}"

    def _misfits(self) -> Iterator[Cause]:
        """The causes for which arguments no longer fit. One that did not fit before is no break."""
        excused = {misfit.position for misfit in self.old.misfits if misfit.kind != MisfitKind.UNSURE}
        unsure = {misfit.position for misfit in self.old.misfits}
        is_unexpected = any(misfit.kind == MisfitKind.UNEXPECTED for misfit in self.new.misfits)
        displaced = self._displaced()
        for place in displaced:
            yield from self._of_argument(Misfit(MisfitKind.UNEXPECTED, place), place)
        surplus = (misfit.position for misfit in self.new.misfits if misfit.kind == MisfitKind.UNEXPECTED)
        told = {was.name for place in displaced or surplus if (was := self.old.parameters.get(place or 0))}
        for misfit in self.new.misfits:
            if misfit.position in (unsure if misfit.kind == MisfitKind.UNSURE else excused):
                continue
            if misfit.position is not None:
                if not displaced or self._arguments[misfit.position].keyword:
                    yield from self._of_argument(misfit, misfit.position)
            elif (
                misfit.parameter
                and misfit.parameter.name not in told
                and not (is_unexpected and self._is_renamed(misfit.parameter))
            ):
                was = _named(self.old.overload, misfit.parameter.name)
                reason = f"does not pass `{misfit.parameter.name or 'an argument'}`, which {_CALLEE} now requires"
                yield _cause("parameter_required" if was else "parameter_added", reason, was, misfit.parameter)

    def _displaced(self) -> list[int]:
        """The positional arguments to blame for a call that now has too many, where those are not simply the last.

        If `f(x, y)` has made `x` keyword-only, it is the first argument of `f(1, 2)` that no longer fits.
        """
        positional = {p.name for p in self.new.overload.parameters if p.kind in signatures.POSITIONAL}
        passed = {place: p for place, p in self.old.parameters.items() if not self._arguments[place].keyword}
        surplus = [m.position for m in self.new.misfits if m.kind == MisfitKind.UNEXPECTED and m.position in passed]
        displaced = [place for place, parameter in passed.items() if parameter.name not in positional]
        return displaced if len(displaced) == len(surplus) and displaced != surplus else []

    def _is_renamed(self, parameter: Parameter) -> bool:
        """Whether it has taken the place of a required parameter, whose loss is told already."""
        pairs = zip(self.old.overload.parameters, self.new.overload.parameters, strict=False)
        return any(new is parameter and old.is_required for old, new in pairs)

    def _of_argument(self, misfit: Misfit, place: int) -> Iterator[Cause]:
        argument, label, was, now = (
            self._arguments[place],
            self._label(place),
            self.old.parameters.get(place),
            misfit[2],
        )
        if misfit.kind == MisfitKind.UNEXPECTED:
            if was and was.kind not in VARIADIC and (now := _named(self.new.overload, was.name)):
                how = "keyword" if argument.keyword else "position"
                yield _cause(
                    "parameter_kind_changed", f"passes {label} by {how}, which {_CALLEE} no longer allows", was, now
                )
            else:
                yield _cause("parameter_removed", f"passes {label}, which {_CALLEE} no longer takes", was, None)
        elif misfit.kind == MisfitKind.TWICE:
            yield _cause("parameter_moved", f"passes {label}, which {_CALLEE} now gets by position too", was, now)
        elif now and (was is None or was.type):  # Types are compared only where both sides declare them.
            given = argument.type.args[0] if argument.type.kind == types.LITERAL and not _has_literals(now) else None
            reason = f"passes {shown(given or argument.type)} as {label}, where {_CALLEE} now takes {shown(now.type)}"
            cause = _cause("parameter_type_changed", reason, was, now)
            if misfit.kind == MisfitKind.TYPE:
                yield cause
            elif was and was.type and self._is_narrowed(was, now):
                yield cause.doubted()

    def _is_narrowed(self, was: Parameter, now: Parameter) -> bool:
        if not was.type or not now.type or was.type == now.type:
            return False
        return fit(self._upgrade.after, erased(was.type), erased(now.type)) == Fit.NO

    def _doubts(self) -> Iterator[Cause]:
        """The causes for which a call that still binds may go wrong: an argument has moved, or its type is unknown."""
        old, new = self.old.overload, self.new.overload
        is_plain = all(len(callee.overloads) == 1 for callee in self._callees)
        has_moved = False  # One that has moved shifts all that follow it.
        for place, now in self.new.parameters.items():
            argument, was = self._arguments[place], self.old.parameters.get(place)
            if was is None or not is_plain or (has_moved and not argument.keyword):
                continue
            is_other = was.name != now.name and was.name and now.name and was.kind not in VARIADIC
            # A parameter that was renamed may keep its old name as a keyword.
            is_alias = is_other and not _named(old, now.name) and _is_keyword(new, was.name)
            is_renamed = is_alias and was.type and now.type and not self._is_narrowed(was, now)
            if is_other and not (argument.keyword or is_renamed) and (_named(new, was.name) or _named(old, now.name)):
                has_moved = True
                reason = f"passes `{was.name}` by position, where {_CALLEE} now takes `{now.name}`"
                yield _cause("parameter_moved", reason, was, now).doubted()._replace(fails=None)
            elif argument.type.kind == types.ANY and self._is_narrowed(was, now):
                reason = (
                    f"passes a value of type Any as {self._label(place)}, where {_CALLEE} now takes {shown(now.type)}"
                )
                yield _cause("parameter_type_changed", reason, was, now).doubted()
        if is_plain and any(argument.kind in ("star", "double_star") for argument in self._arguments):
            yield from self._behind_stars()
        refusing = _refusing(self._upgrade.after, self.new, self._arguments)
        if refusing and not _refusing(self._upgrade.before, self.old, self._arguments):
            now = refusing
            reason = f"unpacks values that do not fit `{now.name}`, where {_CALLEE} now takes {shown(now.type)}"
            yield _cause("parameter_type_changed", reason, _named(old, now.name), now).doubted()

    def _behind_stars(self) -> Iterator[Cause]:
        old, new = self.old.overload, self.new.overload
        given = {parameter.name for parameter in (*self.old.parameters.values(), *self.new.parameters.values())}
        has_keywords = any(argument.kind == "double_star" for argument in self._arguments)
        if has_keywords and (lost := [p for p in lost_keywords(old, new) if p.name not in given]):
            reason = f"unpacks arguments that may hold {listing(lost)}, which {_CALLEE} no longer takes"
            yield _cause("parameter_removed", reason, lost[0], None).doubted()
        if needed := [p for p in newly_required(old, new) if p.name not in given]:
            reason = f"unpacks arguments that may lack {listing(needed)}, which {_CALLEE} now requires"
            yield _cause("parameter_added", reason, None, needed[0]).doubted()

    def _caught_keywords(self) -> Iterator[Cause]:
        if [parameter.kind for parameter in self.new.overload.parameters] == [
            signatures.VAR_POSITIONAL,
            signatures.VAR_KEYWORD,
        ]:
            return  # It only passes the call on, as the old name of a renamed function does.
        for place, now in self.new.parameters.items():
            was = self.old.parameters.get(place)
            is_caught = was and was.kind not in VARIADIC and now.kind == signatures.VAR_KEYWORD
            if was and is_caught and not self._is_still_named(was):
                reason = (
                    f"passes `{was.name}`, which {_CALLEE} no longer names, so it falls into `**{now.name or 'kwargs'}`"
                )
                yield _cause("parameter_removed", reason, was, None).doubted()._replace(fails=None)

    def _is_still_named(self, parameter: Parameter) -> bool:
        """Whether the new callee names it, or is a new override of the old callee, which still does."""
        old, new = self._callees
        after = self._upgrade.after
        overridden = after.symbol(after.definition(old.symbol.fullname))
        overloads = [*new.overloads, *(overridden.overloads if overridden else ())]
        return any(_named(each, parameter.name) for each in overloads)

    def _awaiting(self) -> Iterator[Cause]:
        old, new = self.old.overload, self.new.overload
        plain = new if old.is_async else old
        if old.is_async == new.is_async or not (old.is_certain and new.is_certain):
            return
        result = expand(self._upgrade.after, plain.returns) if plain.returns else types.NONE
        if result.kind != types.ANY and not self._upgrade.after.find_member(result.name, "__await__", "__anext__"):
            texts = ("async def", "def") if old.is_async else ("def", "async def")
            reason = f"calls {_CALLEE}, which has become {'a `def`' if old.is_async else 'an `async def`'}"
            yield Cause("breaks", "async_changed", "", reason, *texts, fails="runtime" if old.is_async else None)


def _refusing(side: Definitions, bound: BoundCall, arguments: Sequence[Argument]) -> Parameter | None:
    """A parameter that a `**mapping` may fill, and that does not take its values."""
    given = {parameter.name for parameter in bound.parameters.values()}
    free = [p for p in bound.overload.parameters if p.name not in given and _named(bound.overload, p.name)]
    mappings = (
        as_ancestor(side, each.type, "typing.Mapping")
        for each in arguments
        if each.kind == "double_star" and each.type.args
    )
    values = [mapping.args[1] for mapping in mappings if mapping and len(mapping.args) == 2]
    return next((p for p in free for value in values if fit(side, value, p.type) == Fit.NO), None)


def lost_keywords(old: Overload, new: Overload) -> list[Parameter]:
    if any(parameter.kind == signatures.VAR_KEYWORD for parameter in new.parameters):
        return []
    named = (p for p in old.parameters if p.kind in (signatures.POSITIONAL_OR_KEYWORD, signatures.KEYWORD_ONLY))
    return [parameter for parameter in named if not _named(new, parameter.name)]


def newly_required(old: Overload, new: Overload) -> list[Parameter]:
    """The parameters that only the new signature requires, apart from those that were only renamed."""
    before, after = ([p for p in each.parameters if p.is_required] for each in (old, new))
    is_open = any(parameter.kind in VARIADIC for parameter in old.parameters)
    return [] if is_open or len(after) <= len(before) else [p for p in after if p.name not in [b.name for b in before]]


def listing(parameters: Sequence[Parameter]) -> str:
    return " or ".join(f"`{parameter.name}`" for parameter in parameters)


def _named(overload: Overload, name: str | None) -> Parameter | None:
    return next((p for p in overload.parameters if name and p.name == name and p.kind not in VARIADIC), None)


def _is_keyword(overload: Overload, name: str | None) -> bool:
    return any(p.name == name and p.kind == signatures.KEYWORD_ONLY for p in overload.parameters)


def _has_literals(parameter: Parameter) -> bool:
    return bool(parameter.type and any(part.kind == types.LITERAL for part in parameter.type.walk()))


def _cause(rule: str, reason: str, old: Parameter | None, new: Parameter | None) -> Cause:
    """A cause without its path and its callee's name, which `CallChange.causes` fills in."""
    fails: Failure = "typecheck" if rule == "parameter_type_changed" else "runtime"
    return Cause("breaks", rule, "", reason, parameter_text(old), parameter_text(new), fails)


def parameter_text(parameter: Parameter | None) -> str | None:
    if parameter is None:
        return None
    plain = Parameter(parameter.name, parameter.kind if parameter.kind in VARIADIC else "", parameter.has_default, None)
    plain.type = parameter.type
    return signatures.signature_text([plain], None)[1:-1]


def judge_instantiation(upgrade: Upgrade, old_class: str, new_class: str) -> Iterator[Cause]:
    if (lacking := upgrade.after.abstract_members(new_class)) and not upgrade.before.abstract_members(old_class):
        member = upgrade.after.find_member(new_class, min(lacking))
        path = upgrade.public(member.fullname if member else new_class)
        names = ", ".join(f"`{name}`" for name in sorted(lacking))
        reason = f"instantiates `{upgrade.public(old_class)}`, which lacks the abstract {names}"
        yield Cause("breaks", "abstract_member_added", path, reason, fails="runtime")


def judge_uncallable(upgrade: Upgrade, old: StoredSymbol, new: StoredSymbol) -> Iterator[Cause]:
    """Finds the cause if a called function has become a value that cannot be called."""
    type_ = expand(upgrade.after, new.value_type) if new.value_type and old.is_function else None
    info = upgrade.after.class_(type_.name) if type_ and type_.kind == types.NAMED else None
    if type_ and info and not info.has_unknown_base and not upgrade.after.find_member(type_.name, "__call__"):
        path = upgrade.public(old.fullname)
        reason = f"calls `{path}`, which has become a value of type {shown(type_)}"
        yield Cause("breaks", "kind_changed", path, reason, old.text, new.text, "runtime")
