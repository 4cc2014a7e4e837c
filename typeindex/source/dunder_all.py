"""What a module's `__all__` holds, also where it is computed. mypy reads only literal lists."""

import ast
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Final

from typeindex.model import runtime
from typeindex.model.runtime import RuntimeFact
from typeindex.source.names import full_name

_COPIES: Final = ("list", "tuple", "sorted", "set")
_UNKNOWN: Final = RuntimeFact(runtime.ALL, "__all__", runtime.PARTIAL)
_Parts = set[RuntimeFact]


def all_facts(
    tree: ast.Module, statements: Sequence[tuple[ast.AST, bool]], module: str, imports: Mapping[str, str]
) -> _Parts:
    """The facts on what `__all__` lists.

    `statements` are those that run on import, each with whether it always does.
    """
    reader = _NameLists(module, imports)
    for statement, is_certain in statements:
        reader.run(statement, is_certain)
    if "__all__" not in reader.lists:
        return set()
    parts = reader.lists["__all__"]
    # A change that was not followed, as in a function or through an alias, may add any name.
    changes = Counter(name for node in ast.walk(tree) for name in changed_by(node))
    if any(changes[name] > reader.followed[name] for name in reader.inputs.get("__all__", set()) | {"__all__"}):
        parts.add(_UNKNOWN)
    return parts if _UNKNOWN in parts else parts | {_UNKNOWN._replace(value=runtime.WHOLE)}


def changed_by(node: ast.AST) -> list[str]:
    """The variables that a node binds, or may change in place."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store()):
            return [name]
        case ast.Attribute(value=ast.Name(id=name), attr="append" | "extend" | "insert" | "add" | "update"):
            return [name]
        case ast.Assign(value=ast.Name(id="__all__")):
            return ["__all__"]
        case ast.Call(func=function) if getattr(function, "id", None) not in (*_COPIES, "len"):
            passed = [*node.args, *(keyword.value for keyword in node.keywords)]
            return ["__all__" for argument in passed if getattr(argument, "id", None) == "__all__"]
    return []


class _NameLists:
    """Follows the lists of names that a module builds. Both branches of an `if` count."""

    def __init__(self, module: str, imports: Mapping[str, str]) -> None:
        self.module = module
        self.imports = imports
        self.lists: dict[str, _Parts] = {}
        self.followed: Counter[str] = Counter()
        """How many of the changes to each variable were followed."""
        self.inputs: dict[str, set[str]] = {}
        """The other variables that each was made from."""

    def run(self, statement: ast.AST, is_certain: bool) -> None:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                self._add(name, value, replaces=is_certain)
            case ast.AugAssign(target=ast.Name(id=name), op=ast.Add(), value=value):
                self._add(name, value)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=method), args=[value])):
                if method in ("append", "extend"):
                    self._add(name, ast.List([value]) if method == "append" else value)
                elif method == "remove" and is_certain and name in self.lists:
                    self.lists[name] -= self._item(value) - {_UNKNOWN}
            case ast.ImportFrom(names=aliases) if any((a.asname or a.name) == "__all__" for a in aliases):
                self.lists.pop("__all__", None)
                self.lists["__all__"] = self._value(ast.Name("__all__"))
            case ast.Assign() if any(getattr(node, "id", None) == "__all__" for node in ast.walk(statement.targets[0])):
                self.lists["__all__"] = {_UNKNOWN}

    def _add(self, name: str, value: ast.expr, replaces: bool = False) -> None:
        parts = self._value(value)
        self.lists[name] = parts if replaces else parts | self.lists.get(name, set())
        self.followed[name] += 1
        if parts != {_UNKNOWN}:
            used = {node.id for node in ast.walk(value) if isinstance(node, ast.Name) and node.id in self.lists}
            self.inputs[name] = used.union(self.inputs.get(name, ()), *(self.inputs.get(other, ()) for other in used))

    def _value(self, node: ast.expr) -> _Parts:
        match node:
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return {part for item in items for part in self._item(item)}
            case ast.BinOp(left=left, op=ast.Add() | ast.BitOr(), right=right):
                return self._value(left) | self._value(right)
            case ast.Name(id=name) if name in self.lists:
                return set(self.lists[name])
            case ast.Call(func=ast.Name(id=function), args=[inner]) if function in _COPIES:
                return self._value(inner)
            case ast.Call(func=ast.Attribute(value=inner, attr="copy"), args=[]):
                return self._value(inner)
            case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="split"), args=[]):
                return {RuntimeFact(runtime.LISTED, name) for name in text.split()}
            case ast.ListComp(generators=[loop]) | ast.GeneratorExp(generators=[loop]):
                return self._comprehension(node.elt, loop)
        owner, _, last = (full_name(node, self.module, self.imports) or "").rpartition(".")
        return {RuntimeFact(runtime.LISTS_ALL_OF, owner) if last == "__all__" else _UNKNOWN}

    def _item(self, node: ast.expr) -> _Parts:
        match node:
            case ast.Constant(value=str(name)) if name.isidentifier():
                return {RuntimeFact(runtime.LISTED, name)}
            case ast.Attribute(value=ast.Name(id=name), attr="__name__"):
                return {RuntimeFact(runtime.LISTED, name)}
            case ast.Starred(value=inner):
                return self._value(inner)
        return {_UNKNOWN}

    def _comprehension(self, item: ast.expr, loop: ast.comprehension) -> _Parts:
        if not (isinstance(item, ast.Name) and item.id == getattr(loop.target, "id", None)):
            return {_UNKNOWN}
        if not loop.ifs:
            return self._value(loop.iter)
        is_public = (f"not {item.id}.startswith('_')", f"{item.id}[0] != '_'", f"{item.id}[:1] != '_'")
        if len(loop.ifs) > 1 or ast.unparse(loop.ifs[0]) not in is_public:
            return {_UNKNOWN}
        match loop.iter:
            case ast.Call(func=ast.Name(id="dir" | "globals" | "locals" | "vars"), args=[]):
                return {RuntimeFact(runtime.LISTS_PUBLIC_OF, self.module)}
            case ast.Call(func=ast.Name(id="dir" | "vars"), args=[other]):
                name = full_name(other, self.module, self.imports)
                return {RuntimeFact(runtime.LISTS_PUBLIC_OF, name) if name else _UNKNOWN}
        parts = self._value(loop.iter)
        return {part for part in parts if not (part.kind == runtime.LISTED and part.name.startswith("_"))}
