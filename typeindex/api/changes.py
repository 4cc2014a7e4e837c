"""The methods of `Index` that compare snapshots."""

import os
from collections.abc import Sequence

import typeindex
from typeindex.api.questions import EVERYTHING
from typeindex.db.database import Database
from typeindex.errors import InputError
from typeindex.query.records import Answer, Scope, as_names, check_limit


class Changes:
    """The methods that compare snapshots."""

    _database: Database

    def diff(
        self,
        old: str,
        new: str,
        *,
        packages: Sequence[str] = (),
        modules: Sequence[str] = (),
        baseline: str | os.PathLike[str] | None = None,
        update_baseline: bool = False,
        allow_incomplete: bool = False,
        limit: int | None = None,
    ) -> "Answer[typeindex.Change]":
        """The changes to the public API between two snapshots, worst first.

        It covers their first-party modules, unless `packages` or globs of `modules` say otherwise.
        The changes in the `baseline` file are left out; `update_baseline` first writes all but the compatible to it.
        If the answer has `gaps`, that raises `IncompleteAnswerError`, unless you `allow_incomplete`.
        """
        from typeindex.change.baseline import Baseline
        from typeindex.change.diff import Diff
        from typeindex.change.gaps import compared_gaps, unread_sources

        check_limit(limit)
        accepted = Baseline(baseline, update_baseline, allow_incomplete)
        with self._database.reading() as connection:
            diff = Diff(connection, old, new, as_names(packages), as_names(modules))
            changes, sides = diff.changes(), (diff.old, diff.new)
            gaps = [*compared_gaps(diff, sides, as_names(packages), as_names(modules)), *unread_sources(diff)]
            answer = Answer(changes, diff.notes, gaps=gaps)
            return accepted.new_changes(answer, diff).first(limit)

    def impact(
        self,
        old: str | None = None,
        new: str | None = None,
        *,
        packages: Sequence[str] = (),
        modules: Sequence[str] = (),
        scope: Scope = EVERYTHING,
        to: str | None = None,
        baseline: str | os.PathLike[str] | None = None,
        update_baseline: bool = False,
        allow_incomplete: bool = False,
        limit: int | None = None,
    ) -> "Answer[typeindex.Impact]":
        """The places in other projects that an upgrade of a library breaks, or may break, each with a reason.

        Give the library's `old` and `new` snapshots, or only where the upgrade goes `to`. That is a snapshot if one
        matches, or else a requirement, which is first scanned as history. Each project is judged from the version
        that it has. `scope` narrows the dependents, and `baseline` works as in `diff`. The `gaps` say which projects
        could not be judged in full.
        """
        from typeindex.api.upgrades import scan_releases, snapshot_for
        from typeindex.change.baseline import Baseline
        from typeindex.change.diff import Diff
        from typeindex.change.impact.report import impact

        check_limit(limit)
        accepted = Baseline(baseline, update_baseline, allow_incomplete)
        notes: list[str] = []
        if to is not None and old is None and new is None:
            old, notes = snapshot_for(self._database, to)
            new = old
        elif to is not None or old is None or new is None:
            raise InputError("impact needs an old and a new snapshot, or else `to=`.")
        packages, modules = as_names(packages), as_names(modules)
        may_scan = to is not None and ("@" not in to or to.endswith(".whl"))
        while True:
            with self._database.reading() as connection:
                diff = Diff(connection, old, new, packages, modules)
                rows, judged = impact(connection, diff, scope, packages, modules, has_old=to is None)
                if not (may_scan and judged.unscanned):
                    answer = Answer(rows, [*notes, *rows.notes], gaps=rows.gaps)
                    return accepted.new_impacts(answer, judged.has).first(limit)
            notes += scan_releases(self._database, judged.unscanned)
            may_scan = False
