"""Keeps what mypy and the walk found in a project, so that its next scan checks only what changed.

A kept cache is trusted only while it has a seal, which holds a checksum of its files. The seal is broken before mypy
runs and made again when it has ended in order, so one that was damaged, or whose scan was killed, starts empty.
"""

import hashlib
import json
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Final

from filelock import FileLock, Timeout

from typeindex.errors import InputError
from typeindex.log import logger
from typeindex.scan.folders import NO_SPACE, cache_folder
from typeindex.scan.messages import SharedStorePlace

MAX_BYTES: Final = 4 << 30
"""The most that all kept caches may take together. Beyond it the least recently used go."""
MAX_SHARED_BYTES: Final = 2 << 30
"""The same for the libraries' entries that all scans share."""
_SEAL: Final = "seal"
_RESULT: Final = "inferred"
_SIGNS_OF_FULL_DISK: Final = re.compile("No space left on device|Disk quota exceeded|database or disk is full")
_LEAST_FREE_BYTES: Final = 1 << 20
_CHILDS_SOURCE: Final = (
    "scan/extract/**/*.py",
    "scan/messages.py",
    "scan/observed.py",
    "scan/shared_store.py",
    "analysis/visibility.py",
    "cache/build/*.py",
    "cache/faults.py",
    "source/*.py",
    "model/*.py",
)


@dataclass(frozen=True)
class CheckFolder:
    """Where mypy keeps its cache during one scan, which has it to itself."""

    path: Path
    logic_digest: str | None
    """A digest of all that the content depends on and mypy does not watch. None for a temporary folder."""

    def seal(self) -> None:
        if self.logic_digest is not None:
            try:
                (self.path / _SEAL).write_text(_seal_of(self.path, self.logic_digest))
            except OSError as error:
                raise (self.no_space() if error.errno in NO_SPACE else error) from None

    def empty(self) -> None:
        """Deletes the folder's content, after a run of mypy that did not end in order."""
        shutil.rmtree(self.path)
        self.path.mkdir(mode=0o700)

    def require_space(self, output: str) -> None:
        """Raises if the disk filled up while mypy wrote here, and printed `output`.

        It first deletes this folder and the shared libraries. mypy reports a full disk as an internal error, or leaves
        entries out in silence.
        """
        if _SIGNS_OF_FULL_DISK.search(output) or shutil.disk_usage(self.path).free < _LEAST_FREE_BYTES:
            for folder in (self.path, *([] if self.logic_digest is None else [_shared_folder()])):
                shutil.rmtree(folder, ignore_errors=True)
            raise self.no_space()

    def no_space(self) -> InputError:
        return (
            _no_space(self.path.parent)
            if self.logic_digest is None
            else _no_space(cache_folder(), "TYPEINDEX_CACHE_DIR")
        )


@contextmanager
def temporary_folder(scratch: Path | None) -> Iterator[CheckFolder]:
    try:
        temporary = tempfile.TemporaryDirectory(prefix="typeindex-", dir=scratch, ignore_cleanup_errors=True)
    except OSError as error:
        raise (_no_space(scratch or Path(tempfile.gettempdir())) if error.errno in NO_SPACE else error) from None
    with temporary as name:
        yield CheckFolder(Path(name).resolve(), None)


@contextmanager
def kept_folder(identity: tuple[str, ...], config: bytes, scratch: Path | None) -> Iterator[CheckFolder]:
    """Locks and unseals the kept folder of a project. If another scan has it, or it cannot be had, a temporary one."""
    with ExitStack() as stack:
        try:
            path = _path_of(identity)
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_lock(path))
            folder = _opened(path, _logic_digest(config))
            stack.callback(_evict, path.parent, path)
        except Timeout:
            logger.info("another scan is using this project's kept cache, so this one runs without it")
            folder = stack.enter_context(temporary_folder(scratch))
        except OSError as error:
            if error.errno in NO_SPACE:
                raise _no_space(cache_folder(), "TYPEINDEX_CACHE_DIR") from None
            logger.warning("%s: no cache can be kept there (%s), so mypy starts cold", cache_folder(), error.strerror)
            folder = stack.enter_context(temporary_folder(scratch))
        yield folder


