"""What a bare name means where it stands, and by which path the code imported it.

mypy binds no names in annotations or in code for another platform, and keeps no paths.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple

from mypy.nodes import LDEF, MypyFile, NameExpr, SymbolNode, TypeInfo, Var
from mypy.types import Type
from mypy.util import correct_relative_import

from typeindex.model.paths import PYTHON_SUFFIXES, with_parents
from typeindex.scan.extract.walk.bindings import Binding
from typeindex.scan.extract.walk.referents import Referent, referent_of
from typeindex.scan.messages import Fallbacks

_NO_DEFINITIONS: Final = frozenset(
    {"None", "True", "False", "__debug__", "__class__", "__module__", "__qualname__", "__builtins__", "__loader__"}
    | {"__name__", "__doc__", "__file__", "__package__", "__path__", "__annotations__", "__spec__"}
)
_NOTHING: Final = Referent(is_local=True)


@dataclass(eq=False)
class LexicalScope:
    """A module, a class body, or a function, lambda or comprehension, with the names that it has bound so far."""

    prefix: str
    """What the full names of its definitions start with."""
    parent: LexicalScope | None = None
    info: TypeInfo | None = None
    is_class: bool = False
    is_local: bool = False
    """Whether its names are out of other code's reach."""
    sees_class: bool = False
    """Whether code that stands right in it sees the names of a class body around it, as a method's does not."""
    names: dict[str, Referent | None] = field(default_factory=dict)
    """What each name is bound to. None stands for a definition that mypy's symbol table has."""
    unreached: set[str] = field(default_factory=set)
    """Names that so far only an import which mypy passed over has bound."""
    inferred: dict[str, Type | None] = field(default_factory=dict)
    """The types of the first values of its variables, which mypy lacks in code that it does not check."""
    defined_at: int | None = None
    """Of a function: how many bindings the walk had met when it met the function."""
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)
    imports: dict[str, list[Binding[Referent | None]]] = field(default_factory=dict)
    """All the imports of each name, with None for a definition that takes turns with them."""

    def enclosing_class(self) -> TypeInfo | None:
        return self.info or (self.parent.enclosing_class() if self.parent else None)


class Surroundings(NamedTuple):
    """What the walk of a module knows of other modules."""

    modules: dict[str, MypyFile]
    imported: Collection[str]
    """The names that it imports. Those that are modules have been loaded for its sake."""
    fallbacks_of: Callable[[str], Fallbacks]


