"""Walks one module, and leaves mypy as it found it."""

import gc
import sys
from collections.abc import Mapping
from typing import Final

from mypy.checker_state import checker_state
from mypy.nodes import Expression, MypyFile
from mypy.options import Options
from mypy.state import state
from mypy.types import Type, TypeVarId

from typeindex.model.code import ModuleCode
from typeindex.scan.extract.walk.inference import Inference
from typeindex.scan.extract.walk.scopes import NameLookup
from typeindex.scan.extract.walk.source import SourceText
from typeindex.scan.extract.walk.state import Walk
from typeindex.scan.extract.walk.statements import Statements

_RECURSION_LIMIT: Final = 1 << 18
"""Several frames for each level that mypy can check. Calls between Python functions take no room on the C stack."""


def walk_module(
    tree: MypyFile, source: SourceText, types: Mapping[Expression, Type], modules: dict[str, MypyFile], options: Options
) -> ModuleCode:
    # Checking a call numbers fresh type variables, and later numbers reach the cache.
    next_id, limit = TypeVarId.next_raw_id, sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    # What the walk allocates is mostly freed at its end, and a collection before that would go over mypy's heap.
    collects = gc.isenabled()
    gc.disable()
    try:
        inference = Inference(tree, types, modules, options)
        walk = Walk(NameLookup(tree, modules), source, inference)
        with checker_state.set(inference.checker), state.strict_optional_set(options.strict_optional):
            Statements(walk).visit_module(tree.defs)
        code = walk.findings.code()
        walk.findings.found.clear()
        return code
    finally:
        TypeVarId.next_raw_id = next_id
        sys.setrecursionlimit(limit)
        if collects:
            gc.enable()
