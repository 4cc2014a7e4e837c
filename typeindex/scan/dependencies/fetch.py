"""Answers the resolver's questions about packages: from the store where it can, and else from the indexes."""

import hashlib
import sysconfig
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple, TypeVar

from packaging.metadata import parse_email
from packaging.utils import canonicalize_version
from packaging.version import Version

from typeindex.log import logger
from typeindex.scan.dependencies.configuration import PipSettings
from typeindex.scan.dependencies.errors import NotListedError, OutageError, UnavailableError, disk_outage
from typeindex.scan.dependencies.releases import Release, best_first, releases_of
from typeindex.scan.dependencies.store import Store, Wheel, digest_of
from typeindex.scan.dependencies.unpack import MAX_UNPACKED_BYTES, DamagedArchiveError
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.needs import index_host, index_name
from typeindex.source.declared.versions import VersionSet
from typeindex.source.files import is_regular

if TYPE_CHECKING:
    from typeindex.scan.dependencies.indexes import File, Indexes

_T = TypeVar("_T")
_THREADS: Final = 6
_LISTING_SECONDS: Final = 60 * 60
"""How long a list of releases is kept: long enough to serve the other projects of a batch."""
_MOST_TRIED: Final = 3
"""How many of a release's files are tried for the lock's hash, where the index does not tell theirs."""


class PackageQuery(NamedTuple):
    """A package, with where it may come from."""

    name: str
    tied_to: str | None = None
    """The index that the repository ties it to."""
    hashes: frozenset[str] = frozenset()
    """The hashes of the files that may be taken. Empty if any may."""
    preferred: tuple[str, ...] = ()
    """Indexes that the repository names for no package in particular. The first that has it is its home."""


