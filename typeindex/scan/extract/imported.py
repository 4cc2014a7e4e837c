"""The modules that a file names in its imports, and in calls such as `importlib.import_module("shop.cart")`."""

import re
from collections.abc import Iterator
from importlib.util import resolve_name
from typing import Final

from mypy import nodes
from mypy.nodes import CallExpr, Expression, Import, ImportAll, ImportBase, ImportFrom, MypyFile, StrExpr
from mypy.server.subexpr import get_subexpressions
from mypy.util import correct_relative_import

from typeindex.model.paths import with_parents
from typeindex.scan.extract.stand_ins import real_name

IMPORTERS: Final = frozenset({"importlib.import_module", "builtins.__import__", "importlib._bootstrap.__import__"})
_NAMES: Final = frozenset(name.rpartition(".")[2] for name in IMPORTERS)
_MODULE: Final = re.compile(r"[\w-]{1,200}(\.[\w-]{1,200}){0,9}")
"""A file need not be named by an identifier, as Django's migrations are not."""


def named_by(node: ImportBase, tree: MypyFile) -> tuple[list[str], list[str]]:
    """The modules that a statement imports, and the names that it takes from one, which may be modules too."""
    if isinstance(node, Import):
        return [name for name, _ in node.ids], []
    assert isinstance(node, ImportFrom | ImportAll)
    parent, is_valid = correct_relative_import(tree.fullname, node.relative, node.id, tree.is_package_init_file())
    if not (is_valid and parent):
        return [], []
    return [parent], [f"{parent}.{name}" for name, _ in node.names] if isinstance(node, ImportFrom) else []


def passed_over(tree: MypyFile, content: bytes) -> set[str]:
    """The names, of modules or not, that the file imports in another platform's branch or by a call."""
    statements = (named_by(node, tree) for node in tree.imports if node.is_unreachable)
    names = [name for modules, taken in statements for name in (*modules, *taken)]
    return {parent for name in (*names, *_possible_dynamic_imports(tree, content)) for parent in with_parents(name)}


def _possible_dynamic_imports(tree: MypyFile, content: bytes) -> Iterator[str]:
    """mypy may have bound no name yet, so the callee goes by its spelling."""
    if not any(name.encode() in content for name in _NAMES):
        return
    imported = (pair for node in tree.imports if isinstance(node, ImportFrom) for pair in node.names)
    spellings = _NAMES | {alias for name, alias in imported if name in _NAMES}
    for node in get_subexpressions(tree):
        if not isinstance(node, CallExpr) or getattr(node.callee, "name", None) not in spellings:
            continue
        if found := imported_by(node, tree):
            yield found[1]


def imported_by(call: CallExpr, tree: MypyFile) -> tuple[StrExpr, str] | None:
    """The string, and the absolute name of the module. None if the call computes either."""
    name = _argument(call, 0, "name")
    if not isinstance(name, StrExpr) or _argument(call, 4, "level") is not None:
        return None
    try:
        module = resolve_name(name.value, _package(_argument(call, 1, "package"), tree))
    except ImportError:
        return None
    return (name, module) if _MODULE.fullmatch(module) else None


def _argument(call: CallExpr, position: int, keyword: str) -> Expression | None:
    if keyword in call.arg_names:
        return call.args[call.arg_names.index(keyword)]
    is_positional = call.arg_kinds[: position + 1] == [nodes.ARG_POS] * (position + 1)
    return call.args[position] if is_positional else None


def _package(anchor: Expression | None, tree: MypyFile) -> str | None:
    """What a relative name starts from."""
    if isinstance(anchor, StrExpr):
        return anchor.value
    variable = anchor.name if isinstance(anchor, nodes.NameExpr) else None
    if variable == "__name__" or (variable == "__package__" and tree.is_package_init_file()):
        return real_name(tree.fullname)
    return tree.fullname.rpartition(".")[0] if variable == "__package__" else None
