"""The names that a source file's code spells out, and the imports that they stand for."""

import ast
import re
from collections import defaultdict
from typing import Final

from typeindex.source.outline import Def

_IGNORES_ERRORS: Final = re.compile(rb"^# mypy: .*\bignore[-_]errors\b(?! *= *(?i:false|no|off|0))", re.MULTILINE)
_IGNORES_FILE: Final = re.compile(rb"^[ \t]*#\s*type:\s*ignore\b", re.MULTILINE)
_DOTTED: Final = re.compile(r"[^\W\d][\w.]*")

DefiningStatement = Def | ast.Assign | ast.AnnAssign


def is_unchecked(content: bytes, tree: ast.Module) -> bool:
    """Whether a comment makes mypy skip the bodies of the file's functions, or all of it."""
    head = content.splitlines()[: tree.body[0].lineno - 1] if tree.body else []
    return bool(_IGNORES_ERRORS.search(content) or _IGNORES_FILE.search(b"\n".join(head)))


def dotted_names(expression: ast.expr) -> list[str]:
    """In order, and those in quotes too."""
    try:
        return _DOTTED.findall(ast.unparse(expression))
    except (ValueError, RecursionError):  # an integer or a nesting too large to print
        return []


def definitions_by_line(tree: ast.Module) -> dict[int | None, DefiningStatement]:
    """Without the lines that hold several assignments."""
    found: dict[int | None, list[DefiningStatement]] = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, DefiningStatement):
            found[node.lineno].append(node)
    return {line: nodes[0] for line, nodes in found.items() if len(nodes) == 1}


def typed_by(node: DefiningStatement, position: int | None) -> ast.expr | None:
    """The expression that gives its type to a variable, to a function's result, or to the parameter at `position`."""
    if not isinstance(node, Def):
        return node.annotation if isinstance(node, ast.AnnAssign) else node.value
    if position is None:
        return node.returns
    args = node.args
    parameters = [*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg]
    return [parameter.annotation for parameter in parameters if parameter][position]


def names_by_scope(tree: ast.Module, module: str) -> dict[str, set[str]]:
    """The names and attributes that are read in each outermost function. Class bodies count as the module's."""
    found: dict[str, set[str]] = defaultdict(set)
    pending: list[tuple[ast.AST, str, str]] = [(tree, module, module)]
    while pending:
        node, scope, prefix = pending.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name | ast.Attribute) and not isinstance(node.ctx, ast.Store):
            found[scope].add(node.id if isinstance(node, ast.Name) else node.attr)
        elif isinstance(node, ast.AnnAssign):
            found[scope].update(part for name in dotted_names(node.annotation) for part in name.split("."))
        elif isinstance(node, ast.ClassDef):
            prefix = f"{prefix}.{node.name}"
        elif isinstance(node, Def) and scope == module:
            pending += [(decorator, scope, prefix) for decorator in node.decorator_list]
            scope, children = f"{prefix}.{node.name}", [node.args, *node.body]
        pending += [(child, scope, prefix) for child in children]
    return found


def imported_names(tree: ast.Module, module: str, is_package: bool) -> dict[str, str]:
    """What each name that an import binds stands for."""
    package = module if is_package else module.rpartition(".")[0]
    found: dict[str, set[str]] = defaultdict(set)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                found[alias.asname or top].add(alias.name if alias.asname else top)
        elif isinstance(node, ast.ImportFrom):
            start = package.rsplit(".", node.level - 1)[0] if node.level else ""
            for alias in node.names:
                found[alias.asname or alias.name].add(".".join(filter(None, (start, node.module, alias.name))))
    # A name with several imports, as under `try`, could be any of them.
    return {name: next(iter(targets)) for name, targets in found.items() if len(targets) == 1}
