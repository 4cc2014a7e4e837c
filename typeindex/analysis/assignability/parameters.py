"""Whether a function with some parameters takes every call that one with other parameters takes."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from typeindex.analysis.assignability import typed_dicts
from typeindex.analysis.assignability.fit import Fit, worst
from typeindex.analysis.assignability.variables import is_solvable, rigid
from typeindex.analysis.environment import WILDCARD, expand
from typeindex.model import signatures, types
from typeindex.model.signatures import KEYWORD_ONLY, POSITIONAL, POSITIONAL_ONLY, VAR_KEYWORD, VAR_POSITIONAL, Parameter
from typeindex.model.types import Type

if TYPE_CHECKING:
    from typeindex.analysis.assignability.judge import Judge


class _Way(NamedTuple):
    """How one argument can be passed: by name, by position, or both."""

    name: str | None
    position: int | None
    type: Type
    is_required: bool


class _ParameterList:
    """The first half of a callable type, with what is solved or unpacked in it spelled out."""

    def __init__(self, judge: "Judge", shape: Type) -> None:
        self.items: list[Type] = []
        self.tail: Type | None = None
        """`...` or a ParamSpec."""
        for _ in range(types.MAX_DEPTH):
            if shape.is_wrapped_in("Concatenate"):
                self.items += shape.args[:-1]
                shape = shape.args[-1]
            elif is_solvable(shape) and shape.name in judge.solved:
                shape = judge.solved[shape.name][0]
            else:
                break
        if shape.kind == types.PARAMETERS:
            self.items += shape.args
        else:
            self.tail = shape if shape.kind == types.VARIABLE and shape != WILDCARD else types.ELLIPSIS
        self.is_understood = True
        self.ways: list[_Way] = []
        self.star: Type | None = None
        self.double_star: Type | None = None
        listed = Type(types.CALLABLE, "", (Type(types.PARAMETERS, "", tuple(self.items)), types.NONE))
        for parameter in signatures.signature_of(listed).parameters:
            self._add(judge, parameter)
        if self.tail == types.ELLIPSIS:
            self.star = self.double_star = WILDCARD
        elif self.tail:
            self.star, self.double_star = (
                rigid(Type(types.VARIABLE, f"{self.tail.name}.{half}")) for half in ("args", "kwargs")
            )
        self.positional = [way for way in self.ways if way.position is not None]
        self.named = {way.name: way for way in self.ways if way.name}

    def _add(self, judge: "Judge", parameter: Parameter) -> None:
        type_ = parameter.type or types.OTHER_ANY
        if parameter.kind == VAR_POSITIONAL or type_.kind == types.STAR:
            self.star = type_
        elif parameter.kind == VAR_KEYWORD and type_.is_wrapped_in("Unpack"):
            keys = typed_dicts.keys_of(judge.environment, expand(judge.environment, type_.args[0]))
            self.is_understood = keys is not None
            self.ways += [_Way(key.name, None, key.type, key.is_required) for key in (keys or {}).values()]
        elif parameter.kind == VAR_KEYWORD:
            self.double_star = type_
        else:
            name = None if parameter.kind == POSITIONAL_ONLY else parameter.name
            position = None if parameter.kind == KEYWORD_ONLY else len(self.ways)
            self.is_understood &= self.star is None or parameter.kind not in POSITIONAL
            self.ways.append(_Way(name, position, type_, not parameter.has_default))

    def by_name(self, name: str | None) -> _Way | None:
        if name is None or name in self.named:
            return self.named.get(name or "")
        return _Way(name, None, self.double_star, False) if self.double_star else None

    def by_position(self, position: int | None) -> _Way | None:
        if position is None:
            return None
        if position < len(self.positional):
            return self.positional[position]
        return _Way(None, position, self.star, False) if self.star else None

    @property
    def is_open(self) -> bool:
        """Whether it ends in `...`, or in `*args: Any, **kwargs: Any`, which means the same."""
        is_last = self.tail is not None or [item.kind for item in self.items[-2:]] == ["VarArg", "KwArg"]
        return is_last and _is_anything(self.star) and _is_anything(self.double_star)

    @property
    def has_unpacked_tuple(self) -> bool:
        return self.star is not None and self.star.kind == types.STAR

    def as_tuple(self) -> Type | None:
        """What it takes, if all of that is passed by position."""
        if self.tail or any(item.kind in ("DefaultArg", "NamedArg", "DefaultNamedArg", "KwArg") for item in self.items):
            return None
        items: list[Type] = []
        for item in self.items:
            inner = item.args[0] if item.kind in types.PARAMETER_FORMS else item
            is_repeated = item.kind == "VarArg" and inner.kind != types.STAR
            inner = Type(types.STAR, "", (types.named(types.TUPLE_CLASS, inner),)) if is_repeated else inner
            items += inner.args[0].args if inner.kind == types.STAR and inner.args[0].kind == types.TUPLE else [inner]
        return Type(types.TUPLE, "", tuple(items))

    def after(self, count: int) -> Type:
        """The parameters that are left once some are passed by position."""
        items = self.items[min(count, len(self.positional)) :]
        if self.tail is None:
            return Type(types.PARAMETERS, "", tuple(items))
        return types.wrapped("Concatenate", *items, self.tail) if items else self.tail


def _is_anything(type_: Type | None) -> bool:
    return type_ is not None and (type_.kind == types.ANY or type_ == WILDCARD)


def fit_parameters(judge: "Judge", offered_shape: Type, wanted_shape: Type, names_matter: bool = True) -> Fit:
    offered, wanted = _ParameterList(judge, offered_shape), _ParameterList(judge, wanted_shape)
    for open_, other in ((wanted, offered), (offered, wanted)):
        if open_.tail and is_solvable(open_.tail) and open_.tail != other.tail:
            judge.solve(open_.tail, other.after(len(open_.positional)))
            return min(fit_parameters(judge, offered_shape, wanted_shape, names_matter), Fit.GENERIC)
    if wanted.is_open and not wanted.ways:
        return Fit.WIDENED
    if (offered.has_unpacked_tuple or wanted.has_unpacked_tuple) and not (offered.is_open and not offered.ways):
        takes, passed = offered.as_tuple(), wanted.as_tuple()
        return judge.fit(passed, takes) if passed and takes else Fit.UNKNOWN
    if not offered.is_understood or not wanted.is_understood:
        return Fit.UNKNOWN
    is_alike = len(offered.items) == len(wanted.items) and offered.tail == wanted.tail
    return worst(_fit_calls(judge, offered, wanted, names_matter), Fit.EXACT if is_alike else Fit.WIDENED)


def _fit_calls(judge: "Judge", offered: _ParameterList, wanted: _ParameterList, names_matter: bool) -> Iterator[Fit]:
    for passed in wanted.ways:
        by_name, by_position = offered.by_name(passed.name), offered.by_position(passed.position)
        taker = by_name or by_position
        if by_name and by_position and _share_one_job(by_name, by_position):
            yield judge.fit(passed.type, by_position.type)
            taker = by_name._replace(position=passed.position)
        is_unnamed = not names_matter and passed.position is not None
        yield _fit_argument(judge, passed._replace(name=None) if is_unnamed else passed, taker)
    if wanted.is_open:
        return
    takes_only_positions = not offered.double_star and len(offered.positional) == len(offered.ways)
    is_any_star = _is_anything(wanted.star) and wanted.items[-1].kind == "VarArg" and takes_only_positions
    if wanted.star and not is_any_star:
        yield judge.fit(wanted.star, offered.star) if offered.star else Fit.NO
        for taker in offered.positional[len(wanted.positional) :]:
            yield _fit_argument(judge, _Way(None, None, wanted.star, False), taker)
    # The names before a ParamSpec are taken not to clash with those in it.
    is_concatenated = any(side.tail and side.items for side in (offered, wanted))
    if wanted.double_star:
        yield judge.fit(wanted.double_star, offered.double_star) if offered.double_star else Fit.NO
        for name, taker in offered.named.items():
            if name not in wanted.named and not is_concatenated:
                yield _fit_argument(judge, _Way(None, None, wanted.double_star, False), taker)
    for taker in offered.ways:
        by_name, by_position = wanted.by_name(taker.name), wanted.by_position(taker.position)
        is_split = by_name != by_position and not is_concatenated
        if is_split and by_name and by_position and (by_name.is_required or by_position.is_required):
            yield Fit.NO  # A call could fill it twice.
        if taker.is_required and not by_name and not by_position:
            yield Fit.NO


def _share_one_job(by_name: _Way, by_position: _Way) -> bool:
    """Whether two optional parameters together take an argument either way, as `*args` and `**kwargs` do."""
    return (
        by_name.position is None and by_position.name is None and not (by_name.is_required or by_position.is_required)
    )


def _fit_argument(judge: "Judge", passed: _Way, taker: _Way | None) -> Fit:
    if taker is None or (taker.is_required and not passed.is_required):
        return Fit.NO
    if passed.name not in (None, taker.name) or passed.position not in (None, taker.position):
        return Fit.NO
    return judge.fit(passed.type, taker.type)
