"""Which names a module's `__getattr__` serves, and which it refuses. No code is run.

The function is followed for one name at a time, through comparisons and lookups in the tables that its package spells
out. Where a condition is unknown, both ways are taken. It is followed first for a name that no table has, which shows
what happens to any other name, and which strings it is compared with. Those are the names to try.
"""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

from typeindex.model import runtime
from typeindex.model.paths import top_package
from typeindex.model.runtime import RuntimeName
from typeindex.model.secrets import is_credential
from typeindex.source.deprecations import is_warning
from typeindex.source.dunder_all import changed_by
from typeindex.source.names import imported_from, last_name
from typeindex.source.sources_on_disk import SourceModule, SourcesOnDisk, assigned_names

_UNKNOWN: Final[Any] = object()
"""A value that the source does not spell out."""
_OTHER_NAME: Final = "a_name_that_no_table_has"
_GAP: Final = "…"
"""Stands in a string for a part that is unknown."""
_MOST_STEPS: Final = 2_000
"""How many statements are followed for one name."""
_MOST_VALUES: Final = 1_000_000
"""How many expressions are worked out for one module."""
_LONGEST_TEXT: Final = 1_000
_DEEPEST_CALL: Final = 3
_LAST_NAME: Final = re.compile(r"\b[^\W\d]\w*\Z")


@dataclass
class _Scope:
    """The variables of one call. Its function's `outer` scope has the rest."""

    module: SourceModule
    variables: dict[str, Any] = field(default_factory=dict)
    outer: "_Scope | None" = None
    statement: ast.stmt | None = None
    """The statement of the module that is being followed, if this is no call."""


class _Function(NamedTuple):
    """A function, with the scope in which it was defined."""

    node: ast.FunctionDef
    scope: _Scope


class _End(NamedTuple):
    """One way in which a call ends: with a `value`, or with an `error` of that class, whose message is the value."""

    value: Any
    error: str | None = None


class _RaisedError(Exception):
    """An expression surely raises, in one of these ways."""

    def __init__(self, ends: Sequence[_End]) -> None:
        self.ends = ends


class _TooLongError(Exception):
    """The function is too long to follow."""


class _Answer(NamedTuple):
    """What `__getattr__` does for one name."""

    ways: int
    """In how many ways it may serve it."""
    warning: str
    error: str
    """The message of the last way in which it may refuse it. The earlier ones are under conditions that are unknown."""


def served_names(sources: SourcesOnDisk, module: SourceModule) -> list[RuntimeName]:
    """What a module's `__getattr__` does with each name that it singles out, and under `*` with any other."""
    follower = _Follower(sources)
    try:
        function = follower.global_value(module, "__getattr__")
        if not isinstance(function, _Function):
            raise _TooLongError
        usual = follower.answer(function, _OTHER_NAME)
        names = sorted({found[0] for text in follower.compared if (found := _LAST_NAME.search(text))} - {_OTHER_NAME})
        answers = {name: follower.answer(function, name) for name in names}
    except (_TooLongError, RecursionError):
        return [RuntimeName(runtime.ANY_OTHER, runtime.OPEN)]
    rows = [RuntimeName(runtime.ANY_OTHER, runtime.OPEN if usual.ways else runtime.REFUSED)]
    for name, answer in answers.items():
        warning, error = (text.replace(_OTHER_NAME, name) for text in (usual.warning, usual.error))
        # A name with an error of its own is refused, though a table that is unknown might have it.
        if answer.ways <= usual.ways and answer.error not in ("", error):
            rows.append(RuntimeName(name, runtime.REFUSED, answer.error))
        elif answer.ways and (answer.ways, answer.warning, answer.error) != (usual.ways, warning, error):
            rows.append(RuntimeName(name, runtime.SERVED, answer.warning))
        elif usual.ways and not answer.ways:
            rows.append(RuntimeName(name, runtime.REFUSED))
    return rows


