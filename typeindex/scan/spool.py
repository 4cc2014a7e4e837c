"""How the child shows the parent each module's code as soon as it is walked, and that it checks libraries."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Final

from typeindex.model.code import ModuleCode
from typeindex.scan.messages import read_record, unpack_code

_FILE: Final = "spool"
_LIBRARIES_MARK: Final = "spool-libraries"
_LENGTH_BYTES: Final = 8


def add_to_spool(folder: Path, module: str, packed_code: bytes) -> None:
    """Appends a module's code to the spool, if the parent reads one."""
    if (folder / _FILE).exists():
        record = pickle.dumps((module, packed_code))
        with (folder / _FILE).open("ab") as file:
            file.write(len(record).to_bytes(_LENGTH_BYTES) + record)


def announce_libraries(folder: Path) -> None:
    """Tells the parent, if it reads a spool, that some library has no entry yet."""
    if (folder / _FILE).exists():
        (folder / _LIBRARIES_MARK).touch()


class Spool:
    """Reads the spool, in the parent."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def has_new_libraries(self) -> bool:
        return Path(self._file.name).with_name(_LIBRARIES_MARK).exists()

    def take(self) -> dict[str, ModuleCode]:
        """What has been added since the last call, but for a record that is still being written."""
        taken: dict[str, ModuleCode] = {}
        while True:
            start = self._file.tell()
            header = self._file.read(_LENGTH_BYTES)
            length = int.from_bytes(header)
            if len(header) < _LENGTH_BYTES or len(record := self._file.read(length)) < length:
                self._file.seek(start)
                return taken
            module, packed_code = read_record(record)
            taken[module] = unpack_code(packed_code)


@contextmanager
def spooling(folder: Path) -> Iterator[Spool]:
    try:
        with (folder / _FILE).open("w+b") as file:
            yield Spool(file)
    finally:
        for name in (_FILE, _LIBRARIES_MARK):
            (folder / name).unlink(missing_ok=True)
