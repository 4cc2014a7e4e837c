"""Fetches a project's dependencies, or one release with its own, and gives the folders that hold them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Final, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from typeindex.errors import InputError
from typeindex.log import stage
from typeindex.model.secrets import hidden_requirement
from typeindex.model.text import counted, listed
from typeindex.scan.dependencies.added_stubs import StubsRequest, with_added_stubs
from typeindex.scan.dependencies.checkouts import Checkout
from typeindex.scan.dependencies.configuration import PipSettings, read_settings
from typeindex.scan.dependencies.errors import OutageError, UnavailableError, disk_outage
from typeindex.scan.dependencies.records import Resolution, ResolutionRequest
from typeindex.scan.dependencies.resolution_cache import ResolutionCache
from typeindex.scan.dependencies.store import Store, Wheel
from typeindex.scan.records import Environment, ScanRequest
from typeindex.source import distributions
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.needs import NOT_FETCHED, Need, Needs, Role, warning
from typeindex.source.declared.projects import python_within
from typeindex.source.declared.requirements import RequirementsReader, archive_name
from typeindex.source.declared.versions import ANY_VERSION
from typeindex.source.distributions import Distribution
from typeindex.source.files import is_regular, names_in
from typeindex.source.packages import (
    Fetched,
    HeldPackage,
    Package,
    ProjectPackages,
    Source,
    needs_of_package,
    package_of,
)

_PATH: Final = re.compile(r"[/\\]|\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)(\[.*\])?$", re.IGNORECASE)
_IDENTITY: Final = "wheels"


class Installed(NamedTuple):
    """A release that was asked for, ready to be scanned."""

    wheel: Wheel
    files: tuple[str, ...]
    """Its Python files, relative to its site folder."""
    environment: Environment
    """Its dependencies, without itself."""


def fetch_declared(needs: Needs, request: ScanRequest, deadline: float | None) -> Environment:
    _add_pins(needs, request)
    sought = needs if request.any_index else needs.without_doubted()
    with _outages_as_input_errors():
        resolution = _resolved(sought, request, deadline)
    environment = _environment(needs, _with_held_back(resolution, needs, sought))
    environment = _with_stubs(environment, needs, resolution, request, deadline)
    if not needs.files:
        reason = "no file that declares dependencies was found. Name one with `requirements=`"
        problems = (*environment.problems, warning(".", "no_dependencies", reason))
        return replace(environment, problems=problems, notes=("environment: no wheels",))
    fetched = counted(len(resolution.wheels), "wheel")
    fetched += f" and the checkout of {listed(list(resolution.checkouts))}" if resolution.checkouts else ""
    when = f", as of {request.as_of:%Y-%m-%d}" if _in_the_past(request.as_of) else ""
    return replace(environment, notes=(f"environment: {fetched} for {listed(needs.files)}{when}", *environment.notes))


def _with_held_back(resolution: Resolution, needs: Needs, sought: Needs) -> Resolution:
    """Adds the packages that were not sought because of a damaged file, as unmet, with one warning for each file."""
    others = {need.name for need in sought.found if need.role is not Role.CONSTRAINT}
    others |= {*resolution.wheels, *resolution.checkouts}
    held_back = {need.name: need.doubted_by for need in needs.found if need.doubted_by and need.name not in others}
    problems = list(resolution.problems)
    for file in dict.fromkeys(held_back.values()):
        names = listed(sorted(name for name in held_back if held_back[name] == file))
        cause = f"it may tie {names} to an index, and elsewhere a stranger may hold the name"
        problems.append(warning(file, NOT_FETCHED, f"{cause}. Mend the file, or pass `any_index=True`"))
    unmet = {**resolution.fetched.unmet, **{name: f"{file} is damaged" for name, file in held_back.items()}}
    return replace(resolution, problems=problems, fetched=resolution.fetched._replace(unmet=unmet))


def install(request: ScanRequest, deadline: float | None) -> Installed:
    """Fetches the release that `request.requirement` means, and its dependencies."""
    text = (request.requirement or "").strip()
    asked = _parsed_requirement(text)
    with _outages_as_input_errors():
        if isinstance(asked, Path):
            wheel, extras, notes = _local_wheel(asked), frozenset[str](), list[str]()
        else:
            wheel, notes = _one_release(text, request, deadline)
            extras = frozenset(map(distributions.normalized, asked.extras))
        name = wheel.package.name
        python = request.python or python_within([[wheel.package.required_python]])
        needs = _users_constraints(request, python)
        needs.found.insert(0, Need(name, ANY_VERSION, text, extras=extras))
        resolution = _resolved(needs, request, deadline, wheel)
    if resolution.by_url:
        names = ", ".join(resolution.by_url)
        raise InputError(f"{text}: it needs {names} from a URL. None is followed, and typeindex builds nothing.")
    others = {other: it for other, it in resolution.wheels.items() if other != name}
    declared = replace(needs_of_package(wheel.package, python, extras), problems=needs.problems)
    environment = _environment(declared, replace(resolution, wheels=others, notes=[*notes, *resolution.notes]))
    # The release itself gets no stubs, since mypy would read them in its place.
    environment = _with_stubs(environment, needs, resolution, request, deadline)
    infos = [info for info in distributions.info_folders(wheel.site) if is_regular(info / "RECORD")]
    if not infos:
        raise InputError(f"{wheel.site.parent}: this stored wheel is damaged. Delete the folder.")
    return Installed(wheel, tuple(file for info in infos for file in distributions.recorded_sources(info)), environment)


def _resolved(needs: Needs, request: ScanRequest, deadline: float | None, given: Wheel | None = None) -> Resolution:
    """Resolves the needs, or recalls a recent resolution of them.

    In an outage it gives last time's resolution, with a note. Without one, the outage is raised.
    """
    with stage("dependencies"):
        settings, store = read_settings(), Store()
        as_of = request.as_of if _in_the_past(request.as_of) else None
        pip_constraints = _pips_constraints(settings, needs.python)
        to_resolve = ResolutionRequest(
            needs, pip_constraints, as_of, request.any_index, request.batch, request.prefer_checkouts, given
        )
        cache = ResolutionCache(store, to_resolve, settings)
        last = cache.recall()
        if last and last.is_fresh and request.use_cache:
            return last.resolution
        # Only now, since the resolver and the client of the indexes are slow to import.
        from typeindex.scan.dependencies.fetch import Fetcher
        from typeindex.scan.dependencies.resolve import resolve

        try:
            with closing(Fetcher(store, settings, needs.python, deadline, not request.use_cache)) as fetcher:
                fetcher.accepts_old_listings = last is None
                resolution = resolve(to_resolve, fetcher, last.resolution.wheels if last else {})
        except OutageError as error:
            if last is None:
                raise
            return _with_outage_note(last.resolution, str(error))
        if fetcher.bridged:
            return _with_outage_note(resolution, fetcher.bridged)
        with suppress(OSError):  # The answer holds, even if it cannot be kept.
            if fetcher.has_seen_files or not resolution.fetched.unlisted:
                cache.remember(resolution)
            store.trim()
        return resolution


def _with_stubs(
    environment: Environment, needs: Needs, resolution: Resolution, request: ScanRequest, deadline: float | None
) -> Environment:
    if not request.added_stubs:
        return environment
    with stage("added stubs"), _outages_as_input_errors():
        settings = read_settings()
        others = [_pips_constraints(settings, needs.python), *(it.needs for it in resolution.checkouts.values())]
        as_of = request.as_of if _in_the_past(request.as_of) else None
        return with_added_stubs(
            environment, StubsRequest([needs, *others], as_of, settings, request.use_cache, deadline)
        )


def added_stubs_for(packages: Iterable[Package], python: str, deadline: float | None) -> Environment:
    """An environment of nothing but the stubs that a scan would add for these packages."""
    needs, held = Needs(python), {package.name: HeldPackage(package, "resolved") for package in packages}
    bare = Environment((), packages=ProjectPackages(needs, held, fetched=Fetched([], {}, {})))
    with _outages_as_input_errors():
        return with_added_stubs(bare, StubsRequest([needs], None, read_settings(), True, deadline))


def _with_outage_note(resolution: Resolution, outage: str) -> Resolution:
    note = f"{outage}. The scan uses the versions that were fetched last time"
    return replace(resolution, notes=[*resolution.notes, note])


@contextmanager
def _outages_as_input_errors() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise InputError("the time limit (`timeout=`) passed while its dependencies were fetched.") from None
    except (OutageError, OSError) as error:
        cause = disk_outage(error) if isinstance(error, OSError) else error
        raise InputError(f"its dependencies cannot be fetched now, so it was not scanned: {cause}.") from None


def _environment(needs: Needs, resolution: Resolution) -> Environment:
    locked = [need for need in needs.found if need.role is Role.LOCKED]
    held, sites = {}, list[Path]()
    for name, wheel in resolution.wheels.items():
        is_locked = any(need.name == name and need.allows(wheel.package.version) for need in locked)
        source: Source = "lock" if is_locked else "resolved"
        held[name] = HeldPackage(wheel.package, source)
        sites += [wheel.site, *wheel.further_sites]
    problems = [*needs.problems, *resolution.problems]
    editable, masked = dict[Path, Distribution](), set[Path]()
    for name, checkout in resolution.checkouts.items():
        requirements = [need.name for need in checkout.needs_for(None)]
        held[name] = HeldPackage(package_of(name, checkout.version, list(checkout.files), requirements), "checkout")
        if not (roots := _roots_of(checkout)):
            reason = f"{name}: its checkout installs a folder under another name, which mypy cannot follow"
            problems.append(warning(str(checkout.folder), "editable_renamed", reason))
        for root, tops in roots.items():
            sites.append(root)
            editable |= {root / top: Distribution(name, checkout.version) for top in tops}
            masked.update(root / other for other in names_in(root) if other not in tops)
    return Environment(
        tuple(dict.fromkeys(sites)),
        needs.python,
        _IDENTITY,
        editable,
        frozenset(masked - editable.keys()),
        ProjectPackages(needs, held, fetched=resolution.fetched),
        problems=tuple(problems),
        notes=tuple(resolution.notes),
    )


def _roots_of(checkout: Checkout) -> dict[Path, set[str]]:
    """The folders from which its modules are imported, each with the entries that belong to its package."""
    roots: dict[Path, set[str]] = {}
    for path, file in checkout.files.items():
        if file.as_posix().endswith(f"/{path}"):
            roots.setdefault(file.parents[path.count("/")], set()).add(path.partition("/")[0])
    return roots


def _in_the_past(moment: datetime | None) -> bool:
    return moment is not None and moment < datetime.now(UTC)


def _pips_constraints(settings: PipSettings, python: str) -> Needs:
    needs = _read_constraints(settings.constraints, python)
    for problem in needs.problems[:1]:
        raise InputError(f"{problem.path}, which pip's configuration names: {problem.reason}.")
    return needs


def _users_constraints(request: ScanRequest, python: str) -> Needs:
    for file in (file for file in request.constraints if not is_regular(file)):
        raise InputError(f"`constraint=`: {str(file)!r} is not a file.")
    needs = _read_constraints(request.constraints, python)
    _add_pins(needs, request)
    return needs


def _add_pins(needs: Needs, request: ScanRequest) -> None:
    for pin in request.pins:
        needs.add(pin, "the snapshot", role=Role.CONSTRAINT)


def _read_constraints(files: tuple[Path, ...], python: str) -> Needs:
    needs = Needs(python)
    for file in files:
        RequirementsReader(needs, Path(), None, lambda _: None).read(file, role=Role.CONSTRAINT)
    return needs


def _parsed_requirement(requirement: str) -> Requirement | Path:
    with suppress(InvalidRequirement):
        parsed = Requirement(requirement)
        # A file's name can be a valid requirement too.
        if not (parsed.url or parsed.marker or _PATH.search(requirement)):
            return parsed
    if requirement.endswith(".whl") and is_regular(wheel := Path(requirement)):
        return wheel
    raise InputError(
        f"{hidden_requirement(requirement)!r} is neither a requirement, such as 'click==8.1.7', nor a wheel file. "
        "URLs, folders and source archives are not installed, since that would run their code."
    )


def _local_wheel(file: Path) -> Wheel:
    try:
        return Store().add(file, archive_name(file.name) or distributions.normalized(file.name.partition("-")[0]))
    except UnavailableError as error:
        raise InputError(f"{error}.") from None


def _one_release(text: str, request: ScanRequest, deadline: float | None) -> tuple[Wheel, list[str]]:
    """The release that a requirement means by itself, with the notes on it."""
    needs = _users_constraints(request, request.python or HOST_PYTHON)
    # As for a lock's entry, what it needs is not followed. That waits until its Python is known.
    need = needs.add(re.sub(r"\[.*\]", "", text), text, role=Role.LOCKED)
    resolution = _resolved(needs, replace(request, prefer_checkouts=False, batch={}), deadline)
    if need and need.name not in resolution.wheels and request.use_cache:  # It may have been released just now.
        resolution = _resolved(needs, replace(request, prefer_checkouts=False, batch={}, use_cache=False), deadline)
    if need is None or need.name not in resolution.wheels:
        reasons = [problem.reason.partition(": ")[2] for problem in (*needs.problems, *resolution.problems)]
        raise InputError(f"{text}: it cannot be fetched: {reasons[-1]}.")
    return resolution.wheels[need.name], resolution.notes
