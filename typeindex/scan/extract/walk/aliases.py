"""Follows functions into the variables that hold them, so that a call of the variable is a call of the function.

mypy keeps a variable's type, and not which function it was given. The calls are recorded when the whole module has
been walked, since an attribute is often assigned below its use. `ingest/enrich/aliases.py` does the same between
modules.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from mypy import nodes
from mypy.nodes import Expression, Var
from mypy.types import FunctionLike, Instance, Type, get_proper_type

from typeindex.model.code import Alias
from typeindex.scan.extract.walk.bindings import Binding, in_force
from typeindex.scan.extract.walk.calls import Passed, is_function, takes_receiver
from typeindex.scan.extract.walk.members import alternatives, constructor, denoted_class
from typeindex.scan.extract.walk.references import Mention
from typeindex.scan.extract.walk.referents import Referent, class_of, referent_of
from typeindex.scan.extract.walk.scopes import spelled
from typeindex.scan.extract.walk.state import Place, Walk
from typeindex.scan.extract.walk.texts import bounded

_SEQUENCES: Final = (nodes.TupleExpr, nodes.ListExpr)


class Held(NamedTuple):
    """A function, a class or another variable that a variable was given."""

    referent: Referent
    becomes_method: bool = False
    """After `close = shut` in a class body, `door.close` binds `self` as `door.shut` does."""


class _Call(NamedTuple):
    """A call of a variable."""

    place: Place
    mention: Mention
    role: str
    callee_type: Type | None
    passed: list[Passed]
    result: Type | None
    bindings: Sequence[Binding[Held]] | None
    """Of a bare name. The list still grows, and had `earlier` items at the call."""
    earlier: int
    is_implicit: bool = False


class Aliases:
    """The variables of one module that may hold something to call, and the calls of variables."""

    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._by_name: dict[tuple[object, str], list[Binding[Held]]] = defaultdict(list)
        """By scope and name."""
        self._from_afar: dict[int, list[Held]] = defaultdict(list)
        """What functions assign after `global` or `nonlocal`, by the identity of the name's list of bindings."""
        self._by_fullname: dict[str, list[tuple[Held, Var]]] = defaultdict(list)
        self._calls: list[_Call] = []

    def held_by(self, value: Expression | None) -> tuple[Held, ...]:
        """What an expression that has been walked may give, if it takes that from a name."""
        if isinstance(value, nodes.ConditionalExpr):
            return self.held_by(value.if_expr) + self.held_by(value.else_expr)
        if isinstance(value, nodes.OpExpr) and value.op in ("or", "and"):
            return (self.held_by(value.left) if value.op == "or" else ()) + self.held_by(value.right)
        if isinstance(value, nodes.AssignmentExpr):
            return self.held_by(value.value)
        if isinstance(value, nodes.CallExpr):
            wrapper = next((each.target for each in self._walk.meanings.get(value.callee, ())), None)
            is_passed_on = wrapper in ("builtins.staticmethod", "typing.cast") and value.args
            held = self.held_by(value.args[-1]) if is_passed_on else ()
            return tuple(Held(each.referent) for each in held) if wrapper == "builtins.staticmethod" else held
        referents = self._walk.meanings.get(value, ()) if value else ()
        if isinstance(value, nodes.NameExpr) and referents and referents[0].is_local:
            return tuple(in_force(self._bindings(spelled(value)), self._walk.place.branch)[0])
        is_in_class = self._walk.place.scope.is_class
        return tuple(
            Held(each, is_in_class and is_function(each.node) and each.receiver is None)
            for each in referents
            if _may_be_called(each)
        )

    def held_by_items(self, sequence: Expression) -> tuple[Held, ...]:
        items = sequence.items if isinstance(sequence, _SEQUENCES) else ()
        return tuple(held for item in items for held in self.held_by(item))

    def bind(self, target: Expression, held: tuple[Held, ...]) -> None:
        """After the target has been walked."""
        if isinstance(target, nodes.NameExpr):
            self.bind_name(spelled(target), held)
        if held and isinstance(target, nodes.RefExpr):
            named = self._walk.meanings.get(target) or [referent_of(target.node, None)]
            for variable in named:
                if variable.target and isinstance(variable.node, Var):
                    self._by_fullname[variable.target] += [(each, variable.node) for each in held]

    def bind_name(self, name: str, held: tuple[Held, ...]) -> None:
        place = self._walk.place
        owner = self._walk.names.owner(name, place.scope)
        if held or (owner, name) in self._by_name:
            bindings = self._by_name[owner, name]
            bindings.append(Binding(place.branch, held))
            if owner is not place.scope:
                self._from_afar[id(bindings)] += held

    def _bindings(self, name: str) -> list[Binding[Held]]:
        return self._by_name[self._walk.names.owner(name, self._walk.place.scope), name]

    def note_call(
        self,
        callee: Expression,
        mention: Mention,
        role: str,
        callee_type: Type | None,
        passed: list[Passed],
        result: Type | None,
    ) -> None:
        bindings = self._bindings(mention.name) if isinstance(callee, nodes.NameExpr) else None
        if bindings is not None or any(isinstance(each.node, Var) for each in mention.referents):
            call = _Call(self._walk.place, mention, role, callee_type, passed, result, bindings, len(bindings or ()))
            self._calls.append(call)

    def note_partial(self, function: Expression, passed: list[Passed]) -> None:
        """`functools.partial(f, 1)` counts as the call `f(1, **more)`."""
        source, (_, *given) = self._walk.place.source, passed
        name = function.name if isinstance(function, nodes.NameExpr | nodes.MemberExpr) else None
        if name and (held := tuple(Held(each.referent) for each in self.held_by(function))):
            mention = Mention(source.last_name(function, name), name, [Referent()])
            arguments = [*given, Passed(None, None, nodes.ARG_STAR2)]
            bindings = [Binding(self._walk.place.branch, held)]
            self._calls.append(_Call(self._walk.place, mention, "call", None, arguments, None, bindings, 1, True))

    def finish(self) -> list[Alias]:
        """Records the calls of what the called variables hold, and gives what other modules need to do the same."""
        for call in self._calls:
            held = self._held_at(call)
            if not held:
                continue
            with self._walk.at(call.place):
                for referent in self._reached(held, call.mention.referents[0]):
                    self._record(call, referent)
        aliases = (
            self._exported(name, held, variable)
            for name, assigned in self._by_fullname.items()
            for held, variable in assigned
        )
        return list(dict.fromkeys(aliases))

    def _held_at(self, call: _Call) -> list[Held]:
        if call.bindings is None:
            variables = (each.target or "" for each in call.mention.referents)
            return [held for name in variables for held, _ in self._by_fullname.get(name, ())]
        if not call.bindings:
            return []
        held, _ = in_force(call.bindings[: call.earlier], call.place.branch)
        if loop := call.place.loop:
            later = (binding for binding in call.bindings[call.earlier :] if loop.holds(binding.branch))
            held += [each for binding in later for each in binding.meanings]
        return held + self._from_afar.get(id(call.bindings), [])

    def _reached(self, held: list[Held], variable: Referent) -> Iterator[Referent]:
        """Those, and what the variables among them hold in turn."""
        seen = {variable.target or variable.path}
        pending = [(each, variable) for each in held]
        for (referent, becomes_method), holder in pending:
            if (name := referent.target or referent.path) in seen:
                continue
            seen.add(name)
            if becomes_method and holder.receiver is not None:
                yield replace(holder, node=referent.node, target=referent.target)
            else:
                yield referent
            pending += [(each, referent) for each, _ in self._by_fullname.get(referent.target or "", ())]

    def _record(self, call: _Call, referent: Referent) -> None:
        walk = self._walk
        info = class_of(referent.node)
        if info and call.callee_type and any(denoted_class(item) is info for item in alternatives(call.callee_type)):
            return  # The variable's type tells the class, so the call has its row.
        type_ = walk.inference.declared_type(referent)
        named = replace(referent_of(info, referent.path), receiver_class=referent.receiver_class) if info else referent
        span, name, _, _ = call.mention
        walk.unchecked.append(referent)
        if finding := walk.record(span, call.role, name, named, referent.receiver, call.is_implicit):
            binder, passed, result = walk.binder, call.passed, call.result
            finding.call = (
                binder.construction(info, type_, passed, result)
                if info
                else binder.call(referent, type_, passed, result)
            )

    def _exported(self, name: str, held: Held, variable: Var) -> Alias:
        referent = held.referent
        info = class_of(referent.node)
        method = constructor(info) if info else None
        is_alike = not info and _have_same_parameters(variable.type, self._walk.inference.declared_type(referent))
        names = (info.fullname if info else referent.target, referent.path, (method or referent).target)
        target, path, callee = (each and bounded(each) for each in names)
        skipped = int(takes_receiver(referent)) if is_alike else None
        return Alias(bounded(name), target, path, callee, skipped, held.becomes_method)


