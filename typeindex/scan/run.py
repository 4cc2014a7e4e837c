"""Runs a scan: from a folder, a package's name or a requirement to a cache that an ingest can read."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.log import stage
from typeindex.model.facts import Problem
from typeindex.model.text import python_order, storable
from typeindex.scan import folders
from typeindex.scan.checker import Checker, nothing_to_check
from typeindex.scan.environment import SITE_NAMES, choose_environment, for_package, package_environments
from typeindex.scan.kept import CheckFolder, kept_folder, temporary_folder
from typeindex.scan.layout import find_entry_points, find_layout, installed_layout, is_test, package_layout
from typeindex.scan.messages import CheckRequest, Finished, JournalCode, cache_in, read_journal
from typeindex.scan.records import Environment, Layout, Meanwhile, ScanRequest
from typeindex.source.bounds import Bounds, why_not_followed
from typeindex.source.declared.documents import folders_upward
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.projects import OLDEST_CHECKED_PYTHON
from typeindex.source.files import read_regular
from typeindex.source.workspace import Places, Workspace

_CONFIGS: Final = {"mypy.ini": b"", ".mypy.ini": b"", "pyproject.toml": b"tool.mypy", "setup.cfg": b"[mypy"}
"""mypy's configuration files in its order, each with the text that shows it to be for mypy."""


@dataclass(frozen=True)
class _Target:
    """The code that a request names, once it has been found."""

    subject: str
    layout: Layout
    environment: Environment
    package: str | None = None
    version: str | None = None

    @property
    def is_installed(self) -> bool:
        """Whether the code is in a site folder, which holds other people's packages too."""
        return self.package is not None or self.layout.top.name in SITE_NAMES


@contextmanager
def scanning(
    request: ScanRequest, key: str = "", scratch: Path | None = None, meanwhile: Meanwhile | None = None
) -> Iterator[Workspace]:
    """Runs mypy on what a request names, and gives the workspace, which lasts as long as the context.

    `key` names the project for the kept cache, which otherwise goes by where the project is. Temporary folders are
    made in `scratch`. `meanwhile` is called during each run of mypy, if the scan is cold and has no time limit.
    """
    _require_tools(request)
    deadline = None if request.timeout is None else time.monotonic() + request.timeout
    with stage("layout and environment"):
        target = _find_target(request, deadline)
    layout, environment = target.layout, target.environment
    config = _find_config(layout) if request.trust_config else None
    if not layout.files:
        raise nothing_to_check(target.subject, layout.problems)
    python, version_warnings = _python_version(request, target)
    owners = _owners(target)
    foreign = tuple(path for path, is_own in owners.items() if not is_own)
    places = Places(layout.top, foreign, folders.shown)
    with _check_folder(request, key, target, python, config, scratch) as folder:
        check = _check_request(target, owners, python, config, folder)._replace(bounds=_bounds(request, target, owners))
        checker = Checker(check, places, folder, target.subject)
        finished = checker.run(deadline, meanwhile)
        journal = read_journal(folder.path)
        yield Workspace(
            places=places,
            subject=target.subject,
            package=target.package,
            version=target.version,
            cache=cache_in(folder.path) / finished.python,
            files=checker.files,
            own_modules=finished.own_modules,
            blanked=frozenset(map(Path, checker.request.blanked)),
            code=JournalCode(journal),
            is_test=lambda file, module: is_test(layout, file, module),
            editable=environment.editable,
            problems=(
                *layout.problems,
                *_refused_links(finished, layout),
                *environment.problems,
                *version_warnings,
                *checker.problems,
            ),
            notes=(*layout.notes, *environment.notes),
            entry_points=find_entry_points(layout, target.is_installed),
            packages=environment.packages,
            unfound={module: journal.unfound_by(module) for module in finished.own_modules},
            imports={
                name: rows for name, entry in journal.entries.items() if (rows := entry.walked_imports) is not None
            },
            stand_ins={name: module for module in finished.own_modules if (name := journal.stand_in_of(module))},
        )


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


def _find_target(request: ScanRequest, deadline: float | None) -> _Target:
    if request.requirement is not None:
        from typeindex.scan.dependencies.run import install  # Few other scans need all that it imports.

        wheel, files, environment = install(request, deadline)
        layout = installed_layout(wheel.site, files, wheel.further_sites)
        return _Target(request.requirement, layout, environment, wheel.package.name, wheel.package.version)
    if request.package is not None:
        environments = package_environments(request)
        layout = package_layout(request.package, [site for environment in environments for site in environment.sites])
        holder = next(environment for environment in environments if layout.top in environment.sites)
        return _Target(request.package, layout, for_package(holder, request.package, request.python), request.package)
    assert request.path
    layout = find_layout(request.path, request.roots, request.exclude)
    return _Target(str(request.path), layout, choose_environment(request, layout, deadline))


