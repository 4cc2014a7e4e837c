"""Where a Python environment keeps its packages, found without running its interpreter."""

import re
import site
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.source.files import is_folder, read_regular

_LAYOUTS: Final = (
    "lib/*/site-packages",
    "lib64/*/site-packages",
    "local/lib/*/dist-packages",
    "lib/*/dist-packages",
    "Lib/site-packages",
)


@dataclass(frozen=True)
class Environment:
    sites: tuple[Path, ...]
    python: str | None = None
    """None for the Python that runs typeindex, or if the folder's name does not tell."""


def own_environment() -> Environment:
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return Environment(_with_path_files([Path(folder) for folder in (*user, *site.getsitepackages())]))


def environment_at(folder: Path) -> Environment:
    if not is_folder(folder):
        raise InputError(f"{folder}: no such folder.")
    if folder.name in ("site-packages", "dist-packages"):
        sites = [folder.resolve()]
    else:
        sites = [path.resolve() for layout in _LAYOUTS for path in sorted(folder.glob(layout))]
    if not sites:
        raise InputError(f"{folder}: it is not a Python environment, since it has no lib/pythonX.Y/site-packages.")
    versions = {match[1] for path in sites if (match := re.fullmatch(r"[a-z]+(3\.\d+)t?", path.parent.name))}
    if len(versions) > 1:
        raise InputError(
            f"{folder}: it has packages for Python {' and '.join(sorted(versions))}. Name one site-packages folder."
        )
    return Environment(_with_path_files(sites), next(iter(versions), None))


def _with_path_files(sites: list[Path]) -> tuple[Path, ...]:
    """Adds the folders that `.pth` files name, as editable installs do. Their `import` lines are code, and skipped."""
    found = []
    for folder in sites:
        found.append(folder)
        for file in sorted(folder.glob("*.pth")):
            lines = (read_regular(file) or b"").decode(errors="replace").splitlines()
            found += [folder / line.strip() for line in lines if not re.match(r"#|import[ \t]|\s*$", line)]
    return tuple(dict.fromkeys(folder.resolve() for folder in found if is_folder(folder)))
