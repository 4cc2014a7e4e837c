"""Keeps apart the values that a local name has before and after it is assigned again."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from mypy.nodes import SymbolNode

from typeindex.model.flow import Ref
from typeindex.scan.extract.flow.builder import FlowBuilder


class LocalVariables:
    """The steps of the parameters and local variables of one module.

    An assignment starts a new version of its name, which holds for the rest of its block. A version also gets what the
    blocks inside that one assign, since they may or may not run. Where no version holds, as after an `if` that alone
    assigns the name, or in an inner function, the name has the values of all its versions. So has each version of a
    name that two functions assign, through `nonlocal`, since either may run at any time.
    """

    def __init__(self, builder: FlowBuilder) -> None:
        self._builder = builder
        self._blocks: list[dict[SymbolNode, Ref]] = [{}]
        """The versions that hold in each open block, the outermost first."""
        self._function_start = 0
        """The position in `_blocks` of the innermost function's body."""
        self._versions: dict[SymbolNode, list[Ref]] = defaultdict(list)
        self._merged: dict[SymbolNode, Ref] = {}
        self._first_assigners: dict[SymbolNode, dict[SymbolNode, Ref]] = {}
        """The body of the function that first assigns each name."""
        self._shared: set[SymbolNode] = set()
        """The names that more than one function assigns."""

    @contextmanager
    def block(self, *, is_function: bool = False) -> Iterator[None]:
        outer_start = self._function_start
        if is_function:
            self._function_start = len(self._blocks)
        self._blocks.append({})
        try:
            yield
        finally:
            self._blocks.pop()
            self._function_start = outer_start

    def read(self, name: SymbolNode) -> Ref:
        for versions in reversed(self._blocks[self._function_start :]):
            if name in versions:
                return versions[name]
        return self._all_versions(name)

    def _all_versions(self, name: SymbolNode) -> Ref:
        if name not in self._merged:
            self._merged[name] = self._builder.variable(*self._versions[name])
        return self._merged[name]

    def assign(self, name: SymbolNode, value: Ref) -> Ref:
        """Starts a version of a name, and returns it."""
        version = self._blocks[-1][name] = self._builder.variable(value)
        self._versions[name].append(version)
        for wider in (*self._blocks[:-1], self._merged):
            if name in wider:
                self._builder.assign(wider[name], version)
        function = self._blocks[self._function_start]
        if name in self._shared:
            self._builder.assign(version, self._all_versions(name))
        elif self._first_assigners.setdefault(name, function) is not function:
            self._shared.add(name)
            for each in self._versions[name]:
                self._builder.assign(each, self._all_versions(name))
        return version

    def is_reassigned(self, name: SymbolNode) -> bool:
        return len(self._versions[name]) > 1
