"""Many scans for the price of one: copies of a real scan's results, with other numbers in the marked names.

A number has four digits in every copy, so it can be replaced in mypy's binary entries without decoding them.
"""

import pickle
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Final, TypeVar

from benchmark.growth import sources
from typeindex.cache.stores import read_store
from typeindex.scan.records import ScanRequest
from typeindex.scan.run import scanning
from typeindex.source.distributions import Distribution
from typeindex.source.workspace import Workspace

Numbers = Mapping[str, int]
"""By mark. One that is left out stays 0."""

_T = TypeVar("_T")
_KEPT: Final = ("app_0000/", "shapes/", "builtins.", "typing.")
"""The rest of the standard library is left out. It would cost most of the time, and hide the growth of all else."""


@dataclass(frozen=True)
class Original:
    """A finished scan, held in memory."""

    workspace: Workspace
    entries: Mapping[str, bytes]
    """The files of its cache, by name."""

    def copy(self, folder: Path, numbers: Numbers) -> Workspace:
        """Writes a checkout with its cache into the folder, and gives what a scan of that would."""
        top, cache_folder = self.workspace.places.top, folder / ".mypy_cache" / self.workspace.cache.name
        files = {cache_folder / _numbered(name, numbers): content for name, content in self.entries.items()}
        for file in self.workspace.files:
            files[folder / _numbered(str(file.relative_to(top)), numbers)] = file.read_bytes()
        shutil.rmtree(folder, ignore_errors=True)
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_replaced(content, numbers))
        library = Distribution("shapes", f"1.{numbers.get(sources.RELEASE, 0)}")
        return replace(
            self.workspace,
            cache=cache_folder,
            files=_numbered(self.workspace.files, numbers),
            own_modules=_numbered(self.workspace.own_modules, numbers),
            code=_numbered(self.workspace.code, numbers),
            inference_inputs=_numbered(self.workspace.inference_inputs, numbers),
            editable={sources.folder().resolve() / "old": library},
        )


@cache
def original(name: str) -> Original:
    """Of one of the folders of `sources`."""
    top = sources.folder().resolve()
    with scanning(ScanRequest(top / name, env=top / "site-packages")) as workspace:
        blobs = (blob for table in read_store(workspace.cache / "cache.db") for blob in table)
        entries = {blob.name: blob.read() for blob in blobs if blob.name.startswith(_KEPT)}
        return Original(replace(workspace, code=dict(workspace.code)), entries)


def _replaced(content: bytes, numbers: Numbers) -> bytes:
    for mark, number in numbers.items():
        content = content.replace(f"{mark}_0000".encode(), f"{mark}_{number:04}".encode())
    return content


def _numbered(value: _T, numbers: Numbers) -> _T:
    copy: _T = pickle.loads(_replaced(pickle.dumps(value), numbers))
    return copy
