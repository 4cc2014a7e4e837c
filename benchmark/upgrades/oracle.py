"""Which statements an upgrade breaks: by mypy, by real imports and by the dependent's tests. typeindex has no part."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple

from benchmark.environments import site_packages
from benchmark.places import built, say
from benchmark.upgrades.pairs import Pair

FLAGS: Final = ("--namespace-packages", "--explicit-package-bases", "--follow-untyped-imports", "--check-untyped-defs")
"""Those of `scan`."""
IMPORT_FAILS: Final = "import-fails"
RAISES: Final = "raises"
BEHAVIOUR: Final = "behaviour"
"""The code of a line that newly raises an error which no missing name or wrong argument gives."""
_OF_INTERFACE: Final = frozenset({"ImportError", "AttributeError", "TypeError", "NameError"})
_IGNORE: Final = re.compile(rb"#\s*(type:\s*ignore|mypy:\s*ignore-errors)")
_GUARD: Final = re.compile(r"version|hasattr|PY\d", re.IGNORECASE)
_FAILURES: Final = Path(__file__).with_name("failures.py")


class Place(NamedTuple):
    """A statement, by its first line. A compound one stands for its decorators and its header."""

    path: str
    line: int


class Break(NamedTuple):
    """An error that only the new version gives."""

    path: str
    line: int
    code: str
    """mypy's, or else `IMPORT_FAILS`, `RAISES` or `BEHAVIOUR`."""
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

    def less(self, known: Sequence[Break]) -> list[Break]:
        """The errors whose statement has none of the `known` ones with the same code."""
        old = {(self.place(error.path, error.line), error.code) for error in known}
        return sorted({error for error in self.breaks if (self.place(error.path, error.line), error.code) not in old})


def truth(pair: Pair) -> Truth:
    def build(home: Path) -> None:
        source, package = home / "source", site_packages(pair.environment(pair.old) / "bin/python") / pair.package
        shutil.copytree(package, source / pair.package, ignore=shutil.ignore_patterns("__pycache__"))
        for file in (*source.rglob("*.py"), *source.rglob("*.pyi")):
            file.write_bytes(_IGNORE.sub(b"# ", file.read_bytes()))
        before, after = (
            [
                *_type_errors(source, pair, version),
                *_failing_paths(source, pair, version),
                *_raising(source, pair, version),
            ]
            for version in (pair.old, pair.new)
        )
        (home / "breaks.json").write_text(json.dumps(Truth(source, after).less(before), indent=1))

    home = built(f"upgrades/oracle/{pair.name}", build)
    return Truth(home / "source", [Break(*fields) for fields in json.loads((home / "breaks.json").read_text())])


def _type_errors(source: Path, pair: Pair, version: str) -> Iterator[Break]:
    mypy = [sys.executable, "-m", "mypy", "--config-file=", *FLAGS, "--output=json", f"--cache-dir={os.devnull}"]
    mypy += [
        f"--python-executable={pair.environment(version) / 'bin/python'}",
        f"--python-version={pair.python(version)}",
    ]
    result = subprocess.run([*mypy, "."], cwd=source, capture_output=True, text=True)
    if result.returncode not in (0, 1):
        raise SystemExit(f"mypy failed in {source}:\n{result.stdout}{result.stderr}")
    for error in map(json.loads, filter(None, result.stdout.splitlines())):
        if error["severity"] == "error":
            yield Break(error["file"], error["line"], error["code"], error["message"])


def _failing_paths(source: Path, pair: Pair, version: str) -> Iterator[Break]:
    """The written paths that lead nowhere. Of those that pass through a failing import, only the import counts."""
    files = {file.relative_to(source).as_posix(): ast.parse(file.read_bytes()) for file in source.rglob("*.py")}
    written = {
        path: [it for it in _written_paths(tree) if it.path.partition(".")[0] != pair.package]
        for path, tree in files.items()
    }
    paths = sorted({each.path for own in written.values() for each in own})
    failures = {
        path: f"{kind}: {text}" for path, kind, text in _run(source, pair, version, [str(_FAILURES)], json.dumps(paths))
    }
    for file, own in written.items():
        imports = tuple(f"{each.path}." for each in own if each.is_import and each.path in failures)
        for line, path, is_import, is_guarded in own:
            if path in failures and not is_guarded and (is_import or not f"{path}.".startswith(imports)):
                yield Break(
                    file, line, IMPORT_FAILS if line not in _never_run(files[file]) else "typing-only", failures[path]
                )


