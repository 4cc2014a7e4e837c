"""The names that an expression spells out, and the imports that they stand for."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Final

_DOTTED: Final = re.compile(r"[^\W\d][\w.]*")


def dotted_names(expression: ast.expr) -> list[str]:
    """In order, and those in quotes too."""
    try:
        return _DOTTED.findall(ast.unparse(expression))
    except (ValueError, RecursionError):  # an integer or a nesting too large to print
        return []


def imported_names(tree: ast.Module, module: str, is_package: bool) -> dict[str, str]:
    """What each name that an import binds stands for."""
    found: dict[str, set[str]] = defaultdict(set)
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                found[alias.asname or top].add(alias.name if alias.asname else top)
        elif isinstance(node, ast.ImportFrom):
            origin = imported_from(node, module, is_package)
            for alias in node.names:
                found[alias.asname or alias.name].add(".".join(filter(None, (origin, alias.name))))
    # A name with several imports, as under `try`, could be any of them.
    return {name: next(iter(targets)) for name, targets in found.items() if len(targets) == 1}


def imported_from(node: ast.ImportFrom, module: str, is_package: bool) -> str:
    """The full name of the module after `from`."""
    package = module if is_package else module.rpartition(".")[0]
    start = package.rsplit(".", node.level - 1)[0] if node.level else ""
    return ".".join(filter(None, (start, node.module)))


def full_name(expression: ast.expr, module: str, imports: Mapping[str, str]) -> str | None:
    """What `a.b` stands for in a module. None for an expression that is not a dotted name."""
    if isinstance(expression, ast.Attribute):
        owner = full_name(expression.value, module, imports)
        return owner and f"{owner}.{expression.attr}"
    return imports.get(expression.id, f"{module}.{expression.id}") if isinstance(expression, ast.Name) else None


def _statements(tree: ast.Module) -> Iterator[ast.AST]:
    """At any depth. Most of a tree is expressions, which this does not enter."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        yield node
        pending += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
