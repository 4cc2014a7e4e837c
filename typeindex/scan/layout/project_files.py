"""Reads the import roots that a project declares to its build tool and to mypy. Nothing is run."""

import configparser
import itertools
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Final, TypeVar

from typeindex.source.bounds import Bounds, why_not_followed
from typeindex.source.files import read_regular
from typeindex.source.setup_script import SetupScript

_T = TypeVar("_T")
_BUILDS: Final = re.compile(rb"\b(setuptools|distutils|skbuild)\b")


@dataclass(frozen=True)
class Declarations:
    """What the files in a project's folder say. Paths are as written, relative to that folder."""

    is_project: bool
    """False if there is only a `setup.py` that builds nothing."""
    roots: tuple[str, ...]
    """The folders from which its packages are built."""
    extra_roots: tuple[str, ...]
    """From `mypy_path` and `[tool.typeindex] roots`."""
    renamed: Mapping[str, str]
    """Folders and files that are installed under another name, each with that name."""
    members: tuple[str, ...]
    """The patterns of a uv workspace."""
    settings: object
    """The value of `[tool.typeindex]`, unchecked."""
    faults: Mapping[str, str]
    """The files that could not be read, each with the cause."""
    entry_points: tuple[str, ...] = ()
    """The texts in its tables of scripts and entry points: `module:name`, or lines of `script = module:name`."""


def read_declarations(folder: Path, bounds: Bounds | None) -> Declarations:
    faults: dict[str, str] = {}

    def read(name: str, parse: Callable[[bytes], _T]) -> _T | None:
        if bounds and os.path.islink(folder / name) and (reason := why_not_followed(folder / name, bounds)):  # noqa: PTH114
            faults[name] = reason.partition(", so ")[0]
            return None
        content = read_regular(folder / name)
        if content is None:
            with suppress(OSError):
                (folder / name).lstat()
                faults[name] = "it is not a readable file"
            return None
        try:
            return parse(content)
        except (ValueError, SyntaxError, RecursionError, MemoryError, configparser.Error) as error:
            faults[name] = f"it is not valid ({str(error).partition(chr(10))[0].rstrip('.')})"
            return None

    pyproject, setup_cfg = read("pyproject.toml", _toml), read("setup.cfg", _ini)
    setup_py = read("setup.py", _setup_arguments)
    mypy_ini = read("mypy.ini", _ini) or read(".mypy.ini", _ini)
    tool = _at(pyproject, "tool")
    hatch = _at(read("hatch.toml", _toml), "build") or _at(tool, "hatch", "build")
    roots = list(_tool_roots(tool, hatch))
    renamed = {}
    for source, target in _tool_renamings(tool, hatch):
        names = PurePosixPath(
            target.strip("/").removesuffix(".pyi").removesuffix(".py").removesuffix("/__init__")
        ).parts
        if names and all(name.isidentifier() for name in names):
            renamed[source] = ".".join(names)
    for options in (_setuptools_table(_at(tool, "setuptools")), _setup_cfg_options(setup_cfg), setup_py):
        roots += _texts(_at(options, "where"))
        for package, place in _table(_at(options, "package_dir")).items():
            if not isinstance(place, str):
                continue
            parts, names = PurePosixPath(place).parts, tuple(package.split(".") if package else ())
            if parts[len(parts) - len(names) :] == names:
                roots.append("/".join(parts[: len(parts) - len(names)]) or ".")
            elif all(name.isidentifier() for name in names):
                renamed[place] = package
    searches = (_at(config, "mypy", "mypy_path") for config in (mypy_ini, tool, setup_cfg))
    extra_roots = [
        re.sub(r"^\$\{?MYPY_CONFIG_FILE_DIR\}?", ".", entry.strip())
        for text in _texts(next(filter(None, searches), None))
        for entry in re.split(r"[,:\n]", text)
        if entry.strip()
    ]
    extra_roots += _texts(_at(tool, "typeindex", "roots"))
    is_project = any(found is not None for found in (pyproject, setup_cfg, setup_py)) or bool(faults)
    members = _texts(_at(tool, "uv", "workspace", "members"))
    entry_points = _all_texts(
        [
            [_at(pyproject, "project", key) for key in ("scripts", "gui-scripts", "entry-points")],
            [_at(tool, "poetry", key) for key in ("scripts", "plugins")],
            [_at(setup_cfg, key) for key in ("options.entry_points", "entry_points")],
            _at(setup_py, "entry_points"),
        ]
    )
    settings = _at(tool, "typeindex")
    return Declarations(
        is_project, (*roots,), (*extra_roots,), renamed, (*members,), settings, faults, (*entry_points,)
    )


