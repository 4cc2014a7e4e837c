"""What Python itself starts: declared scripts and plugins, `__main__`, and the top level of each module."""

import ast
from collections.abc import Iterator
from typing import TypeGuard

from typeindex.frameworks.project import Module, last_name
from typeindex.frameworks.reader import Reader
from typeindex.model.entry_points import Edge, EdgeKind, EntryKind, EntryPoint, Finding, Span, SpanKind
from typeindex.model.paths import nearest_module


def find(reader: Reader) -> Iterator[Finding]:
    project = reader.project
    for path in project.scripts:
        target = project.definitions.follow(path)
        fullname = target.fullname if target else path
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
    blocks = []
    if b"__main__" in module.read():
        blocks = [each for each in reader.source(module.name).tree.body if _is_main_block(each)]
    for block in blocks:
        end = block.body[-1].end_lineno or block.lineno
        yield Span(module.name, module.name, SpanKind.MAIN, module.name, block.lineno, end)
    if blocks or last_name(module.name) == "__main__":
        detail = f"python -m {module.name.removesuffix('.__main__')}"
        yield EntryPoint(module.name, module.name, EntryKind.SCRIPT, detail, blocks[0].lineno if blocks else 1)


def _is_main_block(statement: ast.stmt) -> TypeGuard[ast.If]:
    match statement:
        case ast.If(ast.Compare(left, [ast.Eq()], [right])):
            return {ast.unparse(left), ast.unparse(right)} == {"__name__", "'__main__'"}
    return False
