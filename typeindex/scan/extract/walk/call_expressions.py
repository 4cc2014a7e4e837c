"""Walks calls, with the functions of the standard library whose arguments name a type, a module or a function."""

from typing import Final

from mypy import nodes
from mypy.nodes import ARG_POS, Expression
from mypy.types import Type

from typeindex.model.code import UNTRACKED_MODULES
from typeindex.scan.extract.imported import IMPORTERS
from typeindex.scan.extract.walk import special_methods
from typeindex.scan.extract.walk.calls import Passed
from typeindex.scan.extract.walk.expressions import OPERAND, Expressions, items_of
from typeindex.scan.extract.walk.imports import ImportVisitor
from typeindex.scan.extract.walk.references import Mention, record_call, record_special, record_value_call
from typeindex.scan.extract.walk.referents import Referent, class_of
from typeindex.scan.extract.walk.spelled_names import record_fields, record_listed

_TYPE_ARGUMENTS: Final = {
    f"{module}.{name}": position
    for module in ("typing", "typing_extensions")
    for name, position in (("cast", 0), ("assert_type", 1), ("NewType", 1), ("TypedDict", 1), ("TypeAliasType", 1))
}
_TYPE_VARIABLES: Final = frozenset({"typing.TypeVar", "typing_extensions.TypeVar"})
_NAMED_TUPLES: Final = frozenset({"typing.NamedTuple", "typing_extensions.NamedTuple"})
_CLASS_TESTS: Final = frozenset({"builtins.isinstance", "builtins.issubclass", "builtins.super"})
_TAKE_TYPES: Final = frozenset({*_TYPE_ARGUMENTS, *_TYPE_VARIABLES, *_CLASS_TESTS})
_REFERENCES: Final = (nodes.NameExpr, nodes.MemberExpr, nodes.SuperExpr)


class CallVisitor:
    """Finds the occurrences in the calls of one module."""

    def __init__(self, expressions: Expressions, imports: ImportVisitor) -> None:
        self._expressions, self._imports = expressions, imports
        self._walk = expressions.walk

    def visit(self, node: nodes.CallExpr, role: str) -> Referent | None:
        walk, callee = self._walk, node.callee
        if isinstance(callee, nodes.MemberExpr) and callee.end_line is None and type(callee.expr) is nodes.StrExpr:
            # mypy spells an f-string as calls of `format` and `join`.
            for argument in node.args:
                self._expressions.visit(argument, OPERAND)
            return Referent(is_local=True, inferred=walk.inference.builtin("str"))
        mention = None
        if isinstance(callee, nodes.IndexExpr) and (generic := self._generic_class(callee)):
            mention = self._expressions.mention(generic, role)
            self._expressions.visit(callee.index, "annotation")
        elif isinstance(callee, _REFERENCES):
            mention = self._expressions.mention(callee, OPERAND)
        referent = mention.referents[0] if mention else self._expressions.visit(callee, OPERAND)
        target = referent.target if referent else None
        passed = []
        for position, (argument, kind, keyword) in enumerate(
            zip(node.args, node.arg_kinds, node.arg_names, strict=True)
        ):
            if target in _NAMED_TUPLES and position == 1:
                self._named_tuple_fields(argument)
                passed.append(Passed(self._walk.inference.type_of(argument, None), None, kind, keyword))
                continue
            own_role = _role_of_argument(target, position, keyword) if target in _TAKE_TYPES else "read"
            passed.append(self._expressions.passed(argument, own_role, kind, keyword))
        callee_type = self._walk.inference.type_of(callee, referent)
        is_unchecked = referent is not None and referent.is_unchecked
        result = (None if is_unchecked else self._walk.inference.type_of(node, None)) or walk.inference.result_of(
            callee_type
        )
        if mention is None:
            record_value_call(walk, walk.place.source.last_character(callee), callee_type, passed, result)
            self._expressions.last_callee = None
        else:
            call_role = "decorator" if role == "decorator" else "call"
            self._named_by_arguments(node, mention, callee_type, passed)
            self._expressions.aliases.note_call(callee, mention, call_role, callee_type, passed, result)
            self._expressions.last_callee = record_call(walk, mention, call_role, callee_type, passed, result)
            if (names := special_methods.BY_BUILTIN.get(target or "")) and passed and passed[0].kind == ARG_POS:
                rest = passed[1:2] if target in ("builtins.divmod", "builtins.pow", "builtins.round") else []
                record_special(walk, mention.span, passed[0].type, names, rest, result)
        # What a container's method gives is Any because of the container's own type.
        is_generic = target is not None and target.partition(".")[0] in UNTRACKED_MODULES
        blame = referent.blame if referent and not is_generic else None
        return Referent(is_local=True, blame=blame, inferred=result, is_unchecked=is_unchecked)

    def _named_by_arguments(
        self, node: nodes.CallExpr, mention: Mention, callee_type: Type | None, passed: list[Passed]
    ) -> None:
        """Records what a call names or calls by way of its arguments."""
        target = mention.referents[0].target
        record_fields(self._walk, node, mention, callee_type, passed)
        if target in IMPORTERS:
            self._imports.dynamic(node)
        elif target == "functools.partial" and node.arg_kinds[:1] == [ARG_POS]:
            self._expressions.aliases.note_partial(node.args[0], passed)
        elif mention.name in ("append", "extend") and isinstance(node.callee, nodes.MemberExpr) and node.args:
            record_listed(self._walk, node.callee.expr, node.args[0])

    def _named_tuple_fields(self, fields: Expression) -> None:
        """Walks the fields in a call of `NamedTuple`. The second of each pair is an annotation."""
        for pair in items_of(fields):
            for position, part in enumerate(items_of(pair)):
                self._expressions.visit(part, "annotation" if position else "read")

    def _generic_class(self, node: nodes.IndexExpr) -> nodes.NameExpr | nodes.MemberExpr | None:
        """The `Box` of `Box[int]()`."""
        base = node.base
        if isinstance(base, nodes.NameExpr | nodes.MemberExpr) and class_of(base.node) and node.analyzed:
            return base
        return None


def _role_of_argument(callee: str | None, position: int, keyword: str | None) -> str:
    if callee in _CLASS_TESTS:
        return OPERAND
    if callee in _TYPE_VARIABLES:
        return "annotation" if keyword in ("bound", "default") or (position and not keyword) else "read"
    return "annotation" if callee and _TYPE_ARGUMENTS.get(callee) == position and not keyword else "read"
