"""The types of expressions: those that mypy stored, and declared ones for the code that it did not check."""

from collections.abc import Mapping
from typing import Final

from mypy import nodes
from mypy.checker import TypeChecker
from mypy.errors import Errors
from mypy.nodes import Context, Decorator, Expression, FuncBase, MypyFile, SymbolNode, TypeInfo, Var
from mypy.options import Options
from mypy.plugin import Plugin
from mypy.typeops import function_type, type_object_type
from mypy.types import CallableType, Instance, NoneType, PartialType, Type, UnboundType, get_proper_type
from mypy.typevars import fill_typevars_with_any

from typeindex.scan.extract.walk.members import members
from typeindex.scan.extract.walk.referents import Referent, class_of

_LITERAL_CLASSES: Final[dict[type, str]] = {
    nodes.StrExpr: "str",
    nodes.BytesExpr: "bytes",
    nodes.IntExpr: "int",
    nodes.FloatExpr: "float",
    nodes.ComplexExpr: "complex",
}


class Inference:
    """Tells the types in one module. It has a checker of its own, so that no question leaves a trace in mypy's."""

    def __init__(
        self, tree: MypyFile, stored: Mapping[Expression, Type], modules: dict[str, MypyFile], options: Options
    ) -> None:
        errors = Errors(options)
        errors.set_file(tree.path, tree.fullname, options)
        self.checker = TypeChecker(errors, modules, options, tree, tree.path, Plugin(options), {})
        self._builtins: dict[str, Instance] = {}
        self._type_class = self.builtin("type").type
        self._stored = stored
        self._members: dict[tuple[Type, str, bool], list[Referent]] = {}
        self._member_types: dict[tuple[Type, str], Type] = {}

    def builtin(self, name: str) -> Instance:
        return self._builtins.get(name) or self._builtins.setdefault(name, self.checker.named_type(f"builtins.{name}"))

    def type_of(self, expression: Expression, referent: Referent | None) -> Type | None:
        type_ = None if referent and referent.is_unchecked else self._stored.get(expression)
        if type_ is not None and type(type_) is not PartialType:
            return type_
        if name := _LITERAL_CLASSES.get(type(expression)):
            return self.builtin(name)
        if isinstance(expression, nodes.NameExpr) and expression.name in ("None", "True", "False"):
            return NoneType() if expression.name == "None" else self.builtin("bool")
        return self.declared_type(referent) if referent else None

    def declared_type(self, referent: Referent) -> Type | None:
        node = referent.node
        if node is None:
            return referent.inferred
        if info := class_of(node):
            return type_object_type(info)
        if referent.receiver is not None:
            return self.member_type(referent.receiver, node.name)
        type_ = self.symbol_type(node)
        return referent.inferred if type_ is None or type(type_) in (PartialType, UnboundType) else type_

    def symbol_type(self, node: SymbolNode) -> Type | None:
        if isinstance(node, Decorator):
            return node.var.type
        if isinstance(node, FuncBase):
            # A function that mypy passed over has no full name, and its annotations are no types yet.
            return function_type(node, self.builtin("function")) if node.fullname else None
        return node.type if isinstance(node, Var) else None

    def members(self, receiver: Type, name: str, is_special: bool = False) -> list[Referent]:
        key = (receiver, name, is_special)
        if (found := self._members.get(key)) is None:
            found = self._members[key] = members(receiver, name, self._type_class, is_special)
        return found

    def member_type(self, receiver: Type, name: str) -> Type:
        if (key := (receiver, name)) not in self._member_types:
            with self.checker.msg.filter_errors():
                found = self.checker.expr_checker.analyze_external_member_access(name, receiver, Context())
            self._member_types[key] = found
        return self._member_types[key]

    def result_of(self, callee: Type | None) -> Type | None:
        """The type of a call's result, where that takes no inference."""
        proper = get_proper_type(callee)
        if not isinstance(proper, CallableType):
            return None
        if proper.is_type_obj():
            return self.instance_of(proper.type_object())
        return None if proper.variables else proper.ret_type

    def instance_of(self, info: TypeInfo) -> Type:
        return fill_typevars_with_any(info)
