"""Reads lock files: the standard's, and those of uv, Poetry, PDM and Pipenv.

A lock may hold several versions of a package, for different platforms, Pythons and groups. Each reader gives the one
that its tool would install here.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from packaging.requirements import Requirement
from packaging.version import InvalidVersion, Version

from typeindex.source.declared import poetry, uv_lock
from typeindex.source.declared.documents import (
    Table,
    UnreadableError,
    line_of,
    parse_json,
    parse_toml,
    read_document,
    require_in_repository,
    strings,
    table,
    tables,
)
from typeindex.source.declared.markers import admits, can_hold, holds
from typeindex.source.declared.needs import AtUrl, Need, Needs, Place, Role, is_torch_index, path_place, place_in
from typeindex.source.declared.project_files import pipenv_requirement
from typeindex.source.distributions import normalized

_PYLOCK: Final = re.compile(r"pylock\.([^.]+\.)?toml")
_TOOL_LOCKS: Final = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")


@dataclass
class _Entry:
    """A version of a package in a lock file."""

    name: str
    version: str
    place: Place | None = None
    index: str | None = None
    hashes: list[str] = field(default_factory=list)
    markers: list[str] = field(default_factory=list)
    """The entry applies if one of these holds, or if there are none."""
    suits_python: bool = True
    needs: list[tuple[str, str]] = field(default_factory=list)
    """The name and the allowed versions of each package that it needs here."""
    mentions: list[str] = field(default_factory=list)
    """The names of the packages that it needs on any platform."""


def lock_sets(names: Iterable[str]) -> list[list[str]]:
    """The locks among a folder's files, in the order of preference. Those in one list are read together."""
    standard = sorted(filter(_PYLOCK.fullmatch, names), key=lambda name: (name.count("."), "prod" not in name, name))
    return [*([standard] if standard else []), *([name] for name in _TOOL_LOCKS if name in names)]


def read_lock(file: Path, source: str, declared: Needs, settings: Table, scanned: Path) -> Needs:
    """The packages that a lock file would install here.

    `declared` is what the project's other files say, and `settings` is the `pyproject.toml` beside the lock.

    Of a workspace, only the members in or around the folder `scanned` count.
    """
    require_in_repository(file)
    text, python = read_document(file), declared.python
    document = parse_json(text) if file.name == "Pipfile.lock" else parse_toml(text)
    if not document.keys() & {"package", "packages", "lock-version", "version", "metadata", "_meta"}:
        raise UnreadableError("it is empty" if not document else "it is not a lock file", text)
    if file.name == "uv.lock":
        chosen = uv_lock.installed(document, settings, python, file.parent, scanned)
        entries = [_uv_entry(entry, file.parent) for entry in chosen]
    elif file.name == "Pipfile.lock":
        entries = _chosen_by_markers(_pipenv_entries(document, file.parent), python)
    elif file.name in _TOOL_LOCKS:
        packages = _named(document.get("package"))
        read = _poetry_entry if file.name == "poetry.lock" else _pdm_entry
        entries = [read(entry, table(document, "metadata"), file.parent, python) for entry in packages]
        # Newer locks say in each entry when it applies. In older ones that follows from what needs it.
        has_markers = all("groups" in entry for entry in packages)
        entries = _chosen_by_markers(entries, python) if has_markers else _chosen_by_needs(entries, declared)
    else:
        entries = [_pylock_entry(entry, file.parent, python) for entry in _named(document.get("packages"))]
        entries = _chosen_by_markers(entries, python, strings(document.get("default-groups")))
    locked = Needs(python, files=[source])
    for entry in entries:
        hashes = () if entry.index and is_torch_index(entry.index) else entry.hashes
        requirement = f"{entry.name}=={entry.version}" if entry.version else entry.name
        line = None if _version(entry.version) or not entry.version else line_of(f'"{entry.version}"', text)
        locked.add(requirement, source, line=line, role=Role.LOCKED, hashes=hashes)
        if entry.place:
            locked.places[entry.name] = entry.place
        elif entry.index:
            locked.tie(entry.name, entry.index)
    return locked


def _named(value: object) -> list[Table]:
    return [entry for entry in tables(value) if "name" in entry]


def _entry(entry: Table) -> _Entry:
    return _Entry(normalized(str(entry["name"])), str(entry.get("version", "")))


def _version(text: str) -> Version | None:
    with suppress(InvalidVersion):
        return Version(text)
    return None


def _applicable_by_name(entries: Iterable[_Entry], python: str) -> dict[str, list[_Entry]]:
    by_name = defaultdict(list)
    for entry in entries:
        if not entry.markers or any(can_hold(marker, python) for marker in entry.markers):
            by_name[entry.name].append(entry)
    return by_name


def _chosen_by_markers(entries: Iterable[_Entry], python: str, default_groups: Sequence[str] = ()) -> list[_Entry]:
    """For each package, the version that is installed when no further group or extra is asked for."""

    def preference(entry: _Entry) -> tuple[object, ...]:
        is_default = not entry.markers or any(holds(marker, python, default_groups) for marker in entry.markers)
        return entry.suits_python, is_default, _version(entry.version) or Version("0")

    return [max(versions, key=preference) for versions in _applicable_by_name(entries, python).values()]


