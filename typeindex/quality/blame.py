"""`coverage --blame`: the causes of the slots that are not typed, ranked by how many each costs."""

from collections import Counter, defaultdict

from typeindex.analysis import slots
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.quality.causes import Cause, Causes
from typeindex.quality.records import Blame
from typeindex.query.scope.selection import Selection


def blame(selection: Selection) -> list[Blame]:
    costs: dict[Cause, Counter[str]] = defaultdict(Counter)
    affected: dict[Cause, SnapshotSet] = defaultdict(SnapshotSet)
    consequence = "so some causes are left out, and the missing packages are guesses"
    selection.add_gaps(selection.gap_finder().unfollowed_aliases(consequence))
    causes = Causes(selection)
    for module in causes.modules:
        counts = Counter((cause, snapshots) for _, cause, snapshots in causes.of(module))
        if module.unannotated:
            counts[Cause(slots.UNANNOTATED), module.snapshots] += module.unannotated
        for (cause, snapshots), count in counts.items():
            costs[cause][module.module] += count * snapshots.count
            affected[cause] |= snapshots
    found = []
    for cause, by_module in costs.items():
        worst = min(by_module, key=lambda module: (-by_module[module], module))
        found.append(Blame(by_module.total(), *cause, worst, selection.projects(affected[cause])))
    return sorted(found, key=lambda row: (-row.slots, row.cause, row.culprit or "", row.candidates))
