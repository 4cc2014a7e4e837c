"""The modules that a file names in its imports, and in calls such as `importlib.import_module("shop.cart")`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import resolve_name
from typing import Final

from mypy import nodes
from mypy.nodes import CallExpr, Expression, Import, ImportAll, ImportBase, ImportFrom, MypyFile, StrExpr
from mypy.server.subexpr import get_subexpressions
from mypy.util import correct_relative_import

from typeindex.model.paths import with_parents
from typeindex.scan.extract.stand_ins import real_name
from typeindex.scan.messages import Fallbacks

IMPORTERS: Final = frozenset({"importlib.import_module", "builtins.__import__", "importlib._bootstrap.__import__"})
_NAMES: Final = frozenset(name.rpartition(".")[2] for name in IMPORTERS)
_MODULE: Final = re.compile(r"[\w-]{1,200}(\.[\w-]{1,200}){0,9}")
"""Matches a module's name. A file need not be named by an identifier, as Django's migrations are not."""


def named_by(node: ImportBase, tree: MypyFile) -> tuple[list[str], list[str]]:
    """The modules that a statement imports, and the names that it takes from one, which may be modules too."""
    if isinstance(node, Import):
        return [name for name, _ in node.ids], []
    assert isinstance(node, ImportFrom | ImportAll)
    parent, is_valid = correct_relative_import(tree.fullname, node.relative, node.id, tree.is_package_init_file())
    if not (is_valid and parent):
        return [], []
    return [parent], [f"{parent}.{name}" for name, _ in node.names] if isinstance(node, ImportFrom) else []


def fallback_imports(tree: MypyFile) -> Fallbacks:
    """The names that a module imports from more than one place."""
    sources: dict[str, dict[tuple[str, str | None], None]] = defaultdict(dict)
    for node in (node for node in tree.imports if node.is_top_level):
        if isinstance(node, Import):
            for path, alias in node.ids:
                top = path.partition(".")[0]
                sources[alias or top][path if alias else top, None] = None
        elif isinstance(node, ImportFrom):
            for module in named_by(node, tree)[0]:
                for name, alias in node.names:
                    sources[alias or name][module, name] = None
    return {name: list(places) for name, places in sources.items() if len(places) > 1}


def unchecked_imports(tree: MypyFile, content: bytes) -> set[str]:
    """The names, of modules or not, that the file imports in another platform's branch or by a call."""
    statements = (named_by(node, tree) for node in tree.imports if node.is_unreachable)
    names = [name for modules, taken in statements for name in (*modules, *taken)]
    return {parent for name in (*names, *_possible_dynamic_imports(tree, content)) for parent in with_parents(name)}


def _possible_dynamic_imports(tree: MypyFile, content: bytes) -> Iterator[str]:
    """The modules that the file's calls may import.

    mypy may have bound no name yet, so the callee goes by its spelling.
    """
    if not any(name.encode() in content for name in _NAMES):
        return
    imported = (pair for node in tree.imports if isinstance(node, ImportFrom) for pair in node.names)
    spellings = _NAMES | {alias for name, alias in imported if name in _NAMES}
    for node in get_subexpressions(tree):
        if not isinstance(node, CallExpr) or getattr(node.callee, "name", None) not in spellings:
            continue
        if found := imported_by(node, tree):
            yield from (module for _, module in found)


def imported_by(call: CallExpr, tree: MypyFile) -> list[tuple[StrExpr, str]]:
    """The modules that a call imports, each as its string and its absolute name.

    The main one comes first, and then those of `fromlist`. Empty if the call computes the module.
    """
    name, level = _argument(call, 0, "name"), _argument(call, 4, "level")
    if not isinstance(name, StrExpr) or not (level is None or isinstance(level, nodes.IntExpr)):
        return []
    dots, anchor = "." * min(level.value, 10) if level else "", _argument(call, 1, "package")
    package = _package(nodes.NameExpr("__package__") if dots else anchor, tree)
    try:
        module = resolve_name(dots + name.value, package)
    except ImportError:
        return []
    taken = [item for item in getattr(_argument(call, 3, "fromlist"), "items", ()) if isinstance(item, StrExpr)]
    found = [(name, module), *((item, f"{module}.{item.value}") for item in taken)]
    return [pair for pair in found if _MODULE.fullmatch(pair[1])]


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
