"""Gives each expression its step. Where mypy knows the whole type, that is all there is to record."""

from collections.abc import Callable
from typing import Any, Final

from mypy import nodes
from mypy.nodes import Expression
from mypy.operators import op_methods, unary_op_methods
from mypy.types import AnyType, FunctionLike, Type, get_proper_type

from typeindex.model import types
from typeindex.model.flow import (
    Awaited,
    Call,
    Declared,
    Global,
    Item,
    LocalFunction,
    Member,
    Missing,
    Narrowed,
    OpenMember,
    Passed,
    Ref,
    Tuple,
    Undeclared,
)
from typeindex.scan.extract.flow.builder import FlowBuilder
from typeindex.scan.extract.flow.shapes import Knowledge
from typeindex.scan.extract.flow.variables import LocalVariables
from typeindex.scan.extract.walk.calls import ARGUMENT_KINDS
from typeindex.scan.extract.walk.referents import Referent
from typeindex.scan.extract.walk.texts import value_of

GENERATOR: Final = "typing.Generator"
_DISPLAYS: Final[dict[type, str]] = {
    nodes.ListExpr: "builtins.list",
    nodes.ListComprehension: "builtins.list",
    nodes.SetExpr: "builtins.set",
    nodes.SetComprehension: "builtins.set",
    nodes.TupleExpr: types.TUPLE_CLASS,
}
_SCALARS: Final = (nodes.StrExpr, nodes.BytesExpr, nodes.IntExpr, nodes.NameExpr)
_SEQUENCES: Final = (nodes.TupleExpr, nodes.ListExpr)
_LONGEST_LITERAL: Final = 160
_SLICE: Final = (types.NAMED, "builtins.slice", ())


