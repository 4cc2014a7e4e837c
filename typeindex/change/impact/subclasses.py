"""Judges the projects' subclasses of the library's classes: what they override, and what they lack."""

from collections.abc import Iterator
from typing import NamedTuple

from typeindex.analysis.assignability import Fit
from typeindex.analysis.environment import arguments_for, as_ancestor
from typeindex.analysis.visibility import is_dunder
from typeindex.change.impact.calls import parameter_text
from typeindex.change.impact.findings import RULES_OF_TYPES, Affected, Cause, shown
from typeindex.change.impact.upgrade import Fleet, Upgrade
from typeindex.definitions.calls import Argument, Misfit, MisfitKind, bind, erased, fit
from typeindex.definitions.lookup import Definitions, Target
from typeindex.definitions.symbols import Overload, StoredSymbol
from typeindex.model import signatures, types
from typeindex.model.nodes import SymbolKind
from typeindex.model.signatures import CONSTRUCTORS, Parameter
from typeindex.model.types import Type
from typeindex.query.references.evidence import Evidence

_UNCHECKED = frozenset({*CONSTRUCTORS, "__init_subclass__", "__post_init__", "__slots__", "__match_args__", "__hash__"})
"""An override of these need not fit its base."""


class _Clash(NamedTuple):
    """How an override fails to stand in for its base's member."""

    rule: str
    reason: str
    new: str | None
    is_at_run_time: bool = False


def judge_subclasses(fleet: Fleet, subclasses: list[Evidence]) -> Iterator[Affected]:
    fleet.expect(subclass.dependent for subclass in subclasses)
    for subclass in subclasses:
        for _ in fleet.judge(subclass.snapshots, _announce, subclass.dependent):
            pass
    for subclass in subclasses:
        for found, snapshots in fleet.judge(subclass.snapshots, _judge_class, subclass.dependent):
            for member, cause in found:
                if member:
                    yield Affected(
                        cause, member.fullname, "overrides", subclass.module_id, snapshots, symbol_id=member.id
                    )
                else:
                    yield Affected(
                        cause,
                        subclass.dependent,
                        "subclasses",
                        subclass.module_id,
                        snapshots,
                        symbol_id=subclass.symbol_id,
                    )


def _inherited(upgrade: Upgrade, side: Definitions, class_: str, name: str) -> Target | None:
    """The member of that name which the class has from its nearest base in the library."""
    bases = (base for base in side.ancestors(class_)[1:] if upgrade.library.has(base))
    return next((body[name] for body in map(side.body, bases) if name in body), None)


def _overrides(upgrade: Upgrade, class_: str) -> Iterator[tuple[Target, Target | None, Target | None]]:
    """Each member of the class, with what it overrides before the upgrade and after."""
    for name, own in upgrade.before.body(class_).items():
        if name not in _UNCHECKED and (is_dunder(name) or not name.startswith("__")):
            old, new = (_inherited(upgrade, side, class_, name) for side in (upgrade.before, upgrade.after))
            if old or new:
                yield own, old, new


def _announce(upgrade: Upgrade, class_: str) -> None:
    """Says what `_judge_class` will read, so that it is loaded in one batch."""
    for own, old, new in _overrides(upgrade, class_):
        upgrade.before.expect_symbols([own, old])
        upgrade.after.expect_symbols([new])
    for side in (upgrade.before, upgrade.after):
        side.expect_symbols(map(side.definition, side.ancestors(class_)))


def _judge_class(upgrade: Upgrade, class_: str) -> list[tuple[StoredSymbol | None, Cause]]:
    before, after = upgrade.before, upgrade.after
    found: list[tuple[StoredSymbol | None, Cause]] = [(None, cause) for cause in _of_bases(upgrade, class_)]
    info = after.class_(class_)
    bases = info.ancestors[1:] if info and not info.has_unknown_base else ()
    for targets in _overrides(upgrade, class_):
        own, old, new = before.symbol(targets[0]), before.symbol(targets[1]), after.symbol(targets[2])
        if own is None or own.is_generated:
            continue
        if new:
            found += [(own, cause) for cause in _of_override(upgrade, class_, own, old, new)]
        elif old and own.is_function and bases and not any(own.name in after.body(base) for base in bases):
            path = upgrade.public(old.fullname)
            reason = f"overrides `{path}`, which no longer exists, so the library no longer calls it"
            found.append((own, Cause("may_break", "name_removed", path, reason, old.text)))
    return found


def _of_bases(upgrade: Upgrade, class_: str) -> Iterator[Cause]:
    before, after = upgrade.before, upgrade.after
    info = before.class_(class_)
    for base in (base.name for base in (info.bases if info else ()) if upgrade.library.has(base.name)):
        old, new = before.symbol(before.definition(base)), after.symbol(upgrade.home(base))
        if old and new and new.is_final and not old.is_final:
            path = upgrade.public(base)
            yield Cause(
                "breaks", "made_final", path, f"inherits from `{path}`, which has become final", fails="typecheck"
            )
    if (lacking := after.abstract_members(class_)) and not before.abstract_members(class_):
        for member in filter(None, (after.find_member(class_, name) for name in sorted(lacking))):
            path = upgrade.public(member.fullname)
            reason = f"does not define `{path}`, which is abstract, so the class can no longer be instantiated"
            yield Cause("may_break", "abstract_member_added", path, reason, fails="runtime")


