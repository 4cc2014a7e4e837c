"""Remembers what a set of requirements resolved to. That spares an unchanged scan all work, and bridges an outage."""

from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from typeindex.errors import InputError
from typeindex.model.facts import Problem
from typeindex.scan.dependencies.checkouts import Checkout
from typeindex.scan.dependencies.configuration import PipSettings
from typeindex.scan.dependencies.records import Resolution, ResolutionRequest
from typeindex.scan.dependencies.store import DAY, Store
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.needs import AtPath, Needs, Place
from typeindex.source.packages import Fetched


class CachedResolution(NamedTuple):
    """An earlier resolution, all of whose wheels are still in the store."""

    resolution: Resolution
    is_fresh: bool
    """It is too recent for the indexes to be asked again."""


class ResolutionCache:
    """Keeps the latest resolution of one set of requirements and choices."""

    def __init__(self, store: Store, request: ResolutionRequest, settings: PipSettings) -> None:
        self._store, self._request, self._stamp = store, request, settings.stamp
        choices = (request.as_of, request.any_index, request.prefers_checkouts, request.given and request.given.key)
        needs = (_as_key(request.needs), _as_key(request.pip_constraints))
        self._key = ("resolution", HOST_PYTHON, settings.identity, *choices, *needs)

    def recall(self) -> CachedResolution | None:
        answer = self._store.recall(self._key)
        with suppress(KeyError, TypeError, ValueError, InputError):
            if answer is None or answer.value["batch"] != self._batch(answer.value["batch"]):
                return None
            kept, python = answer.value, self._request.needs.python
            wheels = {wheel.package.name: wheel for wheel in self._store.use(kept["wheels"]) if wheel}
            checkouts = {name: Checkout(name, Path(folder), python) for name, folder, _ in kept["checkouts"]}
            if len(wheels) < len(kept["wheels"]) or any(checkouts[n].state != then for n, _, then in kept["checkouts"]):
                return None
            problems = [Problem(*fields) for fields in kept["problems"]]
            notes, by_url, batch = (list(kept[key]) for key in ("notes", "by_url", "batch"))
            resolution = Resolution(wheels, checkouts, problems, notes, by_url, batch, Fetched(**kept["fetched"]))
            return CachedResolution(resolution, answer.age < DAY and kept["stamp"] == self._stamp)
        return None

    def remember(self, resolution: Resolution) -> None:
        answer = {
            "wheels": [wheel.key for wheel in resolution.wheels.values()],
            "checkouts": [(name, str(it.folder), it.state) for name, it in resolution.checkouts.items()],
            "problems": list(map(astuple, resolution.problems)),
            "notes": resolution.notes,
            "by_url": resolution.by_url,
            "batch": self._batch(resolution.sought_in_batch),
            "fetched": resolution.fetched._asdict(),
            "stamp": self._stamp,
        }
        self._store.remember(self._key, answer)

    def _batch(self, names: list[str]) -> dict[str, list[str]]:
        return {name: list(map(ascii, self._request.batch.get(name, ()))) for name in names}


def _as_key(needs: Needs) -> list[object]:
    """The needs in a form whose `repr` is the same in every process."""
    found = [(str(n), n.source, n.role.name, sorted(n.extras), sorted(n.hashes), n.is_auxiliary) for n in needs.found]
    places = [(name, place, _modified_at(place)) for name, place in needs.places.items()]
    indexes = (needs.tied_patterns, needs.default_index, needs.extra_indexes, sorted(needs.auxiliary_indexes))
    return [needs.python, found, places, *indexes, sorted(needs.overridden), sorted(needs.own)]


def _modified_at(place: Place) -> int | None:
    """When an archive or a folder of links in the repository last changed, since it may be replaced."""
    with suppress(OSError):
        if isinstance(place, AtPath) and place.is_allowed and not (place.path / "pyproject.toml").exists():
            return place.path.stat().st_mtime_ns
    return None
