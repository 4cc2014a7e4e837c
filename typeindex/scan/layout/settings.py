"""What the user says of a layout, in arguments and in `[tool.typeindex]`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.paths import is_test_module
from typeindex.model.times import parse_time
from typeindex.scan.layout.globs import Globs, checked_glob
from typeindex.scan.layout.paths import inside
from typeindex.scan.records import DependencySettings, Layout
from typeindex.source.bounds import Bounds, why_not_followed
from typeindex.source.files import is_folder, is_regular

_KEYS: Final = ("roots", "exclude", "tests", "requirements", "constraint", "as-of", "added-stubs")


@dataclass(frozen=True)
class Settings:
    """The user's choices, checked, and relative to the top."""

    roots: tuple[Path, ...]
    exclude: tuple[str, ...]
    tests: tuple[str, ...] | None
    dependencies: DependencySettings


def read_settings(
    top: Path, folder: Path, table: object, roots: Sequence[Path], exclude: Sequence[str], bounds: Bounds
) -> Settings:
    """Checks the arguments and the project's settings, and joins them.

    `folder` is the scanned one, below `top`, and `table` is `[tool.typeindex]` of its `pyproject.toml`.
    """
    scanned = top / folder
    where = f"{scanned / 'pyproject.toml'}: [tool.typeindex]"
    lists = _lists(table, where)
    given = [_root(top, root, (scanned / root, Path(root)), "`roots=`", None) for root in roots]
    given += [_root(top, root, (scanned / root,), f"{where} roots", bounds) for root in lists.get("roots", ())]
    globs = [checked_glob(glob, folder, f"{where} exclude") for glob in lists.get("exclude", ())]
    globs += [checked_glob(glob.removeprefix(str(scanned)), folder, "`exclude=`") for glob in exclude]
    tests = tuple(checked_glob(glob, folder, f"{where} tests") for glob in lists.get("tests", ()))
    files = [
        tuple(_file(top, scanned / name, f"{where} {key}: {name!r}", bounds) for name in lists.get(key, ()))
        for key in ("requirements", "constraint")
    ]
    dependencies = DependencySettings(files[0], files[1], _time(table, where), _adds_stubs(table, where))
    return Settings(tuple(dict.fromkeys(given)), tuple(globs), tests if "tests" in lists else None, dependencies)


def is_test(layout: Layout, path: Path, module: str) -> bool:
    """Whether a file is a test. `path` is relative to the layout's top, or absolute."""
    path = path.relative_to(layout.top) if path.is_relative_to(layout.top) else path
    if layout.test_globs is None or path.is_absolute():
        # A module that is named by its whole path, such as `tool.test.cases`, hides that `test` is outside a package.
        in_test_folder = any(
            path.is_relative_to(project / "test") for project in layout.projects if "test" in path.parts
        )
        return in_test_folder or is_test_module(module, path.as_posix())
    return _compiled(layout.test_globs).covers(path)


@lru_cache(maxsize=8)
def _compiled(globs: tuple[str, ...]) -> Globs:
    return Globs(map(os.fsencode, globs))


def _lists(table: object, where: str) -> dict[str, list[str]]:
    if table is None:
        return {}
    if not isinstance(table, dict):
        raise InputError(f"{where} must be a table.")
    for key, value in table.items():
        if key not in _KEYS:
            raise InputError(f"{where} has no setting {key!r}. It takes {', '.join(_KEYS)}.")
        if key in ("as-of", "added-stubs"):
            continue
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise InputError(f'{where} {key} must be a list of strings, such as ["lib"].')
    return table


def _time(table: object, where: str) -> datetime | None:
    if not isinstance(table, dict) or "as-of" not in table:
        return None
    try:
        return parse_time(str(table["as-of"]))
    except InputError as error:
        raise InputError(f"{where} as-of: {error}") from None


def _adds_stubs(table: object, where: str) -> bool:
    value = table.get("added-stubs", True) if isinstance(table, dict) else True
    if not isinstance(value, bool):
        raise InputError(f"{where} added-stubs must be true or false.")
    return value


def _file(top: Path, file: Path, where: str, bounds: Bounds) -> Path:
    relative = inside(top, file) if is_regular(file) and not why_not_followed(file, bounds) else None
    if relative is None:
        raise InputError(f"{where} is not a file in {top}, which is scanned.")
    return relative


def _root(top: Path, written: Path | str, readings: Sequence[Path], where: str, bounds: Bounds | None) -> Path:
    folders = [reading for reading in readings if is_folder(reading)]
    for folder in folders:
        if (root := inside(top, folder)) is not None and not (bounds and why_not_followed(folder, bounds)):
            return root
    cause = f"is outside {top}, which is scanned" if folders else "is not a folder"
    raise InputError(f"{where}: {str(written)!r} {cause}.")
