"""Lists the entries of a cache's folder for one Python, or of loose files: each module's data with its meta."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

from typeindex.cache import data, stores, versions
from typeindex.cache.faults import Fault
from typeindex.cache.meta import Meta, read_diagnostics, read_meta
from typeindex.cache.stores import Blob
from typeindex.model.facts import Problem
from typeindex.model.text import storable

ENTRY_NAME: Final = re.compile(r"(?P<stem>.+)\.(?P<role>data|meta|meta_ex|err)\.(?P<format>json|ff)", re.DOTALL)
_NOT_A_MODULE: Final = re.compile(r"(.*/)?@[^/]*|.*\.deps\.json")


@dataclass(slots=True)
class Entry:
    """What one run of mypy left of one module. A folder may hold several for the same module."""

    module: str
    source_path: str
    where: str
    written: tuple[float, float]
    """The time that mypy recorded, and then the file's time. It orders entries by age."""
    data: Blob | None
    meta: Meta | None
    fault: Fault | None = None
    """Why the module cannot be had from this entry."""
    doubts: list[Problem] = field(default_factory=list)
    """Warnings that hold if this entry is used."""

    @property
    def lacks_recorded_time(self) -> bool:
        """Whether its meta is missing or damaged, so that only the file's time dates it.

        A meta of an unsupported version does not count: it may be the work of a newer mypy.
        """
        return self.meta is None and not (self.fault and self.fault.code == versions.REFUSED)

    @property
    def cache_version(self) -> int | None:
        """The number of the data's binary layout; None for JSON, or without a meta."""
        return self.meta.cache_version if self.meta else None

    def with_version_hint(self, fault: Fault) -> Fault:
        """Adds advice to a fault of this entry, if a mypy that typeindex does not know wrote it."""
        if self.meta and versions.is_unknown(self.meta.mypy_version, self.meta.cache_version):
            return Fault(f"{fault.reason}. {versions.unknown_hint(self.meta.mypy_version)}", fault.code)
        return fault

    def doubt(self, code: str, reason: str, where: str | None = None) -> None:
        self.doubts.append(Problem(where or self.where, self.module, "warning", code, reason))


@dataclass(slots=True)
class Listing:
    """The entries that were found in one place, and what could not be read there."""

    entries: list[Entry]
    problems: list[Problem]

    @property
    def written(self) -> tuple[float, float]:
        """When mypy last wrote here. Files' times, which a checkout resets, count only if no time is recorded."""
        dated = [entry for entry in self.entries if not entry.lacks_recorded_time]
        return max((entry.written for entry in dated or self.entries), default=(0, 0))


def list_folder(folder: Path, known: Container[str] = ()) -> Listing:
    """Lists the entries in a folder's plain files and in all its SQLite stores.

    mypy leaves a store behind when it moves to another.

    A store's entries for the `known` modules are passed over.
    """
    listing = Listing([], [])
    files = stores.list_files(folder, listing.problems)
    wanted = (path for path in files if ENTRY_NAME.fullmatch(path.name) or _is_store(path, folder))
    _add_files(listing, ((path, path.relative_to(folder).as_posix()) for path in wanted), known)
    return listing


def _is_store(path: Path, folder: Path) -> bool:
    return path.parent == folder and stores.STORE_NAME.fullmatch(path.name) is not None


def list_loose(paths: Sequence[Path]) -> Listing:
    """Lists the entries in loose files. A file that is not named as one of mypy's is taken for a data file."""
    listing = Listing([], [])
    _add_files(listing, ((path, path.as_posix()) for path in paths))
    return listing


def _add_files(listing: Listing, files: Iterable[tuple[Path, str]], known: Container[str] = ()) -> None:
    blobs = []
    for path, name in files:
        try:
            if stores.is_special(path):
                listing.problems.append(stores.passed_over(path, "it is not a regular file"))
            elif stores.STORE_NAME.fullmatch(path.name):
                for table in stores.read_store(path):
                    listing.entries += _pair((blob for blob in table if ENTRY_NAME.fullmatch(blob.name)), known)
            else:
                blobs.append(stores.file_blob(path, name))
        except Fault as fault:
            listing.problems.append(fault.problem(str(path)))
    listing.entries += _dated_by_neighbours(_pair(blobs))


