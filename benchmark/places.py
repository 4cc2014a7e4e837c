"""Where the inputs are kept between runs."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Final

HOME: Final = Path(__file__).resolve().parent.parent / ".benchmark"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def built(name: str, build: Callable[[Path], None]) -> Path:
    """A folder that is built once. One that an interrupted run left half made is built again."""
    folder, mark = HOME / name, HOME / f"{name}.done"
    if not (mark.exists() and folder.exists()):
        say(f"Building {name}")
        mark.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        mark.touch()
    return folder
