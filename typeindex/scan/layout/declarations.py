"""Reads the import roots and entry points that a project declares to its build tool and to mypy. Nothing is run."""

import itertools
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import decode_source
from pathlib import Path, PurePosixPath
from typing import Final, TypeVar

from typeindex.source.bounds import Bounds, why_not_followed
from typeindex.source.declared.documents import (
    ParseError,
    Table,
    UnreadableError,
    decode_document,
    parse_ini,
    parse_setup_script,
    parse_toml,
    strings,
    table,
    tables,
    value_at,
)
from typeindex.source.declared.reader import ProjectReader
from typeindex.source.setup_script import SetupScript

_Source = TypeVar("_Source", bound=str | bytes)
_Parsed = TypeVar("_Parsed")
_BUILDS: Final = re.compile(rb"\b(setuptools|distutils|skbuild)\b")


@dataclass(frozen=True)
class Declarations:
    """What the files in a project's folder say. Paths are as written, relative to that folder."""

    is_project: bool
    """Whether the folder holds a project. It does not if it has only a `setup.py` that builds nothing."""
    roots: tuple[str, ...]
    """The folders from which its packages are built."""
    extra_roots: tuple[str, ...]
    """The further roots that `mypy_path` and `[tool.typeindex] roots` name."""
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


class _BuildFiles:
    """Parses the files in one project's folder, and notes why some cannot be used."""

    def __init__(self, folder: Path, bounds: Bounds | None, reader: ProjectReader) -> None:
        self._folder, self._bounds, self._reader = folder, bounds, reader
        self.faults: dict[str, str] = {}

    def toml(self, name: str) -> Table | None:
        return self._parsed(name, partial(decode_document, name=name), parse_toml)

    def ini(self, name: str) -> Table | None:
        return self._parsed(name, partial(decode_document, name=name), parse_ini)

    def setup_script(self) -> SetupScript | None:
        """The folder's `setup.py`, unless that builds nothing."""
        content = self._content("setup.py")
        builds = content is not None and _BUILDS.search(content)
        return self._parsed("setup.py", _python_source, parse_setup_script) if builds else None

    def _parsed(
        self, name: str, decode: Callable[[bytes], _Source], parse: Callable[[_Source], _Parsed]
    ) -> _Parsed | None:
        if (content := self._content(name)) is None:
            return None
        try:
            return self._reader.parsed(decode(content), parse)
        except UnreadableError as error:
            cause, _, _ = (error.parser_message if isinstance(error, ParseError) else str(error)).partition("\n")
            self.faults[name] = f"it is not valid ({cause.rstrip('.')})"
            return None

    def _content(self, name: str) -> bytes | None:
        file = self._folder / name
        if self._bounds and os.path.islink(file) and (reason := why_not_followed(file, self._bounds)):  # noqa: PTH114
            self.faults[name] = reason.partition(", so ")[0]
            return None
        content = self._reader.content(file)
        if content is None and os.path.lexists(file):
            self.faults[name] = "it is not a readable file"
        return content


def _python_source(content: bytes) -> str | bytes:
    """Decodes a file as Python does. What cannot be decoded stays bytes, for the parser to say what is wrong."""
    with suppress(SyntaxError, ValueError, LookupError):
        return decode_source(content)
    return content


def read_declarations(folder: Path, bounds: Bounds | None, reader: ProjectReader) -> Declarations:
    files = _BuildFiles(folder, bounds, reader)
    pyproject, setup_cfg, script = files.toml("pyproject.toml"), files.ini("setup.cfg"), files.setup_script()
    setup_py = _setup_arguments(script) if script else None
    mypy_ini = files.ini("mypy.ini") or files.ini(".mypy.ini")
    tool = value_at(pyproject, "tool")
    hatch = value_at(files.toml("hatch.toml"), "build") or value_at(tool, "hatch", "build")
    roots = list(_tool_roots(tool, hatch))
    renamed = {}
    for source, target in _tool_renamings(tool, hatch):
        names = PurePosixPath(
            target.strip("/").removesuffix(".pyi").removesuffix(".py").removesuffix("/__init__")
        ).parts
        if names and all(name.isidentifier() for name in names):
            renamed[source] = ".".join(names)
    for options in (_setuptools_table(value_at(tool, "setuptools")), _setup_cfg_options(setup_cfg), setup_py):
        roots += strings(value_at(options, "where"))
        for package, place in table(options, "package_dir").items():
            if not (isinstance(package, str) and isinstance(place, str)):  # A key in `setup.py` may be any constant.
                continue
            parts, names = PurePosixPath(place).parts, tuple(package.split(".") if package else ())
            if parts[len(parts) - len(names) :] == names:
                roots.append("/".join(parts[: len(parts) - len(names)]) or ".")
            elif all(name.isidentifier() for name in names):
                renamed[place] = package
    searches = (value_at(config, "mypy", "mypy_path") for config in (mypy_ini, tool, setup_cfg))
    extra_roots = [
        re.sub(r"^\$\{?MYPY_CONFIG_FILE_DIR\}?", ".", entry.strip())
        for text in strings(next(filter(None, searches), None))
        for entry in re.split(r"[,:\n]", text)
        if entry.strip()
    ]
    extra_roots += strings(value_at(tool, "typeindex", "roots"))
    is_project = any(found is not None for found in (pyproject, setup_cfg, setup_py)) or bool(files.faults)
    members = strings(value_at(tool, "uv", "workspace", "members"))
    entry_points = _all_texts(
        [
            [value_at(pyproject, "project", key) for key in ("scripts", "gui-scripts", "entry-points")],
            [value_at(tool, "poetry", key) for key in ("scripts", "plugins")],
            [value_at(setup_cfg, key) for key in ("options.entry_points", "entry_points")],
            value_at(setup_py, "entry_points"),
        ]
    )
    settings = value_at(tool, "typeindex")
    return Declarations(
        is_project, (*roots,), (*extra_roots,), renamed, (*members,), settings, files.faults, (*entry_points,)
    )


