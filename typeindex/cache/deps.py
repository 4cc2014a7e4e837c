"""The dependency entries of `--cache-fine-grained`: for each name, the code that mypy would check again if it changed.

An incremental run only ever adds to them, so they are true only after a cold run.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final

from typeindex.cache import stores
from typeindex.cache.faults import Fault
from typeindex.cache.json_text import read_object
from typeindex.cache.stores import Blob
from typeindex.model.text import storable

_LIST: Final = "@deps.meta.json"


def read_dependencies(folder: Path, is_wanted: Callable[[str], bool]) -> dict[str, set[str]]:
    """For each wanted function, class or module, the names that it depends on. A member is named by its receiver.

    Entries are filed under the used module, so one that is lost could belong to any user: that is a `Fault`.
    """
    blobs = {blob.name: blob for blob in _blobs(folder)}

    def read(name: str) -> dict[str, object]:
        if name not in blobs:
            raise Fault(f"mypy left no {name}")
        try:
            return read_object(blobs[name].read())
        except Fault as fault:
            raise Fault(f"{name}: {fault.reason}") from None

    listed = read(_LIST).get("deps_meta")
    if not isinstance(listed, dict) or not all(isinstance(item, dict) for item in listed.values()):
        raise Fault(f"{_LIST} does not list the dependency entries")
    found: dict[str, set[str]] = defaultdict(set)
    for path in (str(item.get("path")) for item in listed.values()):
        for trigger, users in read(path).items():
            if not isinstance(users, list) or not all(isinstance(user, str) for user in users):
                raise Fault(f"{path}: it does not list the users of {storable(trigger)}")
            name = trigger.removeprefix("<").removesuffix(">").removesuffix("[wildcard]")
            if not name.endswith(".(abstract)"):
                for user in users:
                    # One in brackets is no code, but a name that changes along with this one.
                    if not user.startswith("<") and is_wanted(user):
                        found[storable(user)].add(storable(name))
    return dict(found)


def _blobs(folder: Path) -> Iterator[Blob]:
    for path in stores.list_files(folder, []):
        if path.parent == folder and stores.STORE_NAME.fullmatch(path.name):
            yield from (blob for table in stores.read_store(path) for blob in table if _is_wanted(blob.name))
        elif _is_wanted(path.name):
            yield stores.file_blob(path, path.relative_to(folder).as_posix())


def _is_wanted(name: str) -> bool:
    return name == _LIST or name.endswith(".deps.json")
