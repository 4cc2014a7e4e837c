"""Finds the code that a request names, with its dependencies, and says how mypy is to check it."""

import hashlib
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.facts import PYTHON, Problem, named_python
from typeindex.model.paths import is_in_tests
from typeindex.model.text import python_order, storable
from typeindex.scan import folders
from typeindex.scan.checker import nothing_to_check
from typeindex.scan.environment import SITE_NAMES, active_folder, choose_environment, for_package, package_environments
from typeindex.scan.kept import shared_store_place
from typeindex.scan.layout import find_layout, installed_layout, package_layout
from typeindex.scan.layout.stdlib import stdlib_layout
from typeindex.scan.messages import CheckRequest, Journal, Purpose
from typeindex.scan.recipes import Recipe
from typeindex.scan.records import Environment, Layout, ScanRequest, absolute_request
from typeindex.source.bounds import Bounds, why_not_followed
from typeindex.source.declared.documents import folders_upward
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.projects import OLDEST_CHECKED_PYTHON
from typeindex.source.files import read_regular
from typeindex.source.packages import Package
from typeindex.source.workspace import Places

_CONFIGS: Final = {"mypy.ini": b"", ".mypy.ini": b"", "pyproject.toml": b"tool.mypy", "setup.cfg": b"[mypy"}
"""mypy's configuration files in its order, each with the text that shows it to be for mypy."""


@dataclass(frozen=True)
class Target:
    """The code that a request names, once it has been found."""

    request: ScanRequest
    subject: str
    layout: Layout
    environment: Environment
    package: str | None = None
    version: str | None = None
    release: Package | None = None
    """What was fetched, for a requirement."""
    config: Path | None = None
    """mypy's configuration, if that is trusted."""

    @property
    def is_installed(self) -> bool:
        """Whether the code is in a site folder, which holds other people's packages too."""
        return self.package is not None or self.layout.top.name in SITE_NAMES

    @property
    def python(self) -> str | None:
        """The version to check for. None for the Python that runs typeindex."""
        wanted = self.request.python or self.environment.python
        return wanted and max(wanted, OLDEST_CHECKED_PYTHON, key=python_order)

    @property
    def version_warnings(self) -> list[Problem]:
        if (wanted := self.request.python or self.environment.python) == self.python:
            return []
        reason = f"it runs on Python {wanted}, and was checked as {OLDEST_CHECKED_PYTHON}, the oldest that mypy knows"
        return [Problem(".", None, "warning", "old_python", storable(reason))]

    @cached_property
    def owners(self) -> dict[Path, bool]:
        """Whether each folder holds the project's own code. A project is often installed in its own environment."""
        top, environment = self.layout.top, self.environment
        if self.is_installed:
            return dict.fromkeys((*environment.sites, *environment.editable, top), False)
        scanned = {top / path for file in self.layout.files for path in (file, *file.parents)}
        return {path: path in scanned for path in (*environment.sites, *environment.editable, top)}

    @cached_property
    def places(self) -> Places:
        return Places(self.layout.top, tuple(path for path, is_own in self.owners.items() if not is_own), folders.shown)

    @cached_property
    def source_digest(self) -> str:
        """A digest of its own files, by their modules."""
        layout = self.layout
        named = {name: layout.top / file for file, name in layout.files.items()}
        beside = {layout.files[file.with_suffix(".pyi")]: layout.top / file for file in layout.beside_stubs}
        return _digest_of_files([*sorted(named.items()), *sorted(beside.items())])

    def kept_under(self, key: str) -> tuple[tuple[str, ...], bytes]:
        """The identity of its kept folder, and the configuration on which the content depends."""
        project = key or self.package or str(Path(self.subject).resolve())
        identity = (project, self.environment.identity, self.python or HOST_PYTHON, "trusted" if self.config else "")
        return identity, (self.config and read_regular(self.config)) or b""

    def recipe(self, key: str, journal: Journal) -> Recipe:
        """How to find it again. `journal` is that of the run that has checked it."""
        request, held = self.request.original or self.request, self.environment.packages.held
        fetched = (it.package for it in held.values() if it.source in ("lock", "resolved"))
        pins = [f"{package.name}=={package.version}" for package in sorted(fetched)]
        pins += [f"{self.package}=={self.version}"] if request.requirement else []
        request = replace(
            absolute_request(request),
            pins=tuple(pins),
            batch={name: request.batch[name] for name in sorted(held.keys() & request.batch.keys())},
            active=None if request.env or request.deps or request.requirement else active_folder(),
            use_cache=True,
            only_api=False,
        )
        versions = {name: held[name].package.version for name in sorted(held)}
        recipe = Recipe(request, key, self.source_digest, self.editable_digest(journal), versions, self.layout.excluded)
        if self.release is None:
            return recipe
        return replace(recipe, required_python=self.release.required_python, is_typed=self.release.is_typed)

    def editable_digest(self, journal: Journal) -> str:
        """A digest of the files that mypy read in editable installs and checkouts."""
        folders = tuple(str(path) for path in self.environment.editable if not self.owners[path])
        read = (
            (module, Path(entry.path)) for module, entry in journal.entries.items() if entry.path.startswith(folders)
        )
        return _digest_of_files(sorted(read))

    def check_request(self, folder: Path) -> CheckRequest:
        layout, environment = self.layout, self.environment
        if self.request.only_api:
            files = {file: name for file, name in layout.files.items() if not is_in_tests(name)}
            layout = replace(layout, files=files or layout.files, beside_stubs=())
        roots = [layout.top / root for root in layout.roots]
        sites = [site for site in environment.sites if not self.owners[site] or site not in roots]
        if self.is_installed:
            # As a root, the folder's `typing_extensions.py` would stop mypy, and its packages of stubs would not count.
            sites, roots = [*(root for root in roots if root not in sites), *sites], []
        runnable = [site for site in sites if site not in environment.added_sites]
        plugin_path = [*roots, layout.top, *runnable, *(Path(entry).absolute() for entry in sys.path)]
        return CheckRequest(
            sources={str(file): module for file, module in layout.files.items()},
            roots=() if self.is_installed else tuple(map(str, layout.roots)),
            sites=tuple(map(str, sites)),
            owners={str(path): is_own for path, is_own in self.owners.items()},
            python=self.python,
            config=self.config.name if self.config else None,
            plugin_path=tuple(map(str, plugin_path)) if self.config else (),
            folder=str(folder),
            masked=frozenset(map(str, environment.masked)),
            beside_stubs=tuple(map(str, layout.beside_stubs)),
            bounds=self._bounds(),
            purpose=Purpose.API if self.request.only_api else Purpose.CODE,
            # A configuration's settings and plugins may change what mypy makes of a library.
            shared=shared_store_place() if self.request.use_cache and not self.config else None,
        )

    def _bounds(self) -> tuple[tuple[str, Bounds | None], ...]:
        """Where the links in each folder may lead.

        An environment's links may lead anywhere. Those of the project, and of a checkout that it needs, may not.
        """
        layout, environment = self.layout, self.environment
        found: dict[Path, Bounds | None] = {site: None for site in environment.sites if not self.owners[site]}
        if self.request.deps and not self.request.env:
            for held in environment.editable:
                for site in (site for site in environment.sites if held.is_relative_to(site)):
                    repository = folders_upward(site)[-1]
                    found.pop(site, None)
                    found[repository] = (str(repository.resolve()),)
        if layout.bounds:
            found |= dict.fromkeys((layout.top, layout.top.resolve()), layout.bounds)
        return tuple((str(folder), bounds) for folder, bounds in found.items())


