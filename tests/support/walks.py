"""Runs mypy with the extractor, in a child process. As a script, it is that child."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

FLAGS = ("--config-file=", "--explicit-package-bases", "--check-untyped-defs", "--skip-cache-mtime-checks")


class Walked(NamedTuple):
    """What one run gave: the code of each module that mypy checked, and mypy's messages."""

    folder: Path
    code: dict
    messages: list

    def lines(self, module):
        return (self.folder / f"{module}.py").read_text("utf-8-sig").split("\n")

    def line(self, module, text):
        """The number of the one line that has this text."""
        (number,) = [number for number, line in enumerate(self.lines(module), 1) if text in line]
        return number

    def on(self, module, text, name=None):
        """The occurrences on the one line that has this text."""
        number = self.line(module, text)
        return [each for each in self.code[module].occurrences if each.line == number and name in (None, each.name)]

    def calls(self, module, text, name):
        """The calls of `name` on that line, each with its arguments."""
        code, wanted = self.code[module], self.on(module, text, name)
        return [
            (call, [argument for argument in code.arguments if argument.occurrence == call.occurrence])
            for call in code.calls
            if code.occurrences[call.occurrence] in wanted
        ]


def walk(folder, seed=None, *, python="3.13", flags=(), plugin=True):
    """Checks the folder. Its cache starts as a copy of the one in `seed`."""
    if seed:
        shutil.copytree(seed / ".mypy_cache", folder / ".mypy_cache")
    command = [sys.executable, "-P", __file__, str(plugin), *FLAGS, f"--python-version={python}", *flags, "."]
    result = subprocess.run(command, cwd=folder, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return Walked(folder, *pickle.loads(result.stdout))


def _child(plugin, *arguments):
    from mypy.build import build
    from mypy.defaults import RECURSION_LIMIT
    from mypy.main import process_options

    from typeindex.scan.extract.plugin import Extractor

    sys.setrecursionlimit(RECURSION_LIMIT)
    sources, options = process_options(list(arguments))
    wanted, code = {source.module for source in sources}, {}
    extractor = Extractor(options, lambda tree: tree.fullname in wanted, code.__setitem__)
    result = build(sources, options, extra_plugins=[extractor] if plugin == "True" else [])
    sys.stdout.buffer.write(pickle.dumps((code, result.errors)))


if __name__ == "__main__":
    _child(*sys.argv[1:])
