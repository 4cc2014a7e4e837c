"""Runs mypy until it finishes. One blocking error leaves no cache, so each such file is set aside in turn."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.errors import InputError
from typeindex.scan.copying import SUFFIXES, Tree
from typeindex.scan.space import require_space

# Fixed, because flags change what mypy caches, and scans must be comparable.
_FLAGS: Final = (
    "--incremental",
    "--namespace-packages",
    "--explicit-package-bases",
    "--follow-untyped-imports",
    "--check-untyped-defs",
    "--cache-fine-grained",
    "--output=json",
)
_PLAIN_ERROR: Final = re.compile(r"(?P<file>.+?\.pyi?)(?::(?P<line>\d+))?: error: (?P<message>.*)")
_FOUND_TWICE: Final = "Source file found twice"


class _Error(NamedTuple):
    file: Path
    line: int
    message: str
    code: str | None


class Checker:
    def __init__(
        self, tree: Tree, subject: str, sites: Sequence[Path], python: str | None, config: Path | None
    ) -> None:
        """Only with a `config` does any of the project's code run."""
        self.tree = tree
        self.places = tree.places
        self.subject = subject
        self.files, self.duplicates = tree.modules()
        self.blanked: set[Path] = set()
        self._empty = self.places.temporary / "empty.py"
        self._empty.touch()
        # `-I` keeps the folder that mypy runs in, and PYTHONPATH, off the interpreter's own path.
        self._command = [sys.executable, *(() if config else ("-I",)), "-B", "-m", "mypy", *_FLAGS]
        self._command += [f"--config-file={config or ''}", f"--cache-dir={self.places.cache}"]
        self._command += [f"--python-executable={_stand_in(self.places.temporary, sites)}"]
        self._command += [f"--python-version={python}"] if python else []

    def run(self) -> None:
        while self.files.keys() - self.blanked:
            result = self._mypy()
            require_space(self.places.temporary, result.stdout + result.stderr)
            if result.returncode in (0, 1) and self.places.cache.is_dir() and "Traceback (" not in result.stderr:
                for file, owner in self.duplicates.items():
                    reason = f"{self.places.shown(owner)} has the same module name, so this file was left out"
                    self.tree.lose(file, self.files.get(owner), "duplicate_module", reason)
                return
            blocker = self._blocker(result)
            if blocker is None or not self._set_aside(blocker):
                said = blocker.message if blocker else (result.stderr or result.stdout).strip()
                last = self.places.scrubbed("\n".join(said.splitlines()[-5:]))
                raise InputError(f"{self.subject}: mypy stopped with status {result.returncode}.\n{last}")
        causes = "".join(f"\n{problem.path}: {problem.reason}." for problem in self.tree.problems[:10])
        raise InputError(f"{self.subject}: it has no Python file that mypy can check.{causes}")

    def _mypy(self, *flags: str) -> subprocess.CompletedProcess[str]:
        shutil.rmtree(self.places.cache, ignore_errors=True)  # Each attempt is cold, so none depends on the last.
        arguments = [word for file in sorted(self.blanked) for word in ("--shadow-file", str(file), str(self._empty))]
        # `./` keeps a name that starts with `-` or `@` from being an option.
        arguments += [f"./{file.relative_to(self.places.copy)}" for file in sorted(self.files)]
        listing = self.places.temporary / "arguments"
        listing.write_bytes(os.fsencode("\n".join(arguments)))
        variables = {name: value for name, value in os.environ.items() if not name.startswith("MYPY")}
        variables["MYPYPATH"] = os.pathsep.join(base.name for base in self.tree.bases)
        return subprocess.run(
            [*self._command, *flags, f"@{listing}"],
            cwd=self.places.copy,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )

    def _blocker(self, result: subprocess.CompletedProcess[str]) -> _Error | None:
        """mypy does not mark the error that stopped it. But only such errors lack a code, or outlive disabling it."""
        errors = self._errors(result)
        if uncoded := [error for error in errors if error.code is None]:
            return uncoded[0]
        if result.returncode != 2 or "Traceback (" in result.stderr:
            return None
        if len({error.file for error in errors}) > 1:
            codes = sorted({error.code for error in errors if error.code})
            errors = self._errors(self._mypy(*(f"--disable-error-code={code}" for code in codes)))
        return min(errors, key=lambda error: error.code != "syntax", default=None)

    def _errors(self, result: subprocess.CompletedProcess[str]) -> list[_Error]:
        errors = []
        for line in f"{result.stdout}\n{result.stderr}".split("\n"):
            if line.startswith('{"file": '):
                record = json.loads(line)
            elif match := _PLAIN_ERROR.fullmatch(line):
                record = {**match.groupdict(), "severity": "error", "code": None}
            else:
                continue
            file = Path(os.path.normpath(self.places.copy / record["file"]))
            if record["severity"] == "error" and file.suffix in SUFFIXES:
                errors.append(_Error(file, int(record["line"] or 0), record["message"], record["code"]))
        return errors

    def _set_aside(self, error: _Error) -> bool:
        """Whether another attempt can get further."""
        file, message = error.file, error.message
        is_copy = file.is_relative_to(self.places.copy)
        if message.startswith(_FOUND_TWICE) and any(file.is_relative_to(base) for base in self.tree.bases):
            # The project imports `src.x`, so `src` is a package after all.
            self.tree.bases.clear()
            self.files, self.duplicates = self.tree.modules()
            return True
        if message.startswith(_FOUND_TWICE) and file in self.files:
            del self.files[file]  # mypy gets to it by the name that it is imported under.
            return True
        place = f" at line {error.line}" if error.line > 0 else ""
        is_duplicate = message.startswith(("Duplicate module", _FOUND_TWICE))
        if is_copy and file.exists() and (is_duplicate or "shadows library module" in message):
            file.unlink()
            module = self.files.pop(file, None)
            self.tree.wanted = [other for other in self.tree.wanted if other != file]
        elif file not in self.blanked:
            self.blanked.add(file)
            module = self.files.get(file)
        else:
            return False
        code = "duplicate_module" if is_duplicate else "blocked"
        self.tree.lose(file, module, code, f"mypy stopped{place}, so this file was left out: {message.rstrip('.')}")
        return True


def _stand_in(folder: Path, sites: Sequence[Path]) -> Path:
    """mypy asks an interpreter for its search paths. A real one would run the environment's `.pth` files."""
    paths = [str(site) for site in sites]
    script = folder / "python"
    script.write_text(f"#!/bin/sh\nprintf '%s' {shlex.quote(ascii((paths, paths)))}\n")
    script.chmod(0o700)
    return script
