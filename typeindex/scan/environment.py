"""Which environment a scan uses, and where that keeps its packages, found without running its interpreter."""

import os
import re
import site
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.model.facts import Problem
from typeindex.model.paths import ENVIRONMENT_NAMES, is_within, is_within_any
from typeindex.model.text import storable
from typeindex.scan.editable import links_of
from typeindex.scan.lenders import EnvironmentFit, packages_needed, with_lender
from typeindex.scan.records import Environment, Layout, ScanRequest
from typeindex.source.declared.documents import folders_upward, relative_name
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.needs import Needs, conflict_warning
from typeindex.source.declared.projects import ProjectTree
from typeindex.source.files import absolute, is_folder, is_regular, names_in
from typeindex.source.git_index import why_not_users_own
from typeindex.source.packages import HeldPackage, ProjectPackages, Sites, needs_of_package

SITE_NAMES: Final = ("site-packages", "dist-packages")
_LAYOUTS: Final = (
    "lib/*/site-packages",
    "lib64/*/site-packages",
    "local/lib/*/dist-packages",
    "lib/*/dist-packages",
    "Lib/site-packages",
)


def choose_environment(request: ScanRequest, layout: Layout, deadline: float | None) -> Environment:
    """Finds or fetches the dependencies of a source folder or file. `deadline` is a value of `time.monotonic()`."""
    assert request.path
    scanned = [layout.top.resolve(), request.path.resolve()]
    tree = ProjectTree(layout.top, layout.files, layout.projects, layout.reader)
    settings = layout.dependency_settings
    given = [
        [*(_users_file(file, request.path, flag) for file in files), *(tree.top / file for file in of_project)]
        for flag, files, of_project in (
            ("`requirements=`", request.requirements, settings.requirements),
            ("`constraint=`", request.constraints, settings.constraints),
        )
    ]
    python = request.python or tree.python(heeds_mypy=request.deps or request.trust_config)
    if request.deps and not request.env:
        from typeindex.scan.dependencies.run import fetch_declared  # Few other scans need all that it imports.

        as_of = request.as_of or settings.as_of or request.committed_at
        settled = replace(request, as_of=as_of, added_stubs=request.added_stubs and settings.added_stubs)
        return fetch_declared(tree.needs(python, *given), settled, deadline)

    def needs_for(environment: Environment) -> Needs:
        return tree.needs(request.python or environment.python or python, *given)

    if request.env:
        named = _environment_at(request.env, scanned, str(request.env))
        return _as_project_environment(named, needs_for(named))
    lenders = {"typeindex's own": _own_environment(scanned)}
    found, passed_over = _project_environment(request.path, scanned)
    if found:
        environment = _as_project_environment(found, needs_for(found))
    elif (active := _active_environment(request, scanned)) and _belongs_to_project(active, needs := needs_for(active)):
        environment = _as_project_environment(active, needs)
    else:
        needs = tree.needs(python, *given)
        environment = Environment((), python, packages=ProjectPackages(needs), problems=tuple(needs.problems))
        lenders = {"the active one": active, **lenders} if active else lenders
    for title, lender in lenders.items():
        environment = with_lender(environment, lender, title)
    return replace(environment, problems=(*passed_over, *environment.problems))


def package_environments(request: ScanRequest) -> list[Environment]:
    """The environments in which to seek an installed package, in order."""
    if request.env:
        return [_environment_at(request.env, [], str(request.env))]
    return [environment for environment in (_active_environment(request, []), _own_environment([])) if environment]


def for_package(environment: Environment, package: str, python: str | None) -> Environment:
    """Makes the environment that holds `package` that package's own. What it needs comes from its metadata."""
    sites, python = Sites(environment.sites), python or environment.python
    owners = [found for found in sites.all() if any(is_within(module, package) for module in found.modules)]
    owners = owners or [found for found in sites.all() if is_within_any(package, found.modules)]
    needs = needs_of_package(owners[0], python or HOST_PYTHON) if len(owners) == 1 else None
    packages = packages_needed(needs.found, sites, needs.python) if needs else []
    held = {found.name: HeldPackage(found, "environment") for found in packages}
    return replace(environment, python=python, packages=ProjectPackages(needs, held))