class ExpressionFlows:
    """Records the expressions of one module.

    Each handler records the parts of a node, and gives the node's step. It need not make one if the node `is_known`.
    """

    def __init__(self, builder: FlowBuilder, variables: LocalVariables) -> None:
        self._builder, self._walk, self._variables = builder, builder.walk, variables
        self.looked_into: list[Ref] = []
        """The values whose members `getattr` takes by a computed name."""
        self.handlers: dict[type, Callable[[Any, bool], Ref | None]] = {
            nodes.NameExpr: self._name,
            nodes.MemberExpr: self._member,
            nodes.SuperExpr: self._super,
            nodes.CallExpr: self._call,
            nodes.IndexExpr: self._index,
            nodes.SliceExpr: self._slice,
            nodes.OpExpr: self._binary,
            nodes.ComparisonExpr: self._comparison,
            nodes.UnaryExpr: self._unary,
            nodes.AwaitExpr: lambda node, _: builder.shared(Awaited(self.value(node.expr))),
            nodes.StarExpr: lambda node, _: self.item_of(node.expr),
            nodes.AssignmentExpr: self._walrus,
            nodes.ConditionalExpr: self._conditional,
            nodes.ListExpr: self._display,
            nodes.SetExpr: self._display,
            nodes.TupleExpr: self._display,
            nodes.DictExpr: self._dictionary,
            nodes.ListComprehension: self._comprehension,
            nodes.SetComprehension: self._comprehension,
            nodes.GeneratorExpr: self._comprehension,
            nodes.DictionaryComprehension: self._comprehension,
        }

    def type_of(self, node: Expression) -> Type | None:
        meanings = self._walk.meanings.get(node)
        return self._walk.inference.type_of(node, meanings[0] if meanings else None)

    def is_known(self, node: Expression) -> bool:
        return self._builder.shapes.says_all(self.type_of(node))

    def value(self, node: Expression | None) -> Ref:
        builder = self._builder
        if node is None:
            return builder.unknown
        knowledge, shape = builder.shapes.of(self.type_of(node))
        handler = self.handlers.get(type(node))
        origin = handler(node, knowledge is Knowledge.ALL) if handler else None
        if knowledge is Knowledge.NOTHING:
            return builder.unknown if origin is None else origin
        if knowledge is Knowledge.ALL or origin is None:
            return builder.shared(Declared(shape))
        if knowledge is Knowledge.CLASS:
            return builder.shared(Narrowed(origin, shape))
        return builder.variable(origin, builder.shared(Declared(shape)))

    def decorator(self, node: Expression) -> Ref:
        """A decorator. One with arguments is a `Call` whatever its type, since they may say what the function gets."""
        if not isinstance(node, nodes.CallExpr):
            return self.value(node)
        return self._builder.new(Call(self.value(node.callee), self._arguments(node, _SCALARS + _SEQUENCES)))

    def item_of(self, container: Expression) -> Ref:
        return self._builder.new(Item(self.value(container)))

    def assign(self, target: Expression | None, value: Ref) -> None:
        builder = self._builder
        if isinstance(target, nodes.TupleExpr | nodes.ListExpr):
            has_position = True
            for position, part in enumerate(target.items):
                has_position &= not isinstance(part, nodes.StarExpr)
                self.assign(part, builder.new(Item(value, position if has_position else None)))
        elif isinstance(target, nodes.StarExpr):
            self.assign(target.expr, builder.container("builtins.list", [value]))
        elif isinstance(target, nodes.IndexExpr):
            container, index = self.value(target.base), self._passed(target.index)
            if not self.is_known(target.base):
                builder.method_call(container, "__setitem__", index, Passed(value))
        elif isinstance(target, nodes.NameExpr):
            if isinstance(variable := target.node, nodes.Var) and not builder.shapes.says_all(variable.type):
                if target.kind == nodes.LDEF or "." not in variable.fullname:
                    self._variables.assign(variable, value)
                else:
                    builder.assign(builder.shared(Global(variable.fullname)), value)
        elif isinstance(target, nodes.MemberExpr):
            variable = self._meaning(target).node
            is_known = isinstance(variable, nodes.Var) and builder.shapes.says_all(variable.type)
            if (member := self._member(target, is_known)) is not None and not is_known:
                builder.assign(member, value)

    def _meaning(self, node: Expression) -> Referent:
        return next(iter(self._walk.meanings.get(node, ())), None) or Referent()

    def _name(self, node: nodes.NameExpr, is_known: bool) -> Ref | None:
        if is_known:
            return None
        meaning = self._meaning(node)
        if meaning.target:
            return self._builder.shared(Global(meaning.target))
        if not meaning.is_local:
            step = Undeclared if meaning.is_undeclared else Missing
            return self._builder.shared(step(meaning.blame)) if meaning.blame else None
        return self._variables.read(node.node) if node.node and node.kind == nodes.LDEF else None

    def _member(self, node: nodes.MemberExpr, is_known: bool) -> Ref | None:
        builder, meanings = self._builder, self._walk.meanings.get(node, ())
        is_open = any(each.target is None and not each.is_local for each in meanings)
        if isinstance(self._meaning(node.expr).node, nodes.MypyFile) and not is_open:
            self.value(node.expr)
            return self._name_in_module(meanings[0]) if meanings and not is_known else None
        receiver = self.value(node.expr)
        if is_known and not is_open:
            return None
        member = builder.member(receiver, node.name)
        if is_open:
            line, start, _ = self._walk.place.source.last_name(node, node.name)
            builder.flow.open_members.append(OpenMember(line, start + 1, member))
        return member

    def _name_in_module(self, meaning: Referent) -> Ref | None:
        return self._builder.shared(Global(meaning.target)) if meaning.target else None

    def _super(self, node: nodes.SuperExpr, is_known: bool) -> Ref | None:
        meaning = self._meaning(node)
        if is_known or not (meaning.target and meaning.receiver):
            return None
        receiver = self._builder.shared(Declared(self._builder.shapes.of(meaning.receiver).shape))
        return self._builder.shared(Member(receiver, node.name, meaning.target.rpartition(".")[0]))

    def _call(self, node: nodes.CallExpr, is_known: bool) -> Ref | None:
        callee, arguments = self.value(node.callee), self._arguments(node, _SCALARS)
        if self._meaning(node.callee).target == "builtins.getattr" and len(node.args) > 1:
            if not isinstance(name := node.args[1], nodes.StrExpr):
                self.looked_into.append(arguments[0].value)
                return None
            member = self._builder.shared(Member(arguments[0].value, name.value))
            return self._builder.variable(member, *(default.value for default in arguments[2:]))
        if is_known and not (arguments and self._may_keep(node, arguments)):
            return None
        return self._builder.new(Call(callee, arguments))

    def _may_keep(self, node: nodes.CallExpr, arguments: list[Passed]) -> bool:
        """Whether a call may give its arguments to untyped code, or put them into a container of unknown items."""
        callee = get_proper_type(self.type_of(node.callee))
        if not isinstance(callee, FunctionLike):
            return True
        if any(type(self._builder.flow.steps[each.value]) is LocalFunction for each in arguments):
            return True
        is_method = self._meaning(node.callee).receiver is not None
        if is_method and isinstance(node.callee, nodes.MemberExpr) and not self.is_known(node.callee.expr):
            return True
        return any(isinstance(get_proper_type(taken), AnyType) for item in callee.items for taken in item.arg_types)

    def _arguments(self, node: nodes.CallExpr, literals: tuple[type, ...]) -> list[Passed]:
        return [
            self._passed(argument, literals)._replace(kind=ARGUMENT_KINDS[kind], keyword=keyword)
            for argument, kind, keyword in zip(node.args, node.arg_kinds, node.arg_names, strict=True)
        ]

    def _passed(self, node: Expression, literals: tuple[type, ...] = _SCALARS) -> Passed:
        """A positional argument. It has its source if it is a short literal, and a node of one of the `literals`."""
        literal = value_of(node, None) if isinstance(node, literals) else None
        return Passed(self.value(node), literal=literal if literal and len(literal) <= _LONGEST_LITERAL else None)

    def _index(self, node: nodes.IndexExpr, is_known: bool) -> Ref | None:
        if node.analyzed:  # It is a type, such as `Box[int]`.
            return self.value(node.base)
        container, index = self.value(node.base), self._passed(node.index)
        return None if is_known else self._builder.method_call(container, "__getitem__", index)

    def _slice(self, node: nodes.SliceExpr, is_known: bool) -> Ref:
        for part in (node.begin_index, node.end_index, node.stride):
            self.value(part)
        return self._builder.shared(Declared(_SLICE))

    def _binary(self, node: nodes.OpExpr, is_known: bool) -> Ref | None:
        left, right = self.value(node.left), self._passed(node.right)
        if is_known or node.analyzed:
            return None
        if node.op in ("and", "or"):
            return self._builder.variable(*([left] if node.op == "or" else []), right.value)
        return self._builder.method_call(left, op_methods[node.op], right)

    def _comparison(self, node: nodes.ComparisonExpr, is_known: bool) -> Ref | None:
        left, *others = map(self._passed, node.operands)
        if is_known or node.operators[0] not in op_methods or node.operators[0] == "in":
            return None
        return self._builder.method_call(left.value, op_methods[node.operators[0]], others[0])

    def _unary(self, node: nodes.UnaryExpr, is_known: bool) -> Ref | None:
        operand = self.value(node.expr)
        return None if is_known or node.op == "not" else self._builder.method_call(operand, unary_op_methods[node.op])

    def _walrus(self, node: nodes.AssignmentExpr, is_known: bool) -> Ref:
        value = self.value(node.value)
        with self._variables.block():  # The expression around it may pass it over.
            self.assign(node.target, value)
        return value

    def _conditional(self, node: nodes.ConditionalExpr, is_known: bool) -> Ref | None:
        _, *values = map(self.value, (node.cond, node.if_expr, node.else_expr))
        return None if is_known else self._builder.variable(*values)

    def _display(self, node: nodes.ListExpr | nodes.SetExpr | nodes.TupleExpr, is_known: bool) -> Ref | None:
        items = list(map(self.value, node.items))
        if is_known:
            return None
        if isinstance(node, nodes.TupleExpr) and not any(isinstance(item, nodes.StarExpr) for item in node.items):
            return self._builder.new(Tuple(items))
        return self._builder.container(_DISPLAYS[type(node)], items)

    def _dictionary(self, node: nodes.DictExpr, is_known: bool) -> Ref | None:
        pairs = [(self.value(key), self.value(value), key is not None) for key, value in node.items]
        keys, values = ([pair[side] for pair in pairs if pair[2]] for side in (0, 1))
        return None if is_known else self._builder.container("builtins.dict", keys, values)

    def _comprehension(self, node: Any, is_known: bool) -> Ref | None:
        clauses = getattr(node, "generator", node)
        for target, sequence, conditions in zip(clauses.indices, clauses.sequences, clauses.condlists, strict=True):
            self.assign(target, self.item_of(sequence))
            for condition in conditions:
                self.value(condition)
        if isinstance(node, nodes.DictionaryComprehension):
            class_name, contents = "builtins.dict", [[self.value(node.key)], [self.value(node.value)]]
        else:
            class_name, contents = _DISPLAYS.get(type(node), GENERATOR), [[self.value(clauses.left_expr)]]
        return None if is_known else self._builder.container(class_name, *contents)