def _python_version(request: ScanRequest, target: _Target) -> tuple[str | None, list[Problem]]:
    python = request.python or target.environment.python
    if python is None or python_order(python) >= python_order(OLDEST_CHECKED_PYTHON):
        return python, []
    reason = f"it runs on Python {python}, and was checked as {OLDEST_CHECKED_PYTHON}, the oldest that mypy knows"
    return OLDEST_CHECKED_PYTHON, [Problem(".", None, "warning", "old_python", storable(reason))]


def _find_config(layout: Layout) -> Path:
    top = layout.top
    for name, marker in _CONFIGS.items():
        is_refused = layout.bounds and why_not_followed(top / name, layout.bounds)
        content = None if is_refused else layout.reader.content(top / name)
        if content is not None and marker in content:
            return top / name
    raise InputError(f"{top}: `trust_config=True` found no mypy configuration in {', '.join(_CONFIGS)}.")


def _owners(target: _Target) -> dict[Path, bool]:
    """Whether each folder holds the project's own code. A project is often installed, editable, in its environment."""
    top, environment = target.layout.top, target.environment
    if target.is_installed:
        return dict.fromkeys((*environment.sites, *environment.editable, top), False)
    scanned = {top / path for file in target.layout.files for path in (file, *file.parents)}
    return {path: path in scanned for path in (*environment.sites, *environment.editable, top)}


def _bounds(request: ScanRequest, target: _Target, owners: dict[Path, bool]) -> tuple[tuple[str, Bounds | None], ...]:
    """Where the links in each folder may lead.

    An environment's links may lead anywhere. Those of the project, and of a checkout that it needs, may not.
    """
    layout, environment = target.layout, target.environment
    found: dict[Path, Bounds | None] = {site: None for site in environment.sites if not owners[site]}
    if request.deps and not request.env:
        for held in environment.editable:
            for site in (site for site in environment.sites if held.is_relative_to(site)):
                repository = folders_upward(site)[-1]
                found.pop(site, None)
                found[repository] = (str(repository.resolve()),)
    if layout.bounds:
        found |= dict.fromkeys((layout.top, layout.top.resolve()), layout.bounds)
    return tuple((str(folder), bounds) for folder, bounds in found.items())


def _refused_links(finished: Finished, layout: Layout) -> Iterator[Problem]:
    """Warns of the refused links that the layout has not reported, such as the ones that git ignores."""
    known = {problem.path for problem in layout.problems}
    for link, reason in finished.refused_links:
        path = storable(link.removeprefix(f"{layout.top.resolve()}/"))
        if path not in known:
            yield Problem(path, None, "warning", "passed_over", reason)


def _check_folder(
    request: ScanRequest, key: str, target: _Target, python: str | None, config: Path | None, scratch: Path | None
) -> AbstractContextManager[CheckFolder]:
    if not request.use_cache:
        return temporary_folder(scratch)
    project = key or target.package or str(Path(target.subject).resolve())
    version = python or HOST_PYTHON
    identity = (project, target.environment.identity, version, "trusted" if config else "")
    return kept_folder(identity, (config and read_regular(config)) or b"", scratch)


def _check_request(
    target: _Target, owners: dict[Path, bool], python: str | None, config: Path | None, folder: CheckFolder
) -> CheckRequest:
    layout = target.layout
    roots = [layout.top / root for root in layout.roots]
    sites = [site for site in target.environment.sites if not owners[site] or site not in roots]
    if target.is_installed:
        # As a root, the folder's `typing_extensions.py` would stop mypy, and its stubs-only packages would not count.
        sites, roots = [*(root for root in roots if root not in sites), *sites], []
    runnable = [site for site in sites if site not in target.environment.added_sites]
    plugin_path = [*roots, layout.top, *runnable, *(Path(entry).absolute() for entry in sys.path)] if config else []
    return CheckRequest(
        sources={str(file): module for file, module in layout.files.items()},
        roots=() if target.is_installed else tuple(map(str, layout.roots)),
        sites=tuple(map(str, sites)),
        owners={str(path): is_own for path, is_own in owners.items()},
        python=python,
        config=config.name if config else None,
        plugin_path=tuple(map(str, plugin_path)),
        folder=str(folder.path),
        masked=frozenset(map(str, target.environment.masked)),
        beside_stubs=tuple(map(str, layout.beside_stubs)),
    )
