"""The source of the earlier commits that some measures are held against."""

import compileall
import io
import subprocess
import tarfile
from pathlib import Path
from typing import Final

from benchmark.places import HOME, built

RELEASE: Final = "0714ffd"
"""Release 0.2.0."""
BEFORE_SHARING: Final = "22cf9d54"
"""The last commit at which each project checked all its libraries itself."""


def source_at(commit: str) -> Path:
    def build(folder: Path) -> None:
        archive = subprocess.run(["git", "archive", commit], cwd=HOME.parent, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
            tree.extractall(folder, filter="data")
        compileall.compile_dir(folder / "typeindex", quiet=1)

    return built(f"source-{commit}", build)
