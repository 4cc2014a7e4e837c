"""Targets that are tuples of a given shape, and the items of NamedTuples."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.members import as_instance, no_unless_unknown
from typeindex.analysis.assignability.variables import is_solvable
from typeindex.analysis.environment import OBJECT, WILDCARD, TypeEnvironment, arguments_for, as_ancestor, expand, filled
from typeindex.model import types
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge


class _Shape(NamedTuple):
    """A tuple's items around the part that has any length. Without such a part, all are in `before`."""

    before: Sequence[Type]
    middle: Type | None = None
    """A `tuple[X, ...]` or a TypeVarTuple."""
    after: Sequence[Type] = ()

    @property
    def repeated(self) -> Type:
        if self.middle == WILDCARD:
            return WILDCARD
        return self.middle.args[0] if self.middle and self.middle.parts else OBJECT

    def with_middle_of(self, length: int) -> list[Type]:
        return [*self.before, *[self.repeated] * length, *self.after]


def fields_of(environment: TypeEnvironment, instance: Type) -> list[Type] | None:
    """The items of a NamedTuple, or of a class that descends from one."""
    info = environment.class_(instance.name) if instance.kind == types.NAMED else None
    for ancestor in info.ancestors if info and info.is_tuple else ():
        owner = environment.class_(ancestor)
        if owner and owner.is_named_tuple and (seen_as := as_ancestor(environment, instance, ancestor)):
            return [filled(field.type, arguments_for(owner.parameters, seen_as.args)) for field in owner.fields]
    return None


def as_homogeneous(environment: TypeEnvironment, value: Type) -> Type | None:
    """A NamedTuple as a `tuple[X, ...]`. Its stored base can be wider than its items are."""
    items = fields_of(environment, value)
    return None if items is None else as_instance(environment, Type(types.TUPLE, "", tuple(items)))


def _shape(judge: "Judge", items: Sequence[Type]) -> _Shape:
    for position, item in enumerate(items):
        if item.kind == types.STAR:
            middle = expand(
                judge.environment, judge.resolved(item.args[0]) if is_solvable(item.args[0]) else item.args[0]
            )
            if middle.kind == types.TUPLE and item not in middle.args:
                return _shape(judge, [*items[:position], *middle.args, *items[position + 1 :]])
            return _Shape(items[:position], middle, items[position + 1 :])
    return _Shape(items)


def fit_tuple(judge: "Judge", value: Type, target: Type) -> Fit:
    environment = judge.environment
    wanted = _shape(judge, target.args)
    if value.kind == types.TUPLE:
        return _fit_shape(judge, _shape(judge, value.args), wanted)
    if (items := fields_of(environment, value)) is not None:
        return min(_fit_shape(judge, _Shape(items), wanted), Fit.WIDENED)
    seen_as = as_ancestor(environment, value, types.TUPLE_CLASS) if value.kind == types.NAMED else None
    if seen_as is None:
        return no_unless_unknown(environment, value)
    info = environment.class_(value.name)
    if info and info.is_tuple:
        # The index keeps the shape of `class Pair(tuple[int, str])` only for NamedTuples.
        return Fit.UNKNOWN
    if not seen_as.args or expand(environment, seen_as.args[0]).kind == types.ANY:
        return Fit.ANY
    return min(_fit_shape(judge, _Shape((), seen_as), wanted), Fit.WIDENED)


def _fit_shape(judge: "Judge", offered: _Shape, wanted: _Shape) -> Fit:
    for open_, other in ((wanted, offered), (offered, wanted)):
        if open_.middle and is_solvable(open_.middle) and open_.middle != other.middle:
            star = [Type(types.STAR, "", (other.middle,))] if other.middle else []
            items = [*other.before, *star, *other.after]
            start, end = len(open_.before), len(items) - len(open_.after)
            if start > end or any(item.kind == types.STAR for item in (*items[:start], *items[end:])):
                return Fit.UNKNOWN if star else Fit.NO
            judge.solve(open_.middle, Type(types.TUPLE, "", tuple(items[start:end])))
            pairs = zip([*items[:start], *items[end:]], [*open_.before, *open_.after], strict=True)
            return worst((judge.fit(*(pair if open_ is wanted else pair[::-1])) for pair in pairs), Fit.GENERIC)
    if offered.middle is None:
        return _fit_items(judge, offered.before, wanted)
    if offered.repeated.kind == types.ANY or offered.middle == WILDCARD:
        longest = len(wanted.before) + len(wanted.after)
        return min(max(_fit_items(judge, offered.with_middle_of(n), wanted) for n in range(longest + 1)), Fit.ANY)
    return worst(_fit_every_length(judge, offered, wanted), Fit.WIDENED)


def _fit_every_length(judge: "Judge", offered: _Shape, wanted: _Shape) -> Iterator[Fit]:
    if wanted.middle is None:
        yield Fit.NO
    elif wanted.middle.kind == types.VARIABLE and wanted.middle != WILDCARD:
        is_aligned = (len(offered.before), len(offered.after)) == (len(wanted.before), len(wanted.after))
        yield Fit.EXACT if is_aligned and offered.middle and offered.middle.text == wanted.middle.text else Fit.NO
        yield from map(judge.fit, offered.with_middle_of(0), wanted.with_middle_of(0))
    else:
        # Beyond this length, more items only repeat the same comparison.
        for length in range(len(wanted.before) + len(wanted.after) + 2):
            yield _fit_items(judge, offered.with_middle_of(length), wanted)


def _fit_items(judge: "Judge", items: Sequence[Type], wanted: _Shape) -> Fit:
    spare = len(items) - len(wanted.before) - len(wanted.after)
    is_rigid = wanted.middle is not None and wanted.middle.kind == types.VARIABLE and wanted.middle != WILDCARD
    if spare < 0 or (spare and wanted.middle is None) or is_rigid:
        return Fit.NO
    return worst(map(judge.fit, items, wanted.with_middle_of(spare)), Fit.WIDENED if wanted.middle else Fit.EXACT)