def _raising(source: Path, pair: Pair, version: str) -> Iterator[Break]:
    """The lines that raise when each module is imported, and in the tests."""
    found = _run(source, pair, version, [str(_FAILURES), pair.package])
    if pair.tests:
        with tempfile.TemporaryDirectory() as name:
            # Without its own copy of the package, the tests import the one whose lines are counted.
            tests = shutil.copytree(pair.sdist(), Path(name, "sdist"))
            for copy in (tests / pair.package, tests / "src" / pair.package):
                shutil.rmtree(copy, ignore_errors=True)
            shutil.copy(_FAILURES, tests)
            pytest = ["-m", "pytest", "-q", "-pfailures", "-pno:cacheprovider", "--continue-on-collection-errors"]
            pytest += ["--override-ini=addopts=", "--override-ini=filterwarnings=", *pair.tests.split()]
            found += _run(source, pair, version, pytest, tests=tests)
    for path, line, kinds, message in found:
        yield Break(path, line, BEHAVIOUR if _OF_INTERFACE.isdisjoint(kinds) else RAISES, f"{kinds[0]}: {message}")


def _run(
    source: Path, pair: Pair, version: str, arguments: Sequence[str], stdin: str = "", tests: Path | None = None
) -> list[list[Any]]:
    """Runs Python beside one version, and gives what `failures.py` noted."""
    python = pair.environment(version) / "bin/python"
    paths = [source, site_packages(python), *([pair.test_tools(version)] if tests else [])]
    with tempfile.TemporaryDirectory() as folder:
        (noted := Path(folder, "failures")).touch()
        variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "FAILURES_SOURCE": str(source), "HOME": folder}
        variables |= {"FAILURES_FILE": str(noted), "PYTHONSAFEPATH": "" if tests else "1", "PYTHONWARNINGS": "ignore"}
        command = [str(python), "-B", *arguments]
        result = subprocess.run(
            command, cwd=tests or folder, env=os.environ | variables, input=stdin, capture_output=True, text=True
        )
        if tests:
            summary = (result.stdout or result.stderr).strip().splitlines()[-1]
            say(f"{pair.dependent} with {pair.library} {version}: {summary}")
        elif result.returncode:
            raise SystemExit(f"The imports of {pair.dependent} did not run:\n{result.stderr}")
        return list(map(json.loads, noted.read_text().splitlines()))


class _Written(NamedTuple):
    """A dotted path that a file imports, or reaches as attributes of what it imports."""

    line: int
    path: str
    is_import: bool
    is_guarded: bool


def _written_paths(tree: ast.Module) -> Iterator[_Written]:
    guards = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.If | ast.IfExp) and _GUARD.search(ast.unparse(node.test))
    ]
    tries = [node for node in ast.walk(tree) if isinstance(node, ast.Try) and _catches_absence(node)]
    guarded = {inner for node in (*guards, *tries) for inner in ast.walk(node)}
    bound = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
                yield _Written(alias.lineno, alias.name, True, node in guarded)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            for alias in (alias for alias in node.names if alias.name != "*"):
                bound[alias.asname or alias.name] = name = f"{node.module}.{alias.name}"
                yield _Written(alias.lineno, name, True, node in guarded)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            first, *rest = ast.unparse(node).split(".")
            if first in bound and all(part.isidentifier() for part in rest):
                yield _Written(node.lineno, ".".join((bound[first], *rest)), False, node in guarded)


def _never_run(tree: ast.Module) -> set[int]:
    blocks = (it.body for it in ast.walk(tree) if isinstance(it, ast.If) and "TYPE_CHECKING" in ast.unparse(it.test))
    return {line for block in blocks for line in range(block[0].lineno, (block[-1].end_lineno or 0) + 1)}


def _catches_absence(block: ast.Try) -> bool:
    caught = (ast.unparse(handler.type) if handler.type else "Exception" for handler in block.handlers)
    return any(re.search(r"ImportError|ModuleNotFoundError|AttributeError|\bException", text) for text in caught)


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
