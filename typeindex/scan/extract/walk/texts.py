"""Types and constants as the text that the index stores."""

import warnings
from typing import Final

from mypy import nodes
from mypy.nodes import Expression, SymbolNode, TypeInfo, Var
from mypy.types import FunctionLike, Instance, LiteralType, ProperType, Type, get_proper_type

from typeindex.cache.build.types import TypeBuilder
from typeindex.cache.faults import MAX_NAME_BYTES, Fault
from typeindex.model.text import constant_source, storable
from typeindex.scan.messages import STAND_IN

MAX_VALUE: Final = 200
_BRACKETS: Final = {nodes.ListExpr: ("[", "]"), nodes.TupleExpr: ("(", ")"), nodes.SetExpr: ("{", "}")}
_SCALARS: Final = (nodes.StrExpr, nodes.IntExpr, nodes.FloatExpr, nodes.ComplexExpr)
_CONSTANT_NODES: Final = frozenset(
    {*_SCALARS, *_BRACKETS, nodes.BytesExpr, nodes.EllipsisExpr, nodes.UnaryExpr, nodes.DictExpr}
    | {nodes.NameExpr, nodes.MemberExpr}
)


def bounded(text: str) -> str:
    """Cuts a text to the length that PostgreSQL can index."""
    if len(text) <= MAX_NAME_BYTES // 4 and text.isprintable():
        return text
    return storable(text).encode()[:MAX_NAME_BYTES].decode(errors="ignore")


class TypeTexts:
    """The canonical spelling of each type of one module."""

    def __init__(self) -> None:
        self._texts: dict[Type | TypeInfo, str | None] = {}
        self._builder = TypeBuilder()

    def of(self, type_: Type | None) -> str | None:
        """The text of a type. None for a type that is unknown or too long: a part of one could not be parsed."""
        if type_ is None:
            return None
        # A class without arguments is the commonest, and is quicker to look up than a type with a known value.
        key = type_.type if type(type_) is Instance and not type_.args else type_
        try:
            return self._texts[key]
        except KeyError:
            return self._texts.setdefault(key, self._text_of(type_))

    def _text_of(self, type_: Type) -> str | None:
        if type(type_) is Instance and not type_.args and not type_.type.is_intersection:
            return bounded(type_.type.fullname)
        if isinstance(type_, ProperType) and isinstance(type_, FunctionLike):
            if isinstance(type_.fallback.type, nodes.FakeInfo):
                return None  # A function in a block for another Python, which mypy never analysed.
            if type_.is_type_obj():  # Its spelling leaves out the parameters, which are the most of it.
                type_ = type_.items[0].copy_modified([], [], [], variables=[])
        try:
            text = self._builder.type(type_.serialize()).text
        except (Fault, AssertionError, NotImplementedError):  # mypy cannot serialise a type that it is still inferring.
            self._builder = TypeBuilder()  # It may have used up its allowance of text.
            return None
        return text if bounded(text) == text and ".<" not in text else None


def constant_of(node: SymbolNode | None) -> str | None:
    """The value of a `Final` name, or the name of an enum's member."""
    if not isinstance(node, Var):
        return None
    if node.info and node.info.is_enum and node.name in node.info.enum_members:
        return f"{node.info.fullname}.{node.name}"
    if not node.is_final:
        return None
    if STAND_IN in node.fullname and not isinstance(node.final_value, int | float):
        return None  # The index has no definition by which to tell whether it is a secret.
    if node.final_value is not None:
        return constant_source(node.final_value)
    declared = get_proper_type(node.type)
    literal = declared.last_known_value if isinstance(declared, Instance) else declared
    return TypeBuilder().type(literal.serialize()).name if isinstance(literal, LiteralType) else None


def value_of(expression: Expression, node: SymbolNode | None) -> str | None:
    """An argument as Python source, if it is a literal or names a constant, which is then `node`."""
    if type(expression) not in _CONSTANT_NODES:
        return None
    text = constant_of(node) if node else _literal(expression)
    return storable(text) if text is not None and len(text) <= MAX_VALUE else None


def _literal(expression: Expression) -> str | None:
    if type(expression) is nodes.NameExpr and expression.name in ("None", "True", "False"):
        return expression.name
    if isinstance(expression, nodes.RefExpr):
        return constant_of(expression.node)
    if isinstance(expression, _SCALARS):
        # mypy has replaced a string's lone surrogates.
        is_altered = isinstance(expression, nodes.StrExpr) and expression.has_surrogates
        return None if is_altered else constant_source(expression.value)
    if isinstance(expression, nodes.BytesExpr):
        with warnings.catch_warnings(action="ignore"):  # mypy keeps bytes as escaped text.
            return repr(expression.value.encode().decode("unicode_escape").encode("latin-1"))
    if isinstance(expression, nodes.EllipsisExpr):
        return "..."
    if isinstance(expression, nodes.UnaryExpr) and expression.op in ("-", "+"):
        is_number = isinstance(expression.expr, nodes.IntExpr | nodes.FloatExpr | nodes.ComplexExpr)
        return f"{expression.op}{_literal(expression.expr)}" if is_number else None
    if isinstance(expression, nodes.ListExpr | nodes.TupleExpr | nodes.SetExpr):
        if (items := _literals(expression.items)) is None:
            return None
        before, after = _BRACKETS[type(expression)]
        return before + ", ".join(items) + ("," if before == "(" and len(items) == 1 else "") + after
    if isinstance(expression, nodes.DictExpr):
        keys = _literals([key for key, _ in expression.items if key])
        values = _literals([value for _, value in expression.items])
        if keys is not None and values is not None and len(keys) == len(values):
            return "{" + ", ".join(f"{key}: {value}" for key, value in zip(keys, values, strict=True)) + "}"
    return None


def _literals(expressions: list[Expression]) -> list[str] | None:
    texts = []
    for expression in expressions[:MAX_VALUE]:  # More could not fit.
        if (text := _literal(expression)) is None:
            return None
        texts.append(text)
    return texts
