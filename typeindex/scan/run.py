"""From a folder, a package's name or a requirement to a temporary cache."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.scan.checker import Checker
from typeindex.scan.copying import SUFFIXES, Tree, has_init, is_package_name
from typeindex.scan.environment import Environment, environment_at, own_environment
from typeindex.scan.install import install
from typeindex.source.files import is_folder, read_regular
from typeindex.source.workspace import Places, Workspace

_CONFIGS: Final = {"mypy.ini": b"", ".mypy.ini": b"", "pyproject.toml": b"tool.mypy", "setup.cfg": b"[mypy"}
"""In mypy's order, each with the text that shows it to be for mypy."""
_IGNORES_ERRORS: Final = re.compile(rb"^[^#\n]*\bignore_errors\W+(?i:true|yes|on|1)", re.MULTILINE)


@dataclass(frozen=True)
class Request:
    path: Path | None = None
    package: str | None = None
    requirement: str | None = None
    env: Path | None = None
    python: str | None = None
    trust_config: bool = False


@contextmanager
def scanning(request: Request) -> Iterator[Workspace]:
    """The workspace's folders last as long as the context."""
    _check(request)
    environment = environment_at(request.env) if request.env else own_environment()
    with tempfile.TemporaryDirectory(prefix="typeindex-") as name:
        temporary = Path(name).resolve()
        (temporary / "copy").mkdir()
        package = version = config = None
        if request.requirement is not None:
            subject, site = request.requirement, temporary / "site-packages"
            (package, version), files = install(subject, site)
            environment = Environment((site,))
            tree = Tree(Places(temporary, site, "site-packages/"))
            # A RECORD also lists scripts and data, which are installed outside the site folder.
            tree.add(
                (site / file for file in files if not Path(file).is_absolute() and ".." not in file.split("/")), site
            )
        elif request.package is not None:
            subject = package = request.package
            tree = _package_tree(package, environment, temporary)
        else:
            assert request.path
            subject = str(request.path)
            tree = _source_tree(request.path, temporary)
            config = _copy_config(tree.places) if request.trust_config else None
        checker = Checker(tree, subject, environment.sites, request.python or environment.python, config)
        checker.run()
        may_skip_bodies = bool(config and _IGNORES_ERRORS.search(config.read_bytes()))
        blanked, problems = frozenset(checker.blanked), tuple(tree.problems)
        yield Workspace(tree.places, subject, package, version, checker.files, blanked, problems, may_skip_bodies)


def _check(request: Request) -> None:
    if sum(item is not None for item in (request.path, request.package, request.requirement)) != 1:
        raise InputError("scan needs exactly one of `path=`, `package=` and `install=`.")
    if request.env and request.requirement is not None:
        raise InputError("`env=` does not go with `install=`, which brings its own dependencies.")
    if request.trust_config and request.path is None:
        raise InputError("`trust_config=True` goes only with `path=`: an installed package has no mypy configuration.")
    if request.python == "all":
        raise InputError("a scan is for one Python version. Write it as 3.12.")
    for tool in ("mypy", "pip") if request.requirement is not None else ("mypy",):
        if find_spec(tool) is None:
            raise InputError(f"scan needs {tool}, from the `scan` extra: pip install '.[scan]' in typeindex's folder.")


def _source_tree(given: Path, temporary: Path) -> Tree:
    path = Path(os.path.abspath(given))  # noqa: PTH100 (a link keeps the name that the user knows)
    try:
        path.stat()
    except OSError as error:
        cause = "no such file or folder" if isinstance(error, FileNotFoundError) else error.strerror
        raise InputError(f"{given}: {cause}.") from None
    # A part of a package keeps its full name, and needs the rest for its imports.
    top, root = path, path if path.is_dir() else path.parent
    while has_init(root) and is_package_name(root.name):
        top, root = root, root.parent
    tree = Tree(Places(temporary, root, ""))
    tree.add(tree.search(top), path)
    source = tree.places.copy / "src"
    if source.is_dir() and not has_init(source):
        tree.bases.append(source)
    return tree


def _package_tree(package: str, environment: Environment, temporary: Path) -> Tree:
    first, *rest = package.split(".")
    if not all(part.isidentifier() for part in (first, *rest)):
        raise InputError(f"{package!r} is not a package's name. Write it as in an import, such as 'yaml'.")
    # The real modules come before a stubs-only package, which would hide them from mypy.
    for top_name in (first, f"{first}-stubs"):
        for site in environment.sites:
            folder = site.joinpath(top_name, *rest)
            files = [path for suffix in SUFFIXES[::-1] if (path := folder.with_name(folder.name + suffix)).is_file()]
            tree = Tree(Places(temporary, site, f"{site.as_posix()}/"))
            if files and not has_init(folder):
                tree.add(tree.search(site / top_name if rest else files[0]), files[0])
            elif is_folder(folder):
                tree.add(tree.search(site / top_name), folder)
            if tree.wanted:
                return tree
    searched = ", ".join(map(str, environment.sites))
    raise InputError(f"{package}: no such package with Python files in {searched}. Name its environment with `env=`.")


def _copy_config(places: Places) -> Path:
    """A copy, so that the paths in it lead to the files that mypy is given."""
    for name, marker in _CONFIGS.items():
        content = read_regular(places.original / name)
        if content is not None and marker in content:
            return Path(shutil.copyfile(places.original / name, places.copy / name))
    raise InputError(f"{places.original}: `trust_config=True` found no mypy configuration in {', '.join(_CONFIGS)}.")