def _of_override(
    upgrade: Upgrade, class_: str, own: StoredSymbol, old: StoredSymbol | None, new: StoredSymbol
) -> Iterator[Cause]:
    clash = _clash(upgrade.after, class_, own, new)
    if clash is None or (clash.rule in RULES_OF_TYPES and old and not _declares_types(old)):
        return
    earlier = old and _clash(upgrade.before, class_, own, old)
    if earlier and (earlier.is_at_run_time or not clash.is_at_run_time):
        return
    path = upgrade.public((old or new).fullname)
    reason = f"overrides {'' if old else 'the new '}`{path}`, {clash.reason}"
    cause = Cause("breaks", clash.rule, path, reason, old.text if old else None, clash.new or new.text)
    cause = cause._replace(fails="runtime" if old and clash.is_at_run_time else "typecheck")
    # A type checker passes over a function without annotations, and the library may never pass what it lacks.
    yield cause if not own.is_function or _declares_types(own) or cause.fails == "runtime" else cause.doubted()


def _declares_types(member: StoredSymbol) -> bool:
    if not member.is_function:
        return member.declared_type is not None
    return any(each.returns or any(p.type for p in each.parameters[1:]) for each in member.overloads)


def _clash(side: Definitions, class_: str, own: StoredSymbol, base: StoredSymbol) -> _Clash | None:
    if base.is_final:
        return _Clash("made_final", "which is final", None)
    owner = base.fullname.rpartition(".")[0]
    seen, info = as_ancestor(side, types.named(class_), owner), side.class_(owner)
    values = arguments_for(info.parameters, seen.args) if seen and info else {}

    def inherited(type_: Type | None) -> Type:
        return erased(types.substitute(type_, values)) if type_ else types.OTHER_ANY

    if own.is_function and base.is_function:
        if not all(each.is_certain for each in (*own.overloads, *base.overloads)) or not own.overloads:
            return None
        for wanted in base.overloads:
            parameters = [Parameter(p.name, p.kind, p.has_default, inherited(p.type)) for p in wanted.bound()[0]]
            filled = wanted._replace(parameters=parameters, returns=inherited(wanted.returns))
            clashes = [_signature_clash(side, each.bound(), filled) for each in own.overloads]
            if all(clashes):
                return clashes[0]
        return None
    if own.is_function and base.kind == SymbolKind.PROPERTY:
        return _Clash("kind_changed", "which is a property", None)
    if (
        own.kind == SymbolKind.PROPERTY
        and own.is_read_only
        and base.kind in (SymbolKind.ATTRIBUTE, SymbolKind.PROPERTY)
        and not base.is_read_only
    ):
        return _Clash("kind_changed", "which can be assigned to, with a read-only property", None)
    if (
        own.value_type
        and base.declared_type
        and fit(side, erased(own.value_type), inherited(base.value_type)) == Fit.NO
    ):
        return _Clash("type_changed", f"which is {shown(base.value_type)}, with {shown(own.value_type)}", None)
    return None


def _signature_clash(side: Definitions, own: Overload, base: Overload) -> _Clash | None:
    """How an override's signature fails to take the fullest call of its base, or the barest."""
    plain = [p for p in base.parameters if p.kind not in signatures.VARIADIC]
    stars = [p for p in base.parameters if p.kind in signatures.VARIADIC]
    is_open = len(stars) == 2 and all(p.type and p.type.kind == types.ANY for p in stars)
    for passed in ([p for p in plain if p.is_required], plain):
        arguments = [_as_argument(parameter) for parameter in passed]
        for misfit in bind(side, own, arguments).misfits:
            if misfit.kind != MisfitKind.UNSURE and not (is_open and misfit.kind == MisfitKind.MISSING):
                return _described(misfit, passed)
    kinds = {parameter.kind for parameter in own.parameters}
    if not is_open and (star := next((p for p in stars if p.kind not in kinds), None)):
        return _Clash("parameter_added", f"and does not take its `{parameter_text(star)}`", None)
    if own.returns and fit(side, erased(own.returns), base.returns) == Fit.NO:
        return _Clash("return_type_changed", f"which returns {shown(base.returns)}, not {shown(own.returns)}", None)
    return None


def _as_argument(parameter: Parameter) -> Argument:
    type_ = parameter.type or types.OTHER_ANY
    if parameter.kind == signatures.KEYWORD_ONLY:
        return Argument("keyword", parameter.name, type_)
    return Argument("positional", None, type_)


def _described(misfit: Misfit, passed: list[Parameter]) -> _Clash:
    if misfit.position is None:
        name = misfit.parameter and misfit.parameter.name
        return _Clash("parameter_removed", f"and requires `{name}`, which its callers need not pass", None, True)
    parameter = passed[misfit.position]
    label, text = f"`{parameter.name or misfit.position + 1}`", parameter_text(parameter)
    if misfit.kind == MisfitKind.TYPE:
        return _Clash("parameter_type_changed", f"and does not take {shown(parameter.type)} as {label}", text)
    return _Clash("parameter_added", f"and does not take its parameter {label}", text, parameter.is_required)
