"""The methods of `Index` that compare snapshots."""

from collections.abc import Sequence

from typeindex.api.questions import EVERYTHING
from typeindex.change.records import Change, Impact
from typeindex.db.database import Database
from typeindex.query.records import Answer, Scope, as_names


class Changes:
    """The methods that compare snapshots."""

    _database: Database

    def diff(self, old: str, new: str, *, packages: Sequence[str] = (), modules: Sequence[str] = ()) -> Answer[Change]:
        """The changes to the public API between two snapshots, worst first.

        It covers their first-party modules, unless `packages` or globs of `modules` say otherwise.
        """
        from typeindex.change.diff import Diff

        with self._database.reading() as connection:
            diff = Diff(connection, old, new, as_names(packages), as_names(modules))
            return Answer(diff.changes(), diff.notes)

    def impact(
        self,
        old: str,
        new: str,
        *,
        packages: Sequence[str] = (),
        modules: Sequence[str] = (),
        scope: Scope = EVERYTHING,
    ) -> Answer[Impact]:
        """For each breaking change of `diff`, what depends on it in the first-party code of other projects.

        `scope` narrows the dependents. The notes say which kinds of evidence a project could not give.
        """
        from typeindex.change.diff import Diff
        from typeindex.change.impact import impact

        with self._database.reading() as connection:
            return impact(connection, Diff(connection, old, new, as_names(packages), as_names(modules)), scope)
