"""Makes the drafts of an input's snapshots: one for each Python version that is wanted."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from typeindex.cache.entries import Listing, list_folder, list_loose
from typeindex.errors import InputError
from typeindex.ingest.draft import Draft
from typeindex.ingest.inputs.kinds import CacheInput, DetachedInput, Job, LooseInput, ScannedInput
from typeindex.ingest.records import Options
from typeindex.ingest.select import work_tree
from typeindex.ingest.select.doubts import why_unreadable
from typeindex.ingest.select.entries import select_entries
from typeindex.ingest.select.scanned import scanned_draft
from typeindex.model.facts import ANY_MODULE
from typeindex.model.text import python_order


class Drafts(NamedTuple):
    """The drafts of one input, with the highest Python version last."""

    usable: list[Draft]
    note: str | None
    """Which other Python versions the cache has, or how a scan went about it."""


def select_drafts(job: Job) -> Drafts:
    options, note = job.options, None
    match job.input:
        case CacheInput(folders, root):
            listings, note = _wanted_listings(job, folders)
            drafts = [_beside_sources(found, v, str(folders[v]), root, options) for v, found in listings.items()]
        case DetachedInput(folders):
            listings, note = _wanted_listings(job, folders)
            drafts = [_detached(found, v, str(folders[v]), options) for v, found in listings.items()]
        case LooseInput(files):
            version = None if options.python == "all" else options.python
            drafts = [_detached(list_loose(files), version, job.where, options)]
        case ScannedInput(workspace):
            drafts = [scanned_draft(workspace, options.first_party)]
            note = " ".join(f"{text[:1].upper()}{text[1:].removesuffix('.')}." for text in workspace.notes) or None
        case unopened:
            raise TypeError(f"{unopened} must be opened first")
    return Drafts(_usable(drafts, note), note)


def _wanted_listings(job: Job, folders: Mapping[str, Path]) -> tuple[dict[str, Listing], str | None]:
    """Lists the entries of each Python version that is wanted, with a note on the versions that were passed over."""
    available, python = sorted(folders, key=python_order), job.options.python
    if python is not None and python != "all":
        if python not in folders:
            raise InputError(f"{job.where}: it has no folder for Python {python}, only for {', '.join(available)}.")
        return {python: list_folder(folders[python])}, None
    listings = {version: list_folder(folders[version]) for version in available}
    if python == "all" or len(listings) == 1:
        return listings, None
    latest = max(reversed(listings), key=lambda version: listings[version].written)
    others = ", ".join(version for version in available if version != latest)
    note = f"Passed over Python {others}, which mypy wrote earlier than {latest}; choose with `python=`."
    return {latest: listings[latest]}, note


def _beside_sources(listing: Listing, python: str, where: str, root: Path, options: Options) -> Draft:
    stale = work_tree.stale_entries(listing.entries, root, options.first_party)
    modules, problems = select_entries(listing, root, options.first_party, stale)
    problems += work_tree.uncached(modules, {problem.module for problem in problems}, root)
    problems += work_tree.exclude_linked_sources(modules, root) if options.read_sources else []
    unreached = work_tree.unreached(modules)
    ignored = work_tree.ignored_modules(modules)
    lost = {problem.module for problem in ignored}
    modules = [selected for selected in modules if selected.entry.module not in lost]
    return Draft(python, where, modules, problems + ignored, options.read_sources, unreached, root=root)


def _detached(listing: Listing, python: str | None, where: str, options: Options) -> Draft:
    """Makes the draft of a cache that is away from its sources.

    If they are asked for, they are sought from the current folder.
    """
    modules, problems = select_entries(listing, options.current_folder, options.first_party)
    problems += work_tree.exclude_linked_sources(modules, options.current_folder) if options.read_sources else []
    unreached = work_tree.unreached(modules) if options.read_sources else [ANY_MODULE]
    return Draft(python, where, modules, problems, options.read_sources, unreached)


def _usable(drafts: list[Draft], note: str | None) -> list[Draft]:
    """Keeps the drafts that can be read, and raises if there is none.

    Each of the others becomes a problem of those that are kept.
    """
    usable, refusals = [], []
    for draft in drafts:
        if found := why_unreadable(draft):
            refusals.append(found)
        else:
            usable.append(draft)
    if not usable:
        raise InputError(" ".join([*(f"{found.path}: {found.reason}." for found in refusals), note or ""]).strip())
    for draft in usable:
        draft.problems += refusals
    return usable
