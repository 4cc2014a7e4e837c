"""What the name of a file or a folder means to an import."""

import os
import re
from pathlib import Path
from typing import Final

from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.source.files import absolute, is_regular

TOP: Final = Path()


def has_init(folder: Path) -> bool:
    return any(is_regular(folder / f"__init__{suffix}") for suffix in PYTHON_SUFFIXES)


def is_package_name(name: str) -> bool:
    return name.removesuffix("-stubs").isidentifier()


def module_parts(file: Path, root: Path) -> tuple[str, ...]:
    """The parts of the name under which `file` is imported from `root`."""
    folders = tuple(part.removesuffix("-stubs") for part in file.parts[len(root.parts) : -1])
    return folders if file.stem == "__init__" else (*folders, file.stem)


def as_identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


def inside(top: Path, path: Path) -> Path | None:
    """`path` relative to `top`. None if it lies outside."""
    if (plain := absolute(path)).is_relative_to(top):
        return plain.relative_to(top)
    real, real_top = Path(os.path.realpath(path)), top.resolve()
    return real.relative_to(real_top) if real.is_relative_to(real_top) else None
