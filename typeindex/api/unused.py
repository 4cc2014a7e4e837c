"""The methods of `Index` that judge definitions by their uses."""

from typeindex.api.questions import EVERYTHING
from typeindex.db.database import Database
from typeindex.quality.coverage import covered
from typeindex.quality.records import Confidence, HiddenUses, Unused
from typeindex.query.records import Answer, Scope
from typeindex.query.scope.selection import Selection


class UseQuestions:
    """The methods that judge definitions by their uses."""

    _database: Database

    def unused(self, *, confidence: Confidence = "low", scope: Scope = EVERYTHING) -> Answer[Unused]:
        """The first-party definitions that no indexed project uses, surest first, down to a `confidence`.

        `scope` narrows what is reported. A use in any project's current snapshot counts.
        """
        from typeindex.quality.unused.report import unused

        with self._database.reading() as connection:
            return unused(Selection(connection, scope), confidence)

    def hidden_uses(self, *, scope: Scope = EVERYTHING) -> Answer[HiddenUses]:
        """What to annotate first: definitions and missing packages, by the uses of members that their Any hides."""
        from typeindex.quality.hidden_uses import hidden_uses

        with self._database.reading() as connection:
            return hidden_uses(Selection(connection, covered(scope)))
