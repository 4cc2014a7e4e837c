"""Follows a project's credentials back through its variables and imports, to the strings that they are given."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Final

from typeindex.model.paths import code_path, is_package
from typeindex.model.secrets import SourceHints, is_credential, is_placeholder, spells_name
from typeindex.source.credential_lines import credential_lines
from typeindex.source.files import read_regular
from typeindex.source.flow import ModuleFlow, Value, ingredients, string_of
from typeindex.source.names import definitions_of

_TREES_KEPT: Final = 8
"""How many parsed files are kept. A tree takes much memory, and most are needed once."""


class SourceSecrets:
    """The strings and the variables of a project's files that are bound to a credential, under whatever name."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        """`files` has the file of each of the project's modules. Only those that may matter are parsed."""
        self._files = files
        self._definitions = lru_cache(_TREES_KEPT)(lambda module: _flow(module, files[module], ()))
        self._code = lru_cache(1)(lambda module: _flow(module, _code_file(files[module]), None))
        self._imports: dict[str, tuple[Mapping[str, str], list[str]]] = {}
        self._variables: set[str] = set()
        self._followed: set[str] = set()
        self._waiting: set[str] = set()
        """The secret variables that another file may define."""
        self._strings: dict[str, dict[int, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
        """The secret strings, by module, line and column."""
        self._with_secret_finals: set[str] = set()
        for module, file in files.items():
            beside = _code_file(file)
            for each in {file} if beside == file or beside.is_symlink() else (file, beside):
                if lines := credential_lines(source := _read(each)):
                    flow = ModuleFlow(module, is_package(each.as_posix()), source, lines)
                    self._bind(flow, flow.credentials())
        self._follow()
        self.hints = {module: self._hints(module) for module in sorted(self._with_secret_finals)}

    def is_secret(self, fullname: str) -> bool:
        return fullname in self._variables or is_credential(fullname.rpartition(".")[2])

    def strings(self, module: str) -> dict[int, set[str]]:
        """The secrets that a module spells, by line."""
        return {line: set(strings.values()) for line, strings in self._strings.get(module, {}).items()}

    def bind_arguments(self, module: str, places: Collection[tuple[int, int, int]]) -> None:
        """Adds the arguments that only mypy knows to be credentials. A place is as `ModuleFlow.argument` takes it."""
        if places and module in self._files:
            flow = _flow(module, _code_file(self._files[module]), sorted(line for line, _, _ in places))
            self._bind(flow, filter(None, (flow.argument(*place) for place in places)))
            self._follow()

    def innocent_strings(self, module: str, line: int, column: int, place: int | str) -> set[str]:
        """The strings of an argument that are written out, there or in a constant, and bound to no credential.

        They equal a secret only by chance, and to hide them would tell the secret. For an operator, which has no such
        argument, they are those of the line.
        """
        if module not in self._files:
            return set()
        flow = self._code(module)
        argument = flow.argument(line, column, place)
        innocent, secret = set[str](), set[str]()
        for node in ingredients(argument.node) if argument else flow.strings_by_line.get(line, []):
            if (string := string_of(node)) is not None:
                is_bound = node.col_offset in self._strings[module].get(node.lineno, ())
                (secret if is_bound else innocent).add(string)
            elif argument and (variable := flow.variable(node, argument.scope)):
                innocent.update(self._written_out(variable))
        if argument and isinstance(argument.node, ast.Dict):
            innocent.update(filter(None, map(string_of, filter(None, argument.node.keys))))
        return innocent - secret

    def _written_out(self, variable: str) -> Iterator[str]:
        for module, path in definitions_of(variable, self._files, self._imports_of):
            value = self._definitions(module).finals.get(path)
            if value and not self.is_secret(f"{module}.{path}") and (string := string_of(value.node)) is not None:
                yield string

    def _imports_of(self, module: str) -> tuple[Mapping[str, str], list[str]]:
        if module not in self._imports:
            flow = self._definitions(module)
            self._imports[module] = flow.imports, flow.star_imports
        return self._imports[module]

    def _bind(self, flow: ModuleFlow, values: Iterable[Value]) -> None:
        """Notes what these values are made of, and follows their variables as far as this file has them."""
        pending, seen = list(values), set()
        while pending:
            node, scope, targets = pending.pop()
            if node in seen:
                continue
            seen.add(node)
            name = targets[0].rpartition(".")[2] if len(targets) == 1 else None
            if name and not is_credential(name) and spells_name(name, string_of(node) or ""):
                continue  # `BASIC = "basic"` is no secret, whatever it is passed as.
            self._variables.update(f"{flow.module}.{path}" for path in targets)
            if any(path in flow.finals for path in targets):
                self._with_secret_finals.add(flow.module)
            for part in ingredients(node):
                if (string := string_of(part)) is not None and not is_placeholder(string):
                    self._strings[flow.module][part.lineno][part.col_offset] = string
                elif (variable := flow.variable(part, scope)) and variable not in self._followed:
                    self._followed.add(variable)
                    if (path := variable.removeprefix(f"{flow.module}.")) in flow.assigned:
                        pending += flow.assigned[path]
                    elif path.partition(".")[0] not in flow.assigned and "<locals>" not in path:
                        self._waiting.add(variable)

    def _follow(self) -> None:
        while self._waiting:
            variables, self._waiting = sorted(self._waiting), set()
            found = {each for variable in variables for each in definitions_of(variable, self._files, self._imports_of)}
            for module, path in sorted(found):
                flow = self._definitions(module)
                self._bind(flow, flow.assigned.get(path, ()))

    def _hints(self, module: str) -> SourceHints:
        flow = self._definitions(module)
        secret, written_out = [], []
        for path, value in flow.assigned.items():
            parts = (flow.variable(part, each.scope) for each in value for part in ingredients(each.node))
            if path in flow.finals and any(part in self._variables for part in parts):
                self._variables.add(f"{module}.{path}")
            if "<locals>" in path or is_credential(path.rpartition(".")[2]) or not value:
                continue
            if f"{module}.{path}" in self._variables:
                secret += [path] if path in flow.finals else []
            elif (string := string_of(value[0].node)) is not None:
                written_out.append((path, string))
        return SourceHints(tuple(secret), tuple(written_out))


def _code_file(file: Path) -> Path:
    return Path(code_path(str(file))) if file.suffix == ".pyi" else file


def _read(file: Path) -> bytes:
    return re.sub(rb"\r\n?", b"\n", read_regular(file) or b"")


def _flow(module: str, file: Path, lines: Sequence[int] | None) -> ModuleFlow:
    return ModuleFlow(module, is_package(file.as_posix()), _read(file), lines)
