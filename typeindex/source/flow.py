"""Finds the expressions that one file binds to a credential, and the strings and variables that make them up."""

import ast
import codecs
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Final, NamedTuple

from typeindex.model.secrets import DEFAULTS, LOOKUPS, is_credential, is_section, names_credential
from typeindex.source.bindings import Def, parameter_defaults
from typeindex.source.excerpts import parse_what_can_be
from typeindex.source.names import imported_from, imported_names, last_name

_CONVERSIONS: Final = frozenset(
    {
        "str",
        "bytes",
        "bytearray",
        "fromhex",
        "unhexlify",
        "a2b_hex",
        "a2b_base64",
        "dedent",
        "decrypt",
        "field",
        "Field",
    }
)
_CODECS: Final = ("encode", "decode")
_METHODS_OF_STRINGS: Final = frozenset(
    {*_CODECS, "strip", "lstrip", "rstrip", "lower", "upper", "replace", "hex", "get_secret_value"}
)
_SETTINGS_OBJECTS: Final = ("env", "config")
"""Any method of an object with one of these names looks up a setting, and takes a default second."""
_TAKE_NO_VALUE: Final = ("Path", "Field", "Column", "Var", "Type", "Error", "Exception")
"""The endings of the names of classes that take a place, a label or a message, and no secret."""
_DESCRIBE_A_VALUE: Final = ("Doc", "Pattern", "AliasChoices", "AliasPath")
"""The classes that, in an annotation, take something other than a default."""
_SETTERS: Final = LOOKUPS | {
    "setattr",
    "getattr",
    "patch",
    "object",
    "setitem",
    "add_header",
    "putheader",
    "set_header",
}
"""The functions whose last argument is a value for what the one before it names."""
_VALUE_KEYWORDS: Final = DEFAULTS | {"default_factory", "new", "const"}
_COMMON_WORDS: Final = ("token", "auth")
"""Credentials' names that, alone, most often mean a parser's token, or a package or a section."""
_SETS_ATTRIBUTE: Final = re.compile(rb"self\.\w++(?::[^=\n]{1,80}+| )= ?[^\n'\"]{0,200}+(?:['\"]|(?<=\()\n)")
"""Matches the assignment of a string to `self`, which another function may read."""


class Scope(NamedTuple):
    """Where an expression stands."""

    prefixes: tuple[str, ...] = ("",)
    """What the paths of the variables that it sees start with, the innermost first."""
    class_path: str | None = None


class Value(NamedTuple):
    """An expression, with the paths of the variables that it is assigned to."""

    node: ast.expr
    scope: Scope
    targets: tuple[str, ...] = ()