def _tool_roots(tool: object, hatch: object) -> Iterator[str]:
    for package in tables(value_at(tool, "poetry", "packages")):
        if value_at(package, "include") and not value_at(package, "to"):
            yield from strings(value_at(package, "from")) or ["."]
    for section in (value_at(hatch, "targets", "wheel"), hatch):
        yield from (
            str(PurePosixPath(package.lstrip("/")).parent) for package in strings(value_at(section, "packages"))
        )
        sources = value_at(section, "sources")
        stripped = [source for source, target in table(sources).items() if target == ""]
        yield from (source.lstrip("/") for source in (*strings(sources), *stripped))
    yield from strings(value_at(tool, "pdm", "build", "package-dir") or value_at(tool, "pdm", "package-dir"))
    yield from (
        str(PurePosixPath(path).parent) for path in strings(value_at(tool, "scikit-build", "wheel", "packages"))
    )
    yield from strings(value_at(tool, "maturin", "python-source"))
    yield from (root or "." for root in strings(value_at(tool, "uv", "build-backend", "module-root")))
    # Flit names only its module, and looks for it as the conventions do.


def _tool_renamings(tool: object, hatch: object) -> Iterator[tuple[str, str]]:
    """Folders and files, each with the path that it has in the wheel."""
    for package in tables(value_at(tool, "poetry", "packages")):
        for include, target in itertools.product(
            strings(value_at(package, "include")), strings(value_at(package, "to"))
        ):
            fixed = "/".join(itertools.takewhile(lambda part: "*" not in part, include.split("/")))
            yield f"{''.join(strings(value_at(package, 'from'))) or '.'}/{fixed}", f"{target}/{fixed}"
    for section in (hatch, value_at(hatch, "targets", "wheel")):
        for source, target in _pairs(value_at(section, "sources")):
            if source:
                yield source.lstrip("/"), target
            else:  # A prefix for all that is included.
                yield from ((path, f"{target}/{path}") for path in strings(value_at(section, "only-include")))
        yield from _pairs(value_at(section, "force-include"))
    yield from ((source, target) for target, source in _pairs(value_at(tool, "scikit-build", "wheel", "packages")))


def _pairs(section: object) -> list[tuple[str, str]]:
    return [(key, value) for key, value in table(section).items() if isinstance(value, str)]


def _setuptools_table(section: object) -> dict[str, object]:
    return {"package_dir": value_at(section, "package-dir"), "where": value_at(section, "packages", "find", "where")}


def _setup_cfg_options(config: object) -> dict[str, object]:
    entries = re.split(r"[,\n]", "".join(strings(value_at(config, "options", "package_dir"))))
    pairs = (entry.partition("=") for entry in entries if "=" in entry)
    where = "".join(strings(value_at(config, "options.packages.find", "where")))
    return {"package_dir": {name.strip(): place.strip() for name, _, place in pairs}, "where": where.split()}


def _setup_arguments(script: SetupScript) -> Table:
    """The literal `package_dir` and `entry_points` of a `setup.py`, and what `find_packages` is given."""
    package_dir = next(reversed(script.values("package_dir")), None)
    # With `package_dir`, the folder that is searched may be a package, and so no root.
    where = [] if package_dir else script.searched_folders()
    return {"package_dir": package_dir, "where": where, "entry_points": script.values("entry_points")}


def _all_texts(value: object) -> Iterator[str]:
    """The strings at any depth of tables and lists."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _all_texts(item)