def paired(target: Expression, value: Expression) -> Iterator[tuple[Expression, Expression]]:
    """The parts of `a, b = c, d` that belong together. Any other assignment is one pair."""
    targets, values = _plain_items(target), _plain_items(value)
    if targets and len(targets) == len(values):
        for pair in zip(targets, values, strict=True):
            yield from paired(*pair)
    else:
        yield target, value


def _plain_items(node: Expression) -> list[Expression]:
    items = node.items if isinstance(node, _SEQUENCES) else []
    return [] if any(isinstance(item, nodes.StarExpr) for item in items) else items


def _may_be_called(referent: Referent) -> bool:
    """An instance is left out, since its type tells whose `__call__` runs."""
    node = referent.node
    if referent.is_local or node is None:
        return not referent.is_local and referent.path is not None and referent.receiver is None
    if isinstance(node, Var):
        return type(node.type) is not Instance
    return is_function(node) or class_of(node) is not None


def _have_same_parameters(first: Type | None, second: Type | None) -> bool:
    def parameters(type_: Type | None) -> list[object] | None:
        proper = get_proper_type(type_)
        return [(item.arg_names, item.arg_kinds) for item in proper.items] if isinstance(proper, FunctionLike) else None

    return (own := parameters(first)) is not None and own == parameters(second)