class ModuleFlow:
    """The assignments and the credentials of one file."""

    def __init__(self, module: str, is_package: bool, source: bytes, lines: Sequence[int] | None) -> None:
        """Parses a file. Only the functions that have one of the `lines` are sure to be read; None stands for all."""
        self.module, self._is_package, self._lines = module, is_package, lines
        self._source = source
        self._tree = parse_what_can_be(source, self._is_wanted)
        self.assigned: dict[str, list[Value]] = defaultdict(list)
        """The values of each variable, by its path, such as `Box.size` or `f.<locals>.x`.

        A parameter is assigned its default.
        """
        self.finals: dict[str, Value] = {}
        self.star_imports: list[str] = []
        self._expressions: list[Value] = []
        """The outermost expressions on the lines that were asked for."""
        self._in_annotations: list[Value] = []
        self._visit_statements()

    @cached_property
    def imports(self) -> dict[str, str]:
        return imported_names(self._tree, self.module, self._is_package)

    def _visit_statements(self) -> None:
        """Visits all statements in source order, and without recursion, since a chain of `elif`s may be long."""
        pending: list[tuple[ast.AST, Scope]] = [(self._tree, Scope())]
        while pending:
            node, scope = pending.pop()
            inner = scope
            for annotation in _annotations_of_credential(node):
                self._in_annotations += (Value(call, scope) for call in _calls_in_annotation(annotation))
            if isinstance(node, Def | ast.ClassDef):
                inner = self._enter(node, scope)
            elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
                self._assign(node, scope)
            elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                self.star_imports.append(imported_from(node, self.module, self._is_package))
            for child in reversed(list(ast.iter_child_nodes(node))):
                if isinstance(child, ast.expr):
                    self._expressions += [Value(child, scope)] if self._is_on_lines(child) else []
                else:
                    pending.append((child, inner if isinstance(child, ast.stmt) else scope))

    def _is_wanted(self, function: bytes, first: int, last: int) -> bool:
        return self._has_line(first, last) or b"def __init__" in function or bool(_SETS_ATTRIBUTE.search(function))

    def _has_line(self, first: int, last: int) -> bool:
        return self._lines is None or bisect_left(self._lines, first) < bisect_left(self._lines, last + 1)

    def _is_on_lines(self, node: ast.AST) -> bool:
        first = getattr(node, "lineno", None)
        return first is None or self._has_line(first, getattr(node, "end_lineno", first))

    def _nodes(self) -> Iterator[tuple[ast.AST, Scope]]:
        """All nodes of the expressions on the lines that were asked for."""
        for expression, scope, _ in self._expressions:
            pending: list[ast.AST] = [expression]
            for node in pending:
                yield node, scope
                pending += filter(self._is_on_lines, ast.iter_child_nodes(node))

    def _enter(self, node: Def | ast.ClassDef, scope: Scope) -> Scope:
        path = scope.prefixes[0] + node.name
        if isinstance(node, ast.ClassDef):
            return Scope((f"{path}.", *scope.prefixes), path)
        prefix = f"{path}.<locals>."
        for parameter in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            self.assigned[prefix + parameter.arg] = []
        for name, default in parameter_defaults(node.args):
            self.assigned[prefix + name] = [Value(default, scope, (prefix + name,))]
        outer = (each for each in scope.prefixes if each != f"{scope.class_path}.")
        return Scope((prefix, *outer), scope.class_path)

    def _assign(self, node: ast.Assign | ast.AnnAssign | ast.AugAssign, scope: Scope) -> None:
        targets: dict[ast.expr, list[str]] = defaultdict(list)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            for part, item in _paired(target, node.value) if node.value else ():
                targets[item].append(_path_of(part, scope))
        for item, paths in targets.items():
            value = Value(item, scope, tuple(paths))
            for path in paths:
                self.assigned[path].append(value)
                if isinstance(node, ast.AnnAssign) and _is_final(node.annotation):
                    self.finals[path] = value

    def credentials(self) -> Iterator[Value]:
        """The expressions that the file binds to a credential's name, on the lines that were asked for."""
        for path, values in self.assigned.items():
            if is_credential(path.rpartition(".")[2]):
                yield from values
        yield from self._in_annotations
        yield from (Value(bound, scope) for node, scope in self._nodes() for bound in _bound_by(node))

    def variable(self, node: ast.expr, scope: Scope) -> str | None:
        """The full name that `a.b` stands for. None for any other expression."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        if node.id in ("self", "cls") and scope.class_path:
            start = f"{self.module}.{scope.class_path}"
        elif paths := [each + node.id for each in scope.prefixes if each + node.id in self.assigned]:
            start = f"{self.module}.{paths[0]}"
        else:
            start = self.imports.get(node.id, f"{self.module}.{node.id}")
        return ".".join([start, *reversed(attributes)])

    def argument(self, line: int, column: int, place: int | str) -> Value | None:
        """An argument, by its position or keyword, of the call whose callee ends there. Columns count from 0."""
        return self._arguments.get((line, column, place))

    @cached_property
    def _arguments(self) -> dict[tuple[int | None, int | None, int | str | None], Value]:
        return {
            (call.func.end_lineno, self._end_column(call.func), place): Value(argument, scope)
            for call, scope in self._nodes()
            if isinstance(call, ast.Call)
            for place, argument in (*enumerate(call.args), *((each.arg, each.value) for each in call.keywords))
        }

    def _end_column(self, node: ast.expr) -> int:
        """The column at which a node ends, in characters, as an occurrence has it. `ast` counts bytes."""
        line = self._source_lines[(node.end_lineno or node.lineno) - 1]
        return len(line[: node.end_col_offset].decode(errors="replace"))

    @cached_property
    def _source_lines(self) -> list[bytes]:
        return self._source.removeprefix(codecs.BOM_UTF8).splitlines()

    @cached_property
    def strings_by_line(self) -> dict[int, list[ast.expr]]:
        strings = defaultdict(list)
        for node, _ in self._nodes():
            if isinstance(node, ast.expr) and string_of(node) is not None:
                strings[node.lineno].append(node)
        return strings


def string_of(node: ast.AST) -> str | None:
    """The string of a literal. Bytes are read as Latin-1."""
    value = node.value if isinstance(node, ast.Constant) else None
    return value.decode("latin-1") if isinstance(value, bytes) else value if isinstance(value, str) else None


def _is_final(annotation: ast.expr) -> bool:
    bare = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return last_name(bare) == "Final" or "Final" in (string_of(bare) or "")


def _paired(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    if not isinstance(target, ast.Tuple | ast.List):
        yield target, value
    elif isinstance(value, ast.Tuple | ast.List):
        for part, item in zip(target.elts, value.elts, strict=False):
            yield from _paired(part, item)


def _path_of(target: ast.expr, scope: Scope) -> str:
    """The path of the variable that an assignment's target is.

    An item or an attribute of another object gets a path that no expression names, and that ends in its own name.
    """
    if isinstance(target, ast.Name):
        return scope.prefixes[0] + target.id
    if isinstance(target, ast.Attribute) and last_name(target.value) in ("self", "cls") and scope.class_path:
        return f"{scope.class_path}.{target.attr}"
    return f"<{target.lineno}:{target.col_offset}>.{_name_of(target)}"


def _name_of(node: ast.expr) -> str:
    """The name of a variable, an attribute, or an item such as `config["password"]` and `config.get("password")`."""
    if isinstance(node, ast.Call) and last_name(node.func) in LOOKUPS and node.args:
        return string_of(node.args[0]) or ""
    return string_of(node.slice) or "" if isinstance(node, ast.Subscript) else last_name(node)


def _spells_credential(node: ast.expr | None) -> bool:
    return node is not None and (string := string_of(node)) is not None and names_credential(repr(string[-80:]))


def _is_flag(node: ast.expr) -> bool:
    return (string_of(node) or "").startswith("--")


def _is_label(node: ast.expr) -> bool:
    """Whether it is a string that reads as a sentence, an option, a path or a credential's name."""
    string = string_of(node) or ""
    is_name = string.replace("_", "").replace("-", "").isalpha() and is_credential(string)
    return is_name or " " in string.strip() or string.startswith(("-", "/", "./", "~/"))


