"""Unions on either side. Literals are compared as sets, so that a long `Literal` costs no more than its length."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Final, NamedTuple

from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.variables import has_solvable, is_solvable
from typeindex.analysis.environment import TypeEnvironment, expand
from typeindex.model import types
from typeindex.model.nodes import SymbolKind
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge

_BOOLEANS: Final = frozenset({"True", "False"})


class _Alternatives(NamedTuple):
    """The members of a union."""

    literals: Mapping[Type, frozenset[str]]
    """The values of each class, as source."""
    others: Mapping[str, Type]
    """By their text."""


@lru_cache(maxsize=256)
def _written(type_: Type) -> _Alternatives:
    literals = defaultdict(set)
    others = {}
    for member in type_.members:
        if member.kind == types.LITERAL:
            literals[member.args[0]].add(member.name)
        else:
            others[member.text] = member
    return _Alternatives({class_: frozenset(values) for class_, values in literals.items()}, others)


def _through_aliases(environment: TypeEnvironment, type_: Type) -> _Alternatives:
    literals: dict[Type, list[frozenset[str]]] = defaultdict(list)
    others = {}
    pending, seen = [type_], {type_}
    for current in pending:  # Grows as aliases lead to unions.
        written = _written(current)
        for class_, values in written.literals.items():
            literals[class_].append(values)
        for member in written.others.values():
            expanded = expand(environment, member)
            if expanded.kind not in (types.UNION, types.LITERAL):
                others[expanded.text] = expanded
            elif expanded not in seen and expanded.depth < types.MAX_DEPTH:
                seen.add(expanded)
                pending.append(expanded)
    merged = {class_: sets[0].union(*sets[1:]) if sets[1:] else sets[0] for class_, sets in literals.items()}
    return _Alternatives(merged, others)


def fit_union(judge: "Judge", value: Type, target: Type) -> Fit:
    """How well a value fits a target, where at least one of them is a union."""
    offered, wanted = _through_aliases(judge.environment, value), _through_aliases(judge.environment, target)
    judge.allow_steps(4 * (len(offered.others) + len(wanted.others)))
    fit = worst(_fit_members(judge, offered, wanted, target))
    if fit < Fit.WIDENED:
        return fit
    if has_solvable(value) or has_solvable(target):
        is_same = value.kind == types.UNION and judge.sameness.matches(judge.resolved(value), judge.resolved(target))
        return Fit.GENERIC if is_same else Fit.WIDENED
    is_same = offered.literals == wanted.literals and judge.sameness.matches(
        types.union(offered.others.values()), types.union(wanted.others.values())
    )
    return Fit.EXACT if is_same else Fit.WIDENED


def _fit_members(judge: "Judge", offered: _Alternatives, wanted: _Alternatives, target: Type) -> Iterator[Fit]:
    is_generic = any(map(has_solvable, wanted.others.values()))
    for class_, values in offered.literals.items():
        if left := values - wanted.literals[class_] if class_ in wanted.literals else values:
            # Beyond the wanted literals, one value fares as the others of its class do. Only a variable tells.
            if is_generic and any(map(is_solvable, wanted.others.values())):
                rest = types.union(Type(types.LITERAL, name, (class_,)) for name in left)
            else:
                rest = Type(types.LITERAL, next(iter(left)), (class_,))
            yield _fit_some_member(judge, rest, wanted)
    for text, member in offered.others.items():
        if text in wanted.others and not has_solvable(member):
            continue
        if is_solvable(member) or member.kind == types.ANY or member == types.NEVER:
            yield judge.fit(member, target)
            continue
        fit = _fit_literals(judge.environment, member, wanted) if target.kind == types.UNION else Fit.NO
        if fit < Fit.WIDENED:
            fit = max(fit, _fit_some_member(judge, member, wanted))
        if fit < Fit.WIDENED and member.kind == types.VARIABLE:
            fit = max(fit, judge.fit_bound(member, target))
        yield fit


def _fit_some_member(judge: "Judge", value: Type, wanted: _Alternatives) -> Fit:
    info = judge.environment.class_(value.name) if value.kind == types.NAMED else None
    if info and len(wanted.others) > len(info.ancestors) and any(name in wanted.others for name in info.ancestors):
        return Fit.WIDENED
    members = wanted.others.values()
    fit = judge.best((value, member) for member in members if not is_solvable(member))
    if fit < Fit.WIDENED:
        # A bare variable takes whatever no other member does.
        fit = max(fit, judge.best((value, member) for member in members if is_solvable(member)))
    return fit


def _fit_literals(environment: TypeEnvironment, value: Type, wanted: _Alternatives) -> Fit:
    """How well `bool` or an enum, which is the union of its values, fits the wanted literals."""
    if value not in wanted.literals:
        return Fit.NO
    if value.name == "builtins.bool":
        return Fit.WIDENED if wanted.literals[value] >= _BOOLEANS else Fit.NO
    info = environment.class_(value.name)
    if info is None:
        return Fit.NO if value.name.startswith("builtins.") else Fit.UNKNOWN
    if not info.is_enum:
        return Fit.NO
    values = {
        f"{value.name}.{name}"
        for name, kind in environment.own_members(value.name).items()
        if kind == SymbolKind.ENUM_MEMBER
    }
    if not values <= wanted.literals[value]:
        return Fit.NO
    # mypy accepts a Flag too, though its members combine into values that no literal names.
    return Fit.UNKNOWN if "enum.Flag" in info.ancestors else Fit.WIDENED