def _dated_by_neighbours(entries: list[Entry]) -> list[Entry]:
    """Gives each plain file without a recorded time the newest one of its format, as mypy writes one format at a time.

    Their own times would put them ahead of every other entry after a checkout or a copy.
    """
    newest: dict[str, float] = defaultdict(float)
    for entry in entries:
        if entry.meta:
            suffix = Path(entry.where).suffix
            newest[suffix] = max(newest[suffix], entry.meta.written)
    return [
        replace(entry, written=(newest.get(Path(entry.where).suffix, entry.written[0]), entry.written[1]))
        if entry.lacks_recorded_time
        else entry
        for entry in entries
    ]


def _pair(blobs: Iterable[Blob], known: Container[str] = ()) -> list[Entry]:
    """Groups files or rows into entries. Data and meta belong together only within one store and one format."""
    groups: dict[tuple[str, str], dict[str, Blob]] = defaultdict(dict)
    for blob in blobs:
        if not _NOT_A_MODULE.fullmatch(blob.name):
            match = ENTRY_NAME.fullmatch(blob.name)
            stem, role, suffix = match.group("stem", "role", "format") if match else (blob.name, "data", "")
            groups[stem, suffix][role] = blob
    # mypy 1.18 wrote JSON meta beside binary data.
    for (stem, suffix), group in groups.items():
        twin = groups.get((stem, "json"), {})
        if suffix == "ff" and "meta" not in group and "meta" in twin and "data" not in twin:
            group["meta"] = twin.pop("meta")
    found = ((stem, group) for (stem, _), group in sorted(groups.items()) if group.keys() & {"data", "meta"})
    return [_entry(stem, group) for stem, group in found if not known or _module_of(stem) not in known]


def _module_of(stem: str) -> str:
    """Guesses a module's name from the name of its entry."""
    return storable(stem.removesuffix("/__init__").replace("/", "."))


def _entry(stem: str, group: dict[str, Blob]) -> Entry:
    data_blob, meta_blob = group.get("data"), group.get("meta")
    newest = max(blob.mtime for blob in group.values())
    entry = Entry(_module_of(stem), "", (data_blob or group["meta"]).where, (newest, newest), data_blob, None)
    meta_fault = None
    if meta_blob:
        try:
            entry.meta = read_meta(meta_blob.read(), is_binary=meta_blob.name.endswith(".ff"))
        except Fault as fault:
            meta_fault = fault
    if meta_fault and meta_fault.code == versions.REFUSED:
        entry.fault = meta_fault
    elif data_blob is None:
        entry.fault = Fault("its data entry is missing; run mypy again", "no_data")
    if entry.meta:
        _use_meta(entry, entry.meta, group)
    elif data_blob and not entry.fault:
        _use_data(entry, data_blob)
        lack = "so the module's imports, diagnostics and mypy version are unknown"
        if meta_blob and meta_fault:
            entry.doubt("bad_meta", f"{meta_fault.reason}, {lack}", meta_blob.where)
        else:
            entry.doubt("no_meta", f"it has no meta entry, {lack}")
    return entry


def _use_meta(entry: Entry, meta: Meta, group: dict[str, Blob]) -> None:
    entry.module, entry.source_path = meta.module, meta.path
    entry.written = (meta.written, entry.written[1])
    if entry.data and entry.data.name.endswith(".ff") and meta.cache_version is None:
        entry.fault = versions.experimental(meta.mypy_version)
    # An entry of the other kind is a leftover of another version.
    release = versions.release(meta.mypy_version)
    errors = group.get("meta_ex" if release >= (2, 0) else "err") if release >= (1, 20) else None
    if errors and not meta.is_silenced:
        try:
            meta.diagnostics = read_diagnostics(errors.read(), "." + ".".join(errors.name.rsplit(".", 2)[1:]))
        except Fault as fault:
            entry.doubt("bad_meta", f"{fault.reason}, so the module's diagnostics are unknown", errors.where)


def _use_data(entry: Entry, blob: Blob) -> None:
    try:
        identity = data.identify(blob.read())
    except Fault as fault:
        entry.fault = fault
    else:
        entry.module, entry.source_path = identity.module, identity.path