class _Follower:
    """Follows functions, for values that are strings and tables of them."""

    def __init__(self, sources: SourcesOnDisk) -> None:
        self._sources = sources
        self._globals: dict[tuple[ast.stmt, str], Any] = {}
        self._changed: dict[str, set[str]] = {}
        self.compared: set[str] = set()
        """The strings that a value was compared with, or looked up among."""
        self._warnings: list[str] = []
        self._steps = self._values = self._depth = self._doubts = self._unknown_items = 0

    def answer(self, function: _Function, name: str) -> _Answer:
        self._warnings, self._steps = [], 0
        ends = self._call(function, [name], {})
        errors = (end.value for end in reversed(ends) if end.error and isinstance(end.value, str))
        return _Answer(sum(end.error is None for end in ends), next(iter(self._warnings), ""), next(errors, ""))

    # Names

    def global_value(self, module: SourceModule, name: str, reader: ast.stmt | None = None) -> Any:
        """A global's value after the import, or for the statement `reader`. A credential's must not reach a note."""
        if name == "__name__":
            return module.name
        if module.name not in self._changed:
            self._changed[module.name] = {each for node in ast.walk(module.tree) for each in _filled_by(node)}
        statement = module.binding_of(name, reader)
        if statement is None or name in self._changed[module.name] or is_credential(name):
            return _UNKNOWN
        if (statement, name) not in self._globals:
            self._globals[statement, name] = _UNKNOWN  # Ends a circle.
            scope = _Scope(module, statement=None if isinstance(statement, ast.FunctionDef) else statement)
            if self._block([statement], scope, []) and name in scope.variables:
                self._globals[statement, name] = self._variable(name, scope)
        return self._globals[statement, name]

    def _variable(self, name: str, scope: _Scope) -> Any:
        if name not in scope.variables:
            outer = scope.outer
            return self._variable(name, outer) if outer else self.global_value(scope.module, name, scope.statement)
        value = scope.variables[name]
        if isinstance(value, ast.ImportFrom):
            origin = imported_from(value, scope.module.name, scope.module.is_package)
            module = self._sources.get(origin) if top_package(origin) == top_package(scope.module.name) else None
            taken = next(alias.name for alias in value.names if name == (alias.asname or alias.name))
            return self.global_value(module, taken) if module else _UNKNOWN
        return value

    # Statements

    def _call(self, function: _Function, args: Sequence[Any], keywords: Mapping[str, Any]) -> list[_End]:
        declared = function.node.args
        positional = [parameter.arg for parameter in (*declared.posonlyargs, *declared.args)]
        names = [node.arg for node in ast.walk(declared) if isinstance(node, ast.arg)]
        variables = dict.fromkeys(names, _UNKNOWN) | dict(zip(positional, args, strict=False)) | dict(keywords)
        ends: list[_End] = []
        self._depth += 1
        try:
            goes_on = self._block(function.node.body, _Scope(function.scope.module, variables, function.scope), ends)
        finally:
            self._depth -= 1
        return [*ends, _End(None)] if goes_on else ends

    def _block(self, body: Sequence[ast.AST], scope: _Scope, ends: list[_End]) -> bool:
        """Follows statements, and adds the ways in which they end the call. Tells whether it may go on after them."""
        try:
            return all(self._run(statement, scope, ends) for statement in body)
        except _RaisedError as raised:
            ends += raised.ends
            return False

    def _maybe(self, bodies: Sequence[Sequence[ast.AST]], scope: _Scope, ends: list[_End]) -> bool:
        """Follows blocks of which any one may run. A variable on which they differ is unknown afterwards."""
        self._doubts += 1
        scopes = [_Scope(scope.module, dict(scope.variables), scope.outer) for _ in bodies]
        left = [own.variables for body, own in zip(bodies, scopes, strict=True) if self._block(body, own, ends)]
        self._doubts -= 1
        for name in {name for variables in left for name in variables}:
            first, *others = (variables.get(name, _UNKNOWN) for variables in left)
            scope.variables[name] = first if all(other is first for other in others) else _UNKNOWN
        return bool(left)

    def _run(self, statement: ast.AST, scope: _Scope, ends: list[_End]) -> bool:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooLongError
        match statement:
            case ast.Return(value=value):
                ends.append(_End(value and self._value(value, scope)))
            case ast.Raise(exc=ast.Call(func=error, args=[message, *_])):
                ends.append(_End(self._value(message, scope), last_name(error)))
            case ast.Raise(exc=error):
                ends.append(_End(None, last_name(getattr(error, "func", error) or ast.Name("Exception"))))
            case ast.If(test=test, body=body, orelse=orelse):
                holds = _truth(self._value(test, scope))
                if holds is _UNKNOWN:
                    return self._maybe([body, orelse], scope, ends)
                return self._block(body if holds else orelse, scope, ends)
            case ast.Try():
                return self._try(statement, scope, ends)
            case ast.For() | ast.While() | ast.With() | ast.Match():
                scope.variables |= dict.fromkeys(assigned_names(statement), _UNKNOWN)
                blocks = (
                    [case.body for case in statement.cases] if isinstance(statement, ast.Match) else [statement.body]
                )
                return self._maybe([*blocks, getattr(statement, "orelse", [])], scope, ends)
            case _:
                self._bind(statement, scope)
                return True
        return False

    def _try(self, statement: ast.Try, scope: _Scope, ends: list[_End]) -> bool:
        tried: list[_End] = []
        unknown_items = self._unknown_items
        ways: list[Sequence[ast.AST]] = [statement.orelse] if self._block(statement.body, scope, tried) else []
        # What is not followed may raise too, unless the block is a plain lookup in a table that is known.
        may_raise = any(isinstance(node, ast.Call | ast.Import | ast.ImportFrom) for node in _walk(statement.body))
        may_raise |= self._unknown_items > unknown_items
        for handler in statement.handlers:
            caught = {
                last_name(node)
                for node in ast.walk(handler.type or ast.Name("Exception"))
                if isinstance(node, ast.expr)
            }
            own = [end for end in tried if end.error and not caught.isdisjoint((end.error, "Exception"))]
            tried = [end for end in tried if end not in own]
            ways += [handler.body] if own or may_raise else []
        ends += tried
        return self._block(ways[0], scope, ends) if len(ways) == 1 else self._maybe(ways, scope, ends)

    def _bind(self, statement: ast.AST, scope: _Scope) -> None:
        match statement:
            case ast.FunctionDef(name=name):
                scope.variables[name] = _Function(statement, scope)
            case ast.ImportFrom(names=aliases):  # It is followed only if the name is used.
                scope.variables |= {alias.asname or alias.name: statement for alias in aliases}
            case ast.Import(names=aliases):
                scope.variables |= {alias.asname or top_package(alias.name): _UNKNOWN for alias in aliases}
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._value(value, scope), scope)
            case ast.Expr(value=value):
                self._value(value, scope)
            case _:
                scope.variables |= dict.fromkeys(assigned_names(statement), _UNKNOWN)
        scope.variables |= {
            name: _UNKNOWN for node in _walk([statement]) for name in _filled_by(node) if name in scope.variables
        }

    def _assign(self, target: ast.expr, value: Any, scope: _Scope) -> None:
        if isinstance(target, ast.Name):
            scope.variables[target.id] = _UNKNOWN if is_credential(target.id) else value
        elif isinstance(target, ast.Tuple) and isinstance(value, list) and len(value) == len(target.elts):
            for part, item in zip(target.elts, value, strict=True):
                self._assign(part, item, scope)
        else:
            scope.variables |= dict.fromkeys(assigned_names(target), _UNKNOWN)

    # Expressions

    def _value(self, node: ast.expr, scope: _Scope) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise _TooLongError
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return self._variable(name, scope)
            case ast.NamedExpr(target=target, value=inner):
                self._assign(target, value := self._value(inner, scope), scope)
                return value
            case ast.JoinedStr(values=parts):
                texts = (
                    self._value(getattr(p, "value", p) if isinstance(p, ast.FormattedValue) else p, scope)
                    for p in parts
                )
                return _short("".join(text if isinstance(text, str) else _GAP for text in texts))
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return [self._value(item, scope) for item in items]
            case ast.Dict(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                return _as_dict([[self._value(k, scope) if k else _UNKNOWN, self._value(v, scope)] for k, v in pairs])
            case ast.DictComp() | ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehension(node, scope)
            case ast.Attribute(value=ast.Subscript(value=modules), attr="__dict__") if last_name(modules) == "modules":
                return {}  # `__getattr__` is asked only for what its module lacks.
            case ast.Subscript(value=owner, slice=key):
                return self._item(self._value(owner, scope), self._value(key, scope))
            case ast.Call():
                return self._result(node, scope)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp():
                return self._condition(node, scope)
        return _UNKNOWN

    def _comprehension(self, node: ast.DictComp | ast.ListComp | ast.SetComp | ast.GeneratorExp, scope: _Scope) -> Any:
        loop, *further = node.generators
        table, items = self._value(loop.iter, scope), []
        if further or loop.ifs or not isinstance(table, list | dict):
            return _UNKNOWN
        for item in table:
            self._assign(loop.target, item, own := _Scope(scope.module, outer=scope))
            parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            items.append([self._value(part, own) for part in parts])
        return _as_dict(items) if isinstance(node, ast.DictComp) else [item for (item,) in items]

    def _condition(self, node: ast.expr, scope: _Scope) -> Any:
        match node:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _negated(_truth(self._value(operand, scope)))
            case ast.BoolOp(op=operator, values=operands):
                deciding, is_known = isinstance(operator, ast.Or), True
                for operand in operands:
                    if _truth(value := self._value(operand, scope)) is deciding:
                        return value if is_known else deciding
                    is_known &= _truth(value) is not _UNKNOWN
                return value if is_known else _UNKNOWN
            case ast.Compare(left=left, ops=[operator], comparators=[right]):
                one, other = self._value(left, scope), self._value(right, scope)
                if isinstance(operator, ast.In | ast.NotIn):
                    holds = self._has(other, one)
                elif isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
                    holds = (
                        self._has([other], one) if not isinstance(one, list | dict) else other is not None and _UNKNOWN
                    )
                else:
                    return _UNKNOWN
                return _negated(holds) if isinstance(operator, ast.NotIn | ast.NotEq | ast.IsNot) else holds
        return _UNKNOWN

    def _has(self, table: Any, key: Any) -> Any:
        if not isinstance(table, dict | list) or not _is_known(key):
            return _UNKNOWN
        self.compared.update(each for each in (*table, key) if isinstance(each, str))
        return key in table or (not all(map(_is_known, table)) and _UNKNOWN)

    def _item(self, table: Any, key: Any) -> Any:
        if isinstance(table, dict) and (has := self._has(table, key)) is not _UNKNOWN:
            if not has:
                raise _RaisedError([_End(None, "KeyError")])
            return table[key]
        if isinstance(table, list) and key in range(len(table)):
            return table[key]
        self._unknown_items += 1
        return _UNKNOWN

    def _result(self, call: ast.Call, scope: _Scope) -> Any:
        name, args = last_name(call.func), [self._value(argument, scope) for argument in call.args]
        owner = self._value(call.func.value, scope) if isinstance(call.func, ast.Attribute) else _UNKNOWN
        if is_warning(call) and not self._doubts:
            self._warnings.append(next((text for text in args if isinstance(text, str) and " " in text), _GAP))
        match name, owner, args:
            case "globals", _, []:
                return {}
            case ("frozenset" | "set" | "tuple" | "list", _, [list() | dict() as table]) | (
                "keys",
                dict() as table,
                [],
            ):
                return list(table)
            case "get", dict(), [key, *default] if (has := self._has(owner, key)) is not _UNKNOWN:
                return owner[key] if has else next(iter(default), None)
            case "format", str(), _:
                return _formatted(owner, args, {each.arg: self._value(each.value, scope) for each in call.keywords})
        function = self._value(call.func, scope) if isinstance(call.func, ast.Name) else None
        if not isinstance(function, _Function) or self._depth >= _DEEPEST_CALL or function.node.decorator_list:
            return _UNKNOWN
        keywords = {each.arg: self._value(each.value, scope) for each in call.keywords if each.arg}
        ends = self._call(function, args, keywords)
        if not (results := [end.value for end in ends if end.error is None]):
            raise _RaisedError(ends)
        return results[0] if all(result is results[0] for result in results) else _UNKNOWN


def _walk(body: Sequence[ast.AST]) -> Iterator[ast.AST]:
    return (node for statement in body for node in ast.walk(statement))


def _filled_by(node: ast.AST) -> list[str]:
    """The variables whose table a node may change in place."""
    match node:
        case ast.Attribute(value=ast.Name(id=name), attr="setdefault") | ast.Global(names=[name]):
            return [name]
        case ast.Subscript() | ast.Attribute():
            return changed_by(node)
    return []


def _formatted(template: str, args: Sequence[Any], keywords: Mapping[str | None, Any]) -> str:
    unused = iter(args)

    def filled(field: re.Match[str]) -> str:
        value = keywords.get(field[1]) if field[1] else next(unused, None)
        return value if isinstance(value, str) else _GAP

    return _short(re.sub(r"\{(\w*)[^{}]*\}", filled, template))


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + _GAP


def _as_dict(pairs: Sequence[Sequence[Any]]) -> Any:
    if not all(_is_known(key) for key, _ in pairs):
        return _UNKNOWN
    return {key: _UNKNOWN if is_credential(str(key)) else value for key, value in pairs}


def _is_known(value: Any) -> bool:
    return value is None or isinstance(value, int) or (isinstance(value, str) and _GAP not in value)


def _truth(value: Any) -> Any:
    return _UNKNOWN if value is _UNKNOWN else bool(value)


def _negated(truth: Any) -> Any:
    return _UNKNOWN if truth is _UNKNOWN else not truth
