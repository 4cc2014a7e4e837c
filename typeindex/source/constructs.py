"""Lists a source file's statements and comments, and the expressions that steer the flow or build a value."""

import ast
import re
from collections.abc import Iterator
from importlib.util import decode_source
from typing import Final, NamedTuple

from typeindex.model.constructs import COMMENT, EXPRESSIONS, MARKERS, Construct
from typeindex.source.bindings import PARSE_ERRORS, Def, parse
from typeindex.source.suppressions import comments_in

_EXPRESSIONS: Final = frozenset(getattr(ast, name) for name in EXPRESSIONS)
_CLAUSES: Final = (ast.stmt, ast.ExceptHandler, ast.match_case)
_LEAVES: Final = frozenset({ast.Name, ast.Constant, ast.alias})
_FIELDS_WITHOUT_CODE: Final = frozenset({"ctx", "op", "ops"})
_BLOCKS: Final = frozenset({"body", "orelse", "finalbody"})
_MARKER: Final = re.compile(rf"\b(?:{'|'.join(MARKERS)})\b")
_DIRECTIVE: Final = re.compile(r"#\s*(?:(fmt|isort|pragma|pylint)\s*:|(nosec)\b)")


class _Place(NamedTuple):
    """Where a node stands."""

    parent: int | None = None
    part: str | None = None
    function: str | None = None
    function_line: int | None = None
    depth: int = 0
    classes: str = ""
    """The path of the classes around the outermost function, with a dot after each."""


def find_constructs(source: bytes) -> list[Construct] | None:
    """Gives a file's constructs, each after its parent. None if this Python cannot parse the file."""
    try:
        tree, text = parse(source), decode_source(source)
    except PARSE_ERRORS:
        return None
    lines = text.split("\n")
    finder = _Finder(lines)
    finder.walk(tree)
    return [*finder.found, *_comments(text, _functions_by_line(lines, finder.found))]


class _Finder:
    def __init__(self, lines: list[str]) -> None:
        self.found: list[Construct] = []
        self._lines = lines
        self._docstrings: set[ast.AST] = set()
        self._passed_to: dict[ast.AST, str | None] = {}

    def walk(self, tree: ast.Module) -> None:
        self._note_docstring(tree)
        pending: list[tuple[ast.AST, _Place]] = [(node, _Place()) for node in reversed(tree.body)]
        while pending:
            node, place = pending.pop()
            if type(node) in _EXPRESSIONS or isinstance(node, _CLAUSES):
                children = list(self._add(node, place))
            else:
                if type(node) is ast.Call:
                    self._note_arguments(node)
                children = [(child, place) for field in node._fields for child in _children(node, field)]
            pending += reversed(children)

    def _add(self, node: ast.AST, place: _Place) -> Iterator[tuple[ast.AST, _Place]]:
        """Adds a construct, and gives its children."""
        if isinstance(node, Def) and place.function is None:
            place = place._replace(function=place.classes + node.name)
        is_elif = self._is_elif(node)
        place = place._replace(depth=place.depth - 1) if is_elif else place
        line, end_line = _lines_of(node)
        body = getattr(node, "body", None)
        self.found.append(
            Construct(
                line,
                end_line,
                type(node).__name__,
                "elif" if is_elif else self._detail(node),
                place.parent,
                place.part,
                place.function,
                place.function_line,
                place.depth,
                len(body) if isinstance(body, list) else None,
                self._passed_to.get(node),
            )
        )
        if isinstance(node, Def | ast.ClassDef):
            self._note_docstring(node)
        number = len(self.found) - 1
        for field in node._fields:
            if children := _children(node, field):
                inner = _inside(node, field, place)._replace(parent=number, part=field)
                yield from ((child, inner) for child in children)

    def _note_docstring(self, node: ast.Module | ast.ClassDef | Def) -> None:
        if ast.get_docstring(node, clean=False) is not None:
            self._docstrings.add(node.body[0])

    def _note_arguments(self, call: ast.Call) -> None:
        for argument in (*call.args, *(keyword.value for keyword in call.keywords if keyword.arg)):
            if type(argument) in _EXPRESSIONS:
                self._passed_to[argument] = _written_name(call.func)

    def _is_elif(self, node: ast.AST) -> bool:
        return isinstance(node, ast.If) and self._lines[node.lineno - 1].lstrip().startswith("elif")

    def _detail(self, node: ast.AST) -> str | None:
        match node:
            case ast.Expr(value=value):
                return "docstring" if node in self._docstrings else type(value).__name__
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return node.name
            case ast.Raise(exc=None) | ast.Return(value=None) | ast.ExceptHandler(type=None):
                return "bare"
            case ast.Raise():
                return "from" if node.cause else "plain"
            case ast.ExceptHandler(type=ast.expr() as caught):
                classes = caught.elts if isinstance(caught, ast.Tuple) else [caught]
                return ", ".join(_written_name(each) or "?" for each in classes)
            case ast.Import():
                return ", ".join(alias.name for alias in node.names)
            case ast.ImportFrom():
                return "." * node.level + (node.module or "")
            case ast.Global() | ast.Nonlocal():
                return ", ".join(node.names)
            case ast.BoolOp():
                return type(node.op).__name__.lower()
        return None