def _annotations_of_credential(node: ast.AST) -> list[ast.expr]:
    """The types that a parameter, a variable, a function or an alias with a credential's name is given."""
    match node:
        case (
            ast.arg(arg=name, annotation=annotation)
            | ast.FunctionDef(name=name, returns=annotation)
            | ast.AsyncFunctionDef(name=name, returns=annotation)
        ):
            return [annotation] if annotation and is_credential(name) else []
        case ast.AnnAssign(target=target, annotation=annotation, value=value):
            return [annotation, *_annotated_in(value)] if is_credential(last_name(target)) else []
        case ast.Assign(targets=targets, value=value):
            return _annotated_in(value) if any(is_credential(last_name(each)) for each in targets) else []
        case _ if type(node).__name__ == "TypeAlias":  # Python 3.11 has no class for a `type` statement.
            return _annotated_in(vars(node)["value"]) if is_credential(vars(node)["name"].id) else []
    return []


def _annotated_in(value: ast.expr | None) -> list[ast.expr]:
    """Each `Annotated[...]` in a value, under whatever name, and the constants, which may quote one."""
    parts = ast.walk(value) if value else ()
    return [
        part
        for part in parts
        if isinstance(part, ast.Constant) or (isinstance(part, ast.Subscript) and isinstance(part.slice, ast.Tuple))
    ]


def _calls_in_annotation(annotation: ast.expr) -> Iterator[ast.Call]:
    """They may give a credential's default, as in `Annotated[str, Field("abc")]`, also if that is quoted."""
    for part in ast.walk(annotation):
        if isinstance(part, ast.Call) and last_name(part.func) not in _DESCRIBE_A_VALUE:
            yield part
        elif isinstance(part, ast.Constant) and isinstance(part.value, str) and "Annotated[" in part.value:
            with suppress(SyntaxError, ValueError):
                quoted = ast.parse(part.value.strip(), mode="eval").body
                yield from _calls_in_annotation(ast.increment_lineno(quoted, part.lineno - 1))


