"""Finds the names that a module has when it runs, for the modules where mypy's view of them may differ.

Those are stubs, and sources that have a `__getattr__` or write to their own namespace. A dependency's module counts
only if the project takes a name from it that mypy did not find there.
"""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

from typeindex.db import tables as t
from typeindex.db.facts import RUNTIME_NAMES, FactSet
from typeindex.ingest.draft import Draft, Findings, StoredModule
from typeindex.ingest.enrich.secrets import Secrets
from typeindex.ingest.enrich.sources import is_what_mypy_read
from typeindex.model import runtime
from typeindex.model.code import ModuleCode
from typeindex.model.facts import FIRST_PARTY, THIRD_PARTY
from typeindex.model.paths import import_root
from typeindex.model.runtime import RuntimeName, stored_note
from typeindex.model.secrets import HIDDEN
from typeindex.model.text import storable
from typeindex.source.bound_names import INDIRECT_BINDING, BoundNames
from typeindex.source.files import read_regular
from typeindex.source.served_names import served_names
from typeindex.source.sources_on_disk import SourcesOnDisk

_WORD: Final = re.compile(r"""[^\s'"`]+""")
_SIGNS: Final = re.compile(rb"__getattr__(?!\( *self)|" + INDIRECT_BINDING.pattern)


def find_runtime_names(
    draft: Draft, modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode], secrets: Secrets
) -> Findings:
    if not draft.reads_sources or not (wanted := list(_wanted(modules, codes))):
        return Findings()
    roots = {it.selected.origin: dict[Path, None]() for it in wanted}
    for stored in wanted:
        roots[stored.selected.origin][Path(import_root(stored.name, stored.selected.file.as_posix()))] = None
    # The source behind a package of stubs is in another site.
    sites = [*roots.get(THIRD_PARTY, ()), *(draft.workspace.places.foreign if draft.workspace else ())]
    sources = SourcesOnDisk(list(roots.get(FIRST_PARTY, ())), sites)
    bound = BoundNames(sources)
    sets: dict[int, FactSet] = {}
    for stored in wanted:
        if rows := _names_of(stored.name, sources, bound):
            known = secrets.in_types(stored.name) if any(row.note for row in rows) else ()
            sets[stored.module_id] = {t.runtime_name: [row._replace(note=_hidden(row.note, known)) for row in rows]}
    return Findings({RUNTIME_NAMES: sets})


def _hidden(note: str, secrets: Container[str]) -> str:
    """A note may be made of the module's constants."""
    return stored_note(_WORD.sub(lambda word: HIDDEN if word[0].rstrip(".,") in secrets else word[0], note))


def _wanted(modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode]) -> Iterator[StoredModule]:
    unresolved = (each for code in codes.values() for each in code.occurrences if each.target is None)
    asked = {each.written_path.rpartition(".")[0] for each in unresolved if each.written_path}
    for stored in modules:
        selected = stored.selected
        if selected.origin == FIRST_PARTY or (selected.origin == THIRD_PARTY and stored.name in asked):
            content = read_regular(selected.file) if selected.may_read_source else None
            is_special = content is not None and (selected.file.suffix == ".pyi" or _SIGNS.search(content))
            if is_special and is_what_mypy_read(stored, content):
                yield stored


def _names_of(name: str, sources: SourcesOnDisk, bound: BoundNames) -> list[RuntimeName]:
    if (module := sources.get(name)) is None:
        return []
    names = bound.of(name)
    served = served_names(sources, module) if "__getattr__" in names.known else []
    rows = {runtime.ANY_OTHER: RuntimeName(runtime.ANY_OTHER, runtime.REFUSED)} | {row.name: row for row in served}
    # A name that `__getattr__` refuses with an error of its own was only guessed to be bound.
    refused = {row.name for row in served if row.state == runtime.REFUSED and row.note}
    rows |= {each: RuntimeName(each, runtime.BOUND) for each in map(storable, names.known - refused)}
    if not names.are_whole:
        rows[runtime.ANY_OTHER] = RuntimeName(runtime.ANY_OTHER, runtime.OPEN)
    return sorted(rows.values())