def _children(node: ast.AST, field: str) -> list[ast.AST]:
    """The nodes in one field that may hold a construct."""
    if field in _FIELDS_WITHOUT_CODE:
        return []
    value = getattr(node, field, None)
    if field == "format_spec" and value:  # It is a JoinedStr to `ast`, and no f-string of its own.
        value = value.values
    items = value if isinstance(value, list) else (value,)
    return [item for item in items if isinstance(item, ast.AST) and type(item) not in _LEAVES]


def _inside(node: ast.AST, field: str, place: _Place) -> _Place:
    """The place of what one field of a construct holds."""
    if field not in _BLOCKS:
        return place
    if isinstance(node, Def | ast.Lambda):
        return place._replace(function_line=node.lineno, depth=0)
    if isinstance(node, ast.ClassDef):
        return place._replace(classes=f"{place.classes}{node.name}.")
    return place if isinstance(node, ast.expr) else place._replace(depth=place.depth + 1)


def _lines_of(node: ast.AST) -> tuple[int, int]:
    first, last = (node.pattern, node.body[-1]) if isinstance(node, ast.match_case) else (node, node)
    return getattr(first, "lineno", 0), getattr(last, "end_lineno", 0)


def _written_name(node: ast.expr) -> str | None:
    """A dotted name, from where its last call or other expression ends: `info` for `get_logger().info`."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join(reversed([*parts, node.id] if isinstance(node, ast.Name) else parts)) or None


def _functions_by_line(lines: list[str], constructs: list[Construct]) -> dict[int, Construct]:
    """The innermost `def` of each line. It also has the comments after it that are indented like its body."""
    functions: dict[int, Construct] = {}
    for each in (each for each in constructs if each.kind in ("FunctionDef", "AsyncFunctionDef")):
        end, indentation = each.end_line, _indentation(lines[each.line - 1])
        while end < len(lines) and (not lines[end].strip() or _indentation(lines[end]) > indentation):
            end += 1
        functions |= dict.fromkeys(range(each.line, end + 1), each)
    return functions


def _indentation(line: str) -> int:
    margin = line.removesuffix(line.lstrip())
    return len(margin.rpartition("\f")[2])  # Python counts anew after a form feed.


def _comments(source: str, function_at: dict[int, Construct]) -> Iterator[Construct]:
    """Their text may hold a secret, and is not kept."""
    for line, text in comments_in(source):
        marker, directive = _MARKER.search(text), _DIRECTIVE.search(text)
        detail = marker[0] if marker else directive[1] or directive[2] if directive else None
        around = function_at.get(line)
        function, function_line = (around.function, around.line) if around else (None, None)
        yield Construct(line, line, COMMENT, detail, None, None, function, function_line, 0, None, None)
