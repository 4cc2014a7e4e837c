"""Walks one module, and leaves mypy as it found it."""

import sys
from collections.abc import Iterable, Mapping
from typing import Final

from mypy.checker_state import checker_state
from mypy.nodes import Expression, MypyFile
from mypy.options import Options
from mypy.state import state
from mypy.types import Type, TypeVarId

from typeindex.garbage import no_garbage_collection
from typeindex.model.code import ModuleCode
from typeindex.model.paths import nearest_module
from typeindex.scan.extract.flow.statements import record_flow
from typeindex.scan.extract.walk.dropped import dropped_code
from typeindex.scan.extract.walk.inference import Inference
from typeindex.scan.extract.walk.members import alternatives, denoted_class, instance_class
from typeindex.scan.extract.walk.referents import Referent, class_of
from typeindex.scan.extract.walk.scopes import NameLookup, Surroundings
from typeindex.scan.extract.walk.source import SourceText
from typeindex.scan.extract.walk.state import Walk
from typeindex.scan.extract.walk.statements import Statements

_RECURSION_LIMIT: Final = 1 << 18
"""It allows several frames for each level that mypy can check.

Calls between Python functions take no room on the C stack.
"""


# What the walk allocates is mostly freed at its end, and a collection before that would go over mypy's heap.
@no_garbage_collection()
def walk_module(
    tree: MypyFile,
    source: SourceText,
    types: Mapping[Expression, Type],
    surroundings: Surroundings,
    options: Options,
) -> tuple[ModuleCode, set[str]]:
    """Returns a module's code, and the modules that tell what its unchecked code means."""
    modules = surroundings.modules
    # Checking a call numbers fresh type variables, and later numbers reach the cache.
    next_id, limit = TypeVarId.next_raw_id, sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        inference = Inference(tree, types, modules, options)
        walk = Walk(NameLookup(tree, surroundings), source, inference)
        with checker_state.set(inference.checker), state.strict_optional_set(options.strict_optional):
            aliases = Statements(walk).visit_module(tree.defs)
            flow = record_flow(walk, tree.defs)
            statements, lines = dropped_code(tree.path, source, walk.seen, options)
            if lines:
                again = Walk(NameLookup(tree, surroundings), source, inference)
                Statements(again).visit_module(statements)
                walk.unchecked += [each.referent for each in walk.findings.take_lines(again.findings, lines)]
        code = walk.findings.code()
        code.aliases, code.flow = aliases, flow.packed()
        walk.findings.found.clear()
        walk.meanings.clear()
        return code, _modules_of(walk.unchecked, modules)
    finally:
        TypeVarId.next_raw_id = next_id
        sys.setrecursionlimit(limit)


def _modules_of(referents: Iterable[Referent], modules: Mapping[str, MypyFile]) -> set[str]:
    """The modules that define the referents, their classes and the bases of these."""
    found: set[str] = set()
    for referent in referents:
        receivers = alternatives(referent.receiver) if referent.receiver else []
        classes = [class_of(referent.node), *(denoted_class(each) or instance_class(each) for each in receivers)]
        found.update(base.module_name for info in classes if info for base in info.mro)
        if referent.node and referent.target and (module := nearest_module(referent.target, modules)):
            found.add(module)
    return found
