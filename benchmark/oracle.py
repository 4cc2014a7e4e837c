"""Which statements an upgrade breaks, by mypy and by real imports. typeindex has no part in it."""

import ast
import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

from benchmark.places import built

FLAGS: Final = ("--namespace-packages", "--explicit-package-bases", "--follow-untyped-imports", "--check-untyped-defs")
"""Those of `scan`."""
_IGNORE: Final = re.compile(rb"#\s*(type:\s*ignore|mypy:\s*ignore-errors)")
_PROBE: Final = """
import importlib, json, sys
failures = {}
for path in json.load(sys.stdin):
    module, name = path.rsplit(".", 1)
    try:
        if "__getattr__" not in vars(importlib.import_module(module)) and sys.argv[1] == "hidden":
            continue
    except Exception as error:
        if sys.argv[1] == "all":
            failures[path] = repr(error)
        continue
    try:
        exec(f"from {module} import {name}", {})
    except Exception as error:
        failures[path] = f"{type(error).__name__}: {str(error).splitlines()[0]}"
print(json.dumps(failures))
"""
"""Prints the names that cannot be imported: all of them, or those that a module's `__getattr__` hides from mypy."""


class Place(NamedTuple):
    """A statement, by its first line. A compound one stands for its decorators and its header."""

    path: str
    line: int


class Break(NamedTuple):
    """An error that only the new version gives."""

    path: str
    line: int
    code: str
    """mypy's, or `import-fails`."""
    message: str


class Truth(NamedTuple):
    """The oracle's answer for one upgrade, with the source that it speaks of."""

    source: Path
    breaks: list[Break]

    def place(self, path: str, line: int) -> Place:
        return Place(path, _statements(self.source / path).get(line, line))

    def places(self) -> dict[Place, list[Break]]:
        found: dict[Place, list[Break]] = {}
        for error in sorted(self.breaks):
            found.setdefault(self.place(error.path, error.line), []).append(error)
        return found

    def knock_ons(self) -> set[Place]:
        """The real places that use a name whose import, in the same file, is itself a real place."""
        real = self.places()
        found = set()
        for path in {place.path for place in real}:
            nodes = list(ast.walk(ast.parse((self.source / path).read_bytes())))
            lost = {
                alias.asname or alias.name
                for node in nodes
                if isinstance(node, ast.ImportFrom)
                for error in real.get(self.place(path, node.lineno), ())
                for alias in node.names
                if re.search(rf"[\"'`:]{re.escape(alias.name)}[\"'`]", error.message)
            }
            found |= {self.place(path, node.lineno) for node in nodes if isinstance(node, ast.Name) and node.id in lost}
        return found & real.keys()


def truth(name: str, folders: Sequence[Path], library: str, old: Path, new: Path) -> Truth:
    """`folders` are the dependent's packages; `old` and `new` are virtual environments."""

    def build(home: Path) -> None:
        source = home / "source"
        for folder in folders:
            shutil.copytree(folder, source / folder.name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
        for file in (*source.rglob("*.py"), *source.rglob("*.pyi")):
            file.write_bytes(_IGNORE.sub(b"# ", file.read_bytes()))
        before, after = (Truth(source, list(_errors(source, environment))) for environment in (old, new))
        known = {(before.place(error.path, error.line), error.code) for error in before.breaks}
        breaks = [error for error in after.breaks if (after.place(error.path, error.line), error.code) not in known]
        breaks += _hidden(source, library, old, new)
        (home / "breaks.json").write_text(json.dumps(breaks, indent=1))
        shutil.rmtree(source / ".mypy_cache")

    home = built(f"upgrades/oracle/{name}", build)
    return Truth(home / "source", [Break(*fields) for fields in json.loads((home / "breaks.json").read_text())])


def _errors(source: Path, environment: Path) -> Iterator[Break]:
    mypy = [sys.executable, "-m", "mypy", "--config-file=", *FLAGS, "--output=json", "--soft-error-limit=-1"]
    result = subprocess.run(
        [*mypy, f"--python-executable={environment / 'bin/python'}", "."], cwd=source, capture_output=True, text=True
    )
    if result.returncode not in (0, 1):
        raise SystemExit(f"mypy failed in {source}:\n{result.stdout}{result.stderr}")
    for error in map(json.loads, filter(None, result.stdout.splitlines())):
        if error["severity"] == "error":
            yield Break(error["file"], error["line"], error["code"], error["message"])


def _hidden(source: Path, library: str, old: Path, new: Path) -> list[Break]:
    written = [
        (file.relative_to(source).as_posix(), line, name)
        for file in sorted(source.rglob("*.py"))
        for line, name in _imported_names(ast.parse(file.read_bytes()))
        if name.startswith(f"{library}.")
    ]
    names = json.dumps(sorted({name for *_, name in written}))
    before, after = (
        json.loads(
            subprocess.check_output(
                [home / "bin/python", "-I", "-W", "ignore", "-c", _PROBE, which], input=names, text=True
            )
        )
        for home, which in ((old, "all"), (new, "hidden"))
    )
    return [
        Break(path, line, "import-fails", after[name])
        for path, line, name in written
        if name in after and name not in before
    ]


def _imported_names(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """The dotted names that it imports, or reaches as attributes of what it imports, with their lines."""
    bound = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom) and not node.level:
            for alias in node.names:
                bound[alias.asname or alias.name] = name = f"{node.module}.{alias.name}"
                yield alias.lineno, name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            first, *rest = ast.unparse(node).split(".")
            if first in bound and all(part.isidentifier() for part in rest):
                yield node.lineno, ".".join((bound[first], *rest))


@cache
def _statements(file: Path) -> dict[int, int]:
    """For each line, the first line of the innermost statement that it is part of."""
    starts: dict[int, int] = {}
    # Outer statements come first, and inner ones write over them.
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            starts.update(dict.fromkeys(range(first, (node.end_lineno or first) + 1), first))
    return starts
