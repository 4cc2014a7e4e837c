"""The unpacked releases that all scans share, and the answers that indexes gave."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, NamedTuple

import orjson
from filelock import FileLock

from typeindex.scan.editable import named_folders
from typeindex.scan.folders import SITE, cache_folder, wheels_folder
from typeindex.source.packages import MODULE_SUFFIXES, Package, read_package

DAY: Final = 24 * 60 * 60
MAX_STORE_BYTES: Final = 5 << 30
_SUMMARY: Final = "wheel.json"
"""The file that describes a stored wheel. Its time of modification is when a scan last used the wheel."""
_READ_BY_SCANS: Final = (*MODULE_SUFFIXES, "py.typed", "METADATA", "RECORD")


@dataclass(frozen=True)
class Wheel:
    """An unpacked wheel in the store. An sdist's Python files are stored as if they were one."""

    package: Package
    site: Path
    sha256: str
    further_sites: tuple[Path, ...]
    """The folders within `site` that its `.pth` files add to the search path."""

    @property
    def key(self) -> str:
        return self.site.parent.name


class Answer(NamedTuple):
    """Something that the store has remembered, and how long ago."""

    value: Any
    age: float
    """Its age in seconds."""


class Store:
    """The wheels and answers in the cache folder.

    A wheel is unpacked elsewhere and then renamed. One that has since lost files or bytes counts as gone.
    """

    def __init__(self) -> None:
        self._wheels = wheels_folder()
        self._answers = cache_folder() / "answers"
        self._scratch = cache_folder() / "downloads"
        for folder in (self._wheels, self._answers, self._scratch):
            folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(cache_folder() / "wheels.lock")
        self._has_grown = False
        self._whole: set[Path] = set()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the store's file system."""
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as name:
            yield Path(name)

    def recall(self, answer_key: object) -> Answer | None:
        file = self._answer_file(answer_key)
        with suppress(OSError, ValueError):
            return Answer(orjson.loads(file.read_bytes()), time.time() - file.stat().st_mtime)
        return None

    def remember(self, answer_key: object, answer: object) -> None:
        """Keeps an answer. The `repr` of the key must be the same each time, and the answer must be fit for JSON."""
        with self.scratch() as scratch:
            (scratch / "answer").write_bytes(orjson.dumps(answer))
            (scratch / "answer").replace(self._answer_file(answer_key))

    def download_lock(self, answer_key: object) -> FileLock:
        """The lock to hold during a download, so that scans that run at once fetch a wheel once.

        Keys share 256 locks.
        """
        return FileLock(self._answers / f"{self._answer_file(answer_key).name[:2]}.lock")

    def use(self, keys: Iterable[str]) -> list[Wheel | None]:
        """The stored wheels of these keys, which then stay for at least a day. None for one that is gone."""
        entries = [self._wheels / key for key in keys]
        with self._lock:
            for entry in entries:
                _mark_used(entry)
        return list(map(self._whole_wheel, entries))

    def _whole_wheel(self, entry: Path) -> Wheel | None:
        with suppress(OSError, ValueError, KeyError, TypeError):
            summary = orjson.loads((entry / _SUMMARY).read_bytes())
            if entry in self._whole or summary["sizes"] == _digest_of_sizes(entry / SITE):
                self._whole.add(entry)
                return _wheel_of(entry, summary)
        return None

    def add(self, file: Path, name: str) -> Wheel:
        """Unpacks an archive into the store, unless it is there already.

        Archives are told apart by their content, since a private build may have the name of a public one.
        """
        from typeindex.scan.dependencies.unpack import unpack  # An unchanged scan adds nothing.

        sha256 = digest_of(file, "sha256")
        label = re.sub(r"[^\w.-]", "_", "-".join(file.stem.split("-")[:2]), flags=re.ASCII)[:80]
        entry = self._wheels / f"{label}-{sha256[:20]}"
        if wheel := self.use([entry.name])[0]:
            return wheel
        with self.scratch() as scratch:
            site = scratch / "new" / SITE
            info, size = unpack(file, name, site)
            package = read_package(info)
            assert package
            folders = (folder for path_file in sorted(site.glob("*.pth")) for folder in named_folders(path_file))
            summary = {
                "package": package._asdict(),
                "sha256": sha256,
                "further_sites": [str(f.relative_to(site)) for f in folders if f != site and f.is_relative_to(site)],
                "bytes": size,
                "sizes": _digest_of_sizes(site),
            }
            (site.parent / _SUMMARY).write_bytes(orjson.dumps(summary))
            with self._lock:
                if wheel := self._whole_wheel(entry):  # Another scan has just added it.
                    return wheel
                with suppress(FileNotFoundError):
                    entry.rename(scratch / "damaged")
                site.parent.rename(entry)
                self._has_grown = True
                return _wheel_of(entry, summary)

    def trim(self) -> None:
        """Removes the wheels that were used longest ago. Those of the last day stay: a scan may be reading them."""
        if not self._has_grown:
            return
        yesterday = time.time() - DAY
        with self.scratch() as trash, self._lock:
            entries = sorted((*_use_and_size(entry), entry) for entry in self._wheels.iterdir())
            excess = sum(size for _, size, _ in entries) - MAX_STORE_BYTES
            for used, size, entry in entries:
                if excess <= 0 or used > yesterday:
                    break
                entry.rename(trash / entry.name)
                excess -= size
        for folder in _older_than(self._scratch, yesterday):
            shutil.rmtree(folder, ignore_errors=True)
        for file in _older_than(self._answers, yesterday - 90 * DAY):
            if file.suffix == ".json":
                file.unlink(missing_ok=True)

    def _answer_file(self, answer_key: object) -> Path:
        return self._answers / f"{hashlib.sha256(ascii(answer_key).encode()).hexdigest()[:32]}.json"


def digest_of(file: Path, algorithm: str) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()


def _mark_used(entry: Path) -> None:
    with suppress(OSError, ValueError):
        os.utime(entry / _SUMMARY)


def _digest_of_sizes(site: Path) -> str:
    """A digest of the name and size of each file that a scan may read. It shows what a cleaner or a copy has lost."""
    sizes, pending = [], [(str(site), "")]
    while pending:
        folder, prefix = pending.pop()
        with os.scandir(folder) as items:
            for item in items:
                if item.is_dir(follow_symlinks=False):
                    pending.append((item.path, f"{prefix}{item.name}/"))
                elif item.name.endswith(_READ_BY_SCANS):
                    sizes.append(f"{prefix}{item.name} {item.stat().st_size}")
    return hashlib.sha256(ascii(sorted(sizes)).encode()).hexdigest()


def _wheel_of(entry: Path, summary: Any) -> Wheel:
    site = entry / SITE
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in summary["package"].items()}
    further = tuple(site / folder for folder in summary["further_sites"])
    return Wheel(Package(**fields), site, summary["sha256"], further)


def _use_and_size(entry: Path) -> tuple[float, int]:
    try:
        return (entry / _SUMMARY).stat().st_mtime, int(orjson.loads((entry / _SUMMARY).read_bytes())["bytes"])
    except (OSError, ValueError, KeyError, TypeError):
        return 0, 0


def _older_than(folder: Path, moment: float) -> Iterator[Path]:
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < moment:
                yield path
