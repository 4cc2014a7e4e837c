"""The names that an expression spells out, and the imports that they stand for."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Final

from typeindex.model.paths import nearest_module

_LONGEST_CHAIN: Final = 8
"""How many re-exports in a row are followed."""
DOTTED_NAME: Final = re.compile(r"[^\W\d][\w.]*")


def dotted_names(expression: ast.expr) -> list[str]:
    """The dotted names in an expression, in order, including those inside string literals."""
    try:
        return DOTTED_NAME.findall(ast.unparse(expression))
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


def last_name(expression: ast.expr) -> str:
    """The `b` of `b` and of `a.b`. Empty for any other expression."""
    return getattr(expression, "id", "") or getattr(expression, "attr", "")


def definitions_of(
    fullname: str, modules: Container[str], imports_of: Callable[[str], tuple[Mapping[str, str], Sequence[str]]]
) -> Iterator[tuple[str, str]]:
    """Each of these modules that may define a name, with the name's path in it.

    `imports_of` gives a module's imported names, and the modules from which it imports `*`.
    """
    pending, seen = [(fullname, 0)], {fullname}
    for name, steps in pending:
        module = nearest_module(name, modules)
        if module is None or module == name:
            continue
        path = name.removeprefix(f"{module}.")
        yield module, path
        imports, stars = imports_of(module)
        first, dot, rest = path.partition(".")
        for further in [imports[first] + dot + rest] if first in imports else [f"{star}.{path}" for star in stars]:
            if further not in seen and steps < _LONGEST_CHAIN:
                seen.add(further)
                pending.append((further, steps + 1))


def inner_statements(node: ast.AST) -> list[ast.AST]:
    """The statements directly in a node's blocks, in order. An `except` and a `case` count as statements."""
    if not hasattr(node, "body") and not isinstance(node, ast.Match):
        return []
    return [
        inner for block in ("body", "cases", "handlers", "orelse", "finalbody") for inner in getattr(node, block, ())
    ]


def _statements(tree: ast.Module) -> Iterator[ast.AST]:
    """All statements of a tree, at any depth. It does not enter expressions, which are most of a tree."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        yield node
        pending += inner_statements(node)