def _users_file(file: Path, project: Path, flag: str) -> Path:
    """Finds a file that the user named.

    A relative path starts at the project if it is there, and else at the current folder.
    """
    folder = project.resolve() if is_folder(project) else project.resolve().parent
    for reading in (folder / file, file):
        if is_regular(reading):
            return absolute(reading)
    raise InputError(f"{flag}: {str(file)!r} is not a file, in {project} or in the current folder.")


def _as_project_environment(environment: Environment, needs: Needs) -> Environment:
    """Makes an environment the project's own, so that all its packages count as the project's."""
    packages = [package for package in Sites(environment.sites).all() if package.name not in needs.own]
    typed = {owner.name for path, owner in environment.editable.items() if _has_typed_package(path)}
    held = {
        it.name: HeldPackage(it._replace(is_typed=it.is_typed or it.name in typed), "environment") for it in packages
    }
    required = [need for need in needs.declared if need.group is None and not need.is_auxiliary]
    unmet = conflict_warning(required, {package.name: package.version for package in packages})
    problems = (*environment.problems, *needs.problems, *unmet)
    return replace(
        environment, python=needs.python, packages=ProjectPackages(needs.without_locks(), held), problems=problems
    )


def _has_typed_package(folder: Path) -> bool:
    return is_folder(folder) and any(is_regular(folder / name / "py.typed") for name in ("", *names_in(folder)))


def _belongs_to_project(active: Environment, needs: Needs) -> bool:
    """Whether the active environment is this project's.

    It may be active for another project, and conda's `base` is active in every shell.
    """
    fit = EnvironmentFit(needs, Sites(active.sites))
    is_base = os.environ.get("CONDA_DEFAULT_ENV") == "base" and not os.environ.get("VIRTUAL_ENV")
    return fit.is_exact and bool(fit.required) if is_base else fit.is_plausible


def _own_environment(scanned: Sequence[Path]) -> Environment:
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    sites = tuple(Path(folder).resolve() for folder in (*user, *site.getsitepackages()) if is_folder(Path(folder)))
    own = Environment(sites, None, sys.prefix, notes=("environment: typeindex's own",))
    return _with_links(own, scanned, Path(sys.prefix).resolve())


def active_folder() -> Path | None:
    """The folder of the environment that is active in the shell."""
    named = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return Path(named) if named else None


def _active_environment(request: ScanRequest, scanned: Sequence[Path]) -> Environment | None:
    """None if no environment is active, or if typeindex's own is."""
    folder = request.active or active_folder()
    if folder and folder.resolve() != Path(sys.prefix).resolve():
        with suppress(InputError):
            return _environment_at(folder, scanned, f"{folder}, which is active")
    return None


def _project_environment(path: Path, scanned: Sequence[Path]) -> tuple[Environment | None, list[Problem]]:
    """The user's `.venv` or the like, in or above the project.

    It comes with a warning for each that may have come with the repository, whose `.pth` files could name any folder.
    """
    start, problems = path.resolve(), []
    for folder in (parent / name for parent in folders_upward(start) for name in ENVIRONMENT_NAMES):
        if not any(is_folder(folder) and any(folder.glob(layout)) for layout in _LAYOUTS):
            continue
        if cause := why_not_users_own(folder):
            reason = f"{cause}, so this environment is not used. If it is your own, name it with `env=`"
            problems.append(
                Problem(storable(relative_name(folder, scanned[0])), None, "warning", "passed_over", reason)
            )
            continue
        with suppress(InputError):
            return _environment_at(folder, scanned, str(folder.name if folder.parent == start else folder)), problems
    return None, problems


def _environment_at(folder: Path, scanned: Sequence[Path], title: str) -> Environment:
    sites, python = _sites_at(folder)
    environment = Environment(sites, python, str(sites[0]), notes=(f"environment: {title}",))
    return _with_links(environment, scanned, folder.resolve())


def _sites_at(folder: Path) -> tuple[tuple[Path, ...], str | None]:
    """An environment's site folders, and its Python version if their names tell it."""
    if not is_folder(folder):
        raise InputError(f"{folder}: no such folder.")
    if folder.name in SITE_NAMES:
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
