"""The source of release 0.2.0, which some measures are held against."""

import compileall
import io
import subprocess
import tarfile
from pathlib import Path
from typing import Final

from benchmark.places import HOME, built

_RELEASE: Final = "0714ffd"


def released_source() -> Path:
    def build(folder: Path) -> None:
        archive = subprocess.run(["git", "archive", _RELEASE], cwd=HOME.parent, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
            tree.extractall(folder, filter="data")
        compileall.compile_dir(folder / "typeindex", quiet=1)

    return built(f"release-{_RELEASE}", build)
