"""A module's syntax tree, joined to its occurrences by line and column.

The occurrences say what each name means, and the tree says which argument of which call it is.
"""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import decode_source
from typing import Final, NamedTuple

from typeindex.frameworks.project import Module, meaning

LOCALS: Final = ".<locals>"
_ADDERS: Final = ("append", "extend", "insert")
Function = ast.FunctionDef | ast.AsyncFunctionDef


class Expr(NamedTuple):
    """An expression, with the source that it is in."""

    source: "Source"
    node: ast.expr

    @property
    def module(self) -> str:
        return self.source.module.name

    @property
    def line(self) -> int:
        return self.node.lineno

    def part(self, node: ast.expr) -> "Expr":
        return Expr(self.source, node)

    @property
    def name(self) -> str:
        """The full name of what a name or a member means, also for a local variable. Empty if it is unknown."""
        return self.source.name_of(self.node)

    @property
    def callee(self) -> "Expr":
        """What a call calls. Any other expression stands for itself, as a decorator without arguments does."""
        return self.part(self.node.func) if isinstance(self.node, ast.Call) else self

    @property
    def receiver(self) -> "Expr | None":
        """The `a` of `a.b` or of `a.b()`."""
        node = self.callee.node
        return self.part(node.value) if isinstance(node, ast.Attribute) else None

    @property
    def word(self) -> str:
        """The last name of what is named or called, under whatever name it was imported."""
        callee = self.callee
        return callee.node.attr if isinstance(callee.node, ast.Attribute) else callee.name.rpartition(".")[2]

    @property
    def package(self) -> str:
        """The top-level package of what is named or called."""
        return self.callee.name.partition(".")[0]

    @property
    def is_call(self) -> bool:
        return isinstance(self.node, ast.Call)

    @property
    def arguments(self) -> list["Expr"]:
        """The positional arguments of a call."""
        return list(map(self.part, self.node.args)) if isinstance(self.node, ast.Call) else []

    def argument(self, position: int | None, *keywords: str) -> "Expr | None":
        if not isinstance(self.node, ast.Call):
            return None
        if position is not None and position < len(self.node.args):
            return self.part(self.node.args[position])
        return next((self.part(each.value) for each in self.node.keywords if each.arg in keywords), None)

    @property
    def literal(self) -> object:
        return self.node.value if isinstance(self.node, ast.Constant) else None


class Binding(NamedTuple):
    """A statement that gives a variable a value, or adds to it."""

    value: Expr
    is_item: bool
    """The variable gets each item of the value, as in a `for`."""
    replaces: bool
    """It always runs, and nothing of the earlier value stays."""


class Definition(NamedTuple):
    """A `def` or a `class`, at any depth."""

    source: "Source"
    fullname: str
    node: Function | ast.ClassDef

    @property
    def decorators(self) -> list[Expr]:
        return [Expr(self.source, each) for each in self.node.decorator_list]


def outermost(fullname: str) -> str:
    """The function to which the occurrences of a local definition belong."""
    return fullname.partition(LOCALS)[0]


class Source:
    """The statements of one module. One that Python cannot parse has none, and says so in `is_parsed`."""

    def __init__(self, module: Module) -> None:
        self.module = module
        try:
            text = decode_source(module.read())
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            text, self.tree = "", ast.Module([], [])
        self.is_parsed = bool(text) or not module.code.occurrences
        self._lines = text.split("\n")
        self._scopes = [module.name] * (len(self._lines) + 1)
        """What the full names of the definitions on each line start with."""
        self._meanings: dict[tuple[int, int], str] = {}
        for each in module.code.occurrences:
            if not each.is_implicit and meaning(each):
                self._meanings.setdefault((each.line, each.end_col), meaning(each))
        self.definitions: dict[str, list[Definition]] = defaultdict(list)
        self.bindings: dict[str, list[Binding]] = defaultdict(list)
        self.results: dict[str, list[Expr]] = defaultdict(list)
        """What each function returns."""
        self._read(self.tree.body, module.name, is_sure=True)

    def _read(self, statements: Sequence[ast.AST], scope: str, is_sure: bool) -> None:
        for node in statements:
            if isinstance(node, Function | ast.ClassDef):
                fullname, end = f"{scope}.{node.name}", node.end_lineno or node.lineno
                inner = fullname if isinstance(node, ast.ClassDef) else fullname + LOCALS
                self.definitions[fullname].append(Definition(self, fullname, node))
                self._scopes[node.lineno : end + 1] = [inner] * (end + 1 - node.lineno)
                self._read(node.body, inner, is_sure=True)
                continue
            for target, value, is_item, replaces in _bound(node):
                name = f"{scope}.{target.id}" if isinstance(target, ast.Name) else self.name_of(target)
                if name:
                    self.bindings[name].append(Binding(Expr(self, value), is_item, replaces and is_sure))
            if isinstance(node, ast.Return) and node.value:
                self.results[scope.removesuffix(LOCALS)].append(Expr(self, node.value))
            for block in ("body", "handlers", "cases", "orelse", "finalbody"):
                self._read(getattr(node, block, ()), scope, is_sure=False)

    def name_of(self, node: ast.expr) -> str:
        if not isinstance(node, ast.Name | ast.Attribute):
            return ""
        line = node.end_lineno or node.lineno
        # Python counts columns in bytes, and an occurrence in characters from 1.
        end_col = len(self._lines[line - 1].encode()[: node.end_col_offset].decode(errors="replace")) + 1
        if found := self._meanings.get((line, end_col)):
            return found
        scope = self._scopes[line] if isinstance(node, ast.Name) else ""
        while scope.startswith(self.module.name) and isinstance(node, ast.Name):
            if (name := f"{scope}.{node.id}") in self.bindings or name in self.definitions:
                return name
            scope = scope.rpartition(".")[0]
        return ""

    def user_at(self, line: int) -> str:
        """The outermost function that a line is in, or else the module."""
        return outermost(self._scopes[line]) if LOCALS in self._scopes[line] else self.module.name

    @cached_property
    def calls(self) -> list[Expr]:
        found = (node for node in ast.walk(self.tree) if isinstance(node, ast.Call))
        return [Expr(self, node) for node in sorted(found, key=lambda node: (node.lineno, node.col_offset))]

    def all_definitions(self) -> Iterator[Definition]:
        return (each for namesakes in self.definitions.values() for each in namesakes)


def _bound(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr, bool, bool]]:
    """The targets of a statement, each with its value and the flags of a `Binding`."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            yield from ((target, value, False, True) for target, value in zip(targets, values, strict=True))
        case ast.Assign(targets, value):
            yield from ((target, value, False, True) for target in targets)
        case ast.AnnAssign(target, value=ast.expr() as value):
            yield target, value, False, True
        case ast.AugAssign(target, ast.Add(), value):
            yield target, value, False, False
        case ast.For(target, iterated):
            yield target, iterated, True, False
        case ast.Expr(ast.Call(ast.Attribute(target, name), [*_, value])) if name in _ADDERS:
            yield target, value, False, False
        case _ if type(node).__name__ == "TypeAlias":  # Python 3.11 has no such class.
            yield vars(node)["name"], vars(node)["value"], False, True
