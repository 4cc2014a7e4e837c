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

from typeindex.frameworks.project import Module, last_name, meaning
from typeindex.model.newer_syntax import in_older_syntax

LOCALS: Final = ".<locals>"
_ADDERS: Final = ("append", "extend", "insert")
Function = ast.FunctionDef | ast.AsyncFunctionDef
Block = Function | ast.For | ast.comprehension
"""Code that may run several times, each time with other values in its variables."""


class Expr(NamedTuple):
    """An expression, with the source that it is in, in one run of the loops and functions around it."""

    source: "Source"
    node: ast.expr
    runs: tuple[tuple[Block, "Expr"], ...] = ()
    """The item that each loop around it is at, and the call that started each function, where that is known."""

    @property
    def module(self) -> str:
        return self.source.module.name

    @property
    def line(self) -> int:
        return self.node.lineno

    def part(self, node: ast.expr) -> "Expr":
        return Expr(self.source, node, self.runs)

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
    def is_none(self) -> bool:
        return isinstance(self.node, ast.Constant) and self.node.value is None

    @property
    def arguments(self) -> list["Expr"]:
        """The positional arguments of a call."""
        return list(map(self.part, self.node.args)) if isinstance(self.node, ast.Call) else []

    @property
    def starred(self) -> "Expr | None":
        """The `items` of `*items`."""
        return self.part(self.node.value) if isinstance(self.node, ast.Starred) else None

    @property
    def is_unpacked(self) -> bool:
        """Whether it is a target in `a, b = value`, which stands for the unknown value that it gets there."""
        return isinstance(getattr(self.node, "ctx", None), ast.Store)

    def argument(self, position: int | None, *keywords: str) -> "Expr | None":
        if not isinstance(self.node, ast.Call):
            return None
        starred = (at for at, each in enumerate(self.node.args) if isinstance(each, ast.Starred))
        if position is not None and position < next(starred, len(self.node.args)):
            return self.part(self.node.args[position])
        return next((self.part(each.value) for each in self.node.keywords if each.arg in keywords), None)

    @property
    def literal(self) -> object:
        return self.node.value if isinstance(self.node, ast.Constant) else None


class Binding(NamedTuple):
    """A statement that gives a variable a value, or adds to it."""

    value: Expr
    replaces: bool
    """It always runs, and nothing of the earlier value stays."""
    end: tuple[int, int]
    """The line and the column at which the statement ends."""


class Definition(NamedTuple):
    """A `def` or a `class`, at any depth."""

    source: "Source"
    fullname: str
    node: Function | ast.ClassDef

    @property
    def decorators(self) -> list[Expr]:
        return [Expr(self.source, each) for each in self.node.decorator_list]


def parameters(function: Function) -> list[tuple[ast.arg, ast.expr | None]]:
    """The named parameters of a function, the positional ones first, each with its default."""
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(positional) - len(given.defaults)), *given.defaults]
    return list(zip([*positional, *given.kwonlyargs], [*defaults, *given.kw_defaults], strict=True))


def outermost(fullname: str) -> str:
    """The function to which the occurrences of a local definition belong."""
    return fullname.partition(LOCALS)[0]


