"""Takes mypy through a project one import cycle at a time, in the place of `build.dispatch`.

What mypy writes for a cycle then depends only on the cycle and its imports, and not on the rest of the project or on
what came from a cache. So projects can share a library's entries, and the index stores their modules once.
"""

import gc
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Final, TypeVar

from mypy import build
from mypy.modulefinder import BuildSource
from mypy.types import TypeVarId
from mypy.typestate import reset_global_state

from typeindex.garbage import no_garbage_collection
from typeindex.scan.extract.freshness import Freshness
from typeindex.scan.extract.submodules import SubmoduleViews

_Item = TypeVar("_Item")
_FIRST_IDS: Final = 1 << 28
"""The range in which a cycle's type variables start, so that those of two cycles hardly ever meet."""


def load_graph(sources: list[BuildSource], manager: build.BuildManager, is_own: Callable[[str], bool]) -> build.Graph:
    """Finds all modules, parses those without a valid entry, and orders the libraries' modules by name."""
    with no_garbage_collection():  # All that is loaded stays.
        graph = build.load_graph(sources, manager)
        gc.freeze()
        gc.unfreeze()  # It now counts as old.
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


def through_imports(
    cycles: Iterable[build.SCC], items_of: Callable[[str], Iterable[_Item]]
) -> Iterator[tuple[build.SCC, frozenset[_Item]]]:
    """Gives each cycle with the items of its modules, and of all that they import at any depth."""
    reached: dict[int, frozenset[_Item]] = {}
    for cycle in cycles:
        items = frozenset(item for module in cycle.mod_ids for item in items_of(module))
        reached[cycle.id] = items.union(*(reached[each] for each in cycle.deps))
        yield cycle, reached[cycle.id]


class CycleChecker:
    """Has mypy check the cycles whose entries do not hold."""

    def __init__(self, graph: build.Graph, freshness: Freshness, is_own: Callable[[str], bool]) -> None:
        self._graph, self._freshness, self._manager = graph, freshness, freshness.manager
        self._views = SubmoduleViews(graph, self._manager, is_own)

    def check_libraries(self, cycles: Iterable[build.SCC]) -> None:
        """Shows each cycle only the failed imports that it reaches. A project's would otherwise decide its types."""
        missing = self._manager.missing_modules
        everywhere = dict(missing)

        def failed_in(module: str) -> set[str]:
            state = self._graph[module]
            return (everywhere.keys() & state.suppressed_set) - indirect_dependencies(state)

        for cycle, failed in through_imports(cycles, failed_in):
            missing.clear()  # In place, since mypy's analyser holds it too.
            missing.update((name, everywhere[name]) for name in failed)
            self.check([cycle])  # It takes the failed imports from `missing`.
        missing.update(everywhere)

    def check(self, cycles: Iterable[build.SCC]) -> None:
        missing, vouched = self._views.missing(), self._freshness.vouched
        for cycle in cycles:
            views = {module: self._views.digest(self._graph[module], missing) for module in cycle.mod_ids}
            may_hold = all(it in vouched and vouched[it].submodule_view == view for it, view in views.items())
            # mypy is asked last, since a cycle that it finds fresh can take no further errors.
            if not may_hold or build.find_stale_sccs([cycle], self._graph, self._manager)[0]:
                self._freshness.submodule_views |= views
                self._check_anew(cycle)

    def _check_anew(self, cycle: build.SCC) -> None:
        for state in (self._graph[module] for module in cycle.mod_ids):
            _forget_indirect_dependencies(state)
            # mypy would leave the packages around a module out of its indirect dependencies, and miss their changes.
            # Now that the graph is loaded and ordered, it has no other use for them.
            state.ancestors = []
            if state.tree is None:
                # mypy is about to parse it. For a failed import of its submodule, it may have cached a tree with an
                # absolute path, and the errors under that path would not reach the entry.
                self._manager.ast_cache.pop(state.id, None)
            state.mark_as_rechecked()
        # An entry has the ids of inferred type variables. So each cycle's ids start at a number that follows from
        # its name, and with an empty cache of subtypes, whose content changes how many are used up.
        reset_global_state()
        TypeVarId.next_raw_id += zlib.crc32(ascii(min(cycle.mod_ids)).encode()) % _FIRST_IDS
        build.process_stale_scc(self._graph, cycle, self._manager)


def indirect_dependencies(state: build.State) -> set[str]:
    return {name for name, priority in state.priorities.items() if priority == build.PRI_INDIRECT}


def _forget_indirect_dependencies(state: build.State) -> None:
    """Leaves a module only its imports, as if it had no entry. Its check finds the indirect dependencies anew.

    mypy would keep the old ones. If one is gone and later returns, mypy takes the entry to hold whatever has changed.
    """
    indirect = indirect_dependencies(state)
    state.dependencies = [name for name in state.dependencies if name not in indirect]
    state.suppressed = [name for name in state.suppressed if name not in indirect]
    state.dependencies_set.difference_update(indirect)  # In place, since mypy's analyser holds it too.
    state.suppressed_set.difference_update(indirect)
    state.priorities = {name: priority for name, priority in state.priorities.items() if name not in indirect}
