"""Finds the other packages of a project that an upgrade may break. Their code is not judged unless it is asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from sqlalchemy import select

from typeindex.change.impact import names
from typeindex.change.impact.library_upgrade import LibraryUpgrade, named
from typeindex.change.impact.upgrade import Upgrade
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.facts import THIRD_PARTY
from typeindex.model.snapshot_sets import SnapshotSet
from typeindex.model.text import listed
from typeindex.query.scope.selection import Selection, joined_ids


def note_on_lost_imports(
    selection: Selection, step: LibraryUpgrade, changing: Callable[[str], SnapshotSet]
) -> Iterator[str]:
    """Names the packages that import what the upgrade removes. `changing` gives the snapshots that upgrade one too."""
    if not step.comparable or THIRD_PARTY in selection.scope.origins:
        return
    link, reference, module = t.snapshot_module.c, t.cross_ref.c, t.module.c
    query = select(link.library, reference.target, joined_ids(link.snapshot_id)).group_by(
        link.library, reference.target
    )
    query = query.where(step.library.is_named_by(reference.target), reference.module_id == module.id, ~module.is_stub)
    query = query.where(~step.library.is_named_by(module.name), link.module_id == module.id, link.library.is_not(None))
    rows = selection.rows(query.where(among(link.snapshot_id.op("+")(0), selection.snapshot_ids(step.comparable))))
    step.fleet.expect(target for _, target, _ in rows)
    lost: dict[str, list[str]] = defaultdict(list)
    affected = SnapshotSet()
    for package, target, ids in sorted(map(tuple, rows)):
        for path, snapshots in step.fleet.judge(selection.set_of(ids) - changing(package), _lost_path, target):
            if path:
                lost[package].append(path)
                affected |= snapshots
    if lost:
        packages = listed([f"{package} (`{paths[0]}`)" for package, paths in lost.items()], 5)
        yield (
            f"Other packages of {named(selection, affected)} import what the upgrade removes, and may need one too: "
            f"{packages}. `--origin third_party` lists the places."
        )


def _lost_path(upgrade: Upgrade, fullname: str) -> str | None:
    """The path that a package wrote is unknown, so all paths to the definition must be gone."""
    losses = [names.follow(upgrade, path).loss for path in upgrade.before.paths_to(fullname)]
    is_gone = all(loss and loss.verdict == "breaks" and loss.fails == "runtime" for loss in losses)
    return losses[0].path if is_gone and losses[0] else None