@contextmanager
def copied_folder(identity: tuple[str, ...], config: bytes, scratch: Path | None) -> Iterator[CheckFolder]:
    """A temporary copy of the kept folder of a project. It is empty if that is absent, unsound or in use."""
    path = _path_of(identity)
    with temporary_folder(scratch) as folder:
        try:
            with _lock(path) if path.is_dir() else nullcontext():
                if _is_sound(path, _logic_digest(config)):
                    shutil.copytree(path, folder.path, ignore=lambda *_: (_SEAL, _RESULT), dirs_exist_ok=True)
        except OSError:  # `Timeout` is one.
            folder.empty()
        yield folder


def shared_store_place() -> SharedStorePlace:
    return SharedStorePlace(str(_shared_folder()), _logic_digest(b""), MAX_SHARED_BYTES)


def _shared_folder() -> Path:
    return cache_folder().absolute() / "libraries"


def _path_of(identity: tuple[str, ...]) -> Path:
    return cache_folder().absolute() / "checked" / hashlib.sha256(repr(identity).encode()).hexdigest()[:24]


def _no_space(folder: Path, variable: str = "TMPDIR") -> InputError:
    """The error for a full disk. `variable` is the environment variable that moves the folder."""
    return InputError(
        f"{folder}: no space is left for the scan's files. Free some, or set {variable} to another folder."
    )


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0)


def _is_sound(path: Path, logic_digest: str) -> bool:
    try:
        return (path / _SEAL).read_bytes() == _seal_of(path, logic_digest).encode()
    except OSError:
        return False


def _opened(path: Path, logic_digest: str) -> CheckFolder:
    if _is_sound(path, logic_digest):
        (path / _SEAL).unlink()
    else:
        if path.exists():
            logger.info("%s: the kept cache is damaged, unfinished or out of date, so mypy starts cold", path)
            shutil.rmtree(path)
        path.mkdir(mode=0o700)
    return CheckFolder(path, logic_digest)


@cache
def _logic_digest(config: bytes) -> str:
    """A digest of mypy's configuration and of the child's source, which has the flags and all logic of the walk."""
    return hashlib.sha256(config + source_digest(_CHILDS_SOURCE).encode()).hexdigest()


def source_digest(patterns: Iterable[str]) -> str:
    """A digest of some of typeindex's own files."""
    package = Path(__file__).parents[1]
    files = sorted(file for pattern in patterns for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def kept_result(cache: Path, key: str, compute: Callable[[], Any]) -> Any:
    """What `compute` gives, or what it gave last time under the same key, as JSON gives that back.

    `cache` is mypy's, in a folder that the scan holds. The result comes after the seal, and has a checksum of its own.
    """
    file = cache.parents[1] / _RESULT
    with suppress(OSError):
        header, _, data = file.read_bytes().partition(b"\n")
        if header == f"{key} {zlib.crc32(data)}".encode():
            return json.loads(data)
    data = json.dumps(result := compute()).encode()
    with suppress(OSError):  # The result holds, even if it cannot be kept.
        file.write_bytes(f"{key} {zlib.crc32(data)}\n".encode() + data)
    return result


def _seal_of(path: Path, logic_digest: str) -> str:
    """The text of a folder's seal: its size, a checksum of its files, and the digest of the logic that wrote them."""
    size = checksum = 0
    for file in sorted(path.rglob("*")):
        # A reader of SQLite may leave an empty log, and the index of one.
        if file.name not in (_SEAL, _RESULT) and not file.name.endswith("-shm") and file.is_file():
            with file.open("rb") as stream:
                while block := stream.read(1 << 20):
                    size, checksum = size + len(block), zlib.crc32(block, checksum)
    return f"{size} {checksum} {logic_digest}"


def _evict(home: Path, in_use: Path) -> None:
    sealed = []
    for path in (path for path in home.iterdir() if not path.suffix):
        try:
            seal = path / _SEAL
            sealed.append((path == in_use, seal.stat().st_mtime_ns, int(seal.read_bytes().partition(b" ")[0]), path))
        except (OSError, ValueError):
            _remove_if_idle(path, only_unsealed=True)
    total = 0
    for *_, size, path in sorted(sealed, reverse=True):
        total += size
        if total > MAX_BYTES:
            _remove_if_idle(path)


def _remove_if_idle(path: Path, *, only_unsealed: bool = False) -> None:
    with suppress(OSError), _lock(path):  # `Timeout` is an OSError.
        if not (only_unsealed and (path / _SEAL).exists()):
            shutil.rmtree(path)
