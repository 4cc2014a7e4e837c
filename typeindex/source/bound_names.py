"""Which names a module has once it is imported, by its source."""

import ast
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from typeindex.model import runtime
from typeindex.source.bindings import Def
from typeindex.source.dunder_all import all_facts
from typeindex.source.names import imported_from, last_name
from typeindex.source.sources_on_disk import SourceModule, SourcesOnDisk

INDIRECT_BINDING: Final = re.compile(rb"globals\(\)|global \w|modules\[__name__\]")
"""A source without any of these binds no name indirectly, and its tree need not be walked."""
_READERS: Final = frozenset({"keys", "values", "items", "get", "copy", "pop", "list", "set", "sorted", "dict", "eval"})
"""The methods of `globals()`, and the functions that take it, which add no name to it."""


class Names(NamedTuple):
    """Some names. Unless they are `whole`, there may be others that the source does not spell."""

    known: frozenset[str] = frozenset()
    are_whole: bool = True

    def joined(self, other: "Names") -> "Names":
        return Names(self.known | other.known, self.are_whole and other.are_whole)


_UNKNOWN: Final = Names(are_whole=False)


class BoundNames:
    """The names that modules bind, with those of their star imports."""

    def __init__(self, sources: SourcesOnDisk) -> None:
        self._sources = sources
        self._bound: dict[str, Names] = {}
        self._exported: dict[str, Names] = {}

    def of(self, name: str) -> Names:
        if name not in self._bound:
            self._bound[name] = _UNKNOWN  # Ends a circle of star imports.
            if module := self._sources.get(name):
                self._bound[name] = self._bound_in(module)
        return self._bound[name]

    def _bound_in(self, module: SourceModule) -> Names:
        names = Names(frozenset(module.bindings))
        names = names.joined(_bound_indirectly(module.tree)) if INDIRECT_BINDING.search(module.content) else names
        for statement, _ in module.statements:
            if isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*":
                names = names.joined(self._exported_by(imported_from(statement, module.name, module.is_package)))
        return names

    def _exported_by(self, name: str) -> Names:
        """What `from name import *` binds."""
        if name not in self._exported:
            self._exported[name] = _UNKNOWN
            if module := self._sources.get(name):
                self._exported[name] = self._listed(module) if "__all__" in module.bindings else self._public(name)
        return self._exported[name]

    def _public(self, module: str) -> Names:
        names = self.of(module)
        return names._replace(known=frozenset(name for name in names.known if not name.startswith("_")))

    def _listed(self, module: SourceModule) -> Names:
        facts = all_facts(module.tree, module.statements, module.name, module.imports)
        is_whole = any(fact.kind == runtime.ALL and fact.value == runtime.WHOLE for fact in facts)
        names = Names(frozenset(fact.name for fact in facts if fact.kind == runtime.LISTED), is_whole)
        for fact in sorted(facts):
            if fact.kind == runtime.LISTS_ALL_OF:
                names = names.joined(self._exported_by(fact.name))
            elif fact.kind == runtime.LISTS_PUBLIC_OF:
                names = names.joined(self._public(fact.name))
        # A list that is computed is most often made of the module's own public names.
        return names if is_whole else names.joined(self._public(module.name))


def _bound_indirectly(tree: ast.Module) -> Names:
    """The names that `global` statements and writes to the module's own namespace bind."""
    names = Names()
    for node, loops in _nodes(tree):
        match node:
            case ast.Global(names=declared):
                names = names.joined(Names(frozenset(declared)))
            case ast.Subscript(value=owner, slice=key, ctx=ast.Store()) if _is_namespace(owner):
                names = names.joined(_spelled_by(key, loops))
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, key, _]) if _is_this_module(owner):
                names = names.joined(_spelled_by(key, loops))
            case ast.Assign(targets=targets, value=value):
                owners = (getattr(target, "value", target) for target in targets)
                if _is_namespace(value) or any(map(_is_this_module, (value, *targets, *owners))):
                    names = names.joined(_UNKNOWN)
            case ast.Call(func=function, args=args, keywords=keywords) if last_name(function) not in _READERS:
                given = (getattr(function, "value", function), *args, *(keyword.value for keyword in keywords))
                if any(map(_is_namespace, given)):
                    names = names.joined(_UNKNOWN)
    return names


def _nodes(tree: ast.Module) -> Iterator[tuple[ast.AST, tuple[ast.For, ...]]]:
    """All nodes, each with the loops around it. `__getattr__` is left out: what it stores, it has served."""
    pending: list[tuple[ast.AST, tuple[ast.For, ...]]] = [(tree, ())]
    while pending:
        node, loops = pending.pop()
        if not (isinstance(node, Def) and node.name == "__getattr__"):
            yield node, loops
            inner = (*loops, node) if isinstance(node, ast.For) else loops
            pending += ((child, inner) for child in ast.iter_child_nodes(node))


def _is_namespace(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="globals"), args=[]):
            return True
        case ast.Attribute(value=owner, attr="__dict__"):
            return _is_this_module(owner)
    return False


def _is_this_module(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value=modules, slice=ast.Name(id="__name__")):
            return last_name(modules) == "modules"
    return False


def _spelled_by(key: ast.expr, loops: tuple[ast.For, ...]) -> Names:
    """The names that a key stands for: a string, or the variable of a loop over strings."""
    items = [key]
    for loop in loops:
        is_its_loop = isinstance(key, ast.Name) and getattr(loop.target, "id", None) == key.id
        if is_its_loop and isinstance(loop.iter, ast.List | ast.Tuple):
            items = loop.iter.elts
    strings = frozenset(str(item.value) for item in items if isinstance(item, ast.Constant))
    return Names(strings, all(isinstance(item, ast.Constant) for item in items))