class NameLookup:
    """Looks up the names of one module."""

    def __init__(self, tree: MypyFile, surroundings: Surroundings) -> None:
        self.tree = tree
        self.top = LexicalScope(tree.fullname)
        self.star_imports: list[str] = []
        self._modules, imported, self._fallbacks_of = surroundings
        self._builtins: dict[SymbolNode, Referent] = {}
        # Which other modules are loaded depends on what the cache held, so they must not count.
        self._visible = {"builtins", tree.fullname, *tree.module_refs}
        self._visible.update(parent for path in imported for parent in with_parents(path))

    def absolute(self, module: str, level: int) -> str:
        path, is_valid = correct_relative_import(self.tree.fullname, level, module, self.tree.is_package_init_file())
        return path if is_valid else "." * level + module

    def module(self, path: str) -> Referent:
        found = referent_of(self._module(path), path)
        if found.node is None:
            found.blame = next(prefix for prefix in with_parents(path) if self._module(prefix) is None)
        return found

    def in_module(self, module: Referent, name: str, node: SymbolNode | None = None) -> Referent:
        """A name in a module, or in what could not be imported. `node` is what mypy bound it to, if anything."""
        path = module.path and f"{module.path}.{name}"
        if not isinstance(module.node, MypyFile):
            return Referent(path=path, blame=module.blame, hidden_by=module.blame)
        if name in _NO_DEFINITIONS:
            return Referent(is_local=True)
        symbol = module.node.names.get(name)
        if node is None and symbol and not (symbol.no_serialize and isinstance(symbol.node, MypyFile)):
            node = symbol.node
        found = referent_of(node, path)
        if found.node is None:
            found = referent_of(self._module(f"{module.node.fullname}.{name}"), path)
        if found.node is None and "__getattr__" in module.node.names:
            found.blame = f"{module.node.fullname}.__getattr__"
        return found if module.node is self.tree else self._with_fallbacks(found, module.node, name)

    def _with_fallbacks(self, found: Referent, module: MypyFile, name: str) -> Referent:
        """Adds what else a first-party module imports under the name."""
        symbol = module.names.get(name)
        # A package may pass on the variable that mypy made up for an import that it could not find.
        owner, _, own_name = (symbol.fullname or "" if symbol else "").rpartition(".")
        places = self._fallbacks_of(module.fullname).get(name) or self._fallbacks_of(owner).get(own_name)
        if not places:
            return found
        meanings = {found.target: found} if found.target else {}
        for path, taken in places:
            source = self._modules.get(path)
            member = source.names.get(taken) if source and taken else None
            node = member.node if member else self._modules.get(f"{path}.{taken}") if taken else source
            if (other := referent_of(node, found.path)).target:
                meanings.setdefault(other.target, replace(other, is_unchecked=True))
        first, *others = meanings.values() or [found]
        return replace(first, others=tuple(others))

    def imported(self, module: Referent, name: str) -> Referent:
        """What `from module import name` binds."""
        # In `from .run import run`, a package hides its submodule, but `from . import run` before it finds that.
        submodule = self._module(f"{module.path}.{name}") if module.node is self.tree else None
        found = self.in_module(module, name, None if name in self.top.names else submodule)
        found.hidden_by = None
        if module.node is not None and found.node is None and not found.is_local:
            found.blame = found.blame or found.path
            # What a namespace package lacks is another distribution, and a module may pass on an import that failed.
            if isinstance(source := module.node, MypyFile) and source.path.endswith(PYTHON_SUFFIXES):
                variable = source.names[name].node if name in source.names else None
                found.is_undeclared = not (isinstance(variable, Var) and variable.is_suppressed_import)
        return found

    def lookup(self, name: str, scope: LexicalScope, expression: NameExpr | None = None) -> Referent:
        node = expression.node if expression and (expression.name == name or expression.kind == LDEF) else None
        current, sees_class = scope, True
        while current.parent and name not in current.globals:
            if name in current.names and (sees_class or not current.is_class):
                if (bound := current.names[name]) is not None:
                    return replace(bound, node=node) if bound.is_local and node and node is not bound.node else bound
                symbol = current.info.names.get(name) if current.info else None
                node = node or (symbol.node if symbol else None)
                if node:
                    return referent_of(node, None)
                # Of a class, in code that mypy passed over.
                return Referent(path=f"{current.prefix}.{name}", is_local="<locals>" in current.prefix)
            current, sees_class = current.parent, sees_class and current.sees_class
        if expression and expression.kind == LDEF and name not in self.top.names:
            return Referent(node, is_local=True)
        is_global = name in self.tree.names or name in self._modules["builtins"].names
        if node is None and not is_global and scope.info and (symbol := scope.info.names.get(name)):
            node = symbol.node  # An annotation may name what the class defines further down.
        return self._global(name, node)

    def owner(self, name: str, scope: LexicalScope) -> LexicalScope:
        """The scope whose variable a name is."""
        current, sees_class = scope, True
        while current.parent and name not in current.globals:
            if name in current.names and name not in current.nonlocals and (sees_class or not current.is_class):
                return current
            current, sees_class = current.parent, sees_class and current.sees_class
        return self.top

    def definition(self, name: str, scope: LexicalScope) -> Referent | None:
        """What a module or a class body itself defines under a name, if the index holds that."""
        symbols = self.tree.names if scope is self.top else scope.info.names if scope.info else None
        found = referent_of(symbols[name].node, None) if symbols and name in symbols else None
        return found if found and found.target == f"{scope.prefix}.{name}" else None

    def without_imports(self, name: str) -> Referent | None:
        """What a name means where none of its own imports has run: a builtin, or what a `*` brought."""
        symbol = self.tree.names.get(name) or self._modules["builtins"].names.get(name)
        found = referent_of(symbol.node, None) if symbol else None
        if found is None or found.target is None:
            return None
        self._trace_to_star_import(name, found)
        return found

    def _global(self, name: str, node: SymbolNode | None) -> Referent:
        if bound := self.top.names.get(name):
            return bound
        if name in _NO_DEFINITIONS:
            return _NOTHING
        symbol = self.tree.names.get(name)
        if node is None and (symbol or name not in self.top.names):
            known = symbol or self._modules["builtins"].names.get(name)
            node = known.node if known else None
        if symbol is None and node and name not in self.top.names:  # a builtin
            return self._builtins.get(node) or self._builtins.setdefault(node, referent_of(node, None))
        found = referent_of(node, None)
        if name in self.top.names:
            found.inferred = self.top.inferred.get(name)
            found.path = found.path or f"{self.tree.fullname}.{name}"
        else:
            self._trace_to_star_import(name, found)
            if found.path and (module := self._module(found.path.rpartition(".")[0])):
                return self._with_fallbacks(found, module, name)
        return found

    def _trace_to_star_import(self, name: str, found: Referent) -> None:
        missing = []
        for path in self.star_imports:
            module = self._module(path)
            if module is None:
                missing.append(path)
            elif (symbol := module.names.get(name)) and symbol.module_public:
                found.path = f"{path}.{name}"
                return
        if found.node is None and len(missing) == 1:
            found.path, found.blame = f"{missing[0]}.{name}", self.module(missing[0]).blame

    def _module(self, path: str) -> MypyFile | None:
        return self._modules.get(path) if path in self._visible else None


def spelled(expression: NameExpr) -> str:
    """A name as the source spells it. mypy adds primes to a name that several `with` statements bind."""
    return expression.name.rstrip("'")
