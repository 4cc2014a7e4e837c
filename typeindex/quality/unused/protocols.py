"""The protocols of a snapshot that a codebase's members may serve."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped
from typeindex.query.scope.selection import Selection

_class, _symbol, _link = t.class_.c, t.symbol.c, t.snapshot_module.c


class Protocols:
    """Finds the protocols that have a member of a candidate's name, whose calls the candidate could take."""

    def __init__(self, selection: Selection, codebase: Codebase, candidates: Sequence[Candidate]) -> None:
        query = select(_class.fullname, _class.module_id, _symbol.name).join_from(
            t.snapshot_module, t.class_, _class.module_id == _link.module_id
        )
        query = query.join(t.symbol, _symbol.class_id == _class.id)
        rows = selection.rows(query.where(_link.snapshot_id == codebase.snapshot.snapshot_id, _class.is_protocol))
        self._members = grouped((row.fullname, row.name) for row in rows if row.name != "__slots__")
        names = {candidate.name for candidate in candidates if candidate.owner}
        rows = [row for row in rows if row.name in names]
        self._by_member = grouped((row.name, row.fullname) for row in rows)
        methods = {f"{row.fullname}.{row.name}": row.module_id for row in rows}
        methods |= {each.fullname: each.module.module_id for each in candidates if each.name in self._by_member}
        self._arities = _read_arities(selection, methods.keys(), set(methods.values()))

    def served_by(self, candidate: Candidate) -> list[tuple[str, set[str]]]:
        """Each such protocol, with the names of its members."""
        required = min((least for least, _ in self._arities.get(candidate.fullname, ())), default=0)
        found = []
        for protocol in sorted(self._by_member.get(candidate.name, ())):
            arities = self._arities.get(f"{protocol}.{candidate.name}", ())
            if required <= max((most for _, most in arities), default=math.inf):
                found.append((protocol, self._members[protocol]))
        return found


def _read_arities(
    selection: Selection, fullnames: Collection[str], module_ids: Collection[int]
) -> dict[str, list[tuple[int, float]]]:
    """Reads the least and the most arguments that each signature of the methods takes, apart from `self`."""
    signature, argument = t.signature.c, t.argument.c
    query = select(signature.fullname, signature.id, argument.kind, argument.has_default, argument.is_self)
    query = query.where(argument.signature_id == signature.id)
    query = query.where(among(signature.module_id, module_ids), among(signature.fullname, fullnames))
    counts: dict[tuple[str, int], tuple[int, float]] = {}
    for fullname, signature_id, kind, has_default, is_self in selection.rows(query):
        least, most = counts.get((fullname, signature_id), (0, 0))
        if kind.startswith("var_"):
            most = math.inf
        elif not is_self:
            least, most = least + (not has_default), most + 1
        counts[fullname, signature_id] = least, most
    found = defaultdict(list)
    for (fullname, _), arity in counts.items():
        found[fullname].append(arity)
    return found
