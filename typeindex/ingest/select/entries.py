"""Which entries of a cache make a snapshot, and where each module comes from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from typeindex.cache import versions
from typeindex.cache.entries import Entry, Listing
from typeindex.model.facts import FIRST_PARTY, STDLIB, THIRD_PARTY, Problem

_STDLIB_PATH: Final = re.compile(r"(^|/)typeshed/stdlib/")
_THIRD_PARTY_PATH: Final = re.compile(
    r"(^|/)(site-packages|dist-packages|typeshed/(stubs|third_party))/", re.IGNORECASE
)


@dataclass(slots=True)
class Chosen:
    entry: Entry
    origin: str
    file: Path | None = None
    path: str | None = None
    """After a scan: where the source is for now, and the path to store for it."""


def origin_of(module: str, path: str, first_party: Sequence[str]) -> str:
    if any(module == package or module.startswith(f"{package}.") for package in first_party):
        return FIRST_PARTY
    path = path.replace("\\", "/")
    if _STDLIB_PATH.search(path):
        return STDLIB
    return THIRD_PARTY if _THIRD_PARTY_PATH.search(path) else FIRST_PARTY


def is_package(path: str) -> bool:
    return re.search(r"(^|[/\\])__init__\.pyi?$", path) is not None


def import_root(module: str, path: str) -> str:
    """The folder from which `path` is imported as `module`."""
    parts = path.replace("\\", "/").split("/")
    return "/".join(parts[: max(0, len(parts) - module.count(".") - 1 - is_package(path))])


def choose(
    listing: Listing, source_root: Path | None, first_party: Sequence[str]
) -> tuple[list[Chosen], list[Problem]]:
    """One usable entry per module, and the reasons for leaving out the others."""
    problems = list(listing.problems)
    candidates = [Chosen(entry, origin_of(entry.module, entry.source_path, first_party)) for entry in listing.entries]
    stale = _stale(candidates, source_root) if source_root else set()
    by_module: dict[str, list[Chosen]] = defaultdict(list)
    for candidate in candidates:
        entry = candidate.entry
        if entry.where in stale:
            problems.append(
                _warning(entry, "stale", f"its source file {entry.source_path} is gone, so it was left out")
            )
        else:
            by_module[entry.module].append(candidate)
    chosen = []
    for module in sorted(by_module):
        *older, newest = sorted(by_module[module], key=lambda candidate: candidate.entry.written)
        reason = f"{newest.entry.where} is a newer entry for the same module"
        problems += [_warning(candidate.entry, "superseded", reason) for candidate in older]
        # An older entry does not stand in for a broken newer one: it would pass off old code as current.
        if newest.entry.fault:
            problems.append(newest.entry.fault.problem(newest.entry.where, module))
        else:
            chosen.append(newest)
    return chosen, problems


def _warning(entry: Entry, code: str, reason: str) -> Problem:
    return Problem(entry.where, entry.module, "warning", code, reason)


def _stale(candidates: Iterable[Chosen], source_root: Path) -> set[str]:
    """mypy never removes an entry. But if no neighbour's source is there either, the cache has merely moved."""
    by_root: dict[str, list[Entry]] = defaultdict(list)
    for candidate in candidates:
        if candidate.origin == FIRST_PARTY and candidate.entry.source_path:
            by_root[import_root(candidate.entry.module, candidate.entry.source_path)].append(candidate.entry)
    stale: set[str] = set()
    for entries in by_root.values():
        paths = {entry.where: source_root / entry.source_path.replace("\\", "/") for entry in entries}
        gone = {where for where, path in paths.items() if _is_gone(path)}
        if any(path.suffix in (".py", ".pyi") for where, path in paths.items() if where not in gone):
            stale |= gone
    return stale


def _is_gone(path: Path) -> bool:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:
        return False
    return False


def doubts(chosen: Sequence[Chosen], lost: set[str | None], where: str) -> list[Problem]:
    """Warnings about the snapshot as a whole."""
    metas = [candidate.entry.meta for candidate in chosen if candidate.entry.meta]
    reasons = [
        ("unknown_version", f"{versions.unknown_hint(version)}. Its entries were read with the newest known layout")
        for version in sorted(
            {meta.mypy_version for meta in metas if versions.is_unknown(meta.mypy_version, meta.cache_version)}
        )
    ]
    if metas and not any(candidate.origin == FIRST_PARTY for candidate in chosen):
        reasons.append(("no_first_party", _why_no_first_party(Counter(meta.mypy_version for meta in metas))))
    present = {candidate.entry.module for candidate in chosen} | lost
    absent = sorted({item.imported for meta in metas for item in meta.imports if not item.is_suppressed} - present)
    if absent:
        shown = ", ".join(absent[:5]) + (f" and {len(absent) - 5:,} more" if len(absent) > 5 else "")
        reasons.append(("missing_dependency", f"its modules import others that it lacks: {shown}"))
    return [Problem(where, None, "warning", code, reason) for code, reason in reasons]


def _why_no_first_party(mypy_versions: Counter[str]) -> str:
    ((version, _),) = mypy_versions.most_common(1)
    if versions.release(version) < versions.CACHES_ERRORS:
        why = f"mypy {version} caches no module that has a type error, nor any that imports one"
    else:
        why = "mypy met a blocking error, or checked only installed packages, or entries were removed"
    return f"no first-party module was found: {why}. `typeindex scan` indexes source despite errors"


def unreached(chosen: Sequence[Chosen], source_root: Path) -> list[str]:
    """The modules and packages that lie on disk beside first-party ones, and that mypy did not get to."""
    packages: dict[Path, str] = {}
    for item in chosen:
        module, path = item.entry.module, item.entry.source_path.replace("\\", "/")
        if item.origin == FIRST_PARTY and path.endswith((".py", ".pyi")) and not _is_gone(source_root / path):
            packages[(source_root / path).parent] = (
                f"{module}." if is_package(path) else module[: module.rfind(".") + 1]
            )
    found = set()
    for folder, prefix in packages.items():
        with suppress(OSError):
            sources = [*folder.glob("*.py"), *folder.glob("*.pyi"), *(path.parent for path in folder.glob("*/*.py*"))]
            found |= {prefix + path.stem for path in sources if path.stem.isidentifier() and path.stem[:2] != "__"}
    return sorted(found - {item.entry.module for item in chosen})
