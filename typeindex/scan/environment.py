"""Which environment a scan uses, and where that keeps its packages, found without running its interpreter."""

import re
import site
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.facts import Problem
from typeindex.model.text import storable
from typeindex.scan.dependencies import fetch_declared
from typeindex.scan.dependencies.projects import folders_upward, needed_python
from typeindex.scan.editable import links_of
from typeindex.scan.records import Environment, Layout, ScanRequest
from typeindex.source.files import is_folder

_LAYOUTS: Final = (
    "lib/*/site-packages",
    "lib64/*/site-packages",
    "local/lib/*/dist-packages",
    "lib/*/dist-packages",
    "Lib/site-packages",
)
_USUAL_NAMES: Final = (".venv", "venv")


def choose_environment(request: ScanRequest, layout: Layout | None, deadline: float | None) -> Environment:
    """`layout` is None for an installed package. `deadline` is a value of `time.monotonic()`."""
    scanned = [path.resolve() for path in (layout and layout.top, request.path) if path]
    if request.env:
        sites, python = _sites_at(request.env)
        named = Environment(sites, request.python or python, str(sites[0]), notes=(f"environment: {request.env}",))
        return _with_links(named, scanned, request.env.resolve())
    python = request.python or (needed_python(layout) if layout else None)
    if request.deps and layout:
        return fetch_declared(layout, python, deadline, ask_again=not request.use_cache)
    own = Environment(_own_sites(), python, sys.prefix, notes=("environment: typeindex's own",))
    own = _with_links(own, scanned, Path(sys.prefix).resolve())
    found = _project_environment(request.path, scanned) if request.path else None
    if found is None:
        return own
    return replace(
        found,
        sites=tuple(dict.fromkeys(found.sites + own.sites)),
        python=request.python or found.python or python,
        editable={**own.editable, **found.editable},
    )


def _own_sites() -> tuple[Path, ...]:
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    folders = [Path(folder) for folder in (*user, *site.getsitepackages())]
    return tuple(folder.resolve() for folder in folders if is_folder(folder))


def _project_environment(path: Path, scanned: Sequence[Path]) -> Environment | None:
    start = path.resolve()
    for folder in (parent / name for parent in folders_upward(start) for name in _USUAL_NAMES):
        try:
            sites, python = _sites_at(folder)
        except InputError:
            continue
        note = f"environment: {folder.name if folder.parent == start else folder}, then typeindex's own"
        return _with_links(Environment(sites, python, str(sites[0]), notes=(note,)), scanned, folder.resolve())
    return None


def _sites_at(folder: Path) -> tuple[tuple[Path, ...], str | None]:
    """An environment's site folders, and its Python version if their names tell it."""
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
    return tuple(dict.fromkeys(sites)), next(iter(versions), None)


def _with_links(environment: Environment, scanned: Sequence[Path], home: Path) -> Environment:
    """Adds what the site folders refer to, but for the scanned code itself. `home` is the environment's folder."""
    sites, editable, problems = [], {}, []
    for folder in environment.sites:
        sites.append(folder)
        for target, root, distribution in links_of(folder):
            # pip checks out an editable dependency inside the environment, which may be inside the project.
            is_in_home = target.is_relative_to(home) and not any(path.is_relative_to(home) for path in scanned)
            if not is_in_home and any(target.is_relative_to(path) for path in scanned):
                continue
            if root is None:
                reason = "an editable install imports it by another name, which mypy cannot follow"
                problems.append(Problem(storable(str(target)), None, "warning", "editable_renamed", reason))
                continue
            sites.append(root)
            if distribution:
                editable[target] = distribution
    return replace(environment, sites=tuple(dict.fromkeys(sites)), editable=editable, problems=tuple(problems))
