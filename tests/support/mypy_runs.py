"""Real runs of mypy. Each starts from a copy of one cache of the standard library, which saves seconds."""

import shutil
import textwrap

from support import mypy_server

JSON_FILES = ("--no-fixed-format-cache", "--no-sqlite-cache")
JSON_STORE = ("--no-fixed-format-cache",)
BINARY_FILES = ("--no-sqlite-cache",)
BINARY_STORE = ()
PYTHON = "3.13"

_SEED = "import abc, collections.abc, contextlib, dataclasses, enum, functools, typing, typing_extensions, warnings\n"


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return folder


def run_mypy(folder, *arguments):
    status, stdout, stderr = mypy_server.run(folder, ["--config-file=", "--python-version", PYTHON, *arguments])
    assert status in (0, 1), stdout + stderr
    return stdout


class Checker:
    def __init__(self, folder):
        self.folder = folder

    def seed(self, flags=BINARY_STORE):
        """A folder whose cache holds only the standard library: mypy does not cache `-c`."""
        folder = self.folder / f"seed{''.join(flags)}"
        if not folder.exists():
            folder.mkdir()
            run_mypy(folder, *flags, "-c", _SEED)
        return folder

    def __call__(self, folder, files, flags=BINARY_STORE, targets=("--explicit-package-bases", ".")):
        write(folder, {"m.py": files} if isinstance(files, str) else files)
        if not (folder / ".mypy_cache").exists():
            shutil.copytree(self.seed(flags) / ".mypy_cache", folder / ".mypy_cache")
        # Two edits within a second can leave a file's size and time as they were.
        run_mypy(folder, *flags, "--skip-cache-mtime-checks", *targets)
        return folder
