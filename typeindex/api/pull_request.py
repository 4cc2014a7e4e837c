"""`diff_against`: a work tree's API changes, with no index prepared."""

import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from typeindex.api.index import Index, StrPath
from typeindex.change.baseline import Baseline
from typeindex.change.records import Change
from typeindex.query.records import Answer, check_limit
from typeindex.scan import revisions


def diff_against(
    rev: str,
    path: StrPath = ".",
    *,
    packages: Sequence[str] = (),
    modules: Sequence[str] = (),
    roots: Sequence[StrPath] = (),
    exclude: Sequence[str] = (),
    env: StrPath | None = None,
    deps: bool = False,
    python: str | None = None,
    trust_config: bool = False,
    baseline: StrPath | None = None,
    update_baseline: bool = False,
    limit: int | None = None,
) -> Answer[Change]:
    """The changes to the public API of a work tree since its branch left the git revision `rev`, worst first.

    Both are scanned into a temporary index. The other arguments are those of `Index.scan` and `Index.diff`.
    """
    check_limit(limit)
    accepted = Baseline(baseline, update_baseline)
    base = revisions.fork_point(Path(path), rev)
    notes = []
    if base.commit != revisions.find_revision(Path(path), rev).commit:
        notes.append(f"Compared with {base.label}, where this branch left {rev}.")
    how: dict[str, Any] = {"roots": roots, "exclude": exclude, "env": env, "deps": deps, "python": python}
    if deps and not env:  # Both sides get today's releases, or a dependency's changes would pass for the project's.
        how["as_of"] = datetime.max
    with tempfile.TemporaryDirectory(prefix="typeindex-") as folder, Index(Path(folder, "diff.db")) as index:
        # The work tree comes last, so that the kept cache is left warm for it.
        for side, revs in (("base", [base.commit]), ("work tree", [])):
            report = index.scan(path, revs=revs, project="diff", label=side, trust_config=trust_config, **how)
            lost = [problem for problem in report.snapshots[0].problems if problem.severity == "error"]
            notes += [f"In the {side}, {problem.path} is not compared: {problem.reason}." for problem in lost]
        changes = index.diff("diff@base", "diff@work tree", packages=packages, modules=modules)
    return accepted.new_changes(Answer(changes, [*notes, *changes.notes])).first(limit)
