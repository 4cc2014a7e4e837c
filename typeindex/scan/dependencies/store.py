"""The unpacked wheels that all scans share, and what pip answered when it was asked for them."""

import csv
import hashlib
import os
import re
import shutil
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from lzma import LZMAError
from pathlib import Path
from typing import Final

import orjson
from filelock import FileLock

from typeindex.errors import InputError
from typeindex.scan.folders import SITE, cache_folder, wheels_folder
from typeindex.source import distributions
from typeindex.source.distributions import Distribution

DAY: Final = 24 * 60 * 60
MAX_STORE_BYTES: Final = 5 << 30
MAX_WHEEL_BYTES: Final = 2 << 30
MAX_FILE_BYTES: Final = 64 << 20
_SUMMARY: Final = "wheel.json"
"""Describes a stored wheel. Its time of modification is when a scan last used the wheel."""


@dataclass(frozen=True)
class Wheel:
    """An unpacked wheel in the store."""

    distribution: Distribution
    site: Path
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class NoWheel:
    """Why a requirement could not be met."""

    reason: str
    pip_said: str = ""
    is_lasting: bool = False
    """The index answered, so asking again soon would not help."""


class Store:
    """Whatever is in it is whole, since it is written elsewhere and then renamed."""

    def __init__(self) -> None:
        self._wheels = wheels_folder()
        self._answers = cache_folder() / "answers"
        self._scratch = cache_folder() / "downloads"
        for folder in (self._wheels, self._answers, self._scratch):
            folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(cache_folder() / "wheels.lock")
        self._has_grown = False

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the store's file system."""
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as name:
            yield Path(name)

    def recall(self, question: str, *, expires: bool) -> Wheel | NoWheel | None:
        """That there is no wheel always expires."""
        file = self._answer_file(question)
        with suppress(OSError, ValueError):
            is_fresh = time.time() - file.stat().st_mtime < DAY
            match orjson.loads(file.read_bytes()):
                case {"wheel": str(name)} if is_fresh or not expires:
                    return self._use(self._wheels / name)
                case {"reason": str(reason), "pip_said": str(said)} if is_fresh:
                    return NoWheel(reason, said, is_lasting=True)
        return None

    def remember(self, question: str, answer: Wheel | NoWheel) -> None:
        with self.scratch() as scratch:
            content = {"wheel": answer.site.parent.name} if isinstance(answer, Wheel) else answer
            (scratch / "answer").write_bytes(orjson.dumps(content))
            (scratch / "answer").replace(self._answer_file(question))

    def question_lock(self, question: str) -> FileLock:
        """Held while pip is asked, so that scans that run at once download a wheel once. Questions share 256 locks."""
        return FileLock(self._answers / f"{self._answer_file(question).name[:2]}.lock")

    def add(self, file: Path) -> Wheel:
        """Wheels are told apart by their content, since a private build may have the name of a public one."""
        with file.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()[:20]
        label = re.sub(r"[^\w.-]", "_", "-".join(file.stem.split("-")[:2]), flags=re.ASCII)[:80]
        entry = self._wheels / f"{label}-{digest}"
        if wheel := self._use(entry):
            return wheel
        with self.scratch() as scratch:
            _unpack(file, scratch / "new")
            with self._lock:
                if wheel := self._use(entry):
                    return wheel
                with suppress(FileNotFoundError):
                    entry.rename(scratch / "damaged")
                (scratch / "new").rename(entry)
                self._has_grown = True
                return _read_wheel(entry)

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

    def _answer_file(self, question: str) -> Path:
        return self._answers / f"{hashlib.sha256(question.encode()).hexdigest()[:32]}.json"

    def _use(self, entry: Path) -> Wheel | None:
        with self._lock, suppress(OSError, ValueError, KeyError, TypeError):
            os.utime(entry / _SUMMARY)
            return _read_wheel(entry) if (entry / SITE).is_dir() else None
        return None


def _read_wheel(entry: Path) -> Wheel:
    summary = orjson.loads((entry / _SUMMARY).read_bytes())
    return Wheel(Distribution(summary["name"], summary["version"]), entry / SITE, tuple(summary["requirements"]))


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


def _unpack(file: Path, entry: Path) -> None:
    site = entry / SITE
    try:
        with zipfile.ZipFile(file) as archive:
            members = {path: member for member in archive.infolist() if (path := _installed_path(member))}
            size = sum(member.file_size for member in members.values())
            if size > MAX_WHEEL_BYTES:
                raise InputError(f"{file.name}: it unpacks to more than {MAX_WHEEL_BYTES >> 30} GB.")
            for path, member in members.items():
                (site / path).parent.mkdir(parents=True, exist_ok=True)
                with archive.open(member) as source, (site / path).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, ValueError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise InputError(f"{file.name}: it could not be unpacked: {cause}.") from None
    name = distributions.normalized(file.name.partition("-")[0])
    for info in distributions.info_folders(site):
        if (found := distributions.describe(info)) and found.name == name:
            # As an installer does, since files were moved and left out.
            with (info / "RECORD").open("w", encoding="utf-8", newline="") as record:
                csv.writer(record).writerows((path, "", "") for path in members)
            summary = found._asdict() | {"requirements": distributions.requirements_of(info), "bytes": size}
            (entry / _SUMMARY).write_bytes(orjson.dumps(summary))
            return
    raise InputError(f"{file.name}: it is not a wheel, since it has no metadata for {name}.")


def _installed_path(member: zipfile.ZipInfo) -> str | None:
    """Relative to the site folder. None for what is not kept, which includes any name that could lead outside."""
    parts = member.filename.split("/")
    if parts[0].endswith(".data"):
        parts = parts[2:] if parts[1:2] in (["purelib"], ["platlib"]) else []
    if any(part in ("", ".", "..", "__pycache__") or re.search(r"[\\:\x00-\x1f]", part) for part in parts):
        return None
    if not parts or parts[-1].endswith(".pyc"):
        return None
    return "/".join(parts) if member.file_size <= MAX_FILE_BYTES or parts[-1].endswith((".py", ".pyi")) else None
