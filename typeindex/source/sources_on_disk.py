"""Finds and parses the source files that Python would run, whatever stubs mypy read in their place."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from typeindex.source.bindings import PARSE_ERRORS, Def, parse
from typeindex.source.files import is_regular, read_regular
from typeindex.source.names import imported_names, inner_statements, last_name


class SourceModule:
    """A parsed source file."""

    def __init__(self, name: str, is_package: bool, content: bytes) -> None:
        self.name, self.is_package, self.content, self.tree = name, is_package, content, parse(content)
        self.statements = list(_run_on_import(self.tree.body, is_certain=True))
        """The statements that may run on import, each with whether it always does."""

    @cached_property
    def imports(self) -> dict[str, str]:
        return imported_names(self.tree, self.name, self.is_package)

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """The statements that bind each name on import. A name that is deleted again has none."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for statement, _ in self.statements:
            for name in _bound_by(statement):
                found[name].append(statement)
            for target in statement.targets if isinstance(statement, ast.Delete) else ():
                found.pop(getattr(target, "id", ""), None)
        return dict(found)

    def binding_of(self, name: str, reader: ast.stmt | None) -> ast.stmt | None:
        """The statement that gives a name the value which it has after the import, or for the statement `reader`.

        None unless it is the only one, or the last of several in one block.
        """
        found = self.bindings.get(name, [])
        if reader and len(found) != 1:
            earlier = (each for each, _ in self.statements if getattr(each, "lineno", 0) < reader.lineno)
            found = [each for each in earlier if name in _bound_by(each)]
        holders = (self.tree, *(each for each, _ in self.statements))
        blocks = (getattr(holder, block, ()) for holder in holders for block in ("body", "orelse"))
        is_certain = len(found) == 1 or (found and any(set(found) <= set(block) for block in blocks))
        return found[-1] if is_certain and isinstance(found[-1], ast.stmt) else None


class SourcesOnDisk:
    """The modules below some import roots. `own_roots` are a project's, whose links are not followed out of them."""

    def __init__(self, own_roots: Sequence[Path], sites: Sequence[Path]) -> None:
        self._own_roots, self._sites = own_roots, sites
        self._modules: dict[str, SourceModule | None] = {}

    def get(self, module: str) -> SourceModule | None:
        """None if the module has no source, or one that this Python cannot parse."""
        if module not in self._modules:
            self._modules[module] = self._parsed(module)
        return self._modules[module]

    def _parsed(self, module: str) -> SourceModule | None:
        file = next(self._files_of(module), None)
        content = read_regular(file) if file else None
        try:
            return SourceModule(module, file.stem == "__init__", content) if file and content is not None else None
        except PARSE_ERRORS:
            return None

    def _files_of(self, module: str) -> Iterator[Path]:
        path = module.replace(".", "/")
        for root in (*self._own_roots, *self._sites) if module and not module.startswith(".") else ():
            for file in filter(is_regular, (root / path / "__init__.py", root / f"{path}.py")):
                if root in self._sites or file.resolve().is_relative_to(root.resolve()):
                    yield file


def _run_on_import(body: Sequence[ast.AST], is_certain: bool) -> Iterator[tuple[ast.AST, bool]]:
    for statement in body:
        if isinstance(statement, ast.If) and last_name(statement.test) == "TYPE_CHECKING":
            yield from _run_on_import(statement.orelse, is_certain)
            continue
        yield statement, is_certain
        if not isinstance(statement, Def | ast.ClassDef):
            yield from _run_on_import(inner_statements(statement), is_certain=False)


def _bound_by(statement: ast.AST) -> Iterator[str]:
    """The names that a statement itself binds, without those that the statements inside it do."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield name
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            yield from (alias.asname or alias.name.partition(".")[0] for alias in aliases if alias.name != "*")
        case ast.Assign(targets=targets):
            yield from (name for target in targets for name in assigned_names(target))
        case ast.AnnAssign(target=target, value=ast.expr()) | ast.AugAssign(target=target) | ast.For(target=target):
            yield from assigned_names(target)
        case ast.With(items=items):
            yield from (name for item in items if item.optional_vars for name in assigned_names(item.optional_vars))


def assigned_names(target: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def type_only_names(tree: ast.Module) -> set[str]:
    """The names that a module binds only under `TYPE_CHECKING`. With a star import, it may bind any."""
    blocks = [it for it in tree.body if isinstance(it, ast.If) and last_name(it.test) == "TYPE_CHECKING"]
    run = [statement for statement, _ in _run_on_import(tree.body, is_certain=True)] if blocks else []
    if any(isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*" for statement in run):
        return set()
    typed = {name for block in blocks for it in block.body if isinstance(it, ast.ImportFrom) for name in _bound_by(it)}
    return typed.difference(*map(_bound_by, run))
