"""What Python itself starts: declared scripts and plugins, `__main__`, and the top level of each module."""

import ast
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from typing import Final

from typeindex.frameworks.project import Module, last_name
from typeindex.frameworks.reader import Reader
from typeindex.model.entry_points import Edge, EdgeKind, EntryKind, EntryPoint, Finding, Span, SpanKind
from typeindex.model.paths import nearest_module

_HOLDERS: Final = (ast.If, ast.Try, ast.With)
"""The statements that may be a main block, or have one in them."""


def find(reader: Reader) -> Iterator[Finding]:
    project = reader.project
    for path in project.scripts:
        fullname = project.resolved(path)
        if name := nearest_module(fullname, project.modules):
            symbol = project.modules[name].symbols.get(fullname)
            line = symbol.line if symbol else 1
            yield EntryPoint(name, fullname, EntryKind.SCRIPT, path, line)
            if (imported := nearest_module(path, project.modules)) and fullname != name:
                yield Edge(name, fullname, imported, EdgeKind.IMPORT, line)
    for module in project.modules.values():
        if module.code.occurrences:
            yield EntryPoint(module.name, module.name, EntryKind.MODULE, None, 1)
            yield from _main(reader, module)


def _main(reader: Reader, module: Module) -> Iterator[Finding]:
    blocks = list(_main_blocks(_statements_with_main(reader, module))) if b"__main__" in module.read() else []
    for block in blocks:
        end = block.body[-1].end_lineno or block.lineno
        yield Span(module.name, module.name, SpanKind.MAIN, module.name, block.lineno, end)
    if blocks or last_name(module.name) == "__main__":
        detail = f"python -m {module.name.removesuffix('.__main__')}"
        yield EntryPoint(module.name, module.name, EntryKind.SCRIPT, detail, blocks[0].lineno if blocks else 1)


def _statements_with_main(reader: Reader, module: Module) -> list[ast.stmt]:
    """The module's statements that may hold such a block. Parsing only those is several times quicker."""
    if not module.code.is_parsed:
        return reader.source(module.name).tree.body
    lines = decode_source(module.read()).split("\n")
    kinds = {kind.__name__ for kind in _HOLDERS}
    outermost = (each for each in module.code.constructs if each.parent is None and each.kind in kinds)
    texts = ((each.line, "\n".join(lines[each.line - 1 : each.end_line])) for each in outermost)
    try:
        with warnings.catch_warnings(action="ignore"):
            return [ast.parse("\n" * (line - 1) + text).body[0] for line, text in texts if "__main__" in text]
    except SyntaxError:  # A statement whose last line ends in a backslash does not parse on its own.
        return reader.source(module.name).tree.body


def _main_blocks(statements: list[ast.stmt]) -> Iterator[ast.If]:
    """The `if` statements whose body runs only in the main module, also within a `try`, a `with` or another `if`."""
    pending = statements[::-1]
    while pending:
        statement = pending.pop()
        if isinstance(statement, ast.If) and _asks_for_main(statement.test):
            yield statement
        elif isinstance(statement, _HOLDERS):
            pending += [*statement.body, *getattr(statement, "orelse", ())][::-1]


def _asks_for_main(test: ast.expr) -> bool:
    match test:
        case ast.BoolOp(ast.And(), parts):
            return any(map(_asks_for_main, parts))
        case ast.Compare(ast.Name("__name__"), [ast.Eq() | ast.In()], [other]):
            return any(isinstance(each, ast.Constant) and each.value == "__main__" for each in ast.walk(other))
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False
