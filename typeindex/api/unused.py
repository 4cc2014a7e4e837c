"""The methods of `Index` that judge definitions by their uses."""

import typeindex
from typeindex.api.questions import EVERYTHING, Questions
from typeindex.model.choices import Confidence
from typeindex.query.records import Answer, Scope


class UseQuestions(Questions):
    """The methods that judge definitions by their uses."""

    def unused(
        self, *, confidence: Confidence = "low", scope: Scope = EVERYTHING, limit: int | None = None
    ) -> "Answer[typeindex.Unused]":
        """The first-party definitions that no indexed project uses, surest first, down to a `confidence`.

        `scope` narrows what is reported. A use in any project's current snapshot counts.
        """
        from typeindex.quality.unused.report import unused

        return self._ask(scope, lambda selection: unused(selection, confidence), limit)

    def hidden_uses(self, *, scope: Scope = EVERYTHING, limit: int | None = None) -> "Answer[typeindex.HiddenUses]":
        """What to annotate first: definitions and missing packages, by the uses of members that their Any hides."""
        from typeindex.quality.coverage import covered
        from typeindex.quality.hidden_uses import hidden_uses

        return self._ask(covered(scope), hidden_uses, limit)
