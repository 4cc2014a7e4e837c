"""The classes that satisfy a protocol without descending from it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

from sqlalchemy import select

from typeindex.analysis.assignability import Fit, Judge
from typeindex.analysis.assignability.protocols import required_members
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import Definitions
from typeindex.model import types
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import listed
from typeindex.query.scope.selection import Selection

_NAMES_IN_A_NOTE: Final = 5
_symbol, _class, _mro = t.symbol.c, t.class_.c, t.mro.c


class Implementer(NamedTuple):
    """A class that satisfies a protocol, in some `snapshots`."""

    module_id: int
    class_id: int
    fullname: str
    snapshots: SnapshotSet


def implementers(
    selection: Selection, catalog: Catalog, protocol: str, snapshots: SnapshotSet
) -> Iterator[Implementer]:
    """Finds the classes that satisfy a protocol without descending from it.

    Only classes that declare each member count: `__getattr__`, or a base that is Any, would satisfy every protocol.
    """
    undecided = set()

    def judge(definitions: Definitions, class_name: str) -> Fit:
        info, wanted = definitions.class_(class_name), definitions.class_(protocol)
        if info is None or wanted is None or not wanted.is_protocol or protocol in info.ancestors:
            return Fit.NO
        return Judge(definitions).fit(types.named(class_name), types.named(protocol))

    for names, where in catalog.cases(snapshots, required_members, protocol):
        candidates = _declaring_all(selection, names)
        catalog.expect_members([fullname for _, _, fullname in candidates], names)
        held = selection.snapshots_holding(module_id for module_id, _, _ in candidates)
        for module_id, class_id, fullname in candidates:
            for fit, found in catalog.cases(where & held[module_id], judge, fullname):
                if fit == Fit.UNKNOWN:
                    undecided.add(fullname)
                elif fit:
                    yield Implementer(module_id, class_id, fullname, found)
    if undecided:
        examples = listed(sorted(undecided), _NAMES_IN_A_NOTE)
        selection.notes.append(
            f"Not listed, as the index cannot tell whether their members fit {protocol}: {examples}."
        )


def _declaring_all(selection: Selection, names: list[str]) -> list[tuple[int, int, str]]:
    """Finds the classes that have all these members in some snapshot, each as its module's id, id and name."""
    ref = t.cross_ref.c
    defined = select(_class.fullname, _symbol.name).join(t.symbol, _symbol.class_id == _class.id)
    imported = select(_class.fullname, ref.name).join(t.cross_ref, ref.class_id == _class.id)
    own = defaultdict(set)
    for query in (defined.where(among(_symbol.name, names)), imported.where(among(ref.name, names))):
        for class_name, name in selection.rows(query.where(selection.holds(_class.module_id))):
            own[class_name].add(name)
    steps = select(_class.module_id, _class.id, _class.fullname, _mro.ancestor).join(t.mro, _mro.class_id == _class.id)
    steps = steps.where(among(_mro.ancestor, own) if names else _mro.position == 0, selection.wants(_class.module_id))
    inherited: dict[tuple[int, int, str], set[str]] = defaultdict(set)
    for module_id, class_id, fullname, ancestor in selection.rows(steps):
        inherited[module_id, class_id, fullname] |= own[ancestor]
    return [class_ for class_, found in inherited.items() if len(found) == len(names)]
