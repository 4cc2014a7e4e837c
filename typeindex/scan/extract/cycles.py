"""Takes mypy through a project one import cycle at a time, in the place of `build.dispatch`.

What mypy writes for a cycle then depends only on the cycle and its imports, and not on the rest of the project or on
what came from a cache. So projects can share a library's entries, and the index stores their modules once.
"""

import gc
import zlib
from collections.abc import Callable, Iterable
from typing import Final

from mypy import build
from mypy.modulefinder import BuildSource
from mypy.types import TypeVarId
from mypy.typestate import reset_global_state

_FIRST_IDS: Final = 1 << 28
"""The range in which a cycle's type variables start, so that those of two cycles hardly ever meet."""


def load_graph(sources: list[BuildSource], manager: build.BuildManager, is_own: Callable[[str], bool]) -> build.Graph:
    """Finds all modules, parses those without a valid entry, and puts the libraries' in the order of their names."""
    gc.disable()  # All that is loaded stays, so a collection would free nothing.
    graph = build.load_graph(sources, manager)
    gc.freeze()
    gc.unfreeze()  # It now counts as old.
    gc.enable()
    manager.import_map |= {module: state.dependencies_set for module, state in graph.items()}
    # Within a cycle, mypy goes by the order in which it reached the modules, and may infer other types in another.
    libraries = sorted(module for module, state in graph.items() if not is_own(state.xpath))
    for order, module in enumerate(libraries, max(state.order for state in graph.values()) + 1):
        graph[module].order = order
    return graph


def find_cycles(
    graph: build.Graph, manager: build.BuildManager, is_library: Callable[[str], bool]
) -> tuple[list[build.SCC], list[build.SCC]]:
    """The cycles that reach nothing but libraries, and the others. Each comes after all that it imports."""
    cycles = build.sorted_components(graph)
    manager.scc_by_id = {cycle.id: cycle for cycle in cycles}
    manager.top_order = [cycle.id for cycle in cycles]
    manager.scc_by_mod_id = {module: cycle for cycle in cycles for module in cycle.mod_ids}
    of_libraries: dict[int, build.SCC] = {}
    for cycle in cycles:
        if of_libraries.keys() >= cycle.deps and all(is_library(graph[module].xpath) for module in cycle.mod_ids):
            of_libraries[cycle.id] = cycle
    return list(of_libraries.values()), [cycle for cycle in cycles if cycle.id not in of_libraries]


def check_library_cycles(cycles: Iterable[build.SCC], graph: build.Graph, manager: build.BuildManager) -> None:
    """Shows each only the failed imports that it reaches. mypy would let the project's decide a library's types."""
    missing, everywhere = manager.missing_modules, dict(manager.missing_modules)
    reached: dict[int, frozenset[str]] = {}
    for cycle in cycles:
        own = frozenset(name for module in cycle.mod_ids for name in graph[module].suppressed if name in everywhere)
        reached[cycle.id] = own.union(*(reached[each] for each in cycle.deps))
        missing.clear()  # In place, since mypy's analyser holds it too.
        missing.update((name, everywhere[name]) for name in reached[cycle.id])
        check_cycles([cycle], graph, manager)
    missing.update(everywhere)


def check_cycles(cycles: Iterable[build.SCC], graph: build.Graph, manager: build.BuildManager) -> None:
    """Checks those whose entries do not hold."""
    for cycle in cycles:
        stale, _ = build.find_stale_sccs([cycle], graph, manager)
        if stale:
            for module in cycle.mod_ids:
                graph[module].mark_as_rechecked()
            # An entry has the ids of inferred type variables, which mypy counts on from one cycle to the next. Its
            # memory of subtypes saves it some of them.
            reset_global_state()
            TypeVarId.next_raw_id += zlib.crc32(ascii(min(cycle.mod_ids)).encode()) % _FIRST_IDS
            build.process_stale_scc(graph, cycle, manager)