def _chosen_by_needs(entries: Sequence[_Entry], declared: Needs) -> list[_Entry]:
    """The entries that the project's requirements lead to, and those that no requirement accounts for."""
    by_name = _applicable_by_name(entries, declared.python)
    accounted = {name for entry in entries for name in entry.mentions} | {need.name for need in declared.inapplicable}
    roots = [*(need.name for need in declared.declared), *(name for name in by_name if name not in accounted)]
    asked: dict[str, set[str]] = defaultdict(set)
    chosen: dict[str, _Entry] = {}
    for _ in range(2):  # The first pass may choose a version before it has seen all that is asked of the package.
        chosen, pending = {}, list(roots)
        for name in pending:
            if name in by_name and name not in chosen:
                chosen[name] = best = _best(by_name[name], declared.declared, asked[name])
                # PDM has a further entry for each set of extras.
                for needed, allowed in (need for e in by_name[name] if e.version == best.version for need in e.needs):
                    asked[needed].add(allowed)
                    pending.append(needed)
    return list(chosen.values())


def _best(versions: Sequence[_Entry], declared: Sequence[Need], asked: Iterable[str]) -> _Entry:
    def preference(entry: _Entry) -> tuple[object, ...]:
        own = sum(need.allows(entry.version) for need in declared if need.name == entry.name)
        others = sum(poetry.allows(allowed, entry.version) for allowed in asked)
        return own, others, entry.suits_python, _version(entry.version) or Version("0")

    return max(versions, key=preference) if len(versions) > 1 else versions[0]


def _pylock_entry(package: Table, folder: Path, python: str) -> _Entry:
    entry = _entry(package)
    entry.markers = strings(package.get("marker"))
    entry.suits_python = admits(str(package.get("requires-python", "")), python)
    entry.index = next(iter(strings(package.get("index"))), None)
    files = [*tables(package.get("wheels")), *tables(package.get("sdist")), *tables(package.get("archive"))]
    entry.hashes = [f"{name}:{value}" for file in files for name, value in table(file, "hashes").items()]
    if any(is_torch_index(str(file.get("url"))) for file in files):
        entry.hashes = []
    if other := table(package, "directory") or table(package, "archive") or table(package, "vcs"):
        entry.place = AtUrl() if "vcs" in package else place_in(other, folder) or AtUrl()
    return entry


def _uv_entry(package: Table, folder: Path) -> _Entry:
    entry, source = _entry(package), table(package, "source")
    entry.hashes = _hashes([*tables(package.get("wheels")), *tables(package.get("sdist"))])
    entry.index = next(iter(strings(source.get("registry"))), None)
    path = uv_lock.folder_of(package)
    entry.place = place_in(source, folder) if path is None else path_place(folder, path)
    return entry


def _poetry_entry(package: Table, metadata: Table, folder: Path, python: str) -> _Entry:
    entry, source = _entry(package), table(package, "source")
    kind, url = source.get("type"), str(source.get("url", ""))
    if kind in ("directory", "file", "git", "url"):
        entry.place = AtUrl() if kind in ("git", "url") else path_place(folder, url)
    entry.index = url or None
    # Before 1.3 the hashes were at the end of the file.
    entry.hashes = _hashes(package.get("files") or _for_name(table(metadata, "files"), entry.name))
    entry.hashes += [f"sha256:{value}" for value in strings(_for_name(table(metadata, "hashes"), entry.name))]
    # Poetry 2 writes `markers`, perhaps for each group. Before 1.1 it wrote `marker`, and in between neither.
    by_group = table(package, "markers")
    if not by_group or len(by_group) >= len(strings(package.get("groups"))):
        entry.markers = strings(list(by_group.values()) or package.get("markers") or package.get("marker"))
    entry.suits_python = poetry.allows_python(str(package.get("python-versions", "*")), python)
    for name, value in table(package, "dependencies").items():
        entry.mentions.append(normalized(name))
        choices = [choice for choice in tables(value) or [{"version": value}] if poetry.applies(choice, python)]
        entry.needs += [(normalized(name), str(choice.get("version", "*"))) for choice in choices]
    return entry


def _pdm_entry(package: Table, metadata: Table, folder: Path, python: str) -> _Entry:
    entry = _entry(package)
    entry.place = place_in(package, folder)
    entry.hashes = _hashes(package.get("files") or table(metadata, "files").get(f"{entry.name} {entry.version}"))
    entry.markers = strings(package.get("marker"))
    entry.suits_python = admits(str(package.get("requires_python", "")), python)
    for text in strings(package.get("dependencies")):
        with suppress(ValueError):
            needed = Requirement(text)
            if (name := normalized(needed.name)) != entry.name:
                entry.mentions.append(name)
                entry.needs += [(name, str(needed.specifier))] if can_hold(str(needed.marker or ""), python) else []
    return entry


def _pipenv_entries(document: Table, folder: Path) -> Iterator[_Entry]:
    indexes = {
        str(index.get("name")): str(index.get("url")) for index in tables(table(document, "_meta").get("sources"))
    }
    in_default = table(document, "default")
    for category in (name for name in document if name != "_meta"):
        for name, package in ((name, table(value)) for name, value in table(document, category).items()):
            # Pipenv installs the default category's version, whatever another has.
            version = table(in_default, name).get("version") or package.get("version", "")
            entry = _Entry(normalized(name), str(version).lstrip("=").replace("*", ""), place_in(package, folder))
            entry.index = indexes.get(str(package.get("index")), next(iter(indexes.values()), None))
            entry.hashes = strings(table(in_default, name).get("hashes") or package.get("hashes"))
            entry.markers = [marker] if (marker := pipenv_requirement(name, package).partition(";")[2]) else []
            yield entry


def _hashes(files: object) -> list[str]:
    return strings([file.get("hash") for file in tables(files)])


def _for_name(values: Mapping[str, object], name: str) -> object:
    return values.get(name) or next((value for key, value in values.items() if normalized(key) == name), None)
