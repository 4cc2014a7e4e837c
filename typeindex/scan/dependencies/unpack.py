"""Lays out a wheel, or the Python files of an sdist, as an installer would. Nothing in either runs."""

import csv
import errno
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import IO, Final, NamedTuple

from typeindex.errors import InputError
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.scan.dependencies.checkouts import importable_files
from typeindex.scan.dependencies.errors import UnavailableError
from typeindex.source import distributions
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.project_files import ProjectFiles
from typeindex.source.declared.projects import package_needs
from typeindex.source.declared.reader import ProjectReader
from typeindex.source.files import is_regular

MAX_UNPACKED_BYTES: Final = 2 << 30
MAX_FILE_BYTES: Final = 64 << 20
_READ_IN_AN_SDIST: Final = (".py", ".pyi", ".typed", ".toml", ".cfg", ".txt", ".in", "PKG-INFO")
_FROM_ODD_NAMES: Final = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)


class DamagedArchiveError(UnavailableError):
    """The file is no whole archive."""


class _Member(NamedTuple):
    """A regular file in an archive."""

    name: str
    size: int
    open: Callable[[], IO[bytes] | None]


def unpack(file: Path, name: str, site: Path) -> tuple[Path, int]:
    """Unpacks an archive into `site`, and returns the `.dist-info` folder of `name` and the size of all files.

    It may leave files beside `site`.
    """
    if file.suffix == ".whl":
        paths, size = _extract(file, site, _installed_path)
    else:
        _, size = _extract(file, site.with_name("source"), _source_path)
        paths = _install_sources(site.with_name("source"), name, site, file.name)
        shutil.rmtree(site.with_name("source"))
    for info in distributions.info_folders(site):
        if (found := distributions.describe(info)) and found.name == name:
            # As an installer does, since files were moved and left out.
            with (info / "RECORD").open("w", encoding="utf-8", newline="") as record:
                csv.writer(record).writerows((path, "", "") for path in paths)
            return info, size
    raise UnavailableError(f"{file.name}: it is not a wheel, since it has no metadata for {name}")


def _extract(file: Path, folder: Path, path_of: Callable[[list[str], int], list[str]]) -> tuple[list[str], int]:
    """Writes an archive's members into `folder`, and returns their paths and their total size.

    `path_of` takes the parts of a member's name and its size, and gives no parts for one that is left out.
    """
    paths, size = [], 0
    try:
        with _members(file) as members:
            for member in members:
                parts = path_of(member.name.removeprefix("./").split("/"), member.size)
                is_odd = any(
                    part in ("", ".", "..") or re.search(r"[\\:\x00-\x1f\ud800-\udfff]", part) for part in parts
                )
                if not parts or is_odd:
                    continue
                if (size := size + member.size) > MAX_UNPACKED_BYTES:
                    raise UnavailableError(f"{file.name}: it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GB")
                paths.append("/".join(parts))
                (target := folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
                if source := member.open():
                    with source, target.open("wb") as stream:
                        shutil.copyfileobj(source, stream)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, LZMAError, EOFError, RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise DamagedArchiveError(f"{file.name}: it could not be unpacked: {cause}") from None
    except OSError as error:
        if error.errno is None:  # As gzip and bz2 report damage.
            raise DamagedArchiveError(f"{file.name}: it could not be unpacked: {error}") from None
        if error.errno in _FROM_ODD_NAMES:
            raise UnavailableError(f"{file.name}: it could not be unpacked: {error.strerror}") from None
        raise
    return paths, size


@contextmanager
def _members(file: Path) -> Iterator[Iterator[_Member]]:
    if file.suffix in (".whl", ".zip"):
        with zipfile.ZipFile(file) as zipped:
            yield (_Member(item.filename, item.file_size, partial(zipped.open, item)) for item in zipped.infolist())
    else:
        with tarfile.open(file) as tar:
            yield (_Member(item.name, item.size, partial(tar.extractfile, item)) for item in tar if item.isfile())


def _installed_path(parts: list[str], size: int) -> list[str]:
    if parts[0].endswith(".data"):
        parts = parts[2:] if parts[1:2] in (["purelib"], ["platlib"]) else []
    if not parts or "__pycache__" in parts or parts[-1].endswith(".pyc"):
        return []
    return parts if size <= MAX_FILE_BYTES or parts[-1].endswith(PYTHON_SUFFIXES) else []


def _source_path(parts: list[str], size: int) -> list[str]:
    """The path to which an sdist's member is written: without the one folder that holds everything."""
    return parts[1:] if parts[-1].endswith(_READ_IN_AN_SDIST) and size <= MAX_FILE_BYTES and ".git" not in parts else []


def _install_sources(source: Path, name: str, site: Path, filename: str) -> list[str]:
    """Copies what the build would install, writes the metadata, and gives the paths."""
    found = distributions.describe(source)
    if found is None or found.name != name:
        raise UnavailableError(f"{filename}: it is not an sdist, since it has no PKG-INFO for {name}")
    (source / ".git").mkdir()  # So that nothing above it is taken for a part of its project.
    egg_infos = sorted((*source.glob("*.egg-info"), *source.glob("*/*.egg-info")), key=lambda path: len(path.parts))
    project = ProjectFiles(source, ProjectReader())
    top_levels = [top for info in egg_infos[:1] for top in distributions.top_level_names(info)]
    try:
        files = importable_files(project, name, top_levels)
    except InputError as error:
        raise UnavailableError(f"{filename}: {str(error).replace(f'{source}/', '').rstrip('.')}") from None
    for path, file in files.items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, site / path)
    listed = (distributions.needs_of(info)[0] for info in (source, *egg_infos[:1]) if is_regular(info / "PKG-INFO"))
    requirements = next(filter(None, listed), None) or _declared_requirements(project)
    headers = [("Metadata-Version", "2.1"), ("Name", name), ("Version", found.version)]
    headers += [("Requires-Python", distributions.needs_of(source)[1])]
    headers += [("Requires-Dist", text) for text in requirements]
    (info := site / f"{name.replace('-', '_')}-0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("".join(f"{key}: {' '.join(value.split())}\n" for key, value in headers), "utf-8")
    return list(files)


def _declared_requirements(project: ProjectFiles) -> list[str]:
    """The requirements in the project files of an sdist, for one whose metadata does not list them."""
    needs = package_needs(project, HOST_PYTHON)
    return [need.text for need in (*needs.declared, *needs.inapplicable) if need.group is None]
