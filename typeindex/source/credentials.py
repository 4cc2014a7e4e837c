"""Finds the variables that are assigned a secret. mypy's cache has a variable's value only if that is `Final`."""

import ast
from collections.abc import Iterator
from functools import cache

from typeindex.model.outline import ModuleOutline
from typeindex.model.secrets import has_quote, hidden_source, hidden_text, is_credential, spells_name
from typeindex.source.bindings import PARSE_ERRORS, parse


def secret_variables(outline: ModuleOutline, source: bytes) -> Iterator[str]:
    """The paths of the variables whose defining statement has a secret as a literal."""
    lines = source.splitlines()

    @cache  # One statement may assign many names.
    def assigns(name: str, first: int, last: int) -> bool:
        statement = b"\n".join(lines[first - 1 : last]).decode(errors="replace")
        return has_quote(statement) and assigns_secret(name, statement)

    for path, symbol in outline.variables().items():
        name = path.rpartition(".")[2]
        if assigns(name if is_credential(name) else "", symbol.line, symbol.end_line):
            yield path


def assigns_secret(name: str, statement: str) -> bool:
    """Whether the value is a secret string, or a display that has one. The arguments of a call have their own rows."""
    if not is_credential(name) and hidden_text(statement) == statement:
        return False
    try:
        first = parse(statement.lstrip()).body[:1]
    except PARSE_ERRORS:  # It is part of another statement, as of a `with`.
        return False
    return any(isinstance(node, ast.Assign | ast.AnnAssign) and _is_secret(node.value, name) for node in first)


def _is_secret(node: ast.expr | None, name: str) -> bool:
    match node:
        case ast.Constant(str() | bytes() as value):
            return hidden_source(repr(value), name) != repr(value) and not spells_name(name, repr(value))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.BoolOp(_, items):
            return any(_is_secret(item, name) for item in items)
        case ast.Dict(keys, values):
            names = (str(key.value) if isinstance(key, ast.Constant) else "" for key in keys)
            pairs = zip(names, values, strict=True)
            return any(_is_secret(value, key if is_credential(key) else name) for key, value in pairs)
    return False
