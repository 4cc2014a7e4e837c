"""`coverage --blame`: the causes of the slots that are not typed, ranked by how many each costs."""

from collections import Counter, defaultdict

from typeindex.analysis import slots
from typeindex.quality.causes import Cause, Causes
from typeindex.query.records import Blame
from typeindex.query.scope.selection import Selection


def blame(selection: Selection) -> list[Blame]:
    costs: dict[Cause, Counter[str]] = defaultdict(Counter)
    masks: dict[Cause, int] = defaultdict(int)
    consequence = "so some causes are left out, and the missing packages are guesses"
    selection.add_gaps(selection.gap_finder().unfollowed_aliases(consequence))
    causes = Causes(selection)
    for module in causes.modules:
        counts = Counter((cause, mask) for _, cause, mask in causes.of(module))
        if module.unannotated:
            counts[Cause(slots.UNANNOTATED), module.mask] += module.unannotated
        for (cause, mask), count in counts.items():
            costs[cause][module.module] += count * mask.bit_count()
            masks[cause] |= mask
    found = []
    for cause, by_module in costs.items():
        worst = min(by_module, key=lambda module: (-by_module[module], module))
        found.append(Blame(by_module.total(), *cause, worst, selection.projects(masks[cause])))
    return sorted(found, key=lambda row: (-row.slots, row.cause, row.culprit or "", row.candidates))
