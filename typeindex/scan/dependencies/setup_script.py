"""The literal arguments of the `setup()` call in a `setup.py`, which is parsed and never run."""

import ast
import warnings
from pathlib import Path

from typeindex.source.files import read_regular


class SetupScript:
    """A missing or damaged script has no arguments."""

    def __init__(self, file: Path) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(read_regular(file) or b"")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            tree = ast.Module([], [])
        self._variables: dict[str, ast.expr] = {}
        self._arguments: dict[str | None, ast.expr] = {}
        for node in ast.walk(tree):
            match node:
                case ast.Assign([ast.Name(name)], value):
                    self._variables.setdefault(name, value)
                case ast.Call(ast.Name("setup") | ast.Attribute(attr="setup"), _, keywords):
                    self._arguments |= {keyword.arg: keyword.value for keyword in keywords}

    def strings(self, argument: str) -> list[str]:
        """Those in an argument's lists, sums, variables and dictionary values. What is computed is left out."""
        found, followed = [], set()
        pending = [self._arguments.get(argument)]
        while pending:
            match pending.pop():
                case ast.Constant(str(text)):
                    found.append(text)
                case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(_, items):
                    pending += reversed(items)
                case ast.BinOp(ast.List() | ast.Name() | ast.BinOp() as left, ast.Add(), right):
                    pending += [right, left]
                case ast.Name(name) if name not in followed:
                    followed.add(name)
                    pending.append(self._variables.get(name))
        return found