def _tool_roots(tool: object, hatch: object) -> Iterator[str]:
    for package in _items(_at(tool, "poetry", "packages")):
        if _at(package, "include") and not _at(package, "to"):
            yield from _texts(_at(package, "from")) or ["."]
    for table in (_at(hatch, "targets", "wheel"), hatch):
        yield from (str(PurePosixPath(package.lstrip("/")).parent) for package in _texts(_at(table, "packages")))
        sources = _at(table, "sources")
        stripped = [source for source, target in _table(sources).items() if target == ""]
        yield from (source.lstrip("/") for source in (*_texts(sources), *stripped))
    yield from _texts(_at(tool, "pdm", "build", "package-dir") or _at(tool, "pdm", "package-dir"))
    yield from (str(PurePosixPath(path).parent) for path in _texts(_at(tool, "scikit-build", "wheel", "packages")))
    yield from _texts(_at(tool, "maturin", "python-source"))
    yield from (root or "." for root in _texts(_at(tool, "uv", "build-backend", "module-root")))
    # Flit names only its module, and looks for it as the conventions do.


def _tool_renamings(tool: object, hatch: object) -> Iterator[tuple[str, str]]:
    """Folders and files, each with the path that it has in the wheel."""
    for package in _items(_at(tool, "poetry", "packages")):
        for include, target in itertools.product(_texts(_at(package, "include")), _texts(_at(package, "to"))):
            fixed = "/".join(itertools.takewhile(lambda part: "*" not in part, include.split("/")))
            yield f"{''.join(_texts(_at(package, 'from'))) or '.'}/{fixed}", f"{target}/{fixed}"
    for table in (hatch, _at(hatch, "targets", "wheel")):
        for source, target in _pairs(_at(table, "sources")):
            if source:
                yield source.lstrip("/"), target
            else:  # A prefix for all that is included.
                yield from ((path, f"{target}/{path}") for path in _texts(_at(table, "only-include")))
        yield from _pairs(_at(table, "force-include"))
    yield from ((source, target) for target, source in _pairs(_at(tool, "scikit-build", "wheel", "packages")))


def _pairs(table: object) -> list[tuple[str, str]]:
    return [(key, value) for key, value in _table(table).items() if isinstance(value, str)]


def _setuptools_table(table: object) -> dict[str, object]:
    return {"package_dir": _at(table, "package-dir"), "where": _at(table, "packages", "find", "where")}


def _setup_cfg_options(config: object) -> dict[str, object]:
    entries = re.split(r"[,\n]", "".join(_texts(_at(config, "options", "package_dir"))))
    pairs = (entry.partition("=") for entry in entries if "=" in entry)
    where = "".join(_texts(_at(config, "options.packages.find", "where")))
    return {"package_dir": {name.strip(): place.strip() for name, _, place in pairs}, "where": where.split()}


def _setup_arguments(content: bytes) -> dict[str, object] | None:
    """The literal `package_dir` and `entry_points`, and what `find_packages` is given. None if it builds nothing."""
    if not _BUILDS.search(content):
        return None
    script = SetupScript(content)
    package_dir = next(reversed(script.values("package_dir")), None)
    # With `package_dir`, the folder that is searched may be a package, and so no root.
    where = [] if package_dir else script.searched_folders()
    return {"package_dir": package_dir, "where": where, "entry_points": script.values("entry_points")}


def _toml(content: bytes) -> dict[str, object]:
    return tomllib.loads(content.decode("utf-8-sig"))


def _ini(content: bytes) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(content.decode("utf-8-sig", "replace"))
    return {section: dict(parser[section]) for section in parser.sections()}


def _table(value: object) -> dict[str, object]:
    return {key: item for key, item in value.items() if isinstance(key, str)} if isinstance(value, dict) else {}


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = _table(value).get(key)
    return value


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _texts(value: object) -> list[str]:
    return [item for item in _items(value) if isinstance(item, str)]


def _all_texts(value: object) -> Iterator[str]:
    """At any depth of tables and lists."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _all_texts(item)
