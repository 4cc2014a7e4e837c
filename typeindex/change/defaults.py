"""What a parameter's default stands for: the constants that it names, or the field that it was generated from."""

import ast
from collections.abc import Mapping
from typing import Final, NamedTuple

from typeindex.change.surface import ApiParameter, ComparedSnapshot
from typeindex.definitions.symbols import StoredSymbol
from typeindex.model import runtime
from typeindex.model.nodes import VARIABLE_KINDS, SymbolKind
from typeindex.model.secrets import may_be_same
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.source.bindings import parse

_DEEPEST: Final = 3
"""How many constants in a row are followed."""


class Default(NamedTuple):
    """A default as the source has it, and with the values of its constants."""

    written: str
    expanded: str
    constants: Mapping[str, str]
    """The known value of each name in it."""

    @property
    def explanation(self) -> str:
        return "".join(f"; {name} = {value}" for name, value in self.constants.items())

    def differs_from(self, other: "Default") -> bool:
        """Whether the two defaults differ. A constant whose value only one of them knows counts as the same."""
        if "..." in (self.written, other.written) or may_be_same(self.expanded, other.expanded):
            return False
        return not may_be_same(self.written, other.written) or not all(
            may_be_same(value, other.constants.get(name, value)) for name, value in self.constants.items()
        )


def default_of(side: ComparedSnapshot, function: StoredSymbol, argument: ApiParameter) -> Default | None:
    """A parameter's default. None if it has none, or if the source does not tell it."""
    if argument.default is not None:
        return _expanded(side, argument.default, function.module_id, function.class_id)
    name = argument.parameter.name
    is_constructor = function.name in CONSTRUCTORS and side.by_id[function.module_id].source_set_id
    if not (is_constructor and argument.parameter.has_default and function.class_id is not None):
        return None
    class_ = side.symbol(function.class_id)
    # attrs takes the underscore off a field's name.
    field = side.find_member(class_, f"{name}") or side.find_member(class_, f"_{name}")
    written = side.runtime_fact(field, runtime.VALUE) if field and _is_generated(side, function) else None
    return _expanded(side, written, field.module_id, None) if field and written else None


def _is_generated(side: ComparedSnapshot, constructor: StoredSymbol) -> bool:
    info = side.class_(constructor.fullname.rpartition(".")[0])
    return constructor.is_generated or bool(info and info.is_named_tuple)


def all_defaults(side: ComparedSnapshot, symbol: StoredSymbol) -> list[Default | None]:
    """The defaults of all of a function's signatures, if its source was read."""
    if side.by_id[symbol.module_id].source_set_id is None:
        return []
    with_defaults = (signature for signature in symbol.signatures if "=" in side.written(signature))
    return [
        default_of(side, symbol, argument)
        for signature in with_defaults
        for argument in side.arguments(symbol, signature)
    ]


def _expanded(side: ComparedSnapshot, written: str, module_id: int, class_id: int | None, depth: int = 0) -> Default:
    constants: dict[str, str] = {}

    class Expander(ast.NodeTransformer):
        """Puts each known constant's value in the place of its name."""

        def visit(self, node: ast.AST) -> ast.AST:
            if not isinstance(node, ast.Name | ast.Attribute):
                return node if isinstance(node, ast.Lambda) else self.generic_visit(node)
            name = ast.unparse(node)
            constant = _constant(side, name, module_id, class_id)
            value = constant and (side.runtime_fact(constant, runtime.VALUE) or constant.value)
            if not (constant and value):
                return node
            constants[name] = _expanded(side, value, constant.module_id, constant.class_id, depth + 1).expanded
            return _expression(constants[name]) or node

    tree = _expression(written) if depth < _DEEPEST else None
    expanded = ast.unparse(Expander().visit(tree)) if tree else written
    return Default(written, expanded, constants)


def _expression(text: str) -> ast.expr | None:
    try:
        (statement,) = parse(f"({text})").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return statement.value if isinstance(statement, ast.Expr) else None


def _constant(side: ComparedSnapshot, name: str, module_id: int, class_id: int | None) -> StoredSymbol | None:
    """The variable that a dotted name means there. An enum's member stands for itself, whatever its value."""
    found = None if class_id is None else side.symbol(class_id).members.get(name)
    if found is None and all(part.isidentifier() for part in name.split(".")):
        target = side.resolve(f"{side.by_id[module_id].name}.{name}")
        found = side.symbol_at(target)
    return found if found and found.kind in VARIABLE_KINDS and found.kind != SymbolKind.ENUM_MEMBER else None