def _bound_by(node: ast.AST) -> Iterator[ast.expr]:
    """What a part of an expression binds to a credential's name."""
    match node:
        case ast.keyword(arg=name, value=value) | ast.NamedExpr(target=ast.Name(id=name), value=value):
            if is_credential(name):
                yield value
        case ast.Lambda():
            yield from (default for name, default in parameter_defaults(node.args) if is_credential(name))
        case ast.Dict():
            yield from (value for key, value in zip(node.keys, node.values, strict=True) if _spells_credential(key))
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            names = [is_credential(name) and name.lower() != "token" for name in map(_name_of, (left, right))]
            if isinstance(operator, ast.Eq | ast.NotEq):
                yield from (other for other, is_named in zip((right, left), names, strict=True) if is_named)
            elif names[0] and isinstance(right, ast.Tuple | ast.List | ast.Set):
                yield right
        case ast.Call():
            if any(map(_spells_credential, node.args)):
                yield from (each.value for each in node.keywords if each.arg in _VALUE_KEYWORDS)
            method = last_name(node.func)
            is_setting = method in _SETTERS and len(node.args) > 1 and _spells_credential(node.args[-2])
            if is_setting and not is_section(method, *(repr(string_of(each)) for each in node.args[-2:])):
                yield node.args[-1]
            yield from _after_options(node.args)
        case ast.List() | ast.Tuple():
            yield from _after_options(node.elts)
            for pair in node.elts:
                if isinstance(pair, ast.Tuple) and len(pair.elts) == 2 and _spells_credential(pair.elts[0]):
                    key = (string_of(pair.elts[0]) or "").lower()
                    if key == "authorization" or not (key in _COMMON_WORDS or _is_label(pair.elts[1])):
                        yield pair.elts[1]


def _after_options(items: Sequence[ast.expr]) -> Iterator[ast.expr]:
    """What follows `--password` in a command line."""
    for option, value in pairwise(items):
        is_option = (name := string_of(option) or "").startswith("--") and not name.startswith("--no-")
        if is_option and _spells_credential(option) and not _is_label(value):
            yield value


def ingredients(node: ast.expr) -> Iterator[ast.expr]:
    """The literals and the variables that an expression's value may be made of. A key that is looked up is none."""
    pending = [node]
    while pending:
        match node := pending.pop():
            case ast.Constant() | ast.Name() | ast.Attribute():
                yield node
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.JoinedStr(parts):
                is_format = isinstance(node, ast.JoinedStr)
                pending += [part for part in parts if not (is_format and isinstance(part, ast.Constant))]
            case ast.BoolOp(values=parts) | ast.Dict(values=parts):
                pending += parts
            case ast.IfExp(body=one, orelse=other) | ast.BinOp(one, ast.Add(), other):
                pending += [one, other]
            case (
                ast.BinOp(_, ast.Mod(), part)
                | ast.FormattedValue(part)
                | ast.Starred(part)
                | ast.Await(part)
                | ast.NamedExpr(_, part)
                | ast.Lambda(_, part)
                | ast.Subscript(part, ast.Slice())
            ):
                pending.append(part)
            case ast.Call():
                pending += _handed_on(node)


def _handed_on(call: ast.Call) -> Iterator[ast.expr]:
    """The parts of a call that its result may be: a default, or what is converted or wrapped."""
    name = last_name(call.func)
    receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
    yield from (each.value for each in call.keywords if each.arg in _VALUE_KEYWORDS)
    if receiver and name in _METHODS_OF_STRINGS and last_name(receiver) not in ("codecs", "str", "bytes"):
        yield receiver
    elif name in LOOKUPS or (receiver and last_name(receiver) in _SETTINGS_OBJECTS) or name == "cast":
        yield from call.args[1:2]
    elif name == "getattr":
        yield from call.args[2:]
    elif name == "format":
        yield from call.args
    elif name in _CONVERSIONS or name.endswith(_CODECS):
        yield from call.args[:1]
    elif name.startswith("Secret") or name == "dict":
        yield from (*call.args, *(each.value for each in call.keywords))
    elif _may_wrap(name):
        is_option = name == "Option" or any(map(_is_flag, call.args[1:]))  # Its default comes first.
        wraps_last = len(call.args) == 1 or is_credential(name)
        given = [*(call.args[:1] if is_option else ()), *(call.args[-1:] if wraps_last else ())]
        yield from (each for each in dict.fromkeys(given) if not _is_label(each))


def may_hand_on(callee: str, position: int, keyword: str | None) -> bool:
    """Whether this argument of a call may be part of its value. Only the callee's last name is known.

    It errs toward true, so that a secret stays hidden: it holds for more arguments than `ingredients` follows.
    An operand is an argument of a special method.
    """
    if callee in ("format", "dict") or callee.startswith(("Secret", "__")):
        return True
    if keyword:
        return keyword in _VALUE_KEYWORDS
    return position > 0 or callee in _CONVERSIONS or callee.endswith(_CODECS) or _may_wrap(callee)


def _may_wrap(callee: str) -> bool:
    """Whether it is named like a class that may hold a credential."""
    return callee[:1].isupper() and callee != "Token" and not callee.endswith(_TAKE_NO_VALUE)