class Fetcher:
    """Fetches packages for one scan, within its time limit.

    Each question is worked out once, whichever thread asks it first.
    """

    def __init__(
        self, store: Store, settings: PipSettings, python: str, deadline: float | None, ask_again: bool
    ) -> None:
        self.store, self.settings = store, settings
        self._python, self._deadline, self._ask_again = python, deadline, ask_again
        self.accepts_old_listings = False
        """Whether an outage may be bridged by what an index listed earlier."""
        self.bridged: str | None = None
        """The outage that was so bridged, if any."""
        self.has_seen_files = False
        """Some index has listed some file, so the indexes do not just answer "not found" to everything."""
        self._named = {index_name(url) for url in (*settings.indexes, *settings.links)}
        self._context = (HOST_PYTHON, sysconfig.get_platform(), settings.identity, settings.stamp)
        self._threads = ThreadPoolExecutor(_THREADS)
        self._lock = threading.Lock()
        self._answers: dict[Hashable, Future[Any]] = {}
        self._indexes: Indexes | None = None
        self._outage: OutageError | None = None

    def is_configured(self, index: str) -> bool:
        """Whether the user's configuration names the index."""
        return index in self._named

    def prefetch(self, work: Callable[[], object]) -> None:
        """Starts, in another thread, work that will probably be asked for. A failure shows only when it is."""
        self._threads.submit(work)

    def releases(self, query: PackageQuery) -> list[Release]:
        """The releases of a package, the newest first."""
        return self._memoized(("releases", query), lambda: self._releases(query))

    def requirements(self, query: PackageQuery, version: Version) -> Sequence[str]:
        return self._memoized(("requirements", query, version), lambda: self._requirements(query, version))

    def wheel(self, query: PackageQuery, version: Version) -> Wheel:
        return self._memoized(("wheel", query, version), lambda: self._wheel(query, version))

    def stored(self, query: PackageQuery, version: Version) -> Wheel | None:
        """The wheel of a version, if the store has it and no index need be asked."""
        for hashes in () if self._ask_again else dict.fromkeys((frozenset[str](), query.hashes)):
            answer = self.store.recall(self._key("wheel", query._replace(hashes=hashes), version))
            wheel = self.store.use([str(answer.value)])[0] if answer else None
            if wheel and (hashes == query.hashes or f"sha256:{wheel.sha256}" in query.hashes):
                return wheel
        return None

    def local(self, file: Path, query: PackageQuery) -> Wheel:
        """Adds an archive on this machine to the store, and returns its wheel."""
        if not is_regular(file):
            raise UnavailableError(f"{file.name} is missing")
        with _disk_faults():
            if _has_hash(file, query.hashes) is False:
                raise UnavailableError(f"{file.name} does not have the hash that the lock names")
            return self.store.add(file, query.name)

    def require_time(self) -> None:
        """Raises if the scan's time is up. A search among releases that are read already waits for nothing."""
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise TimeoutError

    def close(self) -> None:
        self._outage = self._outage or OutageError("the downloads were stopped")
        if self._indexes:
            self._indexes.stop()
        self._threads.shutdown(cancel_futures=True)
        if self._indexes:
            self._indexes.close()

    def _memoized(self, key: Hashable, work: Callable[[], _T]) -> _T:
        with self._lock:
            is_first = key not in self._answers
            answer: Future[_T] = self._answers.setdefault(key, Future())
        if is_first:
            try:
                with _disk_faults():
                    answer.set_result(work())
            except BaseException as error:
                answer.set_exception(error)
        return answer.result()

    def _key(self, kind: str, query: PackageQuery, version: Version | None = None) -> tuple[object, ...]:
        """The key under which the store remembers an answer."""
        which = canonicalize_version(version) if version else self._python
        return kind, query.name, which, query.tied_to, sorted(query.hashes), query.preferred, self._context

    def _network(self) -> "Indexes":
        """The client of the indexes. After one outage nothing more is tried, or each package would wait for its own."""
        from typeindex.scan.dependencies.indexes import Indexes  # It is slow to import, and pins may not need it.

        with self._lock:
            if self._outage:
                raise self._outage
            if self._indexes is None:
                self._require_folders()
                self._indexes = Indexes(self.settings, self._deadline)
            return self._indexes

    def _require_folders(self) -> None:
        """Raises if a folder of pip's configuration has gone missing.

        pip passes over a folder that is missing. One that was there before is probably just not mounted.
        """
        for folder in self.settings.folders:
            was_there = self.store.recall(("folder", folder))
            if was_there and not folder.exists():
                raise OutageError(f"{folder}, which pip's configuration names, is missing")
            if not was_there and folder.exists():
                self.store.remember(("folder", folder), True)

    def _files(self, query: PackageQuery) -> list["File"]:
        def listed() -> list["File"]:
            indexes, home = self._network(), query.tied_to
            try:
                files = indexes.files(query.name, home) if home and self.is_configured(home) else []
                if not files and (home is None or query.hashes):
                    files = indexes.files(query.name)
            except OutageError as error:
                self._outage = self._outage or error
                raise
            self.has_seen_files |= bool(files)
            homes = [index for index in query.preferred if any(file.listed_by == index for file in files)]
            return [file for file in files if not homes or file.listed_by == homes[0]]

        return self._memoized(("files", query), listed)

    def _releases(self, query: PackageQuery) -> list[Release]:
        key = self._key("releases", query)
        earlier = self.store.recall(key)
        if not earlier or earlier.age > _LISTING_SECONDS or self._ask_again:
            try:
                releases = releases_of(self._files(query), self._python)
            except OutageError as error:
                if not (earlier and self.accepts_old_listings):
                    raise
                self.bridged = str(error)
            else:
                if releases:
                    self.store.remember(key, [(str(version), *rest) for version, *rest in releases])
                if releases or not (earlier and self.accepts_old_listings):
                    return releases
                self.bridged = f"no index lists {query.name} any more"
        assert earlier
        return [Release(Version(version), *rest) for version, *rest in earlier.value]

    def _candidates(self, query: PackageQuery, version: Version) -> list["File"]:
        pin = VersionSet.parse(f"=={version}")
        files = [file for file in self._files(query) if file.version in pin]
        if not files:
            raise NotListedError(query.tied_to, is_unknown=not self._files(query))
        return best_first(files, self._python)

    def _requirements(self, query: PackageQuery, version: Version) -> Sequence[str]:
        if wheel := self.stored(query, version):
            return wheel.package.requirements
        key = self._key("requirements", query, version)
        if earlier := None if self._ask_again else self.store.recall(key):
            return list(map(str, earlier.value))
        best = self._candidates(query, version)[0]
        if (metadata := self._network().metadata(best)) is None:
            return self.wheel(query, version).package.requirements
        requirements = parse_email(metadata)[0].get("requires_dist", [])
        self.store.remember(key, requirements)
        return requirements

    def _wheel(self, query: PackageQuery, version: Version) -> Wheel:
        if wheel := self.stored(query, version):
            return wheel
        files = [
            file for file in self._candidates(query, version) if _hashes_match(file.hashes, query.hashes) is not False
        ]
        key = self._key("wheel", query, version)
        wait = -1 if self._deadline is None else max(self._deadline - time.monotonic(), 0)
        with self.store.download_lock(key).acquire(wait):
            # Another scan may have fetched it while this one waited.
            downloads = (self._download(file, query) for file in files[:_MOST_TRIED])
            wheel = self.stored(query, version) or next(filter(None, downloads), None)
            if wheel is None:
                raise UnavailableError("no file of it in your indexes has a hash that the lock names")
            self.store.remember(key, wheel.key)
        if query.hashes and query.tied_to is None and not self.stored(query._replace(hashes=frozenset()), version):
            self.store.remember(self._key("wheel", query._replace(hashes=frozenset()), version), wheel.key)
        return wheel

    def _download(self, file: "File", query: PackageQuery) -> Wheel | None:
        """Downloads a file into the store. None if it is not the file that the lock means."""
        logger.info("fetching %s", file.link.filename)
        with self.store.scratch() as folder:
            path = self._network().download(file, folder, MAX_UNPACKED_BYTES)
            is_whole = _has_hash(path, file.hashes)
            damaged = OutageError(
                f"the index {index_host(file.listed_by)} sent something else for {file.link.filename}"
            )
            if is_whole is False:
                raise damaged
            if query.hashes and not _has_hash(path, query.hashes):
                if is_whole or file.link.is_file or _looks_like_archive(path):
                    return None
                raise damaged
            try:
                return self.store.add(path, query.name)
            except DamagedArchiveError:
                if is_whole or file.link.is_file:
                    raise
                raise damaged from None


def _by_algorithm(hashes: Collection[str]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for algorithm, _, value in (text.lower().partition(":") for text in hashes):
        if algorithm in hashlib.algorithms_guaranteed and not algorithm.startswith("shake"):
            values[algorithm].add(value)
    return values


def _hashes_match(listed: Collection[str], locked: Collection[str]) -> bool | None:
    """Whether a file that an index lists with these hashes is one that a lock names. None if they cannot tell."""
    ours, theirs = _by_algorithm(listed), _by_algorithm(locked)
    if any(values & ours.get(algorithm, set()) for algorithm, values in theirs.items()):
        return True
    return False if theirs and theirs.keys() <= ours.keys() else None


def _has_hash(file: Path, hashes: Collection[str]) -> bool | None:
    """Whether a file has one of the hashes. None if there is none to compare with."""
    values = _by_algorithm(hashes)
    return any(digest_of(file, algorithm) in own for algorithm, own in values.items()) if values else None


def _looks_like_archive(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(2) in (b"PK", b"\x1f\x8b", b"BZ", b"\xfd7")


@contextmanager
def _disk_faults() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise
    except OSError as error:
        raise disk_outage(error) from None