class Source:
    """The statements of one module. One that Python cannot parse has none, and says so in `is_parsed`."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._meanings: dict[tuple[int, int], str] = {}
        for each in module.code.occurrences:
            if not each.is_implicit and meaning(each):
                self._meanings.setdefault((each.line, each.end_col), meaning(each))
        try:
            self._parse_any_version(decode_source(module.read()))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self._parse("")

    def _parse_any_version(self, text: str) -> None:
        try:
            self._parse(text)
        except SyntaxError:
            self._parse(in_older_syntax(text))

    def _parse(self, text: str) -> None:
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)
        self.is_parsed = bool(text) or not self.module.code.occurrences
        self._lines = text.split("\n")
        self._scopes = [self.module.name] * (len(self._lines) + 1)
        """What the full names of the definitions on each line start with."""
        self._globals: set[str] = set()
        """The names that a function declares `global`, each under the full name that it would have as a local."""
        self.definitions: dict[str, list[Definition]] = defaultdict(list)
        self.bindings: dict[str, list[Binding]] = defaultdict(list)
        """The statements that set each variable, in their order. A parameter is a variable that may have none."""
        self.results: dict[str, list[Expr]] = defaultdict(list)
        """What each function returns."""
        self._read(self.tree.body, self.module.name, always_runs=True)

    def _read(self, statements: Sequence[ast.stmt], scope: str, always_runs: bool) -> None:
        for node in statements:
            if isinstance(node, Function | ast.ClassDef):
                self._read_definition(node, f"{scope}.{node.name}")
                continue
            if isinstance(node, ast.Global):
                self._globals.update(f"{scope}.{name}" for name in node.names)
            for target, value, replaces in _bound(node):
                name = f"{scope}.{target.id}" if isinstance(target, ast.Name) else self.name_of(target)
                is_own = isinstance(target, ast.Name) and name not in self._globals
                if name in self._globals:
                    name = f"{self.module.name}.{last_name(name)}"
                elif is_own and not isinstance(node, ast.Assign | ast.AnnAssign):
                    name = self.name_of(target) or name  # A function may add to its module's list.
                if name:
                    known, given = self.bindings[name], Expr(self, value)  # The key marks the name as this scope's.
                    if always_runs or not given.is_unpacked:  # If it may not run, it would only hide known values.
                        known.append(Binding(given, replaces and always_runs and is_own, _end(node)))
            if isinstance(node, ast.Return) and node.value:
                self.results[scope.removesuffix(LOCALS)].append(Expr(self, node.value))
            for block in ("body", "handlers", "cases", "orelse", "finalbody"):
                self._read(getattr(node, block, ()), scope, always_runs=False)

    def _read_definition(self, node: Function | ast.ClassDef, fullname: str) -> None:
        inner, end = fullname if isinstance(node, ast.ClassDef) else fullname + LOCALS, node.end_lineno or node.lineno
        self.definitions[fullname].append(Definition(self, fullname, node))
        self._scopes[node.lineno : end + 1] = [inner] * (end + 1 - node.lineno)
        for parameter, _ in parameters(node) if isinstance(node, Function) else ():
            self.bindings.setdefault(f"{inner}.{parameter.arg}", [])
        self._read(node.body, inner, always_runs=True)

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

    def function_at(self, line: int) -> str:
        """The innermost function that a line is in. Empty if there is none."""
        return self._scopes[line].rpartition(LOCALS)[0]

    @cached_property
    def blocks(self) -> dict[ast.expr, tuple[Block, ...]]:
        """The loops and functions around each expression, outermost first."""
        found = {}
        pending: list[tuple[ast.AST, tuple[Block, ...]]] = [(self.tree, ())]
        while pending:
            node, around = pending.pop()
            if isinstance(node, ast.expr):
                found[node] = around
            if isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp):
                pending += [(each, (*around, *node.generators[:at])) for at, each in enumerate(node.generators)]
                pending.append((node.elt, (*around, *node.generators)))
            elif isinstance(node, Function | ast.For):
                inside, body = (*around, node), set(node.body)
                pending += [(each, inside if each in body else around) for each in ast.iter_child_nodes(node)]
            else:
                pending += [(each, around) for each in ast.iter_child_nodes(node)]
        return found

    @cached_property
    def calls(self) -> list[Expr]:
        found = (node for node in self.blocks if isinstance(node, ast.Call))
        return [Expr(self, node) for node in sorted(found, key=lambda node: (node.lineno, node.col_offset))]

    @cached_property
    def _calls_by_word(self) -> dict[str, list[Expr]]:
        found = defaultdict(list)
        for call in self.calls:
            found[call.word].append(call)
        return found

    def calls_of(self, *words: str) -> list[Expr]:
        """The calls of whatever has one of these last names."""
        return [call for word in words for call in self._calls_by_word.get(word, ())]

    def all_definitions(self) -> Iterator[Definition]:
        return (each for namesakes in self.definitions.values() for each in namesakes)


def _end(node: ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def _bound(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr, bool]]:
    """The targets of a statement, each with its value, and whether that takes the place of the one before."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            yield from (each for pair in zip(targets, values, strict=True) for each in _assigned(*pair))
        case ast.Assign(targets, value):
            yield from (each for target in targets for each in _assigned(target, value))
        case ast.AnnAssign(target, value=ast.expr() as value):
            yield target, value, True
        case ast.AugAssign(target, ast.Add(), value):
            yield target, value, False
        case ast.Expr(ast.Call(ast.Attribute(target, name), [*_, value])) if name in _ADDERS:
            yield target, value, False
        case _ if type(node).__name__ == "TypeAlias":  # Python 3.11 has no such class.
            yield vars(node)["name"], vars(node)["value"], True


def _assigned(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr, bool]]:
    """What `_bound` gives for one target. Unpacking is not followed: see `Expr.is_unpacked`."""
    match target:
        case ast.Tuple(parts) | ast.List(parts):
            yield from (each for part in parts for each in _assigned(part, part))
        case ast.Starred(part):
            yield from _assigned(part, part)
        case _:
            yield target, value, True
