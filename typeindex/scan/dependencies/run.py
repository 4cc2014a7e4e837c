"""From a project's declarations, or from one requirement, to the folders of their wheels."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from typeindex.errors import InputError
from typeindex.log import stage
from typeindex.scan.dependencies.fetch import Fetcher, fetching
from typeindex.scan.dependencies.needs import HOST_PYTHON, Need, Needs, warning, without_secrets
from typeindex.scan.dependencies.projects import newer_python, read_declarations
from typeindex.scan.dependencies.resolve import resolve
from typeindex.scan.dependencies.store import NoWheel, Wheel
from typeindex.scan.records import Environment, Layout
from typeindex.source import distributions
from typeindex.source.distributions import Distribution
from typeindex.source.files import is_regular

_PATH: Final = re.compile(r"[/\\]|\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)(\[.*\])?$", re.IGNORECASE)
_IDENTITY: Final = "wheels"


class Installed(NamedTuple):
    """A wheel that was asked for, ready to be scanned."""

    distribution: Distribution
    site: Path
    files: tuple[str, ...]
    """Its Python files, relative to `site`."""
    environment: Environment
    """Its dependencies, without `site`."""


def fetch_declared(layout: Layout, python: str | None, deadline: float | None, *, ask_again: bool) -> Environment:
    """With `ask_again`, pip's remembered answers do not count."""
    _check_python(python)
    needs, files = read_declarations(layout, python or HOST_PYTHON)
    with stage("dependencies"), fetching(python, deadline, ask_again=ask_again) as fetcher:
        resolution = resolve(needs, fetcher)
    sites = tuple(wheel.site for wheel in resolution.wheels.values())
    problems = resolution.problems
    if files:
        named = ", ".join(files) if len(files) <= 3 else f"{files[0]} and {len(files) - 1} other files"
        note = f"environment: {len(sites)} {'wheel' if len(sites) == 1 else 'wheels'} for {named}"
    else:
        note = "environment: no wheels"
        problems = [*problems, warning(".", "no_dependencies", "no file that declares dependencies was found")]
    return Environment(sites, python, _IDENTITY, problems=tuple(problems), notes=(note,))


def install(requirement: str, python: str | None, deadline: float | None, *, ask_again: bool = False) -> Installed:
    _check_python(python)
    asked = _understand(requirement.strip())
    with stage("dependencies"), fetching(python, deadline, ask_again=ask_again) as fetcher:
        wheel = fetcher.store.add(asked) if isinstance(asked, Path) else _fetch_one(asked, fetcher)
    info = next((info for info in distributions.info_folders(wheel.site) if _describes(info, wheel)), None)
    if info is None:
        raise InputError(f"{wheel.site.parent}: this stored wheel is damaged. Delete the folder.")
    python = python or newer_python(distributions.required_python(info))
    extras = frozenset(() if isinstance(asked, Path) else map(distributions.normalized, asked.extras))
    needs = Needs(python or HOST_PYTHON, [Need(wheel.distribution.name, SpecifierSet(), requirement, extras)])
    with stage("dependencies"), fetching(python, deadline, ask_again=ask_again) as fetcher:
        resolution = resolve(needs, fetcher, wheel)
    if resolution.by_url:
        names = ", ".join(resolution.by_url)
        raise InputError(f"{requirement}: it needs {names} from a URL. None is followed, and typeindex builds nothing.")
    sites = tuple(other.site for other in resolution.wheels.values() if other != wheel)
    environment = Environment(sites, python, _IDENTITY, problems=tuple(resolution.problems))
    return Installed(wheel.distribution, wheel.site, tuple(distributions.recorded_sources(info)), environment)


def _describes(info: Path, wheel: Wheel) -> bool:
    return distributions.describe(info) == wheel.distribution


def _check_python(python: str | None) -> None:
    if python and not re.fullmatch(r"\d\.\d+", python):
        raise InputError(f"{python!r} is not a Python version. Write it as 3.12.")


def _understand(requirement: str) -> Requirement | Path:
    with suppress(InvalidRequirement):
        parsed = Requirement(requirement)
        # A file's name can be a valid requirement too.
        if not (parsed.url or parsed.marker or _PATH.search(requirement)):
            return Requirement(requirement.replace("===", "=="))
    if requirement.endswith(".whl") and is_regular(wheel := Path(requirement)):
        return wheel
    raise InputError(
        f"{without_secrets(requirement)!r} is neither a requirement, such as 'click==8.1.7', nor a wheel file. "
        "URLs, folders and source archives are not installed, since that would run their code."
    )


def _fetch_one(requirement: Requirement, fetcher: Fetcher) -> Wheel:
    name = distributions.normalized(requirement.name)
    answer = fetcher.fetch({name: requirement.specifier}, retry=True)[name]
    if isinstance(answer, NoWheel):
        raise InputError(f"{requirement}: pip could not install it from wheels.\n{answer.pip_said or answer.reason}")
    return answer
