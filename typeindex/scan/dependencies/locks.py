"""Names, versions and markers from lock files. Their URLs, indexes and hashes are not used."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final, Literal, NamedTuple

from packaging.version import InvalidVersion, Version

from typeindex.errors import InputError
from typeindex.scan.dependencies import poetry
from typeindex.scan.dependencies.documents import Table, read_toml, strings, table, tables
from typeindex.scan.dependencies.needs import Needs, holds
from typeindex.source.distributions import normalized

LOCK_FILES: Final = ("pylock.toml", "uv.lock", "poetry.lock")


class _Package(NamedTuple):
    """An entry of a lock file."""

    place: Literal["index", "folder", "url"]
    applies: bool
    """Whether its own markers hold."""
    dependencies: list[tuple[str, bool]]
    """Each name, and whether it is needed on this platform and Python."""
    suits_python: bool = True


def read_lock(file: Path, source: str, declared: Collection[str], needs: Needs) -> None:
    """`declared` has the names that the project asks for itself, which Poetry's lock does not tell."""
    document = read_toml(file)
    key = "packages" if file.name == "pylock.toml" else "package"
    if not isinstance(document.get(key), list) and not document.keys() & {"lock-version", "version", "metadata"}:
        raise InputError(f"{file.name}: it is not a lock file.")
    read = {"pylock.toml": _standard, "uv.lock": _uv, "poetry.lock": _poetry}[file.name]
    entries = [(entry, read(entry, needs.python)) for entry in tables(document.get(key)) if "name" in entry]
    uses: dict[str, list[bool]] = defaultdict(list)
    for _, package in entries:
        for name, is_needed in package.dependencies:
            uses[normalized(name)].append(is_needed)
    candidates: dict[str, list[tuple[bool, Version, str]]] = defaultdict(list)
    for entry, package in entries:
        name, version = normalized(str(entry["name"])), str(entry.get("version", ""))
        if package.place == "folder":
            needs.local.add(name)
        elif package.applies and (name in declared or any(uses.get(name, [True]))):
            if package.place == "url":
                needs.by_url[name] = source
            else:
                candidates[name].append((package.suits_python, _order(version), version))
    for name, versions in candidates.items():
        version = max(versions)[2]
        needs.add(f"{name}=={version}" if version else name, source, is_locked=True)


def _order(version: str) -> Version:
    with suppress(InvalidVersion):
        return Version(version)
    return Version("0")


def _any_holds(markers: object, python: str) -> bool:
    """True if there are none."""
    return any(holds(marker, python) for marker in strings(markers)) or not strings(markers)


def _standard(entry: Table, python: str) -> _Package:
    applies = _any_holds(entry.get("marker"), python)
    if "directory" in entry or "path" in table(entry, "archive"):
        return _Package("folder", applies, [])
    return _Package("url" if entry.keys() & {"vcs", "archive"} else "index", applies, [])


def _uv(entry: Table, python: str) -> _Package:
    groups = [*table(entry, "optional-dependencies").values(), *table(entry, "dev-dependencies").values()]
    dependencies = [
        (str(dependency.get("name")), _any_holds(dependency.get("marker"), python))
        for group in (entry.get("dependencies"), *groups)
        for dependency in tables(group)
    ]
    source = table(entry, "source").keys()
    if source & {"editable", "virtual", "directory", "path"}:
        return _Package("folder", True, dependencies)
    suits = _any_holds(entry.get("resolution-markers"), python)
    return _Package("url" if source & {"git", "url"} else "index", True, dependencies, suits)


def _poetry(entry: Table, python: str) -> _Package:
    dependencies = list(_poetry_dependencies(entry, python))
    kind = table(entry, "source").get("type")
    if kind in ("directory", "file"):
        return _Package("folder", True, dependencies)
    # Poetry 2 writes `markers`, perhaps for each group. Before 1.1 it wrote `marker`, and in between neither.
    markers = list(table(entry, "markers").values()) or entry.get("markers") or entry.get("marker")
    has_plain_group = "markers" in entry and len(table(entry, "markers")) in range(1, len(strings(entry.get("groups"))))
    applies = has_plain_group or _any_holds(markers, python)
    suits = poetry.allows_python(str(entry.get("python-versions", "*")), python)
    return _Package("url" if kind in ("git", "url") else "index", applies, dependencies, suits)


def _poetry_dependencies(entry: Table, python: str) -> Iterator[tuple[str, bool]]:
    for name, value in table(entry, "dependencies").items():
        yield name, any(poetry.applies(choice, python) for choice in tables(value) or [{}])