def find_target(request: ScanRequest, deadline: float | None) -> Target:
    _require_tools(request)
    target = _found(request, deadline)
    target = replace(target, config=_find_config(target.layout)) if request.trust_config else target
    if not target.layout.files:
        raise nothing_to_check(target.subject, target.layout.problems)
    return target


def _digest_of_files(files: Iterable[tuple[str, Path]]) -> str:
    """A digest of the contents of some files, each under a name."""
    digests = (f"{name!a} {hashlib.sha256(read_regular(file) or b'').hexdigest()}" for name, file in files)
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()[:32]


def _require_tools(request: ScanRequest) -> None:
    """Checks what depends on the machine that scans, and on its mypy. Whoever made the request has checked the rest."""
    if request.python is not None:
        if not re.fullmatch(r"\d\.\d\d?", request.python):
            raise InputError("a scan is for one Python version. Write it as 3.12.")
        if python_order(request.python) < python_order(OLDEST_CHECKED_PYTHON):
            oldest = OLDEST_CHECKED_PYTHON
            raise InputError(f"Python {request.python} is not supported: mypy checks for {oldest} and later.")
    fetches = request.requirement is not None or request.deps
    for tool in ("mypy", "resolvelib", "unearth") if fetches else ("mypy",):
        if find_spec(tool) is None:
            raise InputError(f"scan needs {tool}, from the `scan` extra: pip install '.[scan]' in typeindex's folder.")


def _found(request: ScanRequest, deadline: float | None) -> Target:
    if request.requirement is not None and (python := named_python(request.requirement)):
        _require_tools(request := replace(request, python=python, only_api=True))
        return Target(request, f"Python {python}", stdlib_layout(python), Environment(()), PYTHON, python)
    if request.requirement is not None:
        from typeindex.scan.dependencies.run import install  # Few other scans need all that it imports.

        wheel, files, environment = install(request, deadline)
        layout, package = installed_layout(wheel.site, files, wheel.further_sites), wheel.package
        return Target(request, request.requirement, layout, environment, package.name, package.version, package)
    if request.package is not None:
        environments = package_environments(request)
        layout = package_layout(request.package, [site for environment in environments for site in environment.sites])
        holder = next(environment for environment in environments if layout.top in environment.sites)
        return Target(
            request, request.package, layout, for_package(holder, request.package, request.python), request.package
        )
    assert request.path
    layout = find_layout(request.path, request.roots, request.exclude)
    return Target(request, str(request.path), layout, choose_environment(request, layout, deadline))


def _find_config(layout: Layout) -> Path:
    top = layout.top
    for name, marker in _CONFIGS.items():
        is_refused = layout.bounds and why_not_followed(top / name, layout.bounds)
        content = None if is_refused else layout.reader.content(top / name)
        if content is not None and marker in content:
            return top / name
    raise InputError(f"{top}: `trust_config=True` found no mypy configuration in {', '.join(_CONFIGS)}.")
