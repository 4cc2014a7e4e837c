"""Hides from a project the types that mypy only inferred for a library's variables. They are no promise."""

from collections.abc import Sequence

from mypy.nodes import MypyFile, SymbolTable, TypeInfo, Var
from mypy.options import Options
from mypy.plugin import Plugin, ReportConfigContext
from mypy.types import AnyType, FunctionLike, TypeOfAny, get_proper_type

from typeindex.model.paths import is_within_any


class InferredTypeEraser(Plugin):
    """Gives each variable without an annotation in some `packages` the type Any, once its module is checked."""

    def __init__(self, options: Options, packages: Sequence[str]) -> None:
        super().__init__(options)
        self._packages = packages

    def report_config_data(self, ctx: ReportConfigContext) -> bool | None:
        """Keeps mypy from using an entry that has the inferred types."""
        return is_within_any(ctx.id, self._packages) or None

    def get_additional_indirect_deps(self, file: MypyFile) -> set[str]:
        if is_within_any(file.fullname, self._packages):
            _erase(file.names, file.fullname)
        return set()


def _erase(names: SymbolTable, owner: str) -> None:
    """A function under another name keeps its signature, which is declared, and a constant its value."""
    for name, symbol in names.items():
        node = symbol.node
        if node is None or node.fullname != f"{owner}.{name}":
            continue
        if isinstance(node, TypeInfo) and not node.is_enum:
            _erase(node.names, node.fullname)
        elif isinstance(node, Var) and node.is_inferred and not symbol.plugin_generated:
            is_kept = node.is_final or isinstance(get_proper_type(node.type), FunctionLike)
            node.type = node.type if is_kept else AnyType(TypeOfAny.special_form)
